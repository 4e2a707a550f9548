"""What a run holds, as plain data that needs no MLflow."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from manyways.core.task import Example
from manyways.core.usage import Usage
from manyways.optimizers.fitting.results import Fit, Trial
from manyways.programs.spec import ParamValue, Point

MOST_CHILDREN = 12
"""Of each kind. A child run takes three calls of MLflow's client, so the rest are rows of a table."""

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


def spending(spent: Usage) -> dict[str, float | None]:
    """Return a job's new spending as metrics."""
    return {"spent_calls": spent.calls, "spent_tokens": spent.tokens, "spent_cost": spent.cost}


def search_tables(fit: Fit) -> dict[str, TableRows]:
    """Return every trial as a row."""
    trials = [
        {"trial": trial.number, **trial.params, "ways": ", ".join(trial.ways), **_means(trial)}
        for trial in fit.trials
    ]
    return {"trials": trials}


def search_runs(fit: Fit) -> list[RunRecord]:
    """Return a child run for each point of the front, numbered as `--point` numbers them."""
    chosen = fit.front.index(fit.chosen)
    return [
        RunRecord(
            f"point {number}" + " (chosen)" * (number == chosen),
            params={**point.params, "ways": ", ".join(point.policy.ways)},
            metrics=_means(point),
            tags={"kind": "front"},
        )
        for number, point in enumerate(fit.front)
        if number == chosen or number in _spread(len(fit.front))
    ]


def _means(measured: Trial | Point) -> dict[str, float | None]:
    return {name: getattr(measured, name) for name in ("accuracy", "tokens", "calls", "cost")}


def _spread(count: int) -> set[int]:
    """Pick at most `MOST_CHILDREN` evenly spaced places, with both ends."""
    return {round(step * (count - 1) / (MOST_CHILDREN - 1)) for step in range(MOST_CHILDREN)}
