"""The answer type `number`."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from manyways.answers.base import Span
from manyways.answers.maths.formulas import formula_key
from manyways.answers.maths.latex import with_carets
from manyways.answers.maths.numerals import (
    FOREIGN_MINUS,
    NUMERAL,
    spelled_in_english,
    spelled_in_other_languages,
    value_of,
    written,
)
from manyways.answers.replies.markup import bold, plain, sentences, without_text_commands
from manyways.answers.types.quantity import QuantityType, unit_at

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
        (r"([$€£][\d.]{1,9})[kK]\b", r"\1 thousand"),
        (r"([$€£][\d.]{1,9})M\b", r"\1 million"),
        (r"([$€£][\d.]{1,9})B\b", r"\1 billion"),
        (rf"(?:{FOREIGN_MINUS})(?=\d)", "-"),
        (r"(?<=\d)_(?=\d{3}(?!\d))", ","),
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
_SETTING = re.compile(r" ?(?:(?:So|Thus|Therefore),? )?(?i:after|in|for|on|over|during) (?:the |all )?")
"""Starts a phrase such as "After 3 days", whose number is not the result."""
_ASIDE = re.compile(r"(?<!\\)\([^()]{0,200}\)")
_REASON = re.compile(r",? (?:because|since|as there|given that)\b")
_DENIED = re.compile(
    r"(?:\b(?:not|rather than|instead of|nicht|pas|[Nn]o (?:es|son)|não (?:é|são)|не)"
    r"|n['’]t(?: be)?|(?:might|may) (?:think|expect|say))"
    r" [$€£]?-?\d(?:[.,/]?\d){0,30}"
    r"|(?<![\d.,/])\d(?:[.,/]?\d){0,30} is (?:wrong|incorrect)",
    re.I,
)
_DENIED_IN_WORDS = re.compile(r"(?:\b[Nn]ot|n['’]t) [a-z -]{3,30}(?=[,;] it| but )")
_PREMISE = re.compile(
    r".{1,500}[,;] (?:and )?(?:so|therefore|thus|hence|which (?:means|makes|gives)"
    r"|giving|making|for a total of)\b"
    r"|(?:With|Given|Since|Because) .{1,200}?, (?=[a-z])(?!and)"
)
_COMMENTED = re.compile(r"[$€£ ]{0,3}-?\d[\d.,/]{0,30}[^\d=+*/×,(-]{0,30}(?=, \D| - [a-z]| — )")
_RESULT = re.compile(
    r"(?:\b(?:is|it['’]s|are|was|be|total of|get|gives|ist|beträgt|insgesamt|est|sera|es|será"
    r"|(?:es|est|total) de|составляет)|[$€£:是为は])(?: about| approximately)? ?[$€£]?$"
)
_AMOUNTS_TO = re.compile(
    r"(?<!that)(?<!which)(?<!each) (?:costs?|weighs?|makes?|gives?|yields?|equals?|totals?"
    r"|(?:comes?|amounts?|adds? up) to)(?: a total of| about)? [$€£]?$"
)
"""A verb that introduces the result, as "cost" does in "3 pens cost $6"."""
_RATE_OR_ASIDE = re.compile(r"\D[,;]|\b(?:each|per|apiece|at|if|when)\b")
_SHARE_OF = re.compile(r"%? of [$€£]?\d")
_DECIMAL_COMMA_LANGUAGE = re.compile(
    r"\b(?:Antwort|insgesamt|beträgt|und|[Rr]espuesta|tanto|[Rr]esposta|[Rr]isposta|[Aa]ntwoord|[Rr]éponse"
    r"|[Jj]awaban|[Cc]evap|[Оо]твет)\b"
)
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![.,]?\d)")


class NumberType(QuantityType):
    """Reads one number, in digits or in words, as an exact integer, decimal or fraction."""

    calculated = True

    def read(self, text: str) -> str | None:
        return super().read(_without_dotted_thousands(text))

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
        numerals = list(NUMERAL.finditer(clause))
        if _HEDGE.match(clause):
            return None
        spelled = spelled_in_english(_DENIED_IN_WORDS.sub("", clause))
        if spelled and (not numerals or _opens_in_words(clause)):
            return written(spelled[0])
        if numerals:
            return _worked_out(sentence) or _written(_result(numerals))
    value = spelled_in_other_languages(plain(passage[:_LONGEST_SENTENCE]))
    return None if value is None else written(value)


def concluded_number(text: str) -> str | None:
    """Return the result in the last sentence that has a number in digits, else in words."""
    parts = sentences(text)
    if len(parts) == 1 and (len(text.split()) <= 3 or not re.search("[a-z]{3} ", text)):
        return marked_number(text)
    for index in reversed(range(len(parts))[-_CLOSING_SENTENCES:]):
        if index and _DENIED.search(parts[index]) and not NUMERAL.search(_without_denied(parts[index])):
            continue
        if numerals := list(NUMERAL.finditer(_main_clause(parts[index]))):
            return _written(_restated(numerals, parts[:index]) or _result(numerals))
    return marked_number(parts[-1]) if parts else None


def _without_dotted_thousands(reply: str) -> str:
    """Turn 70.000 into 70000, if the reply's language writes its decimals with a comma."""
    if _DOTTED_THOUSANDS.search(reply) and _DECIMAL_COMMA_LANGUAGE.search(reply):
        return _DOTTED_THOUSANDS.sub(r"\1\2", reply)
    return reply


