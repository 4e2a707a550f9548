"""The page of a compile, and the shorter one that its program file alone supports."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from manyways.core.text import counted
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report.file import BRIEF, subject_of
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
from manyways.evals.report.tables import breakdown_tables
from manyways.evals.report.wording import name_of
from manyways.evals.table import Row, Table
from manyways.evals.verdict import BASELINES, COT, PROGRAM, SELF_CONSISTENCY, headline
from manyways.optimizers.compiler import Compiled
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.evidence import Evidence
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.base import replay
from manyways.programs.policies.point import Point
from manyways.programs.task.inputs import whole_text


def compile_page(compiled: Compiled) -> str:
    """Build the page from the replies that the compile already holds."""
    spec, fit = compiled.spec, compiled.fit
    results = compiled.comparison.evaluations if compiled.comparison else {}
    unseen = _question_set("Unseen questions", spec, compiled.test, results)
    dev = _question_set("Dev questions", spec, compiled.dev, {})
    return _page(
        spec,
        subject=subject_of(spec.to_json().encode(errors="backslashreplace")),
        compiled=compiled,
        trials=fit.trials if fit else (),
        tiles=heat_tiles(fit.grid) if fit and fit.grid else [],
        breakdown=breakdown_tables(compiled.evaluation, 200),
        question_sets=[questions for questions in (unseen, dev) if questions.lines],
        dev=dev,
    )


def program_page(spec: ProgramSpec) -> str:
    """Build the brief page from a program file, which holds no trial, question or reply."""
    evidence = spec.evidence and _without_false_vote(spec.evidence)
    return _page(spec.model_copy(update={"evidence": evidence}), subject=BRIEF, compiled=None, dev=None)


def _without_false_vote(evidence: Evidence) -> Evidence:
    """Rename what an older release called Self-Consistency, where it had too few samples to be a vote."""
    vote = next((each for each in evidence.methods if each.name == SELF_CONSISTENCY), None)
    if evidence.fingerprint or not vote or round(vote.calls) >= FEWEST_SAMPLES:
        return evidence
    name = f"{counted(round(vote.calls), 'sample')} of chain of thought"
    renamed = {
        "methods": tuple(m.model_copy(update={"name": name}) if m is vote else m for m in evidence.methods),
        "gains": {name if key == vote.name else key: gain for key, gain in evidence.gains.items()},
        "verdict": re.sub(r"Self-Consistency( at equal \w+)?", name, evidence.verdict),
    }
    return evidence.model_copy(update=renamed)


def _page(spec: ProgramSpec, *, subject: str, trials: Sequence[Point] = (), **values: object) -> str:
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
        plans=revisions(spec.prompts),
        names=NAMES,
        rivals=BASELINES,
        **values,
    )


def _question_set(
    title: str, spec: ProgramSpec, table: Table | None, results: Mapping[str, Evaluation]
) -> QuestionSet:
    lines = (
        _shown(spec, row, {name: result.outcomes[place] for name, result in results.items()})
        for place, row in enumerate(table.rows if table else ())
    )
    return QuestionSet(title, [line for line in lines if line.replies], (NAMES[PROGRAM],))


def _shown(spec: ProgramSpec, row: Row, outcomes: Mapping[str, Outcome]) -> ShownQuestion:
    # Cells arrive in any order, and the same compile should give the same page. Sample 9 comes before 10.
    others = sorted(row.cells, key=lambda name: (len(name), name))
    order = dict.fromkeys([*spec.policy.ways, *(way.name for way in spec.ways), *others])
    cells = {way: row.cells[way] for way in order if way in row.cells}
    replies = {way: ShownAnswer.of_cell(cell, row.known_grade(cell)) for way, cell in cells.items()}
    finals = {NAMES[name]: ShownAnswer.of_decision(o.decision, o.grade) for name, o in outcomes.items()}
    if COT in outcomes:
        finals[NAMES[COT]] = replies[next(iter(outcomes[COT].decision.responses.cells))]
    finals = finals or {NAMES[PROGRAM]: _replayed(spec, replace(row, cells=cells))}
    example = row.example
    return ShownQuestion(example.id, whole_text(spec.task, example.question), example.answer, finals, replies)


def _replayed(spec: ProgramSpec, row: Row) -> ShownAnswer:
    """Show the program's answer to a dev question, unless it wants a reply that was never paid for."""
    try:
        decision = replay(spec.policy, row.with_shared_ratings().responses).abstain_below(spec.min_confidence)
    except KeyError:
        return ShownAnswer("unasked")
    return ShownAnswer.of_decision(decision, row.known_grade(decision.cell) if decision.cell else None)
