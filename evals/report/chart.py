"""The geometry of a chart. Positions are percentages, so it fits any width and its text keeps its size."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

from manyways.core.display import money
from manyways.core.intervals import Estimate
from manyways.programs.evidence import Measured
from manyways.programs.policies.point import Point

Kind = Literal["trial", "dev", "chosen", "baseline", "program"]

# Labels are laid out for the plot at its smallest, in pixels. On a larger one they only move apart.
_WIDTH, _HEIGHT, _LETTER, _LINE, _RADIUS = 280, 240, 6.6, 14, 6
_OFFSETS = list(itertools.product(sorted(range(-6 * _LINE, 7 * _LINE, _LINE), key=abs), (11, -11)))
_MARGIN = 0.04


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    score: float
    kind: Kind
    tip: str = ""
    label: str = ""
    interval: Estimate | None = None


@dataclass(frozen=True, slots=True)
class Axis:
    title: str
    ticks: Mapping[float, str]
    share: Callable[[float], float]
    """How far along the axis a value lies, from 0 to 1."""

    def at(self, value: float) -> float:
        return round(100 * self.share(value), 2)


@dataclass(frozen=True)
class Chart:
    """Scores against `x`. Later dots lie on top, and a line joins those of `line`."""

    x: Axis
    measure: str
    dots: Sequence[Dot]
    line: Sequence[Dot] = ()

    @cached_property
    def y(self) -> Axis:
        shares = [dot.score for dot in self.dots]
        shares += [end for dot in self.dots if dot.interval for end in (dot.interval.low, dot.interval.high)]
        least, most = round(100 * min(shares), 6), round(100 * max(shares), 6)
        step = 5 if most - least <= 25 else 10 if most - least <= 50 else 20
        # At least two steps, so that a trifling difference does not fill the plot.
        low = min(math.floor(least / step) * step, 100 - 2 * step)
        high = max(math.ceil(most / step) * step, low + 2 * step)
        ticks = {value / 100: f"{value}%" for value in range(low, high + 1, step)}
        scale = (1 - 2 * _MARGIN) / (high - low)
        return Axis(self.measure, ticks, lambda score: _MARGIN + scale * (high - 100 * score))

    @cached_property
    def labels(self) -> list[tuple[Dot, int, int]]:
        """Each labelled dot, with the offset of its label across and down."""
        places = {
            dot: (_WIDTH * self.x.share(dot.x), _HEIGHT * self.y.share(dot.score))
            for dot in reversed(self.dots)
            if dot.kind != "trial"
        }
        taken = [(x - _RADIUS, x + _RADIUS, y) for x, y in places.values()]
        return [(dot, *_offset(dot.label, x, y, taken)) for dot, (x, y) in places.items() if dot.label]


def price_axis_of(
    labelled: Sequence[Point | Measured], trials: Sequence[Point] = ()
) -> tuple[Callable[[Point | Measured], float], Axis]:
    """Return how to price a point, and the axis: dollars if every cost is known, else tokens, else calls."""
    means = [*labelled, *trials]
    show: Callable[[float], str]
    if all(each.cost is not None for each in means) and any(each.cost for each in means):
        unit, show = "cost", lambda tick: money(tick).rstrip("0").rstrip(".")
    elif any(each.tokens for each in means):
        unit, show = "tokens", "{:,.0f}".format
    else:
        unit, show = "calls", "{:g}".format
    price = attrgetter(unit)
    # A trial that almost never makes a call would stretch a log axis, so it does not set the scale.
    least = min(filter(None, map(price, labelled)), default=0.0)
    prices = [each for each in map(price, means) if each >= least or not each]
    return price, price_axis(prices, f"{unit.capitalize()} per question", show)


def price_axis(prices: Sequence[float], title: str, show: Callable[[float], str]) -> Axis:
    """Build an axis from zero, or a log axis if the cheap points would run together."""
    paid = [price for price in prices if price] or [1.0]
    low, high = min(paid), max(paid)
    if high / low <= 20:
        power = 10.0 ** math.floor(math.log10(high / 4))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= high / 4)
        values = [step * number for number in range(int(high * 1.05 / step) + 1)]
        return Axis(title, {value: show(value) for value in values}, lambda value: value / (high * 1.1))
    first, last = math.log10(low) - 0.1, math.log10(high) + 0.1
    # Ticks at 3 are half a power of ten apart, which on a narrow screen is too little for a long price.
    has_room = 0.4 * _WIDTH / (last - first) > _LETTER * len(show(10.0 ** math.ceil(first)))
    steps = (1, 3) if has_room or last - first < 2 else (1,)
    rounds = [step * 10.0**power for power in range(math.floor(first), math.ceil(last)) for step in steps]
    values = [value for value in rounds if first <= math.log10(value) <= last]
    # Zero has no logarithm, so what is free gets a tick of its own, left of a gap.
    gap, values = (0.0, values) if all(prices) else (0.15, [0.0, *values])

    def share(value: float) -> float:
        if value < 10**first:
            return gap * value / 10**first
        return gap + (1 - gap) * (math.log10(value) - first) / (last - first)

    return Axis(f"{title} (log scale)", {value: show(value) for value in values}, share)


def category_axis(names: Sequence[str], title: str) -> Axis:
    """Build an axis on which a dot's `x` is the number of its category."""
    numbers = range(0, len(names), math.ceil(len(names) / 10))
    return Axis(title, {n: names[n] for n in numbers}, lambda n: (n + 0.5) / len(names))


def _offset(label: str, x: float, y: float, taken: list[tuple[float, float, float]]) -> tuple[int, int]:
    """Put a label where it is near its dot, inside the plot and covers least.

    It is added to `taken`, which holds the left, the right and the height of each dot and label.
    """
    width, options = _LETTER * len(label), []
    for dy, dx in _OFFSETS:
        left = x + dx - (width if dx < 0 else 0)
        right, height = left + width, y + dy
        outside = max(-left, right - _WIDTH - 10, 0) if -_LINE <= height <= _HEIGHT else width
        near = [(start, end) for start, end, other in taken if abs(height - other) < _LINE - 1]
        covered = sum(max(min(right, end) - max(left, start), 0) for start, end in near)
        options.append((round(5 * outside + covered), (dx, dy), (left, right, height)))
    _, offset, span = min(options, key=lambda option: option[0])
    taken.append(span)
    return offset
