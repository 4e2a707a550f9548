"""Every method that needs no gold answers, by name."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.baselines import (
    clsp,
    dtv,
    flextaf,
    multipot,
    sampling,
    self_discover,
    tree_of_thought,
)
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.lm.roles import Roles
from manyways.programs.reasoner import Reasoner
from manyways.programs.ways.prompt import WayOptions


@dataclass(frozen=True, slots=True)
class Method:
    """How to build one method, and what it needs."""

    build: Callable[[Task, Roles, WayOptions, Sequence[Question]], Coroutine[Any, Any, Reasoner]]
    """Does what the method does once per task, which may mean looking at the unlabelled questions."""
    check: Callable[[Sequence[Question]], None] = lambda questions: None
    """Raises `InputError`, with no call, if the method cannot answer such questions."""
    has_file: bool = True
    """Whether it is only ways and a policy, which is all that a program file holds."""


METHODS = {
    "format-adapter": Method(
        lambda task, roles, options, seen: FormatAdapter(task, roles, options).build(seen)
    ),
    "auto-evolve": Method(lambda task, roles, options, seen: AutoEvolve(task, roles, options).build(seen)),
    "direct": Method(sampling.build_direct),
    "cot": Method(sampling.build_cot),
    "self-consistency": Method(sampling.build_self_consistency),
    "adaptive-consistency": Method(sampling.build_adaptive_consistency),
    "self-discover": Method(self_discover.build),
    "plan-and-solve": Method(sampling.build_plan_and_solve),
    "tree-of-thought": Method(tree_of_thought.build, has_file=False),
    "clsp": Method(clsp.build, has_file=False),
    "multipot": Method(multipot.build, multipot.check),
    "flextaf": Method(flextaf.build, flextaf.check, has_file=False),
    "dtv": Method(dtv.build, dtv.check, has_file=False),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. The methods are auto, {', '.join(METHODS)}.")
    return METHODS[name]
