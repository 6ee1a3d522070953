"""The patch classifier's windows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Pixels
from drviewer.models.geometry import CELL, WINDOW

_STEP_CELLS = 3  # neighbours overlap by a quarter, as in the paper


def window_boxes(mask: Pixels) -> list[Box]:
    """The grid's windows that are centred in the field of view, or hold its rim."""
    starts = range(0, len(mask) - WINDOW + 1, _STEP_CELLS * CELL)
    edge = (WINDOW - _STEP_CELLS * CELL) // 2  # the middles, without this edge, tile the frame
    return [
        Box(x, y, WINDOW, WINDOW)
        for y in starts
        for x in starts
        if mask[y + edge : y + WINDOW - edge : 8, x + edge : x + WINDOW - edge : 8].any()
    ]


def logits_at(window_logits: NDArray[np.float32], centres: ArrayLike) -> NDArray[np.float32]:
    """The verdicts of the windows that are centred nearest to these (x, y) points."""
    cells = np.round((np.reshape(centres, (-1, 2)) - WINDOW / 2) / CELL).astype(int).clip(0, len(window_logits) - 1)
    return np.asarray(window_logits[cells[:, 1], cells[:, 0]])
