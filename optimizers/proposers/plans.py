"""Auto-Evolve as a proposer: a way for each depth of each plan."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Context, Proposer
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.ways.base import Way


class PlanWays(Proposer):
    """Has the teacher generate reasoning modules, implement a plan and refine it."""

    async def propose(self, context: Context) -> Sequence[Way]:
        evolve = AutoEvolve(context.task, context.roles, context.settings)
        ways = await evolve.propose(context.questions)
        context.notes.extend(evolve.notes)
        if context.settings.method != "auto" or context.settings.depths:
            return ways
        # A refinement that changed nothing would only vote twice.
        return [way for n, way in enumerate(ways) if all(way.plan != other.plan for other in ways[:n])]
