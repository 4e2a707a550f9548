"""The methods. Each is a preset of the one pipeline: where its ways come from, and which policy they get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from manyways.optimizers.proposers.base import Rounds
from manyways.optimizers.proposers.classifier import ClassifierWays
from manyways.optimizers.proposers.formats import FormatWays
from manyways.optimizers.proposers.given import MethodWays, OwnWays
from manyways.optimizers.proposers.ladder import LadderWays
from manyways.optimizers.proposers.learned import (
    BestWithNearestDemos,
    BootstrappedDemos,
    NearestDemos,
    RefinedFromMistakes,
)
from manyways.optimizers.proposers.plain import ChainOfThoughtWays, ShortWays, StatedConfidence
from manyways.optimizers.proposers.plans import PlanWays
from manyways.programs.ways.base import Way


@dataclass(frozen=True, slots=True)
class Preset:
    """How one method gets its ways and its policy."""

    method: str
    rounds: Rounds = ()
    """The proposers, with the cheapest round first. Ties in the search go to the earlier way."""
    learns: bool = False
    """Whether any of its ways may learn from the training set."""

    @property
    def is_searched(self) -> bool:
        """Whether the policy is searched for. If not, the method's own module gives ways and policy."""
        return bool(self.rounds)

    def with_ways(self, current: Sequence[Way], own: Sequence[Way], methods: Sequence[str]) -> "Preset":
        """Add the user's ways to the first round, and those of baseline methods to the second.

        What they run now, `current`, comes first of all, so that it wins unless it is beaten.
        """
        rounds = [list(proposers) for proposers in self.rounds]
        first = (replace(each, own=current) if isinstance(each, NearestDemos) else each for each in rounds[0])
        rounds[0] = [OwnWays(current), *first, OwnWays(own)]
        rounds[min(1, len(rounds) - 1)] += map(MethodWays, methods)
        return replace(self, rounds=rounds)


AUTO = Preset(
    "auto",
    [
        [ChainOfThoughtWays(), ShortWays(), ClassifierWays(), NearestDemos()],
        [FormatWays(), PlanWays()],
        [BootstrappedDemos(), RefinedFromMistakes(), StatedConfidence(), BestWithNearestDemos()],
        [LadderWays()],
    ],
    learns=True,
)
"""Searches the sequential policy and plain votes."""
FORMAT_ADAPTER = Preset("format-adapter", [[FormatWays()]])
"""Searches the size of the set that Equation 5 selects, as `SearchSettings.pinned_selector` says."""
AUTO_EVOLVE = Preset("auto-evolve", [[PlanWays()]])
"""Searches the depth of the one plan that is asked."""
CLASSIFIER = Preset("classifier", [[ClassifierWays()]], learns=True)
"""Has one way, so its search only calibrates the confidence."""
NEAREST_DEMOS = Preset("nearest-demos", [[NearestDemos(fewest_rows=1)]], learns=True)
"""Has one way too."""

_SEARCHED = {
    preset.method: preset for preset in (AUTO, FORMAT_ADAPTER, AUTO_EVOLVE, CLASSIFIER, NEAREST_DEMOS)
}


def preset_for(method: str, *, labelled: bool = True, refit: bool = False) -> Preset:
    """Return a method's preset. A baseline has nothing to search, and nor has any method without labels."""
    if method not in _SEARCHED or not labelled:
        return Preset(method)
    return Preset(method, [[]]) if refit else _SEARCHED[method]
