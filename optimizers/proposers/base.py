"""The interface of a proposer, and what one may look at."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from manyways.core.cells import Cell
from manyways.core.task import Example, Question, Task
from manyways.evals.table import Table
from manyways.optimizers.settings import CompileSettings
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt


class GradedReply(NamedTuple):
    """One way's reply to a training question."""

    example: Example
    cell: Cell
    grade: float


@dataclass(frozen=True)
class Context:
    """What a proposer may look at. Only the gold answers of the training questions may reach a prompt."""

    task: Task
    roles: Roles
    settings: CompileSettings
    questions: Sequence[Question]
    """The dev questions, without their answers."""
    screening: Table
    """The first dev questions. The race asks them of every way, so ranking on them costs nothing more."""
    training: Table
    add_to_panel: Callable[[Sequence[Way]], None]
    training_set: TrainingSet = NO_ROWS
    """What the ways that learn are given. No way may copy from it, as the dev questions are in it."""
    earlier: Sequence[Way] = ()
    """The ways of the rounds before this one, less those that the user's pins rule out."""
    notes: list[str] = field(default_factory=list)
    """A proposer adds here what the user should know of its ways."""

    @classmethod
    def unlabelled(
        cls, task: Task, roles: Roles, settings: CompileSettings, questions: Sequence[Question]
    ) -> Self:
        """Return a context with no table, for the proposers that look only at the questions."""
        return cls(
            task, roles, settings, questions, Table.of(task, ()), Table.of(task, ()), lambda ways: None
        )

    @property
    def prompts(self) -> list[Prompt]:
        """The earlier ways that can be varied: the prompts, without their repeat samples."""
        return [way for way in self.earlier if isinstance(way, Prompt) and not way.sample_of]

    async def ranked(self, ways: Sequence[Prompt]) -> list[Prompt]:
        """Sort the ways by their grades on the screening questions. Of equals, the cheapest is first."""
        block = await self._filled(self.screening, ways)

        def rank(way: Prompt) -> tuple[float, int]:
            grade = sum(row.grades[way.name] for row in block.rows)
            return -grade, sum(row.cells[way.name].usage.tokens for row in block.rows)

        return sorted(ways, key=rank)

    async def screened(self, way: Way) -> list[Cell]:
        """Return a way's replies to the screening questions."""
        return (await self._filled(self.screening, [way])).cells

    async def replies(self, way: Way) -> list[GradedReply]:
        """Ask the training questions in this way, and return the replies that arrived whole."""
        rows = (await self._filled(self.training, [way])).rows
        replies = (GradedReply(row.example, row.cells[way.name], row.grades[way.name]) for row in rows)
        return [reply for reply in replies if reply.cell.status in ("answered", "abstained")]

    async def _filled(self, table: Table, ways: Sequence[Way]) -> Table:
        self.add_to_panel(ways)
        return await table.with_ways(way.tags for way in ways).filled()


class Proposer(ABC):
    """A source of ways for the search to choose among.

    A proposer that varies an earlier way copies it with `dataclasses.replace` and a new name. The copy keeps
    its format and depth, so `format_set_size` and `refine_depth` count it with the way that it came from.

    Example:
        >>> class Backwards(Proposer):
        ...     async def propose(self, context):
        ...         cot = chain_of_thought(context.task)
        ...         return [replace(cot, name="backwards", instruction="Start from the end.")]
    """

    @abstractmethod
    async def propose(self, context: Context) -> Sequence[Way]:
        """Return new ways. One whose name is already taken is dropped.

        Args:
            context: The task, the models, the settings, the examples and the earlier ways.
        """


Rounds = Sequence[Sequence[Proposer]]
"""The proposers of one round run at once, and see the ways of the rounds before it."""
