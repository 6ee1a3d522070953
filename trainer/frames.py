"""Examples as networks see them, kept on disk so that memory does not grow with the data."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from drviewer.imaging.frame import FrameTransform, RetinaFrame
from drviewer.imaging.photograph import Photograph, Pixels, UnreadableError
from drviewer.imaging.preprocessing import NetworkInputs, Preprocessing
from drviewer.imaging.reading import read_photograph
from trainer.folders import Example, TrainingError


class FrameCache:
    def __init__(self, directory: Path, preprocessing: Preprocessing, size: int) -> None:
        self.directory, self.preprocessing, self.size = directory, preprocessing, size
        self._keys: dict[Example, str] = {}

    def fill(self, examples: Sequence[Example]) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        missing = [example for example in examples if not self._file(example, "pixels").exists()]
        with ThreadPoolExecutor(4) as pool:
            outcomes = tqdm(pool.map(self._prepare, missing), "Preparing", len(missing), disable=None)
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
        if example not in self._keys:
            sources = [(str(path.resolve()), path.stat().st_mtime_ns) for path in (example.path, *example.masks)]
            self._keys[example] = hashlib.sha256(repr((sources, self.preprocessing, self.size)).encode()).hexdigest()
        return self.directory / f"{self._keys[example][:24]}-{part}.npy"

    def _prepare(self, example: Example) -> str | None:
        """Return what is wrong with the example, if anything."""
        try:
            photograph, inputs = read_example(example)
            if example.masks:
                self._save(example, "masks", frame_masks(example, photograph, inputs.frame))
        except TrainingError as error:
            return str(error)
        self._save(example, "transform", np.array(astuple(inputs.frame.transform)))
        self._save(example, "pixels", inputs.get(self.preprocessing, self.size))  # last: it marks the rest as whole
        return None

    def _save(self, example: Example, part: str, array: NDArray[np.generic]) -> None:
        file = self._file(example, part)
        np.save(file.with_suffix(".part.npy"), array)
        file.with_suffix(".part.npy").replace(file)


def read_example(example: Example) -> tuple[Photograph, NetworkInputs]:
    photograph = _read(example.path)
    inputs = NetworkInputs.of(photograph.pixels)
    if inputs is None:
        raise TrainingError(f"{example.path}: no retina is visible")
    return photograph, inputs


def read_masks(example: Example, photograph: Photograph) -> list[NDArray[np.bool_]]:
    masks = []
    for path in example.masks:
        colours = _read(path).pixels
        if colours.shape != photograph.pixels.shape:
            raise TrainingError(f"{path}: the mask and its photograph differ in size")
        masks.append((colours[..., 0] | colours[..., 1] | colours[..., 2]) > 0)
    return masks


def frame_masks(example: Example, photograph: Photograph, frame: RetinaFrame) -> Pixels:
    return np.dstack([frame.transform.warp(mask.view(np.uint8) * 255) for mask in read_masks(example, photograph)])


def _read(path: Path) -> Photograph:
    try:
        return read_photograph(path)
    except UnreadableError as error:
        raise TrainingError(f"{path}: {error}") from error
