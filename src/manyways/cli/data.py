"""`manyways data`: show how a file is read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.core.display import shorten
from manyways.core.errors import InputError
from manyways.core.task import AnswerField, Example

if TYPE_CHECKING:
    from manyways.data.loading import Dataset

_SHOWN_ROWS = 5
_SHOWN_CHARS = 300


@with_groups
def data(
    source: Source,
    flags: DataFlags,
    seed: Annotated[int, typer.Option(help="Shuffles the options of GPQA and files like it.")] = 0,
    as_json: Json = False,
) -> None:
    """Show how a file or a benchmark is read. No model is called.

    Example: manyways data questions.csv --answer-column Result
    """
    from manyways.data.classes import warn_of_closed_lists
    from manyways.data.loading import load
    from manyways.data.readers.rows import listed

    dataset = load(source, flags.options(seed), require_answers=False)
    if dataset.roles.unread:
        raise InputError(
            f"{dataset.name} has no answer column: its columns are {listed(dataset.header.names)}. "
            "Name the right one with --answer-column."
        )
    warn_of_closed_lists(dataset, dataset.examples)
    if as_json:
        kinds = {
            "labels": dataset.labels,
            "label_descriptions": dataset.label_descriptions,
            "labels_inferred": dataset.labels_inferred,
            "locale": dataset.locale,
            "fields": [asdict(field) for field in dataset.fields],
        }
        found = {"answer_type": dataset.answer_type} | {name: kind for name, kind in kinds.items() if kind}
        print_json(found | {"rows": [_row(example) for example in dataset.examples]})
        return
    for label, value in _facts(dataset, inferred=flags.answer_type is None).items():
        out.print(f"{label + ':':<13}{shorten(value, _SHOWN_CHARS)}", soft_wrap=True)
    for example in dataset.examples[:_SHOWN_ROWS]:
        out.print()
        for label, value in _row(example).items():
            if label == "choices":
                value = "  ".join(f"({chr(ord('A') + n)}) {text}" for n, text in enumerate(value))
            text = "; ".join(value) if isinstance(value, tuple) else value or ""
            out.print(f"{label.replace('_', ' ') + ':':<13}{shorten(text, _SHOWN_CHARS)}", soft_wrap=True)


def _row(example: Example) -> dict[str, Any]:
    row: dict[str, Any] = {"id": example.id, **example.question.inputs}
    if example.question.choices:
        row["choices"] = example.question.choices
    optional = {"also_right": example.also_right, "group": example.group}
    return row | {"answer": example.answer} | {name: value for name, value in optional.items() if value}


def _described(fields: Sequence[AnswerField]) -> str:
    def kind(field: AnswerField) -> str:
        return f"list of {_described(field.items)}" if field.items else field.answer_type

    return ", ".join(f"{field.name} ({'optional ' * field.optional}{kind(field)})" for field in fields)


def _facts(dataset: "Dataset", *, inferred: bool) -> dict[str, str]:
    from manyways.data.examples.conventions import describe

    layout, roles = dataset.header.layout, dataset.roles
    facts = {"source": dataset.name}
    facts |= {name.replace("_", " "): str(value) for name, value in asdict(layout).items() if value}
    if layout.separator:
        facts["separator"] = "tab" if layout.separator == "\t" else repr(layout.separator)
    used = [(field, name) for field, names in roles.inputs.items() for name in names]
    others = {"choices": roles.choices, "answer": roles.answers.values(), "also right": roles.aliases}
    used += [(role, name) for role, names in others.items() for name in names] + [("id", roles.id or "")]
    facts["columns"] = ", ".join(f"{role} from {name!r}" for role, name in used if name)
    facts["answer type"] = dataset.answer_type + (" (change it with --answer-type)" if inferred else "")
    if not roles.answers:
        facts["answers"] = "none"
    if dataset.labels:
        facts["labels"] = f"{len(dataset.labels)}: {', '.join(dataset.labels)}"
    if dataset.fields:
        facts["fields"] = _described(dataset.fields)
    if dataset.locale:
        facts["locale"] = f"{dataset.locale} ({describe(dataset.locale)})"
    if dataset.definition:
        facts["task"] = dataset.definition
    facts["questions"] = f"{len(dataset.examples):,}"
    return facts
