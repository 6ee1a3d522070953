"""From a recipe and examples to a model file."""

from collections.abc import Sequence
from pathlib import Path

import torch

from drviewer.models.file import SUFFIX, load_model, save_model
from drviewer.models.networks import NETWORKS
from trainer.folders import Example
from trainer.loop import Training
from trainer.recipe import Recipe
from trainer.tasks import TASKS


def train(
    recipe: Recipe,
    examples: Sequence[Example],
    run: Path,
    models: Path,
    cache: Path,
    start_from: Path | None = None,
) -> Path:
    for directory in (run, models):
        directory.mkdir(parents=True, exist_ok=True)
    task = TASKS[recipe.role](recipe, examples, cache)
    print(f"{len(task.training)} photographs to train on, {len(task.validation)} to validate on", flush=True)
    torch.manual_seed(recipe.seed)
    network = NETWORKS[recipe.role](pretrained=recipe.imagenet)
    network = Training(network, task, run, torch.device("cpu")).run()
    return models
