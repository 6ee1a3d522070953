from trainer.tasks.grades import GradeTask
TASKS={"grades":GradeTask}
