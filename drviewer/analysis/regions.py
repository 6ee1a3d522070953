"""The patch classifier's windows."""

import numpy as np
from numpy.typing import NDArray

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


def logit_of(window_logits: NDArray[np.float32], box: Box) -> float:
    """The verdict of the window that is centred nearest to the centre of `box`."""
    column, row = (min(max(round((at - WINDOW / 2) / CELL), 0), len(window_logits) - 1) for at in box.centre)
    return float(window_logits[row, column])
