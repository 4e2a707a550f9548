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


def names_classes(column: str) -> bool:
    """Tell whether a column has a name such as `label` or `category`."""
    return _CLASS_COLUMN.search(column) is not None


def are_label_sets(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether lists combine a few classes freely. The spellings of one answer always come together."""
    uses = Counter(item for items in set(map(frozenset, rows)) for item in items)
    return max(uses.values()) > 1 and answers.are_labels([item for items in rows for item in items])


def with_labels(column: AnswerColumn, found: GoldColumn) -> GoldColumn:
    """Return the column with its classes, given the type that its values alone suggest."""
    if not (column.is_field or column.declared == {}) and (scale := _rating_scale(column)):
        column, found = replace(column, golds=scale.answers), scale
        if not column.declared:
            return scale
    if column.declared:
        return _with_declared(column, column.declared)
    if column.kind == "label" and column.declared is None:
        return found
    unlisted = GoldColumn("text", found.answers) if found.answer_type == "label" else found
    if (
        column.kind not in (None, "list")
        or found.answer_type in ("yes_no", "date")
        or column.saved_labels == ()
    ):
        return unlisted
    if rows := _several_a_row(column, found):
        several = GoldColumn("list", _as_lists(column, rows))
        items = [(n, item) for n, row in enumerate(rows) for item in row]
        if column.declared is None and (column.saved_labels or _is_closed(column, items)):
            labels = answers.classes_in([item for _, item in items])
            return replace(several, labels=labels, labels_inferred=True)
        if found.answer_type == "list" or column.declared is not None:
            return several
    values = [(n, gold) for n, gold in enumerate(column.golds) if gold]
    if column.declared is None and _may_be_classes(column, found) and _is_closed(column, values):
        return replace(answers.read_golds(column.golds, "label"), labels_inferred=True)
    return unlisted


def warn_of_open_classes(column: AnswerColumn, found: GoldColumn) -> None:
    """Say so if answers that look like classes are too varied to be listed."""
    if column.kind or column.declared is not None or found.answer_type not in ("text", "number"):
        return
    values = [(n, gold) for n, gold in enumerate(column.golds) if gold]
    if len(values) < _ROWS_TO_JUDGE:
        return
    counts = Counter(gold.lower() for _, gold in values)
    once = sum(count == 1 for count in counts.values())
    if column.is_field:
        is_doubtful = found.answer_type == "text" and _is_named(column, counts)
    else:
        recur = found.answer_type == "text" and 2 * once <= len(values) and not _are_copied(column, values)
        is_doubtful = recur or _is_named(column, counts)
    if is_doubtful and once:
        logger.warning(
            "%r is not read as labels, as %s of its %s values occur only once, so any answer is allowed. If "
            "they are classes, list them all with %s%s.",
            *(column.name, f"{once:,}", f"{len(counts):,}", option("labels")),
            "" if column.is_field else f", or pass {option('answer_type', 'label')} to use those that occur",
        )


def _with_declared(column: AnswerColumn, declared: Labels) -> GoldColumn:
    """Spell each answer as it was declared, and refuse one that was not."""
    spelling = {label_key(label): label for label in declared}
    parts = {gold: _declared_parts(column, gold, spelling) for gold in dict.fromkeys(column.golds)}
    unknown = {
        item: gold for gold, items in parts.items() for item in items if label_key(item) not in spelling
    }
    if unknown:
        first, *others = unknown
        place = column.place(column.golds.index(unknown[first]))
        more = f", and nor {'are' if others[1:] else 'is'} {listed(others)}" if others else ""
        raise InputError(
            f"{place}: {excerpt(first)} in {column.name!r} is not one of the labels{more}. Correct it, or "
            f"add it to {option('labels')}, which has {listed(list(declared))}."
        )
    rows = [[spelling[label_key(item)] for item in parts[gold]] for gold in column.golds]
    descriptions = tuple(declared.values()) if any(declared.values()) else ()
    found = GoldColumn("label", tuple(map("".join, rows)), tuple(declared), label_descriptions=descriptions)
    if column.kind == "list" or any(len(items) != 1 for gold, items in parts.items() if gold):
        return replace(found, answer_type="list", answers=_as_lists(column, rows))
    return found


def _declared_parts(column: AnswerColumn, gold: str, known: Collection[str]) -> list[str]:
    """Split a cell where that gives more of the known labels than the whole cell does."""
    if column.has_lists or gold in ("", EMPTY_LIST):
        return unjoined(gold)
    if label_key(gold) in known or column.kind == "label":
        return [gold]
    if label_key(whole := gold.removesuffix(".0")) in known:  # tables store whole numbers as floats
        return [whole]
    for separator in _SEPARATORS + _RARE_SEPARATORS:
        are_known = [label_key(item) in known for item in _split(gold, separator)]
        if any(are_known) if separator in _SEPARATORS else are_known and all(are_known):
            return _split(gold, separator)
    return [gold]


def _rating_scale(column: AnswerColumn) -> GoldColumn | None:
    """Read a column such as `stars` as the points of its scale, with those that no row has."""
    if column.kind not in (None, "label") or not _RATING_COLUMN.search(column.name):
        return None
    ratings = {gold: found for gold in set(column.golds) if (found := _RATING.fullmatch(gold))}
    tops = {int(found["top"]) for found in ratings.values() if found["top"]}
    points = {int(found["points"]) for found in ratings.values()}
    if set(column.golds) - {"", *ratings} or len(tops) > 1 or len(points) < 2:
        return None
    labels = tuple(map(str, range(min(1, *points), max(points | tops) + 1)))
    golds = tuple(gold and ratings[gold]["points"] for gold in column.golds)
    return GoldColumn("label", golds, labels, labels_inferred=column.kind is None)


def _several_a_row(column: AnswerColumn, found: GoldColumn) -> list[list[str]] | None:
    """Return each row's items, if the cells are lists, or texts that join several classes."""
    if column.has_lists:
        return list(map(unjoined, column.golds))
    cells = set(column.golds) - {"", EMPTY_LIST}
    is_named = names_classes(column.name)
    if column.saved_labels:
        known = set(map(label_key, column.saved_labels))
        return [_declared_parts(column, gold, known) for gold in column.golds]
    if not (is_named or found.answer_type in ("list", "label") or 2 * len(cells) <= len(column.golds)):
        return None
    if found.answer_type == "number" and not is_named:
        return None
    for separator in _SEPARATORS + _RARE_SEPARATORS:
        if _is_separator(column, found, cells, separator):
            return [_split(gold, separator) if gold != EMPTY_LIST else [] for gold in column.golds]
    return list(map(unjoined, column.golds)) if column.kind == "list" and is_named else None


def _is_separator(column: AnswerColumn, found: GoldColumn, cells: set[str], separator: str) -> bool:
    """Tell whether a mark joins classes. Those then also stand alone, or in other combinations."""
    combinations = {cell: items for cell in cells if len(items := _split(cell.casefold(), separator)) > 1}
    if not combinations:
        return False
    alone = {cell.casefold() for cell in cells - combinations.keys()}
    uses = Counter(item for items in combinations.values() for item in set(items))
    is_plural = bool(_PLURAL.search(column.name))
    if separator in _SEPARATORS and (column.kind == "list" or names_classes(column.name)):
        return (
            column.kind == "list" or not alone.isdisjoint(uses) or (is_plural and found.answer_type == "list")
        )
    if alone.isdisjoint(uses) or not all(item in alone or count > 1 for item, count in uses.items()):
        return False
    if separator in _SEPARATORS + "#" or column.kind == "list":
        return True
    if (
        names_classes(column.name)
        and not column.is_field
        and len(combinations) > 1
        and (separator != " " or is_plural)
    ):
        first = next(n for n, gold in enumerate(column.golds) if gold in combinations)
        raise InputError(
            f"{column.place(first)}: {excerpt(column.golds[first])} could be one label or several. Pass "
            f"{option('answer_type', 'label')} for one, or {option('answer_type', 'list')} for several."
        )
    return False


def _split(gold: str, separator: str) -> list[str]:
    return [item for part in gold.split(separator) if (item := part.strip())]


def _as_lists(column: AnswerColumn, rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(gold and joined(items) for gold, items in zip(column.golds, rows, strict=True))


def _may_be_classes(column: AnswerColumn, found: GoldColumn) -> bool:
    """Under a name such as `label`, classes may look like numbers, letters or lists ("Billing | EU")."""
    if column.kind or column.has_lists:
        return False
    if found.answer_type in ("text", "label"):
        return True
    if found.answer_type == "choice":
        has_options = any(q.choices or re.search(r"\bB[).:]", q.text) for q in column.questions[:200])
        return names_classes(column.name) and not has_options
    return names_classes(column.name) and not column.is_field


def _is_closed(column: AnswerColumn, values: Sequence[tuple[int, str]]) -> bool:
    """Tell whether values, each with the index of its row, have stopped being new."""
    texts = [value for _, value in values]
    if not _is_named(column, set(texts)):
        is_extracted = column.is_field or names.rank(column.name, names.ANSWER) is None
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
    everywhere = {
        value for value in {value for _, value in sample} if all(value in t for t in texts.values())
    }
    copied = sum(
        len(value.encode()) > 2 and value in texts[n] and value not in everywhere for n, value in sample
    )
    return copied >= 0.8 * len(sample)
