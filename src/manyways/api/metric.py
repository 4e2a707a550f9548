"""A user's own metric as the grader of cells."""

import functools
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dspy

from manyways.core.cells import Cell, Grader
from manyways.core.errors import InputError
from manyways.core.task import Example, Task
from manyways.programs.asking.outputs import typed, typed_outputs
from manyways.programs.asking.tasks import as_declared

logger = logging.getLogger(__name__)

Metric = Callable[[Any, Any], Any]


@dataclass(frozen=True, slots=True)
class MetricGraders:
    """Makes the grader of each example from `metric(example, prediction)`, which scores from 0 to 1."""

    metric: Metric
    originals: Mapping[int, Any]
    """The user's own example, by the `id()` of ours."""
    signature: Any = None
    """Gives a prediction's outputs the user's own types."""

    def __call__(self, task: Task, example: Example) -> Grader:
        gold = self._gold(task, example)
        grades: dict[tuple[str | None, str], float] = {}

        def grade(cell: Cell) -> float:
            if (answer := typed(task, cell.answer)) is None:
                return 0.0
            if (key := (cell.answer, cell.text)) not in grades:
                outputs = typed_outputs(task, cell.answer)
                outputs |= as_declared(self.signature, outputs) if self.signature else {}
                prediction = dspy.Prediction({"reasoning": cell.text, "answer": answer, **outputs})
                grades[key] = _as_grade(self.metric(gold, prediction))
            return grades[key]

        return grade

    def _gold(self, task: Task, example: Example) -> Any:
        """Return a `dspy.Example`, which reads both as `example.answer` and as `example["answer"]`."""
        original = self.originals.get(id(example))
        if isinstance(original, dspy.Example):
            return original
        golds = typed_outputs(task, example.answer) if task.fields else {task.output_field: example.answer}
        own = original if isinstance(original, Mapping) else {}
        fields = {**example.columns, **example.question.inputs, **golds, **own}
        return dspy.Example(fields).with_inputs(*example.question.inputs)


def _as_grade(score: Any) -> float:
    try:
        grade = float(score)
    except (TypeError, ValueError):
        grade = math.nan
    if math.isnan(grade):
        raise InputError(f"The metric must return a bool or a number, and it returned {score!r}.")
    if not -1e-6 <= grade <= 1 + 1e-6:
        _warn_of_range()
    return min(1.0, max(0.0, grade))


@functools.cache
def _warn_of_range() -> None:
    logger.warning("The metric gave a score outside 0 to 1, and such scores count as 0 or 1. Scale it.")
