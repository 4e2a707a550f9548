"""Read a text file in which each line has its labels as words of their own, as in `__label__spam Win now`."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.names import header_score
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.rows import SAMPLE_ROWS, FileHeader, FileLayout, RowSource, SourceRow
from manyways.data.readers.text import TextFile, numbered_lines
from manyways.data.readers.values import excerpt

_MOST_READ = 100_000
"""Characters of a line, to stay within the default limit of `csv`."""
_TAG = re.compile(r"(?=.*[_:#=\[])(?=.*[^\W\d_])[^,;|\"/]+")
"""A word that no sentence would start or end with."""
_MARKER = re.compile(r"__\w+?__|#|\w+[:=](?=.)")
"""What sets a tag apart from the text: `__label__`, `#` or `intent:`."""
_COMMA_AFTER_TAG = re.compile(r"^(__\w+?__[^\s,]+) ?,")


def open_tagged(file: TextFile, options: DataOptions) -> RowSource | None:
    """Split the labels off if the separator is a space, and otherwise refuse lines that seem to have some.

    Returns None for any other file.
    """
    lines = [line for _, line in islice(_lines(file), SAMPLE_ROWS) if line]
    if len(lines) < 2 or any(len(line.split()) < 2 or line.count("\t") > 1 for line in lines):
        return None
    end = next((end for end in (0, -1) if _has_tags(lines, end)), None)
    if options.separator != " ":
        if end is None or options.separator or options.columns.question:
            return None
        raise InputError(
            f"{file.path} has a word such as {excerpt(lines[0].split()[end])} on every line. If those are "
            f"labels, pass {option('separator', 'space')}. If they are part of the questions, pass "
            f"{option('question_column', '1')}."
        )
    if end is None and _is_table(lines, options.columns):
        return None
    marker = _marker([line.split()[end or 0] for line in lines])

    def read() -> Iterator[SourceRow]:
        for number, line in _lines(file):
            if line:
                labels, text = _split(line.split(), marker, end or 0)
                label = labels if len(labels) > 1 else "".join(labels)
                yield SourceRow(number, {"label": label, "text": text})

    header = FileHeader(("label", "text"), layout=FileLayout("Text", file.encoding, " "))
    return RowSource(str(file.path), header, read, "line")


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    with file.open() as text:
        for number, line in numbered_lines(str(file.path), text):
            yield number, _COMMA_AFTER_TAG.sub(r"\1 ", line).strip()


def _is_table(lines: Sequence[str], columns: Columns) -> bool:
    """Tell whether spaces separate a table's cells, each of which is one word or a quoted text."""
    rows = [next(csv.reader([line[:_MOST_READ]], delimiter=" ")) for line in lines]
    is_quoted = any(" " in cell for row in rows for cell in row)
    return len(set(map(len, rows))) == 1 and bool(
        is_quoted or columns.question or header_score(rows[0], columns)
    )


def _has_tags(lines: Sequence[str], end: int) -> bool:
    """Tell whether the first or the last words are tags, and not the cells of a table."""
    words = [line.split()[end] for line in lines]
    if not all(map(_TAG.fullmatch, words)):
        return False
    recur = 1 < len(set(words)) <= len(words) / 2 and "\t" not in lines[0]
    return _marker(words).startswith("__") or (recur and (end == 0 or bool(_marker(words))))


def _marker(tags: Sequence[str]) -> str:
    found = _MARKER.match(tags[0])
    return found[0] if found and all(tag.startswith(found[0]) for tag in tags) else ""


def _split(words: list[str], marker: str, end: int) -> tuple[list[str], str]:
    """Return a line's labels and its text. Only a marker tells how many labels there are."""
    labels = [] if marker else [words.pop(end).strip("[]:")]
    while marker and words and words[end].startswith(marker):
        labels.append(words.pop(end).removeprefix(marker))
    return labels, " ".join(words)
