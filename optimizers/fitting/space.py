"""The search space: which parameters the ways and the user's pins allow."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from manyways.core.cells import Tags
from manyways.core.errors import InputError
from manyways.optimizers.fitting.settings import SCORE_SELECTORS, SearchSettings, Selector

THRESHOLDS = (0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998)

# Unless the user lists sizes, the grid has these and the largest.
_GRID_SIZES = (*range(9), 10, 12, 16, 20, 24, 32)
# Program files and studies know this parameter by another name.
_PER_PRICE = "thrifty"


@dataclass(frozen=True, slots=True)
class TrialParams:
    """How to build a policy from dev questions. They name no way, so each fold picks its own."""

    selector: Selector
    format_set_size: int
    refine_depth: int | None
    plain_ways: int = 0
    """How many chain-of-thought and direct ways it may ask."""
    samples: int = 1
    """How many samples of each format."""
    per_price: bool = False
    """Whether ways are ordered by what they add per unit of their price, or by what they add."""
    threshold: float | None = None
    judge: bool = False

    @classmethod
    def from_dict(cls, params: Mapping[str, Any]) -> "TrialParams":
        return cls(**{"per_price" if key == _PER_PRICE else key: value for key, value in params.items()})

    def to_dict(self) -> dict[str, Any]:
        return {_PER_PRICE if name == "per_price" else name: value for name, value in asdict(self).items()}

    def normalised(self) -> "TrialParams":
        """Give one value to whatever has no effect, so that equal trials are measured once."""
        sequential = self.selector == "sequential"
        return replace(
            self,
            plain_ways=self.plain_ways or int(not self.format_set_size and self.refine_depth is None),
            samples=self.samples if self.format_set_size else 1,
            per_price=self.per_price and self.selector not in ("eq5-labels", "eq5-scores"),
            threshold=self.threshold if sequential else None,
            judge=self.judge if sequential else self.selector in SCORE_SELECTORS,
        )


def is_plain(way: Tags) -> bool:
    return way.format is None and way.depth is None


def format_families(ways: Sequence[Tags]) -> Counter[str]:
    """Count the samples of each format."""
    return Counter(way.format for way in ways if way.format)


def plan_depths(ways: Sequence[Tags]) -> list[int]:
    return sorted({way.depth for way in ways if way.depth is not None})


def allowed_ways(ways: Sequence[Tags], settings: SearchSettings) -> list[Tags]:
    """Return the ways that the pins leave, so that no other is paid for, or refuse an impossible pin."""
    sizes, depths, selector = settings.sizes, settings.depths, settings.pinned_selector
    if sizes and sizes[-1] > len(format_families(ways)):
        raise InputError(
            f"format_set_size {'reaches' if len(sizes) > 1 else 'is'} {sizes[-1]}, but the number of formats "
            f"to choose from is {len(format_families(ways))}. Lower it, or leave it to the search."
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
    allowed = [
        way
        for way in ways
        if not (sizes == (0,) and way.format) and (not depths or way.depth in (None, *depths))
    ]
    if not allowed:
        raise InputError(
            "No way is left to ask. Set format_set_size to 1 or more, or leave it to the search."
        )
    return allowed


class SearchSpace:
    """The values that each parameter of a trial may take."""

    def __init__(self, ways: Sequence[Tags], settings: SearchSettings, *, judge: bool, priced: bool) -> None:
        """List the choices. `judge` says that ratings are at hand, and `priced` that prices differ."""
        self._settings = settings
        formats, depths, plain = format_families(ways), plan_depths(ways), sum(map(is_plain, ways))
        selector = settings.pinned_selector
        selectors = ("sequential", "vote", "eq5-labels", *(SCORE_SELECTORS if judge else ()))
        thresholds = THRESHOLDS if selector in (None, "sequential") else (None,)
        # With no plain way, a trial of no format and no plan would have nothing to ask.
        least = int(bool(formats) and not plain and not settings.depths)
        self.choices: dict[str, Sequence[Any]] = {
            "selector": (selector,) if selector else selectors,
            "format_set_size": range(least, len(formats) + 1),
            "refine_depth": settings.depths or ((None, *depths) if formats or plain else tuple(depths)),
            "plain_ways": range(plain + 1),
            "samples": range(1, max(formats.values(), default=1) + 1),
            _PER_PRICE: (False, True) if priced else (False,),
            "threshold": thresholds if settings.threshold is None else (settings.threshold,),
            "judge": (False, True) if judge else (False,),
        }
        if settings.sizes:
            self.choices["format_set_size"] = tuple(size for size in settings.sizes if size >= least)

    def alone(self, way: Tags) -> TrialParams | None:
        """Return the parameters that describe one way by itself, or None if the pins rule that out."""
        params = TrialParams("vote", int(bool(way.format)), way.depth, int(is_plain(way)))
        pinnable = ("selector", "format_set_size", "refine_depth")
        allowed = all(getattr(params, name) in self.choices[name] for name in pinnable)
        return params if allowed and self._settings.method == "auto" else None

    def sweeps(self, best_depth: Callable[[], Any]) -> Iterator[TrialParams]:
        """Yield trials to run whatever the sampler thinks: every way in play, and one parameter swept.

        The depths come first, and the other sweeps keep to `best_depth()` of what has been tried by then.
        """
        thresholds = self.choices["threshold"]
        middle = len(thresholds) // 2
        widest = TrialParams.from_dict({name: values[-1] for name, values in self.choices.items()})
        widest = replace(widest, selector=self.choices["selector"][0], threshold=thresholds[middle])
        for depth in self.choices["refine_depth"]:
            yield replace(widest, refine_depth=depth)

        full = replace(widest, refine_depth=best_depth())
        places = sorted(range(len(thresholds)), key=lambda place: abs(place - middle))
        sweeps = [
            replace(full, per_price=per_price, threshold=thresholds[place])
            for per_price in self.choices[_PER_PRICE]
            for place in places
        ]
        sweeps += [replace(full, format_set_size=size) for size in self.choices["format_set_size"]]
        yield from (params for params in sweeps if params != full)

    def grid(self) -> list[TrialParams]:
        """Return each size at each depth, under one selector, with one sample of each format and no more."""
        settings, sizes = self._settings, self.choices["format_set_size"]
        threshold = THRESHOLDS[len(THRESHOLDS) // 2] if settings.threshold is None else settings.threshold
        return [
            TrialParams(settings.pinned_selector or "vote", size, depth, threshold=threshold).normalised()
            for size in sizes
            if settings.sizes or size in (*_GRID_SIZES, sizes[-1])
            for depth in self.choices["refine_depth"]
        ]
