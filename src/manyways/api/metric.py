"""A user's own metric as the grader of cells, and the default metric of a module."""

import inspect
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from manyways.answers import answer_type_for, infer_type
from manyways.core.cells import Cell, Grader
from manyways.core.errors import InputError
from manyways.core.schemas import is_read_by_schema
from manyways.core.task import Example, Task
from manyways.programs.adapter import as_text
from manyways.programs.file import ProgramSpec
from manyways.programs.task.outputs import typed
from manyways.programs.task.values import gold_outputs, rejections, typed_outputs

logger = logging.getLogger(__name__)

Metric = Callable[..., Any]

_TRACING = ("trace", "pred_name", "pred_trace")


@dataclass(frozen=True, slots=True)
class MetricGraders:
    """Makes the grader of each example from `metric(example, prediction)`, which scores from 0 to 1."""

    metric: Metric
    originals: Mapping[int, Any]
    """The user's own example, by the `id()` of ours."""

    def __call__(self, task: Task, example: Example) -> Grader:
        gold = self.gold(task, example)
        grades: dict[tuple[str | None, str], float] = {}

        def grade(cell: Cell) -> float:
            if typed(task, cell.answer) is None:
                return 0.0
            if (key := (cell.answer, cell.text)) not in grades:
                prediction = as_prediction(task, cell.answer, cell.text)
                grades[key] = as_grade(self.metric(gold, prediction))
            return grades[key]

        return grade

    def gold(self, task: Task, example: Example) -> Any:
        """Return a `dspy.Example`, which reads both as `example.answer` and as `example["answer"]`."""
        original = self.originals.get(id(example))
        if isinstance(original, dspy.Example):
            return original
        golds = gold_outputs(task, example.answer)
        if not task.fields and (not task.schema or golds[task.output_field] is None):
            golds = {task.output_field: example.answer}
        own = original if isinstance(original, Mapping) else {}
        fields = {**example.columns, **example.question.inputs, **golds, **own}
        return dspy.Example(fields).with_inputs(*example.question.inputs)


def checked_metric(metric: Metric) -> Metric:
    """Return a user's metric as a function of the example and the prediction, or refuse it before any call.

    DSPy's optimizers may also pass `trace`, and GEPA `pred_name` and `pred_trace`. Those are None here.
    """
    try:
        signature = inspect.signature(metric)
    except ValueError:  # some built-in callables do not say
        return metric
    required = [each for each in signature.parameters.values() if each.default is each.empty]
    positional = [each for each in required if each.kind <= each.POSITIONAL_OR_KEYWORD][2:]
    keywords = {each.name: None for each in required if each.kind is each.KEYWORD_ONLY}
    nones = [None] * (1 if positional else 0) + [None for each in positional[1:] if each.name in _TRACING]
    try:
        signature.bind(None, None, *nones, **{name: None for name in keywords if name in _TRACING})
    except TypeError as error:
        raise InputError(
            f"The metric is called as metric(example, prediction), which fails: {error}. Change its "
            "parameters, or give the others defaults."
        ) from None
    return (lambda gold, given: metric(gold, given, *nones, **keywords)) if nones or keywords else metric


def as_prediction(task: Task, answer: str | None, reasoning: str) -> dspy.Prediction:
    """Return an answer as a metric sees it, with the types that the task declares."""
    outputs = typed_outputs(task, answer)
    return dspy.Prediction({"reasoning": reasoning, "answer": typed(task, answer), **outputs})


def module_metric(
    metric: Metric | str | None, examples: Sequence[dspy.Example], tasks: Sequence[Task] = ()
) -> Metric:
    """Return the user's own metric, or else one that compares a module's outputs with the labels.

    Outputs that one of `tasks` declares are compared as their types say, and others as their labels suggest.
    """
    if callable(metric):
        return metric
    if not all(len(example.labels()) for example in examples):
        raise InputError("Give a metric, or examples that hold the outputs which the module should return.")

    def matches_labels(example: dspy.Example, final: Any) -> float:
        labels = example.labels().toDict()
        if not (outputs := labelled_outputs(example, final)):
            raise InputError(
                f"The module's output has none of the examples' fields ({', '.join(labels)}). Give a metric."
            )
        golds = to_jsonable_python({name: labels[name] for name in outputs}, fallback=str)
        for task in tasks:
            if (gold := _declared_answer(task, golds)) is not None and not rejections(task, gold):
                return answer_type_for(task).grade(
                    _declared_answer(task, outputs), [gold], metric or "accuracy"
                )
        return fmean(_field_grades(outputs, golds, metric or "accuracy"))

    return matches_labels


def labelled_outputs(example: dspy.Example, final: Any) -> dict[str, Any]:
    """Return those of a module's outputs that the example has a label for, as JSON values."""
    labels = list(example.labels().keys())
    if not isinstance(final, dspy.Prediction | dict):
        final = dict.fromkeys(labels, final) if len(labels) == 1 else {}
    return {name: to_jsonable_python(final[name], fallback=str) for name in labels if name in final}


def _declared_answer(task: Task, outputs: dict[str, Any]) -> str | None:
    """Return JSON outputs as an answer, if they are those of a task that declares more than a plain value."""
    if not (task.schema and outputs.keys() == task.schema["properties"].keys()):
        return None
    if task.fields:
        return answer_type_for(task).extract(as_text(outputs))
    is_plain = task.answer_type != "list" and not is_read_by_schema(*task.outputs)
    return None if is_plain else answer_type_for(task).extract(as_text(*outputs.values()))


def _field_grades(given: Any, gold: Any, metric: str) -> Iterator[float]:
    """Grade each plain value within a gold answer. A list that one text answers holds accepted answers."""
    if isinstance(gold, dict) and gold:
        for name, value in gold.items():
            yield from _field_grades(given.get(name) if isinstance(given, dict) else None, value, metric)
    elif given == gold or given is None or gold is None:
        yield float(given == gold or (given, gold) == (None, ""))
    else:
        is_several = isinstance(gold, list) and isinstance(given, str)
        accepted = [as_text(each) for each in (gold if is_several else [gold])]
        kind = "list" if isinstance(given, list) else infer_type(accepted)
        yield answer_type_for(Task("", kind)).grade(as_text(given), accepted, metric)


def warn_of_unsaved_metric(spec: ProgramSpec) -> None:
    """Give notice if a program that was compiled for a graded metric is about to be scored without it."""
    if spec.metric == "grade" and not spec.task.fields:
        logger.warning(
            "This was compiled for a graded metric, which is not saved, so these figures are accuracies. "
            "To get the same scores, pass that metric to manyways.evaluate."
        )


def as_grade(score: Any) -> float:
    """Return a metric's result as a grade from 0 to 1."""
    try:
        grade = float(score)
    except (TypeError, ValueError):
        grade = math.nan
    if math.isnan(grade):
        raise InputError(f"The metric must return a bool or a number, and it returned {score!r}.")
    if not -1e-6 <= grade <= 1 + 1e-6:
        raise InputError(
            f"The metric returned {grade:g}, and a score must be from 0 to 1. Scale it: for scores from low "
            "to high, such as 1 to 5, return (score - low) / (high - low)."
        )
    return min(1.0, max(0.0, grade))
