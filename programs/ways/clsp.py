"""Cross-lingual self-consistent prompting: restate and solve in each of seven languages, then vote."""

from typing import ClassVar

import dspy

from manyways.core.cells import Cell
from manyways.core.task import Question
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls, answering
from manyways.signatures.baselines.clsp import Restate, SolveRestated, write_in

RESTATING_TEMPERATURE = 1.0
SOLVING_TEMPERATURE = 0.2


class CLSP(Way):
    """Restates the question in one language, and solves it there. The method is a vote of seven of these."""

    kind: ClassVar[str] = "clsp"
    calls: ClassVar[float] = 2

    natural_language: str

    def build(self) -> None:
        wanted = write_in(self.natural_language)
        signature = Restate.with_updated_fields("restatement", desc=wanted)
        self.restate = dspy.Predict(signature, temperature=RESTATING_TEMPERATURE, embedded_max_tokens=300)
        self.solve = answering(SolveRestated, self.task, wanted, temperature=SOLVING_TEMPERATURE)

    async def answer(self, question: Question) -> Cell:
        calls, given = Calls(self, question), {"question": whole_text(self.task, question)}
        if (restatement := await calls.text(self.restate, given)) is None:
            return calls.failure
        return calls.result(await calls.answer(self.solve, {**given, "restatement": restatement}))
