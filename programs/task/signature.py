"""The task that a DSPy signature describes, and answers in the types that it declares."""

import contextlib
import datetime
import enum
import types
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Union, get_args, get_origin

import dspy
from pydantic import BaseModel, TypeAdapter, ValidationError

from manyways.core.errors import InputError
from manyways.core.task import ANSWER_TYPES, AnswerField, AnswerType, OutputType, Task
from manyways.programs.adapter import description_of
from manyways.programs.task.inputs import media_types

RESERVED_FIELDS = {"config", "reasoning_plan", "self", "worked_answer"}
"""Names that a task's own fields cannot have."""

_TYPES: dict[Any, tuple[AnswerType, OutputType]] = {
    str: ("text", "str"),
    int: ("number", "int"),
    float: ("number", "float"),
    bool: ("yes_no", "bool"),
    datetime.date: ("date", "date"),
    list: ("list", "list"),
    list[str]: ("list", "list"),
    list[int]: ("list", "list[int]"),
    list[float]: ("list", "list[float]"),
}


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

    A `Literal` or `Enum` output is a label. Several outputs, an optional one or a pydantic model make a
    record. A model's fields are named by their paths, as in "invoice.total".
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


def as_declared(signature: Any, answered: Mapping[str, Any]) -> dict[str, Any]:
    """Return a task's outputs as the signature declares them: enums, pydantic models and the rest.

    An output that does not fit its type, as when a required field got no answer, is None.
    """
    outputs = dict(answered)
    for name in outputs.keys() & signature.output_fields.keys():
        try:
            outputs[name] = TypeAdapter(signature.output_fields[name].annotation).validate_python(
                outputs[name]
            )
        except ValidationError:
            outputs[name] = None
    return outputs


def _task_of(signature: Any, answer_type: AnswerType | None) -> Task:
    inputs, outputs = signature.input_fields, _answers(signature)
    if clashes := RESERVED_FIELDS & {*inputs, *outputs}:
        raise InputError(f"The name {clashes.pop()!r} is taken. Give that field another.")
    for name, field in inputs.items():
        if media := next(_media_in(field.annotation), None):
            raise InputError(f"The input {name} is a {media.__name__}, and manyways sends only text.")
    first, *others = fields = tuple(_fields(outputs))
    is_record = bool(others) or first.optional or first.name not in outputs
    described = {name: description_of(field) for name, field in (inputs | outputs).items()}
    # A record's answer format lists its fields with their descriptions.
    described |= {field.name: "" if is_record else field.description for field in fields}
    lines = [f"{name}: {text}" for name, text in described.items() if text]
    definition = "\n".join([signature.instructions, *lines])
    if is_record:
        return Task(definition, "record", tuple(inputs), fields=fields)
    answer_type = answer_type or first.answer_type
    return Task(definition, answer_type, tuple(inputs), first.name, first.output_type, first.labels)


def _answers(signature: Any) -> dict[str, Any]:
    """Return the output fields, less any `dspy.Reasoning`, and the text in which `ChainOfThought` reasons."""
    outputs: dict[str, Any] = signature.output_fields
    answers = {
        name: field
        for name, field in outputs.items()
        if field.annotation is not dspy.Reasoning and (name, field.annotation) != ("reasoning", str)
    }
    return answers or outputs


def _fields(declared: Mapping[str, Any], path: str = "", optional: bool = False) -> Iterator[AnswerField]:
    for key, field in declared.items():
        name, (annotation, nullable) = f"{path}{key}", _without_none(field.annotation)
        if _is_model(annotation) and path.count(".") < 8:  # a model may refer to itself
            yield from _fields(annotation.model_fields, f"{name}.", optional or nullable)
            continue
        labels, description = _labels(annotation), description_of(field)
        if get_origin(annotation) is list and (items := _labels(*get_args(annotation))):
            annotation, description = list, f"{description} Any of: {', '.join(map(str, items))}.".strip()
        if (kind := type(labels[0]) if labels else annotation) not in _TYPES:
            raise InputError(
                f"The output {name} is a {_type_name(annotation)}, which cannot be voted on. Make it a str, "
                "int, float, bool, date, Literal or Enum, a list of plain values, or a pydantic model "
                "of those."
            )
        answer_type, output_type = _TYPES[kind]
        yield AnswerField(
            name,
            "label" if labels else answer_type,
            output_type,
            tuple(map(str, labels)),
            optional or nullable,
            description,
        )


def _type_name(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)


def _without_none(annotation: Any) -> tuple[Any, bool]:
    """Split `X | None` into X and True."""
    if get_origin(annotation) in (Union, types.UnionType):
        rest = [each for each in get_args(annotation) if each is not type(None)]
        if len(rest) == 1:
            return rest[0], True
    return annotation, False


def _labels(annotation: Any) -> tuple[Any, ...]:
    if isinstance(annotation, enum.EnumType):
        return tuple(member.value for member in annotation.__members__.values())  # type: ignore[var-annotated]
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type(BaseModel)) and not issubclass(annotation, dspy.Type)


def _media_in(annotation: Any) -> Iterator[type]:
    if annotation in media_types():
        yield annotation
    for inner in get_args(annotation):
        yield from _media_in(inner)
