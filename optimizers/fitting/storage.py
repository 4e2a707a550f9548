"""Keeping an Optuna study in the user's database, which several searches may share."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import optuna
from optuna.storages import BaseStorage
from optuna.study import StudyDirection

from manyways.core.errors import InputError
from manyways.core.files import home
from manyways.evals.table import Table
from manyways.optimizers.fitting.settings import SearchSettings

STUDY_VERSION = 4
"""Part of a stored study's name. Raise it when the same table and settings would give other trials."""

DIRECTIONS = (StudyDirection.MAXIMIZE, StudyDirection.MINIMIZE)
"""Accuracy and spending."""
_LOST_RACE = re.compile("already exists|duplicate", re.IGNORECASE)


def open_storage(url: str | None) -> BaseStorage | None:
    """Open the storage before any call. The message leaves out the URL, which may hold a password."""
    if url is None:
        return None
    try:
        with quiet(), _lock(url):
            return _connect(url)
    except Exception as error:  # each database driver raises errors of its own
        raise InputError(
            f"Cannot open the Optuna storage ({type(error).__name__}). Give the URL of a database that "
            "this version of Optuna can write to, such as storage=sqlite:///study.db."
        ) from None


def store_study(study: optuna.Study, storage: BaseStorage, table: Table, settings: SearchSettings) -> None:
    """Add the trials that the stored study of this table, these settings and this sampler lacks.

    A sampler cannot be resumed from storage, but a replay is free. So every run starts from the first trial,
    and a rerun, a longer run and one that follows a crash all extend the same sequence.
    """
    digest = hashlib.sha256(settings.model_dump_json(exclude={"trials", "storage"}).encode())
    digest.update(ascii((table.ways, table.rows, type(study.sampler).__name__)).encode())
    name = f"manyways-v{STUDY_VERSION}-{digest.hexdigest()[:16]}"
    with quiet(), _lock(str(settings.storage)):
        stored = optuna.create_study(
            storage=storage, study_name=name, directions=DIRECTIONS, load_if_exists=True
        )
        stored.add_trials(study.trials[len(stored.get_trials(deepcopy=False)) :])


def _lock(url: str) -> AbstractContextManager[object]:
    """Return the lock by which searches take turns to create a storage's tables and to extend a study."""
    from filelock import FileLock
    from sqlalchemy import make_url

    parsed = make_url(url)
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return FileLock(f"{Path(str(parsed.database).removeprefix('file:')).resolve()}.lock")
    place = parsed.render_as_string(hide_password=True).partition("?")[0]
    return FileLock(home() / f"optuna-{hashlib.sha256(place.encode()).hexdigest()[:16]}.lock")


def _connect(url: str) -> BaseStorage:
    """Open the storage, and try again if another machine is creating its tables at the same moment."""
    from sqlalchemy.exc import DatabaseError

    for pause in (0.5, 1, 2, 4):
        try:
            return optuna.storages.get_storage(url)
        except DatabaseError as error:
            if not _LOST_RACE.search(str(error.orig)):
                raise
            time.sleep(pause)
    return optuna.storages.get_storage(url)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Optuna's line for each trial and study."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
