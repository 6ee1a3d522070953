"""One ordinal model joins the grade network with the lesion evidence.

It is sequential, so its probabilities never cross. Its four steps, each a logistic regression, give the chance of:
mild DR in an eye that is not referable; grade 2 or more; grade 3 or more among those; and grade 4 among those.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.anatomy import sigmoid
from drviewer.analysis.lesions import Candidate
from drviewer.clinical.grades import GRADE_COUNT, REFERABLE_GRADE
from drviewer.clinical.lesions import LESION_KINDS, LesionKind

Weights = Sequence[dict[str, float]]
LIKELY = 0.25  # enough to name a grade: the probabilities are for screening, where most eyes are healthy

# The logit at which a candidate counts as half a lesion. Dust and reflections seldom score as high as real lesions.
_HALF_SURE: dict[LesionKind, float] = {"MA": 4, "HE": 4, "SE": 3}
_STEEPNESS = 1.5
_LARGEST_HAEMORRHAGE = 1500  # frame pixels; a larger one is often a shadow, and is left to the grade network
_LOGIT_LIMIT = 7
_FIRM_LOGIT = 1
_TO_SCREENING = -1.75  # from the 45% of referable eyes among which the network learned, to one in eight


def network_features(grade_logits: NDArray[np.float32]) -> dict[str, float]:
    logits = grade_logits.astype(np.float64)
    features = {"constant": 1.0}
    for grade in range(1, GRADE_COUNT):
        logit = np.logaddexp.reduce(logits[grade:]) - np.logaddexp.reduce(logits[:grade])
        features[f"logit of {grade}+"] = float(logit.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT))
    return features


def grade_features(
    grade_logits: NDArray[np.float32], candidates: Sequence[Candidate], coarse: bool
) -> dict[str, float]:
    """Those with weights rise with disease. None may describe the camera: fitted to a few, it misleads on the next.

    Patches are not counted. They overlap, and each red lesion's score already holds its own patch's.
    """
    counted = [each for each in candidates if each.kind != "HE" or each.area < _LARGEST_HAEMORRHAGE]
    odds = {kind: _odds([each.score for each in counted if each.kind == kind]) for kind in LESION_KINDS}
    features = network_features(grade_logits)
    # The network is blind to faint lesions, so its "no" says less than a firm "yes".
    features["firm 2+"] = max(0, features["logit of 2+"] - _FIRM_LOGIT)
    for kind, half_sure in _HALF_SURE.items():
        features[f"count of {kind}"] = _log_count(odds[kind], half_sure)
    features["odds of HE"] = _log_odds(odds["HE"])
    features["odds of EX"] = _log_odds(odds["EX"])
    # One bright speck is as often a druse or a reflex, so exudates count as far as a second lesion is believed.
    *_, second_lesion, _ = sorted([0.0, 0.0, *(each.score for each in counted)])
    features["EX beside others"] = features["odds of EX"] * second_lesion**4
    # Microaneurysms alone are mild DR, so they speak for referral only as far as another lesion is believed.
    other_lesion = max((each.score for each in counted if each.kind in ("HE", "EX")), default=0)
    features["MA beside others"] = _log_odds(odds["MA"]) * other_lesion**4
    features["coarse"] = float(coarse)
    return features


def step_logits(features: dict[str, float], weights: Weights) -> NDArray[np.float64]:
    return np.array([sum(weight * features[name] for name, weight in step.items()) for step in weights])


def grade_probabilities(features: dict[str, float], weights: Weights) -> NDArray[np.float64]:
    return probabilities_of(ordinal_logits(features, weights))


def ordinal_logits(features: dict[str, float], weights: Weights) -> NDArray[np.float64]:
    """With too few pixels for small lesions, their absence says little: the grade network's "yes" then stands."""
    logits = step_logits(features, weights)
    if features.get("coarse"):
        logits[1] = max(logits[1], features["logit of 2+"] + _TO_SCREENING)
    return logits


def probabilities_of(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    mild, referable, severe, proliferative = sigmoid(steps)
    below = np.array([1 - mild, mild])
    above = np.array([1 - severe, severe * (1 - proliferative), severe * proliferative])
    return np.concatenate([(1 - referable) * below, referable * above])


def choose_grade(probabilities: NDArray[np.float64], least: int = 0) -> int:
    """`least` is what the marks call for. A referable eye takes the median of the referable grades."""
    referable = probabilities[REFERABLE_GRADE:]
    if least >= REFERABLE_GRADE or referable.sum() >= LIKELY:
        return REFERABLE_GRADE + median_grade(referable)
    return int(least > 0 or probabilities[1] >= LIKELY)


def median_grade(probabilities: NDArray[np.float64]) -> int:
    return int(np.searchsorted(np.cumsum(probabilities), probabilities.sum() / 2))


def mean_grade(probabilities: NDArray[np.float64]) -> int:
    """0 if no DR is likelier than DR. Otherwise the rounded mean, or the median if that grade has no chance."""
    grade = 0 if probabilities[0] > 0.5 else max(1, round(float(probabilities @ np.arange(GRADE_COUNT))))
    return grade if probabilities[grade] > 0 else median_grade(probabilities)


def joint_score(scores: Sequence[float]) -> float:
    """That of one candidate which would weigh as much as all of these."""
    return float(sigmoid(_log_odds(_odds(scores))))


def _odds(scores: Sequence[float]) -> NDArray[np.float64]:
    chances = np.array(scores, np.float64).clip(1e-4, 1 - 1e-4)
    return chances / (1 - chances)


def _log_count(odds: NDArray[np.float64], half_sure: float) -> float:
    return float(np.log1p(sigmoid(_STEEPNESS * (np.log(odds) - half_sure)).sum()))


def _log_odds(odds: NDArray[np.float64]) -> float:
    """Close to the best candidate's logit. Squaring keeps a noisy photograph's many weak ones from adding up."""
    return float(np.log1p((odds**2).sum()) / 2)
