"""The baselines that need no teacher. Each is a list of ways that vote."""

import logging
import math
from dataclasses import replace

from manyways.core.task import Task
from manyways.programs.options import WayOptions
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import instruction
from manyways.programs.ways.clsp import CLSP
from manyways.programs.ways.dtv import DTV, SOLUTIONS
from manyways.programs.ways.flextaf import FORMATS, FlexTaF
from manyways.programs.ways.prompt import chain_of_thought
from manyways.signatures.baselines.clsp import LANGUAGES
from manyways.signatures.baselines.one_call import MULTIPOT_LANGUAGES, PLAN_AND_SOLVE, WRITE_PROGRAM

logger = logging.getLogger(__name__)

SELF_CONSISTENCY_SAMPLES = 5
ADAPTIVE_SAMPLES = 40
FEWEST_SAMPLES = 3
"""The smallest vote. Of two samples neither can outvote the other, so they score as one."""
_ABOUT_EQUAL = 0.95


def samples_bought(budget: float) -> int:
    """Return the size of the vote that matches a budget, given in samples, or 0 if it buys no vote.

    It rounds up, so that Self-Consistency never spends less than what it is compared with.
    """
    return math.ceil(round(budget, 6)) if budget >= _ABOUT_EQUAL * FEWEST_SAMPLES else 0


def self_consistency(task: Task, options: WayOptions) -> list[Way]:
    count = max(FEWEST_SAMPLES, options.samples or SELF_CONSISTENCY_SAMPLES)
    if options.samples and options.samples < count:
        logger.warning(
            "Self-Consistency draws %d samples, since %d cannot make a majority.", count, options.samples
        )
    return [*options.samples_of(chain_of_thought(task), count)]


def adaptive_consistency(task: Task, options: WayOptions) -> list[Way]:
    return [*options.samples_of(chain_of_thought(task), options.samples or ADAPTIVE_SAMPLES)]


def plan_and_solve(task: Task, options: WayOptions) -> list[Way]:
    return [
        replace(chain_of_thought(task), name="plan-and-solve", instruction=instruction(task, PLAN_AND_SOLVE))
    ]


def multipot(task: Task, options: WayOptions) -> list[Way]:
    formats = (ReasoningFormat.named(name, category="programming language") for name in MULTIPOT_LANGUAGES)
    return [each.as_way(task, instruction(task, WRITE_PROGRAM)) for each in formats]


def clsp(task: Task, options: WayOptions) -> list[Way]:
    return [CLSP(name=f"restated in {language}", natural_language=language) for language in LANGUAGES]


def flextaf(task: Task, options: WayOptions) -> list[Way]:
    return [FlexTaF(name=f"table as {name}", table_format=name) for name in FORMATS]


def dtv(task: Task, options: WayOptions) -> list[Way]:
    return [DTV(name="dtv", solutions=options.samples or SOLUTIONS)]
