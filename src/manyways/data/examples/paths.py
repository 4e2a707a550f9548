"""Reach the values inside a row by JMESPath, and list the paths that its objects offer."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from manyways.data.readers.rows import MAX_COLUMNS
from manyways.data.readers.values import as_text, is_prose, parse_list

_MAX_DEPTH = 5
_OPENS_AN_OBJECT = re.compile(r"""(?:\[\s*)?\{\s*(?:"[^"]*"|'[^']*')\s*:""")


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


def decoded(value: Any) -> Any:
    """Return the object or list of objects that a cell holds as text, and any other value as it is."""
    if isinstance(value, str) and _OPENS_AN_OBJECT.match(value):
        return parse_list(value) or value
    return value


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """A column, or a path into one, with what it holds in the first rows."""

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
        """The number of distinct values for each row."""
        return len({as_text(value).casefold() for value in self.values}) / len(self.sample)

    @property
    def recurs(self) -> bool:
        """Whether the rows share a few values, as classes do."""
        return 1 / len(self.sample) < self.variety <= 0.5

    def within(self, other: "SampledColumn") -> bool:
        return self is other or (self.parent is not None and self.parent.within(other))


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


def flattened(value: Any) -> list[Any]:
    """Return the items of nested lists as one list, and any other value as a list of one."""
    return [item for inner in value for item in flattened(inner)] if isinstance(value, list) else [value]


def _quoted(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)
