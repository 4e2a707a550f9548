"""Look columns up by name or by JMESPath, and track which of them already have a role."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.names import ALIASES, METADATA, plain
from manyways.data.readers.chats import turns
from manyways.data.readers.choices import marked_options
from manyways.data.readers.rows import MAX_COLUMNS, RowSource, listed
from manyways.data.readers.values import as_text, decoded, flattened, is_prose, parse_list, texts_in

_MAX_DEPTH = 5

Ranks = Sequence[frozenset[str]]


def cell(values: Mapping[str, Any], path: str) -> Any:
    """Return a row's value in a column, or at a path, which also reaches into a cell of JSON text."""
    if path in values or path.isidentifier():
        return values.get(path)
    return _search(path, {name: decoded(value) for name, value in values.items()})


def _search(path: str, value: Any) -> Any:
    import jmespath

    try:
        found = jmespath.search(path, value)
    except jmespath.exceptions.JMESPathError:  # a column that this row lacks, under a name that is no path
        return None
    start, _, key = path.rpartition(".")
    if found is None and start and isinstance(text := _search(start, value), str):
        return _search(key, decoded(text))
    return found


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """A column, or a path into one, with a sample of the first rows."""

    path: str
    name: str
    """The path's last key."""
    sample: Sequence[Mapping[str, Any]]
    parent: "SampledColumn | None" = None

    @cached_property
    def values(self) -> list[Any]:
        """The values that are not empty."""
        found = (decoded(cell(row, self.path)) for row in self.sample)
        return [value for value in found if as_text(value).strip() not in ("", "[]", "{}")]

    @cached_property
    def children(self) -> list["SampledColumn"]:
        """A column for each key of the objects in this one, or of those in its lists."""
        objects = [item for value in self.values for item in flattened(value)]
        if not objects or not all(isinstance(item, Mapping) for item in objects):
            return []
        keys = list(dict.fromkeys(str(key) for item in objects for key in item))[:MAX_COLUMNS]
        step = "[]." if isinstance(self.values[0], list) else "."
        return [self.at(step + _quoted(key), key) for key in keys]

    @property
    def siblings(self) -> list["SampledColumn"]:
        """The keys of the object that this column is in, itself included. A top-level column has none."""
        return self.parent.children if self.parent else []

    def at(self, steps: str, name: str) -> "SampledColumn":
        """Return the column that these further steps of a JMESPath lead to."""
        start = _quoted(self.path) if self.path in self.sample[0] else self.path
        return SampledColumn(start + steps, name, self.sample, self)

    @property
    def is_prose(self) -> bool:
        """Whether most rows hold a sentence or more here."""
        texts = (
            " ".join(item for item in flattened(value) if isinstance(item, str)) for value in self.values
        )
        return 2 * sum(map(is_prose, texts)) > len(self.sample)

    @property
    def variety(self) -> float:
        """The number of distinct values, divided by the number of rows."""
        return len({as_text(value).casefold() for value in self.values}) / len(self.sample)

    @cached_property
    def items(self) -> frozenset[str]:
        """The distinct values, or the distinct items of lists, without case."""
        return frozenset(item for value in self.values for item in _items(value))

    @property
    def recurs(self) -> bool:
        """Whether the rows share a few values, as classes do."""
        return 1 < len(self.items) <= max(len(self.sample), len(flattened(self.values))) / 2

    @property
    def may_be_answer(self) -> bool:
        """Whether it has values, and is not named like an id or metadata."""
        is_id = re.search(r"(?:^|[\W_])(?i:id)$|Id$", self.name)
        return bool(self.values) and not is_id and not METADATA.search(plain(self.path))

    @property
    def is_numeric(self) -> bool:
        return self.holds(r"-?\d+(?:\.0)?")

    def holds(self, pattern: str) -> bool:
        """Tell whether it has values, and all of them match a pattern."""
        return bool(self.items) and all(re.fullmatch(pattern, item) for item in self.items)

    def contains(self, other: "SampledColumn", *, by_item: bool = False) -> bool:
        """Tell whether, in most rows, the text here contains the other column's, or each item of its list."""

        def contains(row: Mapping[str, Any]) -> bool:
            value, whole = cell(row, other.path), as_text(cell(row, self.path))
            items = flattened(parse_list(as_text(value)) or value) if by_item else [value]
            return all(_has_word(whole, as_text(item).strip().removesuffix(".0")) for item in items)

        return 2 * sum(map(contains, self.sample)) > len(self.sample)

    def determines(self, other: "SampledColumn") -> bool:
        """Tell whether each value here always goes with the same value in the other column."""
        pairs = {(as_text(cell(row, self.path)), as_text(cell(row, other.path))) for row in self.sample}
        return len(pairs) == len(dict(pairs))

    def gives_away(self, answer: "SampledColumn") -> bool:
        """Tell whether nearly every row's text here names that row's class, and not all the classes."""

        def names_own(row: Mapping[str, Any]) -> bool:
            text = _words(as_text(cell(row, self.path)))
            named = {item for item in answer.items if _words(item) in text}
            return named != answer.items and not named.isdisjoint(_items(cell(row, answer.path)))

        is_worded = answer.recurs and any(len(item) > 2 for item in answer.items)
        return is_worded and sum(map(names_own, self.sample)) >= 0.8 * len(self.sample)

    def within(self, other: "SampledColumn") -> bool:
        return self is other or (self.parent is not None and self.parent.within(other))

    def is_among(self, paths: Iterable[str]) -> bool:
        """Tell whether this is one of these columns, ignoring case and punctuation, or is nested in one."""
        paths = set(paths)
        is_named = plain(self.path) in map(plain, paths) if plain(self.path) else self.path in paths
        return is_named or (self.parent is not None and self.parent.is_among(paths))


