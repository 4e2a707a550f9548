"""The answer type `math`."""

import re
from functools import lru_cache

from manyways.answers.maths.expressions import variables
from manyways.answers.maths.formulas import LONGEST_FORMULA, formula_key
from manyways.answers.maths.latex import normalised
from manyways.answers.maths.numerals import spelled_in_english, written
from manyways.answers.replies.markup import lines, plain, sentences, without_text_commands
from manyways.answers.types.number import concluded_number, marked_number, unit_of
from manyways.answers.types.quantity import QuantityType, split_unit
from manyways.answers.types.text import TextType, text_key, words

_DELIMITED = re.compile(
    r"(?<!\\)\$\$?(?! ?[a-z]{3,20} )([^$]{1,600}?)(?<!\\)\$(?!\d)|\\[(\[](.{1,600}?)\\[)\]]", re.S
)
_PROSE_WORD = re.compile(
    r"(?<![\\A-Za-z{])(?<!\\angle )(?<!\\triangle )(?<!∠)"
    r"(?!(?:sqrt|sin|cos|tan|cot|sec|csc|log|exp|and|inf|arc\w{3}|Fraction|Rational"
    r"|thousand|(?:[mb]|tr)illion|squared|cubed)\b)"
    r"(?:[^\W\d_]{3,}+(?![(\d^]| ?[-+*/] ?\d)"
    r"|(?:is|of|[Ss]o|to|be|[Ww]e|[Aa]t|[Bb]y|[Ii]t)\b|in(?= [a-z]{2}))|[\u3040-\u9fff]+"
)
_COPULA = re.compile(r" (?:is|are|equals|we get):? ")
_SYMBOL = re.compile(r"[\\^√π<>≠≤≥]|!=|sqrt|\d[a-z]\b|[(\[]-?\d{1,9}, ?-?\d")
_NOT_EQUAL = re.compile(r" != ?|(?<=[w-z])!= ?|(?<=[a-z])!= ?(?=0(?![\d.])|-)")
"""`!=` as an operator. In `5!=120` and `n!=24` it is a factorial, which is never 0 or less."""
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))")
_NAME = re.compile(r"(?<![^,])\s*[A-Za-z]{1,3}(?:_\w)? ?=")
_EXPLANATION = re.compile(r" \((?=[a-z]{2,20}[ .])|,? (?:because|since|which|where|when)\b")


class MathType(QuantityType):
    """Reads a formula as it is written. Its key is the formula's value."""

    calculated = algebra = True

    def extract(self, reply: str | None) -> str | None:
        answer = super().extract(reply)
        unit = unit_of(answer, str(reply)) if answer and self.units else None  # "5 meters" was cut to 5
        return f"{answer} {unit}" if unit else answer

    def matches(self, a: str | None, b: str | None) -> bool:
        """Return whether the two are equal. A comma may be a decimal point or separate solutions."""
        if super().matches(a, b):
            return True
        first, second = str(a), str(b)
        if max(len(first), len(second)) > LONGEST_FORMULA or "," not in first + second:
            return False
        if first.count("=") + second.count("=") > 1 and ("=" in first) != ("=" in second):
            # "x = 1, y = 2" is also "1, 2", in that order.
            return super().matches(*(f"({_NAME.sub('', normalised(text))})" for text in (first, second)))
        return super().matches(*(_with_point(text) for text in (first, second)))

    def is_exact(self, passage: str) -> bool:
        """Accept a formula with no words around it but a unit, or one word such as a name."""
        return not _is_prose(split_unit(plain(passage), algebra=True)[0]) or plain(passage).isalpha()

    def named(self, text: str) -> list[str]:
        return re.findall(r"\d+|\\(?:frac|sqrt|pi)", text)

    def read_marked(self, passage: str) -> str | None:
        """Return the formula in the passage, or the passage itself when it is a word or a name."""
        if len(items := lines(passage)) > 1:
            return ", ".join(filter(None, (self.read_marked(item.lstrip("-*• ")) for item in items))) or None
        sentence = next(iter(sentences(passage)), "")
        sentence = _EXPLANATION.split(sentence)[0]
        if plain(sentence) in ("N", "X", "?", "None", "nan"):
            return None  # copied from a prompt's "The answer is N", or printed by code that found nothing
        if formula := _formula(sentence):
            return formula
        return TextType().read_marked(sentence) if len(sentence.split()) <= 3 else marked_number(sentence)

    def read_unmarked(self, text: str) -> str | None:
        """Return the result in the last sentence that has one."""
        parts = [part for part in sentences("\n".join(lines(text))) if part not in ("\\[", "\\]", "$$")]
        if len(parts) == 1 and len(parts[0].split()) <= 2:
            return self.read_marked(parts[0])
        for part in parts[:-6:-1]:
            clause = _COPULA.split(_EXPLANATION.split(part)[0])[-1]
            if _is_prose(clause) and re.search(r"\d", clause) and not _SYMBOL.search(clause):
                return concluded_number(text)
            if formula := _formula(clause) or _formula(part):
                return formula
        return None

    def normalise(self, answer: str) -> str | None:
        return _spelling(answer) if len(answer) > LONGEST_FORMULA else _short_key(answer)


