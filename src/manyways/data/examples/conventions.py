"""Settle gold answers such as 02/01/2024 and 25.000, which only the rest of their column can explain."""

import datetime
import logging
import re
from collections.abc import Callable, Sequence

from manyways import answers
from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Question

_log = logging.getLogger(__name__)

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


def settle(golds: Sequence[str], kind: AnswerType, place: Place) -> list[str]:
    """Respell the answers that would be misread on their own."""
    if kind == "date":
        return _settle_dates([_from_serial(gold) or gold for gold in golds], place)
    if kind != "number":
        return list(golds)
    return [
        gold.removesuffix(".0") for gold in _settle_numbers(golds, place)
    ]  # as tables store whole numbers


def warn_of_date_serials(
    golds: Sequence[str], kind: AnswerType, column: str, questions: Sequence[Question], place: Place
) -> None:
    """Give notice of numbers such as 45293 where dates are expected: Excel counts days that way."""
    serials = [n for n, gold in enumerate(golds) if _from_serial(gold)]
    if not serials:
        return
    others = [gold for gold in golds if gold and not _from_serial(gold)]
    asked = 2 * sum(bool(_ASKS_FOR_A_DATE.search(questions[n].text)) for n in serials) > len(serials)
    among_dates = answers.infer_type(others) == "date" if others else asked
    if kind == "date" or among_dates or _DATE_COLUMN.search(column):
        first = golds[serials[0]]
        advice = "It is read as that date." if kind == "date" else "If so, pass --answer-type date."
        _log.warning(
            "%s: %s looks like Excel's serial number for the date %s. %s",
            *(place(serials[0]), first, _from_serial(first), advice),
        )


def _from_serial(gold: str) -> str | None:
    """Return the date that Excel means by a number, between 1927 and 2091."""
    if not re.fullmatch(r"[1-6]\d{4}(?:\.0+)?", gold):
        return None
    return (_EXCEL_EPOCH + datetime.timedelta(days=float(gold))).isoformat()


def _settle_dates(golds: Sequence[str], place: Place) -> list[str]:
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
        _log.warning(
            "%s: dates like %s are read with the %s first. If that is wrong, write them as YYYY-MM-DD.",
            *(place(first), golds[first], order),
        )
    respelled = {n: f"{y}-{m:02}-{d:02}" for n, (d, m, y) in unclear.items()} if day_first else {}
    return [respelled.get(n, gold) for n, gold in enumerate(golds)]


def _settle_numbers(golds: Sequence[str], place: Place) -> list[str]:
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
    _log.warning(
        "%s: %s is read as %s, as the file has decimal commas.", place(first), golds[first], respelled[first]
    )
    return [respelled.get(n, gold) for n, gold in enumerate(golds)]
