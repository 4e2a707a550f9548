"""Load a study's data sets, and work out which methods and analyses apply to each."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from manyways.core.errors import InputError, ManywaysError
from manyways.core.task import Task
from manyways.data.benchmarks import BBH
from manyways.data.classes import check_classes
from manyways.data.loading import Dataset, load
from manyways.data.options import DataOptions
from manyways.evals.comparison import AUTO, COT, SELF_CONSISTENCY
from manyways.evals.experiments import compare
from manyways.evals.experiments.analyses.registry import ANALYSES
from manyways.evals.experiments.experiment import Experiment
from manyways.evals.experiments.file import DataEntry, Study
from manyways.optimizers.settings import CompileSettings
from manyways.programs.lm.roles import Roles

logger = logging.getLogger(__name__)

TaskOf = Callable[[Dataset, str | None], Task]


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that a study left out, and why."""

    data: str
    what: str | None
    """A method or an analysis. None for the whole set."""
    reason: str


@dataclass
class LoadedStudy:
    """A study with its models, its settings by method, and an experiment for each data set."""

    study: Study
    roles: Roles
    settings: Mapping[str, CompileSettings]
    experiments: list[Experiment] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    def __post_init__(self) -> None:
        # The analyses must ask as the methods do. `auto` chooses its own sizes.
        self.settings = {
            method: settings if method == AUTO else settings.resolved(self.roles)
            for method, settings in self.settings.items()
        }

    def skip(self, data: str, what: str | None, reason: str) -> None:
        """Record what is left out, and give a notice."""
        # With no set's name, one notice does for a method that is skipped on all 27 of BBH's.
        logger.warning("%s is skipped%s. %s", what or data, " where it does not apply" * bool(what), reason)
        self.skipped.append(Skip(data, what, reason))

    def load(self, options: DataOptions, task_of: TaskOf) -> None:
        """Read every set and check every method, before any call is made."""
        for entry in _entries(self.study):
            try:
                data = self._read(entry, options, task_of)
            except ManywaysError as error:
                self.skip(entry.source, None, str(error))
            else:
                self._choose_steps(entry, data)
                self.experiments.append(data)
        if not self.experiments:
            raise InputError(f"None of the study's data could be read. {self.skipped[0].reason}")
        stems = [data.stem for data in self.experiments]
        if twice := [data.name for data in self.experiments if stems.count(data.stem) > 1]:
            raise InputError(f"The study has two sets called {twice[0]}. Remove one, or rename its file.")

    def _read(self, entry: DataEntry, given: DataOptions, task_of: TaskOf) -> Experiment:
        def read(source: str, limit: int | None, options: DataOptions) -> Dataset:
            return load(source, replace(options, limit=min(filter(None, (limit, given.limit)), default=None)))

        dataset = read(entry.source, entry.limit, replace(given, answer_type=entry.answer_type))
        alike = replace(given, answer_type=dataset.answer_type).with_saved_columns(dataset.roles.to_save())
        dev = read(entry.dev, entry.dev_limit, alike) if entry.dev else None
        task = task_of(compare.with_dev_labels(dataset, dev), entry.task)
        fitting = dev.examples if dev else ()
        if dev and AUTO in (self.study.methods if entry.methods is None else entry.methods):
            check_classes(task, dev, dataset)
            fitting = compare.without_twins(fitting, dataset.examples)
        name = Path(dataset.name).name if Path(dataset.name).is_file() else dataset.name
        return Experiment(
            name + " (hard)" * bool(entry.hard),
            task,
            dataset.examples,
            fitting,
            self.roles,
            self.settings,
            seeds=self.study.seeds,
            repeats=self.study.repeats,
            hard=entry.hard,
        )

    def _choose_steps(self, entry: DataEntry, data: Experiment) -> None:
        methods = self.study.methods if entry.methods is None else entry.methods
        for method in dict.fromkeys((COT, *methods)):
            try:
                compare.check_configs([data.config(method)], data.task, data.examples, data.dev)
            except InputError as error:
                self.skip(data.name, method, str(error))
            else:
                data.methods.append(method)
        paired = {AUTO, SELF_CONSISTENCY} <= set(data.methods)
        data.equal_tokens = self.study.equal_tokens and paired
        for name in dict.fromkeys(self.study.analyses if entry.analyses is None else entry.analyses):
            if reason := ANALYSES[name].why_not(data):
                self.skip(data.name, name, reason)
            else:
                data.analyses.append(name)


def _entries(study: Study) -> Iterator[DataEntry]:
    """Yield the study's sets, with one for each file of BBH, since each has its own plan and answer type."""
    for entry in study.data:
        if entry.source == "bbh":
            yield from (entry.model_copy(update={"source": each.name}) for each in BBH.values())
        else:
            yield entry
