"""Writing a record to MLflow. A store that cannot be used costs a notice, never the job."""

import hashlib
import json
import logging
import re
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from manyways.core.errors import ManywaysError
from manyways.optimizers.tracking.record import DataSetInfo, RunRecord, search_runs, search_tables
from manyways.optimizers.tracking.store import find_store

logger = logging.getLogger(__name__)

Value = TypeVar("Value")

_LONGEST_NAME = 250
_LONGEST_TEXT = 6000
_NOT_TRACKED = "%s The work goes on untracked. To turn tracking off, give --no-track (track=False in Python)."


@dataclass(frozen=True, slots=True)
class Tracked:
    """Where a record went."""

    run_id: str
    uri: str
    """The store's address, without any password."""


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
        return Tracked(_write(client, experiment_id, record, outer and outer.info.run_id), store.address)


def _write(client: Any, experiment_id: str, record: RunRecord, parent: str | None) -> str:
    tags = {**record.tags, **({"mlflow.parentRunId": parent} if parent else {})}
    run = client.create_run(experiment_id, tags=_texts(tags), run_name=_text(record.name, _LONGEST_NAME))
    run_id: str = run.info.run_id
    try:
        _log_values(client, run_id, record)
        _log_files(client, run_id, record.artifacts)
        if record.data:
            _log_input(client, run_id, record.data)
        _log_tables(client, run_id, record)
        for child in search_runs(record.fit, record.metric) if record.fit else ():
            _write(client, experiment_id, child, run_id)
    except BaseException as error:
        with suppress(Exception):  # the store may be what failed
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run_id)
    return run_id


def _log_values(client: Any, run_id: str, record: RunRecord) -> None:
    from mlflow.entities import Metric, Param

    now = time.time_ns() // 1_000_000
    metrics = _with_legal_names(record.metrics)
    data = {"data": record.data.name, "data_hash": record.data.digest} if record.data else {}
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, now, 0) for name, value in metrics.items() if value is not None],
        params=[Param(name, text) for name, text in _texts({**data, **record.params}).items()],
        synchronous=True,
    )


def _log_files(client: Any, run_id: str, files: Mapping[str, str]) -> None:
    if not files:
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _with_legal_names(files).items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="backslashreplace"))
        client.log_artifacts(run_id, folder)


def _log_input(client: Any, run_id: str, data: DataSetInfo) -> None:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    name = _text(data.name, _LONGEST_NAME)
    source, profile = json.dumps({"uri": name}), json.dumps({"num_rows": data.questions})
    dataset = Dataset(name, data.digest, "local", source, profile=profile)
    client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "examples")])])


def _log_tables(client: Any, run_id: str, record: RunRecord) -> None:
    tables = {**record.tables, **(search_tables(record.fit, record.metric) if record.fit else {})}
    for name, rows in _with_legal_names(tables).items():
        keys = dict.fromkeys(key for row in rows for key in row)
        if columns := {key: [_table_value(row.get(key)) for row in rows] for key in keys}:
            client.log_table(run_id, columns, f"{name}.json")


def _table_value(value: object) -> object:
    return _text(value) if isinstance(value, str) else value


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {name: _text(value) for name, value in _with_legal_names(values).items()}


def _text(value: object, limit: int = _LONGEST_TEXT) -> str:
    """Escape what databases refuse (lone surrogates, and NUL in PostgreSQL), and cut to MLflow's limit."""
    text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _with_legal_names(values: Mapping[str, Value]) -> dict[str, Value]:
    """Rename keys that MLflow refuses: `pass@1` becomes `pass_1`, with a digest if too long or taken."""
    renamed: dict[str, Value] = {}
    for name, value in values.items():
        # MLflow treats names as paths, so no part may be empty or start with a dot.
        legal = "/".join(re.sub(r"[^\w. -]|^\.|^$", "_", part) for part in name.split("/"))
        if len(legal) > _LONGEST_NAME or legal in renamed or (legal != name and legal in values):
            digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
            legal = f"{legal[: _LONGEST_NAME - 9]}_{digest}"
        renamed[legal] = value
    return renamed
