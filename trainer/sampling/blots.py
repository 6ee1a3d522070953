"""Draw blood in the shapes of the simulated dust, or a model would learn that every round spot is harmless."""

import numpy as np
from numpy.random import Generator

from drviewer.clinical.lesions import LESION_KINDS
from drviewer.imaging.preprocessing import contrast_gain
from trainer.data.masks import Masks
from trainer.sampling.artefacts import speck
from trainer.sampling.pasting import can_hold_lesions
from trainer.sampling.spoiling import Flattened

_GREEN_ABSORBED = (0.14, 0.42)
# Beside the green.
_RED_ABSORBED = (0.15, 0.5)
_BLUE_ABSORBED = (0.5, 1.0)
_LARGEST_MICROANEURYSM = 110  # frame pixels


def draw_blots(rng: Generator, image: Flattened) -> tuple[Flattened, Masks]:
    side = len(image.pixels)
    retina = can_hold_lesions(image.pixels)
    masks = Masks.blank(side)
    levels = image.pixels.astype(np.float32)
    full_contrast = image.background * contrast_gain(image.background)
    for _ in range(rng.integers(1, 3)):
        shape = speck(rng, side, image.zoom)
        outline = shape[..., 0] > 0.5
        if not retina[outline].all():
            continue
        hue = np.array([rng.uniform(*_RED_ABSORBED), 1, rng.uniform(*_BLUE_ABSORBED)], np.float32)
        levels -= shape * full_contrast * hue * rng.uniform(*_GREEN_ABSORBED)
        kind = "MA" if outline.sum() < _LARGEST_MICROANEURYSM * image.zoom**2 else "HE"
        masks.lesions[outline, LESION_KINDS.index(kind)] = 255
    return image._replace(pixels=levels.round().clip(0, 255).astype(np.uint8)), masks
