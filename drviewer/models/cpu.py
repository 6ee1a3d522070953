"""Run a model on the CPU with ONNX Runtime, which is faster than torch there and starts sooner."""

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Outputs = list[NDArray[np.float32]]
_AVX512_VNNI = 23  # OpenCV's number for it

onnxruntime.disable_telemetry_events()  # its Windows builds report usage by default


class CpuRunner:
    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Several sessions and workers share the cores: an idle one must not spin on them.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # On x86 without VNNI, 8-bit products saturate unless this is set. With VNNI it would halve the speed.
        if not cv2.checkHardwareSupport(_AVX512_VNNI):
            options.add_session_config_entry("session.x64quantprecision", "1")
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, image: NDArray[np.uint8]) -> Outputs:
        return [output[0] for output in self._session.run(None, {"pixels": image[None]})]
