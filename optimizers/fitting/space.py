"""The search space: which recipes the ways and the user's pins allow."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manyways.core.cells import WayTraits
from manyways.core.errors import InputError
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings, Selector

THRESHOLDS = (0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998)


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to build a policy from dev questions. It names no way, so each fold picks its own."""

    selector: Selector
    format_set_size: int
    refine_depth: int | None
    plain_ways: int
    """How many chain-of-thought and direct ways it may ask."""
    samples: int
    """How many samples of each format."""
    thrifty: bool
    """Whether ways are ordered by what they add per token, or by what they add."""
    threshold: float | None
    judge: bool

    def tidy(self) -> "Recipe":
        """With one value for whatever has no effect, so that equal recipes are measured once."""
        sequential = self.selector == "sequential"
        return replace(
            self,
            plain_ways=self.plain_ways or int(not self.format_set_size and self.refine_depth is None),
            samples=self.samples if self.format_set_size else 1,
            thrifty=self.thrifty and self.selector not in ("eq5-labels", "eq5-scores"),
            threshold=self.threshold if sequential else None,
            judge=self.judge if sequential else self.selector in SCORE_SELECTORS,
        )


def is_plain(way: WayTraits) -> bool:
    return way.kind in ("cot", "direct")


def format_families(ways: Sequence[WayTraits]) -> Counter[str]:
    """The number of samples of each format."""
    return Counter(way.family for way in ways if way.kind == "format")


def plan_depths(ways: Sequence[WayTraits]) -> list[int]:
    return sorted({way.depth for way in ways if way.depth is not None})


def pinned_selector(settings: SearchSettings) -> Selector | None:
    """The selector that the user set, or that the method or a threshold implies."""
    if settings.selector is not None:
        return settings.selector
    if settings.method == "auto-evolve":
        return "vote"
    if settings.threshold is not None:
        return "sequential"
    return "eq5-scores" if settings.method == "format-adapter" else None


def allowed_ways(ways: Sequence[WayTraits], settings: SearchSettings) -> list[WayTraits]:
    """The ways that the pins leave, so that no other is paid for. An impossible pin is an InputError."""
    size, depth, selector = settings.format_set_size, settings.refine_depth, pinned_selector(settings)
    if size is not None and size > len(format_families(ways)):
        raise InputError(
            f"format_set_size is {size}, but the number of formats to choose from is "
            f"{len(format_families(ways))}. Lower it, or leave it to the search."
        )
    if depth is not None and depth not in plan_depths(ways):
        known = f"the plans' depths are {plan_depths(ways)}" if plan_depths(ways) else "there is no plan"
        raise InputError(f"refine_depth is {depth}, but {known}. Change it, or leave it to the search.")
    if settings.method == "auto-evolve" and selector != "vote":
        raise InputError(
            "auto-evolve makes one call per question, so it takes no selector. Remove that setting."
        )
    if settings.threshold is not None and selector != "sequential":
        raise InputError(f"threshold belongs to the sequential selector, not to {selector}. Remove it.")
    if selector in SCORE_SELECTORS and not settings.judge:
        raise InputError(f"The selector {selector} needs the judge. Set judge=true, or selector=eq5-labels.")
    allowed = [
        way
        for way in ways
        if not (size == 0 and way.kind == "format") and (depth is None or way.depth in (None, depth))
    ]
    if not allowed:
        raise InputError(
            "No way is left to ask. Set format_set_size to 1 or more, or leave it to the search."
        )
    return allowed


class Space:
    """The values that each field of a recipe may take."""

    def __init__(
        self, ways: Sequence[WayTraits], settings: SearchSettings, *, judge: bool, priced: bool
    ) -> None:
        """`judge` says that ratings are at hand, and `priced` that the ways differ in price."""
        formats, depths, plain = format_families(ways), plan_depths(ways), sum(map(is_plain, ways))
        selector = pinned_selector(settings)
        selectors = ("sequential", "vote", "eq5-labels", *(SCORE_SELECTORS if judge else ()))
        self.choices: dict[str, Sequence[Any]] = {
            "selector": (selector,) if selector else selectors,
            "format_set_size": range(int(bool(formats) and not plain), len(formats) + 1),
            "refine_depth": (None, *depths) if formats or plain else tuple(depths),
            "plain_ways": range(plain + 1),
            "samples": range(1, max(formats.values(), default=1) + 1),
            "thrifty": (False, True) if priced else (False,),
            "threshold": THRESHOLDS if selector in (None, "sequential") else (None,),
            "judge": (False, True) if judge else (False,),
        }
        for name in ("format_set_size", "refine_depth", "threshold"):
            if (pin := getattr(settings, name)) is not None:
                self.choices[name] = (pin,)

        first = ways[0]
        alone = Recipe(
            "vote", int(first.kind == "format"), first.depth, int(is_plain(first)), 1, False, None, False
        )
        allowed = all(
            getattr(alone, name) in self.choices[name]
            for name in ("selector", "format_set_size", "refine_depth")
        )
        self.baseline = alone if allowed and settings.method == "auto" else None
        """Describes the first way alone, which stands unless beaten. None if the pins rule it out."""

    def openings(self, best_depth: Callable[[], Any]) -> Iterator[Recipe]:
        """Recipes to try whatever the sampler thinks: every way in play, and one parameter swept.

        The depths come first, and the other sweeps keep to `best_depth()` of what has been tried by then.
        """
        thresholds = self.choices["threshold"]
        middle = len(thresholds) // 2
        widest = {name: values[-1] for name, values in self.choices.items()}
        widest |= {"selector": self.choices["selector"][0], "threshold": thresholds[middle]}
        for depth in self.choices["refine_depth"]:
            yield replace(Recipe(**widest), refine_depth=depth)

        full = replace(Recipe(**widest), refine_depth=best_depth())
        places = sorted(range(len(thresholds)), key=lambda place: abs(place - middle))
        sweeps = [
            replace(full, thrifty=thrifty, threshold=thresholds[place])
            for thrifty in self.choices["thrifty"]
            for place in places
        ]
        sweeps += [replace(full, format_set_size=size) for size in self.choices["format_set_size"]]
        yield from (recipe for recipe in sweeps if recipe != full)
