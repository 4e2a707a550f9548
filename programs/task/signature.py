"""The task that a DSPy signature describes."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import dspy

from manyways.answers.types.value import ValueType
from manyways.core.errors import InputError
from manyways.core.schemas import is_plain, without_null
from manyways.core.task import ANSWER_TYPES, AnswerField, AnswerType, OutputType, Schema, Task
from manyways.programs.adapter import description_of
from manyways.programs.task.declared import answer_fields, outputs_schema
from manyways.programs.task.inputs import declared_defaults, media_types

RESERVED_FIELDS = {"config", "reasoning_plan", "self", "worked_answer"}
"""Names that a task's own fields cannot have."""

_SCALARS: dict[str, tuple[AnswerType, OutputType]] = {
    "integer": ("number", "int"),
    "number": ("number", "float"),
    "boolean": ("yes_no", "bool"),
    "date": ("date", "date"),
}
_LISTS: dict[str, OutputType] = {"str": "list", "int": "list[int]", "float": "list[float]"}


def signature_in(described: Any) -> Any:
    """Return the signature that a class or a string such as "text -> mood" gives, and None for a sentence."""
    if isinstance(described, type) and issubclass(described, dspy.Signature):
        return described
    if isinstance(described, str) and described.count("->") == 1:
        with contextlib.suppress(ValueError, SyntaxError):  # a sentence may hold an arrow too
            return dspy.ensure_signature(described)
    return None


def task_from(described: Any, answer_type: AnswerType | None = None) -> Task:
    """Return the task that a sentence or a signature describes.

    A `Literal` or `Enum` output is a label. Several outputs, an optional one, a pydantic model, a list of
    models or a dict make a record. A model's fields are named by their paths, as in "invoice.total".
    """
    if answer_type not in (None, *ANSWER_TYPES):
        raise InputError(f"answer_type must be one of {', '.join(ANSWER_TYPES)}, not {answer_type!r}.")
    if signature := signature_in(described):
        task = _task_of(signature, answer_type)
    elif isinstance(described, str) and described.strip():
        task = Task(described.strip(), answer_type or "text")
    else:
        raise InputError(f"A task is a sentence or a dspy.Signature, not {described!r}.")
    if (task.answer_type == "label" and not task.labels) or (
        task.answer_type == "record" and not task.fields
    ):
        raise InputError(f"A {answer_type} needs a signature with a Literal output, or with several outputs.")
    return task


def _task_of(signature: Any, answer_type: AnswerType | None) -> Task:
    _check_fields(signature)
    inputs, schema = signature.input_fields, outputs_schema(signature)
    first, *others = fields = tuple(_fields(schema))
    is_record = bool(others or first.items) or first.optional or first.name not in schema["properties"]
    # A record's answer format lists its fields with their descriptions.
    described = {name: description_of(field) for name, field in (inputs | answer_fields(signature)).items()}
    described |= {field.name: "" for field in fields if is_record}
    definition = "\n".join(
        [signature.instructions, *(f"{k}: {text}" for k, text in described.items() if text)]
    )
    defaults = declared_defaults(signature)
    task = Task(
        definition, "record", tuple(inputs), schema=schema, input_defaults=defaults, signature=signature
    )
    if is_record:
        return replace(task, fields=fields)
    return replace(
        task,
        answer_type=answer_type or first.answer_type,
        output_field=first.name,
        output_type=first.output_type,
        labels=first.labels,
    )


def _check_fields(signature: Any) -> None:
    inputs, outputs = signature.input_fields, answer_fields(signature)
    if clashes := RESERVED_FIELDS & {*inputs, *outputs}:
        raise InputError(f"The name {clashes.pop()!r} is taken. Give that field another.")
    for name, field in inputs.items():
        if media := next(_classes_in(field.annotation, media_types()), None):
            raise InputError(f"The input {name} is a {media.__name__}, and manyways sends only text.")
    for name, field in outputs.items():
        special = next(_classes_in(field.annotation, (dspy.Type, *media_types())), dspy.Reasoning)
        if special is not dspy.Reasoning:
            raise InputError(
                f"The output {name} is a {special.__name__}, which cannot be voted on. Give it a plain type, "
                "such as a str, an Enum, a list or a pydantic model."
            )


def _fields(
    model: Schema, paths: tuple[str, ...] = ("",), may_be_null: bool = False
) -> Iterator[AnswerField]:
    """Yield an object's fields, and those of any model within it.

    Args:
        paths: The object's own path, and then its spellings with aliases.
        may_be_null: Whether the object as a whole may be missing.
    """
    for key, declared in model["properties"].items():
        schema, nullable = without_null(declared)
        name, *aliases = dict.fromkeys(
            path + own for path in paths for own in (key, *schema.get("aliases", ()))
        )
        required = key in model.get("required", ())
        if key in (inherited := model.get("default") or {}):
            schema = {"default": inherited[key], **schema}
        if schema.get("properties"):
            inner = tuple(f"{each}." for each in (name, *aliases))
            yield from _fields(schema, inner, may_be_null or nullable or not required)
            continue
        default = _default(schema)
        if may_be_null and default is not None:
            schema, default = {**schema, "implied": default}, None
        yield replace(
            _field(name, schema),
            optional=may_be_null or nullable or (not required and default is None),
            description=schema.get("description", ""),
            aliases=tuple(aliases),
            default=default,
        )


def _field(name: str, declared: Schema) -> AnswerField:
    """Return a field with the answer type that reads its values. "text" stands for any that has none."""
    schema = {
        key: value for key, value in declared.items() if key not in ("aliases", "default", "description")
    }
    field, items = AnswerField(name, schema=schema), schema.get("items", {})
    answer_type, output_type = _SCALARS.get(schema.get("format", "")) or _SCALARS.get(
        schema.get("type", ""), ("text", "str")
    )
    if "enum" in schema:
        return replace(
            field, answer_type="label", output_type=output_type, labels=tuple(map(str, schema["enum"]))
        )
    if schema.get("type") == "object":
        values, nullable = without_null(schema.get("additionalProperties") or {"format": "any"})
        value = _field("value", values)
        value = AnswerField("value", schema=value.schema) if value.items else value
        return replace(field, answer_type="record", items=(replace(value, optional=nullable),))
    if schema.get("type") != "array" or schema.get("format") == "tuple" or not items:
        return replace(field, answer_type=answer_type, output_type=output_type)
    if items.get("properties"):
        return replace(field, answer_type="list", output_type="list", items=tuple(_fields(items)))
    item = _field(name, {"type": "string"} if items.get("format") == "any" else items)
    # Any other list keeps its order and its repeats, as [1, 0, 0] must.
    if (
        is_plain(item.schema)
        and item.output_type in _LISTS
        and not (item.labels and item.output_type != "str")
    ):
        return replace(field, answer_type="list", output_type=_LISTS[item.output_type], labels=item.labels)
    return field


def _default(schema: Schema) -> str | None:
    """Return a default as an answer. None if it cannot be one, as when it is empty or breaks its own type."""
    if (default := schema.get("default")) in (None, ""):
        return None
    try:
        ValueType(schema).value(default)
    except ValueError:
        return None
    return default if isinstance(default, str) else json.dumps(default, ensure_ascii=False)


def _classes_in(annotation: Any, classes: tuple[type, ...]) -> Iterator[type]:
    if isinstance(annotation, type) and issubclass(annotation, classes):
        yield annotation
    for inner in get_args(annotation):
        yield from _classes_in(inner, classes)
