"""Infer the type of each column of gold answers, and check that each answer can be read as that type."""

import datetime
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from manyways import answers
from manyways.answers import GoldColumn
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerType, Question
from manyways.data.examples import wording
from manyways.data.examples.column import EMPTY_LIST, AnswerColumn
from manyways.data.examples.conventions import DIGITS_ALIKE, FileLocale, settle
from manyways.data.examples.labels import names_classes, warn_of_open_classes, with_labels
from manyways.data.readers.values import excerpt

logger = logging.getLogger(__name__)

_NUMBER = re.compile(r"-?(?:\d{1,15}|\d{1,3}(?:,\d{3})+)(?:\.\d{1,15})?")
_PADDED = re.compile(r"0\d\d?")
_INLINE_LATEX = re.compile(r"\$[^\s$](?:[^$]*[^\s$])?\$|\\\(")
_ACCOUNTANTS_NEGATIVE = re.compile(r"^\(([\d,.]+)\)$|^([\d,.]+)-$")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_MORE_THAN_A_NUMBER = re.compile(r"^[^\W\d_]{4}.*\d|\d(?:[-–]|, | (?:or|and|to) |\.\d+\.(?!\d{3}))\d")
_DATE_COLUMN = re.compile(
    r"date(?!d|s)|datum|fecha|(?:^|[\W_])(?:due|deadline|dob)(?:$|[\W_])", re.IGNORECASE
)
_ASKS_FOR_A_DATE = re.compile(r"^when\b|\bdate\b|\b(?:what|which) day\b", re.IGNORECASE)
_SERIAL = re.compile(r"[1-6]\d{4}(?:\.0+)?")
_EXCEL_EPOCH = datetime.date(1899, 12, 30)

Place = Callable[[int], str]


def read_columns(
    columns: Sequence[AnswerColumn], locale: FileLocale, *, check: bool
) -> tuple[list[GoldColumn], str | None]:
    """Read the gold answers of one file, and return them with the locale to read replies by.

    With `check`, an answer that its type cannot read is refused, and doubtful ones get a warning.
    """
    named = locale.given or locale.saved
    found = [_read_column(column, named, check=check) for column in columns]
    if not check:
        return found, named
    found, named = settle(columns, found, locale)
    for column, typed in zip(columns, found, strict=True):
        _check(typed, column.questions, column.place)
    return found, named


def _read_column(column: AnswerColumn, locale: str | None, *, check: bool) -> GoldColumn:
    """Read one column, and infer its type unless that is given."""
    name, kind, questions, place = column.name, column.kind, column.questions, column.place
    if not any(column.golds):
        lettered = not column.is_field and all(
            q.choices or answers.options_in(q.text) for q in questions[:200]
        )
        blank = GoldColumn(kind or ("choice" if lettered else "text"), tuple(column.golds))
        return with_labels(column, blank) if column.declared else blank
    golds = _plain_numbers(column.golds, place) if kind in (None, "number") else column.golds
    has_choices = not column.is_field and all(q.choices for q in questions)
    padded = set(filter(_PADDED.fullmatch, golds))
    computed = bool(padded) and not column.is_field and wording.are_calculations(questions, padded)
    found = answers.read_golds(
        golds,
        kind or ("list" if (column.has_lists or EMPTY_LIST in golds) and not has_choices else None),
        has_choices=has_choices,
        zero_padded=computed,
        locale=locale,
        is_field=column.is_field,
    )
    found = found if has_choices and not column.declared else with_labels(column, found)
    if _is_quiz(column, found):
        if check:
            raise InputError(
                f"The answers in {name!r} recur, but the questions look like a quiz. Pass "
                f"{option('answer_type', 'label')} to list the answers in the prompt, or "
                f"{option('answer_type', 'text')} if that would give them away."
            )
        found = GoldColumn("text", found.answers)
    if not check:
        return found if found.labels else replace(found, answers=tuple(golds))
    if found.labels:
        return found
    warn_of_open_classes(column, found)
    if kind is None and not column.is_field:
        if (
            computed
            and found.answer_type == "number"
            and not (column.are_math_problems or _have_latex(questions))
        ):
            first = golds.index(min(padded))
            raise InputError(
                f"{place(first)}: {golds[first]} could be a number or a code. Pass "
                f"{option('answer_type', 'number')}, or {option('answer_type', 'text')} if its zeros count."
            )
        _warn_of_odd_answers(found, place)
        _warn_of_other_type(name, found, place)
    _warn_of_date_serials(found.answers, found.answer_type, name, questions, place)
    if found.answer_type == "date":
        return replace(found, answers=tuple(_from_serial(gold) or gold for gold in found.answers))
    if found.answer_type == "number":  # tables store whole numbers as floats
        return replace(found, answers=tuple(gold.removesuffix(".0") for gold in found.answers))
    return found


def _plain_numbers(golds: Sequence[str], place: Place) -> Sequence[str]:
    """Normalise full-width digits and negatives written as (7) or 7-, if the other answers are numbers."""
    odd = {n: gold for n, gold in enumerate(golds) if gold and not _NUMBER.fullmatch(gold)}
    if not 0 < 2 * len(odd) <= len(golds):
        return golds
    plain = {n: _ACCOUNTANTS_NEGATIVE.sub(r"-\1\2", gold.translate(_FULL_WIDTH)) for n, gold in odd.items()}
    if not all(map(_NUMBER.fullmatch, plain.values())):
        return golds
    first = next(iter(odd))
    logger.warning(
        "%s: %s is read as %s, as the other answers are numbers.", place(first), odd[first], plain[first]
    )
    return [plain.get(n, gold) for n, gold in enumerate(golds)]


