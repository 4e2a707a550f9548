"""The pictures of a search: the front of score against price, and the grid of size by depth."""

from collections.abc import Sequence
from dataclasses import dataclass

from manyways.evals.metrics import score_heading
from manyways.evals.report import wording
from manyways.evals.report.chart import Chart, ChartPoint, Kind, plot, price_axis, price_axis_of
from manyways.evals.report.wording import name_of
from manyways.evals.verdict import BEST_MODEL, COT, PROGRAM, SELF_CONSISTENCY
from manyways.optimizers.fitting.results import GridPoint, SizeDepthGrid
from manyways.programs.evidence import Measured
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.base import Policy
from manyways.programs.policies.point import Point

NAMES = {
    PROGRAM: "Program",
    COT: "Chain of thought",
    SELF_CONSISTENCY: "Self-Consistency",
    BEST_MODEL: "Best single model",
}

_MOST_TRIALS = 400
_LEAST_SPREAD = 0.1
"""Of the grid's shades, so that a trifling difference does not look like a large one."""


def metric_of(spec: ProgramSpec) -> str:
    """Return the metric that the program's figures are in."""
    return spec.evidence.metric if spec.evidence else "grade" if spec.task.fields else spec.metric


def measured_front(spec: ProgramSpec) -> tuple[Point, ...]:
    """Return the front, unless a cap came before its only point was measured, or its ways have changed."""
    if not spec.front_is_current:
        return ()
    return spec.front if any(point.tokens or point.accuracy for point in spec.front) else ()


def front_chart(
    front: Sequence[Point],
    chosen: Policy,
    metric: str,
    *,
    trials: Sequence[Point] = (),
    unseen: Sequence[Measured] = (),
) -> Chart | None:
    """Plot the trials and the front on dev, under the program and its rivals on unseen questions."""
    scored = [method for method in reversed(unseen) if method.accuracy.n]
    thinned = _thinned(trials)
    everything: list[Point | Measured] = [*thinned, *front, *scored]
    if not everything:
        return None
    prices, axis = price_axis_of([(each.cost, each.tokens) for each in everything])
    if not any(prices):  # a recording may count calls alone
        prices = [each.calls for each in everything]
        axis = price_axis(prices, "Calls per question", "{:g}".format)
    data = [
        ChartPoint(price, thinned[place].accuracy, "trial")
        if place < len(thinned)
        else _plotted(each, price, front, chosen, checked=bool(scored))
        for place, (each, price) in enumerate(zip(everything, prices, strict=True))
    ]
    line = [point for point in data if point.kind in ("dev", "chosen")]
    return plot(data, axis, line=line, measure=score_heading(metric))


def _plotted(
    each: Point | Measured, price: float, front: Sequence[Point], chosen: Policy, *, checked: bool
) -> ChartPoint:
    if isinstance(each, Point):
        tip = f"{name_of(each)}, on dev: {each.accuracy:.1%} for {_price(each)}"
        if each.policy == chosen:
            # Beside the program's unseen score, what matters is that this is the same program.
            label = "Chosen, on dev" if checked else name_of(each)
            return ChartPoint(price, each.accuracy, "chosen", tip, label)
        is_end = each in (front[0], front[-1])
        return ChartPoint(price, each.accuracy, "dev", tip, name_of(each) * is_end)
    name, score = NAMES.get(each.name, each.name), each.accuracy
    kind: Kind = "program" if each.name == PROGRAM else "baseline"
    tip = f"{name}, unseen: {score.value:.1%} ({wording.interval(score)})"
    return ChartPoint(price, score.value, kind, tip, name, score)


def _thinned(trials: Sequence[Point]) -> Sequence[Point]:
    distinct = list({(trial.accuracy, trial.tokens, trial.calls): trial for trial in trials}.values())
    return distinct[:: len(distinct) // _MOST_TRIALS + 1]


@dataclass(frozen=True, slots=True)
class HeatTile:
    """One size and depth, at its place in the picture."""

    point: GridPoint
    row: int
    column: int
    shade: float
    """From 0 for the lowest score to 1 for the highest."""
    price: str


def heat_tiles(grid: SizeDepthGrid) -> list[HeatTile]:
    """Lay the grid out with a row for each format-set size and a column for each refine depth."""
    scores = [point.accuracy.value for point in grid.points]
    least, spread = min(scores), max(max(scores) - min(scores), _LEAST_SPREAD)
    return [
        HeatTile(
            point,
            grid.sizes.index(point.format_set_size),
            grid.depths.index(point.refine_depth),
            round((point.accuracy.value - least) / spread, 2),
            _price(point),
        )
        for point in grid.points
    ]


def _price(point: GridPoint | Point) -> str:
    if point.cost:
        return wording.dollars(point.cost)
    return f"{point.tokens:,.0f} tokens" if point.tokens else f"{point.calls:.1f} calls"
