"""Read WikiTableQuestions in its upstream layout, where each question points at a table's file."""

import re
from functools import cache
from pathlib import Path

from manyways.core.errors import InputError
from manyways.core.task import Grid
from manyways.data.readers.rows import FileHeader, FileLayout, RowSource, SourceRow
from manyways.data.readers.text import TextFile

_HEADER = ("id", "utterance", "context", "targetValue")
_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}


def is_wikitq(start: bytes) -> bool:
    return start.startswith("\t".join(_HEADER).encode()) and b"\tcsv/" in start


def open_wikitq(path: Path) -> RowSource:
    table = cache(lambda name: _table(path, name))
    rows = []
    for number, cells in enumerate(_lines(path)[1:], 2):
        if len(cells) < len(_HEADER):
            raise InputError(f"{path}, row {number}: there are too few values. Get a new copy of the file.")
        answers = [_unescape(answer) for answer in cells[3].split("|")]
        values = (cells[0], _unescape(cells[1]), table(cells[2]), answers)
        rows.append(SourceRow(number, dict(zip(_HEADER, values, strict=True))))
    return RowSource(
        str(path), FileHeader(_HEADER, layout=FileLayout("WikiTableQuestions")), lambda: iter(rows)
    )


def _table(questions: Path, name: str) -> Grid:
    # The name comes from the file, so it may point only where the data set keeps its tables.
    known = re.fullmatch(r"(csv/\d+-csv/\d+)\.[ct]sv", name)
    paths = [root / f"{known[1]}.tsv" for root in questions.absolute().parents[:3]] if known else []
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        raise InputError(
            f"{questions} names the table {name!r}, whose .tsv file is missing. "
            "Keep the data set's csv folder beside its data folder."
        )
    header, *rows = (tuple(map(_unescape, cells)) for cells in _lines(path))
    return Grid(header, tuple(rows))


def _lines(path: Path) -> list[list[str]]:
    with TextFile(path, "utf-8").open() as text:
        return [line.rstrip("\n").split("\t") for line in text if line != "\n"]


def _unescape(text: str) -> str:
    return re.sub(r"\\([np\\])", lambda match: _ESCAPES[match[1]], text) if "\\" in text else text
