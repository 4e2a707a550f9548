"""Decide whether a column's answers come from a closed list of classes, one or several to a row.

A list is closed if it is declared, or if the examples show that new values have stopped appearing. The share
of rows whose value occurs only once estimates the chance that the next value is new (Good-Turing).
"""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from manyways import answers
from manyways.answers import GoldColumn, label_key
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.examples.column import EMPTY_LIST, AnswerColumn, joined, unjoined
from manyways.data.label_lists import Labels
from manyways.data.readers.rows import listed
from manyways.data.readers.values import excerpt

logger = logging.getLogger(__name__)

Rows = Sequence[Sequence[str]]

_MOST_NEW_IN_CLASS_COLUMN = 0.5
_MOST_NEW_IN_CLASS_FIELD = 0.15
"""A name such as `intent` all but declares classes, so more of them may be missing from the examples."""
_ROWS_TO_JUDGE = 20
_MOST_READ = 2_000

_CLASS_COLUMN = re.compile(
    "label|class|categor|queue|intent|sentiment|topic|department|team|priority|rout(?:e|ing)|group|severity|"
    "emotion|type$|(?<![a-z])tags?$",
    re.I,
)
_PLURAL = re.compile(r"(?<![su])s$", re.I)
_RATING_COLUMN = re.compile("rating|stars|score|likert", re.I)
_RATING = re.compile(r"(?P<points>10|\d)(?:\.0+)?(?: ?(?:/|out of) ?(?P<top>10|\d)| stars?)?")
_SEPARATORS = "|;,"
_RARE_SEPARATORS = "#+/ "
"""These are more often part of one label, as in C#, Billing/Refunds and "very good"."""
_ENUMERATION = re.compile(r", (?:and|or|&|etc)(?![\w-])")
"""Marks one label that lists things, as in "Payday loan, title loan, or personal loan"."""


def names_classes(column: str) -> bool:
    """Tell whether a column has a name such as `label` or `category`."""
    return _CLASS_COLUMN.search(column) is not None


def are_label_sets(rows: Rows) -> bool:
    """Tell whether lists combine a few classes freely. The spellings of one answer always come together."""
    if 4 * sum(len(set(items)) < len(items) for items in rows) > len(rows):
        return False  # sequences, such as flags or a tag for each word
    uses = Counter(item for items in set(map(frozenset, rows)) for item in items)
    return max(uses.values()) > 1 and answers.are_labels([item for items in rows for item in items])


def with_labels(column: AnswerColumn, found: GoldColumn) -> GoldColumn:
    """Return the column with its classes, given the type that its values alone suggest."""
    if scale := _rating_scale(column):
        column, found = replace(column, golds=scale.answers), scale
    if column.declared:
        return _with_declared(column, column.declared, _several_a_row(column, found))
    is_open = column.declared is not None or column.saved_labels == ()
    if not is_open and (scale or column.kind == "label"):
        return found
    found = GoldColumn("text", found.answers) if found.answer_type == "label" else found
    if is_open or column.kind not in (None, "list") or found.answer_type in ("yes_no", "date"):
        return found
    if rows := _several_a_row(column, found):
        items = [(n, item) for n, row in enumerate(rows) for item in row]
        if column.saved_labels or _is_closed(column, items):
            labels = answers.classes_in([item for _, item in items])
            return GoldColumn("list", _as_lists(column, rows), labels, labels_inferred=True)
    elif _may_be_classes(column, found) and _is_closed(column, _values(column)):
        return replace(answers.read_golds(column.golds, "label"), labels_inferred=True)
    return found


