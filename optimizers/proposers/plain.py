"""The ways that need no teacher: chain of thought, its samples, terse notes and a direct answer."""

from collections.abc import Sequence

from manyways.core.task import Task
from manyways.optimizers.proposers.base import Proposer, TeachingSet, variant
from manyways.optimizers.settings import CompileSettings
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt, chain_of_thought, direct, stating_confidence, terse

MOST_BASELINE_SAMPLES = 40
_SEARCHED_SAMPLES = 4


class PlainWays(Proposer):
    """Proposes chain of thought first, since the first way is the program unless something beats it."""

    position = 0

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        cot, *repeats = baseline_ways(self.task, self.settings)
        count = _SEARCHED_SAMPLES if self.settings.samples is None else self.settings.samples
        shortcuts = [direct(self.task, constrained=True), terse(self.task)] if self.shortcuts else []
        return [cot, *repeats[:count], *shortcuts]


class StatedConfidence(Proposer):
    """Has the best way state its confidence, where the model gives no log-probabilities."""

    round = 1

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        # Small models cannot follow the request, and a record's reply is JSON alone.
        suits = self.settings.prompts != "compact" and not self.task.fields
        return [stating_confidence(chain_of_thought(self.task))] if suits else []

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        if not self.outline(earlier) or any(
            c.logprob is not None for c in await teaching.screened(earlier[0])
        ):
            return []
        prose = [
            way
            for way in earlier
            if isinstance(way, Prompt) and not (way.language or way.plan or way.constrained)
        ]
        stating = stating_confidence((await teaching.ranked(prose))[0])
        return [variant(stating, stating.name)]


def baseline_ways(task: Task, settings: CompileSettings) -> list[Prompt]:
    """Return chain of thought, then the samples that Self-Consistency draws on."""
    cot = chain_of_thought(task)
    repeats = settings.samples_of(cot, max(MOST_BASELINE_SAMPLES, settings.samples or 0))
    return [settings.applied(way) for way in (cot, *repeats)]
