"""Fit, on validation photographs, the numbers that join the models into one decision."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.metrics import precision_recall_curve
from tqdm import tqdm

from drviewer.analysis import heatmaps
from drviewer.analysis.analyser import map_in_threads
from drviewer.analysis.calibration import CALIBRATION_FILE, Calibration, Threshold, load_models
from drviewer.analysis.evidence import Evidence, gather
from drviewer.analysis.grading import grade_features, grade_probabilities
from drviewer.analysis.referral import REFERABLE_GRADE, URGENT_GRADE
from drviewer.models.engine import Engine
from drviewer.models.file import SHIPPED, SUFFIX
from drviewer.models.geometry import GRADE_COUNT, LESION_KINDS, RED_KINDS, ROLES, LesionKind
from trainer.folders import Example, TrainingError, in_split
from trainer.frames import frame_masks, read_example

_REFERABLE_SENSITIVITY = 0.95
_URGENT_SENSITIVITY = 0.88
_HEALTHY_CLEAN = 0.92  # the share of healthy photographs with no mark of one colour
_LEAST_THRESHOLD = 0.25  # below this, "urgent" would mark most referrals and rank none
_SHRINKAGE = 1.0
_LEAST_PER_GRADE = 3
_GROUPS: tuple[tuple[LesionKind, ...], ...] = (RED_KINDS, ("EX",), ("SE",))


@dataclass(frozen=True)
class Observation:
    example: Example
    evidence: Evidence
    real: list[bool]  # for each candidate of an outlined photograph


def calibrate(examples: Sequence[Example], directory: Path) -> Path:
    """Write the calibration. Models that `directory` lacks are copied from the shipped ones."""
    validation = [example for example in in_split(examples, "val") if example.masks or "grade" in example.labels]
    grades = Counter(example.labels.get("grade") for example in validation)
    if min(grades[grade] for grade in range(GRADE_COUNT)) < _LEAST_PER_GRADE:
        raise TrainingError(f"the val split needs at least {_LEAST_PER_GRADE} photographs of each grade")
    if not any(example.masks for example in validation):
        raise TrainingError("the val split has no photographs with lesion masks")
    directory.mkdir(parents=True, exist_ok=True)
    for name in (f"{role}{SUFFIX}" for role in ROLES):
        if not (directory / name).exists():
            shutil.copyfile(SHIPPED / name, directory / name)
    engine = Engine(load_models(directory), "auto", print)
    observations = map_in_threads(partial(observe, engine), validation, engine.workers)
    calibration = fit(list(tqdm(observations, "Analysing", len(validation), disable=None)), engine)
    path = directory / CALIBRATION_FILE
    path.write_bytes(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    return path


def observe(engine: Engine, example: Example) -> Observation:
    photograph, inputs = read_example(example)
    evidence, real = gather(engine, inputs), []
    if example.masks:
        masks = frame_masks(example, photograph, inputs.frame)
        for candidate in evidence.candidates:
            x, y, width, height = map(int, candidate.box)
            kinds = [LESION_KINDS.index(kind) for group in _GROUPS if candidate.kind in group for kind in group]
            real.append(bool((masks[y : y + height, x : x + width, kinds] > 127).any()))
    return Observation(example, evidence, real)


def fit(observations: Sequence[Observation], engine: Engine) -> Calibration:
    graded = [observation for observation in observations if "grade" in observation.example.labels]
    grades = np.array([observation.example.labels["grade"] for observation in graded])
    shares = folder_shares([observation.example for observation in graded])
    features = [grade_features(observation.evidence) for observation in graded]
    weights = fit_grade_weights(features, grades, shares)
    probabilities = np.array([grade_probabilities(row, weights) for row in features])

    def keeping(sensitivity: float, grade: int) -> float:
        scores = probabilities[grades >= grade, grade:].sum(axis=1)
        return float(np.clip(_quantile(scores, 1 - sensitivity, shares[grades >= grade]), _LEAST_THRESHOLD, 0.5))

    def threshold(diseased: float, worst_marks: list[float]) -> Threshold:
        clean = _quantile(np.array(worst_marks)[grades == 0], _HEALTHY_CLEAN, shares[grades == 0])
        return Threshold(healthy=max(diseased, float(np.nextafter(clean, 1))), diseased=diseased)

    lesions: dict[str, Threshold] = {}
    for group in _GROUPS:
        worst = [max((c.score for c in o.evidence.candidates if c.kind in group), default=0) for o in graded]
        lesions |= dict.fromkeys(group, threshold(_best_f1_threshold(observations, group), worst))
    referable = [o.evidence for o, grade in zip(graded, grades, strict=True) if grade >= REFERABLE_GRADE]
    return Calibration(
        models=tuple(model.name for model in engine.models.values()),
        grade_weights=weights,
        referable=keeping(_REFERABLE_SENSITIVITY, REFERABLE_GRADE),
        urgent=keeping(_URGENT_SENSITIVITY, URGENT_GRADE),
        window=threshold(
            engine.models["windows"].card.thresholds["window"], [max(o.evidence.windows.values()) for o in graded]
        ),
        lesions=lesions,
        lesion_heatmap_scale=float(np.median([heatmaps.lesion_cam(e).max() for e in referable])) or 1.0,
        grade_heatmap_scale=float(np.median([heatmaps.grade_cam(e).max() for e in referable])) or 1.0,
    )


def folder_shares(examples: Sequence[Example]) -> NDArray[np.float64]:
    """Weights that give each folder, and so each camera, the same say."""
    counts = Counter(example.folder for example in examples)
    return np.array([len(examples) / len(counts) / counts[example.folder] for example in examples])


def fit_grade_weights(
    features: Sequence[dict[str, float]], grades: NDArray[np.float64], shares: NDArray[np.float64]
) -> tuple[dict[str, float], ...]:
    """One logistic regression for each step of the scale. No weight is negative: a lesion never lowers a grade."""
    names = list(features[0])
    table = np.array([list(row.values()) for row in features])
    penalties = _SHRINKAGE * table.var(axis=0)  # none for the constant

    def cost(weights: NDArray[np.float64], reached: NDArray[np.bool_]) -> float:
        odds = table @ weights
        return float(shares @ (np.logaddexp(0, odds) - reached * odds) + penalties @ weights**2)

    bounds = [(None if name == "constant" else 0, None) for name in names]
    fits = (minimize(cost, np.zeros(len(names)), (grades >= g,), bounds=bounds).x for g in range(1, GRADE_COUNT))
    return tuple({name: round(float(w), 4) for name, w in zip(names, weights, strict=True) if w} for weights in fits)


def _best_f1_threshold(observations: Sequence[Observation], kinds: Sequence[LesionKind]) -> float:
    marks = [
        (real, candidate.score)
        for observation in observations
        if observation.example.masks
        for candidate, real in zip(observation.evidence.candidates, observation.real, strict=True)
        if candidate.kind in kinds
    ]
    if not any(real for real, _ in marks):
        return 0.5
    precision, recall, thresholds = precision_recall_curve(*zip(*marks, strict=True))
    return float(thresholds[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])])


def _quantile(values: NDArray[np.float64], share: float, weights: NDArray[np.float64]) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
