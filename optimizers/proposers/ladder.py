"""A ladder of dearer rungs: higher reasoning efforts of the main model, then further models."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Proposer, TeachingSet, variant
from manyways.programs.ways.base import Way

_PROMOTED = 3


class LadderWays(Proposer):
    """Gives each rung chain of thought, and the ways that did best on the lowest one."""

    round = 2

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        return self._on_every_rung([way for way in earlier if not way.sample_of][: 1 + _PROMOTED])

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        if not self.outline(earlier):
            return []
        cot, *others = earlier
        return self._on_every_rung([cot, *(await teaching.ranked(others))[:_PROMOTED]])

    def _on_every_rung(self, ways: Sequence[Way]) -> list[Way]:
        efforts, models = self.settings.efforts[1:], self.settings.models
        return [
            *(variant(way, f"{way.name} at {each} effort", effort=each) for each in efforts for way in ways),
            *(
                variant(way, f"{way.name} on {each}", model=each, effort=None)
                for each in models
                for way in ways
            ),
        ]
