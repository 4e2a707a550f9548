"""Running a study one step at a time, so that a stop keeps the steps before it."""

from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import CapReached, InputError, ManywaysError
from manyways.evals.analyses import hard
from manyways.evals.analyses.registry import ANALYSES
from manyways.evals.compare import COT, SELF_CONSISTENCY
from manyways.evals.studies.folder import SUBSET, path_of, write_artifacts, write_results
from manyways.evals.studies.parts import Agenda, Part
from manyways.evals.studies.results import Results, results_of
from manyways.programs.asking.reasoner import TRUNCATION_ADVICE

_PICKING = "picking hard questions"
_UNDER_WAY = "The study had not ended when this was written."


@dataclass(frozen=True, slots=True)
class _Step:
    part: Part
    name: str
    work: Callable[[], Coroutine[Any, Any, None]]


class _NothingToStudy(ManywaysError):
    """A set turns out to have no question that can be scored."""


def run_study(agenda: Agenda, folder: Path, on_step: Callable[[str], None] = lambda label: None) -> Results:
    """Write the results to `folder` as they come. A cap ends the run, and is named in the results."""
    engine, stopped = agenda.roles.engine, None
    write_results(results_of(agenda, _UNDER_WAY), folder)  # marks the folder as a study's
    try:
        for step in _steps(agenda, folder):
            on_step(f"{step.part.bench.name}: {step.name}")
            before = engine.spent
            _take(step, agenda)
            # While a resumed study catches up, the folder holds more than it does.
            if engine.spent != before:
                write_results(results_of(agenda, _UNDER_WAY), folder)
    except CapReached as cap:
        stopped = str(cap)
    results = results_of(agenda, stopped)
    write_results(results, folder)
    if not (results.sections or stopped):
        raise ManywaysError(f"No data set gave a result. {agenda.skipped[-1].reason}")
    for part in agenda.parts:
        write_artifacts(part, folder)
    return results


def _steps(agenda: Agenda, folder: Path) -> Iterator[_Step]:
    """Every set's methods come before any analysis, since they matter most under a cap."""
    for part in agenda.parts:
        yield from takewhile(lambda step: step.part.bench.examples, _method_steps(part, folder))
    for part in (part for part in agenda.parts if part.bench.runs):
        names = (name for name in part.analyses if ANALYSES[name].of_set)
        yield from (_Step(part, name, partial(_analyse, part, name)) for name in names)


def _method_steps(part: Part, folder: Path) -> Iterator[_Step]:
    if part.hard:
        yield _Step(part, _PICKING, partial(_keep_hardest, part, part.hard, folder))
    for method in part.bench.methods:
        yield _Step(part, method, partial(_run_method, part, method))
    if part.equal_tokens:
        yield _Step(part, f"{SELF_CONSISTENCY} at equal tokens", part.bench.match_tokens)


def _take(step: _Step, agenda: Agenda) -> None:
    bench = step.part.bench
    try:
        with dspy.context(trace=None):
            agenda.roles.engine.run(step.work())
    except _NothingToStudy as reason:
        bench.examples, bench.runs = (), {}
        agenda.skip(bench.name, None, str(reason))
    except InputError as error:
        if step.name in (_PICKING, COT):  # every later step rests on these
            raise
        agenda.skip(bench.name, step.name, str(error))


async def _keep_hardest(part: Part, count: int, folder: Path) -> None:
    bench, pool = part.bench, len(part.bench.examples)
    await bench.keep_hardest(count)
    if not bench.examples:
        raise _NothingToStudy(f"None of its {pool:,} questions got a wrong reply, so none is hard.")
    path = path_of(part, SUBSET, folder)
    hard.write_subset(bench.examples, path)
    part.note(f"{len(bench.examples):,} of {pool:,} questions, kept in {path.name}. {hard.CAVEAT}")


async def _run_method(part: Part, method: str) -> None:
    await part.bench.run(method)
    result = part.bench.runs[method].entry.evaluation
    if method == COT and not result.scored:
        cause = next(iter(result.outcomes[0].decision.seen.cells.values())).text
        raise _NothingToStudy(f"Every question failed. {cause}")
    if result.failed:
        part.note(f"Failed calls leave {result.failed:,} question(s) out of the figures of {method}.")
    if truncated := result.replies["truncated"]:
        part.note(f"{truncated:,} of {result.replies.total():,} replies of {method} {TRUNCATION_ADVICE}")


async def _analyse(part: Part, name: str) -> None:
    analysis, bench = ANALYSES[name], part.bench
    tables = await analysis.of_set(bench) if analysis.of_set else []
    where = ", on the dev questions" * (analysis.reads_formats and bool(bench.dev))
    part.tables += [replace(table, title=table.title + where) for table in tables]
