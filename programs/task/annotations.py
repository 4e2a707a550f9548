"""A signature's types as JSON and back, so that a program file can hold a predictor but no code."""

import dataclasses
import datetime
import decimal
import enum
import functools
import operator
import types
import typing
import uuid
from typing import Any, Literal

import dspy
from pydantic import BaseModel, Field, JsonValue, PydanticUserError, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

_CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        *(str, int, float, bool, types.NoneType, list, dict, set, tuple, Any, dspy.Reasoning),
        *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID),
    )
}
"""The only classes that a file may name."""


def written_type(annotation: Any) -> JsonValue:
    """Write a type as JSON, such as ["list", "str"]. Raise `TypeError` if it would be read as another."""
    try:
        written: JsonValue = to_jsonable_python(_written(annotation))
        if TypeAdapter(read_type(written)).json_schema() == TypeAdapter(annotation).json_schema():
            return written
    except (KeyError, ValueError, RecursionError, PydanticUserError):
        pass
    raise TypeError(f"{annotation} cannot be written as JSON")


def read_type(written: Any) -> Any:
    """Return a type that DSPy shows to a model as it would the one that was written. It has no validators."""
    match written:
        case str():
            return _CLASSES[written]
        case ["Literal", *values]:
            return Literal[tuple(values)]
        case ["Union", *members]:
            return functools.reduce(operator.or_, map(read_type, members))
        case ["Enum", name, doc, members]:
            return enum.Enum(name, {"__doc__": doc, **members})
        case ["Model", name, doc, fields]:
            read: dict[str, Any] = {
                key: (read_type(each), Field(**more)) for key, (each, more) in fields.items()
            }
            return create_model(name, __doc__=doc, **read)
    return _CLASSES[written[0]][tuple(map(read_type, written[1:]))]


def _written(annotation: Any) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return ["Literal", *arguments]
    if origin:
        is_union = origin in (typing.Union, types.UnionType)
        return ["Union" if is_union else _written(origin), *map(_written, arguments)]
    if annotation in _CLASSES.values():
        return annotation.__name__
    if issubclass(annotation, enum.Enum):
        return [
            "Enum",
            annotation.__name__,
            annotation.__doc__,
            {each.name: each.value for each in annotation},
        ]
    if issubclass(annotation, BaseModel):
        fields = {
            name: (_written(each.annotation), _options(each))
            for name, each in annotation.model_fields.items()
        }
        return ["Model", annotation.__name__, annotation.__doc__, fields]
    raise TypeError(annotation)


def _options(field: FieldInfo) -> dict[str, Any]:
    """Return the arguments of `pydantic.Field` that a model's field has."""
    options = {name: value for name in ("alias", "title", "description") if (value := getattr(field, name))}
    for limit in field.metadata:
        options |= dataclasses.asdict(limit) if dataclasses.is_dataclass(type(limit)) else vars(limit)
    return (
        options
        if field.is_required()
        else options | {"default": field.get_default(call_default_factory=True)}
    )
