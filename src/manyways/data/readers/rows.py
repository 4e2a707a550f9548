"""The types that every reader returns, and the limits on their sizes."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from manyways.core.errors import InputError
from manyways.data.readers.values import UnreadCell

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 1_000_000_000
"""Applies to a file, and to what a compressed file unpacks to."""
MAX_ROW_CHARS = 4_000_000
MAX_COLUMNS = 2_000
MAX_SHEET_ROWS = 1_048_576
MAX_LOADED_ROWS = 1_000_000
"""Applies to examples held in memory. A file that is only answered is streamed, so it may have more."""

SAMPLE_ROWS = 100
"""The rows that are looked at to tell what each column holds."""


class SourceRow(NamedTuple):
    """One row's values by column, and its row or line number in the user's file."""

    number: int
    values: Mapping[str, Any]
    is_filler: bool = False
    """Whether it is blank, a rule or a repeated header. It has no question, but is written back."""


@dataclass(frozen=True, slots=True)
class FileLayout:
    """How a source was read."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Zero in a sheet that has no header."""


@dataclass(frozen=True, slots=True)
class FileHeader:
    """The user's columns, with what is needed to write them back as they were."""

    names: tuple[str, ...]
    titles: tuple[str, ...] = ()
    """The names as the file spells them, where they may be blank or repeated."""
    layout: FileLayout = FileLayout("CSV")
    schema: Any = None
    """The Arrow schema of a Parquet or Arrow file."""
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The classes that the source declares, by the path of their column."""
    row_count: int = 0
    files: tuple[Path, ...] = ()
    """The files that the rows come from, which no output may overwrite."""
    fillers: Mapping[int, Sequence[SourceRow]] = field(default_factory=dict)
    """The rows that hold no question, by the number of questions above them."""
    longest_text: int = 0
    """The characters in the longest cell."""


@dataclass(frozen=True, slots=True)
class RowSource:
    """A source's rows. Each call of `stream` or `read` streams them from the start."""

    name: str
    header: FileHeader
    stream: Callable[[], Iterator[SourceRow]]
    unit: str = "row"
    """What messages call a row: "row", "line", "item" or "index"."""

    def read(self) -> Iterator[SourceRow]:
        """Stream the rows that are not fillers."""
        return (row for row in self.stream() if not row.is_filler)

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def sample(self) -> list[Mapping[str, Any]]:
        """Return the first rows, which show what each column holds."""
        rows: list[Mapping[str, Any]] = []
        try:
            rows.extend(row.values for row in islice(self.read(), SAMPLE_ROWS))
        except InputError:  # a bad row is reported when it is reached, which a limit may prevent
            if not rows:
                raise
        if not rows:
            raise InputError(f"{self.name} has no rows below its header. Add some questions.")
        return rows


class RowTally:
    """Collects, while the rows stream by, what is needed to write them all back."""

    def __init__(self) -> None:
        self.count = 0
        self._longest = 0
        self._unread = ""
        self._fillers: dict[int, list[SourceRow]] = {}

    def read(self, rows: RowSource) -> Iterator[SourceRow]:
        """Stream the rows that are not fillers, as `rows.read` does."""
        for row in rows.stream():
            if row.is_filler:
                self._fillers.setdefault(self.count, []).append(row)
                continue
            self.count += 1
            for value in row.values.values():
                if isinstance(value, str) and len(value) > self._longest:
                    self._longest = len(value)
                if isinstance(value, UnreadCell) and not self._unread:
                    self._unread = f"{rows.place(row.number)}: {value.fault}"
            yield row

    def noted(self, header: FileHeader) -> FileHeader:
        """Return the header with what was collected, and warn of the first cell that had no value."""
        if self._unread:
            logger.warning("%s Its column is not used, and an output keeps such cells as text.", self._unread)
        return replace(header, row_count=self.count, fillers=self._fillers, longest_text=self._longest)


def is_blank(values: Mapping[str, Any]) -> bool:
    """Tell whether every value in a row is empty."""
    return all(value is None or (isinstance(value, str) and not value.strip()) for value in values.values())


def keyed_rows(
    name: str, read: Callable[[], Iterator[SourceRow]], layout: FileLayout, unit: str
) -> RowSource:
    """Build a source from rows that each have their own keys. The header is their union, in order."""
    keys: dict[str, Any] = {}
    for row in read():
        keys.update(row.values)
        check_width(name, len(keys))
    if not keys:
        raise InputError(f"{name} has no rows. Add some questions.")
    return RowSource(name, FileHeader(tuple(keys), layout=layout), read, unit)


def check_file_size(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_FILE_BYTES // 10**6:,} MB. Split it, or use a sample."
        )


def check_width(name: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns. Drop the unused ones.")


def too_long(place: str) -> InputError:
    return InputError(f"{place} is longer than the limit of {MAX_ROW_CHARS:,} characters. Shorten it.")


def listed(names: Sequence[str]) -> str:
    """Quote names for a message, up to twenty of them."""
    shown = ", ".join(repr(name[:60]) for name in names[:20])
    return shown + (f" and {len(names) - 20} more" if len(names) > 20 else "")
