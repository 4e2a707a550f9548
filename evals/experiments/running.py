"""Run a study one step at a time, so that a stop keeps the steps before it; or estimate its cost."""

from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.core.files import write_atomically
from manyways.core.task import Example
from manyways.evals.comparison import AUTO, AUTO_EVOLVE, COT, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.experiments import compare
from manyways.evals.experiments.analyses.registry import ANALYSES, SEEDED
from manyways.evals.experiments.experiment import HARD_TRIES, Experiment, as_json_lines
from manyways.evals.experiments.loading import LoadedStudy
from manyways.evals.experiments.results import (
    SUBSET,
    StudyResults,
    path_of,
    results_of,
    write_artifacts,
    write_results,
)
from manyways.optimizers.estimate import Estimate
from manyways.programs.failures import check_side_by_side
from manyways.programs.task.outputs import TRUNCATION_ADVICE

_PICKING = "picking hard questions"
_UNDER_WAY = "The study had not ended when this was written."
_HARD_CAVEAT = (
    "Questions picked because chain of thought got them wrong favour any second try: another sample or "
    "another prompt gains on them by chance alone. Gains here do not carry over to the whole set."
)


@dataclass(frozen=True, slots=True)
class _StudyStep:
    data: Experiment
    name: str
    work: Callable[[], Coroutine[Any, Any, None]]


class _NothingToStudy(ManywaysError):
    """A set turns out to have no question that can be scored."""


def run_study(
    loaded: LoadedStudy, folder: Path, on_step: Callable[[str], None] = lambda label: None
) -> StudyResults:
    """Write the results to `folder` as they come. A cap ends the run, and is named in the results."""
    engine, stopped = loaded.roles.engine, None
    write_results(results_of(loaded, _UNDER_WAY), folder)  # marks the folder as a study's
    try:
        for step in _steps(loaded, folder):
            on_step(f"{step.data.name}: {step.name}")
            before = engine.spent
            _run_step(step, loaded)
            # While a resumed study catches up, the folder holds more than it does.
            if engine.spent != before:
                write_results(results_of(loaded, _UNDER_WAY), folder)
                write_artifacts(step.data, folder)
    except CapReached as cap:
        stopped = str(cap)
    results = results_of(loaded, stopped)
    write_results(results, folder)
    if not (results.sections or stopped):
        raise ManywaysError(f"No data set gave a result. {loaded.skipped[-1].reason}")
    for data in loaded.experiments:
        write_artifacts(data, folder)
    return results


def check_failures(loaded: LoadedStudy) -> None:
    """Raise `ModelError` if failed calls leave the study without sound results."""
    runs = [(data, *each) for data in loaded.experiments for each in data.failures.items()]
    check_side_by_side({f"{method} on {data.name}": failures for data, method, failures in runs})


def _steps(loaded: LoadedStudy, folder: Path) -> Iterator[_StudyStep]:
    """Yield every set's methods before any analysis, since they matter most under a cap."""
    for data in loaded.experiments:
        yield from takewhile(lambda step: step.data.examples, _method_steps(data, folder))
    for data in (data for data in loaded.experiments if data.runs):
        names = (name for name in data.analyses if ANALYSES[name].of_set)
        yield from (_StudyStep(data, name, partial(_analyse, data, name)) for name in names)


def _method_steps(data: Experiment, folder: Path) -> Iterator[_StudyStep]:
    if data.hard:
        yield _StudyStep(data, _PICKING, partial(_keep_hardest, data, data.hard, folder))
    for method in sorted(data.methods, key=lambda name: name != AUTO):  # first, as in `compare`
        yield _StudyStep(data, method, partial(_run_method, data, method))
    if data.equal_tokens:
        yield _StudyStep(data, f"{SELF_CONSISTENCY} at equal tokens", data.match_tokens)


def _run_step(step: _StudyStep, loaded: LoadedStudy) -> None:
    data = step.data
    try:
        with dspy.context(trace=None):
            loaded.roles.engine.run(step.work())
    except _NothingToStudy as reason:
        data.examples, data.runs = (), {}
        loaded.skip(data.name, None, str(reason))
    except InputError as error:
        if step.name in (_PICKING, COT):  # every later step rests on these
            raise
        loaded.skip(data.name, step.name, str(error))


async def _keep_hardest(data: Experiment, count: int, folder: Path) -> None:
    pool = len(data.examples)
    await data.keep_hardest(count)
    if not data.examples:
        raise _NothingToStudy(f"None of its {pool:,} questions got a wrong reply, so none is hard.")
    path = path_of(data, SUBSET, folder)
    write_atomically(path, as_json_lines(data.examples))
    data.note(f"{len(data.examples):,} of {pool:,} questions, kept in {path.name}. {_HARD_CAVEAT}")


async def _run_method(data: Experiment, method: str) -> None:
    await data.run(method)
    result = data.runs[method].evaluation
    if method == COT and result.failed == len(result.outcomes):
        raise _NothingToStudy(f"{result.failures}. {result.failures.cause}")
    if result.failed:
        data.note(result.failures.effect(method))
    if truncated := result.replies["truncated"]:
        data.note(f"{truncated:,} of {result.replies.total():,} replies of {method} {TRUNCATION_ADVICE}")


async def _analyse(data: Experiment, name: str) -> None:
    analysis = ANALYSES[name]
    tables = await analysis.of_set(data) if analysis.of_set else []
    where = ", on the dev questions" * (analysis.reads_formats and bool(data.dev))
    data.tables += [replace(table, title=table.title + where) for table in tables]


def estimate_study(loaded: LoadedStudy) -> Estimate:
    """Estimate the whole study's new spending, with no model call."""
    return sum(map(_estimate, loaded.experiments), Estimate())


def _estimate(data: Experiment) -> Estimate:
    def once(method: str, examples: Sequence[Example] = data.examples[: data.hard]) -> Estimate:
        return compare.estimate([data.config(method)], data.task, examples, dev=data.seen())

    total = sum((once(method).named(method) for method in data.methods), Estimate())
    if data.hard:
        total += (once(COT, data.examples) * HARD_TRIES).named(_PICKING)
    if FORMAT_ADAPTER not in data.methods and any(ANALYSES[name].reads_formats for name in data.analyses):
        total += once(FORMAT_ADAPTER).named(FORMAT_ADAPTER)
    # These analyses cost about as much as running some methods again. The others read what is paid for.
    reruns = {
        "no-rewrite": [FORMAT_ADAPTER],
        "repeated-sampling": [COT] * 4 * data.repeats,
        "seeds": [method for method in data.methods if method in SEEDED] * (data.seeds - 1),
        "refine-depth": [AUTO_EVOLVE] * data.settings[AUTO_EVOLVE].max_depth,
        "teacher-on-student": [AUTO_EVOLVE],
    }
    for name in data.analyses:
        for method, times in Counter(reruns.get(name, ())).items():
            total += (once(method) * times).named(name)
    return total
