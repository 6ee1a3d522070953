"""Score the whole analysis against labelled folders."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from drviewer.analysis import Analyser
from drviewer.analysis.analyser import map_in_threads
from drviewer.analysis.anatomy import DISCS_TO_FOVEA
from drviewer.analysis.referral import REFERABLE_GRADE, REFERABLE_OEDEMA, URGENT_GRADE
from drviewer.models.geometry import LANDMARKS, LESION_KINDS, RED_KINDS
from trainer.folders import Example, TrainingError, folder_name, in_split
from trainer.metrics import Estimate, estimate, pixel_precision, quadratic_kappa
from trainer.trials import Trial, is_referred, try_example

_ALTERED_PER_FOLDER = 25
Rows = Iterator[tuple[str, Estimate | None]]


def evaluate(examples: Sequence[Example], split: str, models: Path | None) -> str:
    """A Markdown table, with a column for each folder."""
    chosen = in_split(examples, split)
    if not chosen:
        raise TrainingError(f"the folders have no {split} split")
    analyser, rng = Analyser(models, notify=print), np.random.default_rng(0)
    altered: set[Example] = set()
    for folder in dict.fromkeys(example.folder for example in chosen):
        graded = [example for example in chosen if example.folder == folder and "grade" in example.labels]
        altered |= {graded[index] for index in rng.permutation(len(graded))[:_ALTERED_PER_FOLDER]}
    results = map_in_threads(lambda e: try_example(analyser, e, e in altered), chosen, analyser.engine.workers)
    return tabulate(list(tqdm(results, "Analysing", len(chosen), disable=None)))


def tabulate(trials: Sequence[Trial]) -> str:
    columns: dict[str, dict[str, Estimate | None]] = {}
    for folder in dict.fromkeys(trial.example.folder for trial in trials):
        own = [trial for trial in trials if trial.example.folder == folder]
        # Healthy windows come from the graded folder of the same name, which shares the camera.
        healthy = [t for t in trials if t.example.labels.get("grade") == 0 and t.example.folder.name == folder.name]
        rows = [*_grade_rows(own), *_severity_rows(own), *_survey_rows(own), *_lesion_rows(own, healthy)]
        columns[f"{folder_name(folder)} ({len(own)})"] = dict(rows)
    columns["All"] = dict(_severity_rows(trials))
    measures = dict.fromkeys(name for column in columns.values() for name, value in column.items() if value)
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(str(column.get(name) or "") for column in columns.values())] for name in measures]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _score(metric: Callable[..., float], rows: Sequence[tuple[Any, ...]]) -> Estimate | None:
    """`rows` hold a trial, then one value for each argument of `metric`."""
    if not rows:
        return None
    trials, *values = zip(*rows, strict=True)
    arrays = [np.array(column) for column in values]
    return estimate(lambda chosen: metric(*(a[chosen] for a in arrays)), [trial.example.patient for trial in trials])


_share = partial(_score, lambda hits: float(hits.mean()))


def _area(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    return float(roc_auc_score(truth, scores)) if 0 < truth.sum() < len(truth) else np.nan


def _graded(trials: Sequence[Trial]) -> list[tuple[Trial, int]]:
    return [(trial, int(trial.example.labels["grade"])) for trial in trials if "grade" in trial.example.labels]


def _grade_rows(trials: Sequence[Trial]) -> Rows:
    graded = _graded(trials)
    yield "Grade QWK", _score(quadratic_kappa, [(t, grade, t.unchecked.grade) for t, grade in graded])
    eyes: dict[tuple[str, str], tuple[Trial, int, int]] = {}
    for t, grade in graded:
        if t.example.eye:
            _, worst, worst_found = eyes.get((t.example.patient, t.example.eye), (t, 0, 0))
            eyes[t.example.patient, t.example.eye] = t, max(worst, grade), max(worst_found, t.unchecked.grade or 0)
    yield "Grade QWK, by eye", _score(quadratic_kappa, list(eyes.values()))
    yield "Any DR, sensitivity", _share([(t, t.shipped.grade != 0) for t, grade in graded if grade])
    yield "Any DR, specificity", _share([(t, t.shipped.grade == 0) for t, grade in graded if not grade])
    due = [(t, g >= REFERABLE_GRADE or t.example.labels.get("oedema") == REFERABLE_OEDEMA) for t, g in graded]
    yield "Referable, sensitivity", _share([(t, is_referred(t.shipped)) for t, refer in due if refer])
    yield "Referable, specificity", _share([(t, not is_referred(t.shipped)) for t, refer in due if not refer])
    yield "Referable AUC", _score(_area, [(t, refer, t.unchecked.referable_score) for t, refer in due])
    with_oedema = [t for t in trials if "oedema" in t.example.labels]
    yield (
        "Oedema risk, accuracy",
        _share([(t, t.unchecked.oedema_risk == t.example.labels["oedema"]) for t in with_oedema]),
    )


def _severity_rows(trials: Sequence[Trial]) -> Rows:
    graded = _graded(trials)
    yield "Grades 3–4 referred", _share([(t, is_referred(t.shipped)) for t, grade in graded if grade >= 3])
    yield "Grade 4 marked urgent", _share([(t, t.shipped.urgent) for t, grade in graded if grade == URGENT_GRADE])
    yield "Grades 0–3 marked urgent", _share([(t, t.shipped.urgent) for t, grade in graded if grade < URGENT_GRADE])
    yield "Mild DR graded as mild", _share([(t, t.unchecked.grade == 1) for t, grade in graded if grade == 1])
    yield "Mild DR graded as any DR", _share([(t, t.unchecked.grade != 0) for t, grade in graded if grade == 1])
    red = [(t, grade, any(lesion.kind in RED_KINDS for lesion in t.unchecked.lesions)) for t, grade in graded]
    yield "Grade 0 with no red lesion", _share([(t, not marked) for t, grade, marked in red if grade == 0])
    yield "Grades 2–4 with a red lesion", _share([(t, marked) for t, grade, marked in red if grade >= REFERABLE_GRADE])
    for change in dict.fromkeys(name for trial in trials for name in trial.same_referral):
        yield f"Same referral after {change}", _share([(t, t.same_referral[change]) for t in trials if t.same_referral])


def _survey_rows(trials: Sequence[Trial]) -> Rows:
    quality = [(t, t.example.labels.get("quality"), t.shipped.status != "analysed") for t in trials]
    yield "Good photographs refused", _share([(t, refused) for t, label, refused in quality if label != 0])
    yield "Poor photographs refused", _share([(t, refused) for t, label, refused in quality if label == 0])
    yield "Quality AUC", _score(_area, [(t, label == 0, t.poor_score) for t, label, _ in quality if label is not None])
    located = [t for t in trials if all(f"{name}_{axis}" in t.example.labels for name in LANDMARKS for axis in "xy")]
    for name in LANDMARKS:
        yield f"{name.title()} within half a disc diameter", _share([(t, _is_located(t, name)) for t in located])
    sided = [t for t in trials if t.example.eye]
    yield "Eye inferred rightly", _share([(t, t.unchecked.eye == t.example.eye) for t in sided])
    yield "Eye inferred wrongly", _share([(t, t.unchecked.eye not in (None, t.example.eye)) for t in sided])


def _is_located(trial: Trial, landmark: str) -> bool:
    truth = {name: np.array([trial.example.labels[f"{name}_{axis}"] for axis in "xy"]) for name in LANDMARKS}
    found, diameter = (
        getattr(trial.unchecked, landmark),
        np.linalg.norm(truth["disc"] - truth["fovea"]) / DISCS_TO_FOVEA,
    )
    return found is not None and bool(np.linalg.norm(found - truth[landmark]) < diameter / 2)


def _lesion_rows(trials: Sequence[Trial], healthy: Sequence[Trial]) -> Rows:
    outlined, rng = [trial for trial in trials if trial.example.masks], np.random.default_rng(0)

    def windows(among: Sequence[Trial], wanted: int, most: int | None = None) -> list[tuple[Trial, bool]]:
        right = [(t, marked == wanted) for t in among for label, marked in t.windows if label == wanted]
        return [right[index] for index in rng.permutation(len(right))[:most]]

    positive = windows(outlined, 1)
    from_healthy = windows(healthy, 0, len(positive) // 2)
    beside_lesions = windows(outlined, 0, len(positive) - len(from_healthy))
    yield "Red-lesion windows, sensitivity", _share(positive)
    yield "Red-lesion windows, specificity", _share(from_healthy + beside_lesions)
    yield "Red-lesion windows, specificity in diseased eyes", _share(beside_lesions)
    yield "Red lesions boxed", _share([(t, found) for t in outlined for found in t.red_lesions_found])
    for kind in LESION_KINDS:
        yield f"Pixel AUPR, {kind}", _score(pixel_precision, [(t, t.pixels[kind]) for t in outlined])
