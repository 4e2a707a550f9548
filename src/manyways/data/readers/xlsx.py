"""Read Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from manyways.core.errors import InputError
from manyways.core.spelling import option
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
from manyways.data.readers.values import FormattedNumber, UnreadCell, excerpt

_FORMULA = re.compile(rb"[/:]f>")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
"""Marks uncalculated formulas: libraries that write formulas set it, and spreadsheet programs clear it."""
_RECALCULATE = "Open the workbook in a spreadsheet program, recalculate it and save it."


def open_xlsx(path: Path, options: DataOptions) -> RowSource:
    """Read the sheet that was asked for, or else the visible one that has questions."""
    with _reading(path), warnings.catch_warnings(action="ignore"):  # about features that we do not read
        packed = io.BytesIO(path.read_bytes())  # unlike a file, it needs no closing
        archive = zipfile.ZipFile(packed)
        check_file_size(path, sum(part.file_size for part in archive.infolist()))
        book = openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)
        formulas = None
        if _mentions(archive, "/worksheets/", _FORMULA):  # openpyxl reads values or formulas, never both
            formulas = openpyxl.load_workbook(packed, read_only=True, keep_links=False)
        uncalculated = _mentions(archive, "/workbook.xml", _NEVER_CALCULATED)

        def rows(sheet: Any) -> Iterator[Cells]:
            return _rows(sheet, formulas and formulas[sheet.title], uncalculated=uncalculated)

        sheets = _sheets(path, book, options.sheet)
        headers = {sheet.title: _header(sheet, rows(sheet), options) for sheet in sheets}
    title, header = _choose(path, {title: header for title, header in headers.items() if header})

    def read() -> Iterator[Cells]:
        with _reading(path):
            yield from rows(book[title])

    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    return rows_below(f"{path} (sheet {title!r})", header, read, FileLayout("xlsx", sheet=title))


def first_sheet(path: Path) -> list[Cells]:
    """Return every row of the first visible sheet, for a small table that may have no header."""
    with _reading(path), warnings.catch_warnings(action="ignore"):
        packed = io.BytesIO(path.read_bytes())
        check_file_size(path, sum(part.file_size for part in zipfile.ZipFile(packed).infolist()))
        book = openpyxl.load_workbook(packed, read_only=True, data_only=True, keep_links=False)
        return list(_rows(_sheets(path, book, None)[0], None, uncalculated=False))


def _mentions(archive: zipfile.ZipFile, place: str, pattern: re.Pattern[bytes]) -> bool:
    """Search the XML of the parts whose names hold `place`, which is far quicker than parsing it."""
    for name in (name for name in archive.namelist() if place in f"/{name}"):
        with archive.open(name) as part:
            text = b""
            while chunk := part.read(1 << 20):
                if pattern.search(text := text[-64:] + chunk):
                    return True
    return False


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


def _rows(sheet: Any, formulas: Any, *, uncalculated: bool) -> Iterator[Cells]:
    """Stream every row from the first, each up to its last filled cell.

    `formulas` is the same sheet, opened for its formulas. In an `uncalculated` workbook, a formula's result
    of 0 or "" is only its writer's placeholder.
    """
    for each in filter(None, (sheet, formulas)):
        each.reset_dimensions()  # some programs state A1 for every sheet
    written = repeat(()) if formulas is None else formulas.iter_rows()
    for row, sources in zip(islice(sheet.iter_rows(), MAX_SHEET_ROWS), written, strict=False):
        values = [_value(cell) for cell in row]
        for place, (cell, source) in enumerate(zip(row, sources, strict=False)):
            is_missing = cell.value is None and cell.data_type != "str"
            if source.data_type == "f" and (is_missing or (uncalculated and _is_placeholder(cell))):
                formula = str(getattr(source.value, "text", source.value))  # an array formula is an object
                values[place] = _unread(cell, formula, "is a formula with no saved value", _RECALCULATE)
        while values and values[-1] is None:
            values.pop()
        yield values


def _is_placeholder(cell: Any) -> bool:
    return cell.data_type != "b" and cell.value in (None, 0, datetime.time())  # 0, in a date's format


def _unread(cell: Any, text: str, cause: str, fix: str) -> UnreadCell:
    unread = UnreadCell(text)
    unread.fault = f"the cell {cell.coordinate} {cause} ({excerpt(text)}). {fix}"
    return unread


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e" and value:
        return _unread(cell, value, "holds a spreadsheet error", "Correct it.")
    if isinstance(value, str):
        return unescape(value)  # Excel stores a carriage return as _x000D_
    if type(value) not in (int, float):
        return value
    number = float(f"{value:.15g}") if isinstance(value, float) else value  # as in Excel, 0.1 + 0.2 is 0.3
    return number if cell.number_format == "General" else FormattedNumber(number, cell.number_format)


def _header(sheet: Any, rows: Iterator[Cells], options: DataOptions) -> HeaderRow | None:
    stated_width = sheet.max_column or 0
    top = list(islice(rows, HEADER_SEARCH_ROWS))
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
            f"{path} has questions on several sheets: {listed(list(candidates))}. Choose one with "
            f"{option('sheet')}."
        )
    return max((candidates or headers).items(), key=lambda item: len(item[1].titles))
