"""Examples as networks see them, kept on disk so that memory does not grow with the data."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from drviewer.imaging.field import find_field
from drviewer.imaging.frame import FrameTransform, RetinaFrame
from drviewer.imaging.photograph import Pixels, UnreadableError
from drviewer.imaging.preprocessing import NetworkInputs, Preprocessing
from drviewer.imaging.reading import read_photograph
from trainer.folders import Example, TrainingError


class FrameCache:
    def __init__(self, directory: Path, preprocessing: Preprocessing, size: int) -> None:
        self.directory, self.preprocessing, self.size = directory, preprocessing, size

    def fill(self, examples: Sequence[Example]) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        missing = [example for example in examples if not self._file(example, "pixels").exists()]
        with ThreadPoolExecutor(4) as pool:
            outcomes = tqdm(pool.map(self._try_to_prepare, missing), "Preparing", len(missing), disable=not missing)
            problems = [problem for problem in outcomes if problem]
        if problems:
            raise TrainingError("\n".join(problems))

    def pixels(self, example: Example) -> Pixels:
        return self._load(example, "pixels")

    def masks(self, example: Example) -> Pixels:
        """The share of each frame pixel that each lesion kind covers, from 0 to 255."""
        return self._load(example, "masks")

    def transform(self, example: Example) -> FrameTransform:
        return FrameTransform(*map(float, self._load(example, "transform")))

    def _load(self, example: Example, part: str) -> NDArray[np.uint8]:
        return np.asarray(np.load(self._file(example, part), mmap_mode="r"))

    def _file(self, example: Example, part: str) -> Path:
        sources = [(str(path.resolve()), path.stat().st_mtime_ns) for path in (example.path, *example.masks)]
        key = hashlib.sha256(repr((sources, self.preprocessing, self.size)).encode()).hexdigest()[:24]
        return self.directory / f"{key}-{part}.npy"

    def _try_to_prepare(self, example: Example) -> str | None:
        try:
            self._prepare(example)
        except UnreadableError as error:
            return f"{example.path}: {error}"
        return None

    def _prepare(self, example: Example) -> None:
        pixels = read_photograph(example.path).pixels
        field = find_field(pixels)
        if field is None:
            raise UnreadableError("no retina is visible")
        frame = RetinaFrame.of(pixels, field)
        save: Callable[[str, NDArray[np.generic]], None] = partial(self._save, example)
        save("transform", np.array([frame.transform.left, frame.transform.top, frame.transform.scale]))
        if example.masks:
            masks = read_masks(example, pixels.shape[:2])
            save("masks", np.dstack([frame.transform.warp(mask.view(np.uint8) * 255) for mask in masks]))
        save("pixels", NetworkInputs(frame).get(self.preprocessing, self.size))  # last: it marks the rest as whole

    def _save(self, example: Example, part: str, array: NDArray[np.generic]) -> None:
        file = self._file(example, part)
        np.save(file.with_suffix(".part.npy"), array)
        file.with_suffix(".part.npy").replace(file)


def read_masks(example: Example, shape: tuple[int, ...]) -> list[NDArray[np.bool_]]:
    masks = []
    for path in example.masks:
        colours = read_photograph(path).pixels
        if colours.shape[:2] != shape:
            raise UnreadableError(f"its mask {path} has another size")
        masks.append((colours[..., 0] | colours[..., 1] | colours[..., 2]) > 0)
    return masks
