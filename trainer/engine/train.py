"""From a task to a trained network, and from that to a model file."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import torch

from drviewer.analysis.calibration import check_preprocessing
from drviewer.imaging.preprocessing import VERSIONS
from drviewer.models.config import ModelConfig
from drviewer.models.cpu import CpuRunner
from drviewer.models.file import Card, Model, ModelError, load_model
from drviewer.models.geometry import CLASSES, Role
from drviewer.models.networks import Network
from drviewer.models.weights import tensors_beside
from trainer.data.examples import folder_name
from trainer.engine.catalogue import make_network, network_of
from trainer.engine.devices import Predictor, Processes
from trainer.engine.export import export_graph
from trainer.engine.loop import Training
from trainer.errors import TrainingError
from trainer.evaluation.history import History
from trainer.recipes.recipe import Recipe, recipe_from
from trainer.tasks.base import Predict, Task

_RANGE_SAMPLES = 24


def train(
    task: Task,
    run: Path,
    processes: Processes,
    watch: Callable[[History], object] | None = None,
) -> tuple[Network, History]:
    recipe = task.recipe
    if shortage := task.shortage():  # before any download
        raise TrainingError(shortage)
    run.mkdir(parents=True, exist_ok=True)
    counts = f"{len(task.training)} photographs, validating on {len(task.validation)}"
    print(f"Training {recipe.title} on {counts}, on {processes.device}", flush=True)
    torch.manual_seed(recipe.seed)
    if start := task.start:
        network = network_of(start)
        config = msgspec.convert(msgspec.to_builtins(recipe), ModelConfig)
        # The same weights serve for whole frames and for single patches.
        if msgspec.structs.replace(network.config, patches_alone=config.patches_alone) != config:
            raise TrainingError(f"the model to start from, {start.name}, is not built as the recipe says")
        network.config = config
    else:
        network = _from_imagenet(recipe)
    training = Training(network, task, run, processes)
    network = training.run(watch)
    if start and recipe.start_share:
        blend(network, network_of(start), recipe.start_share)
    shift_logits(network, recipe.logit_shift)
    return network, training.history


@torch.no_grad()
def shift_logits(network: Network, shift: float) -> None:
    if shift:
        network.get_parameter("head.bias").add_(shift)


def blend(network: Network, other: Network, share: float) -> None:
    """Move the weights and batch-norm statistics part of the way to the other's."""
    for own, theirs in zip(network.state_dict().values(), other.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(theirs.to(own.device), share)


def finish(network: Network, task: Task) -> Model:
    """Export the network, then take scores and thresholds from the exported form, which is what runs."""
    recipe = task.recipe
    rng = np.random.default_rng(recipe.seed)
    samples = [np.asarray(task.sample(rng, position)[0], np.uint8) for position in range(_RANGE_SAMPLES)]
    graph = export_graph(network, recipe.size, samples)
    predict: Predict = Predictor(network) if recipe.lists_patches else CpuRunner(graph)
    card = Card(
        role=recipe.role,
        architecture=recipe.title,
        classes=CLASSES[recipe.role],
        preprocessing=recipe.preprocessing,
        preprocessing_version=VERSIONS[recipe.preprocessing],
        size=recipe.size,
        thresholds=task.thresholds(predict),
        recipe=msgspec.to_builtins(recipe),
        data=Counter(folder_name(example.folder) for example in task.training),
        scores={name: score for name, score in task.validate(predict).items() if np.isfinite(score)},
    )
    print("Exported: " + ", ".join(f"{name} {value:.4g}" for name, value in card.scores.items()), flush=True)
    return Model(card, graph, tensors_beside(graph, network))


def is_trainable(model: Model) -> bool:
    """The tasks take a network's channels in their role's own order."""
    return model.card.classes == CLASSES[model.card.role]


def load_for_task(path: Path, role: Role | None = None) -> Model:
    model = load_model(path, role)
    check_preprocessing(model.card, path)
    if not is_trainable(model):
        raise ModelError(f"{path}: its classes are not {', '.join(CLASSES[model.card.role])}")
    return model


def recipe_of(model: Model) -> Recipe:
    return recipe_from(model.card.recipe)


def predictor_of(model: Model) -> Predict:
    """The exported graph takes whole frames, so single patches go through torch."""
    if recipe_of(model).lists_patches:
        return Predictor(network_of(model).to(memory_format=torch.channels_last))  # type: ignore[call-overload]
    return CpuRunner(model.graph)


def _from_imagenet(recipe: Recipe) -> Network:
    try:
        return make_network(recipe, recipe.imagenet)
    except Exception as error:  # each way of downloading has its own errors
        cause = str(error).partition("\n")[0]
        raise TrainingError(
            f"ImageNet weights for {recipe.title} could not be had ({cause}). "
            "Connect to the internet, or use --start-from or --set imagenet=false."
        ) from error
