"""The ways that need no teacher: chain of thought, its samples, and a direct answer."""

from collections.abc import Sequence

from manyways.core.task import Task
from manyways.optimizers.proposers.base import Proposer
from manyways.optimizers.settings import CompileSettings
from manyways.programs.way import Way, chain_of_thought, direct, samples

MOST_BASELINE_SAMPLES = 40
_SEARCHED_SAMPLES = 4


class PlainWays(Proposer):
    """Propose chain of thought first, since the first way is the program unless something beats it."""

    position = 0

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        cot, *repeats = baseline_ways(self.task, self.settings)
        count = _SEARCHED_SAMPLES if self.settings.samples is None else self.settings.samples
        return [cot, *repeats[:count], direct(self.task)]


def baseline_ways(task: Task, settings: CompileSettings) -> list[Way]:
    """Return chain of thought, then the samples that Self-Consistency draws on."""
    cot = settings.capped(chain_of_thought(task))
    return [cot, *samples(cot, max(MOST_BASELINE_SAMPLES, settings.samples or 0), settings.sampling)]
