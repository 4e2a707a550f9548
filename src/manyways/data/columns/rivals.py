"""Refuse a detected column if another could fill its role, since a name alone does not settle that."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from manyways.answers import final_answers
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.columns.finder import ColumnFinder, SampledColumn, cell, leaves
from manyways.data.names import plain
from manyways.data.options import Columns
from manyways.data.readers.values import as_text, flattened

logger = logging.getLogger(__name__)

_REVIEWED = re.compile(
    "(?:accept|approve?|reject|decline?|ignore?|skipp?|confirm)(?:ed)?|(?:in)?correct|wrong"
)
_YES_OR_NO = frozenset({"yes", "no", "true", "false"})
_REJECTED = re.compile("reject|declin|incorrect|wrong|no$|false$|0$")
_REVIEW_COLUMN = re.compile("(?:is|was)?(?:accept|approve|correct|valid|agree|confirm|verdict|right|ok)e?d?")
_GOLD = re.compile("gold|truth|true|expected|correct|final")
_CLASS = re.compile("label|target|class|categor|intent|topic|sentiment|emotion|queue|team|tag|gold")
_SUGGESTION = re.compile("suggest|candidate|propos")


def names_of_numbers(finder: ColumnFinder, answer: SampledColumn) -> SampledColumn | None:
    """Take the column that has one name for each of the answer's class numbers, as `label_text` may."""
    stem = plain(answer.name).rstrip("s")
    if not (_is_numeric(answer) and _CLASS.search(stem)):
        return None
    for column in finder.free(answer.siblings or finder.top):
        name = plain(column.name)
        if column.children or not column.items or not all(re.search(r"[^\W\d]", i) for i in column.items):
            continue
        # The first rows of a sorted file have one class, so all rows have to confirm what those suggest.
        matches = _is_one_to_one(_pairs(answer, column, answer.sample))
        pairs = _pairs(answer, column, (row.values for row in finder.rows.read())) if matches else Counter()
        matches, recur = len(pairs) > 1 and _is_one_to_one(pairs), 2 * len(pairs) <= pairs.total()
        if matches and (name.startswith(stem) or (recur and _CLASS.search(name))):
            logger.warning(
                "The column %r names the numbers in %r, so it is read as the answer. To keep the numbers, "
                "pass %s.",
                *(column.path, answer.path, option("answer_column", answer.path)),
            )
            return finder.take(column)
        if (matches and recur and column.may_be_answer) or re.fullmatch(f"{stem}s?(?:text|name)s?", name):
            raise finder.ambiguous([column, answer], "answer")
    return None


def check_answer(finder: ColumnFinder, question: SampledColumn, answer: SampledColumn) -> None:
    """Refuse an answer column that may be a status, a reply, a verdict, or one class of several."""
    free = [c for c in finder.free([*finder.top, *question.siblings]) if c.values and not c.is_prose]
    free = [c for c in free if not (answer.within(c) or question.within(c))]
    others = [c for c in free if c.items.isdisjoint(answer.items) and plain(c.name) not in names.ALIASES]
    if _never_varies(finder, answer):
        rivals = [c for c in others if c.may_be_class or _names_a_class(c) or _has_lists(c)]
    elif _is_review(answer) or (answer.items and answer.items <= _YES_OR_NO):
        rivals = _judged(others, question, answer)
        if rivals and not any(map(_has_lists, rivals)):
            raise _verdict_or_answer(finder, answer, rivals[0])
    elif answer.is_prose:
        texts = list(map(as_text, answer.values))
        is_reply = final_answers(texts) == texts and (_is_document(question) or not _is_sure(answer))
        rivals = [c for c in others if _names_a_class(c) or (is_reply and c.may_be_class)]
    else:
        # Beside a model's predictions, a column such as `is_correct` grades those.
        has_predictions = any(not c.items.isdisjoint(answer.items) for c in free)
        verdict = next(filter(_rejects_some, others), None)
        if verdict and answer.recurs and not has_predictions and not _GOLD.search(plain(answer.name)):
            raise _verdict_or_answer(finder, verdict, answer)
        rivals = [c for c in others if _is_document(question) and _is_other_class(c, answer)]
    if rivals:
        raise finder.ambiguous([answer, *rivals], "answer")


def check_inputs(
    finder: ColumnFinder, given: Columns, question: SampledColumn, answers: Sequence[SampledColumn]
) -> None:
    """Check the question and the unused columns against the answer, once that is known."""
    if len(answers) != 1:
        return
    [answer] = answers
    if not given.question:
        _check_question(finder, question, answer)
    free = finder.free(finder.top) if given.answer and not given.saved else []
    for column in _judged(free, question, answer) if _is_review(answer) and not given.context else ():
        logger.warning(
            "The model will not see %r. If the answers are verdicts on it, pass %s.",
            *(column.path, option("context_column", column.path)),
        )
    for column in (c for c in free if _is_review(c) and _rejects_some(c) and not _is_review(answer)):
        logger.warning(
            "The column %r rejects some rows. If that makes their %r wrong, correct or remove them.",
            *(column.path, answer.path),
        )


def _check_question(finder: ColumnFinder, question: SampledColumn, answer: SampledColumn) -> None:
    """Refuse a text that may have been written after the answer was known, if another could be the question.

    A ticket's `comment` is such a text, but a review's is not. So it takes two signs.
    """
    order = leaves(finder.top)

    def position(column: SampledColumn) -> int:
        return next((n for n, leaf in enumerate(order) if leaf.within(column)), 0)

    for other in finder.free(order) if names.rank(question.name, names.QUESTION[:3]) is None else ():
        name = plain(other.name)
        is_heading = name in names.HEADING | {"summary"}
        is_text = other.is_prose or ((is_heading or name == "description") and other.variety > 0.5)
        if not (is_text and names.may_be_input(other.name)) or name in names.ALWAYS_CONTEXT:
            continue
        signs = (
            question.names_class(answer) and not other.names_class(answer),
            position(other) < position(answer) < position(question) and not _is_numeric(answer),
            not names.may_be_input(question.name),
            other.is_prose and not is_heading,
        )
        if sum(signs) > 1:
            raise finder.ambiguous([other, question], "question")


