"""A pydantic validator from a saved schema, so that a program keeps its types without the user's classes."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema

from manyways.core.schemas import without_null
from manyways.core.task import Schema

Readers = Callable[[Schema], Callable[[Any], Any]]
"""Gives the function that prepares a value for a schema, as by turning "3 May 2024" into an ISO date."""

_FORMATS = {
    "decimal": "decimal",
    "date": "date",
    "date-time": "datetime",
    "time": "time",
    "duration": "timedelta",
    "uuid": "uuid",
}
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "none"}
_CONSTRAINTS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "minItems": "min_length",
    "maxItems": "max_length",
    "minProperties": "min_length",
    "maxProperties": "max_length",
}


def validator_of(schema: Schema, readers: Readers) -> SchemaValidator:
    """Return the validator that checks a JSON value, and gives it as a `Decimal`, a `tuple` and so on."""
    return SchemaValidator(_core(schema, readers))


def _core(schema: Schema, readers: Readers) -> Any:
    schema, nullable = without_null(schema)
    core = core_schema.no_info_before_validator_function(readers(schema), _unread(schema, readers))
    if nullable and "properties" in schema:  # its fields are voted on apart, and each may be null
        return core_schema.no_info_before_validator_function(
            _none_if_empty, core_schema.nullable_schema(core)
        )
    return core_schema.nullable_schema(core) if nullable else core


def _unread(schema: Schema, readers: Readers) -> Any:
    inner = partial(_core, readers=readers)
    limits = {ours: schema[theirs] for theirs, ours in _CONSTRAINTS.items() if theirs in schema}
    if "enum" in schema:
        return core_schema.literal_schema(list(schema["enum"]))
    if "anyOf" in schema:  # the value's own form picks the option, so none reads it leniently
        return core_schema.union_schema([_unread(option, readers) for option in schema["anyOf"]])
    if "properties" in schema:
        fields = {name: _property(schema, name, readers) for name in schema["properties"]}
        extra = "allow" if schema.get("additionalProperties") else "ignore"
        model = core_schema.typed_dict_schema(fields, extra_behavior=extra)  # type: ignore[arg-type]
        return core_schema.no_info_before_validator_function(partial(_by_name, schema), model)
    if schema.get("type") == "object":
        keys, values = schema.get("keys", {"type": "string"}), schema.get("additionalProperties", {})
        return core_schema.dict_schema(inner(keys), inner(values), **limits)
    if "prefixItems" in schema:
        return core_schema.tuple_schema(list(map(inner, schema["prefixItems"])))
    if schema.get("type") == "array":
        items = inner(schema.get("items", {}))
        if schema.get("format") == "tuple":
            return core_schema.tuple_schema([items], variadic_item_index=0, **limits)
        is_set = schema.get("uniqueItems") and "properties" not in schema["items"]  # a dict has no hash
        return {"type": "set" if is_set else "list", "items_schema": items, **limits}
    kind = _FORMATS.get(schema.get("format", "")) or _TYPES.get(schema.get("type", ""), "any")
    if kind == "str" and "pattern" in schema:
        limits["pattern"] = schema["pattern"]
        with suppress(re.error):  # Python's engine has look-arounds, and pydantic's own has the rest
            limits["pattern"] = re.compile(schema["pattern"])
    finite = {"allow_inf_nan": False} if kind == "float" else {}
    return {"type": kind, **limits, **finite, **schema.get("constraints", {})}


def _property(parent: Schema, name: str, readers: Readers) -> core_schema.TypedDictField:
    schema = parent["properties"][name]
    core = _core(schema, readers)
    if "default" in schema:
        default = schema["default"]
        with suppress(ValidationError):  # pydantic lets a default break its own type
            default = SchemaValidator(core).validate_python(default)
        core = core_schema.with_default_schema(core, default=default)
    return core_schema.typed_dict_field(core, required=name in parent.get("required", ()))


def _by_name(schema: Schema, value: Any) -> Any:
    """Return an object's members under their own names, without any null that stands for leaving one out."""
    if not isinstance(value, dict):
        return value
    members = dict(value)
    for name, inner in schema["properties"].items():
        for alias in (members.keys() - schema["properties"].keys()).intersection(inner.get("aliases", ())):
            members.setdefault(name, members.pop(alias))
        is_optional_model = "properties" in inner and name not in schema.get("required", ())
        given = _none_if_empty(members.get(name)) if is_optional_model else members.get(name)
        if given is None and not without_null(inner)[1]:
            members.pop(name, None)
    return members


def _none_if_empty(value: Any) -> Any:
    is_empty = isinstance(value, dict) and all(
        _none_if_empty(each) in (None, [], {}) for each in value.values()
    )
    return None if is_empty else value