def _is_quiz(column: AnswerColumn, found: GoldColumn) -> bool:
    """Tell whether answers that recur may be facts, which a list of labels in the prompt would give away."""
    if not found.labels_inferred or found.answer_type != "label" or column.is_field:
        return False
    are_classes = any("_" in label or label.isdecimal() for label in found.labels)
    return not (are_classes or names_classes(column.name)) and wording.is_quiz(column.questions)


def _have_latex(questions: Sequence[Question]) -> bool:
    return 2 * sum(bool(_INLINE_LATEX.search(question.text)) for question in questions) > len(questions)


def _warn_of_other_type(name: str, column: GoldColumn, place: Place) -> None:
    """Say which type was inferred where the answers fit another as well, and how to choose that one."""
    kind, golds = column.answer_type, column.answers
    if names_classes(name):
        return
    padded = next((n for n, gold in enumerate(golds) if _PADDED.fullmatch(gold)), None)
    if kind != "number" and padded is not None and answers.infer_type(golds, zero_padded=True) == "number":
        logger.warning(
            "%s: %s is read as a code, so its leading zeros count. If it is a number, pass %s.",
            *(place(padded), golds[padded], option("answer_type", "number")),
        )
    elif kind == "list" and (barred := _few_with_bars(golds)) and not name.lower().endswith("s"):
        logger.warning(
            "%s: %s is read as a list of items in any order, and so are the other answers. If it is one "
            "text, pass %s.",
            *(place(barred[0]), excerpt(golds[barred[0]]), option("answer_type", "text")),
        )


def _few_with_bars(golds: Sequence[str]) -> list[int]:
    """Return the indices of the answers that hold a `|`, unless most do."""
    barred = [n for n, gold in enumerate(golds) if "|" in gold]
    return barred if 2 * len(barred) < len(golds) else []


def _warn_of_odd_answers(column: GoldColumn, place: Place) -> None:
    kind, golds = column.answer_type, column.answers
    if len(golds) > 2 and len(set(golds)) == 1:
        logger.warning(
            f"Every answer is %s. If the answers are elsewhere, pass {option('answer_column')}.",
            excerpt(golds[0]),
        )
    odd = [n for n, gold in enumerate(golds) if kind == "text" and gold and not _NUMBER.fullmatch(gold)]
    if 0 < len(odd) <= sum(map(bool, golds)) / 4:
        logger.warning(
            "%s: %s is not a number, though most answers are, so all are compared as text. Correct it, or "
            f"confirm with {option('answer_type', 'text')}.",
            *(place(odd[0]), excerpt(golds[odd[0]])),
        )
    if kind == "number" and (odd := [n for n, gold in enumerate(golds) if _MORE_THAN_A_NUMBER.search(gold)]):
        logger.warning(
            "%s: %s is compared as a single number, as the other answers are numbers. Correct it, or pass "
            f"{option('answer_type', 'text')}.",
            *(place(odd[0]), excerpt(golds[odd[0]])),
        )


def _check(column: GoldColumn, questions: Sequence[Question], place: Place) -> None:
    kind = column.answer_type
    if kind in ("math", "label") or column.labels:  # any can be compared, and parsing each expression is slow
        return
    readable = {"", EMPTY_LIST} if kind == "list" else {""}
    for index, (question, gold) in enumerate(zip(questions, column.answers, strict=True)):
        shape = gold.translate(DIGITS_ALIKE) if kind == "number" else gold
        if shape in readable:
            continue
        choices = question.choices or answers.options_in(question.text) if kind == "choice" else None
        if not answers.is_readable(gold, kind, choices or None):
            fix = f"Correct it, or choose another type with {option('answer_type')}."
            if kind == "text":
                fix = "Give a short answer that has a word or a number in it, and does not read as a refusal."
            raise InputError(
                f"{place(index)}: the answer {excerpt(gold)} cannot be read as the type {kind}. {fix}"
            )
        readable.add(shape)


def _warn_of_date_serials(
    golds: Sequence[str], kind: AnswerType, column: str, questions: Sequence[Question], place: Place
) -> None:
    """Warn of numbers such as 45293 where dates are expected, since Excel stores dates that way."""
    serials = [n for n, gold in enumerate(golds) if _SERIAL.fullmatch(gold)]
    if not serials:
        return
    others = [gold for gold in golds if gold and not _SERIAL.fullmatch(gold)]
    asked = (bool(_ASKS_FOR_A_DATE.search(questions[n].text)) for n in serials)
    among_dates = answers.infer_type(others) == "date" if others else 2 * sum(asked) > len(serials)
    if kind == "date" or among_dates or _DATE_COLUMN.search(column):
        first = golds[serials[0]]
        advice = (
            "It is read as that date." if kind == "date" else f"If so, pass {option('answer_type', 'date')}."
        )
        logger.warning(
            "%s: %s looks like Excel's serial number for the date %s. %s",
            *(place(serials[0]), first, _from_serial(first), advice),
        )


def _from_serial(gold: str) -> str | None:
    """Return the date that Excel means by a number, between 1927 and 2091."""
    return (_EXCEL_EPOCH + datetime.timedelta(float(gold))).isoformat() if _SERIAL.fullmatch(gold) else None
