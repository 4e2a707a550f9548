"""A question as a caller gives it, and as a model sees it."""

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass, replace
from string import ascii_uppercase
from typing import Any, get_args

import dspy
from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from manyways.answers import options_in
from manyways.core.errors import InputError
from manyways.core.task import Example, Question, Task
from manyways.data.examples.questions import input_text, passage_text

_adapter = functools.lru_cache(maxsize=256)(TypeAdapter)


def media_types() -> tuple[type, ...]:
    """Return the types that are not text. It is a function because DSPy's take long to import."""
    return dspy.Image, dspy.Audio, dspy.File, bytes, bytearray


def from_arguments(task: Task, text: Sequence[Any], inputs: Mapping[str, Any]) -> Question:
    """Check a call's arguments, of which the question alone may come without its name."""
    if len(text) > 1:
        raise InputError(f"Name the inputs: {', '.join(task.input_fields)}.")
    named = {main_field(task): text[0]} if len(text) else {}
    if twice := named.keys() & {name for name, value in inputs.items() if value is not None}:
        raise InputError(f"The input {twice.pop()} is given twice: as the question, and by its name.")
    return from_call(task, {**inputs, **named})


def from_call(task: Task, values: Mapping[str, Any]) -> Question:
    """Check the keyword arguments of a call. `context` and `choices` are welcome in any task."""
    given = {name: value for name, value in values.items() if value is not None}
    check_is_text(given)
    choices = () if "choices" in task.input_fields else given.pop("choices", ())
    if isinstance(choices, str) or len(choices) > len(ascii_uppercase):
        raise InputError("`choices` must be a list of at most 26 option texts.")
    unknown = [name for name in given if name not in (*task.input_fields, "context")]
    missing = [name for name in required_fields(task) if name not in given]
    if unknown or missing:
        fault = f"got {', '.join(unknown)}" if unknown else f"{', '.join(missing)} is missing"
        raise InputError(f"This program's inputs are {', '.join(task.input_fields)}, but {fault}.")
    names = dict.fromkeys((*task.input_fields, "context"))
    inputs = {name: _text_in_call(task, name, given[name]) for name in names if name in given}
    if not any(text.strip() for text in inputs.values()):
        raise InputError("The question is empty.")
    return Question(inputs, tuple(map(str, choices)), objects=_objects_in(given, inputs))


def required_fields(task: Task) -> list[str]:
    """Return the inputs that a caller must give. `context` is optional, unless it is the only one."""
    required = [name for name in task.input_fields if name not in task.input_defaults]
    return [name for name in required if name != "context"] or required


def declared_defaults(signature: Any) -> dict[str, str]:
    """Return the text of each input that has a default or may be None, which has no text."""
    defaults = {}
    for name, field in signature.input_fields.items():
        if not field.is_required():
            defaults[name] = input_text(name, field.get_default(call_default_factory=True))
        elif type(None) in get_args(field.annotation):
            defaults[name] = ""
    return defaults


def _text_in_call(task: Task, name: str, value: Any) -> str:
    """Return an input as the compile sent it in an example."""
    if not task.schema and type(value) in (str, bool, float):
        return str(value)  # as programs of earlier releases have always sent it
    columns = task.columns if task.schema else None
    has_passages = columns and not set(columns.verbatim) & set(columns.inputs.get(name, ()))
    return (passage_text if name == "context" and has_passages else input_text)(name, value)


def main_field(task: Task) -> str:
    """Return the input that holds the question itself."""
    return "question" if "question" in task.input_fields else task.input_fields[-1]


def prompt_inputs(task: Task, question: Question) -> dict[str, str]:
    """Return the inputs or their defaults, with the options and any extra context in the main one."""
    inputs = {
        name: question.inputs.get(name) or task.input_defaults.get(name, "") for name in task.input_fields
    }
    main = main_field(task)
    extra = [text for name, text in question.inputs.items() if name not in inputs and text]
    inputs[main] = "\n\n".join([*extra, "\n".join([inputs[main], *option_lines(question)])])
    return inputs


