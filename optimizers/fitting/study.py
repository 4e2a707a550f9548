"""The Optuna study: two objectives, accuracy and spending, over trials measured by replay."""

import asyncio
import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.storages import BaseStorage
from optuna.study import StudyDirection

from manyways.core.errors import InputError
from manyways.core.files import home
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.fitting.space import SearchSpace, TrialParams
from manyways.optimizers.fitting.table import Table
from manyways.optimizers.fitting.validation import CrossValidation, TrialResult

STUDY_VERSION = 2
"""Part of a stored study's name. Raise it when the same table and settings would give other trials."""

_DIRECTIONS = (StudyDirection.MAXIMIZE, StudyDirection.MINIMIZE)
_POPULATION = 20
_LOST_RACE = re.compile("already exists|duplicate", re.IGNORECASE)


def open_storage(url: str | None) -> BaseStorage | None:
    """Open the storage before any call. The message leaves out the URL, which may hold a password."""
    if url is None:
        return None
    try:
        with _quiet(), _lock(url):
            return _connect(url)
    except Exception as error:  # each database driver raises errors of its own
        raise InputError(
            f"Cannot open the Optuna storage ({type(error).__name__}). Give the URL of a database that "
            "this version of Optuna can write to, such as storage=sqlite:///study.db."
        ) from None


async def run_study(
    validation: CrossValidation,
    space: SearchSpace,
    singles: Sequence[TrialResult],
    settings: SearchSettings,
    storage: BaseStorage | None,
) -> list[TrialResult]:
    """Run the trials and return their results. The first are `singles`, which are already measured."""
    # The steps run in a thread one by one, so that the event loop stays free and Ctrl-C is heard.
    distributions = {name: _distribution(values) for name, values in space.choices.items()}
    results: list[TrialResult] = []
    sweeps = space.sweeps(lambda: max(results, key=lambda result: result.accuracy).params.refine_depth)
    with _quiet():
        # TPE takes longer to suggest a trial than a replay takes to measure it.
        sampler = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=settings.seed % 2**32)
        study = optuna.create_study(directions=_DIRECTIONS, sampler=sampler)
        for number in range(settings.trials):
            single = singles[number] if number < len(singles) else None
            # In a mixed space every third trial is the sampler's, so that even a short search explores.
            explores = settings.method == "auto" and number % 3 == 2
            if given := single.params if single else None if explores else next(sweeps, None):
                study.enqueue_trial({k: v for k, v in given.to_dict().items() if v in space.choices[k]})
            trial = study.ask(distributions)
            params = TrialParams.from_dict(trial.params).normalised()
            result = single or await asyncio.to_thread(validation.measure, params)
            study.tell(trial, (result.accuracy, result.spend))
            results.append(result)
        if storage is not None:
            with _lock(str(settings.storage)):
                _store(study, storage, _name(validation.table, settings))
    return results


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


def _distribution(values: Sequence[Any]) -> BaseDistribution:
    return (
        IntDistribution(values[0], values[-1])
        if isinstance(values, range)
        else CategoricalDistribution(values)
    )


def _store(study: optuna.Study, storage: BaseStorage, name: str) -> None:
    """Add the trials that the stored study lacks.

    A sampler cannot be resumed from storage, but a replay is free. So every run starts from the first trial,
    and a rerun, a longer run and one that follows a crash all extend the same sequence.
    """
    stored = optuna.create_study(
        storage=storage, study_name=name, directions=_DIRECTIONS, load_if_exists=True
    )
    stored.add_trials(study.trials[len(stored.get_trials(deepcopy=False)) :])


def _name(table: Table, settings: SearchSettings) -> str:
    digest = hashlib.sha256(settings.model_dump_json(exclude={"trials", "storage"}).encode())
    digest.update(ascii((table.ways, table.rows)).encode())
    return f"manyways-v{STUDY_VERSION}-{digest.hexdigest()[:16]}"


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
