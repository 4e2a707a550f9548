"""Write rows in each output format, without truncating a value or turning text into a formula."""

import csv
import datetime
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Literal

from manyways.core.errors import InputError
from manyways.core.task import OutputType
from manyways.data.formulas import escape_formula
from manyways.data.readers.features import class_numbers
from manyways.data.readers.rows import MAX_SHEET_ROWS, FileHeader
from manyways.data.readers.values import FormattedNumber, JsonNumber, as_json, as_text

_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
"""Characters that XML cannot hold, which xlsx escapes as in _x0007_, and text that looks like an escape."""
_MAX_CELL_CHARS = 32_767
_BATCH_ROWS = 2_000

ColumnType = OutputType | Literal["numeral"] | tuple[tuple[str, "ColumnType"], ...]
"""A "numeral" is text that is usually a number, such as the answer to a math problem.

Pairs of a name and a type stand for a list of records that have those fields.
"""
Added = Mapping[str, ColumnType]
Values = Mapping[str, Any]
Write = Callable[[Values, Values], None]
"""Writes one row, given the user's values and the added ones."""

_WIDER: Mapping[ColumnType, tuple[ColumnType, ...]] = {"int": ("float",), "list[int]": ("list[float]",)}


def writer_for(path: Path) -> Callable[[Path, FileHeader, Added], AbstractContextManager[Write]]:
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


def check_format(path: Path, header: FileHeader) -> None:
    """Refuse a format that is unknown, or that cannot hold the user's rows whole."""
    if writer_for(path) is _xlsx:
        if (rows := header.row_count + sum(map(len, header.fillers.values()))) >= MAX_SHEET_ROWS:
            raise InputError(f"A sheet cannot hold {rows:,} rows. Write a .csv or .parquet file.")
        _check_length(header.longest_text)


@contextmanager
def _delimited(path: Path, header: FileHeader, added: Added) -> Iterator[Write]:
    source = header.layout
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if source.separator == ";" else ","
    # A file that was not plain UTF-8 probably came from Excel, which needs the mark to read UTF-8.
    encoding = "utf-8" if source.encoding in (None, "utf-8") else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(escape_formula, (*(header.titles or header.names), *added)))

        def write(values: Values, new: Values) -> None:
            cells = (*map(values.get, header.names), *new.values())
            writer.writerow([escape_formula(as_text(value)) for value in cells])

        yield write


@contextmanager
def _json(path: Path, header: FileHeader, added: Added, *, array: bool) -> Iterator[Write]:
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
def _parquet(path: Path, header: FileHeader, added: Added) -> Iterator[Write]:
    """Give each added column its type, or a wider one if a model's value does not fit it.

    The types are known only after the last row, so the rows are spooled to a temporary file, with the added
    values as JSON. The user's columns become text unless they came from Parquet.
    """
    import pyarrow
    import pyarrow.parquet

    own = header.schema or pyarrow.schema([(name, pyarrow.string()) for name in header.names])
    types: dict[str, list[ColumnType]] = {
        name: [kind, *_WIDER.get(kind, ()), "str"] for name, kind in added.items()
    }
    waiting = pyarrow.schema([*own, *((name, pyarrow.string()) for name in added)])
    batch: list[Values] = []

    def flush() -> None:
        columns = [_arrow_array([row.get(field.name) for row in batch], field.type) for field in waiting]
        stream.write_table(pyarrow.table(columns, schema=waiting))
        batch.clear()

    def write(values: Values, new: Values) -> None:
        for name, value in new.items():
            types[name] = [kind for kind in types[name] if _fits(value, kind)]
        values = class_numbers(values) if header.classes else values
        batch.append({**values, **{name: json.dumps(value) for name, value in new.items()}})
        if len(batch) == _BATCH_ROWS:
            flush()

    with TemporaryFile(dir=path.parent) as spool:
        with pyarrow.ipc.new_stream(spool, waiting) as stream:
            yield write
            flush()
        spool.seek(0)
        fields = [(name, _arrow_type(kinds[0])) for name, kinds in types.items()]
        schema = pyarrow.schema([*own, *fields], own.metadata)
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for rows in pyarrow.ipc.open_stream(spool):
                typed = [
                    [_exact(json.loads(text), kinds[0]) for text in rows[name].to_pylist()]
                    for name, kinds in types.items()
                ]
                writer.write_table(pyarrow.table([*rows.columns[: len(own)], *typed], schema=schema))


