"""Find the other text that belongs to a question, so that none is dropped without notice."""

import logging
import re
from collections.abc import Sequence

from manyways.data import names
from manyways.data.examples.finder import ColumnFinder
from manyways.data.examples.paths import SampledColumn, cell, leaves
from manyways.data.readers.values import as_text

_log = logging.getLogger(__name__)


def find_context(
    finder: ColumnFinder, question: SampledColumn, answers: Sequence[SampledColumn]
) -> list[SampledColumn]:
    """Take the columns to show before the question: by their names, or else by their place."""
    found = _by_name(finder, question)
    if not found:
        found = _by_place(finder, question, answers)
        for column in found:
            _log.warning(
                "The column %r is shown with each question. To leave it out, pass --context-column none.",
                column.path,
            )
    for column in found:
        finder.take(column)
    for column in _unused_prose(finder, question):
        _log.warning("The model will not see the column %r. To show it, pass --context-column.", column.path)
    return found


def warn_of_unused_context(
    finder: ColumnFinder, question: SampledColumn, given: Sequence[SampledColumn]
) -> None:
    """Give notice of text for which a compiled program has no input."""
    found = given or [*_by_name(finder, question), *_unused_prose(finder, question)]
    for path in dict.fromkeys(column.path for column in found):
        _log.warning("The column %r is not among the program's inputs, so the model will not see it.", path)


def _by_name(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Return the columns with a usual name, and all that stand with the question in an object of inputs."""
    usual = names.CONTEXT if names.is_question_name(question.name) else names.CONTEXT | names.HEADING
    group = question.parent
    beside = group.children if group else []
    are_inputs = group is not None and names.plain(group.name) in names.GROUPS
    return [
        column
        for column in finder.free([*finder.top, *beside])
        if names.plain(column.name) in usual or (are_inputs and column in beside and column.values)
        if not any(leaf not in finder.free([leaf]) for leaf in leaves([column]))
        if names.plain(column.name) in names.ALWAYS_CONTEXT
        or (column.values and not _holds(column, question))
    ]


def _by_place(
    finder: ColumnFinder, question: SampledColumn, answers: Sequence[SampledColumn]
) -> list[SampledColumn]:
    """Return the prose that comes before the question or the answer.

    What follows the answer, or holds it, is more likely the working, which must not reach a prompt.
    """
    order = leaves(finder.top)
    ends = [order.index(column) for column in (question, *answers) if column in order]
    return [
        column
        for column in _unused_prose(finder, question)
        if column in order[: max(ends[:2], default=0) if answers else None] and column.variety > 0.1
        if not any(_holds(column, answer) for answer in answers)
    ]


def _unused_prose(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    return [
        column
        for column in finder.free(leaves(finder.top))
        if not names.NO_INPUT.search(names.plain(column.path)) and column.is_prose
        if not _holds(column, question)
    ]


def _holds(column: SampledColumn, other: SampledColumn) -> bool:
    """Tell whether, in most rows, one column's text has the other's in it."""

    def found(part: str, whole: str) -> bool:
        return part in whole and bool(part and re.search(rf"(?<!\w){re.escape(part[:200])}", whole))

    pairs = ((as_text(cell(row, other.path)), as_text(cell(row, column.path))) for row in column.sample)
    return 2 * sum(found(part.strip().removesuffix(".0"), whole) for part, whole in pairs) > len(
        column.sample
    )