def warn_of_open_classes(column: AnswerColumn, found: GoldColumn) -> None:
    """Say so if answers that look like classes are too varied to be listed."""
    if column.kind or column.declared is not None or found.answer_type != "text":
        return
    values = _values(column)
    counts = Counter(gold.lower() for _, gold in values)
    once = sum(count == 1 for count in counts.values())
    if len(values) < _ROWS_TO_JUDGE or not once:
        return
    recur = not column.is_field and 2 * once <= len(values) and not _are_copied(column, values)
    if recur or _is_named(column, counts):
        logger.warning(
            "%r is read as free text, as %s of its %s values occur only once. If they are classes, list them "
            "all with %s%s.",
            *(column.name, f"{once:,}", f"{len(counts):,}", option("labels")),
            "" if column.is_field else f", or pass {option('answer_type', 'label')} to use those that occur",
        )


def _with_declared(column: AnswerColumn, declared: Labels, several: Rows | None) -> GoldColumn:
    """Spell each answer as it was declared, and refuse one that was not."""
    spelling = {label_key(label): label for label in declared}
    spelling |= {f"{label}.0": label for label in declared}  # tables store whole numbers as floats
    rows = several or [[gold] if gold else [] for gold in column.golds]
    spelled = {item: spelling.get(label_key(item), "") for item in set().union(*rows)}
    for n, item in ((n, item) for n, row in enumerate(rows) for item in row if not spelled[item]):
        raise InputError(
            f"{column.place(n)}: {excerpt(item)} in {column.name!r} is not one of the labels. Correct it, or "
            f"add it to {option('labels')}, which has {listed(list(declared))}."
        )
    rows = [[spelled[item] for item in row] for row in rows]
    descriptions = tuple(declared.values()) if any(declared.values()) else ()
    found = GoldColumn("label", tuple(map("".join, rows)), tuple(declared), label_descriptions=descriptions)
    return replace(found, answer_type="list", answers=_as_lists(column, rows)) if several else found


def _rating_scale(column: AnswerColumn) -> GoldColumn | None:
    """Read a column such as `stars` as the points of its scale, with those that no row has."""
    is_rating = _RATING_COLUMN.search(column.name) and not column.is_field and column.declared != {}
    if column.kind not in (None, "label") or not is_rating:
        return None
    ratings = {gold: found for gold in set(column.golds) if (found := _RATING.fullmatch(gold))}
    tops = {int(found["top"]) for found in ratings.values() if found["top"]}
    points = {int(found["points"]) for found in ratings.values()}
    if set(column.golds) - {"", *ratings} or len(tops) > 1 or len(points) < 2:
        return None
    labels = tuple(map(str, range(min(1, *points), max(points | tops) + 1)))
    golds = tuple(gold and ratings[gold]["points"] for gold in column.golds)
    return GoldColumn("label", golds, labels, labels_inferred=column.kind is None)


def _several_a_row(column: AnswerColumn, found: GoldColumn) -> Rows | None:
    """Return each row's items, if the cells are lists, or texts that join several classes."""
    if column.has_lists:
        return list(map(unjoined, column.golds))
    known = set(map(label_key, column.declared or column.saved_labels or ()))
    is_list = column.kind == "list" or EMPTY_LIST in column.golds
    is_list |= found.answer_type == "list" and not column.kind and bool(_PLURAL.search(column.name))
    if column.kind == "label" or (found.answer_type in ("number", "math") and not names_classes(column.name)):
        return None
    cells = {
        gold for gold in set(column.golds) - {"", EMPTY_LIST} if not known or label_key(gold) not in known
    }
    if not (is_list or known or names_classes(column.name)) and 2 * len(cells) > len(column.golds) + 200:
        return None  # free text, which is slow to split
    marks = (mark for mark in _SEPARATORS + _RARE_SEPARATORS if _joins(column, cells, mark, known, is_list))
    if mark := next(marks, None):
        return [_split(gold, mark) if gold in cells else unjoined(gold) for gold in column.golds]
    return list(map(unjoined, column.golds)) if is_list else None


