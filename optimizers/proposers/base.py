"""The interface of a proposer, and what one may look at."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, TypeVar

from pydantic import JsonValue

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.task import Example, Question, Task
from manyways.evals.table import Table
from manyways.optimizers.settings import CompileSettings
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt

_NO_QUESTIONS = Table(Task("", "text"), (), ())


W = TypeVar("W", bound=Way)


class GradedReply(NamedTuple):
    """One way's reply to a training question."""

    example: Example
    cell: Cell
    grade: float


@dataclass(frozen=True)
class TeachingSet:
    """What a proposer may look at. Gold answers come from the training questions alone."""

    questions: Sequence[Question]
    """Dev questions, without their answers."""
    enter: Callable[[Sequence[Way]], None] = lambda ways: None
    """Adds ways to the panel that fills the tables."""
    screening: Table = _NO_QUESTIONS
    """The dev rows that the race fills for every way, so that ranking on them costs nothing more."""
    training: Table = _NO_QUESTIONS
    notes: list[str] = field(default_factory=list)
    """The program's notes, to which a proposer may add."""
    on_proposed: Callable[[Sequence[Way]], None] = lambda ways: None
    """Is given each proposer's ways as soon as they are written."""

    async def ranked(self, ways: Sequence[W]) -> list[W]:
        """Return the ways, less repeat samples, by their mean grade. Of equals, the cheapest comes first."""

        async def merit(way: Way) -> tuple[float, int]:
            replies = await self._asked(way, self.screening)
            return -fmean(each.grade for each in replies), sum(each.cell.usage.tokens for each in replies)

        distinct = [way for way in ways if not way.sample_of]
        merits = await gather(map(merit, distinct))
        return [distinct[n] for n in sorted(range(len(distinct)), key=merits.__getitem__)]

    async def replies(self, way: Way) -> list[GradedReply]:
        """Ask the training questions in this way, and return the replies that arrived whole."""
        replies = await self._asked(way, self.training)
        return [reply for reply in replies if reply.cell.status in ("answered", "abstained")]

    async def screened(self, way: Way) -> list[Cell]:
        """Return a way's cells on the screening rows."""
        return [reply.cell for reply in await self._asked(way, self.screening)]

    async def _asked(self, way: Way, table: Table) -> list[GradedReply]:
        self.enter([way])
        block = await table.with_ways([way.tags]).filled()
        return [GradedReply(row.example, row.cells[way.name], row.grades[way.name]) for row in block.rows]


@dataclass(frozen=True)
class Proposer(ABC):
    """A source of ways for the search to choose among.

    Any subclass in this folder takes part in a compile. One that calls no model needs only `outline`.
    """

    task: Task
    roles: Roles
    settings: CompileSettings
    demos: tuple[dict[str, JsonValue], ...] = ()
    """The user's own, which every way is given."""
    shortcuts: bool = True

    methods: ClassVar[tuple[str, ...]] = ("auto",)
    """The methods that it proposes for."""
    round: ClassVar[int] = 0
    """The proposers of a round run at once, and are given the ways of the rounds before it."""
    position: ClassVar[int] = 100
    """Where its ways stand among the round's. Ties in the search go to the earlier way."""

    @abstractmethod
    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        """Return the ways with no call, or stand-ins for the most that `propose` can return.

        Pins are checked against these, and the estimate counts them.
        """

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        """Return the new ways."""
        return self.outline(earlier)

    def applied(self, way: Way) -> Way:
        """Return a proposed way with the compile's settings and the user's demos."""
        return with_demos(self.settings.applied(way), self.demos)


def with_demos(way: Way, demos: tuple[dict[str, JsonValue], ...]) -> Way:
    """Return a prompt that has no demos with the user's, and any other way as it is."""
    return replace(way, demos=way.demos or demos) if isinstance(way, Prompt) else way


def variant(way: W, name: str, **changes: Any) -> W:
    """Return a changed copy that the search weighs on its own. It keeps the tags of its format or plan."""
    return replace(way, name=name, **changes)
