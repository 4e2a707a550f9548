"""Auto-Evolve: generate reasoning modules, implement a plan from the first, refine it with the others."""

import json
import logging
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import dspy

from manyways.core.concurrency import gather
from manyways.core.task import Question, Task
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step
from manyways.programs.program import Program
from manyways.programs.teaching.wording import Shown
from manyways.programs.way import Way, WayOptions, planned
from manyways.signatures import library
from manyways.signatures.generate_modules import (
    LEAST_MODULES,
    LISTED_FOR_ANOTHER_TASK,
    MODULES_OF_ANOTHER_TASK,
    GenerateModules,
)
from manyways.signatures.implement import IMPLEMENTED_FOR_ANOTHER_TASK, PLAN_OF_ANOTHER_TASK, Implement
from manyways.signatures.refine import REFINED_FOR_ANOTHER_TASK, Refine

logger = logging.getLogger(__name__)

EXAMPLES_SHOWN = 2
_LATER_CHAINS_TEMPERATURE = 0.7


class Implementer(Step):
    """IMPLEMENT, which Self-Discover ends with too."""

    def __init__(self, task: Task, roles: Roles) -> None:
        super().__init__(Implement, roles, "teacher")
        self.task, self.demos = task, [IMPLEMENTED_FOR_ANOTHER_TASK]

    async def plan(self, shown: Shown, modules: str, config: dict[str, Any] | None = None) -> dict[str, str]:
        written = await self.acall(
            example_questions=shown.text,
            thinking_skill=modules,
            task_to_write_a_general_plan_for=self.task.definition,
            config=config,
        )
        steps: dict[str, str] = written.plan.as_object() if written.plan else {}
        plan = {name: step for name, step in steps.items() if name not in PLAN_OF_ANOTHER_TASK}
        if not plan or 2 * sum(shown.is_subject_of(f"{name} {step}") for name, step in plan.items()) >= len(
            plan
        ):
            plan = dict(library.PLAN)
            logger.warning("The teacher wrote no usable plan, so a built-in one stands in.")
        return plan


class AutoEvolve(dspy.Module):
    """The paper's first stage. In its second, each plan is a way: one call per question."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__()
        self.task, self.options = task, options
        self.generate_modules = Step(GenerateModules, roles, "teacher")
        self.generate_modules.demos = [LISTED_FOR_ANOTHER_TASK]
        self.implement = Implementer(task, roles)
        self.refine = Step(Refine, roles, "teacher")
        self.refine.demos = [REFINED_FOR_ANOTHER_TASK]

    async def propose(self, examples: Sequence[Question]) -> list[Way]:
        """One way for each depth of each chain."""
        shown = Shown(self.task, examples[:EXAMPLES_SHOWN])
        chains = await gather(self._evolve(shown, chain) for chain in range(self.options.chains))
        return [
            self.options.capped(planned(self.task, plan, name=_name(chain, depth), depth=depth))
            for chain, plans in enumerate(chains)
            for depth, plan in enumerate(plans)
        ]

    async def _evolve(self, shown: Shown, chain: int) -> list[dict[str, str]]:
        config = {"sample": chain, "temperature": _LATER_CHAINS_TEMPERATURE} if chain else {}
        modules = await self._generate(shown, config)
        if self.options.one_step:
            return [await self.implement.plan(shown, "\n".join(modules), config)]
        plans = [await self.implement.plan(shown, modules[0], config)]
        for module in modules[1 : self.options.max_depth + 1]:
            refined = await self.refine.acall(
                current_plan=_json(plans[-1]), thinking_skill_to_add_to_the_plan=module, config=config
            )
            if refined.plan is None:
                logger.warning(
                    "Refinement %d could not be read, so that depth keeps the plan before it.", len(plans)
                )
            plans.append(refined.plan.as_object() if refined.plan else plans[-1])
        return plans

    async def _generate(self, shown: Shown, config: dict[str, Any]) -> list[str]:
        needed = 1 if self.options.one_step else self.options.max_depth + 1
        written = await self.generate_modules.acall(
            task=self.task.definition,
            example_questions=shown.text,
            skills_wanted=max(needed, LEAST_MODULES),
            config=config,
        )
        own = (module for module in written.modules or () if module not in MODULES_OF_ANOTHER_TASK)
        distinct = {module.name.casefold(): str(module) for module in own}
        modules = [module for module in distinct.values() if not shown.is_subject_of(module)]
        if len(modules) < needed:
            logger.warning(
                "The teacher wrote %d usable reasoning modules of the %d needed; the rest are built-in.",
                len(modules),
                needed,
            )
            modules += islice(cycle(library.MODULES), needed - len(modules))
        return modules


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> Program:
    """The method as published: one chain, and its last plan."""
    plans = await AutoEvolve(task, roles, options.model_copy(update={"chains": 1})).propose(questions)
    return Program.voting("auto-evolve", task, plans[-1:], roles)


def _name(chain: int, depth: int) -> str:
    return f"plan {depth}" + (f" of chain {chain + 1}" if chain else "")


def _json(plan: dict[str, str]) -> str:
    return json.dumps(plan, ensure_ascii=False)
