"""Scores, and their confidence intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, cohen_kappa_score

from drviewer.models.geometry import GRADE_COUNT

_RESAMPLES = 500
_LOGIT_LIMIT, _LEVELS = 16, 512


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}–{self.high:.2f})"


def estimate(score: Callable[[NDArray[np.intp]], float], patients: Sequence[str]) -> Estimate:
    """A score of the rows at given indices, with a 95% interval from resampling patients."""
    _, owners = np.unique(patients, return_inverse=True)
    rows, count = np.arange(len(owners)), owners.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    low, high = np.nanpercentile([score(np.repeat(rows, draw[owners])) for draw in draws], (2.5, 97.5))
    return Estimate(score(rows), low, high)


def quadratic_kappa(truth: NDArray[np.integer], predicted: NDArray[np.integer]) -> float:
    return float(cohen_kappa_score(truth, predicted, labels=range(GRADE_COUNT), weights="quadratic"))


class PixelCurve:
    """Precision and recall over whole photographs, as histograms: their pixels would not fit in memory."""

    def __init__(self) -> None:
        self._counts: list[NDArray[np.intp]] = []

    def add(self, logits: NDArray[np.floating], truth: NDArray[np.bool_]) -> None:
        levels = ((logits + _LOGIT_LIMIT) * (_LEVELS / 2 / _LOGIT_LIMIT)).clip(0, _LEVELS - 1).astype(np.uint16)
        self._counts.append(np.bincount((levels + truth * np.uint16(_LEVELS)).ravel(), minlength=2 * _LEVELS))

    def area(self, photographs: NDArray[np.intp] | slice = slice(None)) -> float:
        counts = np.array(self._counts)[photographs].sum(axis=0)
        truth, levels = np.divmod(np.arange(2 * _LEVELS), _LEVELS)
        if not counts[_LEVELS:].any():
            return float("nan")
        return float(average_precision_score(truth[counts > 0], levels[counts > 0], sample_weight=counts[counts > 0]))
