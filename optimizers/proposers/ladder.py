"""Ways on further models."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Proposer
from manyways.programs.way import Way


class LadderWays(Proposer):
    """Give each further model the ways that differ most: plain reasoning, and the first that runs code."""

    round = 1

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        chosen = [*earlier[:1], *[way for way in earlier if way.language][:1]]
        return [
            way.model_copy(update={"name": f"{way.name} on {model}", "model": model})
            for model in self.settings.models
            for way in chosen
        ]
