"""The charts of a compile: the front, and accuracy by each of the papers' two parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

from manyways.core.intervals import Estimate
from manyways.evals.report import wording
from manyways.evals.report.chart import Chart, ChartPoint, category_axis, plot, price_axis
from manyways.optimizers.fitting.results import Trial
from manyways.programs.spec import COT, PROGRAM, SELF_CONSISTENCY, Measured, ParamValue, Point, ProgramSpec

NAMES = {PROGRAM: "Program", COT: "Chain of thought", SELF_CONSISTENCY: "Self-Consistency"}

_MOST_TRIALS = 400


@dataclass(frozen=True, slots=True)
class Level:
    """One value of a parameter."""

    name: str
    trials: Sequence[Trial]
    alone: Estimate | None
    """The accuracy of the plan of this depth with no other way."""
    chosen: bool

    @property
    def best(self) -> Trial | None:
        return max(self.trials, key=lambda trial: (trial.accuracy, -trial.tokens), default=None)


@dataclass(frozen=True, slots=True)
class Sweep:
    levels: Sequence[Level]
    chart: Chart


def measured_front(spec: ProgramSpec) -> tuple[Point, ...]:
    """Empty when a cap came before the only point was measured."""
    return spec.front if any(point.tokens or point.accuracy for point in spec.front) else ()


def front_chart(spec: ProgramSpec, trials: Sequence[Trial]) -> Chart | None:
    points, trials = measured_front(spec), _thinned(trials)
    unseen = [method for method in spec.evidence.methods if method.accuracy.n] if spec.evidence else []
    everything: list[Trial | Point | Measured] = [*trials, *points, *unseen]
    if not everything:
        return None
    # Two models' tokens are not alike, so the search counts money then.
    by_money = any(way.model for way in spec.ways) and all(each.cost for each in everything)

    def price(each: Trial | Point | Measured) -> float:
        return each.cost or 0.0 if by_money else each.tokens

    front = []
    for number, point in enumerate(points):
        tip = f"Point {number}, on dev: {point.accuracy:.1%} for {point.tokens:,.0f} tokens"
        chosen = point.policy == spec.policy
        front.append(
            ChartPoint(
                price(point), point.accuracy, "chosen" if chosen else "dev", tip, "chosen (dev)" * chosen
            )
        )
    data = [*(ChartPoint(price(trial), trial.accuracy, "trial") for trial in trials), *front]
    for method in reversed(unseen):
        name, accuracy = NAMES.get(method.name, method.name), method.accuracy
        tip = f"{name}, unseen: {accuracy.value:.1%} ({wording.interval(accuracy)})"
        is_program = method.name == PROGRAM
        data.append(
            ChartPoint(
                price(method), accuracy.value, "program" if is_program else "baseline", tip, name, accuracy
            )
        )
    prices = [datum.x for datum in data]
    if by_money:
        return plot(data, price_axis(prices, "Cost per question", wording.dollars), line=front)
    return plot(data, price_axis(prices, "Tokens per question", wording.whole), line=front)


def sweep(
    parameter: str, title: str, spec: ProgramSpec, trials: Sequence[Trial], alone: dict[ParamValue, Estimate]
) -> Sweep | None:
    """None if no trial used a format, or a plan, at all."""
    values = {trial.params[parameter] for trial in trials} | set(alone)
    if values <= ({None, 0} if parameter == "format_set_size" else {None}):
        return None
    levels = [
        Level(
            "none" if value is None else str(value),
            [trial for trial in trials if trial.params[parameter] == value],
            alone.get(value),
            chosen=value == spec.params.get(parameter),
        )
        for value in sorted(values, key=lambda value: -1 if value is None else int(value))
    ]
    cloud, solo, best = [], [], []
    for place, level in enumerate(levels):
        cloud += [ChartPoint(place, share, "trial") for share in sorted({t.accuracy for t in level.trials})]
        if level.alone:
            tip = f"The plan alone, on dev: {level.alone.value:.1%} of {level.alone.n:,}"
            solo.append(ChartPoint(place, level.alone.value, "alone", tip))
        if trial := level.best:
            tip = f"Best trial, on dev: {trial.accuracy:.1%} for {trial.tokens:,.0f} tokens"
            best.append(ChartPoint(place, trial.accuracy, "dev", tip))
    axis = category_axis([level.name for level in levels], title)
    return Sweep(levels, plot([*cloud[:: len(cloud) // _MOST_TRIALS + 1], *solo, *best], axis, line=best))


def _thinned(trials: Sequence[Trial]) -> Sequence[Trial]:
    distinct = list({(trial.accuracy, trial.tokens): trial for trial in trials}.values())
    return distinct[:: len(distinct) // _MOST_TRIALS + 1]
