"""Read the classes that a user declares with `--labels`: from a file, a list or a mapping."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress, zip_longest
from pathlib import Path
from types import NoneType
from typing import Any

from manyways.answers import label_key
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.names import plain
from manyways.data.options import OPEN, LabelsOption
from manyways.data.readers.objects import native
from manyways.data.readers.text import read_text
from manyways.data.readers.values import as_text, clean_text, excerpt

Labels = Mapping[str, str]
"""Each class with its description, which may be blank. With no classes, any value is allowed."""
ANY_COLUMN = ""
"""The key of labels that were given without the name of a field."""

Row = Sequence[str]

_CLASS_TITLE = re.compile("(?:label|class|categor|intent|tag|topic|queue)(?:s|es|y|ies)?(?:name)?")
_DESCRIPTION_TITLE = re.compile(r"\w{0,12}(?:desc|descri\w{3,6}|definition|meaning|beschreibung)s?")
_NAME_ENDS = re.compile(r":(?:\s|$)|：")
"""A colon with no space after it is part of the name, as in LOC:city."""
_NO_LABEL = re.compile(r"^(?:# |```|sep=).*\n?|^[-*•] (?=\w)", re.M)
"""A comment, a Markdown fence or bullet, or Excel's note of the separator."""
_ROWS_ABOVE_HEADER = 6


def read_labels(given: LabelsOption) -> dict[str, Labels]:
    """Return the declared classes by the field that they are for, or under `ANY_COLUMN`."""
    return {field: _read(source) for field, source in _by_field(given).items()}


def label_files(given: LabelsOption) -> tuple[Path, ...]:
    """Return the files that `read_labels` reads, which no output may overwrite."""
    sources = _by_field(given).values()
    return tuple(Path(source) for source in sources if isinstance(source, str | Path) and source != OPEN)


def _by_field(given: LabelsOption) -> Mapping[str, Any]:
    """Tell a mapping of fields to their labels from one of labels to their descriptions."""

    def gives_labels(value: Any) -> bool:
        if isinstance(value, str):
            return value == OPEN or bool(re.fullmatch(r".+\.(?:txt|[ct]sv|json|xlsx)", value))
        return isinstance(value, Path | Collection)

    if isinstance(given, Mapping) and given and all(map(gives_labels, given.values())):
        return given
    return {} if given is None else {ANY_COLUMN: given}


def _read(source: Any) -> Labels:
    if isinstance(source, str | Path):
        return {} if source == OPEN else _checked(str(source), _file_rows(Path(source)))
    return _checked(option("labels"), _object_rows(option("labels"), source))


def _checked(name: str, rows: Iterable[Row]) -> Labels:
    """Return the labels of (name, description) rows. Two spellings of one label must mean the same."""
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        label, description = (" ".join(clean_text(text).split()) for text in (*row, "", "")[:2])
        if not label:
            raise InputError(f"{name}: the description {excerpt(description)} has no label. Add its name.")
        first = spellings.setdefault(label_key(label), label)
        if description and labels.get(first) not in (None, "", description):
            raise InputError(f"{name} has the label {label!r} twice, with two descriptions. Keep one.")
        labels[first] = labels.get(first) or description
    if len(labels) < 2:
        raise InputError(
            f"{name} has {'only one label' if labels else 'no labels'}. Give two or more: in a file, write "
            "`name` or `name: description` on each line."
        )
    return labels


def _object_rows(name: str, labels: Any) -> list[Row]:
    """Read a mapping of names to descriptions, or a list of names or of pairs."""
    if isinstance(labels, Mapping) and all(type(each) in (str, NoneType) for each in labels.values()):
        labels = list(labels.items())
    if (
        isinstance(labels, Collection)
        and not isinstance(labels, str | Mapping)
        and getattr(labels, "ndim", 1) == 1
    ):
        items = native(labels if isinstance(labels, set) else list(labels))
        rows = [item if isinstance(item, list) else [item] for item in items]
        if not any(isinstance(cell, Mapping) for row in rows for cell in row):
            return [list(map(as_text, row)) for row in rows]
    raise InputError(f"{name} must hold a list of labels, or map each label to its description.")


def _file_rows(path: Path) -> list[Row]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. {option('labels')} takes a file with one label a line.")
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from manyways.data.readers.xlsx import first_sheet  # openpyxl is slow to import

        return _below_header([list(map(as_text, cells)) for cells in first_sheet(path)])
    text = _NO_LABEL.sub("", read_text(path))
    if "\0" in text:
        raise InputError(f"{path} is not text. Save the labels as a text, CSV, JSON or xlsx file.")
    if suffix == ".json":
        try:
            return _object_rows(str(path), json.loads(text))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from error
    is_table = suffix in (".csv", ".tsv")
    for separator in "\t;|,":
        with suppress(csv.Error):
            rows = list(filter(None, csv.reader(io.StringIO(text), delimiter=separator, strict=True)))
            split = [row for row in rows if len(row) > 1 and not _NAME_ENDS.search(row[0])]
            if split and len(split) >= len(rows) / (3 if is_table or separator == "\t" else 1):
                last = len(split[0]) - 1  # a description may hold the separator without quotes
                return _below_header([[*row[:last], separator.join(row[last:])] for row in rows])
    lines: list[Row] = [_NAME_ENDS.split(line.strip().strip('"'), maxsplit=1) for line in text.splitlines()]
    return _below_header(lines) if is_table else [row for row in lines if any(row)]


def _below_header(table: Sequence[Row]) -> list[Row]:
    """Return the name and the description in each row of a table, with or without a header."""
    columns = [column for column in zip_longest(*table, fillvalue="") if "".join(column).strip()]
    rows: list[Row] = list(zip(*columns, strict=True))
    filled = [sum(bool(cell.strip(" -:") or cell == "-") for cell in row) for row in rows]
    # A title above the header has one cell. In a table of one column, it has a blank row below it.
    tops = [n for n, cells in enumerate(filled[:_ROWS_ABOVE_HEADER]) if cells > (len(columns) > 1)]
    for n in tops[:1] + [n for n in tops[1:] if not filled[n - 1]]:
        titles = list(map(plain, rows[n]))
        named = [k for k, title in enumerate(titles) if _CLASS_TITLE.fullmatch(title)]
        described = [k for k, title in enumerate(titles) if _DESCRIPTION_TITLE.fullmatch(title)]
        others = [k for k, title in enumerate(titles) if k not in described and title not in ("", "id")]
        is_titled = named or titles in (["name"], ["id", "name"])
        if (described and others) or (is_titled and all(len(cell.split()) <= 2 for cell in rows[n])):
            below = (row for row in compress(rows[n:], filled[n:]) if row != rows[n])
            return [[row[k] for k in ((named or others)[0], *described[:1])] for row in below]
    return list(compress(rows, filled))
