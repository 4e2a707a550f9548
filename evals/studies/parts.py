"""A study's data sets, loaded, each with the methods and analyses that apply to it."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from manyways.core.errors import InputError, ManywaysError
from manyways.core.task import Task
from manyways.data.benchmarks import BBH
from manyways.data.loading import DataOptions, Dataset, load
from manyways.evals import compare
from manyways.evals.analyses.bench import Bench
from manyways.evals.analyses.registry import ANALYSES
from manyways.evals.analyses.table import ResultTable
from manyways.evals.studies.file import DataEntry, Study
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.asking.roles import Roles

logger = logging.getLogger(__name__)

TaskOf = Callable[[Dataset, str | None], Task]


@dataclass(frozen=True, slots=True)
class Skip:
    data: str
    what: str | None
    """A method or an analysis. None for the whole set."""
    reason: str


@dataclass
class Part:
    """One data set's share of a study, and its results so far."""

    bench: Bench
    analyses: list[str]
    hard: int | None
    equal_tokens: bool
    tables: list[ResultTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def stem(self) -> str:
        """Of the files that are written for this set."""
        return re.sub(r"\W+", "-", self.bench.name).strip("-").casefold()

    def note(self, text: str) -> None:
        logger.warning("%s: %s", self.bench.name, text)
        self.notes.append(text)


@dataclass
class Agenda:
    study: Study
    roles: Roles
    settings: Mapping[str, CompileSettings]
    parts: list[Part] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    def skip(self, data: str, what: str | None, reason: str) -> None:
        # With no set's name, one notice does for a method that is skipped on all 27 of BBH's.
        logger.warning("%s is skipped%s. %s", what or data, " where it does not apply" * bool(what), reason)
        self.skipped.append(Skip(data, what, reason))

    def load(self, options: DataOptions, task_of: TaskOf) -> None:
        """Read every set and check every method, before any call is made."""
        for entry in _entries(self.study):
            try:
                bench = self._bench(entry, options, task_of)
            except ManywaysError as error:
                self.skip(entry.source, None, str(error))
            else:
                self.parts.append(self._part(entry, bench))
        if not self.parts:
            raise InputError(f"None of the study's data could be read. {self.skipped[0].reason}")
        stems = [part.stem for part in self.parts]
        if twice := [part.bench.name for part in self.parts if stems.count(part.stem) > 1]:
            raise InputError(f"The study has two sets called {twice[0]}. Remove one, or rename its file.")

    def _bench(self, entry: DataEntry, given: DataOptions, task_of: TaskOf) -> Bench:
        def read(source: str, limit: int | None, options: DataOptions) -> Dataset:
            return load(source, replace(options, limit=min(filter(None, (limit, given.limit)), default=None)))

        dataset = read(entry.source, entry.limit, replace(given, answer_type=entry.answer_type))
        alike = replace(given, answer_type=dataset.answer_type)
        dev = read(entry.dev, entry.dev_limit, alike).examples if entry.dev else ()
        name = Path(dataset.name).name if Path(dataset.name).is_file() else dataset.name
        return Bench(
            name + " (hard)" * bool(entry.hard),
            task_of(dataset, entry.task),
            dataset.examples,
            dev,
            self.roles,
            self.settings,
            seeds=self.study.seeds,
            repeats=self.study.repeats,
        )

    def _part(self, entry: DataEntry, bench: Bench) -> Part:
        methods = self.study.methods if entry.methods is None else entry.methods
        for method in dict.fromkeys((compare.COT, *methods)):
            try:
                compare.workloads([bench.entrant(method)], bench.task, bench.examples, dev=bench.dev)
            except InputError as error:
                self.skip(bench.name, method, str(error))
            else:
                bench.methods.append(method)
        matched = self.study.equal_tokens and {compare.AUTO, compare.SELF_CONSISTENCY} <= set(bench.methods)
        part = Part(bench, [], entry.hard, matched)
        for name in dict.fromkeys(self.study.analyses if entry.analyses is None else entry.analyses):
            if reason := ANALYSES[name].why_not(bench):
                self.skip(bench.name, name, reason)
            else:
                part.analyses.append(name)
        if overlap := Split(tuple(bench.dev), tuple(bench.examples)).overlap:
            part.note(f"{overlap:,} of the questions are in the dev set too, which flatters what is fitted.")
        return part


def _entries(study: Study) -> Iterator[DataEntry]:
    """Each file of BBH is a set of its own, since each has its own plan and its own type of answer."""
    for entry in study.data:
        if entry.source == "bbh":
            yield from (entry.model_copy(update={"source": each.name}) for each in BBH.values())
        else:
            yield entry
