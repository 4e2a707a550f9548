"""Finds the MLflow store, creates it if it is a new SQLite file, and says quickly why it cannot be used."""

import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from manyways.core.errors import ManywaysError
from manyways.core.files import replacing
from manyways.models.redaction import redact

DEFAULT_DATABASE = Path("mlruns", "mlflow.db")

_PROBE_SECONDS = 10
_CHATTY_LOGGERS = ("mlflow.agent.hint", "mlflow.store.db.utils")


@dataclass(frozen=True, slots=True)
class Store:
    uri: str
    """May hold a password. Show `address` instead."""
    database: Path | None = None
    """The file, if the store is SQLite."""

    @property
    def kind(self) -> str:
        """Such as sqlite, postgresql or https. Empty for a plain folder."""
        return self.uri.partition("://")[0].partition("+")[0].lower() if "://" in self.uri else ""

    @property
    def address(self) -> str:
        if self.database or not self.kind:
            return self.uri
        # Cut at the last @, because a password that was not escaped may hold a / or a #.
        scheme, _, rest = self.uri.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"

    def open(self) -> Any:
        """An MlflowClient of our own, which leaves MLflow's global settings alone."""
        import mlflow

        if self.database:
            _create_if_new(self.database)
        self.probe()
        return mlflow.MlflowClient(self.uri)

    def probe(self) -> None:
        """One try. MLflow's own clients would retry a dead store for minutes."""
        if self.kind in ("http", "https"):
            from mlflow.utils.credentials import get_default_host_creds
            from mlflow.utils.rest_utils import http_request, verify_rest_response

            endpoint = "/api/2.0/mlflow/experiments/search"
            options = {"max_retries": 0, "timeout": _PROBE_SECONDS, "params": {"max_results": 1}}
            response = http_request(get_default_host_creds(self.uri), endpoint, "GET", **options)
            verify_rest_response(response, endpoint)
        elif self.kind in ("sqlite", "postgresql", "mysql", "mssql"):
            import sqlalchemy

            limit = {"connect_timeout": _PROBE_SECONDS} if self.kind in ("postgresql", "mysql") else {}
            sqlalchemy.create_engine(
                self.uri, poolclass=sqlalchemy.NullPool, connect_args=limit
            ).connect().close()

    def flush(self) -> None:
        """Move SQLite's log into the database, so that a copy of that one file holds every run."""
        if self.database:
            _pragma(self.database, "wal_checkpoint")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn whatever MLflow, or a driver under it, raises into one line that holds no password."""
        try:
            with _hushed():
                yield
        except ManywaysError:
            raise
        except Exception as error:
            login = self.uri.partition("://")[2].rpartition("@")[0]
            secrets = [login, login.partition(":")[2], self.uri.partition("?")[2]]
            cause = redact(_root_cause(error).replace(self.uri, self.address), secrets)
            raise ManywaysError(
                f"Cannot use the MLflow store {self.address}: {cause[:300].rstrip('.')}. "
                "Mend that, or set MLFLOW_TRACKING_URI to another store."
            ) from None


def find_store() -> Store:
    """The store that the caller chose, through MLflow or its variables; else ours."""
    with _hushed():
        import mlflow

    # An open run or an experiment's id belongs to the store that MLflow itself points at.
    if not (mlflow.is_tracking_uri_set() or mlflow.active_run() or os.environ.get("MLFLOW_EXPERIMENT_ID")):
        return _sqlite(DEFAULT_DATABASE)
    uri = str(mlflow.get_tracking_uri())
    if uri.startswith("sqlite:///"):
        import sqlalchemy

        parsed = sqlalchemy.make_url(uri)
        if parsed.database and parsed.database != ":memory:":
            return (
                Store(uri, Path(parsed.database).absolute())
                if parsed.query
                else _sqlite(Path(parsed.database))
            )
    return Store(uri)


def _sqlite(database: Path) -> Store:
    from mlflow.utils.file_utils import path_to_local_sqlite_uri

    return Store(path_to_local_sqlite_uri(database), database.absolute())


def _create_if_new(database: Path) -> None:
    """Built aside and moved in, because MLflow's migrations survive neither a rival nor an interruption."""
    import mlflow

    if not _is_new(database):
        if not os.access(database, os.W_OK):
            raise PermissionError("the file is not writable")
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if _is_new(database):
            built = Path(folder, "mlflow.db")
            mlflow.MlflowClient(_sqlite(built).uri)
            with replacing(database) as draft:
                shutil.copyfile(built, draft)
                _pragma(draft, "journal_mode=WAL")  # MLflow commits four times a run; this halves the wait
                for suffix in ("-wal", "-shm"):  # a deleted store's log would corrupt the new one
                    Path(f"{database}{suffix}").unlink(missing_ok=True)


def _pragma(database: Path, setting: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.execute(f"PRAGMA {setting}")


def _is_new(database: Path) -> bool:
    return not database.exists() or database.stat().st_size == 0


def _root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or (not error.__suppress_context__ and error.__context__):
        error = deeper
    return " ".join(str(error).split()) or type(error).__name__


@contextmanager
def _hushed() -> Iterator[None]:
    def serious(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    for name in _CHATTY_LOGGERS:
        logging.getLogger(name).addFilter(serious)
    try:
        yield
    finally:
        for name in _CHATTY_LOGGERS:
            logging.getLogger(name).removeFilter(serious)
