"""What the methods share that make several dependent calls for one question."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from manyways.core.cells import Cell
from manyways.core.chat import Reply
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.core.usage import Usage
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.policies.base import ABSTAIN, Decision, Responses
from manyways.programs.policies.vote import Vote, plurality
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.prompt import CodeLanguage
from manyways.programs.ways.solver import failed, read
from manyways.signatures.answer import ending


@dataclass(frozen=True)
class ResponsesWithOverhead(Responses):
    """Candidate answers, and the cost of the calls around them that give none, such as plans and votes."""

    overhead: Usage = field(default_factory=Usage)

    @property
    def usage(self) -> Usage:
        return super().usage + self.overhead


class QuestionCalls:
    """Makes one question's calls, and adds up their cost."""

    def __init__(self, task: Task, question: Question) -> None:
        self._task, self._question = task, question
        self._overhead = Usage()
        self.failure = Cell("failed", None, None, Usage())
        """The cell that stands in for an answer when a call fails."""

    async def text(self, step: Step, *, sample: int = 0, **inputs: str) -> str | None:
        """Return the text of a call that gives no answer. None if the call failed."""
        reply = await self._send(step, sample, inputs)
        if reply is None:
            return None
        self._overhead += reply.usage
        return without_thoughts(reply.text).strip()

    async def answer(
        self,
        step: Step,
        *,
        sample: int = 0,
        language: CodeLanguage | None = None,
        prelude: str = "",
        **inputs: str,
    ) -> Cell:
        """Return the cell of a call that gives an answer. `prelude` is run ahead of the reply's code."""
        reply = await self._send(step, sample, inputs)
        if reply is None:
            return self.failure
        cell = await read(self._task, self._question, reply, language, prelude=prelude)
        step.report(reply, cell, language or "prose", self._question)
        return cell

    def vote(self, cells: Mapping[str, Cell], *, batches: int) -> Decision:
        """Give the most frequent answer. `batches` counts the rounds of calls that waited on one another."""
        return self.decide(cells, plurality(Responses(cells).ways_by_answer().values()), batches=batches)

    def decide(self, cells: Mapping[str, Cell], backers: list[str], *, batches: int) -> Decision:
        """Give the answer of the first of `backers`, the candidates that agree on it."""
        responses = ResponsesWithOverhead(cells, overhead=self._overhead)
        return Decision(Vote(ways=tuple(cells)).pick(backers, responses), responses, batches)

    def give_up(self, stage: str, cells: Mapping[str, Cell], *, batches: int) -> Decision:
        """Abstain because failed calls kept the method from choosing, which is neither right nor wrong."""
        responses = ResponsesWithOverhead({stage: self.failure, **cells}, overhead=self._overhead)
        return Decision(ABSTAIN, responses, batches)

    async def _send(self, step: Step, sample: int, inputs: Mapping[str, str]) -> Reply | None:
        given = {"question": whole_text(self._task, self._question), **inputs}
        try:
            reply: Reply = (await step.acall(**given, config={"sample": sample})).model_reply
        except CallFailed as error:
            self.failure = failed(error)
            return None
        return reply


def instruction(signature: Any, task: Task, *more: str) -> str:
    """Join the task's definition, then the signature's instruction, then any more."""
    return " ".join([task.definition, *signature.instructions.split(), *more])


def answering(
    signature: Any,
    task: Task,
    roles: Roles,
    *more: str,
    language: CodeLanguage | None = None,
    **sampling: Any,
) -> Step:
    """Return a step whose answer is handed in as every way's is, so that all methods are read alike."""
    shaped = signature.with_updated_fields("worked_answer", desc=ending(task, language))
    return Step(shaped.with_instructions(instruction(signature, task, *more)), roles, **sampling)
