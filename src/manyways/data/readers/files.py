"""Detect a file's format from its content, and open it."""

import re
from dataclasses import replace
from pathlib import Path

from manyways.core.errors import InputError
from manyways.data.options import DataOptions
from manyways.data.readers.arrow import ARROW_MARKS, open_arrow
from manyways.data.readers.delimited import open_delimited
from manyways.data.readers.json_files import open_json
from manyways.data.readers.rows import (
    RowSource,
    check_file_size,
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
    if start.startswith(ARROW_MARKS):
        return open_arrow(path, start)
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
