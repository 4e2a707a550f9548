"""Load examples from a file, a named benchmark, the Hugging Face hub or Python objects.

A source gives rows (`readers`), each column gets a role (`columns`), and each row becomes an example
(`examples`).
"""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerField, AnswerType, Example
from manyways.data.benchmarks import BBH_DEFINITION
from manyways.data.columns.finder import ColumnFinder, cell
from manyways.data.columns.roles import ColumnRoles, find_roles
from manyways.data.examples.conventions import FileLocale
from manyways.data.examples.declared import declared_golds, has_own_form
from manyways.data.examples.gold import GoldReader
from manyways.data.examples.questions import read_question
from manyways.data.label_lists import label_files, read_labels
from manyways.data.options import DataOptions
from manyways.data.readers.choices import LETTERS
from manyways.data.readers.objects import object_rows
from manyways.data.readers.rows import MAX_LOADED_ROWS, FileHeader, RowSource, RowTally, SourceRow, listed
from manyways.data.readers.sources import SourcePart, open_source
from manyways.data.readers.values import as_text, clean_text

logger = logging.getLogger(__name__)

_DEFAULTS = DataOptions()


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
    label_descriptions: tuple[str, ...] = ()
    labels_inferred: bool = False
    locale: str | None = None
    units: bool = False
    """Whether the gold answers name units of measure."""
    fields: tuple[AnswerField, ...] = ()
    """The fields of a record."""
    answers_cut: frozenset[str] = frozenset()
    """The answers of the rows that a limit left out."""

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


def load(
    source: str | Path,
    options: DataOptions = _DEFAULTS,
    *,
    input_fields: Sequence[str] | None = None,
    output_field: str | Sequence[str] | None = None,
    fields: Sequence[AnswerField] = (),
    require_answers: bool = True,
) -> Dataset:
    """Read a path, a benchmark such as `gsm8k:train` or `bbh/navigate`, or `hf:OWNER/NAME`.

    `input_fields`, `output_field` and a record's `fields` are a program's field names, which its columns are
    looked up by. With `require_answers=False`, questions without gold answers are accepted too.
    """
    outputs = _output_names(output_field, fields)

    def read(part: SourcePart) -> Dataset:
        rows, own = part.rows, part.options(options)
        roles = find_roles(rows, own, input_fields or (), outputs)
        rows = _labelled(rows, roles, require_answers=require_answers)
        if not require_answers and not any(
            as_text(cell(row, p)) for row in rows.sample() for p in roles.answers.values()
        ):
            roles = replace(roles, answers={})  # a column that is yet to be filled in
        if require_answers and not roles.answers:
            raise ColumnFinder(rows).missing("answer")
        _warn_of_unread(rows.name, roles)
        # A few of BBH's answers match no option. They stay, so that scores compare with published ones.
        trusted = part.benchmark is not None and own.answer_type == part.benchmark.answer_type
        dataset = _read_dataset(
            rows, roles, own, fields, require_answers=bool(roles.answers), check_type=not trusted
        )
        return _as_benchmark(dataset, part)

    parts = [read(part) for part in open_source(source, options, input_fields)]
    return _finish(parts[0] if len(parts) == 1 else _merge_bbh(parts, options), options, output_field)


def from_python(
    examples: Any,
    options: DataOptions = _DEFAULTS,
    *,
    input_fields: Sequence[str] | None = None,
    output_field: str | Sequence[str] | None = None,
    fields: Sequence[AnswerField] = (),
    require_answers: bool = True,
) -> Dataset:
    """Read dicts, (question, answer) pairs, `dspy.Example`s, a DataFrame or a `datasets.Dataset`.

    The examples keep their order. With `require_answers=False`, answers may be absent or of any form.
    """
    rows, with_inputs = object_rows(examples)
    inputs = input_fields or with_inputs or ()
    if with_inputs and set(with_inputs) == set(inputs):
        options = options.with_saved_columns(None)
    elif with_inputs and len(inputs) == len(with_inputs) == 1 and not options.columns.question:
        options = replace(options, columns=replace(options.columns, question=with_inputs[0]))
    declared = bool(with_inputs) or not {"question", "context"}.issuperset(inputs)
    roles = find_roles(rows, options, inputs, _output_names(output_field, fields), declared=declared)
    if require_answers and not roles.answers:
        raise InputError(
            f"The examples have no answer field: they have {listed(rows.header.names)}. Call one 'answer', "
            f"name it with {option('answer_column')}, or give a metric of your own."
        )
    if not declared:  # a signature's examples often have extra fields, for the user's metric
        _warn_of_unread("the examples", roles)
    rows = _labelled(rows, roles, require_answers=require_answers)
    if not require_answers:
        roles = replace(roles, verbatim=roles.verbatim.union(roles.answers.values()))
    dataset = _read_dataset(
        rows, roles, options, fields, require_answers=require_answers, check_type=require_answers
    )
    found = next(
        (name for name in roles.answers if inputs and name.isidentifier() and not dataset.fields), None
    )
    return _finish(replace(dataset, name="examples"), options, output_field or found)


