"""What a locale settles: whether 1.250 is more than a thousand, and whether 03/04/2024 is in April.

Gold answers and replies are rewritten here into plain numbers and ISO dates, once, as they are read. Nothing
after that needs a locale. The conventions themselves come from the Unicode CLDR, through Babel.
"""

import re
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from manyways.core.errors import InputError
from manyways.core.spelling import option

if TYPE_CHECKING:
    from babel import Locale

AMBIGUOUS_NUMBER = re.compile(r"(?<![\d.,])(?<!\d['’\u00a0\u202f])([1-9]\d{0,2})([.,])(\d{3})(?![.,]?\d)")
"""The one form of a number that has two readings. 12,5 and 1.250,00 and 1,250,000 have only one."""
NUMERIC_DATE = re.compile(
    r"(?<![\d/])(?<!\d[.-])(?!\d\.\d\d?\.\d\d\b|\d\d\.\d\.\d\d\b)"  # 1.2.10 is a version
    r"(?P<first>\d\d?)(?P<mark>[/-]|\. ?)(?P<second>\d\d?)(?P=mark)(?P<last>\d{4}|\d\d)(?![/.-]?\d)"
)
_NAMED_DATE = re.compile(
    r"(?<!\d)(?P<day>\d\d?)\.?[ /-]?(?P<month>[^\W\d_]{3,12})\.?[ /-]?(?P<year>\d{4}|\d\d)(?![:.,]?\d)"
)
_CURRENCY = (
    r"[A-Z]{0,3}[$¢£¥฿\u20a0-\u20c0]|[A-Z]{3}|RM|R[ps]\.?|R|kr\.?|Fr\.|zł|Kč|Ft|lei|TL|руб\.?|грн|S/|[円元원]"
)
_AMOUNT = re.compile(
    rf"(?P<minus>[-−]?)(?:(?P<before>{_CURRENCY})\s?)?(?P<number>[-−]?\d(?:[\d.,'’\s]{{0,30}}\d)?)"
    rf"(?:\s?(?P<after>{_CURRENCY}))?"
)


def locale_named(name: str) -> str:
    """Return a locale's name as Babel spells it, so that "de-de" is "de_DE". Refuse an unknown one."""
    from babel import UnknownLocaleError

    try:
        return str(_locale(name))
    except (ValueError, TypeError, AttributeError, UnknownLocaleError):
        raise InputError(
            f"{option('locale')} takes a language and a country, such as en_US, en_GB or de_DE, not {name!r}."
        ) from None


@cache
def decimal_mark(locale: str) -> str:
    """Return "." or ","."""
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(_locale(locale))


@cache
def date_order(locale: str) -> str:
    """Return "DMY", "MDY" or "YMD"."""
    pattern = _locale(locale).date_formats["short"].pattern.upper()
    return "".join(sorted("DMY", key=pattern.index))


def plain_numbers(text: str, locale: str | None) -> str:
    """Rewrite each number that has two readings: under de_DE, 1.250 becomes 1250 and 1,250 becomes 1.250.

    Apply it once, and only to what a person or a model wrote as text. A JSON number is plain already.
    """
    if locale is None:
        return text
    mark = decimal_mark(locale)
    return AMBIGUOUS_NUMBER.sub(lambda found: found[1] + "." * (found[2] == mark) + found[3], text)


def iso_dates(text: str, locale: str | None) -> str:
    """Rewrite dates such as 03/04/2024, 19-09-17 and 15/APR/17 as YYYY-MM-DD.

    One that has two readings stays as it is, unless the locale settles it.
    """

    def numeric(found: re.Match[str]) -> str:
        readings = date_readings(found)
        if locale and date_order(locale) == "YMD" and len(found["last"]) == 2:
            readings["YMD"] = _iso(found["first"], found["second"], found["last"])
        only = next(iter(readings.values())) if len(set(readings.values())) == 1 else None
        return (locale and readings.get(date_order(locale))) or only or found[0]

    def named(found: re.Match[str]) -> str:
        name = found["month"].casefold()
        month = _months(locale or "en").get(name) or _months("en").get(name)
        return (month and _iso(found["year"], month, found["day"])) or found[0]

    return _NAMED_DATE.sub(named, NUMERIC_DATE.sub(numeric, text))


def date_readings(found: re.Match[str]) -> dict[str, str]:
    """Return the dates that a match of `NUMERIC_DATE` may be, under "DMY" and "MDY"."""
    first, second, year = found["first"], found["second"], found["last"]
    readings = {"DMY": _iso(year, second, first), "MDY": _iso(year, first, second)}
    if found["mark"].startswith(".") and readings["DMY"]:  # no locale writes the month first with dots
        del readings["MDY"]
    return {order: day for order, day in readings.items() if day}


def is_ambiguous(text: str) -> bool:
    """Tell whether the text has a number or a date that only a locale can settle."""
    dates = (set(date_readings(found).values()) for found in NUMERIC_DATE.finditer(text))
    return bool(AMBIGUOUS_NUMBER.search(text)) or any(len(readings) > 1 for readings in dates)


def without_currency(text: str) -> str:
    """Return the number in an amount such as RM 12.50, $1,200 or 12,50 €, and any other text as it is."""
    found = _AMOUNT.fullmatch(text)
    if not found or bool(found["before"]) == bool(found["after"]):
        return text
    sign = found["before"] or found["after"]
    is_attached = sign.isalpha() and sign.isascii() and f"{sign} " not in text and f" {sign}" not in text
    if is_attached and not re.search(r"[.,]\d\d", found["number"]):  # RM39.00 is money, and RM101 a room
        return text
    if re.fullmatch("[A-Z]{3}", sign) and sign not in _locale("en").currencies:
        return text
    return found["minus"] + found["number"]


def _iso(year: str, month: str, day: str) -> str:
    """Return the date, or "" if there is no such day."""
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        return date(century + int(year), int(month), int(day)).isoformat()
    except ValueError:
        return ""


@cache
def _months(locale: str) -> dict[str, str]:
    """Return the number of each month by its names, in full and abbreviated."""
    months = _locale(locale).months
    return {
        name.casefold().rstrip("."): str(number)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in months[context][width].items()
    }


def _locale(name: str) -> "Locale":
    from babel import Locale

    return Locale.parse(name.strip().replace("-", "_"))
