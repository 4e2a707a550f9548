"""The answer type `number`."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from manyways.answers.base import Span
from manyways.answers.maths.formulas import formula_key
from manyways.answers.maths.latex import with_carets
from manyways.answers.maths.numerals import NUMERAL, spelled_in_english, value_of, written
from manyways.answers.replies.markup import bold, plain, sentences, without_text_commands
from manyways.answers.types.quantity import QuantityType, unit_at
from manyways.core.locales import plain_numbers

_CLOSING_SENTENCES = 8
_LONGEST_SENTENCE = 500
_SYMBOLS = str.maketrans(
    {"−": "-", "–": "-", "٫": ".", "٬": ",", "⁄": "/"}
    | {sign: " " + unicodedata.normalize("NFKC", sign).replace("⁄", "/") for sign in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"<<[^<>\n]{0,200}>>|\\[!$]|\*\*|\\(?=%)", ""),
        (r"\{,\}", ","),
        (r"(?<!\d)- (?=\d/\d)", "-"),
        (r"\b\d\d?:(?!00)\d\d\b", ""),
        (r"(?<=\d)_(?=\d{3}(?!\d))", ","),
        (r"([$€£][\d.]{1,9})[kK]\b", r"\1 thousand"),
        (r"([$€£][\d.]{1,9})M\b", r"\1 million"),
        (r"([$€£][\d.]{1,9})B\b", r"\1 billion"),
        (r"(?<=\d)[万萬만] ?(\d)[千천]", r"\g<1>000"),
        (r"(?<=\d)[万萬만] ?(\d),?(?=\d{3}(?!\d))", r"\1"),
        (r"\\[,; ]", " "),
        (r"\\(?:times|cdot)", "×"),
        (r"\\approx", "≈"),
        (r"(?<=\d) ?(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac\{(-?[\d.,]{1,40})\}\{([\d.,]{1,40})\}", r"\1/\2"),
        (r"\\[dt]?frac ?(\d)(\d)", r"\1/\2"),
        (r"(?<!10)\^\{\d\}", ""),
        (r"\bFraction\((-?\d{1,99}), (\d{1,99})\)", r"\1/\2"),
        (r"\b(?:np|numpy)\.[a-z]{1,9}\d{1,3}", ""),
        (r"(?im)^[# ]{0,9}(?:step \d{1,2}\b|\d{1,2}[.)] (?=[^\d(]))", ""),
    ]
]
_OPERATOR = re.compile(r"[\d)] ?[+*×÷^] ?[\d({]|\d - \d|\\times|\\cdot|sqrt|√|\\pi|π")
_RESTATEMENT = re.compile(r"(?<=\d) \(.*")
_HEDGE = re.compile(
    r"(?:(?:either )?\$?[\d.,]{1,20} (?:or|to) |between \$?[\d.,]{1,20} and )"
    r"\$?[\d.,]{1,20}(?: [a-z]{1,20}\.?)?$"
)
_ASIDE = re.compile(r"(?<!\\)\([^()]{0,200}\)|,? (?:because|since)\b.*|(?<=\d), which .*|^.*, so ")
_RESULT = re.compile(r"(?:\b(?:is|it['’]s|are|total of|ist|beträgt|est|es)|[$€£:是为は]) ?[$€£]?$")
"""Introduces the result, in a sentence that has several numbers."""
_AMOUNTS_TO = re.compile(r"(?<!that)(?<!which) (?:costs?|weighs?|makes?|gives?|comes? to|total of) [$€£]?$")
"""Introduces the result even after other numbers, as in "3 pens cost $6"."""
_CURRENCY = (
    r"[A-Z]{0,2}[$¢-¥₠-₿]|RM|R[sp]\.?|kr\.?|zł|Kč|[元円원]"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SGD|HKD|MYR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW"
)
_BARE = re.compile(
    rf"\+?(?:(?:{_CURRENCY}) ?)?{NUMERAL.pattern}(?: ?(?:[%°]|{_CURRENCY}))?(?: ?(?P<rest>\D{{1,30}}))?"
)
_THINGS = re.compile(
    r"(?!mil|[bt]r?il|doz|thous|hund|tens|cent|halv|third|quarter|times)[a-z]{2,}(?<!s|u)(?<!th)s"
)
"""A plural such as "apples", but none that scales the number, such as "dozens" or "fifths"."""
_DECIMAL_COMMA_LANGUAGE = re.compile(
    r"\b(?:Antwort|insgesamt|beträgt|und|[Rr]espuesta|tanto|[Rr]esposta|[Rr]isposta|[Aa]ntwoord|[Rr]éponse"
    r"|[Jj]awaban|[Cc]evap|[Оо]твет)\b"
)
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![.,]?\d)")


class NumberType(QuantityType):
    """Reads one number, in digits or in words, as an exact integer, decimal or fraction."""

    calculated = True

    def __init__(self, *, units: bool = False, locale: str | None = None) -> None:
        super().__init__(units=units)
        self._locale = locale

    def localised(self, text: str) -> str:
        """Settle 1.250 by the locale or, if there is none, by the language of the reply."""
        if not self._locale and _DOTTED_THOUSANDS.search(text) and _DECIMAL_COMMA_LANGUAGE.search(text):
            return _DOTTED_THOUSANDS.sub(r"\1\2", text)
        return plain_numbers(text, self._locale)

    def is_exact(self, passage: str) -> bool:
        """Accept digits with a currency, a unit, or things that are counted. `45K` has none."""
        if len(passage) > _LONGEST_SENTENCE or not (
            bare := _BARE.fullmatch(_in_digits(plain(passage)).strip())
        ):
            return False
        if not (rest := bare["rest"]) or unit_at(rest, whole=True):
            return rest != "m" or self.units  # else it may be a million
        return _THINGS.fullmatch(rest) is not None

    def named(self, text: str) -> list[str]:
        return [numeral[0] for numeral in NUMERAL.finditer(text)]

    def read_marked(self, passage: str) -> str | None:
        return self._with_unit(marked_number(passage), passage)

    def read_unmarked(self, text: str) -> str | None:
        return self._with_unit(concluded_number(text), text)

    def normalise(self, answer: str) -> str | None:
        return marked_number(answer)

    def unit(self, answer: str | None) -> str | None:
        text = str(answer)
        if text[-1:].isdecimal() and not any(map(str.isalpha, text)):
            return None
        return super().unit(text) or unit_of(self.normalise(text) or "", text)

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        value = self.normalise(answer)
        return (numeral.span() for numeral in NUMERAL.finditer(text) if _written(numeral) == value)

    def _with_unit(self, value: str | None, text: str) -> str | None:
        """Add the last unit that the text gives the value, if the task keeps units."""
        unit = unit_of(value, text) if value and self.units else None
        return f"{value} {unit}" if unit else value


def unit_of(value: str, text: str) -> str | None:
    """Return the last unit that the end of the text gives this number."""
    text = text[-_LONGEST_SENTENCE:]
    units = [unit_at(text[found.end() :]) for found in NUMERAL.finditer(text) if _written(found) == value]
    return next(filter(None, reversed(units)), None)


@lru_cache(maxsize=512)  # an answer is read again for its key, its vote and its grade
def marked_number(passage: str) -> str | None:
    """Return the result in the first sentence of the passage that has a number."""
    for sentence in sentences(passage)[:3]:
        clause = _main_clause(sentence)
        if _HEDGE.match(clause):
            return None
        if numerals := list(NUMERAL.finditer(clause)):
            return _worked_out(sentence) or _written(_result(numerals))
        # In a longer sentence, "one" is seldom the answer.
        if spelled := [value for value in spelled_in_english(clause) if value != 1 or len(clause) < 25]:
            return written(spelled[0])
    return None


def concluded_number(text: str) -> str | None:
    """Return the result in the last sentence that has a number in digits, else in words."""
    parts = sentences(text)
    if len(parts) == 1 and (len(text.split()) <= 3 or not re.search("[a-z]{3} ", text)):
        return marked_number(text)
    calculated = next((marked_number(part) for part in reversed(parts[:-1]) if "=" in part), None)
    for sentence in reversed(parts[-_CLOSING_SENTENCES:]):
        if numerals := list(NUMERAL.finditer(_main_clause(sentence))):
            repeats_result = "=" not in sentence and calculated in map(_written, numerals)
            return calculated if calculated and repeats_result else _written(_result(numerals))
    return marked_number(parts[-1]) if parts else None


def _written(numeral: re.Match[str]) -> str | None:
    value = value_of(numeral)
    return None if value is None else written(value)


def _worked_out(sentence: str) -> str | None:
    """Evaluate an expression that the reply left unevaluated, such as 6 * 7."""
    expression = _RESTATEMENT.sub("", with_carets(sentence).rpartition("=")[2])
    value = formula_key(expression) if _OPERATOR.search(expression) else None
    return value if value and NUMERAL.fullmatch(value) else None


def _result(numerals: list[re.Match[str]]) -> re.Match[str]:
    """Choose the result among a clause's numerals: after "costs", at its start, after "is", or the first."""
    clause, last = numerals[0].string, numerals[-1]
    if _AMOUNTS_TO.search(clause[: last.start()][-40:]) and not re.search(r"\D,|\b(?:each|per)\b", clause):
        return last
    if not any(map(str.isalpha, clause[: numerals[0].start()])):
        return numerals[0]
    results = [n for n in numerals if _RESULT.search(clause[max(0, n.start() - 30) : n.start()])]
    return results[-1] if results else numerals[0]


def _in_digits(text: str) -> str:
    """Rewrite the numbers of LaTeX, Unicode and Python as plain digits."""
    text = with_carets(without_text_commands(text)).translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _main_clause(sentence: str) -> str:
    """Return the part in bold, or the sentence without asides, reasons and the left sides of equations."""
    text = _in_digits(next(filter(NUMERAL.search, reversed(bold(sentence))), sentence))
    if NUMERAL.search(shorter := _ASIDE.sub("", text)):
        text = shorter
    right_side = "".join(text.replace("≈", "=").rpartition("=")[1:])
    return right_side if NUMERAL.search(right_side) else text
