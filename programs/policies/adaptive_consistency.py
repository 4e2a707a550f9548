"""Adaptive-Consistency (Aggarwal et al., 2023): sample until the leading answer is probably the mode."""

import math
from typing import Literal

from pydantic import Field

from manyways.programs.policies.base import Batch, Pick, Responses
from manyways.programs.policies.vote import CountingPolicy, plurality


def lead_probability(top: int, second: int) -> float:
    """Return the mass of Beta(top + 1, second + 1) above one half, which is a binomial sum."""
    draws = top + second + 1
    return sum(math.comb(draws, heads) for heads in range(top + 1)) / (1 << draws)


class AdaptiveConsistency(CountingPolicy):
    """Stops by the published rule. A batch holds the fewest calls that could meet it, so none is wasted."""

    kind: Literal["adaptive-consistency"] = "adaptive-consistency"
    threshold: float = Field(default=0.95, ge=0, le=1)

    def step(self, responses: Responses) -> Batch | Pick:
        groups = responses.ways_by_answer().values()
        top, second, *_ = [*sorted(map(len, groups), reverse=True), 0, 0]
        unasked = self.ways[len(responses.cells) :]
        more = 0
        while more < len(unasked) and not self._settled(top + more, second):
            more += 1
        return Batch(ask=unasked[:more]) if more else self.pick(plurality(groups), responses)

    def _settled(self, top: int, second: int) -> bool:
        return top > 0 and lead_probability(top, second) >= self.threshold
