"""Find the columns to show with the question, and warn of any text that the model will not see."""

import logging
from collections.abc import Sequence

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.columns.finder import ColumnFinder, SampledColumn, leaves
from manyways.data.readers.rows import SAMPLE_ROWS, listed

logger = logging.getLogger(__name__)

_LEAST_VARIETY = 0.1
"""Distinct values per row. A column with fewer is a category with long names, and not context."""


def find_context(
    finder: ColumnFinder, question: SampledColumn, answers: Sequence[SampledColumn], *, needed: bool
) -> list[SampledColumn]:
    """Take the columns to show before the question: by their names, or else by their position.

    `needed` is true for a program that was compiled with a context.
    """
    found = _by_name(finder, question)
    for column in found if len(answers) == 1 and names.is_document_name(question.name) else ():
        is_passage = names.plain(column.name) in names.ALWAYS_CONTEXT
        if not is_passage and column.gives_away(answers[0]) and not question.gives_away(answers[0]):
            raise InputError(
                f"In {finder.rows.name}, the column {column.path!r} names the answer in nearly every row. "
                f"Pass {option('context_column', 'none')} to leave it out, or "
                f"{option('context_column', column.path)} if new questions will have it too."
            )
    if not found:
        found = _by_place(finder, question, answers, needed=needed)
        for column in found:
            logger.warning(
                "The column %r is shown with each question. To leave it out, pass "
                f"{option('context_column', 'none')}.",
                column.path,
            )
    for column in found:
        finder.take(column)
    if unused := [column.path for column in _unused_prose(finder, question)]:
        logger.warning(
            f"The model will not see %s. To show a column, name it with {option('context_column')}.",
            listed(unused),
        )
    return found


def warn_of_unused_context(
    finder: ColumnFinder, question: SampledColumn, given: Sequence[SampledColumn] | None, known: Sequence[str]
) -> None:
    """Warn of text that a compiled program has no input for, unless its compile left that out too."""
    text = [*_by_name(finder, question), *_unused_prose(finder, question)]
    found = [column for column in text if not column.is_among(known)] if given is None else given
    for path in dict.fromkeys(column.path for column in found):
        logger.warning("The column %r is not among the program's inputs, so the model will not see it.", path)


def _by_name(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Return the columns that are named like context, and the question's siblings in an object of inputs."""
    usual = names.CONTEXT if names.is_question_name(question.name) else names.CONTEXT | names.HEADING
    inputs = (
        question.siblings if question.parent and names.plain(question.parent.name) in names.GROUPS else []
    )
    if any(column.name.startswith("__expected") for column in finder.top):  # promptfoo's variables
        inputs = [column for column in finder.top if not column.name.startswith("__")]
    found = []
    for column in finder.free([*finder.top, *question.siblings]):
        name, parts = names.plain(column.name), leaves([column])
        if finder.free(parts) != parts:
            continue
        if name in names.ALWAYS_CONTEXT or (name, names.plain(question.name)) == ("input", "instruction"):
            found.append(column)
        elif name in usual or (column in inputs and not names.WORKING.search(name)):
            # An empty column may be filled further down.
            found += [
                p for p in parts if (p.values or len(p.sample) == SAMPLE_ROWS) and not p.contains(question)
            ]
    return found


def _by_place(
    finder: ColumnFinder, question: SampledColumn, answers: Sequence[SampledColumn], *, needed: bool
) -> list[SampledColumn]:
    """Return the columns of sentences that come before the question, or else before the answer.

    A column that follows the answer, or contains it, is probably a worked solution, which must not leak into
    the prompt. If no answer was found, a column after the question may be the answer.
    """
    order = leaves(finder.top)
    prose = [
        column
        for column in _unused_prose(finder, question)
        if column.variety > _LEAST_VARIETY and not names.UNSURE_INPUT.search(names.plain(column.path))
        if not any(column.contains(answer) or column.gives_away(answer) for answer in answers)
        if not any(answer.recurs and column.recurs and column.determines(answer) for answer in answers)
    ]

    def before(end: SampledColumn) -> list[SampledColumn]:
        position = next((n for n, column in enumerate(order) if column.within(end)), 0)
        return [column for column in order[:position] if column in prose]

    return before(question) or (before(answers[0]) if answers else prose if needed else [])


def _unused_prose(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    return [
        column
        for column in finder.free(leaves(finder.top))
        if names.may_be_input(column.path) and column.is_prose and not column.contains(question)
    ]
