"""What a camera, or a healthy retina, adds to a colour photograph that is not retinopathy.

Each takes colours as floats, and `zoom`: the image's pixels to one of the frame. Lengths are in frame pixels.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

Colours = NDArray[np.float32]


def shadow(rng: Generator, image: Colours, zoom: float) -> Colours:
    """A small pupil or an eyelid. It takes most from the red, which lights a retina from behind."""
    shape = _spot(rng, len(image), zoom * _log_uniform(rng, 50, 300), softness=rng.uniform(0.3, 0.7))
    depth = rng.uniform(0.25, 0.8) * np.array([rng.uniform(0.9, 1.1), 1, rng.uniform(0.7, 1)])
    return _as_colours(image * (1 - shape * depth))


def haze(rng: Generator, image: Colours, zoom: float) -> Colours:
    """A cataract, or a smeared lens."""
    cover = rng.uniform(0.1, 0.45) * _spot(rng, len(image), zoom * _log_uniform(rng, 150, 900), softness=0.4)
    veil = image.mean() * rng.uniform(0.9, 1.5) * _whitish(rng)
    return _as_colours(image + cover * (veil - image))


def dust(rng: Generator, image: Colours, zoom: float) -> Colours:
    """On the sensor it dims every colour alike, where blood dims the green."""
    for _ in range(rng.integers(1, 4)):
        shape = speck(rng, len(image), zoom)
        image = image * (1 - shape * _log_uniform(rng, 0.05, 0.25))
    return _as_colours(image)


def speck(rng: Generator, side: int, zoom: float) -> Colours:
    return _spot(rng, side, zoom * _log_uniform(rng, 2.5, 18), softness=rng.uniform(0.2, 0.45))


def reflection(rng: Generator, image: Colours, zoom: float) -> Colours:
    """The flash in the lens, or on dust there: spots and rings of its own white, where exudate is yellow."""
    for _ in range(rng.integers(1, 4)):
        shape = _spot(rng, len(image), zoom * _log_uniform(rng, 2, 45), softness=rng.uniform(0.08, 0.4))
        if rng.random() < 0.25:
            shape = 4 * shape * (1 - shape)
        image = image + shape * _log_uniform(rng, 0.08, 0.5) * image[..., 1].mean() * _whitish(rng)
    return _as_colours(image)


def sheen(rng: Generator, image: Colours, zoom: float) -> Colours:
    """A young retina glistens in streaks and flecks."""
    side = len(image)
    cells = [max(2, round(side / zoom / _log_uniform(rng, 3, 16))) for _ in range(2)]
    grain = cv2.resize(rng.standard_normal(cells, np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    flecks = np.maximum(grain - rng.uniform(0, 1), 0)[..., None]
    region = _spot(rng, side, zoom * _log_uniform(rng, 20, 120), softness=0.3)
    return _as_colours(image + flecks * region * rng.uniform(0.08, 0.25) * image[..., 1].mean() * _whitish(rng))


ARTEFACTS = (sheen, shadow, haze, reflection, dust)  # in the order in which light meets them


def _spot(rng: Generator, side: int, radius: float, softness: float) -> Colours:
    """An ellipse at a random place, from 1 inside to 0 outside, as row × column × 1."""
    x, y = (np.arange(side, dtype=np.float32) - np.float32(centre) for centre in rng.uniform(0, side, 2))
    shear = np.float32(rng.normal(0, 0.2))
    stretch = np.float32(rng.uniform(0.8, 1.25))
    distance = np.hypot((x + shear * y[:, None]) * stretch, y[:, None] / stretch)
    return _as_colours(expit((1 - distance / np.float32(radius)) / np.float32(softness / 2))[..., None])


def _whitish(rng: Generator) -> Colours:
    return _as_colours([rng.uniform(0.6, 1.1), 1, rng.uniform(0.85, 1.4)])


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _as_colours(values: object) -> Colours:
    return np.asarray(values, np.float32)
