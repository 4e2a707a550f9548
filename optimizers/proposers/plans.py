"""Auto-Evolve as a proposer: a way for each depth of each plan."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import planned


class PlanWays(Proposer):
    """Has the teacher generate reasoning modules, implement a plan and refine it."""

    methods = ("auto", "auto-evolve")
    position = 20

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        depths = range(1 if self.settings.one_step else self.settings.max_depth + 1)
        chains = range(self.settings.chains)
        return [planned(self.task, {}, name=f"{chain} {d}", depth=d) for chain in chains for d in depths]

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        evolve = AutoEvolve(self.task, self.roles, self.settings)
        ways = await evolve.propose(teaching.questions)
        teaching.notes.extend(evolve.notes)
        if self.settings.method != "auto" or self.settings.depths:
            return list(ways)
        # A refinement that changed nothing would only vote twice.
        return [way for n, way in enumerate(ways) if all(way.plan != other.plan for other in ways[:n])]
