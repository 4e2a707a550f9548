"""One column of gold answers, with all that is known of it before it is read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from manyways.core.task import AnswerType, Question
from manyways.data.label_lists import Labels
from manyways.data.readers.values import LIST_SEPARATOR, texts_in

EMPTY_LIST = "[]"


@dataclass(frozen=True, slots=True)
class AnswerColumn:
    """The gold answers of a task, of one field of a record, or of one field of a list's items."""

    name: str
    golds: Sequence[str]
    """One for each question, and blank where a row has none."""
    questions: Sequence[Question]
    place: Callable[[int], str]
    """Names the file and the row at an index, for messages."""
    is_text: Callable[[int], bool]
    """Tells whether the cell at an index was text. A locale does not apply to a stored number."""
    kind: AnswerType | None = None
    """The answer type, if the user or a saved program gives it."""
    declared: Labels | None = None
    """The classes that the user or the file declares."""
    saved_labels: tuple[str, ...] | None = None
    """The classes of the program that this file is read for. They are not inferred again."""
    has_lists: bool = False
    """Whether the cells were lists, and not texts that may have a separator."""
    is_field: bool = False
    are_math_problems: bool = False
    """Whether the layout says so, in which case `064` may be the number 64."""


def joined(items: Sequence[str]) -> str:
    """Write a list as one gold answer."""
    if items and not any("|" in item for item in items):
        return LIST_SEPARATOR.join(items)
    return json.dumps(list(items), ensure_ascii=False)


def unjoined(gold: str) -> list[str]:
    """Return the items that `joined` was given."""
    return [] if gold in ("", EMPTY_LIST) else texts_in(gold) or gold.split(LIST_SEPARATOR)
