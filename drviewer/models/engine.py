"""The four models on the best device that works."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from drviewer.models.cpu import CpuRunner, Outputs
from drviewer.models.file import Model
from drviewer.models.geometry import Role

Device = Literal["auto", "cpu"]
Runner = Callable[[NDArray[np.uint8]], Outputs]


class Engine:
    """Safe to call from several threads. `notify` hears of every step down from the GPU."""

    def __init__(self, models: Mapping[Role, Model], device: Device, notify: Callable[[str], None]) -> None:
        self.models, self._notify = models, notify
        self._switching = threading.Lock()
        self._runners: Mapping[Role, Runner] = {}
        self._on_gpu = False
        self.device_name = "CPU"
        if device == "auto" and has_gpu_driver():
            self._use_gpu()
        if not self._on_gpu:
            self._use_cpu()

    @property
    def workers(self) -> int:
        """How many photographs to work on at once: enough to fill a GPU's batches, or a CPU's idle moments."""
        cores = os.cpu_count() or 1
        return min(16, max(4, cores)) if self._on_gpu else min(4, max(2, cores // 4))

    def run(self, role: Role, image: NDArray[np.uint8]) -> Outputs:
        runner = self._runners[role]
        try:
            return runner(image)
        except Exception as error:  # drivers fail in many ways, and the CPU is the answer to all
            if isinstance(runner, CpuRunner):
                raise
            with self._switching:
                if self._on_gpu:
                    self._use_cpu()
                    self._report(error)
            return self._runners[role](image)

    def _use_gpu(self) -> None:
        try:
            from drviewer.models import gpu

            device, name = gpu.find_gpu()
            self._runners = {role: gpu.GpuRunner(model, device, self._notify) for role, model in self.models.items()}
        except Exception as error:
            self._report(error)
        else:
            self._on_gpu, self.device_name = True, name

    def _use_cpu(self) -> None:
        self._runners = {role: CpuRunner(model.graph) for role, model in self.models.items()}
        self._on_gpu, self.device_name = False, "CPU"

    def _report(self, error: Exception) -> None:
        cause = str(error).partition("\n")[0].split(". ")[0]
        self._notify(f"The GPU cannot be used ({cause}), so analysis runs on the CPU.")


def has_gpu_driver() -> bool:
    """Asked first because importing torch takes seconds, and most computers would not need it."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
