"""The answer type `date`."""

import re
from dataclasses import dataclass
from datetime import date

from manyways.answers.base import BaseAnswerType
from manyways.answers.replies.markup import plain, sentences
from manyways.core.locales import is_ambiguous, iso_dates

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
_IN_FULL = {name: number for names in _MONTH_NAMES for number, name in enumerate(names.split(), 1)}
_SHORTENED = {name[:length]: number for name, number in _IN_FULL.items() for length in (3, 4)}
del _SHORTENED["jui"]  # juin or juillet
_MONTHS = _SHORTENED | _IN_FULL

_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_ORDINAL = r"(?:st|nd|rd|th|\^\{?(?:st|nd|rd|th)\}?|er|º|\.)?"
# Where two forms fit the same text, the earlier one wins: 05/01/2021 is in May, 25/01/2021 in January.
_FORMS = [
    re.compile(rf"(?<![\d/]){form}(?!\d)", re.I)
    for form in (
        rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
        rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",
        rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}",
        rf"{_MONTH}\.{_DAY}\.{_YEAR}",
        rf"{_MONTH}/{_DAY}/(?P<year>\d\d)",
        rf"{_DAY}/{_MONTH}/(?P<year>\d\d)",
        r"(?<![.-])(?P<day>\d\d)[-.](?P<month>\d\d)[-.](?P<year>\d\d)",
        rf"\b{_NAME} (?:the )?{_DAY}{_ORDINAL}(?:, ?| | of ){_YEAR}",
        rf"{_DAY}{_ORDINAL}[ /-](?:of |de )?{_NAME},?[ /-](?:del? )?{_YEAR}",
        rf"{_DAY}[ /-]{_NAME}[ /-](?P<year>\d\d)(?![:.,]\d)",
        rf"{_YEAR} ?[年년] ?{_MONTH} ?[月월] ?{_DAY} ?[日일号]?",
        rf"date(?:time)?\({_YEAR}, {_MONTH}, {_DAY}(?:, \d{{1,6}}){{0,4}}\)",
    )
]
_REASON = re.compile(
    r",? (?:because|since|which|as today|given that)\b"
    r"|, (?:the|a|one|\d{1,4}) (?:day|week|month|year)s? (?:after|before) (?=\d)"
)
_ALL_SHORT = re.compile(r"\d\d[-/]\d\d[-/]\d\d")
_ASIDE = re.compile(r" \([^()]{0,200}\)")


@dataclass(frozen=True, slots=True)
class _DateMention:
    spelling: str
    day: date | None
    """None for an impossible date, such as 29 February 2015."""


class DateType(BaseAnswerType):
    """Reads a whole date, in digits or with its month named. Its key is the ISO form."""

    calculated = True

    def __init__(self, locale: str | None = None) -> None:
        self._locale = locale

    def localised(self, text: str) -> str:
        return iso_dates(text, self._locale) if self._locale else text

    def is_exact(self, passage: str) -> bool:
        """Accept a date alone. Without a locale, 03/04/2024 has two readings, and so has 20-11-03."""
        text = self.localised(plain(passage))
        return whole_date(text) is not None and not (is_ambiguous(text) or _ALL_SHORT.fullmatch(text))

    def named(self, text: str) -> list[str]:
        return [found.spelling for found in _mentions(text)]

    def read_marked(self, passage: str) -> str | None:
        """Return the date at the start of the passage, else its last."""
        text = plain(passage)
        found = _mentions(_REASON.split(_ASIDE.sub("", text))[0]) or _mentions(text)
        if not found or (len(found) == 2 and _is_hedge(text, *found)):
            return None
        chosen = found[0] if text.startswith(found[0].spelling) and "=" not in text else found[-1]
        return chosen.day.isoformat() if chosen.day and chosen.spelling.endswith(")") else chosen.spelling

    def read_unmarked(self, text: str) -> str | None:
        return next(filter(None, map(self.read_marked, reversed(sentences(text)[-10:]))), None)

    def normalise(self, answer: str) -> str | None:
        day = whole_date(self.read_marked(answer) or "")
        return day.isoformat() if day else None


def whole_date(text: str) -> date | None:
    """Return the date, if the text is nothing else. A time of midnight is how code prints a date."""
    text = text.removesuffix(" 00:00:00").removesuffix("T00:00:00")
    found = _mentions(text) if len(text) < 40 else []
    return found[0].day if found and found[0].spelling == text else None


def _is_hedge(text: str, first: _DateMention, second: _DateMention) -> bool:
    return first.day != second.day and f"{first.spelling} or {second.spelling}" in text


def _mentions(text: str) -> list[_DateMention]:
    by_start: dict[int, _DateMention] = {}
    for form in _FORMS if re.search(r"\d\d", text) else ():
        for found in form.finditer(text):
            earlier = by_start.get(found.start())
            if earlier is None or earlier.day is None:
                by_start[found.start()] = _DateMention(found[0], _day(found))
    return [by_start[start] for start in sorted(by_start)]


def _day(found: re.Match[str]) -> date | None:
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    try:
        return date(year, _MONTHS.get(found["month"].lower()) or int(found["month"]), int(found["day"]))
    except ValueError:
        return None
