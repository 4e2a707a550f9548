"""Load examples from a file, a named benchmark, the hub or Python objects.

A source gives rows (`readers`), each column gets a role, and each row becomes an example (`examples`).
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import AnswerField, Example
from manyways.data.benchmarks import BBH_DEFINITION
from manyways.data.dataset import Dataset, read_dataset
from manyways.data.examples.choices import LETTERS
from manyways.data.examples.columns import ColumnRoles, find_roles
from manyways.data.examples.finder import ColumnFinder, cell
from manyways.data.examples.questions import input_text
from manyways.data.options import Columns, DataOptions, data_options
from manyways.data.readers.objects import object_rows
from manyways.data.readers.rows import listed
from manyways.data.readers.sources import SourcePart, open_source
from manyways.data.readers.text import read_text
from manyways.data.readers.values import as_text

__all__ = [
    "Columns",
    "DataOptions",
    "Dataset",
    "data_options",
    "from_python",
    "input_text",
    "load",
    "read_text",
    "warn_of_overlap",
]

_log = logging.getLogger(__name__)

_DEFAULTS = DataOptions()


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

    `input_fields`, `output_field` and a record's `fields` are a program's own names, by which its columns
    are looked for. With `require_answers=False`, a source of bare questions is read too.
    """
    outputs = _output_names(output_field, fields)

    def read(part: SourcePart) -> Dataset:
        rows, own = part.rows, part.options(options)
        roles = find_roles(rows, own, input_fields or (), outputs)
        if not require_answers and not any(
            as_text(cell(row, p)) for row in rows.sample() for p in roles.answers.values()
        ):
            roles = replace(roles, answers={})  # a column that is yet to be filled in
        if require_answers and not roles.answers:
            raise ColumnFinder(rows).missing("answer")
        _warn_of_unread(rows.name, roles)
        # A few of BBH's answers match no option. They stay, so that scores compare with published ones.
        trusted = part.benchmark is not None and own.answer_type == part.benchmark.answer_type
        dataset = read_dataset(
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
    declared = bool(with_inputs) or not {"question", "context"}.issuperset(inputs)
    roles = find_roles(rows, options, inputs, _output_names(output_field, fields), declared=declared)
    if require_answers and not roles.answers:
        raise InputError(
            f"The examples have no answer field: they have {listed(rows.header.names)}. "
            "Call one 'answer', name it with --answer-column, or give a metric of your own."
        )
    if not declared:  # beside declared inputs, other fields are usual, for the user's metric
        _warn_of_unread("the examples", roles)
    if not require_answers:
        roles = replace(roles, verbatim=roles.verbatim.union(roles.answers.values()))
    dataset = read_dataset(
        rows, roles, options, fields, require_answers=require_answers, check_type=require_answers
    )
    found = next(
        (name for name in roles.answers if inputs and name.isidentifier() and not dataset.fields), None
    )
    return _finish(replace(dataset, name="examples"), options, output_field or found)


def warn_of_overlap(dev: Dataset, test: Dataset) -> None:
    """Give notice of test questions that are also in the dev set, and so flatter the accuracy."""
    seen = {_key(example): example for example in dev.examples}
    pairs = [(seen[key], example) for example in test.examples if (key := _key(example)) in seen]
    if pairs:
        _log.warning(
            "The dev and test sets overlap: %d of the %d questions in %s are also in %s (%s). "
            "Remove them from one, or the test accuracy will be too high.",
            *(len(pairs), len(test.examples), test.name, dev.name, _some(pairs)),
        )


def _warn_of_unread(name: str, roles: ColumnRoles) -> None:
    if roles.unread:
        _log.warning(
            "No answers were found in %s, which leaves %s unread. Name the column that has them with "
            "--answer-column, or confirm that there are none with --answer-column none.",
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
        examples=tuple(example for example in turns if example),
        answer_type=options.answer_type or "text",
        definition=BBH_DEFINITION,
    )


def _finish(dataset: Dataset, options: DataOptions, output_field: str | Sequence[str] | None) -> Dataset:
    name = output_field if isinstance(output_field, str) else dataset.output_field
    dataset = replace(dataset, examples=dataset.examples[: options.limit], output_field=name)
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
    _log.warning(
        "%s has duplicate questions: %d of %d repeat an earlier one (%s).%s Each counts twice.",
        *(dataset.name, len(pairs), len(dataset.examples), _some(pairs), note),
    )


def _key(example: Example) -> int:
    """Hash a question, ignoring case, spacing and the order of its options."""
    texts = (*example.question.inputs.values(), *sorted(example.question.choices))
    return hash(tuple("\0".join(texts).lower().split()))


def _answer(example: Example) -> str | None:
    by_letter = dict(zip(LETTERS, example.question.choices, strict=False))
    return by_letter.get(example.answer or "", example.answer)


def _some(pairs: Sequence[tuple[Example, Example]]) -> str:
    return "ids " + ", ".join(f"{a.id} and {b.id}" for a, b in pairs[:3]) + (", …" if len(pairs) > 3 else "")