Named = dict[str, SampledColumn]
"""Columns by the name of the input or output field that each one fills."""


def paths_of(columns: Iterable[SampledColumn]) -> tuple[str, ...]:
    return tuple(column.path for column in columns)


def levels(columns: Sequence[SampledColumn]) -> Iterator[Sequence[SampledColumn]]:
    """Yield the columns, then those inside them, and so on down."""
    for _ in range(_MAX_DEPTH):
        if not columns:
            return
        yield columns
        columns = [child for column in columns for child in column.children][:MAX_COLUMNS]


def leaves(columns: Sequence[SampledColumn]) -> list[SampledColumn]:
    """Return the columns that hold no objects, in the order of the file."""
    return [leaf for column in columns for leaf in (leaves(column.children) if column.children else [column])]


def _items(value: Any) -> list[str]:
    return [as_text(item).strip().casefold() for item in flattened(texts_in(value) or value)]


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {text.casefold()} ")


def _has_word(text: str, word: str) -> bool:
    return bool(word and word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _quoted(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)


class ColumnFinder:
    """Looks up a source's columns. One that is taken for a role is no longer free for another."""

    def __init__(self, rows: RowSource) -> None:
        self.rows = rows
        self.sample = [dict.fromkeys(rows.header.names) | dict(row) for row in rows.sample()]
        self.top = [SampledColumn(name, name, self.sample) for name in rows.header.names]
        title = "description" if "vars" in rows.header.names else "__description"  # of a promptfoo test
        self._taken = [column for column in self.top if column.name == title]

    def take(self, column: SampledColumn) -> SampledColumn:
        self._taken.append(column)
        return column

    def free(self, columns: Iterable[SampledColumn]) -> list[SampledColumn]:
        return [column for column in columns if not any(map(column.within, self._taken))]

    def named(self, name: str) -> SampledColumn | None:
        """Take a column by its name in any spelling, its number, a key inside it, or a JMESPath."""
        spelling = plain(name) or None
        for level in levels(self.top):
            matches = (
                [column for column in level if column.path == name]
                or [column for column in level if plain(column.path) == spelling]
                or [column for column in level if plain(column.name) == spelling and "[]" not in column.path]
            )
            if len(matches) == 1:
                return self.take(matches[0])
        if name in map(str, range(1, len(self.top) + 1)):
            return self.take(self.top[int(name) - 1])
        keys = re.findall(r"[^\W\d]\w*", name)
        found = SampledColumn(name, keys[-1] if keys else name, self.sample)
        self._taken += [column for column in self.top if found.values and column.name in keys[:1]]
        return self.take(found) if found.values else None

    def require(self, name: str) -> SampledColumn:
        if column := self.named(name):
            return column
        raise InputError(f"{self.rows.name} has no column {name!r}. Use one of {_listed_leaves(self.top)}.")

    def usual(self, among: Iterable[SampledColumn], ranks: Ranks, role: str) -> SampledColumn | None:
        """Return the free column whose name ranks first for a role, preferring one that is not empty."""
        free = self.free(among)
        groups = [[c for c in free if plain(re.sub(r" \(\d+\)$", "", c.name)) in usual] for usual in ranks]
        filled = ([column for column in group if column.values] for group in groups)
        matches = next(filter(None, filled), None) or next(filter(None, groups), [])
        if len(matches) > 1 and role != "id":
            raise self.ambiguous(matches, role)
        return matches[0] if matches else None

    def search(self, ranks: Ranks, role: str) -> SampledColumn | None:
        """Do as `usual` does among the top-level columns, and then among those nested in them."""
        for level in levels([column for column in self.top if not is_chat(column)]):
            if found := self.usual((column for column in level if "[]" not in column.path), ranks, role):
                return found
        return None

    def lone(self, pattern: re.Pattern[str]) -> SampledColumn | None:
        """Return the free column whose name matches the pattern, if there is exactly one."""
        among = self.free(column for level in levels(self.top) for column in level if "[]" not in column.path)
        matches = [column for column in among if pattern.fullmatch(plain(column.name)) and column.values]
        return matches[0] if len(matches) == 1 else None

    def inside(self, column: SampledColumn, ranks: Ranks, role: str) -> SampledColumn:
        """Take the text nested in a column of objects, so that raw JSON is used only if the user asks."""
        while column.children and not has_known_shape(column):
            filled = [child for child in self.free(column.children) if child.values]
            texts = [child for child in filled if role == "question" and (is_chat(child) or child.is_prose)]
            # The other inputs become the context, and the other spellings are accepted too.
            likely = texts[-1:] or [child for child in filled if plain(child.name) not in ALIASES] or filled
            inner = self.usual(filled if texts else likely, ranks, role) or (
                likely[0] if len(likely) == 1 else None
            )
            if inner is None:
                raise self.ambiguous([column], role)
            column = inner
        return self.take(column)

    def ambiguous(self, columns: Sequence[SampledColumn], role: str) -> InputError:
        repeat = " Name several to make a record." if role == "answer" else ""
        return InputError(
            f"{self.rows.name} has several columns that could be the {role}: {_listed_leaves(columns)}. "
            f"Choose one with {option(f'{role}_column')}.{repeat}"
        )

    def missing(self, role: str) -> InputError:
        if self.rows.header.layout.header_row == 0:
            return InputError(
                f"{self.rows.name} has no header row, so its {role} column is unknown. Add one, or give the "
                f"column's number, from 1 to {len(self.top)}, with {option(f'{role}_column')}."
            )
        return InputError(
            f"{self.rows.name} has no {role} column: its columns are {_listed_leaves(self.top)}. "
            f"Name the right one with {option(f'{role}_column')}, or add a header row if it has none."
        )


def is_chat(column: SampledColumn) -> bool:
    return bool(column.values) and turns(column.values[0]) is not None


def has_turn_of(chat: SampledColumn, role: str, among: slice = slice(None)) -> bool:
    return any(turn.role == role for turn in (turns(chat.values[0]) or [])[among])


def has_marked_options(column: SampledColumn) -> bool:
    return bool(column.values) and all(map(marked_options, column.values))


def has_known_shape(column: SampledColumn) -> bool:
    """Recognise objects that are read whole: a chat, ARC's question, or assertions."""
    keys = {child.name for child in column.children}
    is_assertion = column.name == "assert" and "type" in keys
    return is_chat(column) or keys >= {"stem", "choices"} or is_assertion


def _listed_leaves(columns: Sequence[SampledColumn]) -> str:
    return listed([leaf.path for leaf in leaves(columns)])
