"""The ways that need no teacher: chain of thought, its samples, terse notes and a direct answer."""

from collections.abc import Sequence

from manyways.optimizers.proposers.base import Context, Proposer
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import chain_of_thought, direct, stating_confidence, terse

_SAMPLES = 4


class ChainOfThoughtWays(Proposer):
    """Proposes chain of thought and its samples. List it first: the first way wins unless it is beaten."""

    async def propose(self, context: Context) -> Sequence[Way]:
        cot, settings = chain_of_thought(context.task), context.settings
        return [cot, *settings.samples_of(cot, _SAMPLES if settings.samples is None else settings.samples)]


class ShortWays(Proposer):
    """Proposes the two cheapest prompts: an answer with no reasoning, and reasoning in terse notes."""

    async def propose(self, context: Context) -> Sequence[Way]:
        return [direct(context.task, constrained=True), terse(context.task)]


class StatedConfidence(Proposer):
    """Has the best way state its confidence, where the model gives no log-probabilities."""

    async def propose(self, context: Context) -> Sequence[Way]:
        # Small models cannot follow the request, and a record's reply is JSON alone.
        if context.settings.prompts == "compact" or context.task.fields:
            return []
        if any(cell.logprob is not None for cell in await context.screened(context.prompts[0])):
            return []
        prose = [
            way for way in context.prompts if not (way.language or way.plan or way.constrained or way.nearest)
        ]
        return [stating_confidence((await context.ranked(prose))[0])]
