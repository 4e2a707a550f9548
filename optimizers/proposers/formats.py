"""Format-Adapter as a proposer: a way for each reasoning format."""

from collections.abc import Sequence

from manyways.core.task import Question
from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.programs.file import STAND_IN
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.teaching import library
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.programs.ways.base import Way

_FIRST_GENERATED = 3


class FormatWays(Proposer):
    """Has the teacher generate formats, and write an instruction for each."""

    methods = ("auto", "format-adapter")
    position = 10

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        most = self._generated + len(library.formats_for(self.task, Question({})))
        count = len(self.settings.fixed_formats) or min(self.settings.formats, most)
        return [ReasoningFormat(f"Python {number}").as_way(self.task, "") for number in range(count)]

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        adapter = FormatAdapter(self.task, self.roles, self.settings)
        ways = await adapter.propose(teaching.questions, self.settings.formats, generated=self._generated)
        teaching.notes.extend(adapter.notes)
        if self._generated < len(ways) and not self.settings.fixed_formats:
            names = ", ".join(way.name for way in ways[self._generated :])
            teaching.notes.append(f"{STAND_IN} the first formats only. These are built-in: {names}.")
        return list(ways)

    @property
    def _generated(self) -> int:
        """How many formats are the teacher's. A weak one's are alike, so `auto` adds built-in ones."""
        count = self.settings.formats
        weak = self.settings.method == "auto" and self.settings.prompt_set.weak_teacher
        return max(min(count, _FIRST_GENERATED), count // 2) if weak else count
