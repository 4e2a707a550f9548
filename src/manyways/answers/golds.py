"""Reading a column of gold answers: its answer type, its labels, and the answer within each cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from manyways.answers.maths.numerals import NUMERAL
from manyways.answers.replies.statements import statements
from manyways.answers.spelling import label_key
from manyways.answers.types.date import whole_date
from manyways.answers.types.number import marked_number
from manyways.answers.types.quantity import split_unit
from manyways.answers.types.text import TextType
from manyways.answers.types.yes_no import is_verdict
from manyways.core.locales import iso_dates, without_currency
from manyways.core.task import AnswerField, AnswerType, OutputType

_MOST_READ = 2_000
_NEARLY_ALL = 0.95
"""The share of answers that must fit a type. It is below 1, as real data sets have malformed answers."""

_LONGEST_LABEL = 100
_MOST_NEW = 0.05
"""The largest share of rows whose label occurs only once. It estimates how often a new label will appear."""

_NOTED_NUMBER = re.compile(r"(?P<number>[^()]{1,40}?) ?\([^\W\d][^()]{0,40}\)")
_PADDED = re.compile(r"0\d+")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)")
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
    label_descriptions: tuple[str, ...] = ()
    labels_inferred: bool = False
    is_money: bool = False
    """Whether the answers had currency signs, which they are read without."""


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
    locale: str | None = None,
    is_field: bool = False,
) -> GoldColumn:
    """Return a column's answers, its labels, and its type unless `kind` gives it.

    Among numbers, `9 (apples)` is read as `9`, and `RM 9.50` as `9.50`. `is_field` says that the column is a
    field of a record. The other keywords are those of `infer_type`.
    """
    bare = [_without_note(gold) for gold in golds]
    if kind in (None, "number") and not has_choices and (amounts := _amounts(bare, is_field=is_field)):
        return GoldColumn("number", amounts, is_money=True)
    is_inferred = kind is None
    if kind is None:
        kind = infer_type(bare, has_choices=has_choices, zero_padded=zero_padded, locale=locale)
        if kind not in ("number", "math") and bare != list(golds):
            kind = infer_type(golds, has_choices=has_choices, zero_padded=zero_padded, locale=locale)
    units = kind in ("number", "math") and _have_units(set(bare), algebra=kind == "math")
    # A field has no options, and is copied rather than worked out: its zeros, signs and units all count.
    if is_field and is_inferred and (kind in ("choice", "math") or units or _has_padding(kind, bare)):
        return GoldColumn("text", tuple(golds))
    if kind in ("number", "math"):
        return GoldColumn(kind, tuple(bare), units=units)
    if kind == "label":
        return GoldColumn(kind, tuple(golds), classes_in(golds), labels_inferred=is_inferred)
    return GoldColumn(kind, tuple(golds))


def field_of(name: str, column: GoldColumn) -> AnswerField:
    """Return the record field that a column describes. A blank answer makes it optional."""
    outputs: dict[str, OutputType] = {"number": "float", "yes_no": "bool", "date": "date", "list": "list"}
    whole = (
        column.answer_type == "number" and not column.is_money and all(map(_is_whole, set(column.answers)))
    )
    return AnswerField(
        name,
        column.answer_type,
        "int" if whole else outputs.get(column.answer_type, "str"),
        column.labels,
        optional=not all(column.answers),
        label_descriptions=column.label_descriptions,
        labels_inferred=column.labels_inferred,
    )


def gold_date(gold: str, locale: str | None) -> str | None:
    """Return the ISO form of a date in any style that documents print, such as 30 DEC 17 or 20180304."""
    compact = _COMPACT_DATE.fullmatch(gold)
    text = "-".join(compact.groups()) if compact else iso_dates(gold[:60].strip("()"), locale)
    day = whole_date(text)
    return day.isoformat() if day else None


def infer_type(
    golds: Sequence[str],
    *,
    has_choices: bool = False,
    zero_padded: bool | None = None,
    locale: str | None = None,
) -> AnswerType:
    """Return the narrowest type that reads the gold answers and keeps different ones apart.

    Args:
        golds: The gold answers. Blank ones are ignored.
        has_choices: Whether every question has options.
        zero_padded: Whether `064` may be the number 64, and not a code. By default it may be if all the
            answers have the same width.
        locale: Names the months, in a language that is not known without it.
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
        has_third_class = max(undecided.values(), default=0) > 1 and are_labels(column)
        return "label" if has_third_class else "yes_no"
    if _share(answers, _LETTER.fullmatch) >= _NEARLY_ALL or _share(answers, _is_bracketed_letter) >= 0.8:
        return "choice"
    if _are_dates(answers, locale):
        return "date"
    if _is_mathematical(answers):
        return "math"
    if _share(answers, _is_number) >= _NEARLY_ALL:
        if not _are_identifiers(answers, zero_padded):
            return "number"
    elif _are_lists(answers):
        return "list"
    return "label" if are_labels(column) else "text"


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


