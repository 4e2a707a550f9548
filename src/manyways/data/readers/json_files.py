"""Read JSON and JSON Lines files. The content decides which, as extensions are often swapped."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data import names
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.headers import HEADER_SEARCH_ROWS, HeaderRow, find_header, rows_below
from manyways.data.readers.rows import (
    MAX_ROW_CHARS,
    FileLayout,
    RowSource,
    SourceRow,
    is_blank,
    keyed_rows,
    listed,
    too_long,
)
from manyways.data.readers.text import TextFile, numbered_lines
from manyways.data.readers.values import JsonNumber, as_text, excerpt, is_prose, parse_json, texts_in

MAX_DEPTH = 32
MAX_WRAPPER_CHARS = 200_000_000
"""The size limit of a JSON object that wraps the rows, which has to be held in memory."""

_SMALL_CHARS = 1_000_000
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TO_LAST_STRING = re.compile(rf'(?:(?:[^"/]++|//.*+\n|/(?!/))*+{_STRING})*+')
_NONSTANDARD = re.compile(r"NaN|-?Infinity|,(?=\s*+[\]}])")
_STRING_OR_NONSTANDARD = re.compile(rf"({_STRING}|//.*)|{_NONSTANDARD.pattern}")
_NO_JSON_LINE = re.compile(r"^[ \t]*(?://|#|```).*", re.MULTILINE)

_Rows = TypeVar("_Rows")


class JsonItem(NamedTuple):
    """One line of JSON Lines, one item of a top-level array, or a lone object."""

    value: Any
    number: int
    unit: str
    """What the number counts: "line", "item" or "object"."""
    path: Path

    @property
    def place(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"


def json_items(file: TextFile) -> Iterator[JsonItem]:
    """Stream a file's top-level values, with a top-level array replaced by its items.

    `json` reads what is small enough to hold, and ijson streams the rest.
    """
    name = str(file.path)
    with file.open() as text:
        start = _NO_JSON_LINE.sub("", text.read(_SMALL_CHARS))
        is_small = not text.read(1)
        text.seek(0)
        first, newline, rest = start.lstrip().partition("\n")
        ends = first[:1] + first.rstrip(", \t")[-1:]
        if not first:
            raise InputError(f"{name} is empty. Export it again.")
        if (ends == "{}" and (newline or is_small)) or (ends == "[]" and rest.strip()):
            values, unit = _lines(name, text), "line"
        elif first.startswith("[") and is_small:
            values, unit = enumerate(_parsed(start, name, 1), 1), "item"
        else:
            is_array = first.startswith("[")
            values, unit = _streamed(name, text, is_array=is_array), "item" if is_array else "object"
        for number, value in values:
            yield JsonItem(value, number, unit, file.path)


def _standard(text: str) -> str:
    """Drop trailing commas, and write null for the NaN of Python and pandas. Strings stay as they are."""
    if not _NONSTANDARD.search(text):
        return text
    return _STRING_OR_NONSTANDARD.sub(lambda found: found[1] or ("" if found[0] == "," else "null"), text)


def _lines(name: str, text: IO[str]) -> Iterator[tuple[int, Any]]:
    for number, line in numbered_lines(name, text):
        line = line.strip(" \t\n,\ufeff")  # joined files have a byte-order mark each
        if line and not _NO_JSON_LINE.match(line):
            yield number, _parsed(line, name, number)


def _parsed(text: str, name: str, line: int) -> Any:
    try:
        value = parse_json(text)
    except RecursionError:
        raise _too_deep(f"{name}, line {line}") from None
    except json.JSONDecodeError as error:
        near = text[max(0, error.pos - 20) : error.pos + 20]
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        fix = r"Write each backslash as \\." if "escape" in cause else "Correct it or remove it."
        if (standard := _standard(text)) != text:
            return _parsed(standard, name, line)
        if error.pos >= len(text.rstrip()):
            cause, fix = "it ends before its closing bracket", "Export it again."
        place = f"{name}, line {line + error.lineno - 1}"
        raise InputError(f"{place}: this is not valid JSON ({cause}, near {near!r}). {fix}") from None
    return _checked(value, f"{name}, line {line}") if text.count("{") + text.count("[") > MAX_DEPTH else value


def _streamed(name: str, text: IO[str], *, is_array: bool) -> Iterator[tuple[int, Any]]:
    import ijson

    def chunks() -> Iterator[bytes]:
        size, rest = 0, ""
        while chunk := text.read(1 << 16):
            if (size := size + len(chunk)) > MAX_WRAPPER_CHARS and not is_array:
                raise InputError(
                    f"{name} is longer than the limit of {MAX_WRAPPER_CHARS:,} characters for a JSON object. "
                    "Save the data as JSON Lines, with one question a line."
                )
            chunk = rest + chunk
            whole = _TO_LAST_STRING.match(chunk)  # so that no piece starts inside a string
            rest = chunk[whole.end() :] if whole else chunk
            if len(rest) > MAX_ROW_CHARS:
                raise too_long(f"{name}, item {number + 1}")
            if whole and whole[0]:
                yield _standard(whole[0]).encode()
        yield _standard(rest).encode()

    number, prefix = 0, "item" if is_array else ""
    try:
        values = ijson.items(ijson.from_iter(chunks()), prefix, multiple_values=True, allow_comments=True)
        for number, value in enumerate(values, 1):
            yield number, _checked(value, f"{name}, item {number}")
    except ijson.JSONError as error:
        cause = " ".join(as_text(error.args[0]).replace("(right here) ------^", "").split())
        raise InputError(
            f"{name}, item {number + 1}: this is not valid JSON ({cause}). Correct it, or export it again."
        ) from None


def _checked(value: Any, place: str, depth: int = 0) -> Any:
    """Return the value with its numbers as `JsonNumber`s. Refuse it if it is nested too deeply."""
    if depth > MAX_DEPTH:
        raise _too_deep(place)
    if isinstance(value, dict):
        return {key: _checked(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_checked(item, place, depth + 1) for item in value]
    if isinstance(value, Decimal):
        return JsonNumber(f"{value:f}" if abs(value.adjusted()) < 16 else value)
    return JsonNumber(value) if type(value) is int else value


def _too_deep(place: str) -> InputError:
    return InputError(f"{place} is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")


def open_json(file: TextFile, options: DataOptions) -> RowSource:
    """Read the rows of an array, of lines, or of an object that wraps them."""
    name = str(file.path)
    start = list(islice(json_items(file), 2))
    unit = start[0].unit if start else "item"
    wrapped = _unwrap(name, start[0].value, options) if len(start) == 1 and unit != "item" else None
    unit = unit if wrapped is None else "item"
    layout = FileLayout("JSON Lines" if unit == "line" else "JSON", file.encoding)

    def items() -> Iterator[JsonItem]:
        if wrapped is None:
            return json_items(file)
        return (JsonItem(value, number, unit, file.path) for number, value in enumerate(wrapped, 1))

    def read() -> Iterator[SourceRow]:
        for item in items():
            for row in _one_for_each_question(_as_row(item), options.columns):
                yield SourceRow(item.number, row, len(row) > 1 and is_blank(row))

    if _is_table(wrapped or [item.value for item in start]):
        top = list(map(_as_cells, islice(items(), HEADER_SEARCH_ROWS)))
        if header := find_header(top, options.columns):
            if not header.score and any(row[n:][:1] == [v] for row in top[1:] for n, v in enumerate(top[0])):
                header = HeaderRow(0, ("",) * len(top[0]))  # a value that recurs below is no column's name
            return replace(rows_below(name, header, lambda: map(_as_cells, items()), layout), unit=unit)
    return keyed_rows(name, read, layout, unit)


def _is_table(value: Any) -> bool:
    """Tell whether a value is a list of rows that are lists too, such as (text, label) pairs."""
    rows = value if isinstance(value, list) else []
    return bool(rows) and all(isinstance(row, list) and row and not _is_objects(row) for row in rows[:2])


def _as_cells(item: JsonItem) -> list[Any]:
    if not isinstance(item.value, list):
        raise InputError(f"{item.place} is not a list, as the first rows are. Write it as one.")
    return item.value


def _as_row(item: JsonItem) -> dict[str, Any]:
    if isinstance(item.value, dict):
        return item.value
    if item.unit == "item" and type(item.value) is str:
        return {"question": item.value}
    if _is_chat(item.value):
        return {"messages": item.value}
    raise InputError(
        f"{item.place}: {excerpt(as_text(item.value))} is not an object. "
        'Write each row as {"question": ..., "answer": ...}.'
    )


def _one_for_each_question(row: dict[str, Any], columns: Columns) -> list[dict[str, Any]]:
    """Split a row that holds a list of questions, as SQuAD's do. Each inherits the values around it."""
    if {list, dict}.isdisjoint(map(type, row.values())) or _asks(row, columns):
        return [row]
    for key, value in row.items():
        holds_a_list = isinstance(value, dict) and any(map(_is_objects, value.values()))
        items = [value] if holds_a_list else value if _is_objects(value) and not _is_chat(value) else ()
        inner = [found for item in items for found in _one_for_each_question(item, columns)]
        if inner and (_asks(inner[0], columns) or (names.is_question_name(key) and not columns.question)):
            shared = {name: other for name, other in row.items() if name != key}
            return [shared | item for item in inner]
    return [row]


