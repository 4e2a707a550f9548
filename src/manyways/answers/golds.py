"""Reading a column of gold answers: its answer type, its labels, and the answer within each cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from manyways.answers.maths.numerals import NUMERAL
from manyways.answers.replies.statements import statements
from manyways.answers.spelling import label_key
from manyways.answers.types.date import whole_date
from manyways.answers.types.number import marked_number
from manyways.answers.types.quantity import split_unit
from manyways.answers.types.text import TextType
from manyways.answers.types.yes_no import is_verdict
from manyways.core.task import AnswerField, AnswerType, OutputType

_MOST_READ = 2_000
_NEARLY_ALL = 0.95
"""The share of answers that must fit a type. It is below 1, as real data sets have malformed answers."""

_MOST_LABELS = 1_000
_LONGEST_LABEL = 100
_MOST_UNLISTED = 0.15
"""The largest share of rows whose label occurs only once. It estimates how often a new label will appear."""

_NOTED_NUMBER = re.compile(r"(?P<number>[^()]{1,40}?) ?\([^\W\d][^()]{0,40}\)")
_PADDED = re.compile(r"0\d+")
_STATED_ANSWER = re.compile(
    r"(?:^|[.!\n])\s?(?:so,? |therefore,? )?(?:the )?(?:final )?answer(?: is|:)[^\n]+$", re.I
)
_LETTER = re.compile(r"\([A-Za-z]\)|[A-J][.)]?|[a-e][.)]?")
_MINUS_SIGNS = str.maketrans("−–", "--")
_AROUND_NUMBER = re.compile(r"^(?:[€£¥₹+]|[A-Z]{0,2}\$|USD|EUR|GBP|CHF|INR|JPY) ?| ?[%$€£°]$")
_UNIT = re.compile(
    r"(?:(?: [a-z]{1,12}){1,3}(?:/[a-z]{1,3})?[²³]?| [A-Z]{3}| ?°[CF]|(?<=\d)(?:[kcm]m|[km]g|ml))$"
)
_LATEX = re.compile(
    r"\\(?:[dt]?frac|sqrt|pi|text|left|begin|circ|infty|cdot|times|pm|sin|cos|log|ln)|\^[{\d]|[π√]|sqrt\("
)
_FORMULA = re.compile(
    r"(?!.*[A-Za-z]{3})(?=.*(?:.[+*=] ?[\w(-]|\d[a-z]\b| - |^[(\[]-?\d))[\w\s+*/=<>().,\[\]^-]+"
)


@dataclass(frozen=True, slots=True)
class GoldColumn:
    """A column of gold answers, as read."""

    answer_type: AnswerType
    answers: tuple[str, ...]
    """One for each cell, and blank where the cell is."""
    labels: tuple[str, ...] = ()
    units: bool = False
    """Whether the answers name units of measure."""


def final_answers(golds: Sequence[str]) -> Sequence[str]:
    r"""Reduce worked solutions to the answer that they mark with `####`, `\boxed{}` or "The answer is".

    An ordinary text can hold such a mark too. So the marks count only if most of the column has one, or if
    the column then holds numbers, formulas, letters, dates or yes and no.
    """
    reduced = [_final_answer(gold) for gold in golds]
    marked = sum(answer != gold for answer, gold in zip(reduced, golds, strict=True))
    if marked and (marked > len(golds) / 2 or infer_type(reduced) not in ("text", "list", "label")):
        return reduced
    return golds


def read_golds(
    golds: Sequence[str],
    kind: AnswerType | None = None,
    *,
    has_choices: bool = False,
    zero_padded: bool | None = None,
) -> GoldColumn:
    """Return a column's answers, its labels, and its type unless `kind` gives it.

    Among numbers, `9 (apples)` is read as `9`. The keywords are those of `infer_type`.
    """
    bare = [_without_note(gold) for gold in golds]
    if kind is None:
        kind = infer_type(bare, has_choices=has_choices, zero_padded=zero_padded)
        if kind not in ("number", "math") and bare != list(golds):
            kind = infer_type(golds, has_choices=has_choices, zero_padded=zero_padded)
    if kind not in ("number", "math"):
        return GoldColumn(kind, tuple(golds), _labels(golds) if kind == "label" else ())
    measured = sum(split_unit(answer, algebra=kind == "math")[1] is not None for answer in set(bare))
    # A formula keeps its unit in any case, so a few among many need not split every vote by unit.
    return GoldColumn(kind, tuple(bare), units=measured > (len(set(bare)) / 2 if kind == "math" else 0))


def infer_field(name: str, values: Sequence[Any]) -> AnswerField:
    """Return the record field, with its type, for these values. A blank or None makes it optional."""
    given = [value for value in values if value is not None and value != ""]
    optional = len(given) < len(values)
    if any(isinstance(value, list | tuple) for value in given):
        return AnswerField(name, "list", "list", optional=optional)
    column = read_golds([str(value) for value in given])
    kind = column.answer_type
    # A field has no options, and is copied rather than worked out: its zeros, signs and units all count.
    if kind in ("choice", "math") or column.units or any(map(_PADDED.fullmatch, column.answers)):
        kind = "label" if _are_labels(column.answers) else "text"
    whole = kind == "number" and all(
        (marked_number(a) or "0").lstrip("-").isdecimal() for a in column.answers
    )
    outputs: dict[str, OutputType] = {"number": "float", "yes_no": "bool", "date": "date", "list": "list"}
    labels = _labels(column.answers) if kind == "label" else ()
    return AnswerField(name, kind, "int" if whole else outputs.get(kind, "str"), labels, optional)


def infer_type(
    golds: Sequence[str], *, has_choices: bool = False, zero_padded: bool | None = None
) -> AnswerType:
    """Return the narrowest type that reads the gold answers and keeps different ones apart.

    Args:
        golds: The gold answers. Blank ones are ignored.
        has_choices: Whether every question has options.
        zero_padded: Whether `064` may be the number 64, and not a code. By default it may be if all the
            answers have the same width.
    """
    if has_choices:
        return "choice"
    column = [text for gold in golds if (text := str(gold).strip())]
    step = len(column) // _MOST_READ + 1
    answers = [answer[:500].translate(_MINUS_SIGNS) for answer in column[::step]]
    if not answers:
        return "text"
    undecided = Counter(answer.lower() for answer in answers if not is_verdict(answer.rstrip(".")))
    if 1 - undecided.total() / len(answers) >= _NEARLY_ALL:
        has_third_class = max(undecided.values(), default=0) > 1 and _are_labels(column)
        return "label" if has_third_class else "yes_no"
    if _share(answers, _LETTER.fullmatch) >= _NEARLY_ALL or _share(answers, _is_bracketed_letter) >= 0.8:
        return "choice"
    if _share(answers, whole_date) >= _NEARLY_ALL:
        return "date"
    if _is_mathematical(answers):
        return "math"
    if _share(answers, _is_number) >= _NEARLY_ALL:
        if not _are_identifiers(answers, zero_padded):
            return "number"
    elif _are_lists(answers):
        return "list"
    return "label" if _are_labels(column) else "text"


def _final_answer(gold: str) -> str:
    _, mark, final = gold.rpartition("####")  # as in GSM8K
    if mark and final and "\n" not in final:
        gold = final.strip()
    elif "answer" in gold[-200:].lower() and "\\boxed" not in gold and _STATED_ANSWER.search(gold[-200:]):
        gold = TextType().extract(gold) or gold
    if "\\boxed" not in gold and "\\fbox" not in gold:
        return gold
    braced = re.sub(r"\\boxed (\w+)", r"\\boxed{\1}", gold)
    return next((found.passage for found in statements(braced) if found.boxed and found.passage), gold)


def _without_note(answer: str) -> str:
    noted = _NOTED_NUMBER.fullmatch(answer) if answer.endswith(")") else None
    is_set_off = " (" in answer or re.search(r"\([^\W\d]{3}", answer)  # 2(x) is a product
    return noted["number"] if noted and is_set_off and _is_number(noted["number"]) else answer


def _labels(answers: Sequence[str]) -> tuple[str, ...]:
    """Return each class in its most common spelling, sorted so that the order does not depend on the rows."""
    spellings = Counter(filter(None, map(str.strip, answers))).most_common()
    return tuple(
        sorted({label_key(label): label for label, _ in reversed(spellings)}.values(), key=str.casefold)
    )


def _are_labels(answers: Sequence[str]) -> bool:
    """Return whether a few short values recur so often that the column likely shows every class."""
    spellings = Counter(answers)
    if len(spellings) > 2 * _MOST_LABELS or not all(
        len(text) <= _LONGEST_LABEL and any(map(str.isalnum, text)) for text in spellings
    ):
        return False
    counts: Counter[str] = Counter()
    for text, count in spellings.items():
        counts[label_key(text)] += count
    once = sum(count == 1 for count in counts.values())
    rows_per_label = 2 if len(counts) <= 100 or not once else 3
    return (
        2 <= len(counts) <= min(_MOST_LABELS, len(answers) / rows_per_label)
        and len(answers) >= 6
        and once <= min(_MOST_UNLISTED * len(answers), 0.75 * len(counts))
    )


def _share(answers: list[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(answer)) for answer in answers) / len(answers)


def _is_bracketed_letter(answer: str) -> bool:
    return re.match(r"\([A-Z]\)", answer) is not None


def _is_number(answer: str) -> bool:
    return any(NUMERAL.fullmatch(_AROUND_NUMBER.sub("", text)) for text in (answer, _UNIT.sub("", answer)))


def _is_mathematical(answers: list[str]) -> bool:
    """Return whether LaTeX or formulas appear, among answers that are mostly those or numbers."""
    others = [answer for answer in answers if not _is_number(answer)]
    formulas = sum(bool(_LATEX.search(answer) or _FORMULA.fullmatch(answer)) for answer in others)
    return formulas > 0 and formulas >= len(others) / 2


def _are_identifiers(answers: list[str], zero_padded: bool | None) -> bool:
    """Return whether these would be misread as numbers: 007, the version 1.10, or 5 kg beside 5 g."""
    if any(map(_PADDED.fullmatch, answers)) and not _are_padded_numbers(answers, zero_padded):
        return True
    decimals = {answer for answer in answers if re.fullmatch(r"\d+\.\d+", answer)}
    if any(answer.endswith("0") and answer.rstrip("0") in decimals for answer in decimals):
        return True
    # Prices keep two places throughout. Versions run from 1.9 to 1.10.
    places = {answer.partition(".")[2] for answer in decimals}
    padded = any(re.fullmatch("[1-9]0", place) for place in places)
    all_dotted = decimals.issuperset(answers)
    if padded and all_dotted and any(len(place) == 1 for place in places):
        return True
    with_units = {answer for answer in answers if _UNIT.search(answer)}
    return len({marked_number(answer) for answer in with_units}) < len({a.rstrip("s") for a in with_units})


def _are_padded_numbers(answers: list[str], zero_padded: bool | None) -> bool:
    """Return whether leading zeros only pad small results to one width, as in a competition's `064`."""
    padded = set(filter(_PADDED.fullmatch, answers))
    if max(map(len, padded)) > 3 or len({answer.lstrip("0") for answer in answers}) < len(set(answers)):
        return False
    return len(set(map(len, answers))) == 1 if zero_padded is None else zero_padded


def _are_lists(answers: list[str]) -> bool:
    """Return whether the answers are joined by bars, or are mostly unordered lists of several lengths."""
    if any(re.search(r"[^|]\|[^|]", answer) for answer in answers):
        return True
    split = [
        re.split(r"[,;] ?", answer.lower().strip("[]")) for answer in answers if any(map(str.isalnum, answer))
    ]
    several = [items for items in split if len(items) > 1]
    if len(several) < len(answers) / 2 or any(len(item.split()) > 4 for items in several for item in items):
        return False
    reordered = len({tuple(sorted(items)) for items in several}) < len(set(map(tuple, several)))
    ascending = all(items == sorted(items) for items in several) and sum(map(len, several)) >= 20
    return any(len(items) != 2 for items in split) and not reordered and not ascending
