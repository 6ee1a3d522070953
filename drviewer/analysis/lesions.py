"""From the lesion mapper's pixels to single lesions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.anatomy import sigmoid
from drviewer.analysis.regions import logits_at
from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Pixels
from drviewer.models.geometry import RED_KINDS, LesionKind

_OUTLINE_LOGIT = -1.0
_LEAST_AREA: dict[LesionKind, int] = {"MA": 3, "HE": 8, "EX": 3, "SE": 40}  # frame pixels


@dataclass(frozen=True, eq=False, slots=True)
class Candidate:
    """A possible lesion, in the retina frame."""

    kind: LesionKind
    box: Box
    outline: NDArray[np.float32]
    area: int
    score: float


def find_candidates(logits: NDArray[np.float32], window_logits: NDArray[np.float32], mask: Pixels) -> list[Candidate]:
    lit = logits > _OUTLINE_LOGIT
    # One red spot often lights up both red maps. It is one lesion, of the stronger kind.
    return [
        *_outline((lit[0] | lit[1]) & mask, RED_KINDS, logits[:2], window_logits),
        *_outline(lit[2] & mask, ("EX",), logits[2:3]),
        *_outline(lit[3] & mask, ("SE",), logits[3:]),
    ]


def _outline(
    lit: Pixels,
    kinds: Sequence[LesionKind],
    logits: NDArray[np.float32],
    window_logits: NDArray[np.float32] | None = None,
) -> Iterator[Candidate]:
    """Works on all spots at once, as a severe eye has hundreds."""
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return
    numbers = np.empty(lit.shape, np.int32)
    for number, contour in enumerate(contours):
        cv2.drawContours(numbers, [contour], 0, number, cv2.FILLED)
    pixels = np.flatnonzero(lit.view(bool))
    owners = numbers.ravel()[pixels]
    areas = np.bincount(owners)
    starts = np.cumsum(areas) - areas
    values = logits.reshape(len(kinds), -1)[:, pixels[owners.argsort()]]
    strongest = np.add.reduceat(values, starts, axis=1).argmax(axis=0)
    evidence = np.maximum.reduceat(values, starts, axis=1)[strongest, np.arange(len(contours))]
    boxes = [Box(*cv2.boundingRect(contour)) for contour in contours]
    if window_logits is not None:  # both networks' odds count for a red lesion
        evidence += logits_at(window_logits, [box.centre for box in boxes])
    scores = sigmoid(evidence / 2).tolist()  # halving undoes the mapper's overconfidence
    for contour, box, index, area, score in zip(contours, boxes, strongest, areas.tolist(), scores, strict=True):
        if area >= _LEAST_AREA[kinds[index]]:
            yield Candidate(kinds[index], box, np.add(contour[:, 0], 0.5, dtype=np.float32), area, score)
