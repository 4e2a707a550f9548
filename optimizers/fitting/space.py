"""The parameters of a trial, and the ways that the user's pins allow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from manyways.core.cells import Tags
from manyways.core.errors import InputError
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings, Selector

THRESHOLDS = (0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998)
LOW_THRESHOLDS = (0.2, 0.35)
"""Searched too where a way is free, for a classifier that is better than the models even when in doubt."""


@dataclass(frozen=True, slots=True)
class TrialParams:
    """How to build a policy from dev questions. They name no way, so each fold picks its own."""

    selector: Selector
    format_set_size: int
    """How many distinct formats it may ask."""
    refine_depth: int | None
    """The depth of its plan, or None for no plan."""
    plain_ways: int = 0
    """How many paid ways it may ask that have neither a format nor a plan."""
    samples: int = 1
    """How many ways of each format and of the plan: repeat samples, other models and learned variants."""
    per_price: bool = False
    """Whether ways are ordered by what they add per unit of their price, or by what they add."""
    threshold: float | None = None
    judge: bool = False
    free_ways: bool = False
    """Whether it first asks the ways that make no call, such as the classifier."""

    def describing(self, ways: Sequence[Tags]) -> "TrialParams":
        """Return these parameters with the counts and the depth of the ways that a policy really asks."""
        groups = Counter(group for way in ways if (group := group_of(way)) is not None)
        return replace(
            self,
            free_ways=any(way.free for way in ways),
            format_set_size=len(format_counts(ways)),
            refine_depth=max(plan_depths(ways), default=None),
            plain_ways=sum(map(is_plain, ways)),
            samples=max(groups.values(), default=1),
        )


def group_of(way: Tags) -> str | int | None:
    """Return the way's format, or else its plan's depth, or None for a plain way."""
    return way.format or way.depth


def is_plain(way: Tags) -> bool:
    return way.format is None and way.depth is None and not way.free


def format_counts(ways: Sequence[Tags]) -> Counter[str]:
    """Count the ways of each format."""
    return Counter(way.format for way in ways if way.format)


def plan_depths(ways: Sequence[Tags]) -> list[int]:
    return sorted({way.depth for way in ways if way.depth is not None})


def is_allowed(way: Tags, settings: SearchSettings) -> bool:
    """Return whether any policy that meets the pins could ask this way."""
    depths = settings.depths
    return not (settings.sizes == (0,) and way.format) and (not depths or way.depth in (None, *depths))


def allowed_ways(ways: Sequence[Tags], settings: SearchSettings) -> list[Tags]:
    """Return the ways that the pins leave, so that no other is paid for, or refuse an impossible pin."""
    sizes, depths, selector = settings.sizes, settings.depths, settings.pinned_selector
    if sizes and sizes[-1] > len(format_counts(ways)):
        raise InputError(
            f"format_set_size {'reaches' if len(sizes) > 1 else 'is'} {sizes[-1]}, but the number of formats "
            f"to choose from is {len(format_counts(ways))}. Lower it, or leave it to the search."
        )
    if absent := [depth for depth in depths if depth not in plan_depths(ways)]:
        known = f"the plans' depths are {plan_depths(ways)}" if plan_depths(ways) else "there is no plan"
        raise InputError(
            f"refine_depth {'includes' if len(depths) > 1 else 'is'} {absent[0]}, but {known}. "
            "Change it, or leave it to the search."
        )
    if settings.method == "auto-evolve" and selector != "vote":
        raise InputError(
            "auto-evolve makes one call per question, so it takes no selector. Remove that setting."
        )
    if settings.threshold is not None and selector != "sequential":
        raise InputError(f"threshold belongs to the sequential selector, not to {selector}. Remove it.")
    if selector in SCORE_SELECTORS and not settings.judge:
        raise InputError(f"The selector {selector} needs the judge. Set judge=true, or selector=eq5-labels.")
    if not (allowed := [way for way in ways if is_allowed(way, settings)]):
        raise InputError(
            "No way is left to ask. Set format_set_size to 1 or more, or leave it to the search."
        )
    return allowed
