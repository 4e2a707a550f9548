"""A study: compare the methods on each data set, then run the analyses. The reply store makes it resume."""

import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.core.files import write_atomically
from manyways.core.task import Task
from manyways.data.loading import Dataset, load
from manyways.data.options import DataOptions
from manyways.evals.comparison import AUTO, AUTO_EVOLVE, COT, FITTED, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.experiments.compare import Entry, dev_for_auto, with_dev_labels
from manyways.evals.experiments.results import SUBSET, Results, Skip, sections_of, write_set_files
from manyways.evals.experiments.study_file import DataEntry, StudyFile
from manyways.evals.experiments.study_set import (
    HARD_TRIES,
    OF_BBH,
    OF_FORMATS,
    SEEDED,
    SIZE_BY_DEPTH,
    StudySet,
    as_json_lines,
)
from manyways.optimizers.estimate import Estimate
from manyways.optimizers.settings import CompileSettings
from manyways.programs.failures import Failures
from manyways.programs.lm.roles import Roles

logger = logging.getLogger(__name__)

TaskOf = Callable[[Dataset, str | None], Task]

_PICKING = "picking hard questions"
_UNFINISHED = "The study had not ended when this was written."
_HARD_CAVEAT = (
    "These questions were picked because chain of thought got them wrong, so another sample or another "
    "prompt gains on them by chance alone. Gains here do not carry over to the whole set."
)


