"""Finding the MLflow store and the experiment, and saying quickly why they cannot be used."""

import logging
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from manyways.core.environment import environment_defaults
from manyways.core.errors import InputError, ManywaysError
from manyways.core.files import replacing
from manyways.models.config.redaction import redact

DEFAULT_DATABASE = Path("mlruns", "mlflow.db")

_EXPERIMENT = "manyways"
_ARTIFACTS = "artifacts"
"""The folder beside the database in which the experiments that we create keep their files."""
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("trace_tags", "value"),
)
_FOLDERS = """
    SELECT run_uuid FROM runs WHERE experiment_id = :id
    UNION ALL SELECT 'models/' || model_id FROM logged_models WHERE experiment_id = :id
"""
_TIMEOUT_SECONDS = 10
_CHATTY_LOGGERS = ("mlflow.agent.hint", "mlflow.store.db.utils")


@dataclass(frozen=True, slots=True)
class TrackingStore:
    """An MLflow tracking store: a SQLite file, another database or a server."""

    uri: str
    """May hold a password. Show `address` instead."""
    database: Path | None = None
    """The file, if the store is SQLite."""

    @classmethod
    def sqlite(cls, database: Path) -> "TrackingStore":
        from sqlalchemy import URL

        database = database.absolute()
        return cls(URL.create("sqlite", database=database.as_posix()).render_as_string(), database)

    @property
    def kind(self) -> str:
        """The URI's scheme, such as sqlite, postgresql, https or databricks."""
        return self.uri.partition(":")[0].partition("+")[0].lower()

    @property
    def is_server(self) -> bool:
        return self.kind in ("http", "https", "databricks")

    @property
    def address(self) -> str:
        if self.database or "://" not in self.uri:
            return self.uri
        # Cut at the last @, because a password that was not escaped may hold a / or a #.
        scheme, _, rest = self.uri.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"

    def keeps_files_here(self, client: Any, experiment_id: str) -> bool:
        """Return whether a run's files stay on this machine. A local store may keep them in a bucket."""
        location = client.get_experiment(experiment_id).artifact_location
        return not self.is_server and (location.startswith("file:") or Path(location).is_absolute())

    @contextmanager
    def connect(self) -> Iterator[Any]:
        """Yield a client of our own, and turn any fault into one line that holds no password."""
        import mlflow

        # By its own defaults MLflow would retry a dead server for minutes, and print links among our results.
        patience = environment_defaults(
            MLFLOW_HTTP_REQUEST_MAX_RETRIES="1",
            MLFLOW_HTTP_REQUEST_TIMEOUT=str(_TIMEOUT_SECONDS),
            MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
        )
        try:
            with patience, _quiet_logs():
                self._open_database()
                client = mlflow.MlflowClient(self.uri)
                if self.database:
                    _follow_move(self.database)
                yield client
        except ManywaysError:
            raise
        except Exception as error:
            raise ManywaysError(self._explain(error)) from None

    def experiment_id(self, client: Any) -> str:
        """Return the experiment that the user chose, through MLflow or its variables, or else our own."""
        import mlflow

        if outer := mlflow.active_run():
            return str(outer.info.experiment_id)
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):  # mlflow.set_experiment sets this too
            experiment = client.get_experiment(chosen)
        else:
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or self._own_experiment(client)
            experiment = client.get_experiment_by_name(name) or self._create_experiment(client, name)
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"The MLflow experiment {experiment.name!r} is deleted. Restore it, or set another."
            )
        return str(experiment.experiment_id)

    def _own_experiment(self, client: Any) -> str:
        """Name our experiment, passing over one that is deleted."""
        if self.kind == "databricks":
            # The one path that every workspace has is /Shared, and a run holds the user's questions.
            raise InputError(
                "Databricks names an experiment by its path in the workspace. "
                "Set MLFLOW_EXPERIMENT_NAME to one, such as /Users/YOUR_LOGIN/manyways."
            )
        name, number = _EXPERIMENT, 1
        while (found := client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            number += 1
            name = f"{_EXPERIMENT} {number}"
        return name

    def _create_experiment(self, client: Any, name: str) -> Any:
        from mlflow.exceptions import MlflowException

        files = (self.database.resolve().parent / _ARTIFACTS).as_uri() if self.database else None
        try:
            client.create_experiment(name, files)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # else another process came first
                raise
        return client.get_experiment_by_name(name)

    def _open_database(self) -> None:
        """Try a database once, since MLflow has no setting to stop it retrying one for minutes."""
        import sqlalchemy

        if self.database:
            _create_if_new(self.database)
        if self.kind in ("sqlite", "postgresql", "mysql", "mssql"):
            limit = {"connect_timeout": _TIMEOUT_SECONDS} if self.kind in ("postgresql", "mysql") else {}
            engine = sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool, connect_args=limit)
            engine.connect().close()

    def _explain(self, error: BaseException) -> str:
        while deeper := error.__cause__ or (not error.__suppress_context__ and error.__context__):
            error = deeper
        cause = " ".join(str(error).replace(self.uri, self.address).split()) or type(error).__name__
        login = self.uri.partition("://")[2].rpartition("@")[0]
        cause = redact(cause, [login, login.partition(":")[2], self.uri.partition("?")[2]])
        fix = (
            "Check that the server is up, and that your login (MLFLOW_TRACKING_TOKEN, or "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD) may write to MLFLOW_EXPERIMENT_NAME"
            if self.is_server
            else "Fix that"
        )
        return (
            f"Cannot use the MLflow store {self.address}: {cause[:300].rstrip('.')}. "
            f"{fix}, or set MLFLOW_TRACKING_URI to another store."
        )