def _fits(value: Any, kind: ColumnType) -> bool:
    with suppress(AttributeError, TypeError, ValueError):
        _exact(value, kind)
        return True
    return False


def _exact(value: Any, kind: ColumnType | str) -> Any:
    """Return a JSON value as a column of this type holds it, or raise if that would change it."""
    match kind, value:
        case _, None:
            return None
        case ("bool", bool()) | ("float", float()):
            return value
        case "int", int() if type(value) is int and abs(value) < 2**63:
            return value
        case "float", int() if abs(value) <= 2**53:
            return float(value)
        case "date", str() if datetime.date.fromisoformat(value).isoformat() == value:
            return datetime.date.fromisoformat(value)
        case "list" | "list[int]" | "list[float]" as listed, list():
            return [_exact(item, listed[5:-1] or "str") for item in value]
        case tuple() as fields, list():
            return [{name: _exact(item.get(name), each) for name, each in fields} for item in value]
        case "str" | "numeral", _:
            return _utf8(value)
    raise ValueError(kind)


def _arrow_type(kind: ColumnType | str) -> Any:
    import pyarrow

    if isinstance(kind, tuple):
        return pyarrow.list_(pyarrow.struct([(name, _arrow_type(each)) for name, each in kind]))
    if kind.startswith("list"):
        return pyarrow.list_(_arrow_type(kind[5:-1]))
    names = {"int": "int64", "float": "float64", "bool": "bool", "date": "date32"}
    return pyarrow.type_for_alias(names.get(kind, "string"))


def _arrow_array(values: Sequence[Any], kind: Any) -> Any:
    import pyarrow

    return pyarrow.array(list(map(_utf8, values)) if kind == "string" else values, kind)


def _utf8(value: Any) -> bytes | None:
    return None if value is None else as_text(value).encode(errors="backslashreplace")


@contextmanager
def _xlsx(path: Path, header: FileHeader, added: Added) -> Iterator[Write]:
    """Spool the rows to an unnamed temporary file, since openpyxl's would be left behind by a killed run."""
    from openpyxl import Workbook

    def put(values: Sequence[Any]) -> None:
        spool.write(json.dumps([_sheet_value(value) for value in values]) + "\n")

    def write(values: Values, new: Values) -> None:
        typed = (v if added[name] == "str" else _number_if_exact(v) for name, v in new.items())
        put([*map(values.get, header.names), *typed])

    with TemporaryFile("w+", encoding="ascii", dir=path.parent) as spool:
        put([name or None for name in (*(header.titles or header.names), *added)])
        yield write
        spool.seek(0)
        book = Workbook(write_only=True)
        sheet = book.create_sheet(header.layout.sheet)
        for line in spool:
            sheet.append([_xlsx_cell(sheet, value) for value in json.loads(line)])
        book.save(path)


def _number_if_exact(value: Any) -> Any:
    """Turn text into a number if a spreadsheet would display that number exactly as the text."""
    exact = (
        isinstance(value, str)
        and len(value) < 12
        and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", value)
    )
    return float(value) if exact else value


def _sheet_value(value: Any) -> Any:
    """Return what a cell holds: nothing, a truth value, a number, a number and its format, or text."""
    if isinstance(value, JsonNumber):
        value = _number_if_exact(value)
    match value:
        case None:
            return None
        case FormattedNumber():
            return value.value, value.format
        case int() if abs(value) < 10**15:
            return value
        case float() if math.isfinite(value):
            return value
        case datetime.date() | datetime.time() | datetime.timedelta() if not getattr(value, "tzinfo", None):
            from openpyxl.cell.cell import get_time_format
            from openpyxl.utils.datetime import to_excel

            return to_excel(value), get_time_format(type(value))
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value))
    _check_length(len(text))
    return text


def _check_length(characters: int) -> None:
    if characters > _MAX_CELL_CHARS:
        raise InputError(
            f"A text has {characters:,} characters, and a sheet's cell holds {_MAX_CELL_CHARS:,}. "
            "Write a .csv, .jsonl or .parquet file."
        )


def _xlsx_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, list):
        cell = WriteOnlyCell(sheet, value[0])
        cell.number_format = value[1]
    elif isinstance(value, str):
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # openpyxl takes any text that starts with = for a formula
    else:
        return value
    return cell
