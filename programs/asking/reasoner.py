"""The one interface of every method."""

import logging
from collections.abc import Mapping
from typing import Any

import dspy

from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.outputs import typed
from manyways.programs.asking.questions import from_call, main_field
from manyways.programs.asking.roles import Roles
from manyways.programs.policies.base import Decision

logger = logging.getLogger(__name__)

RESERVED_FIELDS = {"config", "reasoning_plan", "self", "worked_answer"}
"""Names that a task's own fields cannot have."""

TRUNCATION_ADVICE = (
    "were cut off and did not vote. Raise max_tokens in the config, or with --set max_tokens=N."
)


class Reasoner(dspy.Module):
    """A `dspy.Module` that answers a task's questions. A method implements `solve`."""

    def __init__(self, task: Task, roles: Roles) -> None:
        super().__init__()
        self.task, self.roles = task, roles

    async def solve(self, question: Question) -> Decision:
        raise NotImplementedError

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        return self.roles.engine.run(self.aforward(*question, **inputs))

    async def aforward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        """Answer one question.

        Returns:
            A prediction with `answer` (None if it abstains), `reasoning`, `confidence`, `agreement`,
            `votes` (each way asked, and its answer or None) and `usage` (calls, tokens and cost).
        """
        if len(question) > 1:
            raise InputError(f"Name the inputs: {', '.join(self.task.input_fields)}.")
        named: Mapping[str, Any] = {main_field(self.task): question[0]} if question else {}
        if twice := named.keys() & {name for name, value in inputs.items() if value is not None}:
            raise InputError(f"The input {twice.pop()} is given twice: as the question, and by its name.")
        decision = await self.solve(from_call(self.task, {**inputs, **named}))
        cells = decision.seen.cells.values()
        if decision.failed:
            raise CallFailed(next(cell.text for cell in cells if cell.status == "failed"))
        if any(cell.status == "truncated" for cell in cells):
            logger.warning("Some replies %s", TRUNCATION_ADVICE)
        fields = describe(decision)
        output = typed(self.task, fields["answer"])
        return dspy.Prediction(**{**fields, "answer": output, self.task.output_field: output})


def describe(decision: Decision) -> dict[str, Any]:
    """A decision in plain JSON values, as predictions and the command line give it."""
    chosen, cells, usage = decision.cell, decision.seen.cells, decision.seen.usage
    agreeing = sum(cell.key == chosen.key for cell in cells.values()) if chosen else 0
    return {
        "answer": chosen.answer if chosen else None,
        "reasoning": chosen.text if chosen else "",
        "confidence": decision.verdict.confidence,
        "agreement": agreeing / max(len(cells), 1),
        "votes": {way: cell.answer for way, cell in cells.items()},
        "usage": {
            "calls": usage.calls,
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "tokens": usage.tokens,
            "cost": usage.cost,
        },
    }
