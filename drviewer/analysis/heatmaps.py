"""Grad-CAM without a backward pass.

Both networks end in pooling and one linear layer. The gradient that Grad-CAM averages over a channel
is then that channel's weight over the number of pooled cells, so the map is the linear layer applied
to each cell. The score explained is the log-odds of disease against health.
"""

import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.evidence import Evidence
from drviewer.analysis.findings import Heatmap
from drviewer.imaging.frame import FRAME_SIZE, Box, FrameTransform


def grad_cam(class_maps: NDArray[np.float32], target: int) -> NDArray[np.float32]:
    """Grad-CAM for `target` against class 0, times the number of pooled cells."""
    return np.asarray(np.maximum(class_maps[target] - class_maps[0], 0), np.float32)


def lesion_cam(evidence: Evidence) -> NDArray[np.float32]:
    return grad_cam(evidence.window_maps, 1)


def grade_cam(evidence: Evidence) -> NDArray[np.float32]:
    return grad_cam(evidence.grade_maps, 1 + int(evidence.grade_logits[1:].argmax()))


def lesion_heatmap(evidence: Evidence, full_scale: float, transform: FrameTransform) -> Heatmap:
    return _heatmap(lesion_cam(evidence) / full_scale, 0, transform)


def grade_heatmap(evidence: Evidence, full_scale: float, transform: FrameTransform) -> Heatmap:
    cam = grade_cam(evidence)
    # E-DenseNet's outer cells are centred on the frame's edges.
    return _heatmap(cam / full_scale, FRAME_SIZE / (len(cam) - 1) / 2, transform)


def _heatmap(values: NDArray[np.floating], overhang: float, transform: FrameTransform) -> Heatmap:
    side = FRAME_SIZE + 2 * overhang
    box = transform.box_to_photograph(Box(-overhang, -overhang, side, side))
    return Heatmap((255 * values.clip(0, 1)).round().astype(np.uint8), box)
