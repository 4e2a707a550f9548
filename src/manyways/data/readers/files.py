"""Detect a file's format from its content, and open it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.data.options import DataOptions
from manyways.data.readers.delimited import open_delimited
from manyways.data.readers.json_files import open_json
from manyways.data.readers.rows import (
    FileHeader,
    FileLayout,
    RowSource,
    SourceRow,
    check_file_size,
    check_width,
    is_blank,
)
from manyways.data.readers.text import TextFile, text_file
from manyways.data.readers.wikitq import is_wikitq, open_wikitq

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF": "a PDF",
    b"SQLite format": "a database",
}


def open_file(path: Path, options: DataOptions) -> RowSource:
    """Open a file's rows, and record its path in their header."""
    rows = _open(path, options)
    return replace(rows, header=replace(rows.header, files=(path,)))


def _open(path: Path, options: DataOptions) -> RowSource:
    """Choose the reader by the first bytes, since extensions are often wrong."""
    start = _first_bytes(path)
    if start.startswith(b"PAR1"):
        return _open_parquet(path)
    if start.startswith(b"PK\x03\x04"):
        from manyways.data.readers.xlsx import open_xlsx  # openpyxl is slow to import

        return open_xlsx(path, options)
    if is_wikitq(start):
        return open_wikitq(path)
    for mark, kind in _OTHER_FORMATS.items():
        if start.startswith(mark):
            raise InputError(f"{path} is {kind}. Save the questions as CSV or as a plain xlsx file.")
    file = text_file(path, options.encoding)
    return open_json(file, options) if _is_json(file) else open_delimited(file, options)


def _first_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            kind = (
                "is a pipe or a device, but data is read more than once"
                if path.exists()
                else "does not exist"
            )
            raise InputError(f"{path} {kind}. Give the path of a saved file.")
        check_file_size(path, path.stat().st_size)
        with path.open("rb") as file:
            return file.read(2048)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def _is_json(file: TextFile) -> bool:
    with file.open() as text:
        start = text.read(1000).lstrip()
    if not start:
        raise InputError(f"{file.path} is empty. Export it again.")
    if start.count("\0") > 8 and re.search("[\x01-\x08]", start):
        raise InputError(f"{file.path} is not text. Save it as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
    if start.lower().startswith(("<!doctype", "<html", "<?xml")):
        raise InputError(f"{file.path} is a web page or XML. Download the raw data, or save it as CSV.")
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{file.path} is a Git LFS pointer. Fetch the data with `git lfs pull`.")
    suffix = Path(file.path.name.lower().removesuffix(".gz")).suffix
    return suffix in _JSON_SUFFIXES or bool(re.match(r'(\[\s*)?\{\s*"', start))


def _open_parquet(path: Path) -> RowSource:
    with _parquet(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_file_size(path, sum(group.total_byte_size for group in groups))
        schema = file.schema_arrow
    check_width(path, len(schema.names))
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{path} has two columns of the same name. Rename one.")

    def read() -> Iterator[SourceRow]:
        with _parquet(path) as file:
            batches = file.iter_batches(batch_size=512, use_threads=False)
            for number, values in enumerate((row for batch in batches for row in _python_rows(batch)), 1):
                yield SourceRow(number, values, is_blank(values))

    return RowSource(
        str(path), FileHeader(tuple(schema.names), layout=FileLayout("Parquet"), schema=schema), read
    )


def _python_rows(batch: Any) -> list[dict[str, Any]]:
    # Widened directly, a 32-bit 0.1 would read 0.10000000149011612.
    columns = [c.cast("string").cast("float64") if c.type == "float32" else c for c in batch.columns]
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in rows]


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from error
