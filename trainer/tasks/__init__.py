"""One task for each model."""

from collections.abc import Sequence
from pathlib import Path

from drviewer.models.geometry import Role
from trainer.examples import Example
from trainer.recipe import Recipe
from trainer.splits import fold_splits
from trainer.tasks.base import Task
from trainer.tasks.grades import GradeTask
from trainer.tasks.lesions import LesionTask
from trainer.tasks.listed_patches import ListedPatchTask
from trainer.tasks.survey import SurveyTask
from trainer.tasks.windows import WindowTask

__all__ = ["Task", "make_task"]

_TASKS: dict[Role, type[Task]] = {
    "windows": WindowTask,
    "grades": GradeTask,
    "lesions": LesionTask,
    "survey": SurveyTask,
}


def make_task(recipe: Recipe, examples: Sequence[Example], cache: Path) -> Task:
    if recipe.folds:
        examples = fold_splits(examples, recipe.folds, recipe.fold)
    return (ListedPatchTask if recipe.lists_patches else _TASKS[recipe.role])(recipe, examples, cache)
