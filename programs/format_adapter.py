"""Format-Adapter: generate formats, answer in each, score the answers, select, and vote."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import dspy

from manyways.core.cells import Cell
from manyways.core.concurrency import gather, map_in_order
from manyways.core.errors import InputError
from manyways.core.task import Question
from manyways.core.text import counted
from manyways.core.thoughts import without_thoughts
from manyways.programs.lm.predict import Predicted
from manyways.programs.policies import equation5
from manyways.programs.policies.base import Decision, Responses, replay
from manyways.programs.policies.vote import Vote
from manyways.programs.program import Program
from manyways.programs.task.inputs import example_text
from manyways.programs.teaching import library, vetting
from manyways.programs.teaching.formats import ReasoningFormat, runnable
from manyways.programs.teaching.method import PaperMethod
from manyways.programs.ways.panel import Panel
from manyways.programs.ways.prompt import Prompt
from manyways.signatures.compact import FormatOfEachCategory
from manyways.signatures.generate_formats import FormatCategory
from manyways.signatures.rewrite_instruction import unrewritten

logger = logging.getLogger(__name__)


class FormatAdapter(PaperMethod):
    """Answers in many reasoning formats, and lets those that minimise Equation 5 vote. It needs no labels.

    A call selects formats for its own question. `compile` selects them once for a data set, and returns a
    cheaper program, which asks only the selected formats and no judge.

    Args:
        task: A sentence that says what to do, or a DSPy signature.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. It defaults to DSPy's LM.
        answer_type: How answers are read and compared. It follows a signature's output, and is else "text".
        teacher: The model that writes the formats. It defaults to `model`.
        judge: The model that scores the answers. It defaults to `model`.
        config: The path of a LiteLLM config file.
        formats: How many formats to generate. Any other field of `WayOptions` is a keyword too.

    Example:
        >>> adapter = FormatAdapter("Solve the word problem.", "smollm3", answer_type="number", formats=3)
        >>> prediction = adapter(question="A hen lays 3 eggs a day. How many in a week?")
    """

    name = "format-adapter"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.generate_formats = self.prompts.generate_formats.predictor()
        self.rewrite_instruction = self.prompts.rewrite_instruction.predictor()

    def forward(self, *text: str, **inputs: Any) -> dspy.Prediction:
        """Answer one question by the four steps of the paper's Figure 3."""
        question, run = self.question(*text, **inputs), self.roles.engine.run
        if self.program is None:  # once per task
            formats = run(self.generate(self.examples, self.options.formats or 1))  # 3.1 format generation
            self.program = self.voting(run(self.rewrite(formats)))
        panel = self.program.panel
        answers = run(answer(panel, question))  # 3.2 answer generation
        scored = run(score(panel, question, answers))  # 3.3 answer scoring
        selected = select(list(answers), [scored])  # 3.4 answer selection
        return self.prediction(vote(selected, scored))

    async def build(self, questions: Sequence[Question], *, size: int | None = None) -> Program:
        """Return the program that votes over the formats which minimise Equation 5 on these questions.

        `size` cuts the selection to so many formats, or extends it with the best scored of the others.
        The program keeps the unselected formats too, for a later refit on labels.
        """
        ways = await self.propose(questions, self.options.formats or 1)
        panel = self.voting(ways).panel

        async def scored(question: Question) -> Responses:
            return await score(panel, question, await answer(panel, question))

        table = [each async for each in map_in_order(scored, questions, width=self.roles.width)]
        return self.voting(ways, select(list(panel.ways), table, size))

    async def propose(
        self,
        examples: Sequence[Question],
        count: int | None = None,
        *,
        generated: int | None = None,
    ) -> list[Prompt]:
        """Return a way for each format. The arguments are those of `generate`."""
        count = self.options.formats if count is None else count
        return await self.rewrite(await self.generate(examples, count, generated=generated))

    async def generate(
        self, examples: Sequence[Question], count: int, *, generated: int | None = None
    ) -> list[ReasoningFormat]:
        """Return `count` distinct formats that can run here, or else the user's own.

        At most `generated` are the teacher's, and the library supplies the rest. The teacher is asked for all
        `count` even so: some will be unusable, and methods that send one prompt share its reply.
        """
        if self.options.fixed_formats:
            named = {each.name: each for each in map(ReasoningFormat.named, self.options.fixed_formats)}
            if not (formats := runnable(named.values())):
                raise InputError("None of the formats can run here. Add one that needs no sandbox.")
            return formats
        wanted = count if generated is None else generated
        formats = await self._from_teacher(examples, count, wanted)
        if len(formats) < wanted:
            usable = counted(len(formats), "usable format")
            self.note_stand_in(f"{usable} of the {wanted} wanted, so built-in ones make up the rest.")
        taken = {each.language or each.key for each in formats}
        built_in = library.formats_for(self.task, examples[0])
        formats += [each for each in built_in if (each.language or each.key) not in taken]
        if len(formats) < count:
            logger.warning("Only %d of the %d formats could be found.", len(formats), count)
        return formats[:count]

    async def rewrite(self, formats: Sequence[ReasoningFormat]) -> list[Prompt]:
        """Return a way for each format, with the task's instruction rewritten for it."""
        return await gather(self._rewrite(each) for each in formats)

    async def _from_teacher(
        self, examples: Sequence[Question], count: int, wanted: int
    ) -> list[ReasoningFormat]:
        """Ask for formats until `wanted` are usable, or until the teacher has nothing new."""
        example = examples[0]
        seen: dict[str, str] = {}
        formats: list[ReasoningFormat] = []
        for _ in range(self.prompts.format_requests):
            if len(formats) >= wanted:
                break
            written = await self.ask(
                self.generate_formats,
                task=await self.describe(examples),
                example_question=example_text(self.task, [example]),
                formats_not_to_repeat=", ".join(seen.values()),
                formats_wanted=max(count, self.prompts.least_formats) - len(formats),
            )
            new = [each for each in _one_of_each_category(written.outputs.categories) if each.key not in seen]
            if not new:
                break
            seen |= {each.key: each.name for each in new}
            if self.prompts.weak_teacher:
                new = vetting.sound_formats(new, self.task, example)
            formats += runnable(each for each in new if each.suits(self.task, example))
        return formats[:wanted]

    async def _rewrite(self, format_: ReasoningFormat) -> Prompt:
        definition = self.task.definition
        if format_.built_in:
            return format_.as_way(self.task, f"{definition} {format_.description}")
        weak = self.prompts.weak_teacher

        def read(written: Predicted) -> str:
            text = without_thoughts(written.outputs.rewritten_instruction).strip()
            if not text or written.reply.truncated:
                raise vetting.Rejected("It must be one short instruction, with no example.")
            return vetting.sound_rewrite(text, definition, format_) if weak else text

        if self.options.rewrite:
            rewritten = await self.write(
                self.rewrite_instruction,
                read,
                instruction=definition,
                reasoning_format=str(format_),
            )
            if rewritten:
                return format_.as_way(self.task, rewritten)
            self.note_stand_in(f"no usable instruction for {format_.name!r}, so a built-in one stands in.")
        return format_.as_way(self.task, unrewritten(definition, str(format_)))


