"""Ways that the user asks for: their own modules, and those of a baseline method."""

from collections.abc import Sequence
from dataclasses import dataclass

from manyways.optimizers.proposers.base import Context, Proposer
from manyways.programs.baselines.methods import build_method
from manyways.programs.ways.base import Way


@dataclass(frozen=True)
class OwnWays(Proposer):
    """Proposes the modules in `ways={...}`."""

    ways: Sequence[Way]

    async def propose(self, context: Context) -> Sequence[Way]:
        return self.ways


@dataclass(frozen=True)
class MethodWays(Proposer):
    """Proposes the ways of a baseline method that is named in the setting `extra_ways`."""

    method: str

    async def propose(self, context: Context) -> Sequence[Way]:
        program = await build_method(
            self.method, context.task, context.roles, context.settings, context.questions
        )
        context.notes.extend(program.spec.notes)
        return program.spec.ways
