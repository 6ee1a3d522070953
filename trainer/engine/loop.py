"""The one training loop: epochs of steps, each ending in validation and a checkpoint."""

import copy
import json
import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from drviewer.imaging.preprocessing import VERSIONS
from drviewer.models.networks import Network
from trainer.data.frames import cache_key
from trainer.data.splits import save_splits
from trainer.engine.devices import Predictor, Processes, mixed_precision
from trainer.errors import TrainingError
from trainer.evaluation.history import Epoch, History
from trainer.recipes.recipe import Recipe
from trainer.tasks.base import Task


class _Batches(Dataset[list[Tensor]]):
    """Each step's batch follows from the seed and the step alone, so a resumed run is the same run."""

    def __init__(self, task: Task, processes: Processes) -> None:
        self.task = task
        self.rank = processes.rank
        self.count = processes.count

    def __getitem__(self, step: int) -> list[Tensor]:
        recipe = self.task.recipe
        number = step * self.count + self.rank
        rng = np.random.default_rng((recipe.seed, number))
        samples = [self.task.sample(rng, number * recipe.batch + place) for place in range(recipe.batch)]
        return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]


class Training:
    def __init__(self, network: Network, task: Task, directory: Path, processes: Processes) -> None:
        self.task = task
        self.recipe = task.recipe
        self.processes = processes
        self.device = processes.device
        self.directory = directory
        self.checkpoint = directory / "checkpoint.pt"
        self.network = prepare_network(network, self.recipe, self.device)
        self._forward = self._compiled(processes.share_gradients(self.network))
        self._loss = self._compiled(task.loss)
        self.averaged: Network = copy.deepcopy(self.network).eval()
        self.predict = Predictor(self.averaged)
        self.optimiser = _optimiser(network, self.recipe)
        self.identity = processes.from_leader(lambda: _identity(task, processes.count))
        self.history: History = []
        self.best: dict[str, Tensor] = {}

    def run(self, watch: Callable[[History], object] | None = None) -> Network:
        """Train, or go on from the checkpoint. Return the network that validated best."""
        self.task.prepare()
        self._resume()
        if self.processes.leads:
            save_splits(self.task.examples, self.directory)
        while len(self.history) < self.recipe.epochs and self._epochs_since_best() < self.recipe.patience:
            if watch:
                watch(self.history)
            number = len(self.history)
            started = time.monotonic()
            self.task.begin_epoch(number, self.predict)
            loss = torch.stack(list(self._steps(number))).mean().item()  # asking at each step would stall a GPU
            if not math.isfinite(loss):
                raise TrainingError("the loss is no longer a number: lower learning_rate")
            scores = self.processes.from_leader(lambda: self.task.validate(self.predict))
            self.history.append(Epoch(number + 1, time.monotonic() - started, loss, self.task.goal, scores))
            if self._epochs_since_best() == 0:
                self.best = copy.deepcopy(self.averaged.state_dict())
            if self.processes.leads:
                self._save()
                print(self.history[-1], flush=True)
        if watch:
            watch(self.history)
        self.averaged.load_state_dict(self.best)
        return self.averaged

    def _steps(self, number: int) -> Iterator[Tensor]:
        steps = range(number * self.recipe.steps, (number + 1) * self.recipe.steps)
        workers = 0 if self.device.type == "cpu" else min(8, cv2.getNumberOfCPUs() // self.processes.count - 1)
        source = _Batches(self.task, self.processes)
        pinned = self.device.type == "cuda"
        batches = DataLoader(source, None, sampler=steps, num_workers=max(0, workers), pin_memory=pinned)
        parameters = list(self.network.parameters())
        averaged, current = map(_floats, (self.averaged, self.network))
        torch.manual_seed(self.recipe.seed + number)
        self.network.train()
        progress = tqdm(batches, f"Epoch {number + 1} of {self.recipe.epochs}", leave=False, disable=None)
        for step, batch in zip(steps, progress, strict=True):
            pixels, *targets = (part.to(self.device, non_blocking=pinned) for part in batch)
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak"] * _rate_factor(self.recipe, step)
            with mixed_precision(self.device):
                outputs = self._forward(pixels)
                targets = self.task.complete(pixels, targets)
            loss = self._loss([output.float() for output in outputs], *targets)
            if self.recipe.l1:
                loss = loss + self.recipe.l1 * sum(weights.abs().sum() for weights in parameters)
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, self.recipe.gradient_clip)
            self.optimiser.step()
            self.optimiser.zero_grad()
            get_ema_multi_avg_fn(min(self.recipe.ema_decay, step / (step + 10)))(averaged, current, None)
            yield loss.detach()

    def _compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False) if self.recipe.compile else function

    def _epochs_since_best(self) -> int:
        if self.recipe.keep == "last":
            return 0
        scores = [epoch.score for epoch in reversed(self.history)]
        return int(np.argmax(np.nan_to_num(scores, nan=-np.inf))) if scores else 0

    def _stateful(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimiser": self.optimiser, "task": self.task}

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        state |= {"best": self.best, "history": msgspec.to_builtins(self.history), "identity": self.identity}
        partial = self.checkpoint.with_suffix(".part")
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name with no content
        partial.replace(self.checkpoint)

    def _resume(self) -> None:
        state = self.processes.from_leader(
            lambda: self.checkpoint.exists() and torch.load(self.checkpoint, "cpu", weights_only=True)
        )
        if not state:
            return
        if state["identity"] != self.identity:
            raise TrainingError(
                f"{self.checkpoint} is from another recipe, starting model or data: choose another --output"
            )
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        self.best = state["best"]
        self.history = msgspec.convert(state["history"], History)
        print(f"Resuming after epoch {len(self.history)}", flush=True)


def prepare_network(network: Network, recipe: Recipe, device: torch.device) -> Network:
    if recipe.freeze_blocks >= max(1, len(network.blocks())):
        raise TrainingError(f"{recipe.title} cannot be frozen through block {recipe.freeze_blocks}")
    network.freeze(recipe.freeze_blocks, recipe.frozen_statistics)
    for module in network.modules():
        if isinstance(module, nn.Dropout | nn.Dropout2d):
            module.p = recipe.dropout
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def _identity(task: Task, process_count: int) -> str:
    """All that decides the weights. A checkpoint with another identity is not resumed."""
    examples = task.training + task.validation
    return json.dumps(
        {
            "recipe": msgspec.to_builtins(task.recipe),
            "preprocessing": VERSIONS[task.recipe.preprocessing],
            "examples": [(cache_key(example), example.split, example.labels) for example in examples],
            "start": task.start.name if task.start else None,
            "processes": process_count,
        }
    )


def _floats(network: Network) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    head = [parameter for name, parameter in network.named_parameters() if name.startswith("head.")]
    body = [p for name, p in network.named_parameters() if p.requires_grad and not name.startswith("head.")]
    rate = recipe.learning_rate
    groups = [{"params": body, "peak": rate}, {"params": head, "peak": rate * recipe.head_rate_factor}]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, rate, momentum=0.9, weight_decay=recipe.weight_decay)
    kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return kind(groups, rate, weight_decay=recipe.weight_decay, fused=True)


def _rate_factor(recipe: Recipe, step: int) -> float:
    if recipe.schedule == "constant":
        return 1 / (1 + recipe.rate_decay * step)
    done = (step + 1) / (recipe.epochs * recipe.steps)
    return min(done / recipe.warm_up, 0.51 + 0.49 * math.cos(math.pi * done))