@lru_cache(maxsize=20_000)
def _short_key(answer: str) -> str | None:
    answer = split_unit(_NOT_EQUAL.sub("≠", answer), algebra=True)[0]
    text = normalised(answer)
    if text.replace(" ", "").isalpha() and (len(text) > 2 or text.lower() == "no"):
        return _word(text)
    return formula_key(answer) or _spelling(text)


def _with_point(answer: str) -> str:
    """Read `3,5` as a decimal, and not as two solutions."""
    return answer.replace(",", ".") if _DECIMAL_COMMA.fullmatch(answer) else answer


def _word(text: str) -> str | None:
    spelled = spelled_in_english(text) if len(text.split()) <= 2 else []
    return written(spelled[0]) if spelled else f'"{text_key(text)}"'


def _spelling(text: str) -> str | None:
    """Return the key of a formula that cannot be evaluated: its symbols, in order."""
    return '"' + "".join(re.sub(r"\{(\w)\}", r"\1", text).split()).lower() + '"' if words(text) else None


def _is_prose(text: str) -> bool:
    return _PROSE_WORD.search(re.sub(r"\\[a-z]{1,20}\{[^{}]{0,99}\}", "", text)) is not None


def _formula(sentence: str) -> str | None:
    """Return the sentence if it is all mathematics, else the part of it that is."""
    sentence = sentence.rstrip(". ")
    if not _is_prose(sentence):
        return _clean(sentence)
    for last in list(_DELIMITED.finditer(sentence))[-1:]:
        if not re.search(r"\d", sentence[last.end() :]):
            return _clean(last[1] or last[2])
    sentence = without_text_commands(sentence)
    runs = [
        run.strip(" ,:") for run in _PROSE_WORD.split(sentence) if re.search(r"[\dπ]|\\[a-z]|\w [-+] \w", run)
    ]
    if not runs:
        return None
    opens = sentence.lstrip().startswith(runs[0])
    return _clean(runs[0] if opens else runs[-1])


def _clean(formula: str) -> str | None:
    """Return the formula without its delimiters, and without the working before its result."""
    text = re.sub(r"(?<!\\)\$|(?<!\\)\\[()\[\]]|`|&(?==)", "", formula).strip(" *").rstrip(".,: ")
    if re.fullmatch(r"\\text\w{0,6}\{[^{}]*\}", text):
        text = plain(text)
    text = _NOT_EQUAL.sub(r" \\neq ", text)
    left, _, result = text.rpartition("=")
    if left and result.count("{") == result.count("}") and _is_working(left, result):
        text = result.strip()
    return text if words(text) else None


def _is_working(left: str, right: str) -> bool:
    """Return whether the right side alone is the answer, as in `p + q = 157` but not in `2x + y = 5`."""
    if re.search(r"[,;<>]| or | and |\dor", re.sub(r"\([^()]{0,50}\)", "", left)):
        return False
    if "=" in left:
        return True
    is_curve = "y" in variables(left) or right.strip() == "0"
    return not is_curve and not variables(normalised(right))
