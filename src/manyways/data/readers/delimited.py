"""Read CSV and TSV files."""

import csv
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice

from manyways.core.errors import InputError
from manyways.data.options import DataOptions
from manyways.data.readers.headers import HEADER_SEARCH_ROWS, HeaderRow, find_header, rows_below
from manyways.data.readers.rows import MAX_ROW_CHARS, FileLayout, RowSource
from manyways.data.readers.text import TextFile, numbered_lines

_NO_SEPARATOR = "\x1f"


class _BadQuotes(InputError):
    pass


@dataclass(frozen=True, slots=True)
class _Dialect:
    separator: str
    spaced: bool = False
    quoted: bool = True
    strict: bool = True


def open_delimited(file: TextFile, options: DataOptions) -> RowSource:
    """Detect the separator and the quoting, and read the rows below the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    dialect, header = _find_dialect(file, options)
    try:
        deque(_read(file, dialect), maxlen=0)
    except _BadQuotes:
        # Many programs write tab-separated files with no quoting, so that a quote is just a character.
        if dialect.separator not in ("\t", _NO_SEPARATOR) or _header_is_quoted(file, dialect, header):
            raise
        dialect = replace(dialect, quoted=False)
    separator = None if dialect.separator == _NO_SEPARATOR else dialect.separator
    layout = FileLayout("TSV" if separator == "\t" else "CSV", file.encoding, separator)
    return rows_below(str(file.path), header, lambda: _read(file, dialect), layout)


def _find_dialect(file: TextFile, options: DataOptions) -> tuple[_Dialect, HeaderRow]:
    """Pick the separator under which a header appears. Counting characters would be misled by prose."""
    dialects = [_Dialect(separator) for separator in options.separator or ",\t;|"]
    found = [(d, header) for d in dialects if (header := find_header(_top(file, d), options.columns))]
    if not found:
        raise InputError(f"{file.path} is empty. Export it again.")

    def is_even(dialect: _Dialect) -> bool:
        return len({len(cells) for cells in _top(file, dialect) if cells}) == 1

    def fit(dialect: _Dialect, header: HeaderRow) -> tuple[int, bool, int]:
        return (
            header.score,
            not header.score and len(header.titles) > 1 and is_even(dialect),
            len(header.titles),
        )

    dialect, header = max(found, key=lambda pair: fit(*pair))
    is_prose = file.path.suffix.lower() == ".txt" and not header.number and dialect.separator == ","
    if len(header.titles) == 1 or (is_prose and not options.separator):  # one question a line
        return _Dialect(_NO_SEPARATOR), header if len(header.titles) == 1 else HeaderRow(0, ("",))
    if all(title.startswith(" ") for title in header.titles[1:]):
        dialect = replace(dialect, spaced=True)
        return dialect, find_header(_top(file, dialect), options.columns) or header
    return dialect, header


def _header_is_quoted(file: TextFile, dialect: _Dialect, header: HeaderRow) -> bool:
    unquoted = _top(file, replace(dialect, quoted=False))
    return header.number > 0 and [list(header.titles)] != unquoted[header.number - 1 :][:1]


def _top(file: TextFile, dialect: _Dialect) -> list[list[str]]:
    top: list[list[str]] = []
    with suppress(_BadQuotes), closing(_read(file, replace(dialect, strict=False))) as rows:
        top.extend(islice(rows, HEADER_SEARCH_ROWS))
    return top


def _read(file: TextFile, dialect: _Dialect) -> Generator[list[str], None, None]:
    reader = csv.reader(
        _lines(file),
        delimiter=dialect.separator,
        skipinitialspace=dialect.spaced,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=dialect.strict,
    )
    number = 1
    try:
        for cells in reader:
            yield cells
            number += 1
    except csv.Error as error:
        raise _BadQuotes(
            f"{file.path}, row {number}: a quoted value does not end where it should ({error}). "
            'Close the quote, and write each " inside the value as "".'
        ) from error


def _lines(file: TextFile) -> Iterator[str]:
    with file.open(newline="") as text:
        for _, line in numbered_lines(str(file.path), text):
            yield line.removeprefix("\ufeff")  # joined files have a byte-order mark each
