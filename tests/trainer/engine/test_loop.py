import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from drviewer.models.config import ARCHITECTURES
from drviewer.models.file import load_model
from drviewer.resources import SHIPPED
from trainer.data.examples import Polygon
from trainer.engine.train import blend, shift_logits
from trainer.errors import TrainingError
from trainer.recipes.recipe import BASELINES, BUILT_IN, load_recipe
from trainer.sampling.faint_lesions import Cutting


def test_every_architecture_has_a_recipe():
    covered = {(recipe.role, recipe.title) for recipe in map(load_recipe, BUILT_IN)}
    assert covered == {(role, name) for role, names in BASELINES.items() for name in names} | set(ARCHITECTURES.items())


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not name.startswith("tune")])
def test_every_recipe_s_loss_reaches_the_head_and_leaves_frozen_blocks_alone(training, name):
    start = load_model(SHIPPED / "lesions.drmodel") if load_recipe(name).model_labelled_share else None
    no_decay = ("weight_decay=0", "l1=0")  # it would move the head with no gradient
    run = training(name, "epochs=1", "mined_photographs=4", "compile=false", *no_decay, start=start)
    stem = next(run.network.parameters())
    head = run.network.head.weight
    stem_before = stem.clone()
    head_before = head.clone()
    run.run()
    assert not head.equal(head_before)
    assert stem.equal(stem_before) == bool(run.recipe.freeze_blocks)
    assert np.isfinite([run.history[0].loss, run.history[0].score]).all()
    run.checkpoint.unlink()


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("windows", 1e-3),
        ("lesions", 2e-2),
        ("grades", 1e-3),
        ("survey", 1e-3),
        ("paper-windows", 5e-5),  # squared errors saturate at a higher rate
        ("paper-grades", 1e-3),
    ],
)
def test_each_loss_overfits_one_batch(training, name, rate):
    settings = ["epochs=1", "optimiser=adam", "schedule=constant", "head_rate_factor=1", "dropout=0"]
    run = training(name, *settings, f"learning_rate={rate}", "steps=30", "crop=128", "batch=4")
    task = run.task
    task.prepare()
    batch = [task.sample(np.random.default_rng(place), place) for place in range(4)]
    pixels, *targets = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
    task.sample = lambda rng, position: batch[position % 4]
    task.validate = lambda predict: {task.goal: 0}

    @torch.no_grad()
    def loss():
        return float(task.loss(run.network.train()(pixels), *targets))

    before = loss()
    run.run()
    assert loss() < before / 3
    run.checkpoint.unlink()


def test_an_interrupted_run_resumes_to_the_same_weights(training):
    whole = training("survey", "epochs=2", run="whole")
    broken = training("survey", "epochs=2")
    whole.run()

    def interrupt(number, predict):
        if number:
            raise KeyboardInterrupt

    broken.task.begin_epoch = interrupt
    with pytest.raises(KeyboardInterrupt):
        broken.run()
    resumed = training("survey", "epochs=2")
    resumed.run()
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)


def test_a_compiled_step_learns_the_same(training, monkeypatch):
    graphs = []

    def backend(graph, inputs):  # torch's own would take a minute, and a C++ compiler
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    runs = [training("lesions", "epochs=1", f"compile={flag}", run=flag) for flag in ("false", "true")]
    for run in runs:
        run.task.validate = lambda predict: {"mean AUPR of pixels and cells": 0}
        run.run()
    assert len(graphs) == 2  # the network's and the loss's, each whole and made once
    torch.testing.assert_close(*(run.network.state_dict() for run in runs))


@pytest.mark.parametrize(("keep", "kept", "epochs"), [("best", 1, 4), ("last", 4, 5)])
def test_training_stops_early_and_returns_the_best_epoch_or_runs_to_the_last(training, keep, kept, epochs):
    run = training("survey", "epochs=5", "patience=2", f"keep={keep}")
    scores = iter([0.5, 0.9, 0.7, 0.8, 0.6])
    heads = []

    def validate(predict):
        heads.append(run.averaged.head.weight.clone())
        return {run.task.goal: next(scores)}

    run.task.validate = validate
    assert run.run().head.weight.equal(heads[kept]) and len(heads) == epochs


def test_a_checkpoint_is_resumed_only_with_the_same_recipe_annotations_and_starting_model(training, examples, tmp_path):
    outlined = next(example for example in examples if example.lesions and example.split == "train")
    others = [example for example in examples if example is not outlined]
    mask = shutil.copy(outlined.lesions["HE"][0], tmp_path / "mask.png")

    def run(*overrides, outlines=(), start=None):
        own = replace(outlined, lesions=outlined.lesions | {"HE": [mask, *outlines]})
        made = training("lesions", "epochs=1", *overrides, start=start, among=[own, *others])
        made.task.validate = lambda predict: {made.task.goal: 0}
        made.run()
        return made.history

    assert run() == run()
    with pytest.raises(TrainingError, match="another recipe"):
        run("seed=1")
    with pytest.raises(TrainingError, match="another recipe"):
        run(outlines=[Polygon(((1, 1), (9, 1), (9, 9)))])
    with pytest.raises(TrainingError, match="another recipe"):
        run(start=load_model(SHIPPED / "lesions.drmodel"))
    shutil.copy(outlined.lesions["EX"][0], mask)
    with pytest.raises(TrainingError, match="another recipe"):
        run()


def test_the_splits_are_saved_beside_the_run(training, examples):
    run = training("survey", "epochs=1")
    run.run()
    saved = json.loads((run.directory / "splits.json").read_text())
    assert {row["file"]: row["split"] for row in saved} == {str(example.path): example.split for example in examples}


def test_blending_moves_weights_and_statistics_part_of_the_way():
    own, other = torch.nn.BatchNorm2d(1), torch.nn.BatchNorm2d(1)
    torch.nn.init.constant_(other.weight, 5)
    other.running_mean.fill_(8)
    blend(own, other, 0.25)
    assert (own.weight.item(), own.running_mean.item()) == (2, 2)


def test_a_shift_raises_every_logit_of_the_mapper(training):
    network = training("lesions").network.eval()
    pixels = torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    (before,) = network(pixels)
    shift_logits(network, 1)
    torch.testing.assert_close(network(pixels)[0], before + 1)


def test_faint_lesions_make_a_healthy_eye_referable(training):
    task = training("grades", "faint_lesion_chance=1").task
    task.prepare()
    task._cuttings = [Cutting(kind, *np.full((2, 48, 48, 3), 0.5, np.float32)) for kind in ("MA", "HE", "EX")]
    drawn = [task.sample(np.random.default_rng(position), position) for position in range(len(task.training))]
    assert any(example.is_healthy for example in task.training)
    assert min(least for _, least, _ in drawn) > 0
