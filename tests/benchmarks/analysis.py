"""The analysis beside the same networks in plain PyTorch: python -m tests.benchmarks.analysis PHOTOGRAPH..."""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

from drviewer.analysis import Analyser
from drviewer.analysis.regions import window_boxes
from drviewer.imaging.preprocessing import NetworkInputs
from drviewer.imaging.reading import read_photograph
from drviewer.models.geometry import WINDOW
from drviewer.models.weights import restore_network

BATCH = 16


def autograd_cam(features, scores):
    (gradient,) = torch.autograd.grad(scores.sum(), features)
    return (gradient.mean(dim=(2, 3), keepdim=True) * features).sum(dim=1).relu().detach()


def plain(path, networks, models):
    """Float32, each window by itself, and Grad-CAM by autograd. Returns the seconds for the papers' two networks."""
    started = time.perf_counter()
    inputs = NetworkInputs.of(read_photograph(path).pixels)
    images = {role: inputs.get(model.card.preprocessing, model.card.size) for role, model in models.items()}
    windows = [images["windows"][y : y + WINDOW, x : x + WINDOW] for x, y, _, _ in window_boxes(inputs.frame.mask)]
    for batch in torch.tensor(np.stack(windows)).split(BATCH):
        features = networks["windows"].features(batch)
        autograd_cam(features, networks["windows"].classify(features)[:, 1])
    features = networks["grades"].features(torch.tensor(images["grades"])[None])
    autograd_cam(features, networks["grades"].head(features.mean(dim=(2, 3), keepdim=True)).max())
    two_networks = time.perf_counter() - started
    with torch.no_grad():
        for role in ("lesions", "survey"):
            networks[role](torch.tensor(images[role])[None])
    return two_networks


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def main(paths):
    analyser = Analyser(device="cpu")
    models = analyser.engine.models
    networks = {role: restore_network(model) for role, model in models.items()}
    for network in networks.values():
        # Plain PyTorch keeps channels first; a permuted input would quietly put them last.
        network.standardise = lambda pixels, original=network.standardise: original(pixels).contiguous()
    analyser.analyse(paths[0]), plain(paths[0], networks, models)
    rows = [(timed(analyser.analyse, path)[0], *timed(plain, path, networks, models)) for path in paths]
    ours, all_four, two = (statistics.median(column) for column in zip(*rows, strict=True))
    print(f"DR Viewer, one photograph: {ours:.2f} s")
    print(f"Plain PyTorch, the same four networks: {all_four:.2f} s ({all_four / ours:.1f} times as long)")
    print(f"Plain PyTorch, DR-ResNet50 and E-DenseNet alone: {two:.2f} s ({two / ours:.1f} times as long)")
    print(f"DR Viewer, in a batch: {timed(list, analyser.analyse_all(*paths))[0] / len(paths):.2f} s each")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
