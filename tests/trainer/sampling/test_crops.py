import cv2
import numpy as np
import pytest

from drviewer.imaging.preprocessing import NEUTRAL
from trainer.data.masks import of_kinds
from trainer.engine.catalogue import make_task
from trainer.errors import TrainingError
from trainer.recipes.recipe import load_recipe


@pytest.fixture
def crops(examples, cache):
    def make(source, *overrides):
        shares = ["lesion_share=1e-9", "anywhere_share=0", "healthy_share=0", "pasted_share=0", f"{source}_share=1"]
        plain = ["degrade_chance=0", "artefact_chance=0", "recolour_strength=0"]
        task = make_task(load_recipe("lesions", [*shares, *plain, *overrides]), examples, cache)
        task.prepare()
        return task.crops

    return make


def draws(crops):
    return [crops.draw(np.random.default_rng(seed)) for seed in range(8)]


@pytest.mark.parametrize(
    ("source", "from_healthy_eye", "marked"),
    [("lesion", False, True), ("healthy", True, False), ("pasted", True, True), ("drawn", True, True)],
)
def test_each_source_gives_its_kind_of_crop(crops, source, from_healthy_eye, marked):
    drawn = draws(crops(source))
    assert {crop.example.is_healthy for crop in drawn} == {from_healthy_eye}
    assert any(crop.masks.lesions.any() for crop in drawn) == marked


@pytest.mark.parametrize("source", ["lesion", "pasted"])
@pytest.mark.parametrize(("kind", "other", "sign"), [("HE", "ex", -1), ("EX", "he", 1)])
def test_a_crop_s_mask_lies_on_its_lesions(crops, source, kind, other, sign):
    drawn = draws(crops(source, f"{other}_share=0"))
    green = np.concatenate([crop.image[of_kinds(crop.masks.lesions, [kind]) > 127, 1] for crop in drawn])
    assert sign * (green.mean() - NEUTRAL) > 30


def test_a_lone_lesion_is_pasted_without_its_neighbours(crops):
    def most_lesions(chance):
        drawn = draws(crops("pasted", f"lone_lesion_chance={chance}", "crop=384"))
        return max(cv2.connectedComponents(crop.masks.lesions.max(axis=2))[0] - 1 for crop in drawn)

    assert most_lesions(1) == 1 < most_lesions(0)


def test_healthy_crops_are_drawn_round_a_mined_false_alarm(crops):
    mining = crops("healthy", "alarms_per_photograph=1", "false_alarm_share=1")
    scores = np.full((40, 40), -9.0)
    scores[0, 0] = 1  # outside the field of view, where no other crop falls
    mining.mine(np.random.default_rng(0), lambda frame: scores)
    assert all((crop.image == NEUTRAL).all(axis=2).mean() > 0.99 for crop in draws(mining))


def test_lesions_that_the_camera_cannot_resolve_are_doubtful(crops):
    sharp, coarse = (draws(crops("lesion", *more)) for more in ([], ["degrade_chance=1", "lowest_scale=0.05"]))
    doubtful = [sum(np.count_nonzero(crop.masks.ignored) for crop in drawn) for drawn in (sharp, coarse)]
    assert doubtful[1] > 5 * doubtful[0]
    assert not any((np.minimum(*crop.masks) > 0).any() for crop in coarse)


def test_masks_without_the_wanted_kinds_are_refused(crops):
    with pytest.raises(TrainingError, match="no lesion of the kinds"):
        crops("lesion", "he_share=0", "ex_share=0")
