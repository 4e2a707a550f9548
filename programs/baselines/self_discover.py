"""Self-Discover: once per task, select reasoning modules, adapt them, and implement them as a plan."""

import re
from collections.abc import Sequence
from typing import Any

import dspy

from manyways.core.task import Question
from manyways.core.thoughts import without_thoughts
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.program import Program
from manyways.programs.task.inputs import example_text
from manyways.programs.teaching.method import EXAMPLES_SHOWN
from manyways.programs.ways.prompt import planned
from manyways.signatures.answer import task_text
from manyways.signatures.baselines.self_discover import MODULES, AdaptModules, SelectModules

_NUMBERED = {str(number): module for number, module in enumerate(MODULES, 1)}
LISTING = "\n".join(f"{number}. {module}" for number, module in _NUMBERED.items())
_MOST_SELECTED_BY_A_WEAK_TEACHER = 8  # as many as a compact plan has steps, since it may list them all
_GENERAL = [_NUMBERED[number] for number in ("16", "9", "38")]


class SelfDiscover(AutoEvolve):
    """Writes the task's plan, which is the paper's first stage. It shares IMPLEMENT with Auto-Evolve."""

    name = "self-discover"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.select = dspy.Predict(SelectModules, temperature=0.0, embedded_max_tokens=120)
        self.adapt = dspy.Predict(AdaptModules, temperature=0.0)

    async def build(self, questions: Sequence[Question]) -> Program:
        """Return the program that answers by the discovered plan."""
        shown = example_text(self.task, questions[:EXAMPLES_SHOWN])
        given: dict[str, Any] = {"task": task_text(self.task), "example_questions": shown}
        most = _MOST_SELECTED_BY_A_WEAK_TEACHER if self.prompts.weak_teacher else None
        chosen = (await self.ask(self.select, **given, thinking_skills=LISTING)).outputs.chosen
        if not (modules := read_selection(chosen)):
            self.note_stand_in("no usable selection of modules, so three general ones stand in.")
        selected = "\n".join(modules[:most] or _GENERAL)
        if not (adapted := (await self.ask(self.adapt, **given, thinking_skills=selected)).outputs.modules):
            self.note_stand_in("no usable adaptation of the modules, so they are used as they stand.")
        plan = await self.implement(questions, "\n".join(map(str, adapted)) if adapted else selected)
        way = planned(self.task, plan, name="discovered plan", depth=0, prompts=self.prompts)
        return self.voting([way], labelled=True)


def read_selection(reply: str) -> list[str]:
    """Return the modules that a reply names, or else those that it numbers."""
    text = without_thoughts(reply)
    # Names come first, since a reply that lists them may number its own list from 1.
    named = [
        module for module in MODULES if re.search(rf"\b{module.partition(':')[0]}\b\W*(:|$)", text, re.M)
    ]
    numbered = [
        _NUMBERED[number] for number in dict.fromkeys(re.findall(r"\d+", text)) if number in _NUMBERED
    ]
    return named if len(named) > 1 else numbered or named
