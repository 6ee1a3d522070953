"""Scores, and their confidence intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, cohen_kappa_score

from drviewer.models.geometry import GRADE_COUNT

_RESAMPLES = 500
_LOGIT_LIMIT, _LEVELS = 20, 1024

Histogram = NDArray[np.intp]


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


def pixel_histogram(logits: NDArray[np.generic], truth: NDArray[np.bool_]) -> Histogram:
    """Counts of healthy, then of lesion pixels at each score. The pixels themselves would not fit in memory."""
    levels = ((np.asarray(logits, np.float32) + _LOGIT_LIMIT) * (_LEVELS / 2 / _LOGIT_LIMIT)).clip(0, _LEVELS - 1)
    return np.bincount((levels.astype(np.uint16) + truth * np.uint16(_LEVELS)).ravel(), minlength=2 * _LEVELS)


def pixel_precision(histograms: Sequence[Histogram]) -> float:
    """The area under the precision-recall curve of all the photographs' pixels together."""
    counts = np.sum(histograms, axis=0)
    truth, levels = np.divmod(np.flatnonzero(counts), _LEVELS)
    return float(average_precision_score(truth, levels, sample_weight=counts[counts > 0])) if truth.any() else np.nan
