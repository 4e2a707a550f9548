"""The page of a compile, and the shorter one that its program file alone supports."""

from collections.abc import Sequence

from manyways.core.cells import GradedRow
from manyways.core.intervals import Estimate
from manyways.core.task import Example
from manyways.evals.report.file import BRIEF, subject_of
from manyways.evals.report.grades import recall
from manyways.evals.report.plans import revisions
from manyways.evals.report.render import render
from manyways.evals.report.search_charts import NAMES, front_chart, measured_front, sweep
from manyways.evals.report.sheet import Answer, Line, Sheet
from manyways.evals.report.standing import standing
from manyways.optimizers.compiler import Compiled
from manyways.programs.asking.live import LiveRow
from manyways.programs.asking.questions import whole_text
from manyways.programs.policies.base import Seen, replay
from manyways.programs.spec import COT, PROGRAM, SELF_CONSISTENCY, Measured, ParamValue, ProgramSpec


def compile_page(compiled: Compiled) -> str:
    """Built from the replies that the compile already holds."""
    spec, trials = compiled.spec, compiled.fit.trials if compiled.fit else ()
    baselines = spec.evidence.methods[1:] if spec.evidence else ()
    unseen = _sheet("Unseen questions", spec, compiled.split.unseen, compiled.unseen_rows, baselines)
    dev = _sheet("Dev questions", spec, compiled.split.dev, compiled.dev_rows, ())
    return _page(
        spec,
        subject=subject_of(spec),
        compiled=compiled,
        front=front_chart(spec, trials),
        by_size=sweep("format_set_size", "Formats in use", spec, trials, {}),
        by_depth=sweep("refine_depth", "Refine depth", spec, trials, _plans_alone(spec, dev)),
        sheets=[sheet for sheet in (unseen, dev) if sheet.lines],
        dev=dev,
    )


def program_page(spec: ProgramSpec) -> str:
    """A program file holds no trial, question or reply."""
    return _page(spec, subject=BRIEF, compiled=None, front=front_chart(spec, ()), dev=None)


def _page(spec: ProgramSpec, *, subject: str, **values: object) -> str:
    return render(
        "compile.html",
        subject=subject,
        spec=spec,
        standing=standing(spec),
        points=measured_front(spec),
        plans=revisions(spec.ways),
        names=NAMES,
        **values,
    )


def _sheet(
    title: str,
    spec: ProgramSpec,
    examples: Sequence[Example],
    rows: Sequence[GradedRow],
    baselines: Sequence[Measured],
) -> Sheet:
    lines = (_line(spec, example, row, baselines) for example, row in zip(examples, rows, strict=False))
    return Sheet(title, [line for line in lines if line.replies], (NAMES[PROGRAM],))


def _line(spec: ProgramSpec, example: Example, row: GradedRow, baselines: Sequence[Measured]) -> Line:
    seen = _as_searched(row.row) if isinstance(row.row, LiveRow) else Seen()
    # Cells arrive in any order, and the same compile should give the same page.
    order = dict.fromkeys(
        [*spec.policy.ways, *(way.name for way in spec.ways), *sorted(seen.cells, key=_natural)]
    )
    replies = {
        way: Answer.of_cell(cell, recall(row.grade, cell)) for way in order if (cell := seen.cells.get(way))
    }
    try:
        finals = {NAMES[PROGRAM]: Answer.of_decision(replay(spec.policy, seen), replies)}
    except KeyError:  # the search never paid for a reply or a rating that the program wants here
        finals = {NAMES[PROGRAM]: Answer("unasked")}
    for baseline in baselines:
        if baseline.name == COT:
            finals[NAMES[COT]] = replies[COT]
        elif (right := baseline.outcomes.get(row.id)) is None:
            finals[NAMES[SELF_CONSISTENCY]] = Answer("failed")
        else:
            finals[NAMES[SELF_CONSISTENCY]] = Answer("right" if right else "wrong")
    return Line(example.id, whole_text(spec.task, example.question), example.answer, finals, replies)


def _as_searched(row: LiveRow) -> Seen:
    """In the search, an answer's one rating stands in for its other replies."""
    rated = {row.cells[way].key: row.ratings[way] for way in sorted(row.ratings)}
    shared = {way: rated[cell.key] for way, cell in row.cells.items() if cell.key in rated}
    return Seen(row.cells, shared | row.ratings)


def _natural(name: str) -> tuple[int, str]:
    """Puts sample 9 before sample 10."""
    return len(name), name


def _plans_alone(spec: ProgramSpec, dev: Sheet) -> dict[ParamValue, Estimate]:
    """At each depth, the first chain's plan that was asked."""
    asked = [way for way in spec.ways if way.depth is not None and dev.accuracy_of(way.name).n]
    return {way.depth: dev.accuracy_of(way.name) for way in reversed(asked)}
