"""The page of a compile, and the shorter one that its program file alone supports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from manyways.core.cells import Cell, GradedRow, Grader
from manyways.core.intervals import Estimate, PairedGain
from manyways.core.task import Example
from manyways.evals.evaluate import Graders
from manyways.evals.report.file import BRIEF, subject_of
from manyways.evals.report.plans import revisions
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.evals.report.search_charts import NAMES, front_chart, measured_front, sweep
from manyways.optimizers.compiler import Compiled
from manyways.programs.asking.live import LiveRow
from manyways.programs.asking.outputs import gold_grader
from manyways.programs.asking.questions import whole_text
from manyways.programs.policies.base import Seen, replay
from manyways.programs.spec import COT, PROGRAM, SELF_CONSISTENCY, Measured, ParamValue, ProgramSpec

_CHEAPER = 0.9


def compile_page(compiled: Compiled) -> str:
    """Build the page from the replies that the compile already holds."""
    spec, trials = compiled.spec, compiled.fit.trials if compiled.fit else ()
    baselines = spec.evidence.methods[1:] if spec.evidence else ()
    unseen = _question_set("Unseen questions", spec, compiled.split.unseen, compiled.unseen_rows, baselines)
    dev = _question_set("Dev questions", spec, compiled.split.dev, compiled.dev_rows, ())
    return _page(
        spec,
        subject=subject_of(spec.to_json().encode(errors="backslashreplace")),
        compiled=compiled,
        front=front_chart(spec, trials),
        by_size=sweep("format_set_size", "Formats in use", spec, trials, {}),
        by_depth=sweep("refine_depth", "Refine depth", spec, trials, _plans_alone(spec, dev)),
        question_sets=[questions for questions in (unseen, dev) if questions.lines],
        dev=dev,
    )


def program_page(spec: ProgramSpec) -> str:
    """Build the brief page from a program file, which holds no trial, question or reply."""
    return _page(spec, subject=BRIEF, compiled=None, front=front_chart(spec, ()), dev=None)


def _page(spec: ProgramSpec, *, subject: str, **values: object) -> str:
    return render(
        "compile.html",
        subject=subject,
        spec=spec,
        headline=headline(spec),
        points=measured_front(spec),
        plans=revisions(spec.ways),
        names=NAMES,
        **values,
    )


def _question_set(
    title: str,
    spec: ProgramSpec,
    examples: Sequence[Example],
    rows: Sequence[GradedRow],
    baselines: Sequence[Measured],
) -> QuestionSet:
    lines = (_line(spec, example, row, baselines) for example, row in zip(examples, rows, strict=False))
    return QuestionSet(title, [line for line in lines if line.replies], (NAMES[PROGRAM],))


def _line(
    spec: ProgramSpec, example: Example, row: GradedRow, baselines: Sequence[Measured]
) -> ShownQuestion:
    seen = _as_searched(row.row) if isinstance(row.row, LiveRow) else Seen()
    # Cells arrive in any order, and the same compile should give the same page.
    order = dict.fromkeys(
        [*spec.policy.ways, *(way.name for way in spec.ways), *sorted(seen.cells, key=_natural)]
    )
    replies = {
        way: ShownAnswer.of_cell(cell, _recall(row.grade, cell))
        for way in order
        if (cell := seen.cells.get(way))
    }
    try:
        finals = {NAMES[PROGRAM]: ShownAnswer.of_decision(replay(spec.policy, seen), replies)}
    except KeyError:  # the search never paid for a reply or a rating that the program wants here
        finals = {NAMES[PROGRAM]: ShownAnswer("unasked")}
    for baseline in baselines:
        if baseline.name == COT:
            finals[NAMES[COT]] = replies[COT]
        elif (right := baseline.outcomes.get(row.id)) is None:
            finals[NAMES[SELF_CONSISTENCY]] = ShownAnswer("failed")
        else:
            finals[NAMES[SELF_CONSISTENCY]] = ShownAnswer("right" if right else "wrong")
    return ShownQuestion(example.id, whole_text(spec.task, example.question), example.answer, finals, replies)


def _as_searched(row: LiveRow) -> Seen:
    """Return a row's cells with each answer's one rating shared by its replies, as in the search."""
    rated = {row.cells[way].key: row.ratings[way] for way in sorted(row.ratings)}
    shared = {way: rated[cell.key] for way, cell in row.cells.items() if cell.key in rated}
    return Seen(row.cells, shared | row.ratings)


def _natural(name: str) -> tuple[int, str]:
    """Sort sample 9 before sample 10."""
    return len(name), name


def _plans_alone(spec: ProgramSpec, dev: QuestionSet) -> dict[ParamValue, Estimate]:
    """At each depth, the first chain's plan that was asked."""
    asked = [way for way in spec.ways if way.depth is not None and dev.accuracy_of(way.name).n]
    return {way.depth: dev.accuracy_of(way.name) for way in reversed(asked)}


class Headline(NamedTuple):
    tone: Literal["good", "plain", "bad"]
    words: str


def headline(spec: ProgramSpec) -> Headline:
    """Say in a few words whether the compile paid off."""
    evidence = spec.evidence
    if evidence is None or not evidence.methods or not evidence.methods[0].accuracy.n:
        return Headline("plain", "Not checked on unseen questions")
    if evidence.overlap:
        return Headline("bad", "Not a fair check: some test questions were seen")
    if spec.policy.ways == (COT,):
        return Headline("plain", "The program is plain chain of thought")
    if COT not in evidence.gains:
        return Headline("plain", "Not compared with a baseline")
    over_cot, over_sampling = _sign(evidence.gains[COT]), _sign(evidence.gains.get(SELF_CONSISTENCY))
    if over_cot < 0:
        return Headline("bad", "Did not pay off: worse than chain of thought")
    if over_sampling < 0:
        return Headline("bad", "Did not pay off: worse than Self-Consistency")
    if over_cot == 0:
        tokens = {method.name: method.tokens for method in evidence.methods}
        saving = tokens.get(PROGRAM, 0) < _CHEAPER * tokens.get(COT, 0)
        return Headline("plain", "No clear gain over chain of thought" + ", but fewer tokens" * saving)
    if over_sampling > 0:
        return Headline("good", "Paid off: beat both baselines")
    if SELF_CONSISTENCY in evidence.gains:
        return Headline("good", "Beat chain of thought, but not clearly Self-Consistency")
    return Headline("good", "Beat chain of thought")


def _sign(paired: PairedGain | None) -> int:
    """Return the sign of a gain, or 0 if it could be chance."""
    if paired is None or paired.p_value >= 0.05:
        return 0
    return 1 if paired.wins > paired.losses else -1


class _Remembering:
    def __init__(self, grade: Grader) -> None:
        self._grade = grade
        self.given: dict[tuple[str | None, str], bool] = {}

    def __call__(self, cell: Cell) -> bool:
        right = self.given[cell.answer, cell.text] = bool(self._grade(cell))
        return right


def remembering(graders: Graders) -> Graders:
    """Wrap a user's metric to keep its grades, since it may be slow and the report never runs it."""
    return graders if graders is gold_grader else lambda task, example: _Remembering(graders(task, example))


def _recall(grade: Grader, cell: Cell) -> bool | None:
    """Return the cell's grade, or None if only a new run of the user's metric could tell."""
    return grade.given.get((cell.answer, cell.text)) if isinstance(grade, _Remembering) else grade(cell)
