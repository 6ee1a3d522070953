"""Training crops for the two lesion models, with their masks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from drviewer.clinical.grades import REFERABLE_GRADE
from drviewer.clinical.lesions import LESION_KINDS, LesionKind
from drviewer.imaging.frame import FRAME_SIZE
from drviewer.imaging.photograph import Pixels
from drviewer.imaging.preprocessing import blank_level
from trainer.data.examples import Example
from trainer.data.frames import FrameCache
from trainer.data.masks import Masks, of_kinds
from trainer.errors import TrainingError
from trainer.recipes.recipe import Recipe
from trainer.sampling import augment
from trainer.sampling.blots import draw_blots
from trainer.sampling.mining import Spot, SpotPool
from trainer.sampling.pasting import contrast_ratio, one_lesion, paste_lesions, paste_sham
from trainer.sampling.spoiling import Flattened, spoil
from trainer.sampling.visibility import doubt_invisible

_SOURCES = ("lesion", "anywhere", "healthy", "pasted", "drawn", "model-labelled")
_LEAST_ALARM = -3  # a logit
_PASTED_STRENGTHS = (0.55, 1.1)
_SHAM_CHANCE = 0.25
_MOST_OFF_CENTRE = 0.33  # of a crop's side
_DOT_RADIUS = 5
_TRIES = 4
_FIELD_REACH = 0.45  # of the frame's side, from its centre


class Crop(NamedTuple):
    example: Example  # whose annotations say which kinds are known
    image: Pixels
    masks: Masks


def lesion_centres(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.asarray(cv2.connectedComponentsWithStats(mask.view(np.uint8))[3][1:], np.float64)


def within_field(frame: Pixels, points: NDArray[np.generic], reach: int = 3) -> NDArray[np.bool_]:
    """Which (x, y) points of a frame lie in its field of view. Outside, it is as blank as its corner."""
    around = (frame[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach] for x, y in points.astype(int))
    return np.array([(patch != frame[0, 0]).any() for patch in around], bool)


class Crops:
    """Draws crops around lesions, from anywhere, from healthy eyes, and around what the model found."""

    def __init__(self, examples: Sequence[Example], frames: FrameCache, recipe: Recipe, kinds: Sequence[LesionKind]):
        self.frames = frames
        self.recipe = recipe
        self.outlined = [example for example in examples if example.lesions]
        self.false_alarms = SpotPool([example for example in examples if example.is_healthy])
        self.model_labelled = SpotPool([example for example in examples if shows_unmarked_lesions(example)])
        self._lesions = [self._find(kind) for kind in kinds]
        wanted = [recipe.kind_share(kind) for kind in kinds]
        shares = np.array([share if found else 0.0 for share, found in zip(wanted, self._lesions, strict=True)])
        if not shares.any():
            raise TrainingError("the train split's masks hold no lesion of the kinds that this model finds")
        self._kind_shares = shares / shares.sum()

    def mine(self, rng: Generator, lesion_score_map: Callable[[Pixels], NDArray[np.floating]]) -> None:
        """Find where the model sees lesions in some more eyes. `lesion_score_map` gives a frame's logits."""
        recipe = self.recipe

        def scores(example: Example) -> NDArray[np.floating]:
            return lesion_score_map(self.frames.pixels(example))

        self.false_alarms.mine(rng, scores, recipe.mined_photographs, recipe.alarms_per_photograph, _LEAST_ALARM)
        if recipe.model_labelled_share:
            self.model_labelled.mine(rng, scores, recipe.mined_photographs // 4, 2 * recipe.alarms_per_photograph, 0)

    def draw(self, rng: Generator) -> Crop:
        recipe = self.recipe
        source = rng.choice(_SOURCES, p=recipe.crop_shares)
        spot = self._spot(rng, source)
        image, masks = self._cut(rng, spot)
        if spot.example.is_healthy and source == "pasted":
            donor, donor_masks = self._cut(rng, self._lesion(rng))
            if rng.random() < recipe.lone_lesion_chance:
                donor_masks = one_lesion(rng, donor_masks)
            strength = rng.uniform(*_PASTED_STRENGTHS) * contrast_ratio(donor.pixels, image.pixels)
            pixels, masks = paste_lesions(donor.pixels, donor_masks, image.pixels, image.resolution, strength)
            image = image._replace(pixels=pixels)
        elif spot.example.is_healthy and source == "drawn":
            image, masks = draw_blots(rng, image)
        elif spot.example.is_healthy and rng.random() < _SHAM_CHANCE:
            donor, donor_masks = self._cut(rng, self._lesion(rng))
            image = image._replace(pixels=paste_sham(donor.pixels, donor_masks, image.pixels, image.resolution))
        is_labelled_later = recipe.role == "lesions" and shows_unmarked_lesions(spot.example)
        if recipe.preprocessing == "flattened" and not is_labelled_later:  # its labeller would mark the artefacts
            image = spoil(rng, image, recipe)
        pixels = augment.recolour(rng, image.pixels, recipe.recolour_strength)
        return Crop(spot.example, pixels, doubt_invisible(masks, pixels, image.resolution / image.zoom))

    def _spot(self, rng: Generator, source: str) -> Spot:
        healthy = self.false_alarms
        if source == "anywhere":
            return self._in_view(rng, self.outlined[rng.integers(len(self.outlined))])
        if source == "model-labelled" and self.model_labelled.spots:
            return self.model_labelled.draw(rng)
        if source in ("lesion", "model-labelled") or not healthy.examples:
            return self._lesion(rng)
        if healthy.spots and rng.random() < self.recipe.false_alarm_share:
            return healthy.draw(rng)
        return self._in_view(rng, healthy.draw_example(rng))

    def _in_view(self, rng: Generator, example: Example) -> Spot:
        """A wide sensor leaves a fifth of the circle blank."""
        spots = [anywhere(rng, example) for _ in range(_TRIES)]
        seen = within_field(self.frames.pixels(example), np.array([spot.centre for spot in spots]))
        return spots[seen.argmax()]

    def _find(self, kind: LesionKind) -> list[tuple[Example, NDArray[np.float64]]]:
        masks = (of_kinds(self.frames.masks(example).lesions, [kind]) > 127 for example in self.outlined)
        found = zip(self.outlined, map(lesion_centres, masks), strict=True)
        return [(example, centres) for example, centres in found if len(centres)]

    def _lesion(self, rng: Generator) -> Spot:
        found = self._lesions[rng.choice(len(self._lesions), p=self._kind_shares)]
        weights = np.sqrt([len(centres) for _, centres in found])
        example, centres = found[rng.choice(len(found), p=weights / weights.sum())]
        return Spot(example, rng.choice(centres))

    def _cut(self, rng: Generator, spot: Spot) -> tuple[Flattened, Masks]:
        size = self.recipe.crop_side
        example = spot.example
        centre = spot.centre + rng.uniform(-_MOST_OFF_CENTRE, _MOST_OFF_CENTRE, 2) * size
        zoom = float(np.exp(rng.normal(0, self.recipe.zoom_std)))
        matrix = augment.random_placement(rng, centre, size, zoom)
        blank = blank_level(self.frames.preprocessing)
        pixels = augment.warp(self.frames.pixels(example), matrix, size, blank, cv2.INTER_CUBIC)
        background = augment.warp_background(self.frames.background(example), FRAME_SIZE, matrix, size)
        image = Flattened(pixels, background, zoom, self.frames.transform(example).scale)
        if self.recipe.patches_alone and shows_unmarked_lesions(example):
            return image, _red_dot(matrix @ (*spot.centre, 1), size)
        if not example.lesions:
            return image, Masks.blank(size)
        return image, Masks(*(augment.warp(mask, matrix, size) for mask in self.frames.masks(example)))


def shows_unmarked_lesions(example: Example) -> bool:
    """Whether it has more than mild DR, or DR of an unknown grade, and no outlines."""
    labels = example.labels
    return not example.lesions and (labels.get("grade", 0) >= REFERABLE_GRADE or "or_worse" in labels)


def _red_dot(centre: NDArray[np.float64], size: int) -> Masks:
    """A classifier needs only the place of a lesion."""
    masks = Masks.blank(size)
    colour = [255 * (kind == "HE") for kind in LESION_KINDS]
    cv2.circle(masks.lesions, centre.round().astype(int).tolist(), _DOT_RADIUS, colour, cv2.FILLED)
    return masks


def anywhere(rng: Generator, example: Example) -> Spot:
    angle = rng.uniform(0, 2 * np.pi)
    radius = _FIELD_REACH * np.sqrt(rng.random())
    return Spot(example, FRAME_SIZE * (0.5 + radius * np.array([np.cos(angle), np.sin(angle)])))
