"""A study: compare the methods on each data set, then run the analyses. The reply store makes it resume."""

import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.core.files import write_atomically
from manyways.core.task import Example, Task
from manyways.data.classes import check_classes
from manyways.data.loading import Dataset, load
from manyways.data.options import DataOptions
from manyways.evals.comparison import AUTO, AUTO_EVOLVE, COT, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.experiments.analyses import by_name as analyses
from manyways.evals.experiments.compare import Entry, Experiment, at_equal_tokens, with_dev_labels
from manyways.evals.experiments.results import SUBSET, Results, Skip, sections_of, write_set_files
from manyways.evals.experiments.study_file import DataEntry, StudyFile
from manyways.evals.experiments.study_set import HARD_TRIES, StudySet, as_json_lines
from manyways.optimizers.estimate import Estimate
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import split
from manyways.programs.failures import Failures
from manyways.programs.lm.roles import Roles
from manyways.programs.task.outputs import TRUNCATION_ADVICE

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

    def load(self, settings: Mapping[str, CompileSettings], options: DataOptions, task_of: TaskOf) -> None:
        """Read every data set, and check every method and analysis. It makes no call."""
        # The analyses must send the same requests as the methods. `auto` chooses its own sizes.
        settings = {name: s if name == AUTO else s.resolved(self.roles) for name, s in settings.items()}
        for entry in self.file.data:
            methods = self.file.methods if entry.methods is None else entry.methods
            try:
                task, test, dev = _read(entry, options, task_of, for_auto=AUTO in methods)
            except ManywaysError as error:
                self._skip(entry.source, None, str(error))
                continue
            self.sets.append(data := StudySet(task, test, dev, self.roles, settings, entry.hard))
            self._choose(data, methods, self.file.analyses if entry.analyses is None else entry.analyses)
        if not self.sets:
            raise InputError(f"None of the study's data could be read. {self.skipped[0].reason}")
        stems = Counter(data.stem for data in self.sets)
        if twice := [data.name for data in self.sets if stems[data.stem] > 1]:
            raise InputError(f"The study has two sets called {twice[0]}. Remove one, or rename its file.")

    def run(self, folder: Path, on_step: Callable[[str], None]) -> Results:
        """Write the results to `folder` after each step, so that a stop at the budget keeps them."""
        engine, stopped = self.roles.engine, None
        self._write(folder, _UNFINISHED, [])  # marks the folder as a study's
        for data, name, work in self._steps(folder):
            on_step(f"{data.name}: {name}")
            before = engine.spent
            try:
                with dspy.context(trace=None):
                    engine.run(work())
            except CapReached as error:
                stopped = str(error)
                break
            except InputError as error:
                if name in (_PICKING, COT):  # every later step needs these
                    raise
                self._skip(data.name, name, str(error))
            if engine.spent != before:  # while a resumed study replays, the folder is ahead of it
                self._write(folder, _UNFINISHED, [data])
        return self._write(folder, stopped, self.sets)

    def results(self, stopped: str | None = None) -> Results:
        """Collect the results of the methods and analyses that have finished."""
        finished, model = [data for data in self.sets if data.results], self.roles.model
        settings = {
            method: data.settings[method].model_dump(mode="json", exclude_unset=True, exclude={"storage"})
            for data in finished
            for method in data.methods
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

    def _choose(self, data: StudySet, methods: Sequence[str], names: Sequence[str]) -> None:
        for method in dict.fromkeys((COT, *methods)):
            try:
                Experiment(data.task, data.test, [data.entry(method)], dev=data.dev).check()
                data.methods.append(method)
            except InputError as error:
                self._skip(data.name, method, str(error))
        for name in dict.fromkeys(names):
            if reason := analyses.why_not(name, data):
                self._skip(data.name, name, reason)
            else:
                data.analyses.append(name)

    def _steps(self, folder: Path) -> Iterator[tuple[StudySet, str, Callable[[], Coroutine[Any, Any, None]]]]:
        """Yield every set's methods before any analysis, since they matter most under a budget."""
        for data in self.sets:
            if data.hard:
                yield data, _PICKING, partial(self._keep_hardest, data, data.hard, folder)
            for method in sorted(data.methods, key=lambda name: name != AUTO):  # first, as in a comparison
                if data.test.examples:
                    yield data, method, partial(self._score, data, data.entry(method))
            if self.file.equal_tokens and {AUTO, SELF_CONSISTENCY} <= data.results.keys():
                yield data, f"{SELF_CONSISTENCY} at equal tokens", partial(self._match_tokens, data)
        for data in self.sets:
            for name in data.analyses:
                if data.results and name not in analyses.OF_BBH:
                    yield data, name, partial(self._analyse, data, name)

    async def _keep_hardest(self, data: StudySet, count: int, folder: Path) -> None:
        pool, path = len(data.test.examples), folder / f"{data.stem}{SUBSET}"
        await data.keep_hardest(count)
        if kept := data.test.examples:
            write_atomically(path, as_json_lines(kept))
            data.note(f"{len(kept):,} of {pool:,} questions, kept in {path.name}. {_HARD_CAVEAT}")
        else:
            self._skip(data.name, None, f"None of its {pool:,} questions got a wrong reply, so none is hard.")

    async def _score(self, data: StudySet, entry: Entry) -> None:
        results = data.results | {entry.label: await data.run(entry)}
        data.results = {label: results[label] for label in (*data.methods, *results) if label in results}
        found = results[entry.label].evaluation
        self.failures[f"{entry.label} on {data.name}"] = found.failures
        if entry.label == COT and found.failed == len(found.outcomes):
            data.test, data.results = replace(data.test, examples=()), {}
            self._skip(data.name, None, f"{found.failures}. {found.failures.cause}")
            return
        if found.failed:
            data.note(found.failures.effect(entry.label))
        if truncated := found.replies["truncated"]:
            data.note(
                f"{truncated:,} of {found.replies.total():,} replies of {entry.label} {TRUNCATION_ADVICE}"
            )

    async def _match_tokens(self, data: StudySet) -> None:
        usual, auto = data.results[SELF_CONSISTENCY], data.results[AUTO]
        if matched := at_equal_tokens(data.entry(SELF_CONSISTENCY), usual, [auto]):
            await self._score(data, matched)

    async def _analyse(self, data: StudySet, name: str) -> None:
        if name in analyses.OF_METHODS:
            data.tables.append(await analyses.of_methods(name, data, self.file.seeds))
        else:
            where = ", on the dev questions" if data.dev else ""
            tables = await analyses.of_formats(name, data, self.file.repeats)
            data.tables += [replace(table, title=table.title + where) for table in tables]

    def _estimate(self, data: StudySet) -> Estimate:
        def once(method: str, questions: int | None = data.hard) -> Estimate:
            test = replace(data.test, examples=data.test.examples[:questions])
            return replace(data.experiment(data.entry(method)), test=test).estimate()

        methods = [*data.methods, *(FORMAT_ADAPTER for name in data.analyses if name in analyses.OF_FORMATS)]
        total = sum((once(method).named(method) for method in dict.fromkeys(methods)), Estimate())
        if data.hard:
            total += (once(COT, None) * HARD_TRIES).named(_PICKING)
        # These analyses cost about as much as running some methods again. The others read stored replies.
        reruns = {
            "no-rewrite": {FORMAT_ADAPTER: 1},
            "repeated-sampling": {COT: 4 * self.file.repeats},
            "seeds": {method: self.file.seeds - 1 for method in data.methods if method in analyses.SEEDED},
            "refine-depth": {AUTO_EVOLVE: data.settings[AUTO_EVOLVE].max_depth},
            "teacher-on-student": {AUTO_EVOLVE: 1},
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


def _read(
    entry: DataEntry, given: DataOptions, task_of: TaskOf, *, for_auto: bool
) -> tuple[Task, Dataset, Sequence[Example]]:
    """Return an entry's task, its test set and its dev set."""

    def read(source: str, limit: int | None, options: DataOptions) -> Dataset:
        return load(source, replace(options, limit=min(filter(None, (limit, given.limit)), default=None)))

    test = read(entry.source, entry.limit, replace(given, answer_type=entry.answer_type))
    alike = replace(given, answer_type=test.answer_type).with_saved_columns(test.roles.to_save())
    dev = read(entry.dev, entry.dev_limit, alike) if entry.dev else None
    task, fitting = task_of(with_dev_labels(test, dev), entry.task), dev.examples if dev else ()
    if dev and for_auto:
        check_classes(task, dev, test)
        not_in_test = set(map(id, split(fitting, test.examples, share=0, seed=0).dev))
        fitting = tuple(example for example in fitting if id(example) in not_in_test)
    name = Path(test.name).name if Path(test.name).is_file() else test.name
    return task, replace(test, name=name + " (hard)" * bool(entry.hard)), fitting
