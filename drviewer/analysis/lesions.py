"""From the lesion mapper's pixels to single lesions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.anatomy import sigmoid
from drviewer.analysis.regions import logit_of
from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Pixels
from drviewer.models.geometry import LESION_KINDS, RED_KINDS, LesionKind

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
    # One red spot often lights up both red maps. It is one lesion, of the stronger kind.
    red = np.maximum(logits[0], logits[1])
    candidates = []
    for kinds, plane in ((RED_KINDS, red), (("EX",), logits[2]), (("SE",), logits[3])):
        contours, _ = cv2.findContours((plane > _OUTLINE_LOGIT) & mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for contour in contours:
            x, y, width, height = cv2.boundingRect(contour)
            inside = np.zeros((height, width), np.uint8)
            cv2.drawContours(inside, [contour], 0, 1, cv2.FILLED, offset=(-x, -y))
            values = logits[:, y : y + height, x : x + width][:, inside > 0]
            kind: LesionKind = max(kinds, key=lambda kind: values[LESION_KINDS.index(kind)].mean())
            if values.shape[1] < _LEAST_AREA[kind]:
                continue
            box, peak = Box(x, y, width, height), float(values[LESION_KINDS.index(kind)].max())
            # Both networks' odds count for a red lesion. Halving undoes the mapper's overconfidence.
            evidence = peak + logit_of(window_logits, box) if kind in RED_KINDS else peak
            outline = contour[:, 0].astype(np.float32) + 0.5
            candidates.append(Candidate(kind, box, outline, values.shape[1], float(sigmoid(evidence / 2))))
    return candidates
