"""Add a crop's lesions to a healthy eye, so that no camera stands for health."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from drviewer.imaging.photograph import Pixels
from drviewer.imaging.preprocessing import NEUTRAL
from trainer.data.masks import Masks

# Lengths are in frame pixels.
_RIM = (9, 9)
_LEAST_SEEN = 0.3  # of the pixels around one that is in the field of view
_SURROUNDINGS = (41, 41)
_DISC_LEVEL = NEUTRAL + 22  # surroundings as bright as this are the optic disc
_LEAST_COVER = 64  # of 255
_MARGIN = np.ones((5, 5), np.uint8)
_FEATHER = 1.2
_MOST_GRAIN = 8  # levels
_CONTRAST_RATIOS = (0.8, 2.5)
_SHARP_RESOLUTION = 0.9  # photograph pixels to a frame pixel
_PIXEL_BLUR = 0.45  # in the host photograph's own pixels


def paste_lesions(
    donor: Pixels, masks: Masks, host: Pixels, resolution: float, strength: float
) -> tuple[Pixels, Masks]:
    """`resolution` is the host's: its photograph's pixels to one of the frame. `strength` scales the contrast."""
    lesions = masks.lesions * can_hold_lesions(host)[..., None]
    taken = _taken(lesions)
    contrast = donor.astype(np.float32) - NEUTRAL
    left = 1 - taken
    background = cv2.blur(contrast * left[..., None], _SURROUNDINGS) / (cv2.blur(left, _SURROUNDINGS)[..., None] + 0.05)
    image = _add(host, strength * (contrast - background), taken, resolution)
    return image, Masks(lesions, masks.ignored * (taken > 0)[..., None])


def contrast_ratio(donor: Pixels, host: Pixels) -> float:
    """A camera that boosts its vessels and its grain boosts lesions too, and a haze dims them all."""
    return float(np.clip(_spread(host) / _spread(donor), *_CONTRAST_RATIOS))


def one_lesion(rng: Generator, masks: Masks) -> Masks:
    """Early disease has lone lesions, and a model that never saw one is sure only of crowds."""
    count, numbered = cv2.connectedComponents(_taken(masks.lesions).astype(np.uint8))
    if count < 2:
        return masks
    kept = numbered == rng.integers(1, count)
    return Masks(*(mask * kept[..., None] for mask in masks))


def paste_sham(donor: Pixels, masks: Masks, host: Pixels, resolution: float) -> Pixels:
    """The seams and the donor's grain that pasting would leave, with no lesion."""
    elsewhere = donor[::-1].astype(np.float32)
    grain = (elsewhere - cv2.GaussianBlur(elsewhere, (0, 0), 1.5)).clip(-_MOST_GRAIN, _MOST_GRAIN)
    return _add(host, grain, _taken(masks.lesions * can_hold_lesions(host)[..., None]), resolution)


def _spread(pixels: Pixels) -> float:
    green = np.ascontiguousarray(pixels[..., 1])
    detail = cv2.absdiff(cv2.blur(green, (3, 3)), cv2.blur(green, _SURROUNDINGS))
    return cv2.mean(detail, (green != NEUTRAL).view(np.uint8))[0] + 1


def _taken(lesions: Pixels) -> NDArray[np.float32]:
    covered = np.maximum.reduce(cv2.split(lesions)) > _LEAST_COVER
    return np.asarray(cv2.dilate(covered.astype(np.float32), _MARGIN), np.float32)


def _add(host: Pixels, contrast: NDArray[np.floating], taken: NDArray[np.float32], resolution: float) -> Pixels:
    added = contrast * cv2.GaussianBlur(taken, (0, 0), _FEATHER)[..., None]
    if resolution < _SHARP_RESOLUTION:
        added[:] = cv2.GaussianBlur(added, (0, 0), _PIXEL_BLUR / resolution)
    return np.asarray(cv2.add(host, added, dtype=cv2.CV_8U), np.uint8)


def can_hold_lesions(host: Pixels) -> NDArray[np.bool_]:
    green = np.ascontiguousarray(host[..., 1])
    seen = cv2.blur((green != NEUTRAL).astype(np.float32), _RIM) > _LEAST_SEEN
    return np.asarray(seen & (cv2.blur(green, _SURROUNDINGS) < _DISC_LEVEL))
