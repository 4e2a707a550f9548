"""Auto-Evolve: generate reasoning modules, implement a plan, refine it, and solve by it."""

import json
import logging
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import dspy

from manyways.core.concurrency import gather
from manyways.core.task import Question
from manyways.core.text import clip
from manyways.core.thoughts import without_thoughts
from manyways.programs.asking import vetting
from manyways.programs.asking.questions import example_text
from manyways.programs.asking.standalone import PaperMethod
from manyways.programs.asking.step import Step, StepPrediction
from manyways.programs.program import Program
from manyways.programs.way import Way, planned
from manyways.signatures.answer import task_text
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.prompts import compact, library
from manyways.signatures.refine import mistake

logger = logging.getLogger(__name__)

EXAMPLES_SHOWN = 2
_LATER_CHAINS_TEMPERATURE = 0.7
_MOST_CHARACTERS_OF_A_MISTAKE = 1500

Config = Mapping[str, Any] | None


class Mistake(NamedTuple):
    """A wrong reply, to be shown to the teacher."""

    question: Question
    reply: str
    right_answer: str


class AutoEvolve(PaperMethod):
    """Evolves a JSON reasoning plan for the task, and answers by filling it in. It needs no labels.

        evolve = AutoEvolve("Solve the word problem.", answer_type="number")
        evolve(question="A hen lays 3 eggs a day. How many in a week?").answer

    The first call evolves the plan, with its question as the example. `compile` takes the examples from a
    data set, and returns a program that can be saved.
    """

    name = "auto-evolve"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.generator = Step.of(self.prompts.generate_modules, self.roles, "teacher")
        self.initializer = Step.of(self.prompts.implement, self.roles, "teacher")
        self.evolver = Step.of(self.prompts.refine, self.roles, "teacher")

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
            plans.append(await self.refine(plans[-1], module, config))  # Equation 3
        return plans

    async def generate(self, examples: Sequence[Question], config: Config = None) -> list[str]:
        """Return reasoning modules for the task, at least one for each plan."""
        examples = examples[:EXAMPLES_SHOWN]
        needed = 1 if self.options.one_step else self.options.max_depth + 1
        written = await self.generator.acall(
            task=task_text(self.task),
            example_questions=example_text(self.task, examples),
            modules_wanted=max(needed, self.prompts.least_modules),
            config=config,
        )
        distinct = {each.name.casefold(): str(each) for each in written.modules or () if each.name.strip()}
        modules = list(distinct.values())
        if self.prompts.weak_teacher:
            modules = vetting.sound_modules(modules, self.task, examples)
        if len(modules) < needed:
            logger.warning(
                "The teacher wrote %d usable reasoning modules of the %d needed; the rest are built-in.",
                len(modules),
                needed,
            )
            modules += islice(cycle(library.MODULES), needed - len(modules))
        return modules

    async def implement(
        self, examples: Sequence[Question], module: str, config: Config = None
    ) -> ReasoningPlan:
        """Return the first plan, made from one module."""
        examples = examples[:EXAMPLES_SHOWN]
        written = await self.initializer.acall(
            task=task_text(self.task),
            example_questions=example_text(self.task, examples),
            reasoning_module=module,
            config=config,
        )
        plan = _plan_of(written)
        if self.prompts.weak_teacher:
            plan = vetting.sound_plan(plan, self.task, examples)
        if not plan:
            logger.warning("The teacher wrote no usable plan, so a built-in one stands in.")
        return plan or dict(library.PLAN)

    async def refine(self, plan: ReasoningPlan, module: str, config: Config = None) -> ReasoningPlan:
        """Return the plan with one more module folded in."""
        written = await self.evolver.acall(current_plan=_json(plan), reasoning_module=module, config=config)
        if not (refined := _plan_of(written)):
            logger.warning("A refinement could not be read, so that depth keeps the plan before it.")
        return refined or plan

    async def refine_from_mistakes(self, way: Way, mistakes: Sequence[Mistake]) -> Way | None:
        """Return the way with its plan, or else its instruction, refined. None if nothing usable changed."""
        shown = [
            mistake(
                example_text(self.task, [each.question]),
                clip(without_thoughts(each.reply), _MOST_CHARACTERS_OF_A_MISTAKE),
                each.right_answer,
            )
            for each in mistakes
        ]
        given = {"task": task_text(self.task), "mistakes": "\n\n".join(shown)}
        if way.plan:
            step = Step.of(self.prompts.refine_plan_from_mistakes, self.roles, "teacher")
            plan = _plan_of(await step.acall(**given, current_plan=_json(way.plan)))
            refined = way.model_copy(update={"plan": plan or way.plan})
        else:
            step = Step.of(self.prompts.refine_instruction_from_mistakes, self.roles, "teacher")
            written = await step.acall(**given, current_instruction=way.instruction)
            instruction = "" if written.model_reply.truncated else without_thoughts(written.instruction)
            refined = way.model_copy(update={"instruction": instruction.strip() or way.instruction})
        return None if refined == way else refined

    async def propose(self, examples: Sequence[Question]) -> list[Way]:
        """Return a way for each depth of each chain. Later chains are sampled, so that they differ."""
        later = {"temperature": _LATER_CHAINS_TEMPERATURE}
        configs = [{"sample": chain, **later} if chain else None for chain in range(self.options.chains)]
        chains = await gather(self.evolve(examples, config) for config in configs)
        return [way for chain, plans in enumerate(chains) for way in self._ways(plans, chain)]

    async def build(self, questions: Sequence[Question]) -> Program:
        """Return the program that answers by the last plan of one chain."""
        return self.voting(self._ways(await self.evolve(questions))[-1:])

    def _ways(self, plans: Sequence[ReasoningPlan], chain: int = 0) -> list[Way]:
        of_chain = f" of chain {chain + 1}" if chain else ""
        return [
            planned(self.task, plan, name=f"plan {depth}{of_chain}", depth=depth, prompts=self.prompts)
            for depth, plan in enumerate(plans)
        ]


def _plan_of(written: StepPrediction) -> ReasoningPlan:
    """Return the plan that a step wrote, which is empty if it is unreadable or is a nested one cut short."""
    if isinstance(written.plan, compact.Plan):
        return written.plan.as_object()
    return {} if written.model_reply.truncated else written.plan or {}


def _json(plan: ReasoningPlan) -> str:
    return json.dumps(plan, ensure_ascii=False)