def _asks(row: Mapping[str, Any], columns: Columns) -> bool:
    """Tell whether a row has a question column of its own."""
    if columns.question:
        return names.plain(columns.question) in map(names.plain, row)
    saved = names.saved_question(columns)
    return any(
        (names.is_question_name(key) or names.plain(key) in saved) and not _is_objects(value)
        for key, value in row.items()
    )


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_chat(value: Any) -> bool:
    return _is_objects(value) and any(key in value[0] for key in ("role", "from", "speaker"))


def _unwrap(name: str, document: Any, options: DataOptions) -> list[Any] | None:
    """Return the rows inside a lone object, or None if the object is itself a row."""
    if not isinstance(document, dict) or not document:
        return None
    match document:
        case {"question": {"stem": _}}:
            return None
        case {"columns": [*titles], "data": [*rows]} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(as_text, titles), row, strict=False)) for row in rows]
    root, *inner_keys = re.split(r"[.\[]", options.columns.question or "")
    if (inner_keys and root in document) or any(map(_is_chat, document.values())):
        return None

    def score(keys: Iterable[str]) -> int:
        # A wrapper often has a description, which is a weak name for a question.
        return names.header_score([key for key in keys if key != "description"], options.columns)

    scalars = [key for key, value in document.items() if not isinstance(value, dict | list)]
    holders = [*(value for value in document.values() if isinstance(value, dict)), document]
    passages = {key: text for holder in holders for key, text in _context_in(holder).items()}
    lists = {key: value for holder in holders for key, value in holder.items() if _is_objects(value)}
    asked = {key: rows for key, rows in lists.items() if score(rows[0]) > score(scalars)}
    if asked or (lists and not score(scalars)):
        return [passages | row for row in _pick(name, asked or lists, options.split)]
    tables = {key: value for key, value in document.items() if _is_table(value)}
    lengths = {len(value) for key, value in document.items() if isinstance(value, list) and key not in tables}
    if tables and not score(document) and lengths.isdisjoint(map(len, tables.values())):  # else columns
        return list(_pick(name, tables, options.split))
    if scalars:
        return None
    if all(isinstance(value, dict) for value in document.values()) and not score(document):
        if all(score(part) and all(isinstance(v, list) for v in part.values()) for part in document.values()):
            return _from_columns(name, _pick(name, document, options.split))
        return [{"id": key, **row} for key, row in document.items()]
    has_answers = any(names.rank(key, (*names.ANSWER, names.CONTEXT)) is not None for key in document)
    are_texts = all(any(map(is_prose, texts_in(value))) for value in document.values())
    if len(document) > 1 and are_texts and not (has_answers or options.columns.question):
        raise InputError(
            f"{name} has a list of texts under each of {listed(list(document))}. If those are classes, write "
            'a row for each text, as {"text": ..., "label": ...}. If they are columns, name one with '
            f"{option('question_column')}."
        )
    return _from_columns(name, document)


def _context_in(holder: Mapping[str, Any]) -> dict[str, str]:
    """Return the passage that an object holds beside its list of questions."""
    return {k: v for k, v in holder.items() if isinstance(v, str) and names.plain(k) in names.CONTEXT}


def _pick(name: str, lists: Mapping[str, _Rows], split: str | None) -> _Rows:
    if split and split in lists:
        return lists[split]
    if len(lists) > 1:
        raise InputError(
            f"{name} holds several lists of rows: {listed(list(lists))}. Choose one with {option('split')}."
        )
    return next(iter(lists.values()))


def _from_columns(name: str, document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Turn whole columns, as pandas and `datasets` write them, into rows."""
    columns = {key: v if isinstance(v, dict) else dict(enumerate(v)) for key, v in document.items()}
    first = next(iter(columns.values()))
    if all(column.keys() == first.keys() for column in columns.values()):
        return [{key: column[index] for key, column in columns.items()} for index in first]
    if all(isinstance(value, list) for value in document.values()):
        raise InputError(f"{name} holds columns of different lengths. Give each a value for every row.")
    return None
