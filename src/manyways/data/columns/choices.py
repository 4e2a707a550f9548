"""Find the columns that hold the options of a multiple-choice question."""

import re
import string
from collections.abc import Sequence
from itertools import product

from manyways.answers import options_in
from manyways.data import names
from manyways.data.columns.finder import (
    ColumnFinder,
    SampledColumn,
    has_marked_options,
    paths_of,
)
from manyways.data.names import plain
from manyways.data.options import Columns
from manyways.data.readers.values import as_text, texts_in

_OPTION_PREFIXES = ("", "option", "choice", "answer", "opt", "op", "sol", "ending")
_OPTION_MARKS = (string.ascii_lowercase, string.digits, string.digits[1:])
_WRONG_OPTION = re.compile(r"(incorrectanswer|wronganswer|distractor)\d+")


def find_choices(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Take the one column of options, or a run of columns such as A, B, C or choice_1, choice_2."""
    free = finder.free(finder.top)
    beside = [child for c in finder.top if plain(c.name) in names.GROUPS for child in c.children]
    if column := finder.usual([*free, *beside], names.CHOICES, "choices"):
        return [finder.take(column)]
    if run := _run_of_options(free):
        return list(map(finder.take, run))
    # An object of scores has other keys in each row. One of flags, such as {"seen": 1, "hard": 0}, does not.
    marked = (
        column
        for column in free
        if has_marked_options(column)
        if re.search("target|score|answer|references", plain(column.name))
        or len(column.children) > len(column.values[0])
    )
    return [finder.take(column) for column in [*marked][:1] or _lettered_list(finder, question)]


def find_wrong_options(finder: ColumnFinder) -> list[SampledColumn]:
    """Return columns such as `Incorrect Answer 1`, which GPQA has beside the right option's column."""
    return [column for column in finder.top if _WRONG_OPTION.fullmatch(plain(column.name))]


def further_options(
    finder: ColumnFinder, own: Sequence[SampledColumn], flags: Columns
) -> list[SampledColumn]:
    """Take the columns that continue a saved program's options, as E does after A to D."""
    if flags.choices or not (own and flags.saved):
        return []
    free = [column for column in finder.free(finder.top) if not column.is_among(flags.saved.unused)]
    run = _run_of_options([*own, *free])
    return list(map(finder.take, run[len(own) :])) if paths_of(run[: len(own)]) == paths_of(own) else []


def _run_of_options(columns: Sequence[SampledColumn]) -> list[SampledColumn]:
    """Return columns that are named in sequence, such as A, B, C or choice_1, choice_2."""
    by_name = {plain(column.name): column for column in columns}
    for prefix, marks in product(_OPTION_PREFIXES, _OPTION_MARKS):
        count = next((n for n, mark in enumerate(marks) if prefix + mark not in by_name), len(marks))
        if count >= 2:
            return [by_name[prefix + mark] for mark in marks[:count]]
    return []


def _lettered_list(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Return the only column of lists, whatever its name, if the gold answers are letters of its items."""
    keys = [c for c in finder.top if c.values and names.rank(c.name, names.ANSWER) is not None]
    is_keyed = any(all(re.fullmatch("[A-J]", as_text(value)) for value in key.values) for key in keys)
    lists = [
        column
        for column in finder.free(finder.top)
        if is_keyed or (not keys and plain(column.name) in ("alternatives", "candidates"))
        if plain(column.name) not in names.CONTEXT and not names.METADATA.search(plain(column.name))
        if column.values and all(len(texts_in(value)) > 1 for value in column.values)
    ]
    return lists if len(lists) == 1 and not any(options_in(as_text(v)) for v in question.values) else []
