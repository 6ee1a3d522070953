"""Run a model on a GPU with torch, joining the workers' images into batches."""

import threading
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
import torch
from numpy.typing import NDArray

from drviewer.models.cpu import Outputs
from drviewer.models.file import Model
from drviewer.models.weights import restore_network

_LARGEST_BATCH = 8


class GpuError(Exception):
    """The GPU cannot do the work. The text says why."""


def find_gpu() -> tuple[torch.device, str]:
    """CUDA, else Apple's MPS, and a name to show."""
    with warnings.catch_warnings(record=True) as caught:  # torch reports an old driver as a warning
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return torch.device("cuda"), f"{torch.cuda.get_device_name()} (CUDA)"
    if torch.backends.mps.is_available():
        return torch.device("mps"), "Apple GPU (MPS)"
    raise GpuError(str(caught[0].message).split(". ")[0] if caught else "this build of PyTorch finds no GPU")


class GpuRunner:
    def __init__(self, model: Model, device: torch.device, notify: Callable[[str], None]) -> None:
        self.batch = _LARGEST_BATCH
        self._device, self._notify = device, notify
        self._network = restore_network(model).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._waiting: deque[tuple[NDArray[np.uint8], Future[Outputs]]] = deque()
        self._turn = threading.Lock()

    def __call__(self, image: NDArray[np.uint8]) -> Outputs:
        result: Future[Outputs] = Future()
        self._waiting.append((image, result))
        with self._turn:  # whoever has the GPU also runs what the others have queued
            while not result.done():
                self._run_next_batch()
        return result.result()

    def _run_next_batch(self) -> None:
        jobs = [self._waiting.popleft() for _ in range(min(self.batch, len(self._waiting)))]
        try:
            outputs = self._forward(np.stack([image for image, _ in jobs]))
        except Exception as error:  # every waiting worker must hear of it
            if len(jobs) > 1 and "out of memory" in str(error).lower():  # MPS has no error class for this
                self.batch = len(jobs) // 2
                self._waiting.extendleft(reversed(jobs))
                self._notify("The GPU is short of memory, so it takes smaller batches.")
                return
            for _, result in jobs:
                result.set_exception(error)
        else:
            for index, (_, result) in enumerate(jobs):
                result.set_result([output[index] for output in outputs])

    @torch.inference_mode()
    def _forward(self, images: NDArray[np.uint8]) -> Outputs:
        with torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda"):
            outputs = self._network(torch.from_numpy(images).to(self._device))
        if not all(output.isfinite().all() for output in outputs):
            raise GpuError("its results are not numbers")
        return [output.float().cpu().numpy() for output in outputs]
