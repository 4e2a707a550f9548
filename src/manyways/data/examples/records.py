"""Read several answer columns, or a column of lists of objects, as records with typed fields."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from manyways.answers import GoldColumn, field_of
from manyways.core.task import AnswerField
from manyways.data import names
from manyways.data.examples.column import EMPTY_LIST, AnswerColumn, joined, unjoined
from manyways.data.readers.values import JsonNumber, clean_text, decoded

Items = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class FieldColumns:
    """The columns behind one field: its own, or one for each field of its items."""

    name: str
    columns: Sequence[AnswerColumn]
    known: AnswerField | None = None
    """The field as a signature or a saved program has it."""
    lengths: Sequence[int | None] | None = None
    """For a list of records, the number of items in each row. None for a row that has no list."""


def is_text(value: Any) -> bool:
    """Tell whether a cell holds text, and not a number or a date that the file stores as one."""
    return isinstance(value, str) and not isinstance(value, JsonNumber)


def items_in(cells: Iterable[Any]) -> list[Items | None] | None:
    """Return each cell's objects, if the column holds lists of objects. A blank cell gives None."""
    lists: list[Items | None] = []
    for value in cells:
        items = [] if value == EMPTY_LIST else decoded(value)
        if isinstance(items, list) and all(isinstance(item, Mapping) for item in items):
            lists.append(items)
        elif items is None or items == "":
            lists.append(None)
        else:
            return None
    return lists if any(lists) else None


def item_columns(
    whole: AnswerColumn, lists: Sequence[Items | None], known: AnswerField | None
) -> FieldColumns:
    """Return a column for each key of a list's items, with a row for each item."""
    rows = [n for n, items in enumerate(lists) for _ in items or ()]
    items = [dict(_leaves(item)) for each in lists for item in each or ()]
    keys = {names.plain(key): key for item in items for key in item}
    questions = [whole.questions[n] for n in rows]

    def column(key: str, field: AnswerField | None) -> AnswerColumn:
        values = [item.get(key) for item in items]
        return AnswerColumn(
            f"{whole.name}.{field.name if field else key}",
            [joined(list(map(clean_text, v))) if isinstance(v, list) else clean_text(v) for v in values],
            questions,
            lambda n: whole.place(rows[n]),
            lambda n: is_text(values[n]),
            kind=field.answer_type if field else None,
            saved_labels=field.labels if field else None,
            has_lists=any(isinstance(value, list) for value in values),
            is_field=True,
        )

    def key_of(field: AnswerField) -> str:
        spellings = map(names.plain, (field.name, *field.aliases))
        return next((keys[name] for name in spellings if name in keys), field.name)

    if known:
        columns = [column(key_of(field), field) for field in known.items]
    else:
        columns = [column(key, None) for key in dict.fromkeys(key for item in items for key in item)]
    return FieldColumns(whole.name, columns, known, [None if each is None else len(each) for each in lists])


def assemble(
    parts: Sequence[FieldColumns], found: Iterator[tuple[AnswerColumn, GoldColumn]]
) -> tuple[tuple[AnswerField, ...], Iterator[str]]:
    """Return the fields, and each row's values as the text of a JSON object, from each column as read."""

    def read(name: str, known: AnswerField | None) -> tuple[AnswerField, list[Any]]:
        column, typed = next(found)
        field = known or field_of(name, typed)
        if column.declared is not None:  # they also apply to a signature's field
            field = replace(field, answer_type=typed.answer_type, labels=typed.labels)
            field = replace(field, label_descriptions=typed.label_descriptions, labels_inferred=False)
        is_list = column.has_lists or (typed.answer_type == "list" and bool(typed.labels))
        values = (unjoined(gold) if is_list or gold == EMPTY_LIST else gold for gold in typed.answers)
        return field, [value if gold else None for value, gold in zip(values, typed.answers, strict=True)]

    fields: list[AnswerField] = []
    values = []
    for part in parts:
        name = part.known.name if part.known else _identifier(part.name, [each.name for each in fields])
        if part.lengths is None:
            field, own = read(name, part.known)
        else:
            known = part.known.items if part.known else [None] * len(part.columns)
            inner = [
                read(column.name.removeprefix(f"{part.name}."), each)
                for column, each in zip(part.columns, known, strict=True)
            ]
            items = _objects([each for each, _ in inner], [column for _, column in inner])
            own = [None if n is None else [next(items) for _ in range(n)] for n in part.lengths]
            field = part.known or AnswerField(name, "list", "list", optional=None in part.lengths)
            field = replace(field, items=tuple(each for each, _ in inner))
        fields.append(field)
        values.append(own)
    return tuple(fields), (json.dumps(record, ensure_ascii=False) for record in _objects(fields, values))


def _objects(fields: Sequence[AnswerField], columns: Sequence[Sequence[Any]]) -> Iterator[dict[str, Any]]:
    keys = [field.name for field in fields]
    return (dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True))


def _leaves(item: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield an object's values. Those of a nested object are named by their paths."""
    for key, value in item.items():
        yield from (
            _leaves(value, f"{path}{key}.") if isinstance(value, Mapping) else [(f"{path}{key}", value)]
        )


def _identifier(name: str, taken: Sequence[str]) -> str:
    """Turn a column's name into a signature's field name, adding a number if that one is `taken`."""
    spelled = "".join(char if char == "_" or names.is_spelling(char) else " " for char in name)
    name = "_".join(spelled.split()).strip("_")
    name = name if name.isidentifier() else f"field_{name}"
    return next(each for n in count(1) if (each := name + f"_{n}" * (n > 1)) not in taken)
