"""Figures and long texts, as the page and the terminal show them."""

from manyways.core.display import money
from manyways.core.intervals import Estimate
from manyways.programs.policies.point import Point


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def points(gain: float) -> str:
    return f"{100 * gain:+.1f}".replace("-", "\N{MINUS SIGN}") if gain else "0.0"


def interval(accuracy: Estimate) -> str:
    return f"{accuracy.low:.0%} to {accuracy.high:.0%}"


def whole(number: float) -> str:
    return f"{number:,.0f}"


def dollars(cost: float | None) -> str:
    return "-" if cost is None else money(cost)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def shorten(text: str, most: int) -> str:
    """Cut a text to one line of at most `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def name_of(point: Point) -> str:
    """Name a point of the front by the ways that it may ask, and by the threshold at which it stops."""
    first, *others = point.policy.ways
    name = shorten(first, 32) + f" + {len(others)} more" * bool(others)
    return f"{name}, stop at {threshold}" if others and (threshold := point.params.get("threshold")) else name


def threshold_of(point: Point) -> str:
    """Give the confidence below which a point abstains to keep the target precision."""
    return "no promise" if point.min_confidence is None else f"{point.min_confidence:.3f}"
