"""Direct, chain of thought, Plan-and-Solve, and the two methods that vote over samples."""

import logging
import math
from collections.abc import Sequence

from manyways.core.task import Question, Task
from manyways.programs.baselines.calls import instruction
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.program import Program
from manyways.programs.ways.prompt import WayOptions, chain_of_thought, direct, samples
from manyways.signatures.baselines.one_call import PlanAndSolve

logger = logging.getLogger(__name__)

SELF_CONSISTENCY_SAMPLES = 5
ADAPTIVE_SAMPLES = 40
FEWEST_SAMPLES = 3
"""The smallest vote. Of two samples neither can outvote the other, so they score as one."""
_ABOUT_EQUAL = 0.95


def samples_bought(budget: float) -> int:
    """Return the size of the vote that matches a budget, given in samples, or 0 if it buys no vote.

    It rounds up, so that Self-Consistency never spends less than its rival.
    """
    return math.ceil(round(budget, 6)) if budget >= _ABOUT_EQUAL * FEWEST_SAMPLES else 0


def self_consistency_samples(options: WayOptions) -> int:
    """Return how many samples the method Self-Consistency draws under these options."""
    return max(FEWEST_SAMPLES, options.samples or SELF_CONSISTENCY_SAMPLES)


async def build_direct(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> Program:
    return Program.voting("direct", task, [direct(task)], roles, options)


async def build_cot(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> Program:
    return Program.voting("cot", task, [chain_of_thought(task)], roles, options)


async def build_plan_and_solve(
    task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]
) -> Program:
    changes = {"name": "plan-and-solve", "instruction": instruction(PlanAndSolve, task)}
    way = chain_of_thought(task).model_copy(update=changes)
    return Program.voting("plan-and-solve", task, [way], roles, options)


async def build_self_consistency(
    task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]
) -> Program:
    count = self_consistency_samples(options)
    if options.samples and options.samples < count:
        logger.warning(
            "Self-Consistency draws %d samples, since %d cannot make a majority.", count, options.samples
        )
    ways = samples(chain_of_thought(task), count, options.sampling)
    return Program.voting("self-consistency", task, ways, roles, options)


async def build_adaptive_consistency(
    task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]
) -> Program:
    ways = samples(chain_of_thought(task), options.samples or ADAPTIVE_SAMPLES, options.sampling)
    policy = AdaptiveConsistency(ways=tuple(way.name for way in ways))
    return Program.voting("adaptive-consistency", task, ways, roles, options, policy=policy)