async def answer(panel: Panel, question: Question) -> dict[str, Cell]:
    """Answer the question in every format."""
    cells = await gather(panel.answer(way, question) for way in panel.ways)
    return dict(zip(panel.ways, cells, strict=True))


async def score(panel: Panel, question: Question, answers: Mapping[str, Cell]) -> Responses:
    """Have the judge score the answer in every format."""
    ratings = await gather(panel.rate(way, question, cell) for way, cell in answers.items())
    return Responses(answers, dict(zip(answers, ratings, strict=True)))


def select(ways: Sequence[str], questions: Sequence[Responses], size: int | None = None) -> list[str]:
    """Return the formats that minimise Equation 5 over the questions, the best scored first.

    Among formats with equal scores, the one that more others agree with comes first.
    """
    table = [scored_answers(responses) for responses in questions]
    agreement: Counter[str] = Counter()
    for responses in questions:
        agreement.update({way: len(alike) for alike in responses.ways_by_answer().values() for way in alike})
    ways = sorted(ways, key=agreement.__getitem__, reverse=True)
    selected = equation5.select(ways, table)
    return list(dict.fromkeys([*selected, *equation5.by_mean_score(ways, table)]))[: size or len(selected)]


def scored_answers(responses: Responses) -> dict[str, equation5.Scored]:
    """Return each format's answer with its score, as Equation 5 takes them. Failed calls are left out."""
    scores = responses.scores()
    replied = {way: cell for way, cell in responses.cells.items() if cell.status != "failed"}
    return {way: equation5.Scored.of(cell.key, scores[way]) for way, cell in replied.items()}


def vote(selected: Sequence[str], responses: Responses) -> Decision:
    """Give the selected formats' most frequent answer, with all that was asked to reach it."""
    return dataclasses.replace(replay(Vote(ways=tuple(selected)), responses), responses=responses)


def _one_of_each_category(
    written: Sequence[FormatCategory] | FormatOfEachCategory | None,
) -> list[ReasoningFormat]:
    """Take the distinct formats from each category in turn, so that a short list is still a varied one."""
    categories = written.as_categories() if isinstance(written, FormatOfEachCategory) else written or ()
    by_category = [
        [
            ReasoningFormat(each.name.strip(), each.description.strip(), group.category, each.language)
            for each in group.formats
        ]
        for group in categories
    ]
    distinct: dict[str, ReasoningFormat] = {}
    for format_ in chain.from_iterable(zip_longest(*by_category)):
        if format_ and format_.name:
            distinct.setdefault(format_.key, format_)
    return list(distinct.values())
