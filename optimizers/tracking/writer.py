"""Writing a record to MLflow. A store that cannot be used costs a notice, never the job."""

import json
import logging
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from manyways.core.errors import ManywaysError
from manyways.optimizers.tracking.record import DataSetInfo, RunRecord, front_runs, search_tables
from manyways.optimizers.tracking.store import find_store

logger = logging.getLogger(__name__)

_LONGEST_NAME = 250
_LONGEST_TEXT = 6000
_NOT_TRACKED = "%s The work goes on untracked. To turn tracking off, give --no-track (track=False in Python)."
_ILLEGAL = re.compile(r"[^\w./ -]|(?<![^/])[./]|/$")
"""What MLflow refuses in a key. It reads a key as a path, so no part may be empty or start with a dot."""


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
    texts = {name: _text(value) for name, value in tags.items()}
    run_id: str = client.create_run(
        experiment_id, tags=texts, run_name=_text(record.name, _LONGEST_NAME)
    ).info.run_id
    try:
        _log_values(client, run_id, record)
        _log_files(client, run_id, record)
        if record.data:
            _log_input(client, run_id, record.data)
        for child in front_runs(record.fit, record.metric) if record.fit else ():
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
    data = {"data": record.data.name, "data_hash": record.data.digest} if record.data else {}
    params = [Param(name, _text(value)) for name, value in {**data, **record.params}.items()]
    # A comparison names its metrics after the user's files and models.
    metrics = [
        Metric(_ILLEGAL.sub("_", name[-_LONGEST_NAME:]), value, now, 0)
        for name, value in record.metrics.items()
        if value is not None
    ]
    client.log_batch(run_id, metrics=metrics, params=params, synchronous=True)


def _log_files(client: Any, run_id: str, record: RunRecord) -> None:
    for name, text in record.artifacts.items():
        client.log_text(run_id, text.encode(errors="backslashreplace").decode(), name)
    tables = {**record.tables, **(search_tables(record.fit, record.metric) if record.fit else {})}
    for name, rows in tables.items():
        texts = [{key: _text(v) if isinstance(v, str) else v for key, v in row.items()} for row in rows]
        keys = dict.fromkeys(key for row in rows for key in row)
        if keys:
            client.log_table(run_id, {key: [row.get(key) for row in texts] for key in keys}, f"{name}.json")


def _log_input(client: Any, run_id: str, data: DataSetInfo) -> None:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    name = _text(data.name, _LONGEST_NAME)
    source, profile = json.dumps({"uri": name}), json.dumps({"num_rows": data.questions})
    dataset = Dataset(name, data.digest, "local", source, profile=profile)
    client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", "examples")])])


def _text(value: object, limit: int = _LONGEST_TEXT) -> str:
    """Escape what databases refuse (lone surrogates, and NUL in PostgreSQL), and cut to MLflow's limit."""
    text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
