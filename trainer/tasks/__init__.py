"""One task for each model."""

from drviewer.models.geometry import Role
from trainer.tasks.base import Task
from trainer.tasks.grades import GradeTask
from trainer.tasks.lesions import LesionTask
from trainer.tasks.survey import SurveyTask
from trainer.tasks.windows import WindowTask

TASKS: dict[Role, type[Task]] = {
    "windows": WindowTask,
    "grades": GradeTask,
    "lesions": LesionTask,
    "survey": SurveyTask,
}

__all__ = ["TASKS", "Task"]
