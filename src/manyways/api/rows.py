"""A row for each question: the columns that `run` and `eval --out` add to the user's own."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from manyways.core.task import Task
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.programs.task.inputs import whole_text

NamedValues = list[tuple[str, Any]]
"""Columns in order. Names that are taken are changed when the file is written."""


def status_of(outcome: Outcome) -> str:
    return "failed" if outcome.error else "abstained" if outcome.answer is None else "answered"


def answer_columns(
    task: Task,
    outcome: Outcome,
    *,
    labelled: bool,
    best_guess: bool,
    reasoning: bool = False,
    as_value: Callable[[str | None], Any] | None = None,
) -> NamedValues:
    """Describe an answer. Each field of a record gets a column, and another for its confidence.

    Each field of a list's items gets a column too, which lists its confidence in each item.
    `as_value` gives an answer's Python value, for a table that is not written to a file.
    """

    def shown(confidence: float | None) -> float | None:
        return round(confidence, 3) if labelled and confidence is not None else None

    def written(answer: str | None) -> Any:
        if answer and task.answers_in_arrays and not (as_value and task.schema):
            return json.loads(answer)
        return as_value(answer) if as_value else answer

    decision = outcome.decision
    cell, guess = decision.cell, decision.best_guess if outcome.withheld else None
    columns: NamedValues = [
        ("answer", written(outcome.answer)),
        ("confidence", shown(decision.pick.confidence)),
        ("status", status_of(outcome)),
        ("tokens", outcome.usage.tokens),
    ]
    if reasoning:
        columns.append(("reasoning", cell.text if cell else ""))
    if best_guess:
        columns.append(("best_guess", written(guess.answer if guess else outcome.answer)))
    columns = beside_fields(task, columns)
    values = json.loads(outcome.answer) if task.fields and outcome.answer else {}
    values |= columns[0][1] if as_value and values else {}
    chances = decision.field_confidence
    for field in task.fields:
        name, value = field.name, values.get(field.name)
        columns += [(name, value), (f"{name}_confidence", shown(chances.get(name)))]
        for column, member in zip(field.item_names, field.items, strict=False):
            each = [shown(chances.get(f"{name}[{n}].{member.name}")) for n in range(len(value or ()))]
            columns.append((f"{column}_confidence", each if labelled and value is not None else None))
    return columns


def beside_fields(task: Task, columns: NamedValues) -> NamedValues:
    """Rename our columns where a record has a field of that name, such as an invoice's `status`."""
    taken = {field.name.casefold() for field in task.fields}
    return [(f"manyways_{name}" if name in taken else name, value) for name, value in columns]


def graded_rows(evaluation: Evaluation, baseline: Evaluation | None = None) -> Iterator[NamedValues]:
    """Yield each question's answer, cost, grade and cause of a miss, then the baseline's answer and grade."""
    withholds = any(outcome.cause == "low confidence" for outcome in evaluation.outcomes)
    names = [name for field in evaluation.task.fields for name in field.item_names or [field.name]]
    for place, outcome in enumerate(evaluation.outcomes):
        grades = {} if outcome.lost else evaluation.field_grades(outcome)
        graded: NamedValues = [
            ("cost", outcome.usage.cost),
            ("grade", None if outcome.lost else outcome.grade),
            ("cause", outcome.cause),
        ]
        yield [
            *answer_columns(evaluation.task, outcome, labelled=evaluation.labelled, best_guess=withholds),
            *beside_fields(evaluation.task, graded),
            *((f"{name}_grade", grades.get(name)) for name in names),
            *(_baseline_columns(baseline.outcomes[place]) if baseline else ()),
        ]


def _baseline_columns(outcome: Outcome) -> NamedValues:
    return [("against_answer", outcome.answer), ("against_grade", None if outcome.lost else outcome.grade)]


def question_table(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Return the graded rows with each question and its gold answer, as MLflow shows them."""
    rows = []
    for outcome, columns in zip(evaluation.outcomes, graded_rows(evaluation), strict=True):
        example = outcome.example
        question = whole_text(evaluation.task, example.question)
        row: dict[str, Any] = {"id": example.id, "question": question, "expected": example.answer}
        for name, value in columns:
            row[f"predicted_{name}" if name in row else name] = value
        rows.append(row)
    return rows
