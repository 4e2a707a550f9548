"""Format-Adapter: generate formats, answer in each, score the answers, select formats, vote."""

import logging
from collections.abc import Sequence
from itertools import chain, zip_longest

import dspy

from manyways.core.concurrency import gather, map_in_order
from manyways.core.counts import counted
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.adapter import without_thinking
from manyways.programs.asking.judge import JudgeSpec
from manyways.programs.asking.live import LiveTable
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step, reply_of
from manyways.programs.policies.equation5 import Scored, select
from manyways.programs.program import Program
from manyways.programs.teaching.formats import Format, is_sound, keeps_task, library_ways, runnable
from manyways.programs.teaching.wording import Shown
from manyways.programs.way import Way, WayOptions
from manyways.signatures.generate_formats import GENERATED_FOR_ANOTHER_TASK, GenerateFormats
from manyways.signatures.rewrite_instruction import REWRITE_OF_ANOTHER_TASK, RewriteInstruction, unrewritten

logger = logging.getLogger(__name__)


class FormatAdapter(dspy.Module):
    """The paper's four steps. None of them sees a gold answer."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__()
        self.task, self.roles, self.options = task, roles, options
        self.generate_formats = Step(GenerateFormats, roles, "teacher")
        self.generate_formats.demos = [GENERATED_FOR_ANOTHER_TASK]
        self.rewrite_instruction = Step(RewriteInstruction, roles, "teacher", embedded_max_tokens=80)
        self.rewrite_instruction.demos = [REWRITE_OF_ANOTHER_TASK]

    async def propose(self, example: Question, count: int, *, generated: int | None = None) -> list[Way]:
        """`count` ways, each in a format of its own, or one for each of the user's formats.

        At most `generated` are the teacher's, and the library supplies the rest. The teacher is asked for all
        of them even so: some will be unusable, and methods that send one prompt share its replies.
        """
        if self.options.fixed_formats:
            named = {format_.name: format_ for format_ in map(Format.from_line, self.options.fixed_formats)}
            if not (formats := runnable(named.values())):
                raise InputError("None of the formats can run here. Add one that needs no sandbox.")
            return await gather(map(self._instruct, formats))
        generated = count if generated is None else generated
        formats = (await self._generate(example, count))[:generated] if generated else []
        if len(formats) < generated:
            logger.warning(
                "The teacher wrote %s of the %d wanted; built-in ones make up the rest.",
                counted(len(formats), "usable format"),
                generated,
            )
        ways = await gather(map(self._instruct, formats))
        taken = {way.language or way.name.casefold() for way in ways}
        spare = [way for way in library_ways(self.task) if (way.language or way.name.casefold()) not in taken]
        return [*ways, *map(self.options.capped, spare)][:count]

    async def select(self, ways: Sequence[Way], questions: Sequence[Question]) -> list[Way]:
        """Answer each question in each format, score the answers, and minimise Equation 5 over them all."""
        panel = LiveTable(self.task, ways, JudgeSpec(), self.roles)

        async def answer_and_score(question: Question) -> dict[str, Scored]:
            row = panel.row(question)
            await gather(row.rating(way.name) for way in ways)
            return {
                way: Scored.of(cell.key, row.ratings[way].score)
                for way, cell in row.cells.items()
                if cell.status != "failed"
            }

        scored = [each async for each in map_in_order(answer_and_score, questions, width=self.roles.width)]
        return [panel.ways[name] for name in select(list(panel.ways), scored)]

    async def _generate(self, example: Question, count: int) -> list[Format]:
        shown = Shown(self.task, [example])
        written = await self.generate_formats.acall(
            task=self.task.definition, example_question=shown.text, formats_wanted=count
        )
        by_category = [
            [Format(item.name.strip(), item.description.strip(), group.category) for item in group.formats]
            for group in written.categories or ()
        ]
        # One from each category in turn, so that a short list is still a varied one.
        distinct: dict[str, Format] = {}
        for format_ in filter(None, chain.from_iterable(zip_longest(*by_category))):
            repeated = format_.description and any(
                format_.description == f.description for f in distinct.values()
            )
            if is_sound(format_, shown) and not repeated:
                distinct.setdefault(format_.name.casefold(), format_)
        return runnable(distinct.values())[:count]

    async def _instruct(self, format_: Format) -> Way:
        definition = self.task.definition
        instruction = unrewritten(definition, str(format_))
        if self.options.rewrite:
            written = await self.rewrite_instruction.acall(
                instruction=definition, reasoning_format=str(format_)
            )
            rewritten = without_thinking(written.rewritten_instruction).strip('"')
            if not reply_of(written).truncated and keeps_task(rewritten, definition, format_):
                instruction = rewritten
        return self.options.capped(format_.as_way(self.task, instruction))


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> Program:
    """The method as published."""
    adapter = FormatAdapter(task, roles, options)
    ways = await adapter.propose(questions[0], max(options.formats, 1))
    return Program.voting("format-adapter", task, await adapter.select(ways, questions), roles)
