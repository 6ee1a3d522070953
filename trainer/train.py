"""From a recipe and examples to a model file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import torch

from drviewer.models.cpu import CpuRunner
from drviewer.models.file import SUFFIX, Card, Model, load_model, save_model
from drviewer.models.geometry import CLASSES
from drviewer.models.gpu import GpuError, find_gpu
from drviewer.models.networks import NETWORKS, Network
from drviewer.models.weights import restore_network, tensors_beside
from trainer.export import export_graph
from trainer.folders import Example, folder_name
from trainer.loop import Training
from trainer.recipe import Recipe
from trainer.tasks import TASKS, Task

_RANGE_SAMPLES = 24


def train(
    recipe: Recipe, examples: Sequence[Example], run: Path, models: Path, cache: Path, start_from: Path | None = None
) -> Path:
    for directory in (run, models):
        directory.mkdir(parents=True, exist_ok=True)
    task, device = TASKS[recipe.role](recipe, examples, cache), torch.device("cpu")
    with suppress(GpuError):
        device, _ = find_gpu()
    print(
        f"Training on {len(task.training)} photographs, validating on {len(task.validation)}, on {device}", flush=True
    )
    torch.manual_seed(recipe.seed)
    if start_from:
        network = restore_network(load_model(start_from, recipe.role))
    else:
        network = NETWORKS[recipe.role](pretrained=recipe.imagenet)
    network = Training(network, task, run, device).run()
    path = models / f"{recipe.role}{SUFFIX}"
    save_model(_finish(network, task), path)
    return path


def _finish(network: Network, task: Task) -> Model:
    """Export the network, then take scores and thresholds from the exported form, which is what runs."""
    recipe = task.recipe
    rng = np.random.default_rng(recipe.seed)
    samples = (np.asarray(task.sample(rng, position)[0], np.uint8) for position in range(_RANGE_SAMPLES))
    graph = export_graph(network, recipe.size, samples)
    predict = CpuRunner(graph)
    card = Card(
        role=recipe.role,
        architecture=network.title,
        classes=CLASSES[recipe.role],
        preprocessing=recipe.preprocessing,
        size=recipe.size,
        thresholds=task.thresholds(predict),
        recipe=msgspec.to_builtins(recipe),
        data=Counter(folder_name(example.folder) for example in task.training),
        scores={name: score for name, score in task.validate(predict).items() if np.isfinite(score)},
    )
    print("Exported: " + ", ".join(f"{name} {value:.4g}" for name, value in card.scores.items()), flush=True)
    return Model(card, graph, tensors_beside(graph, network))
