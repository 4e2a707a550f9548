"""DTV-style: sample solutions, formalise the question, check their answers with z3, vote among the proved."""

import asyncio
from collections.abc import Sequence

from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.programs.asking.reasoner import Reasoner
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step
from manyways.programs.baselines.calls import Calls, answering
from manyways.programs.baselines.prover import proved
from manyways.programs.policies.base import Decision, Seen
from manyways.programs.policies.vote import plurality
from manyways.programs.way import WayOptions
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat
from manyways.signatures.dtv import WORKED_SUM, Formalise, constraints_ending

SOLUTIONS = 5
FORMALISATIONS = 3
TEMPERATURE = 0.6
TOP_P = 0.95


class Verifying(Reasoner):
    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        self.solutions = options.samples or SOLUTIONS
        self.sample = answering(
            AnswerInFormat, task, roles, temperature=TEMPERATURE, top_p=TOP_P, max_tokens=options.max_tokens
        )
        formalise = Formalise.with_updated_fields("constraints", desc=constraints_ending(task.answer_type))
        self.formalise = Step(
            formalise, roles, standing={"task": task.definition}, temperature=TEMPERATURE, top_p=TOP_P
        )
        self.formalise.demos = [WORKED_SUM] if task.answer_type in ("number", "math") else []

    async def solve(self, question: Question) -> Decision:
        calls = Calls(self.task, question)
        solved = await gather(calls.answer(self.sample, sample=n) for n in range(1, self.solutions + 1))
        cells = {f"solution {number}": cell for number, cell in enumerate(solved, 1)}
        camps = Seen(cells).ways_by_answer()
        if len(camps) < 2:  # no proof could change the answer
            return calls.vote(cells, waves=1)

        async def prove(sample: int) -> set[str] | None:
            reply = await calls.note(self.formalise, sample=sample)
            return (
                None
                if reply is None
                else await asyncio.to_thread(proved, reply, solved, self.task.answer_type)
            )

        proofs = await gather(map(prove, range(1, FORMALISATIONS + 1)))
        if all(keys is None for keys in proofs):
            return calls.give_up("formalisations", cells, waves=2)
        verified = [camp for key, camp in camps.items() if any(key in keys for keys in proofs if keys)]
        return calls.decide(cells, plurality(verified or camps.values()), waves=2)


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> Verifying:
    check(questions)
    return Verifying(task, roles, options)


def check(_: Sequence[Question]) -> None:
    """With no prover it would be Self-Consistency under another name."""
    if reason := runner.why_unavailable("smt"):
        raise InputError(f"dtv needs z3 in the sandbox. {reason}")