def check_context(
    finder: ColumnFinder, context: Sequence[SampledColumn], question: SampledColumn, answer: SampledColumn
) -> None:
    """Refuse a column that is named like context and states each row's class, where the question does not."""
    for column in context:
        is_passage = plain(column.name) in names.ALWAYS_CONTEXT or not _is_document(question)
        if not is_passage and column.names_class(answer) and not question.names_class(answer):
            raise InputError(
                f"In {finder.rows.name}, the column {column.path!r} names the answer in nearly every row. "
                f"Pass {option('context_column', 'none')} to leave it out, or "
                f"{option('context_column', column.path)} if new questions will have it too."
            )


def gives_away(column: SampledColumn, answer: SampledColumn) -> bool:
    """Tell whether a column names each row's class, or has a stock text for it."""
    return column.names_class(answer) or (answer.recurs and column.recurs and _determines(column, answer))


def _pairs(
    first: SampledColumn, second: SampledColumn, rows: Iterable[Mapping[str, Any]]
) -> Counter[tuple[str, str]]:
    """Count the values that two columns have side by side, without case."""

    def text(row: Mapping[str, Any], column: SampledColumn) -> str:
        return as_text(cell(row, column.path)).strip().casefold().removesuffix(".0")

    return Counter((text(row, first), text(row, second)) for row in rows)


def _is_one_to_one(pairs: Collection[tuple[str, str]]) -> bool:
    return len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs})


def _determines(column: SampledColumn, other: SampledColumn) -> bool:
    """Tell whether each value in `column` always goes with the same value in `other`."""
    pairs = _pairs(column, other, column.sample)
    return len(pairs) == len({value for value, _ in pairs})


def _is_numeric(column: SampledColumn) -> bool:
    return bool(column.items) and all(re.fullmatch(r"-?\d+(?:\.0)?", item) for item in column.items)


def _never_varies(finder: ColumnFinder, column: SampledColumn) -> bool:
    """Tell whether all rows have one value, and not just the first rows of a sorted file."""
    if len(column.items) != 1 or len(column.values) < 3:
        return False
    first = as_text(column.values[0])
    return all(as_text(cell(row.values, column.path)) == first for row in finder.rows.read())


def _is_document(question: SampledColumn) -> bool:
    return names.is_document_name(question.name)


def _is_sure(column: SampledColumn) -> bool:
    """Tell whether a column has a name such as `answer` or `label`, and not one such as `output`."""
    return names.rank(column.name, names.ANSWER[:4]) is not None or plain(column.name).endswith("label")


def _is_other_class(column: SampledColumn, answer: SampledColumn) -> bool:
    """Tell whether a column classifies the rows in another way, under a name as likely as the answer's."""
    if not (_names_a_class(column) and column.recurs):
        return False
    is_class = answer.recurs and not names.OUTPUT.search(plain(answer.name))
    if is_class and (_determines(column, answer) or _determines(answer, column)):
        return False  # the same classes, only coarser or finer
    return not _is_sure(answer) or (answer.recurs and _is_sure(column))


def _names_a_class(column: SampledColumn) -> bool:
    is_named = names.rank(column.name, names.ANSWER) is not None or names.LONG_ANSWER.fullmatch(
        plain(column.name)
    )
    return bool(is_named) and not column.children and not names.OUTPUT.search(plain(column.name))


def _has_lists(column: SampledColumn) -> bool:
    return any(flattened(value) != [value] for value in column.values)


def _is_review(column: SampledColumn) -> bool:
    return bool(column.items) and all(map(_REVIEWED.fullmatch, column.items))


def _rejects_some(column: SampledColumn) -> bool:
    is_flag = _REVIEW_COLUMN.fullmatch(plain(column.name)) and column.items <= _YES_OR_NO | {"0", "1"}
    return bool(is_flag or _is_review(column)) and any(map(_REJECTED.match, column.items))


def _judged(
    columns: Sequence[SampledColumn], question: SampledColumn, verdict: SampledColumn
) -> list[SampledColumn]:
    """Return the columns that a verdict such as `accept` or `yes` may be about."""
    # A yes or no is about the question itself, if that asks something or the column's name says what.
    asks = 2 * sum("?" in as_text(value) for value in question.values) > len(question.values)
    is_document = names.rank(question.name, names.QUESTION[:3]) is None and not asks
    is_open = _is_review(verdict) or (is_document and plain(verdict.name) == "answer")
    return [
        column
        for column in columns
        if not (_is_review(column) or (column.recurs and _determines(verdict, column)))
        if _names_a_class(column)
        or _SUGGESTION.search(plain(column.name))
        or (is_open and (column.may_be_class or (_has_lists(column) and column.may_be_answer)))
    ]


def _verdict_or_answer(finder: ColumnFinder, verdict: SampledColumn, judged: SampledColumn) -> InputError:
    return InputError(
        f"In {finder.rows.name}, the column {verdict.path!r} may be a verdict on {judged.path!r}. To predict "
        f"that verdict, pass {option('answer_column', verdict.path)} and "
        f"{option('context_column', judged.path)}. Otherwise name the column of right answers with "
        f"{option('answer_column')} alone."
    )
