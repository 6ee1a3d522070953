"""From what the networks saw in labelled photographs to a calibration."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drviewer.analysis import heatmaps
from drviewer.analysis.calibration import FORMAT_VERSION, Calibration, Threshold
from drviewer.analysis.cutoffs import UNMOVED
from drviewer.analysis.evidence import Evidence
from drviewer.analysis.lesions import KIND_GROUPS
from drviewer.clinical.grades import URGENT_GRADE
from drviewer.clinical.lesions import LesionKind
from trainer.calibration.grade_weights import camera_shares
from trainer.calibration.graded import LEAST_TO_MOVE, Graded
from trainer.calibration.referral import achieved, referral_threshold, urgent_threshold
from trainer.calibration.thresholds import best_f2_threshold, threshold_at_specificity
from trainer.observing.cases import Group
from trainer.observing.observation import Observation
from trainer.table import Table

_HEALTHY_CLEAN = 0.92  # the share of healthy photographs with no sure lesion of one group


class Fitted(NamedTuple):
    value: float
    cases: int  # that it rests on

    def or_keep(self, earlier: float | None) -> float:
        return earlier if earlier is not None and self.cases < LEAST_TO_MOVE else self.value


class Fit(NamedTuple):
    calibration: Calibration
    achieved: Table


_UNFITTED = Fitted(0.5, 0)


def fit(
    observations: Sequence[Observation],
    models: tuple[str, ...],
    patch_threshold: float,
    poor_threshold: Fitted,
    earlier: Calibration | None = None,
) -> Fit:
    """A number of the `earlier` calibration, which must be ordinal, stays where too few cases bear on it.

    The two thresholds are those that single networks took from their own validation.
    """
    poor = poor_threshold.or_keep(earlier.poor if earlier else None)
    graded = Graded(observations, poor, earlier.grade_weights if earlier else ())
    fitted = {
        "referable": Fitted(referral_threshold(graded), graded.referable.sum()),
        "urgent": Fitted(urgent_threshold(graded), (graded.grades >= URGENT_GRADE).sum()),
        "lesion_heatmap_scale": _full_scale(graded, heatmaps.lesion_cam),
        "grade_heatmap_scale": _full_scale(graded, heatmaps.grade_cam),
    }
    numbers = {name: each.or_keep(getattr(earlier, name) if earlier else None) for name, each in fitted.items()}
    lesions: dict[str, Threshold] = {}
    for kinds in KIND_GROUPS:
        before = earlier.lesions[kinds[0]] if earlier else None
        # With a handful of soft exudates, the best threshold is that of the faintest among them.
        diseased = _lesion_threshold(observations, kinds).or_keep(before.diseased if before else _UNFITTED.value)
        lesions |= dict.fromkeys(kinds, _threshold(diseased, _clean_of_lesions(graded, kinds), before))
    clean_of_patches = _clean(graded, lambda seen: max(seen.patches.values(), default=0))
    calibration = Calibration(
        format=FORMAT_VERSION,
        models=models,
        cameras=tuple(sorted({*graded.cameras.tolist(), *(earlier.cameras if earlier else ())})),
        ordinal=True,
        grade_weights=graded.weights,
        poor=poor,
        patch=_threshold(patch_threshold, clean_of_patches, earlier.patch if earlier else None),
        lesions=lesions,
        offsets=UNMOVED,
        **numbers,
    )
    return Fit(calibration, achieved(graded, calibration))


def _threshold(diseased: float, clean: Fitted, earlier: Threshold | None) -> Threshold:
    healthy = clean.or_keep(earlier.healthy if earlier else None)
    return Threshold(healthy=max(diseased, healthy), diseased=diseased)


def _lesion_threshold(observations: Sequence[Observation], kinds: Sequence[LesionKind]) -> Fitted:
    judged = [
        (is_real, candidate.score)
        for observation in observations
        if observation.example.lesions.keys() >= set(kinds)
        for candidate, is_real in zip(observation.evidence.candidates, observation.real, strict=True)
        if candidate.kind in kinds and is_real is not None
    ]
    real = [is_real for is_real, _ in judged]
    if not any(real):
        return _UNFITTED
    return Fitted(best_f2_threshold(real, [score for _, score in judged]), sum(real))


def _full_scale(graded: Graded, cam: Callable[[Evidence], NDArray[np.float32]]) -> Fitted:
    rows = np.flatnonzero(graded.referable & ~graded.pasted)
    peaks = [cam(graded.observations[row].evidence).max() for row in rows]
    return Fitted(float(np.median(peaks)) or 1.0, len(peaks)) if peaks else _UNFITTED


def _clean_of_lesions(graded: Graded, kinds: Sequence[LesionKind]) -> Fitted:
    return _clean(graded, lambda seen: max((c.score for c in seen.candidates if c.kind in kinds), default=0))


def _clean(graded: Graded, highest_score: Callable[[Evidence], float]) -> Fitted:
    healthy = [each for each in graded.observations if each.case.group == Group.HEALTHY]
    if not healthy:
        return _UNFITTED
    scores = [highest_score(each.evidence) for each in healthy]
    shares = camera_shares([each.case for each in healthy])
    return Fitted(threshold_at_specificity(scores, shares, _HEALTHY_CLEAN), len(healthy))
