import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from drviewer.analysis import Analyser
from drviewer.models.file import SHIPPED, load_model
from drviewer.models.networks import NETWORKS
from tests.pictures import SAMPLE
from trainer.cli import main
from trainer.folders import TrainingError, read_folders
from trainer.loop import Training
from trainer.metrics import pixel_histogram, pixel_precision
from trainer.recipe import BUILT_IN, load_recipe
from trainer.tasks import TASKS
from trainer.tasks.windows import UNSURE, window_labels


@pytest.fixture
def training(folders, tmp_path):
    def make(name, *overrides, run="run"):
        recipe = load_recipe(name, ["steps=2", "batch=2", *(["size=96"] if "grades" in name else []), *overrides])
        task = TASKS[recipe.role](recipe, read_folders(folders), folders[0].parents[1] / "cache")
        (tmp_path / run).mkdir(exist_ok=True)
        torch.manual_seed(0)
        return Training(NETWORKS[recipe.role](), task, tmp_path / run, torch.device("cpu"))

    return make


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_recipe_learns_and_leaves_frozen_blocks_alone(training, name):
    run = training(name, "rounds=1")
    stem, head = next(run.network.parameters()), run.network.head.weight
    before = stem.clone(), head.clone()
    run.run()
    assert not head.equal(before[1]) and stem.equal(before[0]) == bool(run.recipe.frozen_through)
    assert np.isfinite([run.history[0]["loss"], run.history[0][run.task.goal]]).all()


def test_an_interrupted_run_resumes_to_the_same_weights(training):
    whole, broken = training("survey", "rounds=2", run="whole"), training("survey", "rounds=2")
    whole.run()

    def interrupt(number, predict):
        if number:
            raise KeyboardInterrupt

    broken.task.begin_round = interrupt
    with pytest.raises(KeyboardInterrupt):
        broken.run()
    resumed = training("survey", "rounds=2")
    resumed.run()
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    with pytest.raises(TrainingError, match="another recipe"):
        training("survey", "rounds=3").run()


def test_training_stops_early_and_returns_the_best_round(training):
    run, scores, heads = training("survey", "rounds=9", "patience=2"), iter([0.5, 0.9, 0.7, 0.8, 1.0]), []

    def validate(predict):
        heads.append(run.averaged.head.weight.clone())
        return {run.task.goal: next(scores)}

    run.task.validate = validate
    assert run.run().head.weight.equal(heads[1]) and len(heads) == 4


def test_from_folders_to_a_calibrated_model_in_use(folders, tmp_path, capsys):
    places, models = [str(folder) for folder in folders], str(tmp_path / "models")
    tuning = [
        "--start-from",
        str(SHIPPED / "lesions.drmodel"),
        "--set",
        "rounds=1",
        "--set",
        "steps=1",
        "--set",
        "learning_rate=1e-6",
    ]
    scratch = ["--run", str(tmp_path / "run"), "--cache", str(folders[0].parents[1] / "cache")]
    assert main(["train", "lesions", *places, *tuning, *scratch, "--models", models]) == 0
    card = load_model(tmp_path / "models" / "lesions.drmodel", "lesions").card
    assert card.data == {"grades/toy": 2, "lesions/toy": 1} and card.scores["AUPR HE"] > 0.5
    assert main(["calibrate", *places, "--models", models]) == 0
    assert Analyser(models).analyse(SAMPLE).models != Analyser().calibration.models
    capsys.readouterr()
    assert main(["evaluate", *places, "--models", models]) == 0
    table = capsys.readouterr().out
    assert "| Referable AUC | 1.000" in table and "| Pixel AUPR, HE |  | 0." in table


def test_all_of_a_folder_s_problems_are_listed_at_once(folders, tmp_path, capsys):
    folder = shutil.copytree(folders[0], tmp_path / "bad")
    rows = ["0.jpg;train;a;7", "1.jpg;train;b;0", "2.jpg;val;b;1", "gone.jpg;val;c;1", "3.jpg;later;d;1"]
    (folder / "labels.csv").write_text("\n".join(["File;Split;Patient;Grade", *rows]))
    assert main(["train", "grades", str(folder)]) == 1
    errors = capsys.readouterr().err
    for problem in ("grade 7", "patient b is in train and val", "gone.jpg", "split 'later'"):
        assert problem in errors


def test_a_window_with_only_a_sliver_of_a_lesion_is_left_out():
    masks = np.zeros((160, 160, 4), np.uint8)
    masks[126:134, 126:134, 1] = masks[:20, :20, 2] = 255
    assert window_labels(masks).tolist() == [[UNSURE, 1], [1, 1]]


def test_the_histogram_gives_the_area_that_all_pixels_would():
    rng = np.random.default_rng(0)
    truth = rng.random((2, 20_000)) < 0.05
    logits = rng.normal(-6 + 6 * truth, 3)
    histograms = [pixel_histogram(*pair) for pair in zip(logits, truth, strict=True)]
    assert pixel_precision(histograms) == pytest.approx(
        average_precision_score(truth.ravel(), logits.ravel()), abs=0.004
    )
