"""Training DR-ResNet50 to tell whether a window holds a red lesion."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional

from drviewer.imaging.photograph import Pixels
from drviewer.models.geometry import CELL, WINDOW, WINDOW_CELLS
from trainer.crops import within_field
from trainer.tasks.base import Floats, Predict, Scores
from trainer.tasks.patches import PatchTask

UNSURE = -1
_CELL_OFFSET = 3  # so that a healthy cell's map can rest at zero
_SENSITIVITY = 0.9  # on validation windows, at the threshold
_LEAST_AREA = 6  # frame pixels of lesion; less is a sliver of one that lies in the next window


def window_labels(masks: Pixels, cells_across: int = WINDOW_CELLS) -> NDArray[np.int64]:
    """For the window at each cell: 1 with a red lesion, 0 with none, `UNSURE` with only a sliver."""
    red = np.maximum(masks[..., 0], masks[..., 1])
    cells = red.reshape(len(red) // CELL, CELL, -1, CELL).sum(axis=(1, 3)) / 255
    areas = sliding_window_view(cells, (cells_across, cells_across)).sum(axis=(2, 3))
    return np.select([areas >= _LEAST_AREA, areas == 0], [1, 0], UNSURE)


class WindowTask(PatchTask):
    goal = "AUC"
    kind_shares = (0.65, 0.35, 0, 0)

    def sample(self, rng: Generator, position: int) -> tuple[NDArray[np.generic], ...]:
        draw = self.crops.draw_as_published if self.recipe.augmentation == "paper" else self.crops.draw
        image, masks = draw(rng)
        return image, window_labels(masks), window_labels(masks, 1)

    def loss(self, outputs: Sequence[Tensor], *targets: Tensor) -> Tensor:
        (logits, class_maps), (labels, cell_labels) = outputs, targets
        if self.recipe.loss == "paper":
            errors = logits.softmax(dim=1) - torch.stack([1 - labels, labels], dim=1)
            return (errors.square().sum(dim=1) * (labels != UNSURE)).mean()
        loss = functional.cross_entropy(logits, labels, ignore_index=UNSURE, reduction="none").mean()
        # Telling it which cell holds the lesion speeds learning, and sharpens Grad-CAM.
        cells = class_maps[:, 1] - class_maps[:, 0] - _CELL_OFFSET
        errors = functional.binary_cross_entropy_with_logits(cells, cell_labels.clamp(min=0).float(), reduction="none")
        return loss + self.recipe.cell_loss * (errors * (cell_labels != UNSURE)).mean()

    def suspicion(self, outputs: Sequence[Floats]) -> Floats:
        return outputs[1][1] - outputs[1][0]

    def validate(self, predict: Predict) -> Scores:
        return {self.goal: float(roc_auc_score(*self._scored_windows(predict)))}

    def thresholds(self, predict: Predict) -> Scores:
        labels, scores = self._scored_windows(predict)
        return {"window": float(np.quantile(scores[labels == 1], 1 - _SENSITIVITY))}

    def _scored_windows(self, predict: Predict) -> tuple[NDArray[np.int64], Floats]:
        labels, scores = [], []
        for example in self.validation:
            frame, truth = self.frames.pixels(example), window_labels(self.frames.masks(example))
            logits = predict(frame)[0]
            centres = np.argwhere(np.ones_like(truth))[:, ::-1] * CELL + WINDOW // 2
            kept = (truth.ravel() != UNSURE) & within_field(frame, centres)
            labels.append(truth.ravel()[kept])
            scores.append(expit(logits[1] - logits[0]).ravel()[kept])
        return np.concatenate(labels), np.concatenate(scores)
