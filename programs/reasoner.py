"""The one interface of every method."""

from typing import Any

import dspy

from manyways.core.task import Question, Task
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.task.inputs import from_arguments
from manyways.programs.task.outputs import prediction


class Reasoner(dspy.Module):
    """A `dspy.Module` that answers a task's questions. A method implements `solve`."""

    labelled = True
    """False for a program that was built without labels, and so claims no confidence."""

    def __init__(self, task: Task, roles: Roles) -> None:
        super().__init__()
        self.task, self.roles = task, roles

    async def solve(self, question: Question) -> Decision:
        """Return the answer, with every reply behind it."""
        raise NotImplementedError

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        return self.roles.engine.run(self.aforward(*question, **inputs))

    async def aforward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        """Answer one question.

        Returns:
            A prediction with `answer` (None if it abstains), `best_guess` (even then), `reasoning`,
            `confidence`, `agreement`, `votes` (each way asked, and its answer or None) and `usage` (calls,
            tokens and cost). A record adds each field under its name, and `field_confidence`.
        """
        decision = await self.solve(from_arguments(self.task, question, inputs))
        return prediction(self.task, decision, labelled=self.labelled)
