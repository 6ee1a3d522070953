"""Training the lesion mapper on outlined photographs."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from drviewer.models.geometry import LESION_KINDS
from trainer.metrics import pixel_histogram, pixel_precision
from trainer.tasks.base import Floats, Predict, Scores
from trainer.tasks.patches import PatchTask


class LesionTask(PatchTask):
    goal = "mean AUPR"
    kind_shares = (0.3, 0.33, 0.2, 0.17)

    def sample(self, rng: Generator, position: int) -> tuple[NDArray[np.generic], ...]:
        image, masks = self.crops.draw(rng)
        return image, masks.transpose(2, 0, 1)

    def loss(self, outputs: Sequence[Tensor], *targets: Tensor) -> Tensor:
        logits, truth = outputs[0].contiguous(), targets[0] / 255
        found, over_batch = logits.sigmoid(), (0, 2, 3)
        # The constant gives a gradient to false alarms in a batch that has none of a kind.
        dice = (2 * (found * truth).sum(over_batch) + 50) / ((found + truth).sum(over_batch) + 50)
        return 10 * functional.binary_cross_entropy_with_logits(logits, truth) + (1 - dice).mean()

    def suspicion(self, outputs: Sequence[Floats]) -> Floats:
        side = outputs[0].shape[1] // 8
        return outputs[0].max(axis=0).reshape(side, 8, side, 8).max(axis=(1, 3))

    def validate(self, predict: Predict) -> Scores:
        histograms = []
        for example in self.validation:
            logits, masks = predict(self.frames.pixels(example))[0], self.frames.masks(example)
            histograms.append([pixel_histogram(plane, masks[..., index] > 127) for index, plane in enumerate(logits)])
        scores = {
            f"AUPR {kind}": pixel_precision([h[index] for h in histograms]) for index, kind in enumerate(LESION_KINDS)
        }
        return {self.goal: float(np.nanmean(list(scores.values()))), **scores}
