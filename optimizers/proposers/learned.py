"""Ways learned from the labels. None is scored on a question that it learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from manyways.core.task import Task
from manyways.core.thoughts import without_thoughts
from manyways.optimizers.proposers.base import Context, GradedReply, Proposer
from manyways.programs.auto_evolve import AutoEvolve, Mistake
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_prompt import OwnPrompt
from manyways.programs.ways.prompt import NEAREST, nearest_demos, with_nearest_demos

REFINEMENTS = 3
_MISTAKES_SHOWN = 4
_DEMOS = 3
_FEWEST_NEIGHBOURS = 20
"""With fewer labelled rows than this, the nearest are no nearer than any others."""


@dataclass(frozen=True)
class NearestDemos(Proposer):
    """Proposes a direct answer after the labelled rows that are most like the question.

    The user's own prompt is given such rows too, since it holds what they know of their task.
    """

    fewest_rows: int = _FEWEST_NEIGHBOURS
    own: Sequence[Way] = ()

    async def propose(self, context: Context) -> Sequence[Way]:
        return self.ways(context.task) if _labelled_rows(context) >= self.fewest_rows else []

    def ways(self, task: Task) -> list[Way]:
        own = (way for way in self.own if isinstance(way, OwnPrompt))
        shown = (replace(way, name=f"{way.name} with nearest demos", nearest=NEAREST) for way in own)
        return [nearest_demos(task), *shown]


class BestWithNearestDemos(Proposer):
    """Gives the best reasoning format or plan the nearest demos."""

    fewest_rows = _FEWEST_NEIGHBOURS

    async def propose(self, context: Context) -> Sequence[Way]:
        taught = [way for way in context.prompts if (way.format or way.plan) and not way.language]
        if not taught or _labelled_rows(context) < self.fewest_rows:
            return []
        return [with_nearest_demos(context.task, (await context.ranked(taught))[0])]


def _labelled_rows(context: Context) -> int:
    return sum(not row.by_model for row in context.training_set.rows)


class RefinedFromMistakes(Proposer):
    """Shows the teacher the best way's mistakes, and has it REFINE that way's plan or instruction."""

    async def propose(self, context: Context) -> Sequence[Way]:
        if not context.training.rows:
            return []
        evolve = AutoEvolve(context.task, context.roles, context.settings)
        ways = (await context.ranked(context.prompts))[:1]
        for number in range(1, REFINEMENTS + 1):
            mistakes = [
                Mistake(each.example.question, each.cell.text, each.example.answer)
                for each in sorted(await context.replies(ways[-1]), key=lambda each: each.grade)
                if each.grade < 1 and each.example.answer is not None
            ]
            refined = mistakes and await evolve.refine_from_mistakes(ways[-1], mistakes[:_MISTAKES_SHOWN])
            if not refined:
                break
            ways.append(replace(refined, name=f"{ways[0].name} learned {number}"))
        return ways[1:]


class BootstrappedDemos(Proposer):
    """Turns the best way's right replies to training questions into its demos."""

    async def propose(self, context: Context) -> Sequence[Way]:
        if not context.training.rows:
            return []
        best, *_ = await context.ranked([way for way in context.prompts if not (way.language or way.nearest)])
        # Short replies keep the prompt cheap, and one demo for each answer keeps it from favouring a label.
        shortest: dict[str | None, GradedReply] = {}
        for each in sorted(await context.replies(best), key=lambda each: len(each.cell.text)):
            if each.grade >= 1:
                shortest.setdefault(each.cell.key, each)
        demos: list[dict[str, JsonValue]] = [
            {
                **prompt_inputs(context.task, each.example.question),
                "worked_answer": without_thoughts(each.cell.text),
            }
            for each in list(shortest.values())[:_DEMOS]
        ]
        return [replace(best, name=f"{best.name} with demos", demos=(*best.demos, *demos))] if demos else []
