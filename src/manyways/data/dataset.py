"""A data set, and how rows become its examples."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import AnswerField, AnswerType, Example
from manyways.data.examples.columns import ColumnRoles
from manyways.data.examples.finder import ColumnFinder, cell
from manyways.data.examples.gold import GoldReader
from manyways.data.examples.questions import read_question
from manyways.data.options import DataOptions
from manyways.data.readers.rows import MAX_LOADED_ROWS, FileHeader, RowSource, SourceRow
from manyways.data.readers.values import clean_text

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Dataset:
    """Examples, and how they were read."""

    name: str
    examples: tuple[Example, ...]
    answer_type: AnswerType
    header: FileHeader
    roles: ColumnRoles
    definition: str | None = None
    output_field: str = "answer"
    labels: tuple[str, ...] = ()
    """The classes of a label task, from the whole source whatever the limit."""
    units: bool = False
    """Whether the gold answers name units of measure."""
    fields: tuple[AnswerField, ...] = ()
    """The fields of a record."""

    @property
    def input_fields(self) -> tuple[str, ...]:
        return tuple(self.roles.inputs)

    @property
    def has_answers(self) -> bool:
        return all(example.answer is not None for example in self.examples)

    def column_values(self, name: str) -> list[str]:
        """Return each example's text in one of the user's columns, given by its name or a path."""
        rows = RowSource(self.name, self.header, lambda: (SourceRow(0, e.columns) for e in self.examples))
        path = ColumnFinder(rows).require(name).path
        return [clean_text(cell(example.columns, path)) for example in self.examples]


class _KeptRow(Mapping[str, Any]):
    """A row that shares its keys with the others, in a third of a dict's memory."""

    __slots__ = ("_positions", "_values")

    def __init__(self, positions: Mapping[str, int], row: Mapping[str, Any]) -> None:
        self._positions, self._values = positions, tuple(map(row.get, positions))

    def __getitem__(self, name: str) -> Any:
        return self._values[self._positions[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


def read_dataset(
    rows: RowSource,
    roles: ColumnRoles,
    options: DataOptions,
    fields: Sequence[AnswerField] = (),
    *,
    require_answers: bool = True,
    check_type: bool = True,
) -> Dataset:
    """Read all rows, whatever the limit, so that it never changes the type, the labels or the letters."""
    is_record = len(roles.answers) > 1 or options.answer_type == "record" or bool(fields)
    positions = {name: n for n, name in enumerate(rows.header.names)}
    numbers: list[int] = []
    kept, asked = [], []
    for row in rows.read():
        if len(numbers) == MAX_LOADED_ROWS:
            raise InputError(f"{rows.name} has more than {MAX_LOADED_ROWS:,} rows. Use a sample of it.")
        numbers.append(row.number)
        kept.append(_KeptRow(positions, row.values))
        asked.append(read_question(rows, row, roles, options.seed))

    def place(index: int) -> str:
        return rows.place(numbers[index])

    reader = GoldReader(kept, [item.question for item in asked], roles, place, require_answers and check_type)
    dataset = Dataset(rows.name, (), "record", rows.header, roles)
    if is_record:
        if options.answer_type not in (None, "record"):
            raise InputError("Several answer columns make a record. Leave --answer-type out.")
        found, accepted = reader.records(fields)
        dataset = replace(dataset, fields=found)
    else:
        hint = " If it is a formula, save the file from a spreadsheet program." * bool(
            rows.header.layout.sheet
        )
        column, accepted = reader.answers(asked, options.answer_type, hint if require_answers else None)
        dataset = replace(dataset, answer_type=column.answer_type, labels=column.labels, units=column.units)
    if asked[-1].question.text.casefold().rstrip(":") in ("total", "grand total", "sum"):
        _log.warning("%s looks like a row of totals. Remove it if it is not a question.", place(-1))
    ids = _unique([clean_text(cell(row, roles.id)) if roles.id else "" for row in kept])
    examples = (
        Example(id, item.question, golds[0] if golds else None, also_right=golds[1:], columns=row)
        for id, item, golds, row in zip(ids, asked, accepted, kept, strict=True)
    )
    return replace(dataset, examples=tuple(examples))


def _unique(ids: Sequence[str]) -> list[str]:
    """Give a row with no id its position, and add the position to a repeated id."""
    filled = [id or str(n) for n, id in enumerate(ids, 1)]
    counts = Counter(filled)
    unique = [id if counts[id] == 1 else f"{id}#{n}" for n, id in enumerate(filled, 1)]
    return unique if len(set(unique)) == len(unique) else [f"{id}#{n}" for n, id in enumerate(filled, 1)]
