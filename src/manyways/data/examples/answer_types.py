"""Give a column of gold answers its type, and check that the type reads each of them."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from manyways import answers
from manyways.answers import GoldColumn
from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Question
from manyways.data.examples.conventions import Place, settle, warn_of_date_serials
from manyways.data.readers.values import excerpt

_log = logging.getLogger(__name__)

_MOST_LABELS = 1_000
_NUMBER = re.compile(r"-?(?:\d{1,15}|\d{1,3}(?:,\d{3})+)(?:\.\d{1,15})?")
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
"""If $2.50 can be read, so can $3.70. Zero stays apart, as it cannot divide."""
_MORE_THAN_A_NUMBER = re.compile(r"^[^\W\d_]{4}.*\d|\d(?:[-–]|, | (?:or|and|to) |\.\d+\.(?!\d{3}))\d")
_CLASS_COLUMN = re.compile(
    "label|class|categor|queue|intent|sentiment|topic|department|team|priority|rout(?:e|ing)|group|severity|"
    "emotion|type$",
    re.I,
)
_ASKS_FOR_A_FACT = re.compile(
    r"(?:\w+ )?(?:who|what|which|where|when)\b(?!.*\b(?:I|my|me|we|our|you|your)\b)", re.I
)


def read_column(
    name: str,
    golds: Sequence[str],
    kind: AnswerType | None,
    questions: Sequence[Question],
    place: Place,
    *,
    check: bool,
) -> GoldColumn:
    """Infer the type unless it is given. With `check`, refuse an answer that the type cannot read.

    `golds` are blank where a row has no answer.
    """
    if not any(golds):
        lettered = all(q.choices or answers.options_in(q.text) for q in questions[:200])
        return GoldColumn(kind or ("choice" if lettered else "text"), tuple(golds))
    texts, has_choices = [q.text for q in questions], all(q.choices for q in questions)
    column = answers.read_golds(golds, kind, questions=texts, has_choices=has_choices)
    if kind is None and _are_classes(name, golds, column.answer_type, questions):
        return answers.read_golds(golds, "label")
    if kind is None and column.answer_type == "label" and not _CLASS_COLUMN.search(name):
        column = _unless_facts(name, column, texts)
    if not check:
        return replace(column, answers=tuple(golds))
    if kind is None:
        _warn_of_odd_answers(column, place)
    warn_of_date_serials(column.answers, column.answer_type, name, questions, place)
    column = replace(column, answers=tuple(settle(column.answers, column.answer_type, place)))
    _check(column, questions, place)
    return column


def _are_classes(name: str, golds: Sequence[str], kind: AnswerType, questions: Sequence[Question]) -> bool:
    """Tell whether a column is named as classes are, and its values recur.

    They may then be numbers, letters that stand for no options, or names such as "Billing | EU".
    """
    if kind in ("yes_no", "date", "label") or not _CLASS_COLUMN.search(name):
        return False
    counts = Counter(gold.casefold() for gold in golds if gold)
    if kind == "choice" and any(q.choices or re.search(r"\bB[).:]", q.text) for q in questions[:200]):
        return False
    if kind == "list":  # of several classes a row, each also stands alone somewhere
        items = {item.strip() for gold in counts for item in re.split("[|,;]", gold) if item != gold}
        if name.lower().endswith("s") or not items.isdisjoint(counts):
            return False
    once = sum(count == 1 for count in counts.values())
    return 1 < len(counts) <= _MOST_LABELS and once <= counts.total() / 2


def _unless_facts(name: str, column: GoldColumn, questions: Sequence[str]) -> GoldColumn:
    """Read recurring answers as text if the questions ask for facts of several kinds.

    Labels are listed in the prompt, which would give such answers away.
    """
    sample = questions[:2_000]
    openings = Counter(tuple(text.lower().split()[:3]) for text in sample if _ASKS_FOR_A_FACT.match(text))
    if 2 * openings.total() <= len(sample):
        return column
    is_quiz = 2 * max(openings.values()) <= len(sample) and not any("_" in label for label in column.labels)
    _log.warning(
        "The answers in %r recur, and are read as %s. If that is wrong, pass --answer-type %s.",
        *(name, *(("free text", "label") if is_quiz else ("labels, which the prompt lists", "text"))),
    )
    return GoldColumn("text", column.answers) if is_quiz else column


def _warn_of_odd_answers(column: GoldColumn, place: Place) -> None:
    kind, golds = column.answer_type, column.answers
    odd = [n for n, gold in enumerate(golds) if kind == "text" and gold and not _NUMBER.fullmatch(gold)]
    if 0 < len(odd) <= sum(map(bool, golds)) / 4:
        _log.warning(
            "%s: %s is not a number, though most answers are, so all are compared as text. "
            "Correct it, or confirm with --answer-type text.",
            *(place(odd[0]), excerpt(golds[odd[0]])),
        )
    if kind == "number" and (odd := [n for n, gold in enumerate(golds) if _MORE_THAN_A_NUMBER.search(gold)]):
        _log.warning(
            "%s: %s is compared as a single number, as the other answers are numbers. "
            "Correct it, or pass --answer-type text.",
            *(place(odd[0]), excerpt(golds[odd[0]])),
        )


def _check(column: GoldColumn, questions: Sequence[Question], place: Place) -> None:
    kind = column.answer_type
    if kind in ("math", "label"):  # any can be compared, and parsing each expression is slow
        return
    readable = {""}
    for index, (question, gold) in enumerate(zip(questions, column.answers, strict=True)):
        shape = gold.translate(_DIGITS_ALIKE) if kind == "number" else gold
        if shape in readable:
            continue
        choices = question.choices or answers.options_in(question.text) if kind == "choice" else None
        if not answers.is_readable(gold, kind, choices or None):
            fix = "Correct it, or choose another type with --answer-type."
            if kind == "text":
                fix = "Give a short answer that has a word or a number in it, and is no refusal."
            raise InputError(
                f"{place(index)}: the answer {excerpt(gold)} cannot be read as the type {kind}. {fix}"
            )
        readable.add(shape)
