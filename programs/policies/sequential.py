"""Ask in a fitted order, weigh the votes, and stop once more calls are unlikely to mend the answer."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from manyways.programs.policies.base import ABSTAIN, Policy, Seen, Verdict, Wave
from manyways.programs.policies.weighing import LONGEST, SHORTEST, Weighing


def doubt(lead: float, asked: int) -> float:
    """The rival's chance against a leader that is `lead` log-odds ahead, over the root of the calls made.

    A question that stays close after many calls is a hard one, on which further calls gain less.
    """
    return (1 - math.tanh(lead / 2)) / 2 / math.sqrt(asked)


class Sequential(Policy):
    """The policy that `auto` fits."""

    kind: Literal["sequential"] = "sequential"
    threshold: float = Field(ge=0, le=1)
    """A question is settled when its doubt is at most 1 - threshold."""
    weighing: Weighing

    @model_validator(mode="after")
    def _every_way_is_weighed(self) -> Self:
        if missing := [way for way in self.ways if way not in self.weighing.family_of]:
            raise ValueError(f"no family of the weighing holds the way {missing[0]!r}")
        return self

    @property
    def uses_judge(self) -> bool:
        return self.weighing.judge > 0

    def step(self, seen: Seen) -> Wave | Verdict:
        asked = len(seen.cells)
        if not asked:
            return self._first_wave
        support = self.weighing.support(seen)
        if not support:
            return self._wave(asked, self._soonest_end(asked)) if asked < len(self.ways) else ABSTAIN

        camps = seen.ways_by_answer()
        leader, *rivals = sorted(support, key=support.__getitem__, reverse=True)
        top, second = support[leader], support[rivals[0]] if rivals else -math.inf
        if not self._settled(top, second, asked):
            if unrated := self._unrated(seen, support):
                return Wave(rate=unrated)
            if not self._out_of_reach(top, second, asked):
                end = self._soonest_end(asked, top, second, camps[leader])
                if end > asked + 1:
                    # A weak leader may be overtaken by a new answer sooner than it could be confirmed.
                    end = min(end, self._soonest_end(asked, second=top))
                return self._wave(asked, end)
        votes = sum(map(len, camps.values()))
        return Verdict(camps[leader][0], self.weighing.chance(support.values(), votes))

    def _settled(self, top: float, second: float, asked: int) -> bool:
        """The rival is the runner-up or "none of these", whichever has more support."""
        return doubt(top - max(second, self.weighing.none), asked) <= 1 - self.threshold

    def _out_of_reach(self, top: float, second: float, asked: int) -> bool:
        """Whether the ways left could lift neither the runner-up nor a new answer above the leader."""
        return asked == len(self.ways) or top - max(second, 0.0) > self._weight_left[asked]

    def _unrated(self, seen: Seen, support: dict[str, float]) -> tuple[str, ...]:
        """One reply for each answer that the judge could still put in the lead, if there are several."""
        if not self.uses_judge:
            return ()
        reach = max(support.values()) - self.weighing.judge
        close = [ways[0] for key, ways in seen.ways_by_answer().items() if support[key] >= reach]
        return tuple(way for way in close if way not in seen.ratings) if len(close) > 1 else ()

    def _wave(self, asked: int, end: int) -> Wave:
        # Waves grow by half at least, so that a long dispute takes few of them.
        return Wave(ask=self.ways[asked : max(end, asked + asked // 2)])

    def _soonest_end(
        self, asked: int, top: float = 0.0, second: float = -math.inf, backers: Sequence[str] = ()
    ) -> int:
        """The fewest calls in all that could settle the question, if the next all agree with `backers`."""
        weighing = self.weighing
        families = [weighing.family_of[way] for way in backers]
        best_stretch = SHORTEST if weighing.long_reply < 0 else LONGEST
        for end, way in enumerate(self.ways[asked:], asked + 1):
            family = weighing.by_way[way]
            top += family.news(families) * weighing.weight(family, best_stretch)
            families.append(weighing.family_of[way])
            if self._settled(top, second, end) or self._out_of_reach(top, second, end):
                return end
        return len(self.ways)

    @cached_property
    def _first_wave(self) -> Wave:
        return self._wave(0, self._soonest_end(0))

    @cached_property
    def _weight_left(self) -> list[float]:
        """By the number of ways asked, the lead that the others could overturn."""
        weights = [self.weighing.weight(self.weighing.by_way[way], 0.0) for way in self.ways]
        return [sum(weights[asked:]) for asked in range(len(weights) + 1)]