@dataclass
class Study:
    """A study file on some models. What cannot be read, or does not apply, is skipped and listed."""

    file: StudyFile
    roles: Roles
    sets: list[StudySet] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    failures: dict[str, Failures] = field(default_factory=dict)
    """Those of every method that ran, even on a set that was then skipped."""

    def load(self, overrides: Mapping[str, str], options: DataOptions, task_of: TaskOf) -> None:
        """Read every data set, and check every method and analysis. It makes no call."""
        given = self.file.settings_by_method(options.seed, overrides)
        # The analyses must send the same requests as the methods. `auto` chooses its own sizes.
        settings = {name: s if name == AUTO else s.resolved(self.roles) for name, s in given.items()}
        for entry in self.file.data:
            try:
                self._add_set(entry, settings, options, task_of)
            except ManywaysError as error:
                self._skip(entry.source, None, str(error))
        if not self.sets:
            raise InputError(f"None of the study's data could be read. {self.skipped[0].reason}")
        stems = Counter(data.stem for data in self.sets)
        if twice := [data.name for data in self.sets if stems[data.stem] > 1]:
            raise InputError(f"The study has two sets called {twice[0]}. Give one another `name`.")

    def run(self, folder: Path, on_step: Callable[[str], None]) -> Results:
        """Write the results to `folder` after each step, so that a stop at the budget keeps them."""
        self._write(folder, _UNFINISHED, [])  # marks the folder as a study's
        for data, name, work in self._steps(folder):
            on_step(f"{data.name}: {name}")
            before = self.roles.engine.spent
            try:
                with dspy.context(trace=None):
                    self.roles.engine.run(work)
            except CapReached as error:
                return self._write(folder, str(error), self.sets)
            except InputError as error:
                if name in (_PICKING, COT):  # every later step needs these
                    raise
                self._skip(data.name, name, str(error))
            if self.roles.engine.spent != before:  # while a resumed study replays, the folder is ahead of it
                self._write(folder, _UNFINISHED, [data])
        return self._write(folder, None, self.sets)

    def results(self, stopped: str | None = None) -> Results:
        """Collect the results of the methods and analyses that have finished."""
        finished, model = [data for data in self.sets if data.results], self.roles.model
        settings = {
            method: data.settings[method].model_dump(mode="json", exclude_unset=True, exclude={"storage"})
            for data in finished
            for method in (entry.name for entry in data.entries)
        }
        return Results(
            study=self.file.name,
            model=model().name,
            teacher=model("teacher").name,
            judge=model("judge").name,
            seed=self.roles.engine.seed,
            about=self.file.about,
            settings=settings,
            stopped=stopped,
            skipped=self.skipped,
            sections=sections_of(finished),
        )

    def estimate(self) -> Estimate:
        """Estimate the whole study's new spending, with no call."""
        return sum(map(self._estimate, self.sets), Estimate())

    def _add_set(
        self, entry: DataEntry, settings: Mapping[str, CompileSettings], given: DataOptions, task_of: TaskOf
    ) -> None:
        """Read a data set, and choose the methods and analyses that apply to it."""

        def read(source: str, limit: int | None, options: DataOptions, skip: int = 0) -> Dataset:
            most = min(filter(None, (limit, given.limit)), default=None)
            found = load(source, replace(options, limit=most and skip + most))
            if skip >= len(found.examples):
                raise InputError(f"{source} has only {len(found.examples):,} questions. Lower `skip`.")
            return replace(found, examples=found.examples[skip:])

        methods = self.file.methods if entry.methods is None else entry.methods
        test = read(entry.source, entry.limit, replace(given, answer_type=entry.answer_type), entry.skip)
        alike = replace(given, answer_type=test.answer_type).with_saved_columns(test.roles.to_save())
        dev = read(entry.dev, entry.dev_limit, alike) if entry.dev else None
        task, metric = task_of(with_dev_labels(test, dev), entry.task), settings[COT].metric
        data = StudySet(task, test, [], metric, roles=self.roles, settings=settings, seed=given.seed)
        data.max_set_up_tokens = entry.max_set_up_tokens or self.file.max_set_up_tokens
        if dev:
            data.dev = dev_for_auto(task, dev, test) if set(FITTED) & set(methods) else dev.examples
        name = entry.name or (Path(test.name).name if Path(test.name).is_file() else test.name)
        data.test, data.hard = replace(test, name=name + " (hard)" * bool(entry.hard)), entry.hard
        for method in map(data.entry, dict.fromkeys((COT, *methods))):
            try:
                replace(data, entries=[method]).check()
                data.entries.append(method)
            except InputError as error:
                self._skip(data.name, method.name, str(error))
        for analysis in dict.fromkeys(self.file.analyses if entry.analyses is None else entry.analyses):
            if reason := data.why_not(analysis):
                self._skip(data.name, analysis, reason)
            else:
                data.analyses.append(analysis)
        self.sets.append(data)

    def _steps(self, folder: Path) -> Iterator[tuple[StudySet, str, Coroutine[Any, Any, None]]]:
        """Yield every set's methods before any analysis, since they matter most under a budget."""
        for data in self.sets:
            if data.hard:
                yield data, _PICKING, self._keep_hardest(data, folder)
            for entry in sorted(data.entries, key=lambda each: each.name != AUTO):  # first, as in `compare`
                if data.test.examples:
                    yield data, entry.label, self._score(data, entry)
            is_paired = self.file.equal_tokens and {AUTO, SELF_CONSISTENCY} <= data.results.keys()
            if is_paired and (equal := data.add_at_equal_tokens(SELF_CONSISTENCY, [data.results[AUTO]])):
                yield data, equal.label, self._score(data, equal)
            if data.results and SIZE_BY_DEPTH in data.analyses:
                yield data, SIZE_BY_DEPTH, data.analyse(SIZE_BY_DEPTH, self.file.seeds, self.file.repeats)
        for data in self.sets:
            for name in data.analyses:
                if data.results and name not in (*OF_BBH, SIZE_BY_DEPTH):
                    yield data, name, data.analyse(name, self.file.seeds, self.file.repeats)

    async def _keep_hardest(self, data: StudySet, folder: Path) -> None:
        pool, path = len(data.test.examples), folder / f"{data.stem}{SUBSET}"
        await data.keep_hardest()
        if kept := data.test.examples:
            write_atomically(path, as_json_lines(kept))
            data.note(f"{len(kept):,} of {pool:,} questions, kept in {path.name}. {_HARD_CAVEAT}")
        else:
            self._skip(data.name, None, f"None of its {pool:,} questions got a wrong reply, so none is hard.")

    async def _score(self, data: StudySet, entry: Entry) -> None:
        data.results[entry.label] = await data.run_entry(entry)
        found = data.results[entry.label].evaluation
        self.failures[f"{entry.label} on {data.name}"] = found.failures
        if entry.label == COT and found.failed == len(found.outcomes):
            data.test, data.results, data.compiled = replace(data.test, examples=()), {}, None
            self._skip(data.name, None, f"{found.failures}. {found.failures.cause}")
            return
        data.note_failures(entry.label, found)

    def _estimate(self, data: StudySet) -> Estimate:
        def once(method: str, questions: int | None = data.hard) -> Estimate:
            test = replace(data.test, examples=data.test.examples[:questions])
            return replace(data, test=test, entries=[data.entry(method)]).estimate()

        listed = [entry.name for entry in data.entries]
        methods = [*listed, *(FORMAT_ADAPTER for name in data.analyses if name in OF_FORMATS)]
        total = sum((once(method).named(method) for method in dict.fromkeys(methods)), Estimate())
        if data.hard:
            total += (once(COT, None) * HARD_TRIES).named(_PICKING)
        # These analyses cost about as much as running some methods again. The others read stored replies.
        reruns = {
            "no-rewrite": {FORMAT_ADAPTER: 1},
            "repeated-sampling": {COT: 4 * self.file.repeats},
            "seeds": {method: self.file.seeds - 1 for method in listed if method in SEEDED},
            "refine-depth": {AUTO_EVOLVE: data.settings[AUTO_EVOLVE].max_depth},
            "teacher-on-student": {AUTO_EVOLVE: 1},
            SIZE_BY_DEPTH: {
                COT: data.settings[FORMAT_ADAPTER].formats or 1,
                AUTO_EVOLVE: (data.settings[AUTO_EVOLVE].max_depth or 0) + 1,
            },
        }
        for name in data.analyses:
            for method, times in reruns.get(name, {}).items():
                total += (once(method) * times).named(name)
        return total

    def _write(self, folder: Path, stopped: str | None, changed: Sequence[StudySet]) -> Results:
        results = self.results(stopped)
        results.write(folder, {data.name: data.evaluations for data in self.sets})
        if not (results.sections or stopped):
            raise ManywaysError(f"No data set gave a result. {self.skipped[-1].reason}")
        for data in changed:
            write_set_files(data, folder)
        return results

    def _skip(self, data: str, what: str | None, reason: str) -> None:
        # The notice names no set, so that it is shown once for a method that is skipped on all 27 of BBH's.
        logger.warning("%s is skipped%s. %s", what or data, " where it does not apply" * bool(what), reason)
        self.skipped.append(Skip(data, what, reason))
