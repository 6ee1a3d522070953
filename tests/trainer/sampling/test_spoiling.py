import numpy as np
import pytest

from drviewer.imaging.preprocessing import NEUTRAL
from trainer.data.masks import of_kinds
from trainer.recipes.recipe import load_recipe
from trainer.sampling.artefacts import dust, reflection
from trainer.sampling.blots import draw_blots
from trainer.sampling.pasting import contrast_ratio
from trainer.sampling.spoiling import Flattened, spoil

RETINA = np.full((96, 96, 3), (170, 90, 40), np.float32)


def flattened(brightness=1.0):
    pixels = np.random.default_rng(0).integers(NEUTRAL - 2, NEUTRAL + 3, RETINA.shape, np.uint8)
    pixels[:, :16] = NEUTRAL  # outside the field
    return Flattened(pixels, RETINA * np.float32(brightness), zoom=1, resolution=2)


def spoiled(image, *overrides):
    recipe = load_recipe("lesions", overrides)
    return np.array([spoil(np.random.default_rng(seed), image, recipe).pixels for seed in range(12)])


def test_with_nothing_spoiled_the_image_comes_back():
    assert (spoiled(flattened(), "artefact_chance=0", "degrade_chance=0") == flattened().pixels).all()


def test_nothing_appears_outside_the_field():
    assert (spoiled(flattened(), "artefact_chance=1", "degrade_chance=1")[:, :, :16] == NEUTRAL).all()


def test_a_dark_photograph_s_noise_is_amplified_more():
    bright, dark = (spoiled(flattened(level), "artefact_chance=0", "degrade_chance=1").std() for level in (1, 0.25))
    assert dark > 2 * bright


def test_dust_dims_every_colour_alike():
    factors = dust(np.random.default_rng(0), RETINA, 1) / RETINA
    assert factors.min() < 0.97
    assert factors[..., 0] == pytest.approx(factors[..., 1])


@pytest.mark.parametrize("seed", range(6))
def test_a_drawn_blot_dims_the_green_most_and_is_outlined_as_red(seed):
    clean = flattened()
    image, masks = draw_blots(np.random.default_rng(seed), clean)
    outlined = of_kinds(masks.lesions, ["MA", "HE"]) > 0
    red, green, _ = (clean.pixels[outlined].astype(int) - image.pixels[outlined]).T
    assert outlined.any() == (image.pixels != clean.pixels).any()
    assert (green > 15).all() and (green > red).all()
    assert not outlined[:, :12].any() and not of_kinds(masks.lesions, ["EX", "SE"]).any()


def test_a_pasted_lesion_takes_on_its_host_s_contrast():
    donor = np.random.default_rng(0).normal(NEUTRAL, 25, RETINA.shape)
    boosted, blank = (NEUTRAL + gain * (donor - NEUTRAL) for gain in (2, 0))
    donor, boosted, blank = (each.clip(0, 255).astype(np.uint8) for each in (donor, boosted, blank))
    assert contrast_ratio(donor, donor) == 1
    assert contrast_ratio(donor, boosted) == pytest.approx(2, abs=0.2)
    assert contrast_ratio(donor, blank) == 0.8


def test_a_reflection_is_not_yellow():
    added = (reflection(np.random.default_rng(0), RETINA, 1) - RETINA).sum(axis=(0, 1))
    assert added[2] > 0.8 * added[1] > 0
