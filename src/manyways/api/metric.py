"""A user's own metric as the grader of cells."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dspy

from manyways.core.cells import Cell, Grader
from manyways.core.errors import InputError
from manyways.core.task import Example, Task
from manyways.programs.asking.outputs import typed

Metric = Callable[[Any, Any], Any]

_PASS_MARK = 0.5


@dataclass(frozen=True, slots=True)
class MetricGraders:
    metric: Metric
    originals: Mapping[int, Any]
    """The user's own example, by the `id()` of ours."""

    def __call__(self, task: Task, example: Example) -> Grader:
        gold = self._gold(task, example)
        verdicts: dict[tuple[str, str], bool] = {}

        def grade(cell: Cell) -> bool:
            output = typed(task, cell.answer)
            if output is None:
                return False
            key = (str(output), cell.text)
            if key not in verdicts:
                fields = {"reasoning": cell.text, "answer": output, task.output_field: output}
                verdicts[key] = _passes(self.metric(gold, dspy.Prediction(**fields)))
            return verdicts[key]

        return grade

    def _gold(self, task: Task, example: Example) -> Any:
        """A `dspy.Example`, which reads both as `example.answer` and as `example["answer"]`."""
        original = self.originals.get(id(example))
        if isinstance(original, dspy.Example):
            return original
        fields = {**example.question.inputs, task.output_field: example.answer}
        own = original if isinstance(original, Mapping) else {}
        return dspy.Example({**fields, **own}).with_inputs(*example.question.inputs)


def _passes(score: Any) -> bool:
    try:
        return float(score) >= _PASS_MARK
    except (TypeError, ValueError):
        raise InputError(f"The metric must return a bool or a number, and it returned {score!r}.") from None
