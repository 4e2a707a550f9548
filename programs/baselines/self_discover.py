"""Self-Discover: once per task, select reasoning modules, adapt them, and implement them as a plan."""

import logging
import re
from collections.abc import Sequence

import dspy

from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.program import Program
from manyways.programs.task.inputs import example_text
from manyways.programs.teaching.method import EXAMPLES_SHOWN
from manyways.programs.ways.prompt import WayOptions, planned
from manyways.signatures.answer import task_text
from manyways.signatures.baselines.self_discover import MODULES, AdaptModules, SelectModules
from manyways.signatures.implement import ReasoningPlan

logger = logging.getLogger(__name__)

_NUMBERED = {str(number): module for number, module in enumerate(MODULES, 1)}
LISTING = "\n".join(f"{number}. {module}" for number, module in _NUMBERED.items())
_MOST_SELECTED_BY_A_WEAK_TEACHER = 8  # as many as a compact plan has steps, since it may list them all
_GENERAL = ("16", "9", "38")


class SelfDiscover(dspy.Module):
    """Writes the task's plan, which is the paper's first stage. In its second, the plan is a way."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__()
        self.task = task
        self.select = Step(
            SelectModules, roles, "teacher", standing={"thinking_skills": LISTING}, embedded_max_tokens=120
        )
        self.adapt = Step(AdaptModules, roles, "teacher")
        self.planner = AutoEvolve(task, roles, options)  # for IMPLEMENT, which the two methods share

    async def discover(self, examples: Sequence[Question]) -> ReasoningPlan:
        shown = example_text(self.task, examples[:EXAMPLES_SHOWN])
        given = {"task": task_text(self.task), "example_questions": shown}
        most = _MOST_SELECTED_BY_A_WEAK_TEACHER if self.planner.prompts.weak_teacher else None
        selected = "\n".join(read_selection((await self.select.acall(**given)).chosen)[:most])
        adapted = (await self.adapt.acall(**given, thinking_skills=selected)).modules
        if not adapted:
            logger.warning("Self-Discover's teacher adapted no module, so they are used as they stand.")
        modules = "\n".join(map(str, adapted)) if adapted else selected
        return await self.planner.implement(examples, modules)


def read_selection(reply: str) -> list[str]:
    """Return the modules that a reply names, else those that it numbers, else three that suit any task."""
    text = without_thoughts(reply)
    # Names come first, since a reply that lists them may number its own list from 1.
    named = [
        module for module in MODULES if re.search(rf"\b{module.partition(':')[0]}\b\W*(:|$)", text, re.M)
    ]
    numbered = [
        _NUMBERED[number] for number in dict.fromkeys(re.findall(r"\d+", text)) if number in _NUMBERED
    ]
    if selected := named if len(named) > 1 else numbered or named:
        return selected
    logger.warning("Self-Discover's teacher selected no module, so three general ones are used.")
    return [_NUMBERED[number] for number in _GENERAL]


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> Program:
    options = options.resolved(roles)
    method = SelfDiscover(task, roles, options)
    plan = await method.discover(questions)
    way = planned(task, plan, name="discovered plan", depth=0, prompts=options.prompt_set)
    return method.planner.noted(Program.voting("self-discover", task, [way], roles, options))
