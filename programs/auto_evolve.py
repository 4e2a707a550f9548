"""Auto-Evolve: generate reasoning modules, implement a plan, refine it, and solve by it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import dspy

from manyways.core.concurrency import gather
from manyways.core.task import Question
from manyways.core.text import clip, counted
from manyways.core.thoughts import without_thoughts
from manyways.programs.lm.predict import Predicted
from manyways.programs.program import Program
from manyways.programs.task.inputs import example_text
from manyways.programs.teaching import library, vetting
from manyways.programs.teaching.method import EXAMPLES_SHOWN, Config, PaperMethod
from manyways.programs.ways.prompt import Prompt, planned
from manyways.signatures import compact
from manyways.signatures.answer import task_text
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.refine import mistake

_LATER_CHAINS_TEMPERATURE = 0.7
_MOST_CHARACTERS_OF_A_MISTAKE = 1500


class Mistake(NamedTuple):
    """A wrong reply, to be shown to the teacher."""

    question: Question
    reply: str
    right_answer: str


class AutoEvolve(PaperMethod):
    """Evolves a JSON reasoning plan for the task, and answers by filling it in. It needs no labels.

    The first call evolves the plan, with its question as the example. `compile` takes the examples from a
    data set, and returns a program that can be saved.

    Args:
        task: A sentence that says what to do, or a DSPy signature.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. It defaults to DSPy's LM.
        answer_type: How answers are read and compared. It follows a signature's output, and is else "text".
        teacher: The model that writes the plan. It defaults to `model`.
        config: The path of a LiteLLM config file.
        max_depth: How often to refine the plan. Any other field of `WayOptions` is a keyword too.

    Example:
        >>> evolve = AutoEvolve("Solve the word problem.", "smollm3", answer_type="number", max_depth=1)
        >>> prediction = evolve(question="A hen lays 3 eggs a day. How many in a week?")
    """

    name = "auto-evolve"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.generator = self.prompts.generate_modules.predictor()
        self.initializer = self.prompts.implement.predictor()
        self.evolver = self.prompts.refine.predictor()

    def forward(self, *text: str, **inputs: Any) -> dspy.Prediction:
        """Answer one question by the two stages of the paper's Figure 1."""
        question, run = self.question(*text, **inputs), self.roles.engine.run
        if self.program is None:  # stage 1, once per task: GENERATE, IMPLEMENT and REFINE
            plans = run(self.evolve(self.examples))
            self.program = self.voting(self._ways(plans)[-1:])
        return self.prediction(run(self.program.solve(question)))  # stage 2: fill in the last plan

    async def evolve(self, examples: Sequence[Question], config: Config = None) -> list[ReasoningPlan]:
        """Return the plan at each depth, by the steps of Figure 3. Depth 0 is IMPLEMENT alone."""
        modules = await self.generate(examples, config)  # Equation 1
        if self.options.one_step:
            return [await self.implement(examples, "\n".join(modules), config)]
        plans = [await self.implement(examples, modules[0], config)]  # Equation 2
        for module in modules[1 : self.options.max_depth + 1]:
            plans.append(await self.refine(examples, plans[-1], module, config))  # Equation 3
        return plans

    async def generate(self, examples: Sequence[Question], config: Config = None) -> list[str]:
        """Return reasoning modules for the task, at least one for each plan."""
        examples = examples[:EXAMPLES_SHOWN]
        needed = 1 if self.options.one_step else self.options.max_depth + 1
        modules: dict[str, str] = {}

        def read(written: Predicted) -> None:
            for each in written.outputs.modules or ():
                if each.name.strip() and not (
                    weak and vetting.is_poor_module(str(each), self.task, examples)
                ):
                    modules.setdefault(each.name.casefold(), str(each))
            if len(modules) < needed:
                raise vetting.Rejected(f"It needs {needed} different skills that suit every question.")

        wanted, weak = max(needed, self.prompts.least_modules), self.prompts.weak_teacher
        await self.write(self.generator, read, config, **await self._shown(examples), modules_wanted=wanted)
        if len(modules) < needed:
            usable = counted(len(modules), "usable reasoning module")
            self.note_stand_in(f"{usable} of the {needed} needed, so built-in ones make up the rest.")
        return [*modules.values(), *islice(cycle(library.MODULES), max(0, needed - len(modules)))]

    async def implement(
        self, examples: Sequence[Question], module: str, config: Config = None
    ) -> ReasoningPlan:
        """Return the first plan, made from one module."""
        read, shown = partial(self._read_plan, examples, None), await self._shown(examples)
        if not (plan := await self.write(self.initializer, read, config, **shown, reasoning_module=module)):
            self.note_stand_in("no usable plan, so a built-in one stands in.")
        return plan or dict(library.PLAN)

    async def refine(
        self, examples: Sequence[Question], plan: ReasoningPlan, module: str, config: Config = None
    ) -> ReasoningPlan:
        """Return the plan with one more module folded in."""
        read = partial(self._read_plan, examples, plan)
        refined = await self.write(
            self.evolver, read, config, current_plan=_json(plan), reasoning_module=module
        )
        if not refined:
            self.note_stand_in("no usable refinement at one depth, which keeps the plan before it.")
        return refined or plan

    async def refine_from_mistakes(self, way: Prompt, mistakes: Sequence[Mistake]) -> Prompt | None:
        """Return the way with its plan, or else its instruction, refined. None if nothing usable changed."""
        shown = [
            mistake(
                example_text(self.task, [each.question]),
                clip(without_thoughts(each.reply), _MOST_CHARACTERS_OF_A_MISTAKE),
                each.right_answer,
            )
            for each in mistakes
        ]
        given: dict[str, Any] = {"task": task_text(self.task), "mistakes": "\n\n".join(shown)}
        if way.plan:
            step = self.prompts.refine_plan_from_mistakes.predictor()
            plan = _plan_of(await self.ask(step, **given, current_plan=_json(way.plan)))
            refined = replace(way, plan=plan or way.plan)
        else:
            step = self.prompts.refine_instruction_from_mistakes.predictor()
            written = await self.ask(step, **given, current_instruction=way.instruction)
            instruction = "" if written.reply.truncated else without_thoughts(written.outputs.instruction)
            refined = replace(way, instruction=instruction.strip() or way.instruction)
        return None if refined == way else refined

    async def propose(self, examples: Sequence[Question]) -> list[Prompt]:
        """Return a way for each depth of each chain. Later chains are sampled, so that they differ."""
        later = {"temperature": _LATER_CHAINS_TEMPERATURE}
        configs = [{"sample": chain, **later} if chain else None for chain in range(self.options.chains)]
        chains = await gather(self.evolve(examples, config) for config in configs)
        return [way for chain, plans in enumerate(chains) for way in self._ways(plans, chain)]

    async def build(self, questions: Sequence[Question]) -> Program:
        """Return the program that answers by the last plan of one chain."""
        return self.voting(self._ways(await self.evolve(questions))[-1:])

    async def _shown(self, examples: Sequence[Question]) -> dict[str, str]:
        """Return the inputs that tell GENERATE and IMPLEMENT what the task is."""
        shown = example_text(self.task, examples[:EXAMPLES_SHOWN])
        return {"task": await self.describe(examples), "example_questions": shown}

    def _read_plan(
        self, examples: Sequence[Question], before: ReasoningPlan | None, written: Predicted
    ) -> ReasoningPlan:
        if not (plan := _plan_of(written)):
            raise vetting.Rejected("It held no plan.")
        if self.prompts.weak_teacher:
            plan = vetting.sound_plan(plan, self.task, examples[:EXAMPLES_SHOWN])
            if before and all(before.get(name) == step for name, step in plan.items()):
                raise vetting.Rejected("It had nothing new. Add a step for the new skill.")
        return plan

    def _ways(self, plans: Sequence[ReasoningPlan], chain: int = 0) -> list[Prompt]:
        of_chain = f" of chain {chain + 1}" if chain else ""
        return [
            planned(self.task, plan, name=f"plan {depth}{of_chain}", depth=depth, prompts=self.prompts)
            for depth, plan in enumerate(plans)
        ]


def _plan_of(written: Predicted) -> ReasoningPlan:
    """Return the plan that a step wrote, which is empty if it is unreadable or is a nested one cut short."""
    if isinstance(written.outputs.plan, compact.Plan):
        return written.outputs.plan.as_object()
    return {} if written.reply.truncated else written.outputs.plan or {}


def _json(plan: ReasoningPlan) -> str:
    return json.dumps(plan, ensure_ascii=False)