class _CompactRow(Mapping[str, Any]):
    """A row that shares its keys with the other rows, and so takes a third of a dict's memory."""

    __slots__ = ("_positions", "_values")

    def __init__(self, positions: Mapping[str, int], row: Mapping[str, Any]) -> None:
        self._positions, self._values = positions, tuple(map(row.get, positions))

    def __getitem__(self, name: str) -> Any:
        return self._values[self._positions[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


def _read_dataset(
    rows: RowSource,
    roles: ColumnRoles,
    options: DataOptions,
    fields: Sequence[AnswerField] = (),
    *,
    require_answers: bool = True,
    check_type: bool = True,
) -> Dataset:
    """Read all rows, ignoring the limit, so that a limit never changes the answer type or the labels."""
    is_record = len(roles.answers) > 1 or options.answer_type == "record" or bool(fields)
    positions = {name: n for n, name in enumerate(rows.header.names)}
    numbers: list[int] = []
    cells, asked = [], []
    tally = RowTally()
    for row in tally.read(rows):
        if len(numbers) == MAX_LOADED_ROWS:
            raise InputError(f"{rows.name} has more than {MAX_LOADED_ROWS:,} rows. Use a sample of it.")
        numbers.append(row.number)
        cells.append(_CompactRow(positions, row.values))
        asked.append(read_question(rows, row, roles, options.seed))

    def place(index: int) -> str:
        return rows.place(numbers[index])

    reader = GoldReader(
        cells,
        [item.question for item in asked],
        roles,
        place,
        require_answers and check_type,
        FileLocale(options.locale, options.saved_locale, rows.header.layout.separator == ";"),
        read_labels(options.labels),
        rows.header.classes,
    )
    if is_record and options.answer_type not in (None, "record"):
        raise InputError(f"Several answer columns make a record. Leave {option('answer_type')} out.")
    if (task := options.declared) and (
        task.fields or (has_own_form(*task.outputs) and not options.lists_labels)
    ):
        found = declared_golds(reader, task, required=require_answers, check=not options.own_metric)
    elif is_record or (
        options.answer_type in (None, "list") and options.saved_labels is None and reader.has_items()
    ):
        found = reader.records(fields)
    else:
        found = reader.answers(asked, options.answer_type, options.saved_labels, required=require_answers)
    header = tally.noted(rows.header)
    dataset = Dataset(
        rows.name,
        (),
        found.column.answer_type,
        replace(header, files=(*header.files, *label_files(options.labels))),
        roles,
        labels=found.column.labels,
        label_descriptions=found.column.label_descriptions,
        labels_inferred=found.column.labels_inferred,
        locale=found.locale,
        units=found.column.units,
        fields=found.fields,
    )
    if asked[-1].question.text.casefold().rstrip(":") in ("total", "grand total", "sum"):
        logger.warning("%s looks like a row of totals. Remove it if it is not a question.", place(-1))
    ids = _unique([clean_text(cell(row, roles.id)) if roles.id else "" for row in cells])
    examples = (
        Example(id, item.question, golds[0] if golds else None, also_right=golds[1:], columns=row)
        for id, item, golds, row in zip(ids, asked, found.accepted, cells, strict=True)
    )
    return replace(dataset, examples=tuple(examples))


def _labelled(rows: RowSource, roles: ColumnRoles, *, require_answers: bool) -> RowSource:
    """Pass over the rows that the source itself marks as unlabelled, by the class -1."""
    paths = [path for path in roles.answers.values() if path in rows.header.classes]

    def is_unlabelled(row: SourceRow) -> bool:
        return all(cell(row.values, path) == "" for path in roles.answers.values())

    counts = Counter(map(is_unlabelled, rows.read() if paths else ()))
    if counts[True] and not counts[False] and require_answers:
        raise InputError(f"{rows.name} has no labels: every row has the class -1. Use a labelled split.")
    if not (counts[True] and counts[False]):
        return rows
    logger.warning("%s has no label (the class -1) in %d rows, which are left out.", rows.name, counts[True])
    return replace(
        rows,
        stream=lambda: (row._replace(is_filler=row.is_filler or is_unlabelled(row)) for row in rows.stream()),
    )


def _unique(ids: Sequence[str]) -> list[str]:
    """Give a row with no id its position, and add the position to a repeated id."""
    filled = [id or str(n) for n, id in enumerate(ids, 1)]
    counts = Counter(filled)
    unique = [id if counts[id] == 1 else f"{id}#{n}" for n, id in enumerate(filled, 1)]
    return unique if len(set(unique)) == len(unique) else [f"{id}#{n}" for n, id in enumerate(filled, 1)]


def _warn_of_unread(name: str, roles: ColumnRoles) -> None:
    if roles.unread:
        logger.warning(
            "No answers were found in %s, which leaves %s unread. Name the column that has them with "
            f"{option('answer_column')}, or confirm that there are none with "
            f"{option('answer_column', 'none')}.",
            *(name, listed(roles.unread)),
        )


def _output_names(output_field: str | Sequence[str] | None, fields: Sequence[AnswerField]) -> Sequence[str]:
    given = [output_field] if isinstance(output_field, str) else output_field or ()
    return [field.name for field in fields] or given


def _as_benchmark(dataset: Dataset, part: SourcePart) -> Dataset:
    """Add a benchmark's name and definition, and ids that stay the same wherever it is read from."""
    benchmark, examples = part.benchmark, dataset.examples
    if benchmark is None:
        return dataset
    family, _, task = benchmark.name.partition("/")
    if family == "bbh":
        examples = tuple(replace(e, id=f"bbh-{task}-{n}", group=task) for n, e in enumerate(examples))
    elif dataset.roles.id is None:
        examples = tuple(replace(e, id=f"{family}-{part.split}-{n}") for n, e in enumerate(examples))
    name = f"{benchmark.name}:{part.split}" if part.split and len(benchmark.files) > 1 else benchmark.name
    return replace(dataset, name=name, examples=examples, definition=benchmark.definition)


def _merge_bbh(tasks: Sequence[Dataset], options: DataOptions) -> Dataset:
    """Interleave the tasks, so that a limit draws on all of them."""
    turns = chain.from_iterable(zip_longest(*(task.examples for task in tasks)))
    return replace(
        tasks[0],
        name="bbh",
        header=replace(tasks[0].header, files=tuple(file for task in tasks for file in task.header.files)),
        examples=tuple(example for example in turns if example),
        answer_type=options.answer_type or "text",
        definition=BBH_DEFINITION,
    )


def _finish(dataset: Dataset, options: DataOptions, output_field: str | Sequence[str] | None) -> Dataset:
    """Apply the limit, name the output field, and warn of duplicate questions."""
    name = output_field if isinstance(output_field, str) else dataset.output_field
    examples = dataset.examples[: options.limit]
    cut = dataset.examples[len(examples) :]
    fillers = {
        above: rows for above, rows in dataset.header.fillers.items() if not cut or above < len(examples)
    }
    dataset = replace(
        dataset,
        examples=examples,
        header=replace(dataset.header, row_count=len(examples), fillers=fillers),
        output_field=name,
        answers_cut=frozenset(example.answer for example in cut if example.answer),
    )
    _warn_of_duplicates(dataset)
    return dataset


def _warn_of_duplicates(dataset: Dataset) -> None:
    first: dict[int, Example] = {}
    pairs = [
        (earlier, example)
        for example in dataset.examples
        if (earlier := first.setdefault(_key(example), example)) is not example
    ]
    if not pairs:
        return
    conflicts = [(a, b) for a, b in pairs if _answer(a) != _answer(b)]
    note = f" In {len(conflicts)} the answer differs ({_some(conflicts)})." if conflicts else ""
    logger.warning(
        "%s has duplicate questions: %d of %d repeat an earlier one (%s).%s Each counts twice.",
        *(dataset.name, len(pairs), len(dataset.examples), _some(pairs), note),
    )


def _key(example: Example) -> int:
    """Hash a question, ignoring case, spacing and the order of its options."""
    texts = (*example.question.inputs.values(), *sorted(example.question.choices))
    return hash(" ".join("\0".join(texts).lower().split()))


def _answer(example: Example) -> str | None:
    by_letter = dict(zip(LETTERS, example.question.choices, strict=False))
    return by_letter.get(example.answer or "", example.answer)


def _some(pairs: Sequence[tuple[Example, Example]]) -> str:
    return "ids " + ", ".join(f"{a.id} and {b.id}" for a, b in pairs[:3]) + (", …" if len(pairs) > 3 else "")
