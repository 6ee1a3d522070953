"""The GPU's logic, with torch's CPU device standing in for it."""

import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from drviewer.analysis import Analyser
from drviewer.models import engine, gpu


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(engine, "has_gpu_driver", lambda: True)


@pytest.fixture
def stand_in(monkeypatch, driver):
    monkeypatch.setattr(gpu, "find_gpu", lambda: (torch.device("cpu"), "Stand-in"))


@pytest.mark.parametrize(("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps")])
def test_cuda_comes_before_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "A card")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert gpu.find_gpu()[0].type == chosen


def test_an_old_driver_means_the_cpu_and_a_notice(monkeypatch, driver):
    monkeypatch.setattr(
        torch.cuda, "is_available", lambda: warnings.warn("The driver is too old. Update", stacklevel=1)
    )
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    notices = []
    assert Analyser(notify=notices.append).engine.device_name == "CPU"
    assert notices == ["The GPU cannot be used (The driver is too old), so analysis runs on the CPU."]


def test_torch_and_onnx_runtime_agree(stand_in, diseased_findings):
    analyser = Analyser()
    findings = analyser.analyse(diseased_findings.path)
    assert analyser.engine.device_name == "Stand-in"
    assert findings.grade_probabilities == pytest.approx(diseased_findings.grade_probabilities, abs=0.06)
    assert findings.fovea == pytest.approx(diseased_findings.fovea, abs=1)
    assert len(findings.lesions) == pytest.approx(len(diseased_findings.lesions), abs=3)
    assert len({r.box for r in findings.regions} ^ {r.box for r in diseased_findings.regions}) <= 4


def test_a_gpu_that_fails_in_mid_batch_hands_over_to_the_cpu(stand_in, monkeypatch, diseased_findings):
    def fail(self, images):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate")

    notices = []
    analyser = Analyser(notify=notices.append)
    monkeypatch.setattr(gpu.GpuRunner, "_forward", fail)
    assert analyser.analyse(diseased_findings.path).grade_probabilities == diseased_findings.grade_probabilities
    assert analyser.engine.device_name == "CPU" and len(notices) == 1 and "out of memory" in notices[0]


def test_waiting_images_are_batched_and_batches_shrink_to_fit(analyser):
    notices, sizes, first = [], [], threading.Event()
    runner = gpu.GpuRunner(analyser.engine.models["survey"], torch.device("cpu"), notices.append)

    def forward(images):
        while not first.is_set() and len(runner._waiting) + len(images) < 8:
            time.sleep(0.01)
        first.set()
        if len(images) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        sizes.append(len(images))
        return [images[:, 0]]

    runner._forward = forward
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(runner, [np.array([number]) for number in range(8)]))
    assert results == [[number] for number in range(8)]
    assert 1 < max(sizes) <= 3 and "smaller batches" in notices[0]
