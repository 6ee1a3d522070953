"""A task is all that differs between the models' trainings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from drviewer.imaging.photograph import Pixels
from trainer.folders import Example, TrainingError, in_split
from trainer.frames import FrameCache
from trainer.recipe import Recipe

Floats = NDArray[np.float32]
Predict = Callable[[Pixels], Sequence[Floats]]  # one image to the network's outputs for it
Scores = dict[str, float]


class Task(ABC):
    goal: str  # the validation score that training maximises

    def __init__(self, recipe: Recipe, examples: Sequence[Example], cache: Path) -> None:
        self.recipe = recipe
        usable = [example for example in examples if self.uses(example)]
        self.training, self.validation = in_split(usable, "train"), in_split(usable, "val")
        for split, found in (("train", self.training), ("val", self.validation)):
            if lack := self.lacks(found):
                raise TrainingError(f"the {split} split has no {lack}")
        self.frames = FrameCache(cache, recipe.preprocessing, recipe.size)
        self.frames.fill(self.training + self.validation)

    @abstractmethod
    def uses(self, example: Example) -> bool: ...

    @abstractmethod
    def lacks(self, examples: Sequence[Example]) -> str | None:
        """What these examples would need for the task, if anything."""

    @abstractmethod
    def sample(self, rng: Generator, position: int) -> tuple[NDArray[np.generic], ...]:
        """The image at `position` in the training sequence, then its targets."""

    @abstractmethod
    def loss(self, outputs: Sequence[Tensor], *targets: Tensor) -> Tensor: ...

    @abstractmethod
    def validate(self, predict: Predict) -> Scores: ...

    def begin_round(self, number: int, predict: Predict) -> None:  # noqa: B027
        """Prepare a round. Whatever this sets must follow from its arguments, or resuming would differ."""

    def thresholds(self, predict: Predict) -> Scores:
        """The finished model's operating points, from validation data."""
        return {}


def draw_in_turn(weights: NDArray[np.float64], position: int, seed: int) -> int:
    """Weighted sampling by shuffled epochs, which covers few epochs more evenly than free draws do."""
    epoch, place = divmod(position, len(weights))
    rng = np.random.default_rng((seed, epoch))
    marks = (np.arange(len(weights)) + rng.random()) / len(weights)
    drawn = np.searchsorted(np.cumsum(weights) / weights.sum(), marks).clip(max=len(weights) - 1)
    return int(rng.permutation(drawn)[place])
