"""JSON schemas, in which a task keeps the types of its outputs.

They are pydantic's, with references written out. These keywords keep what it would leave unsaid:

- `format`: also "decimal", "tuple" and "any"
- `constraints`: pydantic's own, for a decimal, a date or a time
- `enumNames`: the names of an enum's members, in the order of their values
- `keys`: the schema of a dict's keys
- `aliases`: the other names of a property
- `implied`: the default, as an answer, of a field within a model that may be missing
"""

from contextlib import suppress
from typing import Any

from manyways.core.task import AnswerField, Schema

NULL: Schema = {"type": "null"}

_STRING: Schema = {"type": "string"}
_OF_COLUMN: dict[str, Schema] = {
    "str": _STRING,
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "list": {"type": "array", "items": _STRING},
    "list[int]": {"type": "array", "items": {"type": "integer"}},
    "list[float]": {"type": "array", "items": {"type": "number"}},
}
_COLUMN_OF_ANSWER = {"number": "float", "yes_no": "bool", "date": "date", "list": "list"}
_PARSED_FORMATS = ("date-time", "time", "duration", "uuid")


def schema_of(field: AnswerField) -> Schema:
    """Return the type that a caller gets for a field, null apart: as declared, or else as its column has."""
    schema = field.schema or _OF_COLUMN[field.output_type]
    if field.answer_type == "record" and not field.schema:
        return {"type": "object", "additionalProperties": schema_of(*field.items) if field.items else _STRING}
    if not field.labels or field.labels_inferred:
        return schema
    if schema.get("type") == "array":
        return {**schema, "items": _listing(schema["items"], field.labels)}
    return schema if field.answer_type == "list" else _listing(schema, field.labels)


def asked_schema(field: AnswerField) -> Schema:
    """Return the type that a model is asked for. A number is asked for as one, even if a caller gets text.

    Whole numbers are asked for only where they are declared, since examples may be whole by chance.
    """
    schema = schema_of(field)
    if "enum" in schema or (field.schema and field.output_type != "str"):
        return schema
    if field.answer_type == "list" and field.labels and not field.labels_inferred:
        return {"type": "array", "items": _listing(_STRING, field.labels)}
    column = _COLUMN_OF_ANSWER.get(field.answer_type)
    return _OF_COLUMN["list[float]" if "[" in field.output_type else column] if column else schema


def is_plain(schema: Schema) -> bool:
    """Tell whether the values are texts, numbers, booleans, dates, or labels that go by one name."""
    if "enum" in schema:
        return "enumNames" not in schema
    is_scalar = schema.get("type") in ("string", "integer", "number", "boolean")
    return is_scalar and schema.get("format") not in _PARSED_FORMATS


def is_read_by_schema(field: AnswerField) -> bool:
    """Tell whether a declared type is one that no answer type stands for, such as a tuple or a datetime."""
    return bool(field.schema) and field.answer_type in ("text", "label") and not is_plain(field.schema)


def without_null(schema: Schema) -> tuple[Schema, bool]:
    """Split the schema of `X | None` into that of X, and True. Any other comes back with False."""
    if None in schema.get("enum", ()):
        return _kept(schema, [value is not None for value in schema["enum"]]), True
    if NULL not in schema.get("anyOf", ()):
        return schema, False
    options = [each for each in schema["anyOf"] if each != NULL]
    shared = {key: value for key, value in schema.items() if key != "anyOf"}
    return {**(without_null(options[0])[0] if len(options) == 1 else {"anyOf": options}), **shared}, True


def object_of(properties: dict[str, Schema]) -> dict[str, Any]:
    """Return the schema of an object that has exactly these properties."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def shown_labels(schema: Schema) -> list[Any]:
    """Return an enum's values as a model is shown them: by their names, if it has any."""
    return list(schema.get("enumNames", schema["enum"]))


def _listing(schema: Schema, labels: tuple[str, ...]) -> Schema:
    """Return the schema, held to these labels."""
    if "enum" in schema:
        listed = set(labels)
        return _kept(schema, [str(value) in listed for value in schema["enum"]])
    return {**schema, "enum": [_label_value(label, schema.get("type")) for label in labels]}


def _kept(schema: Schema, keep: list[bool]) -> Schema:
    lists = (key for key in ("enum", "enumNames") if key in schema)
    return {
        **schema,
        **{key: [v for v, kept in zip(schema[key], keep, strict=True) if kept] for key in lists},
    }


def _label_value(label: str, kind: str | None) -> Any:
    with suppress(ValueError):
        if kind in ("integer", "number"):
            return int(label) if kind == "integer" else float(label)
    return label.lower() in ("true", "yes") if kind == "boolean" else label
