"""What a run holds, as plain data that needs no MLflow."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from manyways.core.intervals import Estimate
from manyways.core.task import Example
from manyways.core.usage import Usage
from manyways.optimizers.fitting.results import Fit, GridPoint
from manyways.programs.policies.point import ParamValue, Point

MOST_POINTS = 12
"""A child run takes three calls of MLflow's client, so a longer Pareto front is thinned."""

TableRows = Sequence[Mapping[str, ParamValue]]


@dataclass(frozen=True, slots=True)
class DataSetInfo:
    """A data set's name and a hash of its content, by which runs on the same questions are found."""

    name: str
    digest: str
    questions: int

    @classmethod
    def of(cls, name: str | None, examples: Iterable[Example]) -> "DataSetInfo":
        """Hash the questions and answers, whatever their order, ids or file format."""
        rows = sorted(
            json.dumps([dict(each.question.inputs), each.question.choices, each.answer], sort_keys=True)
            for each in examples
        )
        path = PurePath(name or "examples")
        shown = path.name if path.is_absolute() else name or path.name
        return cls(shown, hashlib.sha256("\n".join(rows).encode()).hexdigest()[:16], len(rows))


@dataclass(frozen=True, slots=True)
class RunRecord:
    """One MLflow run. A metric that is None is left out."""

    name: str
    params: Mapping[str, ParamValue] = field(default_factory=dict)
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, str] = field(default_factory=dict)
    """Text files, by name."""
    tables: Mapping[str, TableRows] = field(default_factory=dict)
    """Each is logged as `NAME.json`, which MLflow shows as a table."""
    data: DataSetInfo | None = None
    fit: Fit | None = None
    """A search. Its trials and its grid are logged as tables, and its Pareto front as child runs."""
    metric: str = "accuracy"
    """What the search scored by, which names the scores in its tables and child runs."""


def score(metric: str, value: Estimate | float | None, prefix: str = "") -> dict[str, float | None]:
    """Return a score, and any interval, under its metric's name, as in `macro_f1` and `macro_f1_low`."""
    name = prefix + metric.replace("-", "_")
    if isinstance(value, Estimate):
        return {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
    return {name: value}


def spending(spent: Usage) -> dict[str, float | None]:
    """Return a job's new spending as metrics."""
    return {"spent_calls": spent.calls, "spent_tokens": spent.tokens, "spent_cost": spent.cost}


def search_tables(fit: Fit, metric: str) -> dict[str, TableRows]:
    """Return every trial, and every cell of the grid of sizes and depths, as rows."""
    trials = [
        {"trial": number, **trial.params, "ways": ", ".join(trial.policy.ways), **_means(trial, metric)}
        for number, trial in enumerate(fit.trials)
    ]
    grid = [
        {"format_set_size": cell.format_set_size, "refine_depth": cell.refine_depth, **_means(cell, metric)}
        for cell in (fit.grid.points if fit.grid else ())
    ]
    return {"trials": trials, "grid": grid}


def front_runs(fit: Fit, metric: str) -> list[RunRecord]:
    """Return runs for the chosen point and evenly spaced others, numbered as `--point` numbers them."""
    chosen = fit.front.index(fit.chosen)
    spaced = {round(step * (len(fit.front) - 1) / (MOST_POINTS - 1)) for step in range(MOST_POINTS)}
    return [
        RunRecord(
            f"point {number}" + " (chosen)" * (number == chosen),
            params={**point.params, "ways": ", ".join(point.policy.ways)},
            metrics=_means(point, metric),
            tags={"kind": "front"},
        )
        for number, point in enumerate(fit.front)
        if number == chosen or number in spaced
    ]


def _means(measured: Point | GridPoint, metric: str) -> dict[str, float | None]:
    spent = {"tokens": measured.tokens, "calls": measured.calls, "cost": measured.cost}
    return score(metric, measured.accuracy) | spent
