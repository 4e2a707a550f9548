"""Writes many finished runs to an SQL store in one transaction. The client takes several for each."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunData:
    """What a run holds, with names and values that MLflow accepts."""

    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]


def write_in_bulk(store: Any, experiment_id: str, runs: Sequence[RunData], now: int) -> bool:
    """Write all the runs to one of MLflow's stores, or none. Returns whether it did."""
    # These are MLflow's insides, which any release may change. The caller then uses the public client.
    try:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        # A subclass may do more for each run, such as checking a workspace.
        if type(store) is not SqlAlchemyStore:
            return False
        rows = _rows(store, store.get_experiment(experiment_id), runs, now)
        with store.ManagedSessionMaker(read_only=False) as session:
            for table, values in rows.items():
                session.execute(table.__table__.insert(), values)
    except Exception as error:
        logger.debug("The trials could not be written in bulk: %s", type(error).__name__)
        return False
    return True


def _rows(store: Any, experiment: Any, runs: Sequence[RunData], now: int) -> dict[Any, list[dict[str, Any]]]:
    """By table, with the runs first, since the others refer to them."""
    from mlflow.store.tracking.dbmodels import models
    from mlflow.utils.uri import append_to_uri_path

    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    # A millisecond apart, since MLflow lists runs by their start.
    for start, run in enumerate(runs, now - len(runs)):
        run_id = uuid.uuid4().hex
        rows[models.SqlRun].append(
            {
                "run_uuid": run_id,
                "name": run.name,
                "experiment_id": int(experiment.experiment_id),
                "artifact_uri": append_to_uri_path(experiment.artifact_location, run_id, "artifacts"),
                "status": "FINISHED",
                "start_time": start,
                "end_time": start,
                "user_id": "unknown",
                "source_type": "UNKNOWN",
                **dict.fromkeys(("source_name", "source_version", "entry_point_name"), ""),
            }
        )
        for table, pairs in (
            (models.SqlTag, {**run.tags, "mlflow.runName": run.name}),
            (models.SqlParam, run.params),
        ):
            for key, text in pairs.items():
                rows[table].append({"run_uuid": run_id, "key": key, "value": text})
        for key, number in run.metrics.items():
            is_nan, value = store.sanitize_metric_value(number)
            metric = {"run_uuid": run_id, "key": key, "value": value, "is_nan": is_nan, "timestamp": now}
            rows[models.SqlMetric].append(metric)
            rows[models.SqlLatestMetric].append(metric)
    return rows