def option_lines(question: Question) -> list[str]:
    return [f"({letter}) {text}" for letter, text in zip(ascii_uppercase, question.choices, strict=False)]


class InputText(str):
    """An input's text that remembers the user's own value, which a way of theirs is given in its place."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> str:
        if isinstance(value, str):
            return text
        made = cls(text)
        made.value = value
        return made


def with_objects(example: Example, own: Any) -> Example:
    """Return an example that holds the objects of the user's own, which it was read from."""
    objects = _objects_in(own, example.question.inputs)
    return replace(example, question=replace(example.question, objects=objects)) if objects else example


def _objects_in(values: Any, names: Iterable[str]) -> dict[str, Any]:
    is_named = isinstance(values, Mapping | dspy.Example)
    given = {name: values[name] for name in names if is_named and name in values}
    own = {name: value.value if isinstance(value, InputText) else value for name, value in given.items()}
    return {name: value for name, value in own.items() if not isinstance(value, str)}


def forward_inputs(task: Task, question: Question) -> dict[str, Any]:
    """Return the inputs for a user's `forward`: their own objects, or text read as the declared type."""
    inputs: dict[str, Any] = prompt_inputs(task, question)
    declared = task.signature.input_fields if task.signature else {}
    for name, text in inputs.items():
        if text == question.inputs.get(name):  # else it has a default or the options in it
            inputs[name] = own_copy(question.objects.get(name, text))
        if name in declared and declared[name].annotation is not str:
            inputs[name] = as_declared(declared[name].annotation, inputs[name])
    return inputs


def own_copy(value: Any) -> Any:
    """Return a copy of an input that is data, since a `forward` may change it and is run more than once."""
    if isinstance(value, list | dict | set | BaseModel) or is_dataclass(value):
        with suppress(TypeError):  # it holds a lock or a client
            return copy.deepcopy(value)
    return value


def as_declared(annotation: Any, value: Any) -> Any:
    """Return a value, or the JSON in its text, as this type if it fits, and else as it is."""
    with suppress(PydanticUserError, ValidationError):
        adapter = _adapter(annotation)
        with suppress(ValidationError):
            return adapter.validate_python(
                None if isinstance(value, str) and not value else value, by_name=True
            )
        return adapter.validate_json(value, by_name=True)
    return value


def whole_text(task: Task, question: Question) -> str:
    """Return all of a question in one text, for a teacher or a judge."""
    inputs = prompt_inputs(task, question)
    if len(inputs) == 1:
        return str(*inputs.values())
    return "\n".join(f"{name}: {text}" for name, text in inputs.items() if text)


def example_text(task: Task, questions: Sequence[Question]) -> str:
    """Return questions for a teacher to look at. A long one loses its middle: its gist is enough."""
    texts = (whole_text(task, question) for question in questions)
    return "\n\n".join(text if len(text) <= 2000 else f"{text[:1000]}\n...\n{text[-1000:]}" for text in texts)


def options_of(task: Task, question: Question) -> Sequence[str] | None:
    """Return the options that a choice is read against, given apart or listed in the question."""
    if task.answer_type != "choice":
        return None
    return question.choices or options_in(question.text) or None


def check_is_text(inputs: Mapping[str, Any]) -> None:
    """Refuse an input that would reach the model as nonsense: an image, a DataFrame, or bytes."""
    for name, value in inputs.items():
        if isinstance(value, dspy.Example) or bool(getattr(value, "shape", None)):
            raise InputError(
                f"The input {name} is a {type(value).__name__}, and one call answers one question. Call the "
                "program with each row's inputs by name. If a table is the context, pass it as text."
            )
        if culprit := _not_text(value):
            raise InputError(f"The input {name} is a {culprit}, and manyways sends only text.")


def _not_text(value: Any) -> str | None:
    """Return the class of what has no text, in a value or among its items."""
    if isinstance(value, str | int | float | None):
        return None
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(_not_text, items)), None)
    # Open files and pictures print as their class, in angle brackets.
    is_opaque = isinstance(value, media_types()) or (str(value) == repr(value) and str(value).startswith("<"))
    return type(value).__name__ if is_opaque else None
