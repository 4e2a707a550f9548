"""JSON schemas, in which a task keeps the types of its outputs.

They are pydantic's, with references written out. These keywords keep what it would leave unsaid:

- `format`: also "decimal", with any `maxDigits` and `decimalPlaces`, and "tuple"
- `enumNames`: the names of an enum's members, in the order of their values
- `keys`: the schema of a dict's keys
- `aliases`: the other names of a property
"""

from typing import Any

from manyways.core.task import AnswerField, Schema

NULL: Schema = {"type": "null"}

_INFERRED: dict[str, Schema] = {
    "number": {"type": "number"},
    "yes_no": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
}
_OF_COLUMN = {"int": "integer", "float": "number", "list[int]": "integer", "list[float]": "number"}


def schema_of(field: AnswerField) -> Schema:
    """Return the schema of a field's values, null apart: the declared one, or else that of its type."""
    if field.schema:
        return field.schema
    if field.items:
        return {"type": "array", "items": object_of({each.name: with_null(each) for each in field.items})}
    if field.answer_type != "list" and not field.labels and field.output_type != "int":
        return _INFERRED.get(field.answer_type, {"type": "string"})
    value: dict[str, Any] = {"type": _OF_COLUMN.get(field.output_type, "string")}
    if field.labels and not field.labels_inferred:
        value = {"type": "string", "enum": list(field.labels)}
    return {"type": "array", "items": value} if field.answer_type == "list" else value


def with_null(field: AnswerField) -> Schema:
    """Return the schema of a field's values, with null if that is an answer."""
    return {"anyOf": [schema_of(field), NULL]} if field.optional else schema_of(field)


def without_null(schema: Schema) -> tuple[Schema, bool]:
    """Split the schema of `X | None` into that of X, and True. Any other comes back with False."""
    if None in schema.get("enum", ()):
        kept = [place for place, value in enumerate(schema["enum"]) if value is not None]
        listed = {key: [schema[key][n] for n in kept] for key in ("enum", "enumNames") if key in schema}
        return {**schema, **listed}, True
    if NULL not in schema.get("anyOf", ()):
        return schema, False
    options = [each for each in schema["anyOf"] if each != NULL]
    shared = {key: value for key, value in schema.items() if key != "anyOf"}
    return {**(options[0] if len(options) == 1 else {"anyOf": options}), **shared}, True


def object_of(properties: dict[str, Schema]) -> dict[str, Any]:
    """Return the schema of an object that has exactly these properties."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def shown_labels(schema: Schema) -> list[Any]:
    """Return an enum's values as a model is shown them: by their names, unless those say the same."""
    values, names = schema["enum"], schema.get("enumNames", schema["enum"])
    are_alike = all(_letters(name) == _letters(value) for name, value in zip(names, values, strict=True))
    return list(values if are_alike else names)


def _letters(label: Any) -> str:
    return "".join(filter(str.isalnum, str(label))).casefold()
