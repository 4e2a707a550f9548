"""Read Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from manyways.core.errors import InputError
from manyways.data.options import DataOptions
from manyways.data.readers.headers import HEADER_SEARCH_ROWS, Cells, HeaderRow, find_header, rows_below
from manyways.data.readers.rows import (
    MAX_COLUMNS,
    MAX_SHEET_ROWS,
    FileLayout,
    RowSource,
    check_file_size,
    listed,
)
from manyways.data.readers.values import FormattedNumber


def open_xlsx(path: Path, options: DataOptions) -> RowSource:
    """Read the sheet that was asked for, or else the visible one that has questions."""
    with _reading(path), warnings.catch_warnings(action="ignore"):  # about features that we do not read
        packed = io.BytesIO(path.read_bytes())  # unlike a file, it needs no closing
        check_file_size(path, sum(part.file_size for part in zipfile.ZipFile(packed).infolist()))
        book = openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)
        headers = {sheet.title: _header(sheet, options) for sheet in _sheets(path, book, options.sheet)}
    title, header = _choose(path, {title: header for title, header in headers.items() if header})

    def read() -> Iterator[Cells]:
        with _reading(path):
            yield from _rows(book[title])

    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    return rows_below(f"{path} (sheet {title!r})", header, read, FileLayout("xlsx", sheet=title))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path} cannot be read as an xlsx workbook ({error}). Save it again as xlsx."
        ) from error


def _sheets(path: Path, book: Any, wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if sheets := [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]:
        return sheets
    raise InputError(f"{path} has no sheet {wanted!r}. Use one of {listed(book.sheetnames)}.")


def _rows(sheet: Any) -> Iterator[Cells]:
    """Stream every row from the first, each up to its last filled cell."""
    for row in islice(sheet.iter_rows(), MAX_SHEET_ROWS):
        values = [_value(cell) for cell in row]
        while values and values[-1] is None:
            values.pop()
        yield values


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)  # Excel stores a carriage return as _x000D_
    if type(value) not in (int, float):
        return value
    number = float(f"{value:.15g}") if isinstance(value, float) else value  # as in Excel, 0.1 + 0.2 is 0.3
    return number if cell.number_format == "General" else FormattedNumber(number, cell.number_format)


def _header(sheet: Any, options: DataOptions) -> HeaderRow | None:
    stated_width = sheet.max_column or 0
    sheet.reset_dimensions()  # some programs state A1 for every sheet
    top = list(islice(_rows(sheet), HEADER_SEARCH_ROWS))
    header = find_header(top, options.columns)
    if header is None:
        return None
    # Columns with no title still belong to the user. Formatting alone can make a sheet claim thousands.
    width = max(stated_width if stated_width <= MAX_COLUMNS // 10 else 0, *map(len, top))
    return replace(header, titles=header.titles + ("",) * (width - len(header.titles)))


def _choose(path: Path, headers: dict[str, HeaderRow]) -> tuple[str, HeaderRow]:
    if not headers:
        raise InputError(f"{path} is empty. Export it again.")
    # A sheet of notes may have a cell that says "Questions" or "Comment", but seldom one for the answers.
    best = max(header.score for header in headers.values())
    asked = {title: header for title, header in headers.items() if header.score > best / 2}
    full = {title: header for title, header in asked.items() if sum(map(bool, header.titles)) > 1}
    candidates = full or asked
    if len(candidates) > 1:
        raise InputError(
            f"{path} has questions on several sheets: {listed(list(candidates))}. Choose one with --sheet."
        )
    return max((candidates or headers).items(), key=lambda item: len(item[1].titles))
