"""Infer the type of a column of gold answers, and check that each answer can be read as that type.

Ambiguous answers such as 02/01/2024 and 25.000 are resolved here too, from the rest of their column.
"""

import datetime
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from manyways import answers
from manyways.answers import GoldColumn
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerType, Question
from manyways.data.examples import wording
from manyways.data.readers.values import excerpt

logger = logging.getLogger(__name__)

_MOST_LABELS = 1_000
_NUMBER = re.compile(r"-?(?:\d{1,15}|\d{1,3}(?:,\d{3})+)(?:\.\d{1,15})?")
_PADDED = re.compile(r"0\d\d?")
_INLINE_LATEX = re.compile(r"\$[^\s$](?:[^$]*[^\s$])?\$|\\\(")
_ACCOUNTANTS_NEGATIVE = re.compile(r"^\(([\d,.]+)\)$|^([\d,.]+)-$")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
"""Numbers of one shape are checked once: if $2.50 is readable, so is $3.70. But 1/0 is not like 1/2."""
_MORE_THAN_A_NUMBER = re.compile(r"^[^\W\d_]{4}.*\d|\d(?:[-–]|, | (?:or|and|to) |\.\d+\.(?!\d{3}))\d")
_CLASS_COLUMN = re.compile(
    "label|class|categor|queue|intent|sentiment|topic|department|team|priority|rout(?:e|ing)|group|severity|"
    "emotion|type$",
    re.I,
)


_SLASHED_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})")
_EITHER_WAY = re.compile(r"[-−]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(
    r"[-−]?(?:\d{1,3}(?:\.\d{3})+,\d+|\d+,(?:\d\d?|\d{4,})|0,\d+|\d{1,3}(?:\.\d{3}){2,})"
)
_DECIMAL_POINT = re.compile(
    r"[-−]?(?:\d{1,3}(?:,\d{3})+\.\d+|\d+\.(?:\d\d?|\d{4,})|0\.\d+|\d{1,3}(?:,\d{3}){2,})"
)
_DATE_COLUMN = re.compile(
    r"date(?!d|s)|datum|fecha|(?:^|[\W_])(?:due|deadline|dob)(?:$|[\W_])", re.IGNORECASE
)
_ASKS_FOR_A_DATE = re.compile(r"^when\b|\bdate\b|\b(?:what|which) day\b", re.IGNORECASE)
_EXCEL_EPOCH = datetime.date(1899, 12, 30)

Place = Callable[[int], str]


def read_column(
    name: str,
    golds: Sequence[str],
    kind: AnswerType | None,
    questions: Sequence[Question],
    place: Place,
    *,
    check: bool,
    are_math_problems: bool = False,
) -> GoldColumn:
    """Read one column of gold answers, and infer their type unless `kind` gives it.

    Args:
        golds: One answer for each question, blank where a row has none.
        place: Names the file and the row at an index, for messages.
        check: Refuse an answer that the type cannot read, and warn of doubtful ones.
        are_math_problems: Whether the layout says so, in which case `064` may be the number 64.
    """
    if not any(golds):
        lettered = all(q.choices or answers.options_in(q.text) for q in questions[:200])
        return GoldColumn(kind or ("choice" if lettered else "text"), tuple(golds))
    golds = _plain_numbers(golds, place) if kind in (None, "number") else golds
    has_choices = all(q.choices for q in questions)
    padded = set(filter(_PADDED.fullmatch, golds))
    computed = bool(padded) and wording.are_calculations(questions, padded)
    column = answers.read_golds(golds, kind, has_choices=has_choices, zero_padded=computed)
    if kind is None and _are_classes(name, golds, column.answer_type, questions):
        return answers.read_golds(golds, "label")
    if kind is None and _is_quiz(name, column, questions):
        if check:
            raise InputError(
                f"The answers in {name!r} recur, but the questions look like a quiz. Pass "
                f"{option('answer_type', 'label')} to list the answers in the prompt, or "
                f"{option('answer_type', 'text')} if that would give them away."
            )
        column = GoldColumn("text", column.answers)
    if not check:
        return replace(column, answers=tuple(golds))
    if kind is None:
        if computed and column.answer_type == "number" and not (are_math_problems or _have_latex(questions)):
            first = golds.index(min(padded))
            raise InputError(
                f"{place(first)}: {golds[first]} could be a number or a code. Pass "
                f"{option('answer_type', 'number')}, or {option('answer_type', 'text')} if its zeros count."
            )
        _warn_of_odd_answers(column, place)
        _warn_of_other_type(name, column, questions, place)
    _warn_of_date_serials(column.answers, column.answer_type, name, questions, place)
    column = replace(column, answers=tuple(_disambiguate(column.answers, column.answer_type, place)))
    _check(column, questions, place)
    return column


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


