"""The page of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from manyways.core.intervals import Estimate, wilson
from manyways.evals.compare import COT, Comparison, MethodResult
from manyways.evals.report import wording
from manyways.evals.report.chart import Chart, ChartPoint, category_axis, plot, price_axis
from manyways.evals.report.plans import revisions
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.programs.asking.questions import whole_text
from manyways.programs.policies.base import Seen, replay
from manyways.programs.policies.vote import Vote
from manyways.programs.way import Way

_MOST_NAMED_DOTS = 5


@dataclass(frozen=True, slots=True)
class _Curve:
    """Accuracy by the value of one parameter, from one entry's replies."""

    title: str
    accuracies: Mapping[str, Estimate]
    chart: Chart


def comparison_page(comparison: Comparison) -> str:
    entries = comparison.entries
    lines = [_line(comparison, place) for place in range(len(entries[0].evaluation.outcomes))]
    ranked = sorted((entry for entry in entries if entry.evaluation.scored), key=_rank)
    return render(
        "comparison.html",
        subject="comparison",
        comparison=comparison,
        leader=ranked[0] if ranked else None,
        front=_front_chart(entries, ranked) if ranked else None,
        curves=[curve for entry in ranked for curve in (_by_size(entry), _by_depth(entry)) if curve],
        question_sets=[QuestionSet("Questions", lines, tuple(entry.label for entry in entries))],
        programs=[
            (entry.label, entry.spec, revisions(entry.spec.ways))
            for entry in entries
            if entry.spec and any(way.kind in ("format", "plan") for way in entry.spec.ways)
        ],
    )


def _rank(entry: MethodResult) -> tuple[float, float]:
    return -entry.evaluation.accuracy.value, entry.evaluation.tokens_per_question


def _line(comparison: Comparison, place: int) -> ShownQuestion:
    finals: dict[str, ShownAnswer] = {}
    replies: dict[str, ShownAnswer] = {}
    for entry in comparison.entries:
        outcome = entry.evaluation.outcomes[place]
        cells = outcome.decision.seen.cells
        own = {way: ShownAnswer.of_cell(cell, outcome.way_grades[way] == 1) for way, cell in cells.items()}
        finals[entry.label] = ShownAnswer.of_decision(outcome.decision, own)
        replies |= {way if way == entry.label else f"{way} ({entry.label})": own[way] for way in own}
    example = comparison.entries[0].evaluation.outcomes[place].example
    return ShownQuestion(
        example.id, whole_text(comparison.task, example.question), example.answer, finals, replies
    )


def _front_chart(entries: Sequence[MethodResult], ranked: Sequence[MethodResult]) -> Chart:
    # Two models' tokens are not alike.
    by_money = len({e.model for e in ranked}) > 1 and all(e.evaluation.usage.cost for e in ranked)
    numbers = {entry.label: str(number) for number, entry in enumerate(entries, 1)}
    data: list[ChartPoint] = []
    front: list[ChartPoint] = []
    for entry in ranked:
        result, accuracy = entry.evaluation, entry.evaluation.accuracy
        datum = ChartPoint(
            (result.usage.cost or 0) / len(result.scored) if by_money else result.tokens_per_question,
            accuracy.value,
            "baseline" if entry.name == COT else "program",
            f"{entry.label}: {accuracy.value:.1%} ({wording.interval(accuracy)})",
            wording.shorten(entry.label, 22) if len(ranked) <= _MOST_NAMED_DOTS else numbers[entry.label],
            accuracy,
        )
        data.insert(0, datum)
        if not front or datum.x < front[-1].x:
            front.append(datum)
    prices = [datum.x for datum in data]
    if by_money:
        return plot(data, price_axis(prices, "Cost per question", wording.dollars), line=front)
    return plot(data, price_axis(prices, "Tokens per question", wording.whole), line=front)


def _by_size(entry: MethodResult) -> _Curve | None:
    formats = [way.name for way in _always_asked(entry) if way.kind == "format" and not way.repeats]
    accuracies = {str(size): _vote(entry, formats[:size]) for size in range(1, len(formats) + 1)}
    return _curve(f"{entry.label}: a vote of its first formats", "Formats", accuracies)


def _by_depth(entry: MethodResult) -> _Curve | None:
    plans = sorted((way.depth, way.name) for way in _always_asked(entry) if way.depth is not None)
    accuracies = {str(depth): _vote(entry, [name]) for depth, name in plans}
    return _curve(f"{entry.label}: its plan alone", "Refine depth", accuracies)


def _always_asked(entry: MethodResult) -> list[Way]:
    """Return the ways asked on every question. The others meet only the hard ones, which misleads."""
    ways, outcomes = entry.spec.ways_in_use if entry.spec else [], entry.evaluation.outcomes
    return [way for way in ways if all(way.name in outcome.decision.seen.cells for outcome in outcomes)]


def _vote(entry: MethodResult, ways: Sequence[str]) -> Estimate:
    policy, right = Vote(ways=tuple(ways)), []
    for outcome in entry.evaluation.outcomes:
        decision = replay(policy, Seen(outcome.decision.seen.cells))
        if not decision.failed:
            right.append(outcome.way_grades.get(decision.verdict.way or "", 0))
    return wilson(sum(right), len(right))


def _curve(title: str, axis: str, accuracies: Mapping[str, Estimate]) -> _Curve | None:
    known = {level: accuracy for level, accuracy in accuracies.items() if accuracy.n}
    data = [
        ChartPoint(place, accuracy.value, "program", f"{accuracy.value:.1%}", interval=accuracy)
        for place, accuracy in enumerate(known.values())
    ]
    return _Curve(title, known, plot(data, category_axis(list(known), axis), line=data)) if data else None
