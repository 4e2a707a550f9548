"""A user's own DSPy module as a way. A program file holds its name and its state, never its code."""

from dataclasses import field, replace
from typing import Any, ClassVar, Self

import dspy

from manyways.core.cells import Cell, Tags
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.ways import forwarding
from manyways.programs.ways.base import Way


class ModuleWay(Way):
    """Answers by a module that the user supplies, at the compile and again on loading."""

    kind: ClassVar[str] = "module"

    module: Any = field(default=None, metadata={"saved": False})

    @property
    def calls(self) -> float:  # type: ignore[override]
        return len(self.module.predictors()) if self.module else 1

    @property
    def is_own(self) -> bool:
        return True

    @property
    def tags(self) -> Tags:
        return replace(super().tags, free=False)  # even with no predictor, it may call a model directly

    def why_unavailable(self) -> str | None:
        if self.module is None:
            return f"It is a module of your own: pass it in Python, as ways={{{self.name!r}: module}}."
        return None

    def supplied(self, module: dspy.Module) -> Self:
        """Return the way with a copy of this module in it, in the state that was saved."""
        copy = _copy_of(self.name, module)
        try:
            forwarding.load_state(copy, self.state)
            if unused := self.state.keys() - forwarding.dump_state(copy).keys():
                raise KeyError(min(unused))
        except KeyError as error:
            raise InputError(
                f"The way {self.name!r} was saved from another module than this {type(module).__name__}: "
                f"only one of them has {error}. Pass an instance of the class that was compiled."
            ) from None
        return replace(self, module=copy)

    def bind(self, task: Task, roles: Roles, training_set: TrainingSet = NO_ROWS) -> Self:
        forwarding.argument_names(self.name, self.module, task)
        bound = replace(self)
        bound.task, bound.roles, bound.first_state = task, roles, forwarding.dump_state(self.module)
        return bound

    async def answer(self, question: Question) -> Cell:
        return await forwarding.answer(self, self.module, question)

    def changes(self) -> dict[str, Any]:
        state = forwarding.dump_state(self.module)
        return {} if state == self.first_state else {"state": state}


def as_way(name: str, module: dspy.Module) -> Way:
    """Return an entry of `ways={...}` as a way. It is a copy, so that the user's own stays as it is."""
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"Each key of `ways` must be a name, and one is {name!r}.")
    if isinstance(module, Way):
        return replace(module, name=name)
    copy = _copy_of(name, module)
    return ModuleWay(name=name, module=copy, state=forwarding.dump_state(copy))


def _copy_of(name: str, module: dspy.Module) -> dspy.Module:
    if not isinstance(module, dspy.Module):
        raise InputError(f"The way {name!r} must be an instance of dspy.Module, and it is {module!r}.")
    return module.deepcopy()
