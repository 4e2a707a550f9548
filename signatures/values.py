"""An output's type in words: its form, its labels, its limits, and how the inputs write numbers and dates."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from manyways.core.locales import date_order, decimal_mark
from manyways.core.schemas import asked_schema, shown_labels, without_null
from manyways.core.task import AnswerField, Schema, Task

_SCALARS = {
    "date": "a date as YYYY-MM-DD",
    "date-time": "a date and time as YYYY-MM-DDThh:mm:ss, with a UTC offset only if the input gives one",
    "time": "a time as hh:mm:ss",
    "duration": "a duration in ISO 8601 form",
    "uuid": "a UUID",
    "any": "any JSON value",
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}
_LIMITS = {
    **dict.fromkeys(("minimum", "ge"), "at least {}"),
    **dict.fromkeys(("exclusiveMinimum", "gt"), "more than {}"),
    **dict.fromkeys(("maximum", "le"), "at most {}"),
    **dict.fromkeys(("exclusiveMaximum", "lt"), "less than {}"),
    "multipleOf": "a multiple of {}",
    "max_digits": "at most {} digits",
    "decimal_places": "at most {} decimal places",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    **dict.fromkeys(("minItems", "minProperties"), "at least {} items"),
    **dict.fromkeys(("maxItems", "maxProperties"), "at most {} items"),
    "pattern": "matching the pattern {}",
    "now_op": "in the {}",
    "tz_constraint": "time zone: {}",
}


def described(schema: Schema) -> str:
    """Return a phrase for the values of a type, such as "a whole number (at least 0, at most 10)"."""
    schema, nullable = without_null(schema)
    return _form(schema) + limits(schema) + (", or null" if nullable else "")


def limits(schema: Schema) -> str:
    """Return a type's bounds and other constraints in brackets, or nothing if it has none."""
    given = {} if "prefixItems" in schema else {**schema, **schema.get("constraints", {})}
    phrases = [_counted(phrase, given[key]) for key, phrase in _LIMITS.items() if key in given]
    return f" ({', '.join(phrases)})" if phrases else ""


def label_lines(field: AnswerField) -> list[str]:
    """Return a line for each label: its name, its value if that differs, and what it means."""
    schema = asked_schema(field)
    names = schema.get("enumNames")
    labels = (
        [f"{n} = {value}" for n, value in zip(names, schema["enum"], strict=True)] if names else field.labels
    )
    meanings = field.label_descriptions or [""] * len(labels)
    return [f"{label}: {text}" if text else label for label, text in zip(labels, meanings, strict=True)]


def field_lines(fields: Sequence[AnswerField]) -> Iterator[str]:
    """Yield a line for each field, and below it those of its items' fields or its labels' meanings."""
    for field in fields:
        schema, below = asked_schema(field), []
        value = described(schema)
        if field.items and field.answer_type == "list":
            value = f"a list{limits(schema)} with an object for each item, which has the fields below"
            below = list(field_lines(field.items))
        elif field.labels and field.labels_inferred:
            value += f". The values so far are {_json(field.labels)}, and any other is allowed"
        if any(field.label_descriptions) or "enumNames" in schema:
            below = label_lines(field)
        if field.default is not None:
            value += f", by default {field.default}"
        absent = ", or null if there is none" if field.optional else ""
        yield f"{_json(field.name)}: {value}{absent}. {field.description}".rstrip()
        yield from (f"  {line}" for line in below)


def conventions(task: Task) -> str:
    """Say how the inputs write the answer's numbers and dates, where a model might assume otherwise."""
    if not task.locale:
        return ""
    kinds, notes = set(_kinds(task.outputs)), []
    if decimal_mark(task.locale) == "," and kinds & {"number", "integer", "math"}:
        notes.append(
            "The input writes numbers with a decimal comma, so a point in a number separates thousands. "
            "Write your numbers with no thousands separators, and "
            + ("as JSON numbers." if task.fields else "with a decimal comma, except in JSON or code.")
        )
    if date_order(task.locale) == "DMY" and kinds & {"date", "date-time"}:
        notes.append("The input's dates have the day before the month. Write yours as YYYY-MM-DD.")
    return " ".join(notes)


def _counted(phrase: str, limit: Any) -> str:
    return (phrase.removesuffix("s") if limit == 1 else phrase).format(limit)


def _form(schema: Schema) -> str:
    if "enum" in schema:
        return f"one of {_json(shown_labels(schema))}"
    if "anyOf" in schema:
        return " or ".join(map(described, schema["anyOf"]))
    if "prefixItems" in schema:
        return f"a list of, in this order: {'; '.join(map(described, schema['prefixItems']))}"
    if "properties" in schema:
        members = (
            f"{_json(name)}: {described(each)}. {each.get('description', '')}".rstrip(". ")
            for name, each in schema["properties"].items()
        )
        return f"an object {{{'; '.join(members)}}}"
    if schema.get("type") == "object":
        keys, values = (schema.get(part, {}) for part in ("keys", "additionalProperties"))
        return f"an object{_each('key', keys)}{_each('value', values, also=bool(_each('key', keys)))}"
    if schema.get("type") == "array":
        return f"a list{_each('item', schema.get('items', {}))}"
    form = _SCALARS.get(schema.get("format", ""))
    return form or _SCALARS.get(schema.get("type", ""), _SCALARS["any"])


def _each(part: str, schema: Schema, *, also: bool = False) -> str:
    text = described(schema)
    return (
        ""
        if text in (_SCALARS["string"], _SCALARS["any"])
        else f" {'and' if also else 'in which'} each {part} is {text}"
    )


def _kinds(fields: Sequence[AnswerField]) -> Iterator[str]:
    """Yield the answer types of the fields, and the types and formats at any depth within them."""

    def within(part: Any) -> Iterator[str]:
        if isinstance(part, dict):
            yield from (part[key] for key in ("type", "format") if isinstance(part.get(key), str))
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
            yield from within(inner)

    for field in fields:
        yield from (field.answer_type, *within(asked_schema(field)), *_kinds(field.items))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
