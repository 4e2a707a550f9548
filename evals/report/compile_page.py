"""The page of a compile, and the shorter one that its program file alone supports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from manyways.core.cells import GradedRow
from manyways.core.intervals import PairedGain
from manyways.core.task import Example
from manyways.evals.metrics import SCORE_NAMES, price_ratio, score_heading
from manyways.evals.report.figures import MOST_CLASSES_ON_A_PAGE, breakdown_tables
from manyways.evals.report.file import BRIEF, subject_of
from manyways.evals.report.grades import decision_on, recall, seen_in, unseen_evaluation
from manyways.evals.report.plans import revisions
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.evals.report.search_charts import (
    NAMES,
    front_chart,
    heat_tiles,
    measured_front,
    metric_of,
)
from manyways.evals.report.wording import name_of
from manyways.optimizers.compiler import Compiled
from manyways.optimizers.fitting.results import Trial
from manyways.programs.asking.questions import whole_text
from manyways.programs.spec import BEST_MODEL, COT, PROGRAM, SELF_CONSISTENCY, Evidence, Measured, ProgramSpec

_RIVALS = {BEST_MODEL: "the best single model", COT: "chain of thought", SELF_CONSISTENCY: "Self-Consistency"}
_CHEAPER, _DEARER = 0.9, 1.25
"""Between these multiples, two prices count as equal."""


def compile_page(compiled: Compiled) -> str:
    """Build the page from the replies that the compile already holds."""
    spec, fit = compiled.spec, compiled.fit
    rivals = spec.evidence.methods[1:] if spec.evidence else ()
    unseen = _question_set("Unseen questions", spec, compiled.split.unseen, compiled.unseen_rows, rivals)
    dev = _question_set("Dev questions", spec, compiled.split.dev, compiled.dev_rows, ())
    return _page(
        spec,
        subject=subject_of(spec.to_json().encode(errors="backslashreplace")),
        compiled=compiled,
        trials=fit.trials if fit else (),
        tiles=heat_tiles(fit.grid) if fit and fit.grid else [],
        breakdown=breakdown_tables(unseen_evaluation(compiled), MOST_CLASSES_ON_A_PAGE),
        question_sets=[questions for questions in (unseen, dev) if questions.lines],
        dev=dev,
    )


def program_page(spec: ProgramSpec) -> str:
    """Build the brief page from a program file, which holds no trial, question or reply."""
    return _page(spec, subject=BRIEF, compiled=None, dev=None)


def _page(spec: ProgramSpec, *, subject: str, trials: Sequence[Trial] = (), **values: object) -> str:
    front, unseen = measured_front(spec), spec.evidence.methods if spec.evidence else ()
    return render(
        "compile.html",
        subject=subject,
        spec=spec,
        headline=headline(spec),
        measure=SCORE_NAMES[metric_of(spec)],
        heading=score_heading(metric_of(spec)),
        front=front_chart(front, spec.policy, metric_of(spec), trials=trials, unseen=unseen),
        points=[(name_of(point), point) for point in front],
        plans=revisions(spec.ways),
        names=NAMES,
        rivals=_RIVALS,
        **values,
    )


class Headline(NamedTuple):
    tone: Literal["good", "plain", "bad"]
    words: str


def headline(spec: ProgramSpec) -> Headline:
    """Say in a few words whether the compile paid off. Only a gain beyond chance counts."""
    evidence = spec.evidence
    if evidence is None or not evidence.methods or not evidence.methods[0].accuracy.n:
        return Headline(
            "plain", "Not checked on unseen questions" if spec.labelled else "Built without labels"
        )
    if not evidence.sound:
        return Headline("bad", "Not a fair check: most calls failed")
    if evidence.overlap:
        return Headline("bad", "Not a fair check: some test questions were seen")
    if spec.policy.ways == (COT,):
        return Headline("plain", "The program is plain chain of thought")
    if COT not in evidence.gains:
        return Headline("plain", "Not compared with a baseline")
    return _against_rivals(evidence)


def _against_rivals(evidence: Evidence) -> Headline:
    program, *rivals = evidence.methods
    prices = {r.name: price_ratio([program.cost, r.cost], [program.tokens, r.tokens]) for r in rivals}
    signs = {name: _sign(evidence.gains[name]) for name in _RIVALS if name in evidence.gains}

    def at_price(name: str) -> str:
        return ", at {:.2g} times the {}".format(*prices[name])

    if losses := [name for name, sign in signs.items() if sign < 0]:
        if no_dearer := [name for name in losses if prices[name][0] >= _CHEAPER]:
            return Headline("bad", f"Did not pay off: worse than {_RIVALS[no_dearer[0]]}")
        return Headline("plain", f"Worse than {_RIVALS[losses[0]]}{at_price(losses[0])}")
    if level := [name for name in (BEST_MODEL, COT) if signs.get(name) == 0]:
        rival, ratio = _RIVALS[level[0]], prices[level[0]][0]
        if ratio < _CHEAPER:
            return Headline("plain", f"No clear gain or loss against {rival}{at_price(level[0])}")
        return Headline("plain", f"No clear gain over {rival}{at_price(level[0]) * (ratio > _DEARER)}")
    # Samples of a cheap model can match any price, so they must not excuse that of a ladder.
    dearest = BEST_MODEL if BEST_MODEL in signs else min(signs, key=prices.__getitem__)
    if prices[dearest][0] > _DEARER:
        return Headline("plain", f"Beat {_RIVALS[dearest]}{at_price(dearest)}")
    if signs.get(SELF_CONSISTENCY) == 0:
        return Headline("good", "Beat chain of thought, but not clearly Self-Consistency")
    return Headline("good", "Paid off: beat every rival, and cost no more than the dearest")


def _sign(paired: PairedGain) -> int:
    """Return the sign of a gain, or 0 if it could be chance."""
    return 0 if paired.p_value >= 0.05 else 1 if paired.gain.value > 0 else -1


def _question_set(
    title: str,
    spec: ProgramSpec,
    examples: Sequence[Example],
    rows: Sequence[GradedRow],
    rivals: Sequence[Measured],
) -> QuestionSet:
    lines = (_shown(spec, example, row, rivals) for example, row in zip(examples, rows, strict=False))
    return QuestionSet(title, [line for line in lines if line.replies], (NAMES[PROGRAM],))


def _shown(spec: ProgramSpec, example: Example, row: GradedRow, rivals: Sequence[Measured]) -> ShownQuestion:
    seen = seen_in(row)
    # Cells arrive in any order, and the same compile should give the same page. Sample 9 comes before 10.
    others = sorted(seen.cells, key=lambda name: (len(name), name))
    order = dict.fromkeys([*spec.policy.ways, *(way.name for way in spec.ways), *others])
    replies = {
        way: ShownAnswer.of_cell(cell, recall(row.grade, cell))
        for way in order
        if (cell := seen.cells.get(way))
    }
    finals = {NAMES[PROGRAM]: ShownAnswer("unasked")}
    if decision := decision_on(spec, seen):
        finals[NAMES[PROGRAM]] = ShownAnswer.of_decision(
            decision, recall(row.grade, decision.cell) if decision.cell else None
        )
    for rival in rivals:
        grade = rival.outcomes.get(row.id)
        finals[NAMES[rival.name]] = ShownAnswer("failed") if grade is None else ShownAnswer.graded(grade)
        # A refit whose own cot differs from the baseline calls the baseline plain.
        if rival.name == COT and (reply := replies.get(f"plain {COT}") or replies.get(COT)):
            finals[NAMES[COT]] = reply
    return ShownQuestion(example.id, whole_text(spec.task, example.question), example.answer, finals, replies)
