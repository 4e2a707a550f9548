"""The JSON schema that holds a model's reply to the exact form of a task's answer."""

from string import ascii_uppercase
from typing import Any

from manyways.core.schemas import NULL, asked_schema, object_of, shown_labels
from manyways.core.task import AnswerField, Question, Schema, Task
from manyways.programs.task.inputs import options_of

_MOST_ENUM_VALUES = 250  # beyond this, providers limit or refuse a schema
_PORTABLE = ("type", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems")
"""The keywords that providers widely take. The prompt states the others, and the reader checks them."""


def answer_schema(task: Task, question: Question) -> dict[str, Any] | None:
    """Return the strict schema of a reply: a record's fields, or else an object with the key "answer".

    It is None for a choice with no options, and for more labels than providers take.
    """
    if task.fields:
        return _record(task.fields)
    if task.answer_type not in ("choice", "yes_no") and (task.answer_type == "list" or not task.labels):
        is_worded = task.units  # a number's unit is part of the answer
        return object_of({"answer": {"type": "string"} if is_worded else _field(*task.outputs)})
    letters = ascii_uppercase[: len(options_of(task, question) or ())]
    options = _labels(*task.outputs) or (("yes", "no") if task.answer_type == "yes_no" else letters)
    if not 0 < len(options) <= _MOST_ENUM_VALUES:
        return None
    return object_of({"answer": {"type": "string", "enum": list(options)}})


def _labels(field: AnswerField) -> list[str]:
    return list(map(str, shown_labels(asked_schema(field)) if "enumNames" in field.schema else field.labels))


def _record(fields: tuple[AnswerField, ...]) -> dict[str, Any]:
    return object_of({field.name: _field(field) for field in fields})


def _field(field: AnswerField) -> Schema:
    if field.items and field.answer_type == "list":
        schema: Schema = {**_strict(field.schema), "type": "array", "items": _record(field.items)}
    else:
        schema = _strict(asked_schema(field))
    return {"anyOf": [*schema.get("anyOf", [schema]), NULL]} if field.optional else schema


def _strict(schema: Schema) -> Schema:
    """Return a schema in which every property is required, and which has only portable keywords."""
    if "enum" in schema:
        return _enum(shown_labels(schema))
    if "properties" in schema:
        return object_of({name: _strict(inner) for name, inner in schema["properties"].items()})
    strict = {key: schema[key] for key in _PORTABLE if key in schema}
    # The formats of times would make a model invent a UTC offset.
    if schema.get("format") == "date":
        strict["format"] = "date"
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            strict[key] = _strict(schema[key])
    for key in ("anyOf", "prefixItems"):
        if key in schema:
            strict[key] = list(map(_strict, schema[key]))
    return strict


def _enum(values: list[Any]) -> Schema:
    kinds = {type(value) for value in values}
    typed = {"type": {str: "string", int: "integer"}[kinds.pop()]} if kinds in ({str}, {int}) else {}
    return typed | ({"enum": values} if len(values) <= _MOST_ENUM_VALUES else {})
