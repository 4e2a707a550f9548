"""`Program.predict`: answer the rows of a DataFrame, and return typed columns on the same index."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from manyways.api.rows import NamedValues, answer_columns, beside_fields
from manyways.api.running import UNASKED, answer_rows
from manyways.core.errors import InputError
from manyways.core.task import OutputType, Task
from manyways.data.answering import QuestionRow, column_type, frame_questions, unused_names
from manyways.data.options import Columns, DataOptions
from manyways.data.writers import ColumnType
from manyways.evals.evaluate import Outcome
from manyways.programs.program import Program
from manyways.programs.task.inputs import main_field
from manyways.programs.task.outputs import typed

_UNDECLARED: Mapping[str, tuple[OutputType, ...]] = {
    "number": ("int", "float"),
    "yes_no": ("bool",),
    "date": ("date",),
}
"""The types to try, by answer type, where no signature declares one."""
_DTYPES: Mapping[ColumnType, tuple[str, ...]] = {
    "int": ("Int64", "Float64"),
    "float": ("Float64",),
    "bool": ("boolean",),
    "date": ("datetime64[s]",),
    "str": ("string",),
}


def predict(program: Program, frame: Any, named: Columns, *, reasoning: bool, progress: bool) -> pd.DataFrame:
    """Answer each row. If that is stopped, the error holds the answers so far in `predictions`."""
    task = program.task
    if not isinstance(frame, pd.DataFrame):
        frame, named = _as_frame(frame, named, main_field(task))
    questions = frame_questions(frame, DataOptions(named).for_task(task), task.input_fields)
    kinds = () if task.schema or task.units or task.labels else _UNDECLARED.get(task.answer_type, ())
    readers = [replace(task, output_type=kind) for kind in kinds] or [task]
    withholds, value_of = program.spec.min_confidence > 0, partial(_value, readers)

    def columns(outcome: Outcome) -> NamedValues:
        more = [("cost", outcome.usage.cost), ("error", outcome.error and str(outcome.error))]
        return answer_columns(
            task,
            outcome,
            labelled=program.labelled,
            best_guess=withholds,
            reasoning=reasoning,
            as_value=value_of,
        ) + beside_fields(task, more)

    def keep(row: QuestionRow, outcome: Outcome) -> None:
        rows[row.number] = [value for _, value in columns(outcome)]

    def unasked(status: str) -> list[Any]:
        return [status if value == "abstained" else None for _, value in columns(UNASKED)]

    rows, stopped = [unasked("empty")] * len(frame), unasked("stopped")
    for row in questions:
        rows[row.number] = stopped
    table = partial(_table, readers[0], [name for name, _ in columns(UNASKED)], rows, frame.index)
    try:
        answer_rows(program, questions, len(questions), keep, in_order=False, progress=progress)
    except BaseException as error:
        vars(error)["predictions"] = table()
        error.add_note("The answers so far are in this error's `predictions`.")
        raise
    return table()


def _as_frame(given: Any, named: Columns, main: str) -> tuple[pd.DataFrame, Columns]:
    """Return a Series or a list, of questions or of dicts, as a frame and the columns to read it by."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"predict takes a DataFrame, a Series or a list, not a {type(given).__name__}.")
    series = given if isinstance(given, pd.Series) else pd.Series(dict(enumerate(given)), dtype=object)
    if all(map(pd.api.types.is_scalar, series)):
        return series.to_frame(main), replace(named, question=main)
    if not all(hasattr(each, "keys") for each in series):  # a pair would be sent whole, with its gold answer
        raise InputError("The items must be all questions or all dicts. Pass anything else as a DataFrame.")
    return pd.DataFrame([dict(each) for each in series], series.index, dtype=object), named


def _table(task: Task, names: list[str], rows: list[list[Any]], index: Any) -> pd.DataFrame:
    """Type each column. A lone output is there under its own name too, as it is in a prediction."""
    fields = {name: task.outputs[0] for name in ("answer", "best_guess") if not task.fields}
    fields |= {field.name: field for field in task.fields}
    columns = {}
    for place, (name, title) in enumerate(zip(names, unused_names((), names), strict=True)):
        field, values = fields.get(name), [row[place] for row in rows]
        kind = field.output_type if field else column_type(name, task)
        columns[title] = _column(values, kind, field.labels if field else ())
    if not task.fields:
        columns.setdefault(task.output_field, columns["answer"])
    return pd.DataFrame(columns).set_axis(index)


def _value(tasks: Sequence[Task], answer: str | None) -> Any:
    """Return an answer in the output type of the first task that it fits, or else as it was written."""
    return next((value for task in tasks if (value := typed(task, answer)) is not None), answer)


def _column(values: list[Any], kind: ColumnType, labels: Sequence[str]) -> Any:
    """Return the values in a type that allows missing ones, or as objects if one would not fit it exactly."""
    if kind == "str" and not all(isinstance(value, str | None) for value in values):
        return pd.Series(values)  # such as records, or a signature's datetimes
    if labels and kind == "str":
        return pd.Categorical(values, list(dict.fromkeys([*labels, *filter(None, values)])))
    is_huge = any(isinstance(value, int) and abs(value) > 2**53 for value in values)
    for dtype in _DTYPES.get(kind, ())[: 1 if is_huge else None]:
        with suppress(TypeError, ValueError, OverflowError):
            return pd.array(values, dtype)
    return pd.Series(values, dtype=object)
