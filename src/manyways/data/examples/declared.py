"""Read the gold answers of declared outputs that are no plain column, such as a dict or a datetime."""

import json
from dataclasses import replace
from typing import Any

from manyways.answers import GoldColumn
from manyways.answers.types.value import ValueType
from manyways.core.errors import InputError
from manyways.core.locales import is_ambiguous
from manyways.core.schemas import is_read_by_schema
from manyways.core.spelling import option
from manyways.core.task import AnswerField, Task
from manyways.data.columns.finder import cell
from manyways.data.examples.gold import GoldReader, Golds
from manyways.data.readers.values import as_json, as_text, excerpt, parse_list


def has_own_form(field: AnswerField) -> bool:
    """Tell whether a field's gold answers are read by its schema, and not as a column of texts or numbers."""
    is_dict = bool(field.schema) and field.answer_type == "record"
    return is_dict or is_read_by_schema(field) or any(map(has_own_form, field.items))


def declared_golds(reader: GoldReader, task: Task, *, required: bool, check: bool) -> Golds:
    """Read a declared record, or one output that has a form of its own.

    Args:
        required: Refuse a row with no answer.
        check: Refuse an answer that does not fit its type.
    """
    paths = reader.roles.answers
    if not task.fields:
        [field], path = task.outputs, next(iter(paths.values()), "")
        values = _values(reader, field, path, check)
        if required and None in values:
            place = reader.place(values.index(None))
            raise InputError(f"{place}: the answer is empty. Fill it in or remove the row.")
        kind = ValueType(field.schema)
        golds = (() if value is None else (kind.read_json(json.dumps(value)) or "",) for value in values)
        return Golds(GoldColumn(field.answer_type, (), field.labels), golds, reader.locale.given)
    own = {
        each.name: _values(reader, each, paths[each.name], check)
        for each in task.fields
        if each.name in paths and has_own_form(each)
    }
    plain = {name: path for name, path in paths.items() if name not in own}
    found = replace(reader, roles=replace(reader.roles, answers=plain)).records(task.fields)
    read = {field.name: field for field in found.fields if field.name in plain}
    records = (
        json.loads(golds[0] if golds else "{}") | {name: values[n] for name, values in own.items()}
        for n, golds in enumerate(found.accepted)
    )
    accepted = ((json.dumps(record, ensure_ascii=False),) if paths else () for record in records)
    return replace(found, accepted=accepted, fields=tuple(read.get(each.name, each) for each in task.fields))


def _values(reader: GoldReader, field: AnswerField, path: str, check: bool) -> list[Any]:
    """Return each row's gold answer as a JSON value, and None for a blank."""
    kind, values = ValueType(field.schema, reader.locale.given or reader.locale.saved), list[Any]()
    for n, row in enumerate(reader.rows):
        given = cell(row, path) if path else None
        if type(given) is str and field.schema.get("type") in ("array", "object"):
            given = parse_list(given) or given  # it may be written as Python prints it
        answer = kind.read_json(as_json(given))
        if answer is None and as_text(given).strip() and check:
            fix = f"pass {option('locale')}" if is_ambiguous(as_text(given)) else "the type"
            raise InputError(
                f"{reader.place(n)}: {excerpt(as_text(given))} does not fit the type of the output "
                f"{field.name}. Fix the answer, or {fix}."
            )
        values.append(None if answer is None else json.loads(kind.to_json(answer)))
    return values
