"""The public functions, and the lookup of an answer type by its name or its task."""

from collections.abc import Iterable
from functools import lru_cache

from manyways.answers.base import BaseAnswerType
from manyways.answers.replies.non_answers import may_refuse
from manyways.answers.types.choice import Choices, ChoiceType, options_in
from manyways.answers.types.date import DateType
from manyways.answers.types.items import DictType, ItemsType
from manyways.answers.types.label import LabelType
from manyways.answers.types.list import ArrayType, ListType
from manyways.answers.types.math import MathType
from manyways.answers.types.number import NumberType
from manyways.answers.types.open_label import OpenLabelType
from manyways.answers.types.record import FieldType, RecordType
from manyways.answers.types.text import TextType
from manyways.answers.types.value import ValueType
from manyways.answers.types.yes_no import YesNoType
from manyways.core.errors import InputError
from manyways.core.schemas import is_read_by_schema
from manyways.core.task import ANSWER_TYPES, AnswerField, AnswerType, Question, Task


def answer_type_for(task: Task, question: Question | None = None) -> BaseAnswerType:
    """Return the object that extracts, normalises and grades the answers to one of the task's questions."""
    if task.answer_type == "record":
        return _record_type(task.fields, task.locale)
    if task.schema and is_read_by_schema(task.outputs[0]):
        return _value_type(task.outputs[0], task.locale)
    if task.answer_type == "label":
        return _label_type(task.labels)
    if task.answers_in_arrays:
        return _array_type(task.outputs[0], task.locale)
    choices, text = (question.choices, question.text) if question else ((), "")
    return _type_named(task.answer_type, choices, question=text, units=task.units, locale=task.locale)


def extract(
    reply: str | None, kind: AnswerType, choices: Choices | None = None, *, question: str = ""
) -> str | None:
    r"""Extract the final answer from a model's reply. No model is called.

    Args:
        reply: The text of the reply.
        kind: The answer type: "number", "math", "choice", "yes_no", "date", "label", "list", "text" or
            "record".
        choices: For a "choice", the options' texts (lettered from A), their letters, or a mapping of letter
            to text. For a "label", the labels. For a "record", the names of its fields.
        question: The question that was asked. A "choice" uses any options that it lists, and a "text" drops
            any words that only repeat it.

    Returns:
        The answer as text, or None if the reply is empty, refuses, is truncated or has no answer of this
        type. A "choice" is its letter, and a "record" is a JSON object.

    Example:
        >>> extract("5 * 240 = 1,200\nAnswer: $1,200.00", "number")
        '1200'
        >>> extract("It must be New York.", "choice", ["Paris", "New York"])
        'B'
        >>> extract("I cannot answer that.", "number") is None
        True
    """
    return _type_named(kind, choices, question=question).extract(reply)


def same(a: str | None, b: str | None, kind: AnswerType) -> bool:
    r"""Tell whether two answers mean the same, however each is written.

    Args:
        a: An answer, such as one from `extract`.
        b: The answer to compare it with, such as the gold answer.
        kind: The answer type, as for `extract`.

    Returns:
        Whether they are equal. None, or an answer that cannot be read as this type, equals nothing, not even
        itself.

    Example:
        >>> same(r"\sqrt{12}", "2*sqrt(3)", "math")
        True
        >>> same("007", "7", "number"), same("007", "7", "text")
        (True, False)
    """
    return _type_named(kind).matches(a, b)


def vote(answers: Iterable[str | None], kind: AnswerType) -> str | None:
    """Take a majority vote, in which answers that mean the same count together.

    Args:
        answers: The candidate answers. None and answers that cannot be read as this type do not vote.
        kind: The answer type, as for `extract`.

    Returns:
        The most frequent answer in its shortest spelling, or None if no answer votes. A tie goes to the
        answer that came first.

    Example:
        >>> vote(["7", "$18.00", None, "18"], "number")
        '18'
    """
    return _type_named(kind).vote(answers)


def canonical(answer: str | None, kind: AnswerType, choices: Choices | None = None) -> str | None:
    """Return the normal form that equal answers share, or None if this is not an answer of this type."""
    return _type_named(kind, choices).key(answer)


def is_readable(answer: str, kind: AnswerType, choices: Choices | None = None) -> bool:
    """Return whether `canonical` would accept the answer, with a fast path for ordinary text."""
    if kind in ("text", "list") and answer[:1].isalnum() and len(answer) < 500 and not may_refuse(answer):
        return True
    return canonical(answer, kind, choices) is not None


def _type_named(
    kind: AnswerType,
    choices: Choices | None = None,
    *,
    question: str = "",
    units: bool = False,
    locale: str | None = None,
) -> BaseAnswerType:
    match kind:
        case "number":
            return NumberType(units=units, locale=locale)
        case "math":
            return MathType(units=units)
        case "choice":
            return ChoiceType(choices or options_in(question))
        case "yes_no":
            return YesNoType()
        case "date":
            return DateType(locale)
        case "text":
            return TextType(question)
        case "list":
            return ListType()
        case "label":
            return _label_type(tuple(map(str, choices or ())))
        case "record":
            return _record_type(tuple(AnswerField(str(name)) for name in choices or ()))
    raise InputError(f"Unknown answer type {kind!r}. Use one of: {', '.join(ANSWER_TYPES)}.")


# These two build an index, which every question of a task shares.
_label_type = lru_cache(maxsize=256)(LabelType)


@lru_cache(maxsize=64)
def _record_type(fields: tuple[AnswerField, ...], locale: str | None = None) -> RecordType | DictType:
    return _record_of(fields, locale) if fields else _dict_type((), locale)


@lru_cache(maxsize=64)
def _value_type(field: AnswerField, locale: str | None = None) -> ValueType:
    return ValueType(field.schema, locale)


def _dict_type(values: tuple[AnswerField, ...], locale: str | None) -> DictType:
    [value] = values or [AnswerField("value", optional=True)]
    return DictType(FieldType(value, _field_values(value, locale)))


def _array_type(field: AnswerField, locale: str | None) -> ArrayType:
    if field.labels:
        return ArrayType(_label_type(field.labels), is_set=True, is_open=field.labels_inferred)
    numeric = field.output_type in ("list[int]", "list[float]")
    return ArrayType(NumberType(locale=locale) if numeric else TextType(), numeric=numeric)


def _record_of(fields: tuple[AnswerField, ...], locale: str | None) -> RecordType:
    return RecordType({field.name: FieldType(field, _field_values(field, locale)) for field in fields})


def _field_values(field: AnswerField, locale: str | None) -> BaseAnswerType:
    """Return the type of a field's values. Listed values are labels, unless they are numbers."""
    if is_read_by_schema(field):
        return _value_type(field, locale)
    if field.answer_type == "list":
        return ItemsType(_record_of(field.items, locale)) if field.items else _array_type(field, locale)
    if field.answer_type == "record":
        return _dict_type(field.items, locale)
    if field.labels_inferred:
        return OpenLabelType(_label_type(field.labels))
    if field.labels and field.answer_type != "number":
        return _label_type(field.labels)
    return _type_named(field.answer_type, locale=locale)
