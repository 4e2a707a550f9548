"""Every method that needs no gold answers, by name."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.baselines import voting
from manyways.programs.baselines.self_discover import SelfDiscover
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.lm.roles import Roles
from manyways.programs.options import WayOptions
from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.program import Program
from manyways.programs.teaching.method import PaperMethod
from manyways.programs.ways.base import Way, available
from manyways.programs.ways.prompt import chain_of_thought, direct
from manyways.programs.ways.tree_of_thought import TreeOfThought
from manyways.signatures.labels import needed_shortlist

_TAUGHT: dict[str, type[PaperMethod]] = {
    each.name: each for each in (FormatAdapter, AutoEvolve, SelfDiscover)
}
"""The methods whose ways a teacher writes, once per task."""
_FIXED: dict[str, Callable[[Task, WayOptions], Sequence[Way]]] = {
    "direct": lambda task, options: [direct(task)],
    "cot": lambda task, options: [chain_of_thought(task)],
    "self-consistency": voting.self_consistency,
    "adaptive-consistency": voting.adaptive_consistency,
    "plan-and-solve": voting.plan_and_solve,
    "tree-of-thought": lambda task, options: [TreeOfThought(name="tree-of-thought")],
    "clsp": voting.clsp,
    "multipot": voting.multipot,
    "flextaf": voting.flextaf,
    "dtv": voting.dtv,
}
METHODS = (*_TAUGHT, *_FIXED)


def fixed_ways(method: str, task: Task, options: WayOptions, questions: Sequence[Question] = ()) -> list[Way]:
    """Return the ways of a method that can run here, with no call. There are none if a teacher writes them.

    Raises:
        InputError: If there is no such method, if it cannot run here, or if it cannot answer `questions`.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. The methods are auto, {', '.join(METHODS)}.")
    if method in _TAUGHT:
        return []
    proposed = _FIXED[method](task, options)
    if not (ways := available(proposed)):
        raise InputError(f"{method} cannot run here. {proposed[0].why_unavailable()}")
    for way in ways:
        for question in questions:
            way.check_question(question)
    return [replace(options.with_max_tokens(way), shortlist=needed_shortlist(task)) for way in ways]


async def build_method(
    method: str, task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question] = ()
) -> Program:
    """Return a method's program. A teacher, if it has one, looks at the unlabelled `questions`."""
    if method in _TAUGHT:
        return await _TAUGHT[method](task, roles, options).build(questions)
    ways = fixed_ways(method, task, options, questions)
    names = tuple(way.name for way in ways)
    policy = AdaptiveConsistency(ways=names) if method == "adaptive-consistency" else None
    return Program.voting(method, task, ways, roles, options, policy=policy)
