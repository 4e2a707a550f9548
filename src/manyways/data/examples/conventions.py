"""Settle how a file writes its numbers and dates, and rewrite the gold answers that depend on it.

A locale that the user gives comes first, then what the answers show (12,5 has a decimal comma, and 25/11/2023
has the day first), then a saved program's locale. An answer that none of them settles is refused.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from manyways.answers import GoldColumn
from manyways.answers.golds import gold_date
from manyways.answers.types.date import whole_date
from manyways.core import locales
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.examples.column import AnswerColumn

logger = logging.getLogger(__name__)

DIGITS_ALIKE = str.maketrans("23456789", "11111111")
"""Numbers of one shape are checked once: if 2.50 is readable, so is 3.70. But 1/0 is not like 1/2."""
_NEARLY_ALL = 0.9
"""Answers that were copied from documents include the odd foreign one."""
_DIGITS = re.compile(r"\d(?:[\d.,]|[ '’\u00a0\u202f](?=\d{3}))*\d")
_LOCALE_WITH = {".": "en_US", ",": "de_DE", "MDY": "en_US", "DMY": "en_GB"}
"""A locale for each convention, as the answers show a convention but never a country."""
_WORDS = {".": "a decimal point", ",": "a decimal comma", "MDY": "the month first", "DMY": "the day first"}

Readings = Mapping[str, str]
"""What an answer means under each convention that could have written it."""


@dataclass(frozen=True, slots=True)
class FileLocale:
    """What is known of a file's conventions, apart from its answers."""

    given: str | None = None
    saved: str | None = None
    has_semicolons: bool = False
    """Spreadsheets separate values by semicolons where the comma is the decimal mark."""


@dataclass(frozen=True, slots=True)
class _Convention:
    """How the answers of one type are written."""

    readings: Callable[[str], Readings]
    of_locale: Callable[[str], str]


def describe(locale: str) -> str:
    """Say what a locale settles."""
    order = _WORDS.get(locales.date_order(locale), "the year first")
    return f"{_WORDS[locales.decimal_mark(locale)]}, {order}"


def settle(
    columns: Sequence[AnswerColumn], found: Sequence[GoldColumn], locale: FileLocale
) -> tuple[list[GoldColumn], str | None]:
    """Return the columns with answers that need no locale, and the locale to read replies by."""
    readings = [_readings(column, typed) for column, typed in zip(columns, found, strict=True)]
    kinds = [typed.answer_type for typed in found]
    shown = {
        kind: _usual(
            [each for own, k in zip(readings, kinds, strict=True) if k == kind for each in own.values()]
        )
        for kind in _CONVENTIONS
    }
    settled = []
    for column, typed, own in zip(columns, found, readings, strict=True):
        golds = list(typed.answers)
        if unclear := [n for n, each in own.items() if len(set(each.values())) > 1]:
            chosen = _choose(column, typed, own, unclear[0], shown[typed.answer_type], locale)
            for n in unclear if chosen not in (".", "MDY") else ():  # those two are read rightly as they are
                golds[n] = own[n][chosen]
        if typed.answer_type == "date":
            golds = [
                gold if whole_date(gold) else gold_date(gold, locale.given or locale.saved) or gold
                for gold in golds
            ]
        settled.append(replace(typed, answers=tuple(golds)))
    return settled, locale.given or locale.saved or _locale_with(shown["number"], shown["date"], found)


def _readings(column: AnswerColumn, found: GoldColumn) -> dict[int, Readings]:
    """Return the readings of each answer that has any, by its index."""
    if (convention := _CONVENTIONS.get(found.answer_type)) is None:
        return {}
    readings = ((n, convention.readings(gold)) for n, gold in enumerate(found.answers))
    return {n: each for n, each in readings if each and column.is_text(n)}


def _usual(readings: Sequence[Readings]) -> str | None:
    """Return the convention of nearly all the answers that only one convention could have written."""
    counts = Counter(convention for each in readings if len(each) == 1 for convention in each)
    return next(
        (convention for convention, count in counts.items() if count >= _NEARLY_ALL * counts.total()), None
    )