def _joins(column: AnswerColumn, cells: set[str], mark: str, known: set[str], is_list: bool) -> bool:
    """Tell whether a mark joins classes. Those then also stand alone, or in other combinations."""
    combined = {cell for cell in cells if mark in cell.strip(mark)}
    if not combined or (is_list and mark in _SEPARATORS):
        return bool(combined)
    alone = known or set(map(label_key, cells - combined))
    uses = Counter(label_key(item) for cell in combined for item in set(_split(cell, mark)))
    is_named = bool(known) or names_classes(column.name)
    if alone.isdisjoint(uses) or (mark == "," and not known and any(map(_ENUMERATION.search, combined))):
        return False
    if mark in _SEPARATORS and is_named:
        return True
    if not all(item in alone or (count > 1 and not known) for item, count in uses.items()):
        return False
    if mark in _SEPARATORS + "#" or is_list or known:
        return True
    if (
        is_named
        and not column.is_field
        and len(combined) > 1
        and (mark != " " or _PLURAL.search(column.name))
    ):
        raise InputError(
            f"{column.place(column.golds.index(min(combined)))}: {excerpt(min(combined))} could be one label "
            f"or several. Pass {option('answer_type', 'label')} or {option('answer_type', 'list')}."
        )
    return False


def _values(column: AnswerColumn) -> list[tuple[int, str]]:
    return [(n, gold) for n, gold in enumerate(column.golds) if gold]


def _split(gold: str, separator: str) -> list[str]:
    return [item for part in gold.split(separator) if (item := part.strip())]


def _as_lists(column: AnswerColumn, rows: Rows) -> tuple[str, ...]:
    return tuple(gold and joined(items) for gold, items in zip(column.golds, rows, strict=True))


def _may_be_classes(column: AnswerColumn, found: GoldColumn) -> bool:
    """Under a name such as `label`, classes may look like numbers, letters or lists ("Billing | EU")."""
    if found.answer_type == "text":
        return True
    if found.answer_type == "choice":
        has_options = any(q.choices or re.search(r"\bB[).:]", q.text) for q in column.questions[:200])
        return names_classes(column.name) and not has_options
    return names_classes(column.name) and not column.is_field


def _is_closed(column: AnswerColumn, values: Sequence[tuple[int, str]]) -> bool:
    """Tell whether values, each with the index of its row, have stopped being new."""
    texts = [value for _, value in values]
    if not _is_named(column, set(texts)):
        # Under a name such as `answer`, a class may be a word of the input, but a proper name is extracted.
        is_extracted = column.is_field or names.rank(column.name, names.ANSWER) is None
        is_extracted |= all(
            value[0].isupper() and f" {value}" in column.questions[n].text for n, value in values[:_MOST_READ]
        )
        return answers.are_labels(texts) and not (is_extracted and _are_copied(column, values))
    counts = Counter(map(str.lower, texts))
    once = sum(count == 1 for count in counts.values())
    most_new = _MOST_NEW_IN_CLASS_FIELD if column.is_field else _MOST_NEW_IN_CLASS_COLUMN
    return len(counts) > 1 and once <= most_new * len(texts)


def _is_named(column: AnswerColumn, values: Collection[str]) -> bool:
    """Tell whether the column's name says that these are classes, or their own do, as in `card_arrival`."""
    if column.is_field:  # one such as restaurant_type is more often copied from the text
        return names_classes(re.sub("(?i)type$", "", column.name))
    identifiers = sum(bool(re.fullmatch(r"[A-Za-z]+(?:_[A-Za-z]+)+", value)) for value in values)
    return names_classes(column.name) or 2 * identifiers > len(values)


def _are_copied(column: AnswerColumn, values: Sequence[tuple[int, str]]) -> bool:
    """Tell whether values are copied from the inputs, as a city is. The next may then be any other."""
    sample = [(n, value.casefold()) for n, value in values[:_MOST_READ]]
    texts = {n: "\n".join(column.questions[n].inputs.values()).casefold() for n, _ in sample}
    # A value that every input has is an option that the question lists.
    options = {
        value for value in {value for _, value in sample} if all(value in text for text in texts.values())
    }
    copied = sum(
        len(value.encode()) > 2 and value in texts[n] and value not in options for n, value in sample
    )
    return copied >= 0.8 * len(sample)
