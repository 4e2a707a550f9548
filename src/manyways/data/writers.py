"""Write rows in each output format, so that a model's text never becomes a formula."""

import csv
import datetime
import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.data.readers.rows import MAX_SHEET_ROWS, FileHeader
from manyways.data.readers.values import FormattedNumber, JsonNumber, as_json, as_text

logger = logging.getLogger(__name__)

_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?", re.ASCII)
_FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\u200b\ufeff]*[-+=@－＋＝＠]")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_CELL_CHARS = 32_767
_BATCH_ROWS = 2_000

Values = Mapping[str, Any]
Write = Callable[[Values, Values], None]
"""Takes a row's own values and its added ones."""


def writer_for(path: Path) -> Callable[[Path, FileHeader, Sequence[str]], AbstractContextManager[Write]]:
    """Return the writer that a file's extension calls for."""
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return _delimited
        case ".json" | ".jsonl" as suffix:
            return partial(_json, array=suffix == ".json")
        case ".parquet":
            return _parquet
        case ".xlsx":
            return _xlsx
    raise InputError(
        f"The format of {path} is unknown. End its name in .csv, .tsv, .json, .jsonl, .parquet or .xlsx."
    )


@contextmanager
def _delimited(path: Path, header: FileHeader, added: Sequence[str]) -> Iterator[Write]:
    source = header.layout
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if source.separator == ";" else ","
    # A file that was not plain UTF-8 probably came from Excel, which needs the mark to read UTF-8.
    encoding = "utf-8" if source.encoding in (None, "utf-8") else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow([*(header.titles or header.names), *added])

        def write(values: Values, new: Values) -> None:
            own = [as_text(values.get(name)) for name in header.names]
            writer.writerow([*own, *(_defuse(as_text(value)) for value in new.values())])

        yield write


def _defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would otherwise run."""
    return f"'{text}" if _FORMULA_START.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


@contextmanager
def _json(path: Path, header: FileHeader, added: Sequence[str], *, array: bool) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        before = "\n"

        def write(values: Values, new: Values) -> None:
            nonlocal before
            row = as_json({**values, **new})
            file.write(before + row if array else row + "\n")
            before = ",\n"

        file.write("[" if array else "")
        yield write
        file.write("\n]\n" if array else "")


@contextmanager
def _parquet(path: Path, header: FileHeader, added: Sequence[str]) -> Iterator[Write]:
    import pyarrow
    import pyarrow.parquet

    batch: list[Values] = []
    writer: Any = None

    def flush() -> None:
        nonlocal writer
        if writer is None:
            writer = pyarrow.parquet.ParquetWriter(path, _parquet_schema(header, added, batch))
        columns = [_parquet_column(field, batch) for field in writer.schema]
        writer.write_table(pyarrow.table(columns, schema=writer.schema))
        batch.clear()

    def write(values: Values, new: Values) -> None:
        if len(batch) == _BATCH_ROWS:
            flush()
        batch.append({**values, **new})

    try:
        yield write
        flush()
    finally:
        if writer is not None:
            writer.close()


def _parquet_schema(header: FileHeader, added: Sequence[str], first_rows: Sequence[Values]) -> Any:
    """Type the columns. Those from other formats become text, as a later row may break any guess."""
    import pyarrow

    schema = header.schema or pyarrow.schema([(name, pyarrow.string()) for name in header.names])
    for name in added:
        kinds = {type(row[name]) for row in first_rows if row[name] is not None}
        kind = "int64" if kinds == {int} else "float64" if kinds and kinds <= {int, float} else "string"
        schema = schema.append(pyarrow.field(name, kind))
    return schema


def _parquet_column(field: Any, rows: Sequence[Values]) -> Any:
    import pyarrow

    values = [row.get(field.name) for row in rows]
    if field.type == "string":
        values = [None if v is None else as_text(v).encode(errors="backslashreplace") for v in values]
    return pyarrow.array(values, field.type)


@contextmanager
def _xlsx(path: Path, header: FileHeader, added: Sequence[str]) -> Iterator[Write]:
    from openpyxl import Workbook

    if header.row_count >= MAX_SHEET_ROWS:
        raise InputError(f"A sheet cannot hold {header.row_count:,} rows. Write a .csv or .parquet file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet(header.layout.sheet)
    sheet.append([_xlsx_cell(sheet, name or None) for name in (*(header.titles or header.names), *added)])

    def write(values: Values, new: Values) -> None:
        cells = [*(values.get(name) for name in header.names), *map(_number_if_exact, new.values())]
        sheet.append([_xlsx_cell(sheet, value) for value in cells])

    try:
        yield write
    finally:
        book.save(path)  # after a failure too: nothing else removes openpyxl's temporary file


def _number_if_exact(value: Any) -> Any:
    """Turn text into a number where a spreadsheet would show it just as the text spells it."""
    exact = (
        isinstance(value, str)
        and len(value) < 12
        and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", value)
    )
    return float(value) if exact else value


def _xlsx_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, FormattedNumber):
        cell = WriteOnlyCell(sheet, value.value)
        cell.number_format = value.format
        return cell
    if isinstance(value, JsonNumber):
        value = _number_if_exact(value)
    if _fits_a_cell(value):
        return value
    text = _NOT_XML.sub("\ufffd", as_text(value))
    if len(text) > _MAX_CELL_CHARS:
        logger.warning(
            "A text of %d characters was cut to fit a cell. A .csv file would keep it all.", len(text)
        )
    cell = WriteOnlyCell(sheet, text[:_MAX_CELL_CHARS])
    cell.data_type = "s"  # openpyxl takes any text that starts with = for a formula
    return cell


def _fits_a_cell(value: Any) -> bool:
    match value:
        case int():
            return abs(value) < 10**15
        case float():
            return math.isfinite(value)
        case datetime.date() | datetime.time() | datetime.timedelta():
            return getattr(value, "tzinfo", None) is None
    return value is None
