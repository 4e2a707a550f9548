"""Settle how a file writes its numbers and dates, and rewrite the gold answers that depend on it.

A locale that the user gives comes first, then what the answers show (12,5 has a decimal comma, and 25/11/2023
has the day first), then a saved program's locale. An answer that none of them settles is refused.
"""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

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


@dataclass(frozen=True, slots=True)
class FileLocale:
    """What is known of a file's conventions, apart from its answers."""

    given: str | None = None
    saved: str | None = None
    has_semicolons: bool = False
    """Spreadsheets separate values by semicolons where the comma is the decimal mark."""


class _Cell(NamedTuple):
    column: int
    row: int
    gold: str
    readings: Mapping[str, str]
    """What the answer means under each convention that could have written it."""


def describe(locale: str) -> str:
    """Say what a locale settles."""
    order = _WORDS.get(locales.date_order(locale), "the year first")
    return f"{_WORDS[locales.decimal_mark(locale)]}, {order}"


def settle(
    columns: Sequence[AnswerColumn], found: Sequence[GoldColumn], locale: FileLocale
) -> tuple[list[GoldColumn], str | None]:
    """Return the columns with answers that need no locale, and the locale to read replies by."""
    named = locale.given or locale.saved
    golds, shown = [list(column.answers) for column in found], {}
    for own in (own for own, column in zip(golds, found, strict=True) if column.answer_type == "date"):
        is_year_first = named and locales.date_order(named) == "YMD"
        others = {g for g in set(own) if is_year_first or not (_date_readings(g) or whole_date(g))}
        own[:] = [(gold in others and gold_date(gold, named)) or gold for gold in own]
    for kind, readings in (("number", _number_readings), ("date", _date_readings)):
        cells = [
            _Cell(k, n, gold, each)
            for k, column in enumerate(found)
            for n, gold in enumerate(golds[k] if column.answer_type == kind else ())
            if (each := readings(gold)) and columns[k].is_text(n)
        ]
        counts = Counter(
            convention for cell in cells if len(cell.readings) == 1 for convention in cell.readings
        )
        shown[kind] = next((each for each, n in counts.items() if n >= _NEARLY_ALL * counts.total()), None)
        chosen = ""
        if unclear := [cell for cell in cells if len(set(cell.readings.values())) > 1]:
            first = unclear[0]
            is_grouped = kind == "number" and not counts and _are_thousands(unclear, found)
            likely = "." if is_grouped and not locale.has_semicolons else None
            example = f"{columns[first.column].place(first.row)}: {first.gold}"
            chosen = _choose(example, first.readings, locale, shown[kind], likely)
        # A number with a decimal point is read rightly as it is.
        for cell in cells if kind == "date" else unclear if chosen == "," else ():
            golds[cell.column][cell.row] = cell.readings.get(chosen) or [*cell.readings.values()].pop()
    settled = [replace(column, answers=tuple(own)) for column, own in zip(found, golds, strict=True)]
    return settled, named or _locale_with(shown["number"], shown["date"], found)


def _choose(
    example: str, either: Mapping[str, str], locale: FileLocale, shown: str | None, likely: str | None
) -> str:
    """Return the convention by which to read an answer that has two readings, `either`."""

    def convention_of(name: str | None) -> str | None:
        own = (locales.decimal_mark(name), locales.date_order(name)) if name else ()
        return next((each for each in own if each in either), None)

    given, saved = convention_of(locale.given), convention_of(locale.saved)
    doubt = f"{example} could be either {' or '.join(either.values())}"
    if given and shown and given != shown:
        raise InputError(
            f"{doubt}, as {locale.given} has {_WORDS[given]} and the other answers have {_WORDS[shown]}. "
            f"Correct them, or {option('locale')}."
        )
    if shown and shown not in (given, saved, ".", "MDY"):
        logger.warning(
            "%s is read as %s, as the other answers have %s. If that is wrong, pass %s.",
            *(example, either[shown], _WORDS[shown], option("locale")),
        )
    if chosen := given or shown or saved or likely:
        return chosen
    fixes = (f"{option('locale', _LOCALE_WITH[each])} for {_WORDS[each]}" for each in either)
    raise InputError(f"{doubt}. Pass {', or '.join(fixes)}.")


def _are_thousands(unclear: Sequence[_Cell], found: Sequence[GoldColumn]) -> bool:
    """Tell whether the answers are all like 1,250, among whole numbers or as amounts of money."""
    columns = (found[k] for k in {cell.column for cell in unclear})
    are_counts = all(each.is_money or any(x and "," not in x for x in each.answers) for each in columns)
    return are_counts and not any("." in cell.gold for cell in unclear)


def _locale_with(mark: str | None, order: str | None, found: Sequence[GoldColumn]) -> str | None:
    """Return a locale that has the conventions that the answers show."""
    dates = [gold for column in found if column.answer_type == "date" for gold in column.answers]
    are_dotted = order == "DMY" and not any("/" in gold or "-" in gold for gold in dates)
    if mark == "," or (are_dotted and not mark):
        return None if order == "MDY" else _LOCALE_WITH[","]
    if order:
        return _LOCALE_WITH[order]
    # Canada writes the year first, which leaves 03/04/2024 in a reply unsettled.
    return mark and ("en_CA" if dates else _LOCALE_WITH[mark])


def _number_readings(gold: str) -> Mapping[str, str]:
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


def _date_readings(gold: str) -> Mapping[str, str]:
    found = locales.NUMERIC_DATE.search(gold)
    return locales.date_readings(found) if found else {}
