"""The entry point: the answer type of a task, and the public functions that take a type's name."""

from collections.abc import Iterable
from functools import lru_cache

from manyways.answers.base import BaseAnswerType
from manyways.answers.replies.non_answers import may_refuse
from manyways.answers.types.choice import Choices, ChoiceType, options_in
from manyways.answers.types.date import DateType
from manyways.answers.types.label import LabelType
from manyways.answers.types.list import ListType
from manyways.answers.types.math import MathType
from manyways.answers.types.number import NumberType
from manyways.answers.types.record import FieldType, RecordType
from manyways.answers.types.text import TextType
from manyways.answers.types.yes_no import YesNoType
from manyways.core.errors import InputError
from manyways.core.task import ANSWER_TYPES, AnswerField, AnswerType, Question, Task


def answer_type_for(task: Task, question: Question | None = None) -> BaseAnswerType:
    """Return the object that extracts, keys and grades the answers to one of the task's questions."""
    if task.answer_type == "record":
        return _record_type(task.fields)
    if task.answer_type == "label":
        return _label_type(task.labels)
    choices, text = (question.choices, question.text) if question else ((), "")
    return _named(task.answer_type, choices, question=text, units=task.units)


def extract(
    reply: str | None, kind: AnswerType, choices: Choices | None = None, *, question: str = ""
) -> str | None:
    """Return the answer that a reply gives, or None when it is empty, refuses, breaks off or has none.

    For a `choice`, `choices` is the options' texts (lettered from A), their letters, or a mapping of label
    to text. For a `label` it is the labels, and for a `record` the fields' names. Given the `question`,
    options that it lists itself are used, and what a `text` answer only repeats of it is dropped.
    """
    return _named(kind, choices, question=question).extract(reply)


def same(a: str | None, b: str | None, kind: AnswerType) -> bool:
    """Return whether two answers mean the same. One that cannot be read equals nothing, not even itself."""
    return _named(kind).matches(a, b)


def vote(answers: Iterable[str | None], kind: AnswerType) -> str | None:
    """Return the most frequent answer, in its shortest spelling. Ties go to the earliest.

    None and unreadable answers do not vote. The result is None when no answer does.
    """
    return _named(kind).vote(answers)


def canonical(answer: str | None, kind: AnswerType, choices: Choices | None = None) -> str | None:
    """Return the key that all spellings of this answer share, or None if it is no answer of this type."""
    return _named(kind, choices).key(answer)


def is_readable(answer: str, kind: AnswerType, choices: Choices | None = None) -> bool:
    """Return whether the answer has a key. For words that is plain without the cost of making one."""
    if kind in ("text", "list") and answer[:1].isalnum() and len(answer) < 500 and not may_refuse(answer):
        return True
    return canonical(answer, kind, choices) is not None


def _named(
    kind: AnswerType, choices: Choices | None = None, *, question: str = "", units: bool = False
) -> BaseAnswerType:
    match kind:
        case "number":
            return NumberType(units=units)
        case "math":
            return MathType(units=units)
        case "choice":
            return ChoiceType(choices or options_in(question))
        case "yes_no":
            return YesNoType()
        case "date":
            return DateType()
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
def _record_type(fields: tuple[AnswerField, ...]) -> RecordType:
    return RecordType({field.name: FieldType(field, _field_values(field)) for field in fields})


def _field_values(field: AnswerField) -> BaseAnswerType:
    """Return the type of a field's values. Listed values are labels, unless they are numbers."""
    if field.labels and field.answer_type not in ("number", "list"):
        return _label_type(field.labels)
    return _named("text" if field.answer_type == "record" else field.answer_type)
