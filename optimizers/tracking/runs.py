"""Recording a finished job in MLflow."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

from manyways.core.errors import InputError
from manyways.optimizers.fitting.results import Trial
from manyways.optimizers.tracking.bulk import RunData, write_in_bulk
from manyways.optimizers.tracking.store import Store, find_store
from manyways.programs.spec import ParamValue

Value = TypeVar("Value")

_LONGEST_NAME = 250
_LONGEST_TEXT = 6000


def with_legal_names(values: Mapping[str, Value]) -> dict[str, Value]:
    """`pass@1` becomes `pass_1`. A name that is then too long, or taken, ends in a digest of the original."""
    renamed: dict[str, Value] = {}
    for name, value in values.items():
        # MLflow treats names as paths, so no part may be empty or start with a dot.
        legal = "/".join(re.sub(r"[^\w. -]|^\.|^$", "_", part) for part in name.split("/"))
        if len(legal) > _LONGEST_NAME or legal in renamed or (legal != name and legal in values):
            digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
            legal = f"{legal[: _LONGEST_NAME - 9]}_{digest}"
        renamed[legal] = value
    return renamed


def legal_text(value: object, limit: int = _LONGEST_TEXT) -> str:
    # Databases refuse lone surrogates, and PostgreSQL refuses NUL.
    text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


_EXPERIMENT = "manyways"
_PARENT = "mlflow.parentRunId"


@dataclass(frozen=True, slots=True)
class Tracked:
    run_id: str
    uri: str
    """The store's address, without any password."""


def prepare() -> None:
    """Open or create the store, so that a fault shows before the calls are paid for. Safe on any thread."""
    store = find_store()
    with store.explaining():
        _experiment_id(store.open(), store)


def track(
    *,
    name: str,
    params: Mapping[str, ParamValue],
    metrics: Mapping[str, float],
    trials: Sequence[Trial],
    artifacts: Mapping[str, str],
    tags: Mapping[str, str] = MappingProxyType({}),
) -> Tracked:
    """Call this on the user's thread, since that is where MLflow keeps a run that they have open."""
    store = find_store()
    import mlflow

    with store.explaining():
        client = store.open()
        if outer := mlflow.active_run():
            experiment_id, tags = outer.info.experiment_id, {**tags, _PARENT: outer.info.run_id}
        else:
            experiment_id = _experiment_id(client, store)
        runs = _Runs(client, store, experiment_id)
        with runs.recording(_legal(name, params, metrics, tags)) as run_id:
            _log_artifacts(client, run_id, artifacts)
            runs.add_finished([_child(trial, parent=run_id) for trial in trials])
        store.flush()
    return Tracked(run_id, store.address)


def _child(trial: Trial, *, parent: str) -> RunData:
    params = {"ways": ", ".join(trial.ways), **trial.params}
    metrics = {"accuracy": trial.accuracy, "tokens": trial.tokens, "calls": trial.calls}
    if trial.cost is not None:
        metrics["cost"] = trial.cost
    return _legal(f"trial {trial.number}", params, metrics, {_PARENT: parent})


def _legal(
    name: str, params: Mapping[str, ParamValue], metrics: Mapping[str, float], tags: Mapping[str, str]
) -> RunData:
    return RunData(
        legal_text(name, 250),
        {key: legal_text(value) for key, value in with_legal_names(params).items()},
        with_legal_names(metrics),
        {key: legal_text(value) for key, value in with_legal_names(tags).items()},
    )


@dataclass(frozen=True, slots=True)
class _Runs:
    client: Any
    store: Store
    experiment_id: str

    def add_finished(self, runs: Sequence[RunData]) -> None:
        if not write_in_bulk(self.client._tracking_client.store, self.experiment_id, runs, _now()):
            for run in runs:
                with self.recording(run):
                    pass

    @contextmanager
    def recording(self, data: RunData) -> Iterator[str]:
        from mlflow.entities import Metric, Param

        run = self.client.create_run(self.experiment_id, tags=dict(data.tags), run_name=data.name)
        run_id: str = run.info.run_id
        try:
            self.client.log_batch(
                run_id,
                metrics=[Metric(key, value, _now(), 0) for key, value in data.metrics.items()],
                params=[Param(key, value) for key, value in data.params.items()],
                synchronous=True,
            )
            yield run_id
        except BaseException as error:
            with suppress(Exception):  # the store may be what failed
                self.store.probe()
                self._end(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self._end(run_id, "FINISHED")

    def _end(self, run_id: str, status: str) -> None:
        from mlflow.entities import RunStatus

        # The client's set_terminated prints to standard output and shuts down the caller's async logging.
        self.client._tracking_client.store.update_run_info(
            run_id, RunStatus.from_string(status), _now(), None
        )


def _log_artifacts(client: Any, run_id: str, artifacts: Mapping[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in with_legal_names(artifacts).items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="backslashreplace"))
        client.log_artifacts(run_id, folder)


def _experiment_id(client: Any, store: Store) -> str:
    beside = (store.database.resolve().parent / "artifacts").as_uri() if store.database else None
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):  # mlflow.set_experiment sets this too
        experiment = client.get_experiment(chosen)
    elif chosen := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        experiment = _get_or_create(client, chosen, beside)
    else:
        experiment = _own_experiment(client, beside)
    if experiment.lifecycle_stage != "active":
        raise InputError(f"The MLflow experiment {experiment.name!r} is deleted. Restore it, or set another.")
    return str(experiment.experiment_id)


def _own_experiment(client: Any, artifacts: str | None) -> Any:
    """Pass over one that is deleted, or that keeps its artifacts where the folder was before a move."""
    name, number = _EXPERIMENT, 1
    while found := client.get_experiment_by_name(name):
        if found.lifecycle_stage == "active" and artifacts in (None, found.artifact_location):
            return found
        number += 1
        name = f"{_EXPERIMENT} {number}"
    return _get_or_create(client, name, artifacts)


def _get_or_create(client: Any, name: str, artifacts: str | None) -> Any:
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(name) is None:
        try:
            client.create_experiment(name, artifacts)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # else another process came first
                raise
    return client.get_experiment_by_name(name)


def _now() -> int:
    return time.time_ns() // 1_000_000