def _are_classes(name: str, golds: Sequence[str], kind: AnswerType, questions: Sequence[Question]) -> bool:
    """Tell whether a column has a name such as `label` or `category`, and its values recur.

    They are then labels even if they look like numbers, options' letters or lists ("Billing | EU").
    """
    if kind in ("yes_no", "date", "label") or not names_classes(name):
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


def _is_quiz(name: str, column: GoldColumn, questions: Sequence[Question]) -> bool:
    """Tell whether answers that recur may be facts, which a list of labels in the prompt would give away."""
    if column.answer_type != "label" or names_classes(name) or any("_" in label for label in column.labels):
        return False
    return wording.is_quiz(questions)


def _have_latex(questions: Sequence[Question]) -> bool:
    return 2 * sum(bool(_INLINE_LATEX.search(question.text)) for question in questions) > len(questions)


def names_classes(column: str) -> bool:
    """Tell whether a column has a name such as `label` or `category`."""
    return _CLASS_COLUMN.search(column) is not None


def _warn_of_other_type(name: str, column: GoldColumn, questions: Sequence[Question], place: Place) -> None:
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
    elif kind == "label" and 2 * sum(q.text.endswith(("?", "？")) for q in questions) > len(questions):
        logger.warning(
            "The answers in %r recur, so they are read as labels, and the prompt lists them all. If that "
            "gives the answers away, pass %s.",
            *(name, option("answer_type", "text")),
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
    if kind in ("math", "label"):  # any can be compared, and parsing each expression is slow
        return
    readable = {""}
    for index, (question, gold) in enumerate(zip(questions, column.answers, strict=True)):
        shape = gold.translate(_DIGITS_ALIKE) if kind == "number" else gold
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


def _disambiguate(golds: Sequence[str], kind: AnswerType, place: Place) -> list[str]:
    """Rewrite the dates and numbers that would be misread without the rest of their column."""
    if kind == "date":
        return _disambiguate_dates([_from_serial(gold) or gold for gold in golds], place)
    if kind != "number":
        return list(golds)
    # Tables store whole numbers as floats.
    return [gold.removesuffix(".0") for gold in _disambiguate_numbers(golds, place)]


def _warn_of_date_serials(
    golds: Sequence[str], kind: AnswerType, column: str, questions: Sequence[Question], place: Place
) -> None:
    """Warn of numbers such as 45293 where dates are expected, since Excel stores dates that way."""
    serials = [n for n, gold in enumerate(golds) if _from_serial(gold)]
    if not serials:
        return
    others = [gold for gold in golds if gold and not _from_serial(gold)]
    asked = 2 * sum(bool(_ASKS_FOR_A_DATE.search(questions[n].text)) for n in serials) > len(serials)
    among_dates = answers.infer_type(others) == "date" if others else asked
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
    if not re.fullmatch(r"[1-6]\d{4}(?:\.0+)?", gold):
        return None
    return (_EXCEL_EPOCH + datetime.timedelta(days=float(gold))).isoformat()


def _disambiguate_dates(golds: Sequence[str], place: Place) -> list[str]:
    dates = {
        n: tuple(map(int, m.groups())) for n, gold in enumerate(golds) if (m := _SLASHED_DATE.fullmatch(gold))
    }
    unclear = {n: date for n, date in dates.items() if date[0] != date[1] and max(date[:2]) <= 12}
    if not unclear:
        return list(golds)
    first = next(iter(unclear))
    day_first = any(date[0] > 12 for date in dates.values())
    month_first = any(date[1] > 12 for date in dates.values())
    if day_first and month_first:
        raise InputError(
            f"{place(first)}: {golds[first]} could be either of two dates, as the other answers put the day "
            "first in some rows and the month in others. Write the dates as YYYY-MM-DD."
        )
    if not month_first:
        order = "day" if day_first else "month"
        logger.warning(
            "%s: dates like %s are read with the %s first. If that is wrong, write them as YYYY-MM-DD.",
            *(place(first), golds[first], order),
        )
    respelled = {n: f"{y}-{m:02}-{d:02}" for n, (d, m, y) in unclear.items()} if day_first else {}
    return [respelled.get(n, gold) for n, gold in enumerate(golds)]


def _disambiguate_numbers(golds: Sequence[str], place: Place) -> list[str]:
    unclear = [n for n, gold in enumerate(golds) if _EITHER_WAY.fullmatch(gold)]
    if not unclear or not any(map(_DECIMAL_COMMA.fullmatch, golds)):
        return list(golds)
    first = unclear[0]
    if any(map(_DECIMAL_POINT.fullmatch, golds)):
        raise InputError(
            f"{place(first)}: {golds[first]} could be either of two numbers, as the other answers have both "
            "decimal commas and decimal points. Use points throughout."
        )
    respelled = {n: golds[n].replace(".", "").replace(",", ".") for n in unclear}
    logger.warning(
        "%s: %s is read as %s, as the file has decimal commas.", place(first), golds[first], respelled[first]
    )
    return [respelled.get(n, gold) for n, gold in enumerate(golds)]
