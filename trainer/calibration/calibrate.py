"""Calibrate a folder of models on photographs from which they did not learn."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from drviewer.analysis.calibration import Calibration, load_calibration, load_models, save_calibration
from drviewer.clinical.grades import GRADE_COUNT
from drviewer.models.file import Model
from drviewer.models.folder import ModelFolder, copy_missing_models
from drviewer.resources import SHIPPED
from trainer.calibration.fitting import Fit, Fitted, fit
from trainer.calibration.grade_weights import has_todays_features
from trainer.data.examples import Example, in_split
from trainer.errors import TrainingError
from trainer.observing.cases import Case, fitting_cases, trained_cameras
from trainer.observing.observation import Observation
from trainer.observing.observer import Observer

_LEAST_PER_GRADE = 3


def calibrate(examples: Sequence[Example], directory: Path, cache: Path, most: int | None = None) -> Path:
    """Fit afresh. Models that `directory` lacks are copied from the shipped ones."""
    validation = in_split(examples, "val")
    grades = Counter(example.labels.get("grade") for example in validation)
    if min(grades[grade] for grade in range(GRADE_COUNT)) < _LEAST_PER_GRADE:
        raise TrainingError(f"the val split needs at least {_LEAST_PER_GRADE} photographs of each grade")
    if not any(example.lesions for example in validation):
        raise TrainingError("the val split has no photographs with outlined lesions")
    copy_missing_models(SHIPPED, directory)
    models = load_models(directory)
    observations = Observer(models, cache).observe(fitting_cases(examples, trained_cameras(models), most))
    return _save(fit_afresh(observations, models), directory)


def recalibrate(examples: Sequence[Example], directory: Path, cache: Path, base: Path) -> Path:
    """Move the calibration of `base` only as far as the photographs warrant, so a few will do."""
    copy_missing_models(base, directory)
    models = load_models(directory)
    cases = [Case.of(example) for example in in_split(examples, "val") if example.lesions or "grade" in example.labels]
    earlier = as_ordinal(load_calibration(base))
    poor = _poor_threshold(models.model_of("fault_logits"), examples, earlier)
    observations = Observer(models, cache).observe(cases)
    return _save(fit(observations, models.names, _patch_threshold(models), poor, earlier), directory)


def fit_afresh(observations: Sequence[Observation], models: ModelFolder) -> Fit:
    poor = Fitted(models.model_of("fault_logits").card.thresholds["poor"], 0)
    return fit(observations, models.names, _patch_threshold(models), poor)


def as_ordinal(earlier: Calibration) -> Calibration:
    """Weights and thresholds that belong to other rules or features give way to the shipped ones."""
    if earlier.ordinal and has_todays_features(earlier.grade_weights):
        return earlier
    shipped = load_calibration(SHIPPED)
    decisive = {name: getattr(shipped, name) for name in ("cameras", "ordinal", "grade_weights", "referable", "urgent")}
    lesions = {kind: replace(own, healthy=shipped.lesions[kind].healthy) for kind, own in earlier.lesions.items()}
    return replace(earlier, lesions=lesions, **decisive)


def _save(fitted: Fit, directory: Path) -> Path:
    if fitted.achieved.rows:
        print(f"\n{fitted.achieved.title}\n{fitted.achieved}\n", flush=True)
    return save_calibration(fitted.calibration, directory)


def _patch_threshold(models: ModelFolder) -> float:
    return models.model_of("patch_logits").card.thresholds["patch"]


def _poor_threshold(surveyor: Model, examples: Sequence[Example], earlier: Calibration) -> Fitted:
    """A surveyor takes it from the good validation photographs, as its training ends."""
    good = [example for example in in_split(examples, "val") if example.labels.get("quality") == 1]
    is_new = surveyor.name not in earlier.models
    return Fitted(surveyor.card.thresholds["poor"], len(good) if is_new else 0)
