"""Find the columns of a signature's fields, some of which may have none."""

from collections.abc import Sequence

from manyways.core.schemas import is_read_by_schema
from manyways.core.task import AnswerField, Task
from manyways.data import names
from manyways.data.columns.answers import named_answers
from manyways.data.columns.finder import ColumnFinder, Named, SampledColumn
from manyways.data.columns.saved import question_field
from manyways.data.options import Columns, DataOptions


def inputs_with_columns(
    finder: ColumnFinder, fields: Sequence[str], given: Columns, task: Task | None
) -> list[str]:
    """Return the input fields, less any that has a default and no column."""
    if not (task and task.input_defaults):
        return list(fields)
    flagged = {
        "context" if given.context else None,
        question_field(fields, task.input_defaults) if given.question else None,
    }
    spare = ColumnFinder(finder.rows)  # since looking a column up takes it
    absent = [name for name in task.input_defaults if name not in flagged and not spare.named(name)]
    return [name for name in fields if name not in absent] or list(fields)


def declared_answers(
    finder: ColumnFinder, given: Columns, fields: Sequence[str], options: DataOptions
) -> Named:
    """Take the column of each declared output, by its name or an alias, and never split it by its keys."""
    if not (task := options.declared) or (task.fields and not fields):
        return named_answers(finder, given.answer, fields, options)
    [first, *others] = task.outputs
    if not others and "." not in first.name and len(given.answer) < 2:
        if not (task.fields or is_read_by_schema(first)):
            return named_answers(finder, given.answer, fields, options)
        column = finder.require(*given.answer) if given.answer else finder.named(first.name)
        column = column or finder.usual(finder.top, names.ANSWER, "answer")
        return {first.name: column} if column else {}
    spare = ColumnFinder(finder.rows)
    found = {field.name: column for field in task.fields if (column := _column(spare, field))}
    is_whole = len(found) == len(task.fields)
    if not found or len(given.answer) == len(task.fields) or not (is_whole or options.own_metric):
        return named_answers(finder, given.answer, fields, options)
    return {name: finder.take(column) for name, column in found.items()}


def _column(finder: ColumnFinder, field: AnswerField) -> SampledColumn | None:
    """Return a field's column. Within an output's column, a field may be missing from every row."""
    if column := next(filter(None, map(finder.named, (field.name, *field.aliases))), None):
        return column
    output, _, path = field.name.partition(".")
    whole = finder.named(output) if path else None
    return whole.at(f".{path}", path) if whole and whole.children else None
