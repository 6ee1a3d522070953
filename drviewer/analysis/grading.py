"""Join the grade model with the lesion evidence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.anatomy import sigmoid
from drviewer.analysis.evidence import Evidence
from drviewer.models.geometry import GRADE_COUNT, LESION_KINDS


def grade_features(evidence: Evidence) -> dict[str, float]:
    """Each one rises with disease."""
    logits = evidence.grade_logits.astype(np.float64)
    features = {"constant": 1.0}
    for grade in range(1, GRADE_COUNT):
        odds = np.logaddexp.reduce(logits[grade:]) - np.logaddexp.reduce(logits[:grade])
        features[f"odds of {grade}+"] = float(odds.clip(-7, 7))
    for kind in LESION_KINDS:
        features[kind] = float(np.log1p(sum(c.score**4 for c in evidence.candidates if c.kind == kind)))
    features["windows"] = float(np.log1p(sum(score**4 for score in evidence.windows.values())))
    return features


def grade_probabilities(features: dict[str, float], weights: Sequence[dict[str, float]]) -> NDArray[np.float64]:
    odds = np.array([sum(weight * features[name] for name, weight in step.items()) for step in weights])
    # Evidence for a high grade is evidence for every grade below it.
    at_least = np.maximum.accumulate(sigmoid(odds)[::-1])[::-1]
    return np.abs(np.diff([1.0, *at_least, 0.0]))


def median_grade(probabilities: NDArray[np.float64]) -> int:
    """On an ordered scale, the median errs by fewer grades than the most likely one does."""
    return int((np.cumsum(probabilities)[:-1] <= 0.5).sum())
