"""Read the classes that a user declares with `--labels`: from a file, a list or a mapping."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from manyways.answers import label_key
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.names import plain
from manyways.data.options import OPEN, LabelsOption
from manyways.data.readers.objects import native
from manyways.data.readers.text import read_text
from manyways.data.readers.values import as_text, excerpt, parse_json

Labels = Mapping[str, str]
"""Each class with its description, which may be blank. With no classes, any value is allowed."""
ANY_COLUMN = ""
"""The key of labels that were given without the name of a field."""

Row = Sequence[str]

_NAMES_A_CLASS = re.compile(
    "(?:label|class|category|intent|tag|topic|queue)?name|labels?|class(?:es)?|categor(?:y|ies)|intents?|tags?"
    "|topics?|queues?"
)
_NAMES_A_DESCRIPTION = re.compile(
    r"\w{0,12}(?:descri\w{3,6}|desc|definition|meaning|explanation|beschreibung)s?"
)
_NAME_ENDS = re.compile(r":(?:\s|$)|：")
"""A colon with no space after it is part of the name, as in LOC:city."""
_BULLET = re.compile(r"^[-*•] (?=\w)")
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

    if given is None:
        return {}
    is_by_field = isinstance(given, Mapping) and given and all(map(gives_labels, given.values()))
    return given if isinstance(given, Mapping) and is_by_field else {ANY_COLUMN: given}


def _read(source: Any) -> Labels:
    if isinstance(source, str) and source == OPEN:
        return {}
    if isinstance(source, str | Path):
        return _checked(str(source), _file_rows(Path(source)))
    if hasattr(source, "columns"):  # a DataFrame
        source = source.to_dict("records")
    if not isinstance(source, Collection):
        raise InputError(f"{option('labels')} takes a file, a list or a mapping, not {source!r}.")
    return _checked(option("labels"), _object_rows(source))


def _checked(name: str, rows: Iterable[Row]) -> Labels:
    """Return the labels of (name, description) rows. Two spellings of one label must mean the same."""
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        label, description = (" ".join(text.split()) for text in (*row, "")[:2])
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


def _object_rows(labels: Collection[Any]) -> list[Row]:
    """Read a mapping, or a list of names, of pairs or of objects."""
    items = [native(item) for item in (labels.items() if isinstance(labels, Mapping) else labels)]
    if isinstance(labels, set | frozenset):
        items.sort(key=str)  # so that the prompt is the same in every run
    if items and all(isinstance(item, Mapping) for item in items):
        keys = list(dict.fromkeys(key for item in items for key in item))
        table = [[as_text(item.get(key)) for key in keys] for item in items]
        return _below_header([list(map(as_text, keys)), *table], is_first=True)
    return [list(map(as_text, item)) if isinstance(item, list) else [as_text(item)] for item in items]


def _file_rows(path: Path) -> list[Row]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. {option('labels')} takes a file with one label a line.")
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from manyways.data.readers.xlsx import first_sheet  # openpyxl is slow to import

        return _below_header([list(map(as_text, cells)) for cells in first_sheet(path)])
    text = read_text(path).replace("\ufeff", "")
    if "\0" in text:
        raise InputError(f"{path} is not text. Save the labels as a text, CSV, JSON or xlsx file.")
    if suffix in (".json", ".jsonl"):
        return _json_rows(path, text)
    if table := _table(path, text):
        return _below_header(table)
    lines = (_BULLET.sub("", line.strip()) for line in text.splitlines() if not line.startswith("# "))
    rows = [
        [part.strip().strip('"') for part in _NAME_ENDS.split(line, maxsplit=1)] for line in lines if line
    ]
    is_headed = rows and (suffix in (".csv", ".tsv") or plain("".join(rows[0])) in ("label", "labels"))
    return _below_header(rows) if is_headed else list(rows)


def _json_rows(path: Path, text: str) -> list[Row]:
    lines = filter(str.strip, text.splitlines())
    try:
        found = parse_json(f"[{','.join(lines)}]" if path.suffix.lower() == ".jsonl" else text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from error
    if (
        isinstance(found, dict)
        and len(found) == 1
        and isinstance(inner := next(iter(found.values())), list | dict)
    ):
        found = inner  # as in {"labels": [...]}
    if isinstance(found, list) or (
        isinstance(found, dict) and all(value is None or type(value) is str for value in found.values())
    ):
        return _object_rows(found)
    raise InputError(f"{path} must hold a list of labels, or an object of labels and their descriptions.")


def _table(path: Path, text: str) -> list[Row]:
    """Return the cells of a text that is a table, and nothing if it has a label on each line."""
    for separator in "\t;|,":
        try:
            rows = [row for row in csv.reader(io.StringIO(text), delimiter=separator) if row]
        except csv.Error:
            continue
        split = [row for row in rows if len(row) > 1 and not _NAME_ENDS.search(row[0])]
        has_header = any(map(_is_header, split[:_ROWS_ABOVE_HEADER]))
        needed = len(rows) / 2 if path.suffix.lower() in (".csv", ".tsv") or separator == "\t" else len(rows)
        if split and (has_header or len(split) >= needed):
            # A description may hold the separator without quotes.
            width = min(len(row) for row in split if _is_header(row) or not has_header)
            return [[*row[: width - 1], separator.join(row[width - 1 :])] for row in rows]
    return []


def _is_header(row: Row) -> bool:
    titles = [plain(cell) for cell in row if cell.strip()]
    names = [title for title in titles if _NAMES_A_CLASS.fullmatch(title)]
    return any(map(_NAMES_A_DESCRIPTION.fullmatch, titles if names else titles[1:])) or (
        bool(names) and all(title in names or title in ("id", "index") for title in titles)
    )


def _below_header(table: Sequence[Row], *, is_first: bool = False) -> list[Row]:
    """Return the name and the description in each row of a table, with or without a header."""
    rows = [row for row in table if any(cell.strip(" -:,;|") for cell in row) or row[:1] == ["-"]]
    filled = [
        n for n in range(max(map(len, rows), default=0)) if any("".join(r[n : n + 1]).strip() for r in rows)
    ]
    rows = [["".join(row[n : n + 1]).strip() for n in filled] for row in rows]
    top = rows[: 1 if len(filled) == 1 or is_first else _ROWS_ABOVE_HEADER]
    # Only a title, which has one cell, may stand above a header.
    at = next((n for n, row in enumerate(top) if sum(map(bool, row)) > (len(filled) > 1)), 0)
    if not rows or not (is_first or _is_header(rows[at]) or _stands_out(rows[at:])):
        return [row[:2] for row in rows]
    titles = list(map(plain, rows[at]))
    described = [n for n, title in enumerate(titles) if _NAMES_A_DESCRIPTION.fullmatch(title)]
    others = [n for n, title in enumerate(titles) if n not in described and title not in ("", "id", "index")]
    name = next((n for n in others if _NAMES_A_CLASS.fullmatch(titles[n])), others[0] if others else 0)
    used = [name, *(described or [n for n in others if n > name])[:1]]
    return [[row[n] for n in used] for row in rows[at + 1 :] if row != rows[at]]


def _stands_out(rows: Sequence[Row]) -> bool:
    """Recognise a header in any language: it ends in one word, and every description is longer."""
    first, *rest = (len(row[-1].split()) for row in rows)
    return len(rows[0]) > 1 and first == 1 and len(rest) > 1 and min(rest) > 1
