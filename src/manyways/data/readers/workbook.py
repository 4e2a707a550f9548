"""Read the cells of an xlsx file.

openpyxl reads the list of sheets, the styles and the dates, but takes several times as long over the cells.
python-calamine is quicker still, but tells neither a number's format nor that a formula has no saved value.
"""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring

from openpyxl.formula.translate import Translator
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from manyways.data.readers.rows import MAX_SHEET_ROWS, check_file_size
from manyways.data.readers.values import FormattedNumber, UnreadCell, excerpt

_SHEET_DATA, _VALUE, _FORMULA, _INLINE, _TEXT, _RUN = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("sheetData", "v", "f", "is", "t", "r")
)
_LAST_COLUMN = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+)')
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
"""Marks uncalculated formulas: libraries that write formulas set it, and spreadsheet programs clear it."""
_RECALCULATE = "Open the workbook in a spreadsheet program, recalculate it and save it."


class Workbook:
    """A packed copy of the file in memory, which needs no closing."""

    def __init__(self, path: Path) -> None:
        reader = ExcelReader(io.BytesIO(path.read_bytes()), keep_links=False)
        self._archive = archive = reader.archive
        check_file_size(path, sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            reader.read_manifest()
            reader.read_workbook()
            sheets = [
                (sheet, link.target)
                for sheet, link in reader.parser.find_sheets()
                if link.target in reader.valid_files and "chartsheet" not in link.Type
            ]
            has_styles = ARC_STYLE in reader.valid_files
            self._styles = Stylesheet.from_tree(fromstring(archive.read(ARC_STYLE) if has_styles else "<a/>"))
        self.parts = {sheet.name: part for sheet, part in sheets}
        self.visible = [sheet.name for sheet, _ in sheets if sheet.state == "visible"]
        patterns = BUILTIN_FORMATS | self._styles.custom_formats
        self._formats = [patterns.get(style.numFmtId, "General") for style in self._styles.cellXfs.xf]
        self._epoch, self._shared = reader.wb.epoch, dict[str | None, Translator]()
        self._uncalculated = _NEVER_CALCULATED.search(archive.read(reader.parser.workbook_part_name))
        table = reader.package.find(SHARED_STRINGS)
        self._texts = list(map(_text, self._children(table.PartName[1:], "*"))) if table else []

    def stated_width(self, title: str) -> int:
        """Return the columns that a sheet says it has. Some programs say one for every sheet."""
        with self._archive.open(self.parts[title]) as xml:
            found = _LAST_COLUMN.search(xml.read(4096))
        return column_index_from_string(found[1].decode()) if found else 0

    def rows(self, title: str) -> Iterator[list[Any]]:
        """Stream every row from the first, each up to its last filled cell."""
        last = 0
        for row in self._children(self.parts[title], f"*/{_SHEET_DATA}"):
            number = int(float(row.get("r", last + 1)))
            yield from repeat([], min(number, MAX_SHEET_ROWS) - last - 1)
            if (last := number) > MAX_SHEET_ROWS:
                return
            values, column = list[Any](), 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if (value := self._cell(cell, column, number)) is not None:
                    values += [None] * (column - len(values))
                    values[column - 1] = value
            yield values

    def _children(self, part: str, parent_path: str) -> Iterator[Element]:
        """Stream one element's children. Unlike `iterparse`, this runs no Python for their descendants."""
        builder = TreeBuilder()
        document, parser = builder.start("document", {}), XMLParser(target=builder)
        with self._archive.open(part) as xml:
            while chunk := xml.read(1 << 14):
                parser.feed(chunk)
                if (parent := document.find(parent_path)) is not None:
                    yield from parent[:-1]  # the last may be unfinished
                    del parent[:-1]
        parser.close()
        yield from document.iterfind(f"{parent_path}/*")

    def _cell(self, cell: Element, column: int, row: int) -> Any:
        kind, value = self._saved(cell)
        if (formula := cell.find(_FORMULA)) is not None:
            place, shared = f"{get_column_letter(column)}{row}", formula.get("si")
            if shared and formula.text:  # the cells that share it have no text of their own
                self._shared[shared] = Translator(f"={formula.text}", place)
            # In an uncalculated workbook, "" or 0 is only its writer's placeholder, in a date's format too.
            is_placeholder = self._uncalculated and kind != "b" and value in (None, 0, datetime.time())
            if is_placeholder or (value is None and kind != "str"):
                text = (
                    self._shared[shared].translate_formula(place)
                    if shared in self._shared
                    else f"={formula.text or ''}"
                )
                return _unread(column, row, text, "is a formula with no saved value", _RECALCULATE)
        if kind == "e" and value:
            return _unread(column, row, value, "holds a spreadsheet error", "Correct it.")
        if type(value) not in (int, float):
            return value
        style = int(cell.get("s") or 0)
        pattern = self._formats[style] if style < len(self._formats) else "General"
        number = (
            float(f"{value:.15g}") if isinstance(value, float) else value
        )  # as in Excel, 0.1 + 0.2 is 0.3
        return number if pattern == "General" else FormattedNumber(number, pattern)

    def _saved(self, cell: Element) -> tuple[str, Any]:
        """Return a cell's type, as the file names it, and its value."""
        kind, text = cell.get("t", "n"), cell.findtext(_VALUE)
        if kind == "inlineStr" and (inline := cell.find(_INLINE)) is not None:
            return kind, _text(inline)
        if not text:
            return kind, None
        match kind:
            case "s":
                return kind, self._texts[int(text)]
            case "b":
                return kind, bool(int(text))
            case "d":
                return kind, from_ISO8601(text)
            case "n":
                number, style = (
                    (float if "." in text or "e" in text.lower() else int)(text),
                    int(cell.get("s") or 0),
                )
                if style not in self._styles.date_formats:
                    return kind, number
                try:
                    return kind, from_excel(number, self._epoch, style in self._styles.timedelta_formats)
                except (OverflowError, ValueError):
                    return "e", "#VALUE!"
        return kind, unescape(text)


def _text(item: Element) -> str:
    """Join a text's runs, without any phonetic guide. Excel stores a carriage return as _x000D_."""
    text = item.findtext(_TEXT, "")
    for run in item.findall(_RUN):
        text += run.findtext(_TEXT, "")
    return unescape(text) if "_x" in text else text


def _unread(column: int, row: int, text: str, cause: str, fix: str) -> UnreadCell:
    unread = UnreadCell(text)
    unread.fault = f"the cell {get_column_letter(column)}{row} {cause} ({excerpt(text)}). {fix}"
    return unread
