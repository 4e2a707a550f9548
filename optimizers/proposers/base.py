"""The interface of a proposer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from manyways.core.task import Question, Task
from manyways.optimizers.forecast.workload import Workload
from manyways.optimizers.settings import CompileSettings
from manyways.programs.asking.roles import Roles
from manyways.programs.way import Way


@dataclass(frozen=True, slots=True)
class TeachingSet:
    """The dev questions that a proposer may look at."""

    questions: Sequence[Question]
    """A few, without their answers."""


@dataclass(frozen=True)
class Proposer(ABC):
    """A source of ways for the search to choose among.

    Any subclass in this folder takes part in a compile. One that calls no model needs only `outline`.
    """

    task: Task
    roles: Roles
    settings: CompileSettings

    methods: ClassVar[tuple[str, ...]] = ("auto",)
    """The methods that it proposes for."""
    round: ClassVar[int] = 0
    """The proposers of a round run at once, and are given the ways of the rounds before it."""
    position: ClassVar[int] = 100
    """Where its ways stand among the round's. Ties in the search go to the earlier way."""

    @abstractmethod
    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        """Return the ways with no call, or stand-ins for the most that `propose` can return.

        Pins are checked against these, and the forecast counts them.
        """

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        """Return the new ways."""
        return self.outline(earlier)

    def workloads(self) -> list[Workload]:
        """Return the calls that `propose` may make."""
        return []
