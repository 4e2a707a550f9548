"""outcomes.csv: the outcome of each question by id, and the tables that can be recomputed from it."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from pathlib import Path

from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Example, Question
from manyways.core.text_table import TextTable
from manyways.core.usage import Usage
from manyways.data.answering import write_answers
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.experiments.analyses import auto_evolve
from manyways.evals.experiments.tables import (
    ACROSS_SETS,
    ResultSection,
    ScoresBySet,
    headed,
    joined,
    main_tables,
    pooled_tables,
    renamed,
)

COLUMNS = ("data", "id", "method", "correct", "calls", "tokens", "oracle", "cost")
"""`correct` is the grade, and empty after an outage. Files of the first release have no `cost`."""


def write_outcomes(sets: ScoresBySet, path: Path) -> None:
    with write_answers(path, (), COLUMNS) as writer:
        for data, methods in sets.items():
            for method, scores in methods.items():
                for each in scores.outcomes:
                    grade, usage = None if each.lost else _written(each.grade), each.usage
                    spent = usage.calls, usage.tokens, _written(each.oracle), usage.cost
                    writer.write({}, (data, each.example.id, method, grade, *spent))


def _written(grade: float) -> float:
    return int(grade) if grade in (0, 1) else grade


def read_outcomes(path: Path) -> ScoresBySet:
    sets: dict[str, dict[str, dict[str, Outcome]]] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            if (header := tuple(next(rows, ()))) not in (COLUMNS, COLUMNS[:-1]):
                raise InputError(f"{path} is not a study's outcomes: its header must be {','.join(COLUMNS)}.")
            for row in filter(None, rows):
                data, method, score = _read(header, row, f"{path}, line {rows.line_num}")
                id_ = score.example.id
                if sets.setdefault(data, {}).setdefault(method, {}).setdefault(id_, score) is not score:
                    raise InputError(f"{path}, line {rows.line_num} repeats {id_} of {method}. Remove it.")
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. Name the outcomes.csv that a study wrote.") from None
    if not sets:
        raise InputError(f"{path} has no rows below its header. Run the study further.")
    return {
        data: {m: joined(scores.values()) for m, scores in methods.items()} for data, methods in sets.items()
    }


def recompute(path: Path) -> list[ResultSection]:
    """Rebuild the tables of methods and of BIG-Bench Hard from an outcomes file."""
    sets = {
        data: {renamed(method): scores for method, scores in methods.items()}
        for data, methods in read_outcomes(path).items()
    }
    across = [*auto_evolve.per_task(sets), *auto_evolve.per_category(sets), *pooled_tables(sets)]
    across = _headed(across, *sets.values())
    sections = [ResultSection(data, _headed(main_tables(methods), methods)) for data, methods in sets.items()]
    return [ResultSection(ACROSS_SETS, across), *sections] if across else sections


def _headed(tables: list[TextTable], *sets: Mapping[str, Evaluation]) -> list[TextTable]:
    """Head the tables by what their grades show, since the file does not name the metric."""
    grades = (each.grade for methods in sets for scores in methods.values() for each in scores.outcomes)
    metric = "grade" if any(0 < grade < 1 for grade in grades) else "accuracy"
    return [headed(table, metric) for table in tables]


def _read(header: tuple[str, ...], row: list[str], place: str) -> tuple[str, str, Outcome]:
    with suppress(ValueError):
        values = dict(zip(header, row, strict=True))
        grade, cost = (float(text) if text else None for text in (values["correct"], values.get("cost")))
        calls, tokens, best = int(values["calls"]), int(values["tokens"]), float(values["oracle"])
        if (
            0 <= (grade or 0) <= 1
            and 0 <= best <= 1
            and all(0 <= n < inf for n in (calls, tokens, cost or 0))
        ):
            outcome = Outcome(
                Example(values["id"], Question({})),
                None,
                grade or 0.0,
                Usage(calls, 0, tokens, cost),
                CallFailed("An outage took this question.") if grade is None else None,
                way_grades={"best": best},
            )
            return values["data"], values["method"], outcome
    raise InputError(
        f"{place} is damaged. It needs {len(header)} values: `correct` is from 0 to 1 or empty, "
        "`oracle` is from 0 to 1, and `calls` and `tokens` are whole numbers."
    )