def _amounts(golds: Sequence[str], *, is_field: bool) -> tuple[str, ...]:
    """Return a column of money without its currency signs, and nothing for any other column."""
    amounts = {gold: without_currency(gold) for gold in set(golds) - {""}}
    signed = [gold for gold, amount in amounts.items() if gold != amount]
    if not signed or (not is_field and len({gold[-3:] for gold in signed if gold[-3:].isalpha()}) > 1):
        return ()  # in an answer to a question, 5 USD is not 5 EUR
    numbers = [amounts[gold].translate(_MINUS_SIGNS) for gold in golds if gold]
    is_money = _share(numbers, NUMERAL.fullmatch) >= _NEARLY_ALL and not _is_mathematical(numbers)
    return tuple(amounts.get(gold, "") for gold in golds) if is_money else ()


def _have_units(answers: set[str], *, algebra: bool) -> bool:
    measured = sum(split_unit(answer, algebra=algebra)[1] is not None for answer in answers)
    # A formula keeps its unit in any case, so a few among many need not split every vote by unit.
    return measured > (len(answers) / 2 if algebra else 0)


def _has_padding(kind: AnswerType, answers: Sequence[str]) -> bool:
    return kind == "number" and any(map(_PADDED.fullmatch, answers))


def _is_whole(answer: str) -> bool:
    """Tell whether a number is a count. A price of 12.00 is not."""
    return not re.search(r"[.,]00$", answer) and (marked_number(answer) or "0").lstrip("-").isdecimal()


def _are_dates(answers: list[str], locale: str | None) -> bool:
    dates = [answer for answer in answers if len(answer) < 40 and gold_date(answer, locale or "en_GB")]
    # Eight digits alone are more often an id.
    return len(dates) >= _NEARLY_ALL * len(answers) and _share(dates, str.isdecimal) < 0.5


def classes_in(answers: Sequence[str]) -> tuple[str, ...]:
    """Return each class in its most common spelling, sorted so that the order does not depend on the rows."""
    spellings = Counter(filter(None, map(str.strip, answers))).most_common()
    return tuple(
        sorted({label_key(label): label for label, _ in reversed(spellings)}.values(), key=str.casefold)
    )


def are_labels(answers: Sequence[str]) -> bool:
    """Return whether short values recur so often that new ones have stopped appearing (Good-Turing)."""
    spellings = Counter(answers)
    if len(spellings) == len(answers) or len(answers) < 6 or not all(map(_may_be_label, spellings)):
        return False
    counts: Counter[str] = Counter()
    for text, count in spellings.items():
        counts[label_key(text)] += count
    once = sum(count == 1 for count in counts.values())
    is_settled = once <= 1 or (once <= _MOST_NEW * len(answers) and once <= max(2, len(counts) / 4))
    return is_settled and 2 <= len(counts) <= len(answers) / 2


def _may_be_label(text: str) -> bool:
    """Tell whether a text is short, and is words or one repeated sign, as in $$$."""
    return len(text) <= _LONGEST_LABEL and (any(map(str.isalnum, text)) or len(set(text)) == 1)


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