def _opens_in_words(clause: str) -> bool:
    """Return whether the clause starts with a number word above one. "One" is usually a pronoun."""
    return any(count > 1 for count in spelled_in_english(clause.partition(" ")[0]))


def _written(numeral: re.Match[str]) -> str | None:
    value = value_of(numeral)
    return None if value is None else written(value)


def _worked_out(sentence: str) -> str | None:
    """Evaluate an expression that the reply left unevaluated, such as 6 * 7."""
    expression = _RESTATEMENT.sub("", with_carets(sentence).rpartition("=")[2])
    value = formula_key(expression) if _OPERATOR.search(expression) else None
    return value if value and NUMERAL.fullmatch(value) else None


def _restated(numerals: list[re.Match[str]], earlier: list[str]) -> re.Match[str] | None:
    """Return the numeral that repeats the result of the last calculation."""
    calculation = next((sentence for sentence in reversed(earlier) if "=" in sentence), "")
    if len(numerals) > 1 and "=" not in numerals[0].string and (result := marked_number(calculation)):
        return next((numeral for numeral in numerals if _written(numeral) == result), None)
    return None


def _result(numerals: list[re.Match[str]]) -> re.Match[str]:
    """Choose the result among a clause's numerals: after "costs", at its start, after "is", or the first."""
    clause, last = numerals[0].string, numerals[-1]
    if _AMOUNTS_TO.search(clause[: last.start()][-40:]) and not _RATE_OR_ASIDE.search(clause):
        return last
    opens = not any(map(str.isalpha, clause[: numerals[0].start()]))
    if opens and not _SHARE_OF.match(clause, numerals[0].end()):
        return numerals[0]
    results = [n for n in numerals if _RESULT.search(clause[max(0, n.start() - 30) : n.start()])]
    if results:
        return results[-1]
    sets_scene = len(numerals) > 1 and _SETTING.fullmatch(clause, 0, numerals[0].start())
    return numerals[1] if sets_scene else numerals[0]


def _emphasised(sentence: str) -> str:
    return next((part for part in reversed(bold(sentence)) if NUMERAL.search(part)), sentence)


def _main_clause(sentence: str) -> str:
    """Return the sentence without its asides, denials, reasons and the left sides of its equations."""
    text = with_carets(without_text_commands(_emphasised(sentence))).translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    for shorten in (_without_asides, _without_denied, _without_reason, _without_premise, _right_side):
        if NUMERAL.search(shorter := shorten(text)):
            text = shorter
    return text


def _without_asides(text: str) -> str:
    return _ASIDE.sub("", text)


def _without_denied(text: str) -> str:
    return _DENIED.sub("", text)


def _without_premise(text: str) -> str:
    """Drop a premise that has several numbers, leaving `35 seats` of `5 rows of 7, so 35 seats`."""
    premise = _PREMISE.match(text)
    return text[premise.end() :] if premise and len(NUMERAL.findall(premise[0])) > 1 else text


def _without_reason(text: str) -> str:
    commented = _COMMENTED.match(text)
    return commented[0] if commented else _REASON.split(text)[0]


def _right_side(text: str) -> str:
    return "".join(text.replace("≈", "=").rpartition("=")[1:])
