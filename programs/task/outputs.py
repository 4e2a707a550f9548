"""What a caller gets back: answers in the task's own types, and a decision as a prediction."""

import contextlib
import datetime
import logging
from fractions import Fraction
from typing import Any, cast

import dspy

from manyways.answers import RecordType, answer_type_for, canonical, same
from manyways.answers.types.list import items_of
from manyways.answers.types.record import NULL
from manyways.core.errors import CallFailed
from manyways.core.task import AnswerField, Task
from manyways.programs.policies.base import Decision
from manyways.programs.task.signature import as_declared

logger = logging.getLogger(__name__)

TRUNCATION_ADVICE = "were cut off and did not vote. Raise max_tokens in the config or in the settings."


def prediction(
    task: Task, decision: Decision, *, labelled: bool = True, signature: Any = None
) -> dspy.Prediction:
    """Return each of the task's outputs under its own name, beside the fields of `report`.

    Where an output has the name of one of those fields, the field takes the prefix `manyways_`. A `signature`
    gives the outputs the classes that it declares.
    """
    ours = report(task, decision, labelled=labelled)
    outputs = typed_outputs(task, decision.cell.answer if decision.cell else None)
    if signature:
        outputs = as_declared(signature, outputs)
    clashes = outputs.keys() if task.fields else outputs.keys() - {"answer"}
    return dspy.Prediction({f"manyways_{k}" if k in clashes else k: ours[k] for k in ours} | outputs)


def report(task: Task, decision: Decision, *, labelled: bool = True) -> dict[str, Any]:
    """Return the fields of `describe` with typed answers, or raise `CallFailed` if the calls failed."""
    cells = decision.responses.cells.values()
    if decision.failed:
        failure = next(cell for cell in cells if cell.status == "failed")
        raise CallFailed(failure.text, failure.reason)
    if any(cell.status == "truncated" for cell in cells):
        logger.warning("Some replies %s", TRUNCATION_ADVICE)
    fields = describe(decision, labelled=labelled)
    return fields | {name: typed(task, fields[name]) for name in ("answer", "best_guess")}


def describe(decision: Decision, *, labelled: bool = True) -> dict[str, Any]:
    """Return a decision in plain JSON values. A program built without labels claims no confidence."""
    chosen, guess, cells, usage = (
        decision.cell,
        decision.best_guess,
        decision.responses.cells,
        decision.responses.usage,
    )
    agreeing = sum(cell.key == chosen.key for cell in cells.values()) if chosen else 0
    by_field = {name: chance if labelled else None for name, chance in decision.field_confidence.items()}
    return {
        "answer": chosen.answer if chosen else None,
        "best_guess": guess.answer if guess else None,
        "reasoning": chosen.text if chosen else "",
        "confidence": decision.pick.confidence if labelled else None,
        **({"field_confidence": by_field} if by_field else {}),
        "agreement": agreeing / max(len(cells), 1),
        "votes": {way: cell.answer for way, cell in cells.items()},
        "usage": {
            "calls": usage.calls,
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "tokens": usage.tokens,
            "cost": usage.cost,
            "fallbacks": usage.fallbacks,
        },
    }


def typed(task: Task, answer: str | None) -> Any:
    """Return the answer in the task's output type, a record as a dict. None if it has none of that type."""
    if answer is None:
        return None
    if task.fields:
        return typed_outputs(task, answer)
    return _value(AnswerField(task.output_field, task.answer_type, task.output_type, task.labels), answer)


def typed_outputs(task: Task, answer: str | None) -> dict[str, Any]:
    """Return the value of each of the task's outputs by name. A field named "a.b" is nested as b within a."""
    if not task.fields:
        return {task.output_field: typed(task, answer)}
    record = record_type(task)
    answers = record.split(answer)
    outputs: dict[str, Any] = {}
    for field in task.fields:
        *path, last = field.name.split(".")
        if not all(map(str.isidentifier, path)) or any(field.name.startswith(f"{n}.") for n in record.fields):
            path, last = [], field.name  # a column's name may have a dot too
        place = outputs
        for name in path:
            place = place.setdefault(name, {})
        text = answers.get(field.name)
        place[last] = None if text is None or (field.optional and text == NULL) else _value(field, text)
    return dict.fromkeys(outputs) if answer is None else outputs


def output_names(task: Task) -> list[str]:
    """Return the names of the task's outputs. The fields of a nested model share that model's name."""
    return list(typed_outputs(task, None))


def record_type(task: Task) -> RecordType:
    """Return the answer type of a task that has fields."""
    return cast(RecordType, answer_type_for(task))


def _value(field: AnswerField, answer: str) -> Any:
    if field.labels and answer not in field.labels:
        kind = "text" if field.answer_type == "label" else field.answer_type
        alike = [label for label in field.labels if same(answer, label, kind)]
        if not (label := canonical(answer, "label", field.labels) or (alike[0] if len(alike) == 1 else None)):
            return None
        answer = label
    match field.output_type:
        case "str":
            return answer
        case "bool":
            return same(answer, "yes", "yes_no")
        case "date":
            with contextlib.suppress(ValueError):  # a date's key is in ISO form, if it is a whole date
                return datetime.date.fromisoformat(canonical(answer, "date") or "")
            return None
        case "list":
            return items_of(answer)
        case "list[int]" | "list[float]":
            numbers = [_number(item, whole=field.output_type == "list[int]") for item in items_of(answer)]
            return None if None in numbers else numbers
    return _number(answer, whole=field.output_type == "int")


def _number(text: str, *, whole: bool) -> int | float | None:
    try:
        number = Fraction(text.partition(" ")[0])  # a unit may follow
        return float(number) if not whole else int(number) if number.denominator == 1 else None
    except (ValueError, ZeroDivisionError, OverflowError):
        return None
