"""A photograph as a reader wants to see it."""

from typing import NamedTuple

import cv2
import numpy as np

from drviewer.imaging.field import find_field
from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Pixels


class Adjustment(NamedTuple):
    red_free: bool = False
    enhanced: bool = False
    brightness: int = 0  # steps of gamma


def adjust(pixels: Pixels, adjustment: Adjustment) -> Pixels:
    image: cv2.typing.MatLike = cv2.extractChannel(pixels, 1) if adjustment.red_free else pixels
    if adjustment.enhanced:
        equaliser = cv2.createCLAHE(2.5, (8, 8))
        if adjustment.red_free:
            image = equaliser.apply(image)
        else:
            luma, *chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
            image = cv2.cvtColor(cv2.merge([equaliser.apply(luma), *chroma]), cv2.COLOR_YCrCb2RGB)
    if adjustment.brightness:
        curve = 255 * np.linspace(0, 1, 256) ** (0.87**adjustment.brightness)
        image = cv2.LUT(image, curve.round().astype(np.uint8))
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if adjustment.red_free else image, np.uint8)


def retina_box(pixels: Pixels) -> Box:
    """The whole pixels around the field of view, or the whole picture."""
    height, width = pixels.shape[:2]
    field = find_field(pixels)
    if field is None:
        return Box(0, 0, width, height)
    return Box(*cv2.boundingRect(field.outline.astype(np.int32))).within(width, height)


def retina_thumbnail(pixels: Pixels, size: int) -> Pixels:
    step = max(1, max(pixels.shape) // (5 * size))
    small = np.ascontiguousarray(pixels[::step, ::step])
    x, y, width, height = map(int, retina_box(small))
    scale = size / max(width, height)
    shape = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(small[y : y + height, x : x + width], shape, interpolation=cv2.INTER_AREA), np.uint8)