def find_store() -> TrackingStore:
    """Return the store that the user chose, through MLflow or its variables, or else ./mlruns."""
    with _quiet_logs():
        import mlflow
    import sqlalchemy

    # An open run or an experiment's id belongs to the store that MLflow itself points at.
    if not (mlflow.is_tracking_uri_set() or mlflow.active_run() or os.environ.get("MLFLOW_EXPERIMENT_ID")):
        return TrackingStore.sqlite(DEFAULT_DATABASE)
    uri = str(mlflow.get_tracking_uri())
    parsed = sqlalchemy.make_url(uri) if uri.startswith("sqlite:///") else None
    if parsed is None or not parsed.database or parsed.database == ":memory:":
        return TrackingStore(uri)
    database = Path(parsed.database).absolute()
    return TrackingStore(uri, database) if parsed.query else TrackingStore.sqlite(database)


def _create_if_new(database: Path) -> None:
    """Build a new store aside and move it in: MLflow's migrations break if they race or are cut short."""
    import mlflow

    def is_new() -> bool:
        return not database.exists() or database.stat().st_size == 0

    if not is_new():
        if not os.access(database, os.W_OK):
            raise PermissionError("the file is not writable")
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if is_new():
            built = Path(folder, "mlflow.db")
            mlflow.MlflowClient(TrackingStore.sqlite(built).uri)
            Path(f"{database}-wal").unlink(missing_ok=True)  # a deleted store's log would corrupt the new one
            with replacing(database) as draft:
                shutil.copyfile(built, draft)


def _follow_move(database: Path) -> None:
    """Point a moved or copied store at the files beside it. MLflow has no call to change its paths."""
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        for old, new in _moves(db, database.resolve().parent).items():
            for table, column in _PATH_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": new},
                )


def _moves(db: sqlite3.Connection, folder: Path) -> dict[str, str]:
    """Return the new location of each that has moved. One that the user chose elsewhere is left alone."""
    moves = {}
    experiments = db.execute("SELECT experiment_id, name, artifact_location FROM experiments").fetchall()
    for number, name, location in experiments:
        is_uri = str(location).startswith("file:")
        old = Path(url2pathname(urlsplit(location).path) if is_uri else str(location))
        new = folder / old.name
        if old == new or not (is_uri or old.is_absolute()):
            continue
        brought = any((new / each).is_dir() for (each,) in db.execute(_FOLDERS, {"id": number}).fetchall())
        # An experiment that has no files yet is known by its names.
        is_ours = old.name == _ARTIFACTS and (
            old.parent.name == folder.name or re.fullmatch(rf"{_EXPERIMENT}( \d+)?", name)
        )
        if brought or (is_ours and not os.path.exists(old)):  # noqa: PTH110 (Path's raises if it may not look)
            moves[location] = new.as_uri() if is_uri else str(new)
    return moves


@contextmanager
def _quiet_logs() -> Iterator[None]:
    def serious(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    for name in _CHATTY_LOGGERS:
        logging.getLogger(name).addFilter(serious)
    try:
        yield
    finally:
        for name in _CHATTY_LOGGERS:
            logging.getLogger(name).removeFilter(serious)
