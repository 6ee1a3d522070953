"""What the networks see in one retina frame, before any threshold."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from drviewer.analysis.anatomy import Anatomy, sigmoid
from drviewer.analysis.lesions import Candidate, find_candidates
from drviewer.analysis.regions import logit_of, window_boxes
from drviewer.imaging.frame import Box
from drviewer.imaging.preprocessing import NetworkInputs, Preprocessing
from drviewer.models.cpu import Outputs
from drviewer.models.engine import Engine
from drviewer.models.geometry import FAULTS, Role


@dataclass(frozen=True, eq=False)
class Survey:
    faults: dict[str, float]
    anatomy: Anatomy


@dataclass(frozen=True, eq=False)
class Evidence:
    windows: dict[Box, float]
    candidates: list[Candidate]
    grade_logits: NDArray[np.float32]
    window_maps: NDArray[np.float32]  # class × row × column, as is the next
    grade_maps: NDArray[np.float32]


def run(engine: Engine, role: Role, inputs: NetworkInputs) -> Outputs:
    card = engine.models[role].card
    return engine.run(role, inputs.get(cast(Preprocessing, card.preprocessing), card.size))


def survey(engine: Engine, inputs: NetworkInputs) -> Survey:
    faults, maps = run(engine, "survey", inputs)
    return Survey(dict(zip(FAULTS, sigmoid(faults).tolist(), strict=True)), Anatomy.of(maps, inputs.frame.mask))


def gather(engine: Engine, inputs: NetworkInputs) -> Evidence:
    (healthy, diseased), window_maps = run(engine, "windows", inputs)
    grade_logits, grade_maps = run(engine, "grades", inputs)
    (lesion_logits,) = run(engine, "lesions", inputs)
    window_logits, mask = diseased - healthy, inputs.frame.mask
    windows = {box: float(sigmoid(logit_of(window_logits, box))) for box in window_boxes(mask)}
    candidates = find_candidates(lesion_logits, window_logits, mask)
    return Evidence(windows, candidates, grade_logits, window_maps, grade_maps)
