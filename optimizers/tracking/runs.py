"""What an MLflow run holds, and writing it. A store that cannot be used costs a notice, never the job."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from manyways.core.errors import ManywaysError
from manyways.core.intervals import Estimate
from manyways.core.task import Example
from manyways.core.usage import Usage
from manyways.optimizers.fitting.results import Fit, GridPoint
from manyways.optimizers.tracking.store import find_store
from manyways.programs.policies.point import ParamValue, Point

logger = logging.getLogger(__name__)

_LONGEST_NAME = 250
_LONGEST_TEXT = 6000
_NOT_TRACKED = "%s The work goes on untracked. To turn tracking off, give --no-track (track=False in Python)."
_HELD_BACK = (
    "The MLflow store is remote, so your training rows are not sent: the run has no program file, and its "
    "report has no dev questions. To send the program, call manyways.log_model."
)
_ILLEGAL = re.compile(r"[^\w./ -]|(?<![^/])[./]|/$")
"""What MLflow refuses in a key. It reads a key as a path, so no part may be empty or start with a dot."""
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
    remote_artifacts: Callable[[], Mapping[str, str]] | None = None
    """Where `artifacts` hold the user's training rows, makes those that may leave this machine instead."""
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


@dataclass(frozen=True, slots=True)
class Tracked:
    """Where a record went."""

    run_id: str
    uri: str
    """The store's address, without any password."""


def untraced() -> AbstractContextManager[object]:
    """Keep `mlflow.dspy.autolog` from tracing a compile's calls, as it does for DSPy's own optimizers."""
    import dspy

    from manyways.models.transports.dspy_lm import without_tracer

    if (kept := without_tracer(dspy.settings.callbacks)) == dspy.settings.callbacks:
        return nullcontext()
    from mlflow.utils.autologging_utils import get_autologging_config

    is_wanted = get_autologging_config("dspy", "log_traces_from_compile")
    return nullcontext() if is_wanted else dspy.context(callbacks=kept)


def prepare() -> bool:
    """Open or create the store, and return whether it works, so that a fault shows before any call."""
    try:
        store = find_store()
        with store.connect() as client:
            store.experiment_id(client)
    except ManywaysError as error:
        logger.warning(_NOT_TRACKED, error)
        return False
    return True


def track(record: RunRecord) -> Tracked | None:
    """Log the record, or give a notice and return None if the store cannot be used."""
    try:
        return log_run(record)
    except ManywaysError as error:
        logger.warning(_NOT_TRACKED, error)
        return None


def log_run(record: RunRecord) -> Tracked:
    """Log the record, under the run that the user has open on this thread if there is one."""
    store = find_store()
    import mlflow

    outer = mlflow.active_run()
    with store.connect() as client:
        experiment_id = store.experiment_id(client)
        if record.remote_artifacts and not store.keeps_files_here(client, experiment_id):
            logger.warning(_HELD_BACK)
            record = replace(record, artifacts=record.remote_artifacts())
        return Tracked(_write(client, experiment_id, record, outer and outer.info.run_id), store.address)


def _write(client: Any, experiment_id: str, record: RunRecord, parent: str | None) -> str:
    tags = {name: _text(value) for name, value in record.tags.items()}
    tags |= {"mlflow.parentRunId": parent} if parent else {}
    run = client.create_run(experiment_id, tags=tags, run_name=_text(record.name, _LONGEST_NAME))
    run_id: str = run.info.run_id
    try:
        _log_values(client, run_id, record)
        _log_files(client, run_id, record)
        for child in _front_runs(record.fit, record.metric) if record.fit else ():
            _write(client, experiment_id, child, run_id)
    except BaseException as error:
        with suppress(Exception):  # the store may be what failed
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run_id)
    return run_id


def _log_values(client: Any, run_id: str, record: RunRecord) -> None:
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

    now, params = time.time_ns() // 1_000_000, record.params
    if data := record.data:
        params = {"data": data.name, "data_hash": data.digest, **params}
        name = _text(data.name, _LONGEST_NAME)
        source, profile = json.dumps({"uri": name}), json.dumps({"num_rows": data.questions})
        dataset = Dataset(name, data.digest, "local", source, profile=profile)
        client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "examples")])])
    # A comparison names its metrics after the user's files and models.
    metrics = [
        Metric(_ILLEGAL.sub("_", name[-_LONGEST_NAME:]), value, now, 0)
        for name, value in record.metrics.items()
        if value is not None
    ]
    texts = [Param(name, _text(value)) for name, value in params.items()]
    client.log_batch(run_id, metrics=metrics, params=texts, synchronous=True)


def _log_files(client: Any, run_id: str, record: RunRecord) -> None:
    for name, text in record.artifacts.items():
        client.log_text(run_id, text.encode(errors="backslashreplace").decode(), name)
    tables = {**record.tables, **(_search_tables(record.fit, record.metric) if record.fit else {})}
    for name, rows in tables.items():
        texts = [{key: _text(v) if isinstance(v, str) else v for key, v in row.items()} for row in rows]
        keys = dict.fromkeys(key for row in rows for key in row)
        if keys:
            client.log_table(run_id, {key: [row.get(key) for row in texts] for key in keys}, f"{name}.json")


def _search_tables(fit: Fit, metric: str) -> dict[str, TableRows]:
    """Return every trial, and every cell of the grid of sizes and depths, as rows."""
    trials = [
        {"trial": number, **trial.params, "ways": ", ".join(trial.policy.ways), **dev_figures(trial, metric)}
        for number, trial in enumerate(fit.trials)
    ]
    grid = [
        {
            "format_set_size": cell.format_set_size,
            "refine_depth": cell.refine_depth,
            **dev_figures(cell, metric),
        }
        for cell in (fit.grid.points if fit.grid else ())
    ]
    return {"trials": trials, "grid": grid}


def _front_runs(fit: Fit, metric: str) -> list[RunRecord]:
    """Return runs for the chosen point and evenly spaced others, numbered as `--point` numbers them."""
    chosen = fit.front.index(fit.chosen)
    spaced = {round(step * (len(fit.front) - 1) / (MOST_POINTS - 1)) for step in range(MOST_POINTS)}
    return [
        RunRecord(
            f"point {number}" + " (chosen)" * (number == chosen),
            params={**point.params, "ways": ", ".join(point.policy.ways)},
            metrics=dev_figures(point, metric),
            tags={"kind": "front"},
        )
        for number, point in enumerate(fit.front)
        if number == chosen or number in spaced
    ]


def dev_figures(measured: Point | GridPoint, metric: str) -> dict[str, float | None]:
    """Return a search's own figures. They are optimistic, so they never take the names of a test's."""
    spent = {"dev_tokens": measured.tokens, "dev_calls": measured.calls, "dev_cost": measured.cost}
    return score(metric, measured.accuracy, "dev_") | spent


def _text(value: object, limit: int = _LONGEST_TEXT) -> str:
    """Escape what databases refuse (lone surrogates, and NUL in PostgreSQL), and cut to MLflow's limit."""
    text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
