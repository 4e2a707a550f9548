"""Format-Adapter as a proposer: a way for each reasoning format."""

from collections.abc import Sequence

from manyways.optimizers.forecast.methods import writing_formats
from manyways.optimizers.forecast.workload import Workload
from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.teaching.formats import Format
from manyways.programs.way import Way


class FormatWays(Proposer):
    """Have the teacher generate formats, and write an instruction for each."""

    methods = ("auto", "format-adapter")
    position = 10

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        count = len(self.settings.fixed_formats) or self.settings.formats
        return [Format(f"Python {number}").as_way(self.task, "") for number in range(count)]

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        adapter = FormatAdapter(self.task, self.roles, self.settings)
        return await adapter.propose(teaching.questions[0], self.settings.formats, generated=self._generated)

    def workloads(self) -> list[Workload]:
        return writing_formats(self.settings, self._generated)

    @property
    def _generated(self) -> int:
        """How many formats are the teacher's. `auto` takes half from the library, which beats a weak one."""
        return self.settings.formats // 2 if self.settings.method == "auto" else self.settings.formats
