"""The outcome of each question by id, as CSV, and the tables that follow from that file alone."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from pathlib import Path

from manyways.core.errors import InputError
from manyways.data.answering import write_answers
from manyways.evals.metrics import QuestionScore, Scores
from manyways.evals.studies.analyses import auto_evolve
from manyways.evals.studies.tables import (
    ACROSS_SETS,
    ResultSection,
    ResultTable,
    ScoresBySet,
    headed,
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
                for each in scores:
                    grade, best = _written(each.grade), _written(each.oracle)
                    writer.write({}, (data, each.id, method, grade, each.calls, each.tokens, best, each.cost))


def _written(grade: float | None) -> float | None:
    return int(grade) if grade in (0, 1) else grade


def read_outcomes(path: Path) -> ScoresBySet:
    sets: dict[str, dict[str, dict[str, QuestionScore]]] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            if (header := tuple(next(rows, ()))) not in (COLUMNS, COLUMNS[:-1]):
                raise InputError(f"{path} is not a study's outcomes: its header must be {','.join(COLUMNS)}.")
            for row in filter(None, rows):
                data, method, score = _read(header, row, f"{path}, line {rows.line_num}")
                if sets.setdefault(data, {}).setdefault(method, {}).setdefault(score.id, score) is not score:
                    raise InputError(
                        f"{path}, line {rows.line_num} repeats {score.id} of {method}. Remove it."
                    )
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. Name the outcomes.csv that a study wrote.") from None
    if not sets:
        raise InputError(f"{path} has no rows below its header. Run the study further.")
    return {
        data: {m: list(scores.values()) for m, scores in methods.items()} for data, methods in sets.items()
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


def _headed(tables: list[ResultTable], *sets: Mapping[str, Scores]) -> list[ResultTable]:
    """Head the tables by what their grades show, since the file does not name the metric."""
    grades = (score.grade or 0 for methods in sets for scores in methods.values() for score in scores)
    metric = "grade" if any(0 < grade < 1 for grade in grades) else "accuracy"
    return [headed(table, metric) for table in tables]


def _read(header: tuple[str, ...], row: list[str], place: str) -> tuple[str, str, QuestionScore]:
    with suppress(ValueError):
        values = dict(zip(header, row, strict=True))
        grade, cost = (float(text) if text else None for text in (values["correct"], values.get("cost")))
        calls, tokens, best = int(values["calls"]), int(values["tokens"]), float(values["oracle"])
        if (
            0 <= (grade or 0) <= 1
            and 0 <= best <= 1
            and all(0 <= n < inf for n in (calls, tokens, cost or 0))
        ):
            return (
                values["data"],
                values["method"],
                QuestionScore(values["id"], grade, calls, tokens, best, cost),
            )
    raise InputError(
        f"{place} is damaged. It needs {len(header)} values: `correct` is from 0 to 1 or empty, "
        "`oracle` is from 0 to 1, and `calls` and `tokens` are whole numbers."
    )
