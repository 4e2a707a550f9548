"""A gold answer, written as a prompt asks a model to write it, for a demo."""

import json
from dataclasses import replace
from typing import Any

from manyways.answers import RecordType, answer_type_for
from manyways.core.locales import decimal_mark
from manyways.core.schemas import asked_schema, without_null
from manyways.core.task import AnswerField, Question, Schema, Task
from manyways.signatures.answer import asks_for_json


def written_answer(task: Task, question: Question, answer: str, *, as_json: bool) -> str | None:
    """Return the last line of a right reply, or None if this is not an answer of the task.

    Args:
        as_json: Whether the prompt asks for a JSON object with the key "answer".
    """
    if (key := answer_type_for(task, question).key(answer)) is None:
        return None
    if task.fields:
        return _json(_record(task, answer))
    [output] = task.outputs
    if task.answer_type != "list" and (task.has_classes or task.labels):
        text = value = str(_by_name(key, output.schema))  # a choice's key is its letter
    elif task.units or not (as_json or asks_for_json(task)):
        has_comma = task.answer_type == "number" and task.locale and decimal_mark(task.locale) == ","
        text, value = answer.replace(".", ",") if has_comma else answer, answer
    else:
        as_record = replace(task, answer_type="record", fields=(replace(output, name="answer"),))
        text = _json(value := _record(as_record, _json({"answer": answer})).get("answer", answer))
    return _json({"answer": value}) if as_json else f"Answer: {text}"


def _record(task: Task, answer: str) -> dict[str, Any]:
    record = answer_type_for(task)
    assert isinstance(record, RecordType)
    return _with_names(json.loads(record.join(record.split(answer)) or "{}"), task.fields)


def _with_names(values: dict[str, Any], fields: tuple[AnswerField, ...]) -> dict[str, Any]:
    """Return a record's values with each member of an enum by its name, as a model is shown it."""
    named = {}
    for field in (each for each in fields if each.name in values):
        if field.items and isinstance(value := values[field.name], list):
            named[field.name] = [_with_names(item, field.items) for item in value]
        else:
            named[field.name] = _by_name(values[field.name], asked_schema(field))
    return named


def _by_name(value: Any, schema: Schema) -> Any:
    schema = without_null(schema)[0]
    if isinstance(value, list):
        return [_by_name(item, schema.get("items", {})) for item in value]
    names = dict(zip(map(str, schema.get("enum", ())), schema.get("enumNames", ()), strict=False))
    return names.get(str(value), value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
