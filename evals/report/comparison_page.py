"""The page of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from manyways.core.intervals import Estimate, mean_grade
from manyways.evals.comparison import COT, PEERS, Comparison, MethodResult, ranked
from manyways.evals.metrics import score_heading
from manyways.evals.report import wording
from manyways.evals.report.chart import Chart, ChartPoint, Kind, category_axis, plot, price_axis_of
from manyways.evals.report.plans import revisions
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.evals.report.tables import auto_tables, breakdown_tables, set_up_line
from manyways.programs.failures import is_lost
from manyways.programs.policies.base import Responses, replay
from manyways.programs.policies.vote import Vote
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way


@dataclass(frozen=True, slots=True)
class _Curve:
    """Accuracy by the value of one parameter, from one entry's replies."""

    title: str
    accuracies: Mapping[str, Estimate]
    chart: Chart


def comparison_page(comparison: Comparison) -> str:
    entries = comparison.entries
    lines = [_line(comparison, place) for place in range(len(entries[0].evaluation.outcomes))]
    best_first = ranked(entries)
    return render(
        "comparison.html",
        subject="comparison",
        comparison=comparison,
        heading=score_heading(entries[0].evaluation.metric),
        leader=best_first[0] if best_first else None,
        breakdown=breakdown_tables(best_first[0].evaluation, 200) if best_first else [],
        front=_front_chart(best_first) if best_first else None,
        set_up=set_up_line(comparison),
        against_auto=auto_tables(comparison),
        curves=[curve for entry in best_first for curve in (_by_size(entry), _by_depth(entry)) if curve],
        question_sets=[QuestionSet("Questions", lines, tuple(entry.label for entry in entries))],
        peers=[(entry.label, entry.spec) for entry in entries if entry.spec and entry.spec.method in PEERS],
        programs=[
            (entry.label, entry.spec, revisions(entry.spec.prompts))
            for entry in entries
            if entry.spec and any(way.format or way.depth is not None for way in entry.spec.ways)
        ],
    )


def _line(comparison: Comparison, place: int) -> ShownQuestion:
    finals: dict[str, ShownAnswer] = {}
    replies: dict[str, ShownAnswer] = {}
    for entry in comparison.entries:
        outcome = entry.evaluation.outcomes[place]
        cells = outcome.decision.responses.cells
        own = {way: ShownAnswer.of_cell(cell, outcome.way_grades[way]) for way, cell in cells.items()}
        finals[entry.label] = ShownAnswer.of_decision(outcome.decision, outcome.grade)
        replies |= {way if way == entry.label else f"{way} ({entry.label})": own[way] for way in own}
    example = comparison.entries[0].evaluation.outcomes[place].example
    return ShownQuestion(
        example.id, whole_text(comparison.task, example.question), example.answer, finals, replies
    )


def _front_chart(best_first: Sequence[MethodResult]) -> Chart:
    results = [entry.evaluation for entry in best_first]
    prices, axis = price_axis_of([(each.cost_per_question, each.tokens_per_question) for each in results])
    data: list[ChartPoint] = []
    front: list[ChartPoint] = []
    for entry, price in zip(best_first, prices, strict=True):
        score = entry.evaluation.score
        kind: Kind = "baseline" if entry.name == COT else "program"
        tip = f"{entry.label}: {score.value:.1%} ({wording.interval(score)})"
        data.insert(0, ChartPoint(price, score.value, kind, tip, wording.shorten(entry.label, 36), score))
        if not front or price < front[-1].x:
            front.append(data[0])
    return plot(data, axis, line=front, measure=score_heading(results[0].metric))


def _by_size(entry: MethodResult) -> _Curve | None:
    formats = [way.name for way in _always_asked(entry) if way.format and not way.sample_of]
    accuracies = {str(size): _vote(entry, formats[:size]) for size in range(1, len(formats) + 1)}
    return _curve(f"{entry.label}: a vote of its first formats", "Formats", accuracies)


def _by_depth(entry: MethodResult) -> _Curve | None:
    plans = sorted((way.depth, way.name) for way in _always_asked(entry) if way.depth is not None)
    accuracies = {str(depth): _vote(entry, [name]) for depth, name in plans}
    return _curve(f"{entry.label}: its plan alone", "Refine depth", accuracies)


def _always_asked(entry: MethodResult) -> list[Way]:
    """Return the ways asked on every question. The others meet only the hard ones, which misleads."""
    # The curves are of accuracy, and a record's answer is assembled from several ways.
    plain = entry.evaluation.metric == "accuracy"
    ways, outcomes = entry.spec.ways_in_use if entry.spec and plain else [], entry.evaluation.outcomes
    return [way for way in ways if all(way.name in outcome.decision.responses.cells for outcome in outcomes)]


def _vote(entry: MethodResult, ways: Sequence[str]) -> Estimate:
    policy, grades = Vote(ways=tuple(ways)), []
    for outcome in entry.evaluation.outcomes:
        decision = replay(policy, Responses(outcome.decision.responses.cells))
        if not is_lost(decision):
            grades.append(outcome.way_grades.get(decision.pick.way or "", 0))
    return mean_grade(grades)


def _curve(title: str, axis: str, accuracies: Mapping[str, Estimate]) -> _Curve | None:
    known = {level: accuracy for level, accuracy in accuracies.items() if accuracy.n}
    data = [
        ChartPoint(place, accuracy.value, "program", f"{accuracy.value:.1%}", interval=accuracy)
        for place, accuracy in enumerate(known.values())
    ]
    return _Curve(title, known, plot(data, category_axis(list(known), axis), line=data)) if data else None
