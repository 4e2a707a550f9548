"""The reader of each answer type."""

from collections.abc import Callable
from dataclasses import dataclass

from manyways.answers import dates, lists, maths, numbers, texts, yes_no
from manyways.answers.choices import Choices, Options
from manyways.core.errors import InputError
from manyways.core.task import ANSWER_TYPES, AnswerType


@dataclass(frozen=True, slots=True)
class Reader:
    """Each function returns None when it finds nothing of its type."""

    stated: Callable[[str], str | None]
    """The answer in a passage that the reply marks as its answer."""
    concluded: Callable[[str], str | None]
    """The answer of a reply that marks none."""
    key: Callable[[str], str | None]
    """The canonical form of an answer."""
    chosen: Callable[[str], str | None] = lambda passage: None
    """The answer in what sounds like a refusal: "cannot be determined" may be an option or a label."""
    calculated: bool = False
    """Whether the working holds other values of the same type, before the answer."""


_READERS: dict[AnswerType, Reader] = {
    "number": Reader(numbers.stated, numbers.concluded, numbers.key, calculated=True),
    "math": Reader(maths.stated, maths.concluded, maths.key, calculated=True),
    "yes_no": Reader(yes_no.stated, yes_no.concluded, yes_no.stated),
    "date": Reader(dates.stated, dates.concluded, dates.key, calculated=True),
    "text": Reader(texts.stated, texts.concluded, texts.key, texts.label),
    "list": Reader(lists.stated, lists.concluded, lists.key),
    "label": Reader(texts.stated, texts.concluded, texts.key, texts.label),
    "record": Reader(texts.stated, texts.concluded, texts.key),
}


def reader_for(kind: AnswerType, choices: Choices | None = None) -> Reader:
    if kind not in ANSWER_TYPES:
        raise InputError(f"Unknown answer type {kind!r}. Use one of: {', '.join(ANSWER_TYPES)}.")
    if kind == "choice":
        options = Options.of(choices)
        return Reader(options.stated, options.concluded, options.key, options.chosen)
    return _READERS[kind]
