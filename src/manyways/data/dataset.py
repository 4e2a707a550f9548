"""A data set, and how rows become its examples."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manyways.answers import GoldColumn, infer_field
from manyways.core.errors import InputError
from manyways.core.task import AnswerField, AnswerType, Example, Question
from manyways.data.examples.answer_types import read_column
from manyways.data.examples.choices import LETTERS, gold_letters
from manyways.data.examples.columns import ColumnRoles
from manyways.data.examples.conventions import Place
from manyways.data.examples.finder import ColumnFinder
from manyways.data.examples.gold import are_alternatives, read_gold
from manyways.data.examples.paths import cell
from manyways.data.examples.questions import ReadQuestion, read_question
from manyways.data.options import DataOptions
from manyways.data.readers.rows import MAX_LOADED_ROWS, FileHeader, RowSource, SourceRow
from manyways.data.readers.values import LIST_SEPARATOR, clean_text, texts_in

_log = logging.getLogger(__name__)

Accepted = tuple[str, ...]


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

    reader = _GoldReader(
        kept, [item.question for item in asked], roles, place, require_answers and check_type
    )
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


@dataclass(frozen=True, slots=True)
class _GoldReader:
    """Reads the answer columns whole, since a single cell seldom shows how it is meant."""

    rows: Sequence[Mapping[str, Any]]
    questions: Sequence[Question]
    roles: ColumnRoles
    place: Place
    check: bool

    def answers(
        self, asked: Sequence[ReadQuestion], kind: AnswerType | None, hint: str | None
    ) -> tuple[GoldColumn, Iterator[Accepted]]:
        """Return the type and each row's accepted answers. Given a `hint`, an empty one is an error."""
        name, path = next(iter(self.roles.answers.items()), ("answer", None))
        golds: list[Accepted] = self._cells(path) if path else [()] * len(self.rows)
        if hint is not None and () in golds:
            place = self.place(golds.index(()))
            raise InputError(f"{place}: the answer is empty. Fill it in or remove the row.{hint}")
        if not are_alternatives(golds, self.questions, path or "", kind):
            golds = [(LIST_SEPARATOR.join(items),) if items else () for items in golds]
        for column in self.roles.aliases:
            golds = [own and own + more for own, more in zip(golds, self._cells(column), strict=True)]
        golds = self._as_letters(asked, golds)
        firsts = [accepted[0] if accepted else "" for accepted in golds]
        found = read_column(name, firsts, kind, self.questions, self.place, check=self.check)
        pairs = zip(found.answers, golds, strict=True)
        return found, (tuple(dict.fromkeys((first, *rest[1:]))) if first else () for first, rest in pairs)

    def records(self, known: Sequence[AnswerField]) -> tuple[tuple[AnswerField, ...], Iterator[Accepted]]:
        """Return the fields, typed one by one, and each row's values as the text of a JSON object."""
        given = {field.name: field for field in known}
        fields, columns = [], []
        for name, path in self.roles.answers.items():
            cells = zip(self._cells(path), (cell(row, path) for row in self.rows), strict=True)
            values = [
                list(items) if isinstance(raw, list) or texts_in(raw) or raw == "[]" else "; ".join(items)
                for items, raw in cells
            ]
            fields.append(field := given.get(name) or infer_field(_identifier(name), values))
            texts = [value if isinstance(value, str) else "" for value in values]
            found = read_column(name, texts, field.answer_type, self.questions, self.place, check=self.check)
            pairs = zip(values, found.answers, strict=True)
            columns.append([value if isinstance(value, list) else text or None for value, text in pairs])
        names = [field.name for field in fields]
        records = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        golds = ((json.dumps(record, ensure_ascii=False),) for record in records)
        return (tuple(fields), golds) if fields else (tuple(known), iter([()] * len(self.rows)))

    def _cells(self, path: str) -> list[Accepted]:
        found: list[Accepted] = []
        try:
            found.extend(read_gold(row, path, self.roles) for row in self.rows)
        except ValueError as error:
            raise InputError(f"{self.place(len(found))}: {error}") from error
        return found

    def _as_letters(self, asked: Sequence[ReadQuestion], golds: list[Accepted]) -> list[Accepted]:
        """Replace each answer that picks one of its row's options by that option's letter."""
        picks = [(n, gold) for n, item in enumerate(asked) if item.choices.texts for gold in golds[n]]
        if self.roles.shuffled:
            letters = (LETTERS[asked[n].choices.texts.index(gold)] for n, gold in picks)
        else:
            pairs = [(gold, asked[n].choices) for n, gold in picks]
            letters = (letter for letter in gold_letters(pairs, lambda n: self.place(picks[n][0])))
        return [
            tuple(next(letters) for _ in accepted) if item.choices.texts else accepted
            for item, accepted in zip(asked, golds, strict=True)
        ]


def _identifier(name: str) -> str:
    """Spell a column's name so that it can be a field of a signature."""
    name = re.sub(r"\W+", "_", name).strip("_")
    return name if name.isidentifier() else f"field_{name}"


def _unique(ids: Sequence[str]) -> list[str]:
    """Give a row with no id its position, and add the position to a repeated id."""
    filled = [id or str(n) for n, id in enumerate(ids, 1)]
    counts = Counter(filled)
    unique = [id if counts[id] == 1 else f"{id}#{n}" for n, id in enumerate(filled, 1)]
    return unique if len(set(unique)) == len(unique) else [f"{id}#{n}" for n, id in enumerate(filled, 1)]
