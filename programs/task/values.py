"""An answer's text as the values that a task's outputs have, and the parts of it that their types reject."""

import functools
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from pydantic import ValidationError

from manyways.answers import RecordType, answer_type_for
from manyways.answers.types.record import NULL
from manyways.answers.types.value import ValueType, exact_number
from manyways.core.cells import Cell
from manyways.core.schemas import schema_of
from manyways.core.task import AnswerField, Task
from manyways.core.usage import Usage
from manyways.programs.task.declared import as_declared

_NO_ANSWER = Cell("abstained", None, None, Usage())


def plain_outputs(task: Task, answer: str | None) -> dict[str, Any]:
    """Return each output's value by name, with models as dicts. A field that got no vote is None."""
    answers = _field_answers(task, answer)
    outputs = _nested(_field_values(task, answers))
    if answer is None:
        return dict.fromkeys(outputs)
    # Validation would put a default in the place of such a field.
    partial = {name.partition(".")[0] for name, text in answers.items() if text is None}
    for name, kind in _models(task).items():
        with suppress(ValueError):  # the fields that have an answer are still worth giving
            if name not in partial:
                outputs[name] = kind.value({name: outputs[name]}).get(name)
    return outputs


def typed_outputs(task: Task, answer: str | None) -> dict[str, Any]:
    """Return each output in the user's own class, if that is at hand. One that does not fit it is None."""
    outputs = plain_outputs(task, answer)
    for name, value in outputs.items() if task.signature else ():
        try:
            outputs[name] = None if value is None else _declared(task, name, value)
        except Exception:  # a user's validator may raise anything
            outputs[name] = None
    return outputs


def gold_outputs(task: Task, gold: str | None) -> dict[str, Any]:
    """Return `typed_outputs` of a gold answer, in which a field that is left out has its default."""
    if task.fields:
        gold = _record_type(task).join(_record_type(task).split(gold))
    return typed_outputs(task, gold)


def rejections(task: Task, answer: str) -> dict[str, str]:
    """Return the fields of an answer that their types reject, each with the reason.

    A model's own validator rejects all of that model's fields. A field that has no answer is no fault here.
    """
    answers, reasons = _field_answers(task, answer), dict[str, str]()
    given = [name for name, text in answers.items() if text is not None]
    outputs = _nested(_field_values(task, answers, reasons))
    for name, value in outputs.items():
        try:
            if kind := _models(task).get(name):
                value = kind.value({name: value}).get(name)
        except ValueError as error:
            reasons = dict(_blamed(error, (), given)) | reasons
            continue
        try:
            if task.signature and value is not None:
                _declared(task, name, value)
        except Exception as error:  # a user's validator may raise anything
            reasons = dict(_blamed(error, (name,), given)) | reasons
    return reasons


def accepted(task: Task, cell: Cell) -> Cell:
    """Return a cell without any value that its type rejects, so that such a value is no vote."""
    is_typed = task.fields or task.schema or task.output_type != "str"
    if cell.answer is None or not is_typed or not (rejected := rejections(task, cell.answer)):
        return cell
    if task.fields:
        record = _record_type(task)
        # A list of records loses only the items that are rejected.
        fields = {**cell.fields, **{name: _valid_items(task, name, cell.fields[name]) for name in rejected}}
        if answer := record.join({name: each.answer for name, each in fields.items()}):
            key = json.dumps({name: each.key for name, each in fields.items()})
            return replace(cell, answer=answer, key=key, fields=fields)
    return replace(cell, status="abstained", answer=None, key=None, fields={}, logprob=None, confidence=None)


def _valid_items(task: Task, name: str, field: Cell) -> Cell:
    """Return the cell of a list without the items that its type rejects. Any other field gets no answer."""

    def is_valid(items: str | None) -> bool:
        return name not in rejections(task, f"{{{json.dumps(name)}: {items}}}")

    kept = {key: item for key, item in (field.items or {}).items() if item.fields and is_valid(item.answer)}
    answer = f"[{', '.join(str(item.answer)[1:-1] for item in kept.values())}]"
    if not (kept and is_valid(answer)):
        return _NO_ANSWER
    return replace(field, answer=answer, key="|".join(sorted(kept)), items=kept)


def _field_answers(task: Task, answer: str | None) -> dict[str, str | None]:
    return _record_type(task).stated(answer) if task.fields else {task.output_field: answer}


def _field_values(
    task: Task, answers: Mapping[str, str | None], reasons: dict[str, str] | None = None
) -> dict[str, Any]:
    """Return each field's value, and note in `reasons` why any that has an answer has no value."""
    values = dict.fromkeys(answers)
    for field in task.outputs:
        try:
            values[field.name] = _value(field, answers[field.name], in_record=bool(task.fields))
        except ValueError as error:
            if reasons is not None:
                reasons[field.name] = _reason(error)
    return values


def _value(field: AnswerField, text: str | None, *, in_record: bool = True) -> Any:
    if text is None or (in_record and field.optional and text == NULL):
        return None
    if in_record and text == NULL and field.answer_type in ("list", "record"):
        text = "[]" if field.answer_type == "list" else "{}"
    if in_record and field.output_type == "int" and not (field.schema or field.labels):
        with suppress(ValueError):
            return _value_type(field).value(text)
        field = replace(field, output_type="float")  # a column's examples may be whole by chance
    if field.answer_type != "list" or not field.items:
        return _value_type(field).value(text)
    items = json.loads(text, parse_float=exact_number if field.schema else float)
    for each in field.items:
        if each.default is not None and any(each.name not in item for item in items):
            raise ValueError(f"an item's {each.name} cannot be read")  # and its default is no stand-in
    items = [_nested({each.name: item.get(each.name) for each in field.items}) for item in items]
    return _value_type(field).value(items) if field.schema else items


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Nest each value that is named "a.b" as b within a."""
    outputs: dict[str, Any] = {}
    for name, value in values.items():
        *path, last = name.split(".")
        if path and (not all(map(str.isidentifier, path)) or any(name.startswith(f"{n}.") for n in values)):
            path, last = [], name  # a column's name may have a dot too
        place = outputs
        for step in path:
            place = place.setdefault(step, {})
        place[last] = value
    return outputs


def _declared(task: Task, name: str, value: Any) -> Any:
    return as_declared(task.signature, name, task.schema.get("properties", {}).get(name, {}), value)


def _blamed(error: Exception, within: tuple[str, ...], fields: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each field that an error is about, or is within, with the reason."""
    faults = error.errors() if isinstance(error, ValidationError) else [{"loc": (), "msg": _reason(error)}]
    for fault in faults:
        path = ".".join(map(str, (*within, *fault["loc"])))
        for name in fields:
            if f"{name}.".startswith(f"{path}.") or path.startswith(f"{name}."):
                yield name, str(fault["msg"])


def _reason(error: Exception) -> str:
    return error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)


def _record_type(task: Task) -> RecordType:
    return cast(RecordType, answer_type_for(task))


@functools.lru_cache(maxsize=1024)
def _value_type(field: AnswerField) -> ValueType:
    return ValueType(schema_of(field))


@functools.lru_cache(maxsize=64)
def _models(task: Task) -> dict[str, ValueType]:
    """Return the type of an object that holds just one output, for each output of a declared record."""
    declared = task.schema.get("properties", {}) if task.fields else {}
    return {
        name: ValueType({"type": "object", "properties": {name: each}}) for name, each in declared.items()
    }
