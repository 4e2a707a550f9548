"""Plan-and-Solve: devise a plan and carry it out, in one call."""

from collections.abc import Sequence

from manyways.core.task import Question, Task
from manyways.programs.asking.roles import Roles
from manyways.programs.baselines.calls import instruction
from manyways.programs.program import Program
from manyways.programs.way import Way, WayOptions
from manyways.signatures.answer import ending
from manyways.signatures.plan_and_solve import PlanAndSolve


async def build(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> Program:
    way = Way(
        name="plan-and-solve", kind="cot", instruction=instruction(PlanAndSolve, task), ending=ending(task)
    )
    return Program.voting("plan-and-solve", task, [options.capped(way)], roles)