def _choose(
    column: AnswerColumn,
    found: GoldColumn,
    readings: Mapping[int, Readings],
    first: int,
    in_file: str | None,
    locale: FileLocale,
) -> str:
    """Return the convention that a column is read by. `first` is its first answer that has two readings."""
    of_locale, either = _CONVENTIONS[found.answer_type].of_locale, readings[first]
    example = f"{column.place(first)}: {found.answers[first]}"
    shown = _usual(list(readings.values()))
    if locale.given and (given := of_locale(locale.given)) in either:
        if shown not in (None, given):
            raise InputError(
                f"{example} could be either {' or '.join(either.values())}, as {locale.given} has "
                f"{_WORDS[given]} and the other answers have {_WORDS[str(shown)]}. Correct them, or "
                f"{option('locale')}."
            )
        return given
    saved = locale.saved and of_locale(locale.saved)
    if shown := shown or in_file:
        if shown not in (".", "MDY", saved):
            logger.warning(
                "%s is read as %s, as the other answers have %s. If that is wrong, pass %s.",
                *(example, either[shown], _WORDS[shown], option("locale")),
            )
        return shown
    if saved and saved in either:
        return saved
    if found.answer_type == "number" and _have_thousands(found, readings) and not locale.has_semicolons:
        return "."
    fixes = (f"{option('locale', _LOCALE_WITH[each])} for {_WORDS[each]}" for each in either)
    raise InputError(f"{example} could be either {' or '.join(either.values())}. Pass {', or '.join(fixes)}.")


def _have_thousands(found: GoldColumn, readings: Mapping[int, Readings]) -> bool:
    """Tell whether every comma precedes exactly three digits, among whole numbers or amounts of money."""
    marked = [found.answers[n] for n in readings]
    if not all(len(each) == 2 for each in readings.values()) or any("." in gold for gold in marked):
        return False
    return found.is_money or len(marked) < sum(map(bool, found.answers))


def _locale_with(mark: str | None, order: str | None, found: Sequence[GoldColumn]) -> str | None:
    """Return a locale that has the conventions that the answers show."""
    dates = [gold for column in found if column.answer_type == "date" for gold in column.answers]
    if mark == "," or (
        mark is None and order == "DMY" and all("/" not in d and "." in d for d in dates if d)
    ):
        return None if order == "MDY" else _LOCALE_WITH[","]
    if order:
        return _LOCALE_WITH[order]
    # Canada writes the year first, which leaves 03/04/2024 in a reply unsettled.
    return mark and ("en_CA" if dates else _LOCALE_WITH[mark])


def _number_readings(gold: str) -> Readings:
    digits = _DIGITS.search(gold) if "." in gold or "," in gold else None
    marks = _decimal_marks(digits[0].translate(DIGITS_ALIKE)) if digits else ()
    return {mark: locales.plain_numbers(gold, _LOCALE_WITH[mark]) for mark in marks}


@lru_cache(maxsize=4096)
def _decimal_marks(digits: str) -> tuple[str, ...]:
    """Return the decimal marks under which these digits are a well-formed number."""
    from babel.numbers import NumberFormatError, parse_decimal

    if locales.AMBIGUOUS_NUMBER.fullmatch(digits):
        return ".", ","
    for mark in ".," if "." in digits or "," in digits else "":
        try:
            parse_decimal(re.sub(r"[^\d.,]", "", digits), _LOCALE_WITH[mark], strict=True)
        except (NumberFormatError, ArithmeticError):
            continue
        return (mark,)
    return ()


def _date_readings(gold: str) -> Readings:
    found = locales.NUMERIC_DATE.search(gold)
    return locales.date_readings(found) if found else {}


_CONVENTIONS: Mapping[str, _Convention] = {
    "number": _Convention(_number_readings, locales.decimal_mark),
    "date": _Convention(_date_readings, locales.date_order),
}
