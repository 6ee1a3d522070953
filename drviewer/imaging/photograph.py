"""A decoded photograph and what is known about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Eye = Literal["OD", "OS"]
Pixels = NDArray[np.uint8]

MAX_MEGAPIXELS = 150


class UnreadableError(Exception):
    """A file holds no whole photograph. The text gives the cause."""


@dataclass(frozen=True)
class Identity:
    """Whose photograph this is. Whatever is unknown is None."""

    patient: str | None = None
    eye: Eye | None = None


@dataclass(frozen=True, eq=False)
class Photograph:
    path: Path
    pixels: Pixels  # upright RGB: height × width × 3
    identity: Identity = Identity()


def refuse_oversize(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise UnreadableError(f"{width}×{height} pixels is over the limit of {MAX_MEGAPIXELS} megapixels")
