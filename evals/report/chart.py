"""The geometry of a chart. Positions are percentages, so it fits any width and its text keeps its size."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from manyways.core.display import money
from manyways.core.intervals import Estimate
from manyways.programs.evidence import Measured
from manyways.programs.policies.point import Point

Kind = Literal["trial", "dev", "chosen", "baseline", "program"]

# Labels are laid out for the plot at its smallest, in pixels. On a larger one they only move apart.
_WIDTH, _HEIGHT, _LETTER, _LINE = 280, 240, 6.6, 14
_MARGIN = 4


@dataclass(frozen=True, slots=True)
class ChartPoint:
    x: float
    accuracy: float
    kind: Kind
    tip: str = ""
    label: str = ""
    interval: Estimate | None = None


class Tick(NamedTuple):
    at: float
    text: str


class DotLabel(NamedTuple):
    text: str
    dx: int
    dy: int


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    y: float
    kind: Kind
    tip: str
    whisker: tuple[float, float] | None
    label: DotLabel | None


@dataclass(frozen=True, slots=True)
class Axis:
    title: str
    ticks: tuple[Tick, ...]
    place: Callable[[float], float]


@dataclass(frozen=True, slots=True)
class Chart:
    x: Axis
    y: Axis
    dots: tuple[Dot, ...]
    line: tuple[tuple[float, float], ...]

    @property
    def kinds(self) -> set[Kind]:
        return {dot.kind for dot in self.dots}


def plot(
    data: Sequence[ChartPoint], x: Axis, *, line: Sequence[ChartPoint] = (), measure: str = "Accuracy"
) -> Chart:
    """Place the points and their labels. Later points lie on top, and their labels are placed first."""
    y = _score_axis(data, measure)
    places = [(x.place(datum.x), y.place(datum.accuracy)) for datum in data]
    taken = [_Box.around(*place) for place, datum in zip(places, data, strict=True) if datum.kind != "trial"]
    dots = []
    for (across, down), datum in zip(reversed(places), reversed(data), strict=True):
        whisker = (y.place(datum.interval.low), y.place(datum.interval.high)) if datum.interval else None
        label = _label(datum.label, across, down, taken) if datum.label else None
        dots.append(Dot(across, down, datum.kind, datum.tip, whisker, label))
    path = sorted((x.place(datum.x), y.place(datum.accuracy)) for datum in line)
    return Chart(x, y, tuple(reversed(dots)), tuple(path))


def price_axis_of(means: Sequence[Point | Measured]) -> tuple[Callable[[Point | Measured], float], Axis]:
    """Return how to price a point, and the axis: dollars if every cost is known, else tokens, else calls."""
    show: Callable[[float], str]
    if all(each.cost is not None for each in means) and any(each.cost for each in means):
        unit, show = "cost", lambda tick: money(tick).rstrip("0").rstrip(".")
    elif any(each.tokens for each in means):
        unit, show = "tokens", "{:,.0f}".format
    else:
        unit, show = "calls", "{:g}".format
    price = attrgetter(unit)
    return price, price_axis(list(map(price, means)), f"{unit.capitalize()} per question", show)


def price_axis(prices: Sequence[float], title: str, show: Callable[[float], str]) -> Axis:
    """Build an axis from zero, or a log axis if the cheap points would run together."""
    paid = [price for price in prices if price] or [1.0]
    low, high = min(paid), max(paid)
    if high / low <= 20:
        step = _round_step(high / 4)
        values = [step * number for number in range(int(high * 1.05 / step) + 1)]
        return _axis(title, values, show, lambda value: value / (high * 1.1))
    first, last = math.log10(low) - 0.1, math.log10(high) + 0.1
    steps = (1, 3) if last - first < 3 else (1,)
    rounds = [step * 10.0**power for power in range(math.floor(first), math.ceil(last)) for step in steps]
    values = [value for value in rounds if first <= math.log10(value) <= last]
    # Zero has no logarithm, so what is free gets a tick of its own, left of a gap.
    gap = 0.0 if all(prices) else 0.15

    def share(value: float) -> float:
        return gap + (1 - gap) * (math.log10(value) - first) / (last - first) if value else 0.0

    return _axis(f"{title} (log scale)", [0.0, *values] if gap else values, show, share)


def category_axis(names: Sequence[str], title: str) -> Axis:
    """Build an axis on which a point's `x` is the number of its category."""
    every = math.ceil(len(names) / 10)
    return _axis(
        title, range(0, len(names), every), lambda n: names[int(n)], lambda n: (n + 0.5) / len(names)
    )


def _score_axis(data: Sequence[ChartPoint], title: str) -> Axis:
    shares = [datum.accuracy for datum in data]
    shares += [end for datum in data if datum.interval for end in (datum.interval.low, datum.interval.high)]
    least, most = round(100 * min(shares), 6), round(100 * max(shares), 6)
    step = 5 if most - least <= 25 else 10 if most - least <= 50 else 20
    # At least two steps, so that a trifling difference does not fill the plot.
    low = min(math.floor(least / step) * step, 100 - 2 * step)
    high = max(math.ceil(most / step) * step, low + 2 * step)

    def place(share: float) -> float:
        return (_MARGIN + (100 - 2 * _MARGIN) * (high - 100 * share) / (high - low)) / 100

    return _axis(title, [value / 100 for value in range(low, high + 1, step)], "{:.0%}".format, place)


def _axis(
    title: str, values: Sequence[float], show: Callable[[float], str], share: Callable[[float], float]
) -> Axis:
    def place(value: float) -> float:
        return round(100 * share(value), 2)

    return Axis(title, tuple(Tick(place(value), show(value)) for value in values), place)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float) -> "_Box":
        x, y = x * _WIDTH / 100, y * _HEIGHT / 100
        return cls(x - 6, y - 6, x + 6, y + 6)

    def overlap(self, other: "_Box") -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)


def _label(text: str, x: float, y: float, taken: list[_Box]) -> DotLabel:
    """Put a label where it is near its dot, inside the plot and covers least, and add it to `taken`."""
    width, plot_area = _LETTER * len(text), _Box(0, -_LINE, _WIDTH + 10, _HEIGHT)
    boxes = {}
    for dy, dx in itertools.product(sorted(range(-6 * _LINE, 7 * _LINE, _LINE), key=abs), (11, -11)):
        left, top = x * _WIDTH / 100 + dx - width * (dx < 0), y * _HEIGHT / 100 + dy - _LINE / 2
        boxes[DotLabel(text, dx, dy)] = _Box(left, top, left + width, top + _LINE)

    def penalty(label: DotLabel) -> int:
        box = boxes[label]
        outside = box.overlap(box) - box.overlap(plot_area)
        return round(5 * outside + sum(map(box.overlap, taken)))

    best = min(boxes, key=penalty)
    taken.append(boxes[best])
    return best
