"""Grades for the report. A user's metric may be slow or call a model, so the report never runs it."""

from collections.abc import Callable

from manyways.core.cells import Cell, Grader
from manyways.core.task import Example, Task
from manyways.programs.asking.outputs import gold_grader

Graders = Callable[[Task, Example], Grader]


class _Remembering:
    def __init__(self, grade: Grader) -> None:
        self._grade = grade
        self.given: dict[tuple[str | None, str], bool] = {}

    def __call__(self, cell: Cell) -> bool:
        right = self.given[cell.answer, cell.text] = bool(self._grade(cell))
        return right


def remembering(graders: Graders) -> Graders:
    """The same graders, which keep what a user's metric said."""
    return graders if graders is gold_grader else lambda task, example: _Remembering(graders(task, example))


def recall(grade: Grader, cell: Cell) -> bool | None:
    """Whether the cell is right, or None if only a new run of the user's metric could tell."""
    return grade.given.get((cell.answer, cell.text)) if isinstance(grade, _Remembering) else grade(cell)
