"""What the charts show: score against price, and accuracy by the number of labels or formats, or by depth."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from manyways.core.display import interval, shorten
from manyways.core.intervals import Estimate, mean_grade
from manyways.core.text_table import TextTable, score_columns
from manyways.evals.comparison import MethodResult
from manyways.evals.evaluate import Evaluation
from manyways.evals.report.chart import Chart, Dot, Kind, category_axis, price_axis_of
from manyways.evals.report.tables import asks, price_of
from manyways.programs.evidence import LearningCurve, Measured
from manyways.programs.failures import is_lost
from manyways.programs.policies.base import Policy, Responses, replay
from manyways.programs.policies.point import Point
from manyways.programs.policies.vote import Vote

_MOST_TRIALS = 400


def front_chart(
    tested: Sequence[Measured],
    baselines: Collection[str],
    front: Sequence[Point],
    chosen: Policy | None,
    trials: Sequence[Point],
    heading: str,
) -> Chart | None:
    """Plot the trials and the Pareto front on the dev questions, under the scores on the test questions."""
    distinct = list({(trial.accuracy, trial.tokens, trial.calls): trial for trial in trials}.values())
    thinned = distinct[:: len(distinct) // _MOST_TRIALS + 1]
    tested = [method for method in reversed(tested) if method.accuracy.n]
    if not (thinned or front or tested):
        return None
    price, axis = price_axis_of([*front, *tested], thinned)
    on_dev, on_test = [], []
    for number, point in enumerate(front):
        tip = f"Point {number} asks {asks(point.policy)}: {point.accuracy:.1%} on dev, for {price_of(point)}"
        if point.policy == chosen:
            on_dev.append(Dot(price(point), point.accuracy, "chosen", tip, "Chosen, on dev"))
        else:
            label = f"Point {number}" if number in (0, len(front) - 1) else ""
            on_dev.append(Dot(price(point), point.accuracy, "dev", tip, label))
    for method in tested:
        kind: Kind = "baseline" if method.name in baselines else "program"
        score = method.accuracy
        tip = f"{method.name}: {score.value:.1%} ({interval(score)}), for {price_of(method)}"
        on_test.append(Dot(price(method), score.value, kind, tip, shorten(method.name, 36), score))
    dots = [*(Dot(price(trial), trial.accuracy, "trial") for trial in thinned), *on_dev, *on_test]
    return Chart(axis, heading, dots, on_dev if chosen else _pareto_front(on_test))


def _pareto_front(dots: Sequence[Dot]) -> list[Dot]:
    front: list[Dot] = []
    for dot in sorted(dots, key=lambda dot: (dot.x, -dot.score)):
        if not front or dot.score > front[-1].score:
            front.append(dot)
    return front


def learning_chart(curve: LearningCurve) -> tuple[Chart, TextTable]:
    """Plot the classifier's accuracy by the number of labels that it learned from."""
    scores = {f"{labels:,}": score for labels, score in zip(curve.labels, curve.scores, strict=True)}
    return _by_level("The classifier alone", "Labels", scores)


def _by_level(title: str, axis: str, scores: Mapping[str, Estimate]) -> tuple[Chart, TextTable]:
    dots = [
        Dot(position, score.value, "program", f"{score.value:.1%}", interval=score)
        for position, score in enumerate(scores.values())
    ]
    rows = [{axis: level, **score_columns("Accuracy", score)} for level, score in scores.items()]
    return Chart(category_axis(list(scores), axis), "Accuracy", dots, dots), TextTable.of(title, rows)


def curves(entry: MethodResult) -> Iterator[tuple[Chart, TextTable]]:
    """Yield an entry's accuracy by the number of its formats that vote, and by the depth of its plan."""
    result = entry.evaluation
    if not entry.spec or result.metric != "accuracy":
        return
    # A way that is asked only in doubt meets only the hard questions, so its accuracy would mislead.
    asked = [outcome.decision.responses.cells for outcome in result.outcomes]
    ways = [way for way in entry.spec.ways_in_use if all(way.name in cells for cells in asked)]
    formats = [way.name for way in ways if way.format and not way.sample_of]
    by_size = {size: formats[:size] for size in range(1, len(formats) + 1)}
    by_depth = {way.depth: [way.name] for way in ways if way.depth is not None}
    for title, axis, voters in (
        ("a vote of its first formats", "Formats", by_size),
        ("its plan alone", "Refine depth", by_depth),
    ):
        scores = {str(level): score for level in sorted(voters) if (score := _vote(result, voters[level])).n}
        if scores:
            yield _by_level(f"{shorten(entry.label, 60)}: {title}", axis, scores)


def _vote(result: Evaluation, ways: Sequence[str]) -> Estimate:
    policy, grades = Vote(ways=tuple(ways)), []
    for outcome in result.outcomes:
        decision = replay(policy, Responses(outcome.decision.responses.cells))
        if not is_lost(decision):
            grades.append(outcome.way_grades.get(decision.pick.way or "", 0))
    return mean_grade(grades)
