"""Format-Adapter as a proposer: a way for each reasoning format."""

from collections.abc import Sequence

from manyways.core.task import Question, Task
from manyways.optimizers.proposers.base import Context, Proposer
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import STAND_IN
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.teaching import library
from manyways.programs.ways.base import Way

_FIRST_GENERATED = 3


class FormatWays(Proposer):
    """Has the teacher generate formats, and write an instruction for each."""

    async def propose(self, context: Context) -> Sequence[Way]:
        settings, generated = context.settings, _generated(context.settings)
        adapter = FormatAdapter(context.task, context.roles, settings)
        ways = await adapter.propose(context.questions, settings.formats, generated=generated)
        context.notes.extend(adapter.notes)
        if generated < len(ways) and not settings.fixed_formats:
            names = ", ".join(way.name for way in ways[generated:])
            context.notes.append(f"{STAND_IN} the first formats only. These are built-in: {names}.")
        return ways


def most_formats(task: Task, settings: CompileSettings) -> int:
    """Return how many formats `FormatWays` can propose under these settings."""
    available = _generated(settings) + len(library.formats_for(task, Question({})))
    return len(settings.fixed_formats) or min(settings.formats, available)


def _generated(settings: CompileSettings) -> int:
    """Return how many formats the teacher writes. A weak one's are alike, so `auto` adds built-in ones."""
    count = settings.formats
    is_weak = settings.method == "auto" and settings.prompt_set.weak_teacher
    return max(min(count, _FIRST_GENERATED), count // 2) if is_weak else count
