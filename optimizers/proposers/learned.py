"""Ways learned from the labels of the training questions. They race the rest on other questions."""

from collections.abc import Sequence

from manyways.core.thoughts import without_thoughts
from manyways.optimizers.proposers.base import GradedReply, Proposer, TeachingSet, variant
from manyways.programs.auto_evolve import AutoEvolve, Mistake
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt

MOST_TRAINING_QUESTIONS = 24
_REFINEMENTS = 3
_MISTAKES_SHOWN = 4
_DEMOS = 3


class RefinedFromMistakes(Proposer):
    """Shows the teacher the best way's mistakes, and has it REFINE that way's plan or instruction."""

    round = 1

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        return [variant(earlier[0], f"learned {n}") for n in range(_REFINEMENTS) if self.settings.learn]

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        if not self.settings.learn:
            return []
        evolve = AutoEvolve(self.task, self.roles, self.settings)
        ways = (await teaching.ranked([way for way in earlier if isinstance(way, Prompt)]))[:1]
        for number in range(1, _REFINEMENTS + 1):
            mistakes = [
                Mistake(each.example.question, each.cell.text, each.example.answer)
                for each in sorted(await teaching.replies(ways[-1]), key=lambda each: each.grade)
                if each.grade < 1 and each.example.answer is not None
            ]
            if not mistakes or not (
                way := await evolve.refine_from_mistakes(ways[-1], mistakes[:_MISTAKES_SHOWN])
            ):
                break
            ways.append(variant(way, f"{ways[0].name} learned {number}"))
        return [*ways[1:]]


class BootstrappedDemos(Proposer):
    """Turns the best way's right replies to training questions into its demos."""

    round = 1

    def outline(self, earlier: Sequence[Way]) -> list[Way]:
        return [variant(earlier[0], "with demos")] if self.settings.learn else []

    async def propose(self, teaching: TeachingSet, earlier: Sequence[Way]) -> list[Way]:
        if not self.settings.learn:
            return []
        best = (
            await teaching.ranked([way for way in earlier if isinstance(way, Prompt) and not way.language])
        )[0]
        # Short replies keep the prompt cheap, and one demo for each answer keeps it from favouring a label.
        shortest: dict[str | None, GradedReply] = {}
        for each in sorted(await teaching.replies(best), key=lambda each: len(each.cell.text)):
            if each.grade >= 1:
                shortest.setdefault(each.cell.key, each)
        demos = [
            {
                **prompt_inputs(self.task, each.example.question),
                "worked_answer": without_thoughts(each.cell.text),
            }
            for each in list(shortest.values())[:_DEMOS]
        ]
        return [variant(best, f"{best.name} with demos", demos=(*best.demos, *demos))] if demos else []
