"""Fit the steps of the ordinal model that joins the grade network's logits with the lesion evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from trainer.observing.cases import Case, Group

GradeWeights = tuple[dict[str, float], ...]
REFERABLE_SHARE = 1 / 8  # of a screening clinic's eyes
_MILD_SHARE = 1 / 10  # of its other eyes

_TRUST = 0.5  # where a step's weight on the grade network's own logit starts
_LEAST_TRUST = 0.2  # it is blind to pasted lesions, which would teach that its "no" to drusen means nothing
_SHRINKAGE = 1.0
_HOLD = 5.0  # the same, towards an earlier calibration
_LEAST_EACH_SIDE = 5


@dataclass(frozen=True)
class _Step:
    grade: int  # that an eye reaches, or not
    among: int  # the least grade of the eyes that it is fitted to
    evidence: tuple[str, ...]  # beside the network's own logit of that grade
    prevalence: float | None = None  # None keeps that of the photographs
    least_trust: float = 0.0

    @property
    def features(self) -> tuple[str, ...]:
        return "constant", f"logit of {self.grade}+", *self.evidence


_STEPS = (
    _Step(1, 0, ("count of MA",), _MILD_SHARE),  # mild eyes are too few, so it takes its slopes from all DR
    _Step(2, 0, ("firm 2+", "odds of HE", "EX beside others", "MA beside others"), REFERABLE_SHARE, _LEAST_TRUST),
    _Step(3, 2, ("count of HE", "count of SE")),
    _Step(4, 3, ("count of HE", "count of SE")),
)


def fit_grade_weights(
    features: Sequence[dict[str, float]], cases: Sequence[Case], prior: GradeWeights = ()
) -> GradeWeights:
    """No weight is negative: a lesion never lowers a grade."""
    earlier = prior or [None] * len(_STEPS)
    return tuple(_fit_step(step, features, cases, before) for step, before in zip(_STEPS, earlier, strict=True))


def has_todays_features(weights: GradeWeights) -> bool:
    return all(own.keys() <= set(step.features) for step, own in zip(_STEPS, weights, strict=True))


def camera_shares(cases: Sequence[Case]) -> NDArray[np.float64]:
    """Weights that sum to 1. Real and pasted eyes have the same say, and so has each camera among them."""
    strata = [(case.group == Group.PASTED, case.example.camera) for case in cases]
    sizes = Counter(strata)
    cameras = Counter(pasted for pasted, _ in sizes)
    return np.array([1 / len(cameras) / cameras[stratum[0]] / sizes[stratum] for stratum in strata])


def _fit_step(
    step: _Step, features: Sequence[dict[str, float]], cases: Sequence[Case], before: dict[str, float] | None
) -> dict[str, float]:
    rows = [row for row, case in enumerate(cases) if _bears_on(step, case)]
    reached = np.array([cases[row].example.labels["grade"] >= step.grade for row in rows], bool)
    initial = before or {"constant": 0.0, f"logit of {step.grade}+": _TRUST}
    if min(reached.sum(), (~reached).sum()) < (_LEAST_EACH_SIDE if before else 1):
        return initial  # or a few patients without grade 4 would teach that it never occurs
    table = np.array([[features[row][name] for name in step.features] for row in rows])
    start = np.array([initial.get(name, 0) for name in step.features], np.float64)
    # Afresh, the constant is free. With a prior, it is held too.
    penalties = _HOLD * np.maximum(table.var(axis=0), 0.1) if before else _SHRINKAGE * table.var(axis=0)
    shares = _balanced([cases[row] for row in rows], reached)
    # Both sides weigh the same in the fit, and this offset leaves the constant that of the prevalence.
    offset = logit(step.prevalence or reached.mean())

    def cost(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = table @ weights - offset
        moved = weights - start
        loss = shares @ (np.logaddexp(0, logits) - reached * logits) + penalties @ moved**2
        return float(loss), table.T @ (shares * (expit(logits) - reached)) + 2 * penalties * moved

    bounds = [(None, None), (step.least_trust, None), *((0, None) for _ in step.evidence)]
    weights = minimize(cost, start, jac=True, bounds=bounds).x
    return {name: round(float(weight), 4) for name, weight in zip(step.features, weights, strict=True) if weight}


def _bears_on(step: _Step, case: Case) -> bool:
    labels = case.example.labels
    is_known = labels["grade"] >= step.grade or "or_worse" not in labels
    # Pasted eyes are all moderate, and would only make the higher grades seem rare.
    return is_known and labels["grade"] >= step.among and not (step.among and case.group == Group.PASTED)


def _balanced(cases: Sequence[Case], diseased: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each camera has the same say on each side, so that its prevalence teaches nothing."""
    shares = np.empty(len(cases))
    for side in (diseased, ~diseased):
        shares[side] = camera_shares([case for case, chosen in zip(cases, side, strict=True) if chosen])
    return shares * len(cases) / 2
