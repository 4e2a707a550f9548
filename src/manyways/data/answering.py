"""Stream questions from a file and write their answers, in constant memory."""

import json
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.files import check_outputs, replacing
from manyways.core.task import AnswerField, Question, Task
from manyways.data.columns.finder import cell
from manyways.data.columns.roles import ColumnRoles, find_roles
from manyways.data.examples.questions import read_question
from manyways.data.names import plain
from manyways.data.options import DataOptions
from manyways.data.readers.objects import object_rows
from manyways.data.readers.rows import FileHeader, RowSource, RowTally, SourceRow, is_blank
from manyways.data.readers.sources import open_source
from manyways.data.readers.values import clean_text
from manyways.data.writers import ColumnType, Write, check_format, writer_for

logger = logging.getLogger(__name__)

_DEFAULTS = DataOptions()
_NOT_ROWS = {"ways": "a program", "metadata": "a saved module", "model_list": "a model config"}
"""Top-level keys that identify a JSON file which must not be overwritten with answers."""


@dataclass(frozen=True, slots=True)
class QuestionRow:
    """One row of the user's file, and the question in it."""

    number: int
    values: Mapping[str, Any]
    question: Question


@dataclass(frozen=True, slots=True)
class QuestionFile:
    """A file of questions that has been validated. Each iteration streams its rows from the start."""

    header: FileHeader
    count: int
    _parts: tuple[tuple[RowSource, ColumnRoles], ...]
    _seed: int

    def __iter__(self) -> Iterator[QuestionRow]:
        return islice(_records(self._parts, self._seed), self.count)


def open_questions(
    source: str | Path, options: DataOptions = _DEFAULTS, *, input_fields: Sequence[str] = ("question",)
) -> QuestionFile:
    """Validate every row now, so that a bad one is found before any model call, and return them to stream."""
    parts = []
    for part in open_source(source, options, input_fields):
        roles = find_roles(part.rows, part.options(options), input_fields, None)
        parts.append((part.rows, replace(roles, answers={}, aliases=())))
    tally = RowTally()
    deque(islice(_records(parts, options.seed, tally.read), options.limit), maxlen=0)
    files = tuple(file for rows, _ in parts for file in rows.header.files)
    header = tally.noted(replace(parts[0][0].header, files=files))
    if fillers := [row.number for rows in header.fillers.values() for row in rows]:
        logger.warning(
            "%s holds no question, so it comes back with no answer%s.",
            *(parts[0][0].place(fillers[0]), f", as do {len(fillers) - 1:,} more" * (len(fillers) > 1)),
        )
    return QuestionFile(header, tally.count, tuple(parts), options.seed)


def frame_questions(frame: Any, options: DataOptions, input_fields: Sequence[str]) -> list[QuestionRow]:
    """Validate and return a DataFrame's rows that hold a question, numbered by their positions."""
    source = object_rows(frame)[0] if frame.size else None
    if not (source and (filled := [row for row in source.read() if not is_blank(row.values)])):
        return []
    rows = RowSource("The DataFrame", source.header, lambda: iter(filled), "position")
    roles = replace(find_roles(rows, options, input_fields, None), answers={}, aliases=())
    asked = roles.inputs.get("question", roles.shown)
    filled = [row for row in filled if any(clean_text(cell(row.values, column)) for column in asked)]
    return list(_records([(rows, roles)], options.seed))


def _records(
    parts: Sequence[tuple[RowSource, ColumnRoles]],
    seed: int,
    read: Callable[[RowSource], Iterator[SourceRow]] = RowSource.read,
) -> Iterator[QuestionRow]:
    for rows, roles in parts:
        for row in read(rows):
            yield QuestionRow(row.number, row.values, read_question(rows, row, roles, seed).question)


@dataclass(slots=True)
class AnswerWriter:
    """Writes the user's rows with new columns, and keeps blank rows in their places."""

    added: tuple[str, ...]
    """The names of the new columns."""
    _write: Write
    _fillers: Mapping[int, Sequence[SourceRow]]
    _written: int = 0

    def write(self, values: Mapping[str, Any], added_values: Sequence[Any]) -> None:
        """Write one of the user's rows, followed by a value for each column in `added`."""
        self._write(values, dict(zip(self.added, added_values, strict=True)))
        self._written += 1
        self.write_fillers()

    def write_fillers(self) -> None:
        """Write any rows without a question that come before the next question."""
        for row in self._fillers.get(self._written, ()):
            self._write(row.values, dict.fromkeys(self.added))


def check_table(path: Path | None, header: FileHeader, *, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path that would overwrite an input or a program, or whose format would lose data."""
    if path is None:
        return
    check_outputs(path, inputs=[*header.files, *inputs])
    check_format(path, header)
    # A loaded program or module no longer knows its file, and a config may include others.
    if kind := next((_NOT_ROWS[key] for key in _json_keys(path) if key in _NOT_ROWS), None):
        raise InputError(f"{path} is {kind}, and would be overwritten. Write to another path.")


def _json_keys(path: Path) -> list[str]:
    """Return the keys of a .json file that holds one object. A file of our answers holds an array."""
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        if path.resolve().suffix.lower() == ".json" and file.peek().lstrip().startswith(b"{"):
            return list(json.load(file))
    return []


@contextmanager
def write_answers(
    path: Path, header: FileHeader | Sequence[str], added: Sequence[str], task: Task | None = None
) -> Iterator[AnswerWriter]:
    """Write the user's columns unchanged, followed by `added`. The file appears only if the block succeeds.

    The `task` gives the added columns their types, in formats that have types.
    """
    if not isinstance(header, FileHeader):
        header = FileHeader(tuple(header))
    check_table(path, header)
    names = unused_names(header.names, added)
    types = {name: column_type(wanted, task) for name, wanted in zip(names, added, strict=True)}
    with replacing(path) as draft, writer_for(path)(draft, header, types) as write:
        writer = AnswerWriter(names, write, header.fillers)
        writer.write_fillers()
        yield writer


def column_type(column: str, task: Task | None) -> ColumnType:
    """Return the type of an added column: a record's field, an answer, or a number such as the cost."""
    fields = task.fields if task else ()
    if field := next((field for field in fields if field.name == column), None):
        return _type_of_field(field)
    if any(column == f"{name}_confidence" for field in fields for name in field.item_names):
        return "list[float]"
    match column.rpartition("_")[2]:
        case "answer" | "guess" if not task or task.answer_type in ("number", "math"):
            return "numeral"
        case "answer" | "guess" if task and task.answers_in_arrays and column != "against_answer":
            return _type_of_field(task.outputs[0])
        case "confidence" | "cost" | "grade":
            return "float"
        case "tokens":
            return "int"
    return "str"


def _type_of_field(field: AnswerField) -> ColumnType:
    if field.item_names:
        return tuple((each.name, _type_of_field(each)) for each in field.items)
    if field.answer_type == "list" and field.output_type == "str":
        return "list"
    is_plain = field.answer_type in ("number", "yes_no", "date", "list")  # a label is text, even 1 or 2
    return field.output_type if is_plain else "str"


def unused_names(existing: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """Name the added columns, with `predicted_` before any name that the user's own columns have."""
    taken = {plain(name) for name in existing}
    names = []
    for name in wanted:
        numbered = (f"predicted_{name}_{n}" for n in range(2, len(taken) + 2))
        names.append(next(n for n in (name, f"predicted_{name}", *numbered) if plain(n) not in taken))
        taken.add(plain(names[-1]))
    return tuple(names)
