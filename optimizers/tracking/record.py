"""What a run holds, as plain data that needs no MLflow."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TypeVar

from manyways.core.intervals import Estimate
from manyways.core.task import Example
from manyways.core.usage import Usage
from manyways.optimizers.fitting.results import Fit, GridPoint
from manyways.programs.policies.point import ParamValue, Point

# A child run takes three calls of MLflow's client, so a long front or a large grid is thinned.
MOST_POINTS, MOST_CELLS, _MOST_DEPTHS = 12, 36, 6

Item = TypeVar("Item")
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
    """A search, which is logged as tables and child runs."""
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
    cells = [_grid_run(cell, metric) for cell in fit.grid.points] if fit.grid else []
    return {"trials": trials, "grid": [{**cell.params, **cell.metrics} for cell in cells]}


def search_runs(fit: Fit, metric: str) -> list[RunRecord]:
    """Return child runs for the front, numbered as `--point` numbers it, and for the grid."""
    chosen = fit.front.index(fit.chosen)
    runs = [
        RunRecord(
            f"point {number}" + " (chosen)" * (number == chosen),
            params={**fit.front[number].params, "ways": ", ".join(fit.front[number].policy.ways)},
            metrics=_means(fit.front[number], metric),
            tags={"kind": "front"},
        )
        for number in sorted({chosen, *_spread(range(len(fit.front)), MOST_POINTS)})
    ]
    if grid := fit.grid:
        depths = _spread(grid.depths, _MOST_DEPTHS)
        sizes = _spread(grid.sizes, MOST_CELLS // len(depths))
        runs += [_grid_run(grid.at(size, depth), metric) for size in sizes for depth in depths]
    return runs


def _grid_run(cell: GridPoint, metric: str) -> RunRecord:
    size, depth = cell.format_set_size, cell.refine_depth
    return RunRecord(
        f"size {size}, {'no plan' if depth is None else f'depth {depth}'}",
        params={"format_set_size": size, "refine_depth": depth},
        metrics=_means(cell, metric),
        tags={"kind": "grid"},
    )


def _means(measured: Point | GridPoint, metric: str) -> dict[str, float | None]:
    spent = {"tokens": measured.tokens, "calls": measured.calls, "cost": measured.cost}
    return score(metric, measured.accuracy) | spent


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """Pick at most so many items, evenly spaced and with both ends."""
    places = {round(step * (len(items) - 1) / (most - 1)) for step in range(most)}
    return [items[place] for place in sorted(places)]
