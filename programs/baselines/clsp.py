"""Cross-lingual self-consistent prompting: restate and solve in each of seven languages, then vote."""

from collections.abc import Sequence

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.task import Question, Task
from manyways.programs.baselines.calls import QuestionCalls, answering
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.policies.base import Decision
from manyways.programs.reasoner import Reasoner
from manyways.programs.ways.prompt import WayOptions
from manyways.signatures.baselines.clsp import LANGUAGES, Restate, SolveRestated, write_in

RESTATING_TEMPERATURE = 1.0
SOLVING_TEMPERATURE = 0.2


class CLSP(Reasoner):
    """Restates and solves the question in each language, and takes the most frequent answer."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        self.restaters = [
            Step(
                Restate.with_updated_fields("restatement", desc=write_in(language)),
                roles,
                temperature=RESTATING_TEMPERATURE,
                embedded_max_tokens=300,
            )
            for language in LANGUAGES
        ]
        self.solvers = [
            answering(
                SolveRestated,
                task,
                roles,
                write_in(language),
                temperature=SOLVING_TEMPERATURE,
                max_tokens=options.max_tokens,
            )
            for language in LANGUAGES
        ]

    async def solve(self, question: Question) -> Decision:
        calls = QuestionCalls(self.task, question)

        async def in_one_language(restater: Step, solver: Step) -> Cell:
            restatement = await calls.text(restater)
            return (
                calls.failure if restatement is None else await calls.answer(solver, restatement=restatement)
            )

        cells = await gather(map(in_one_language, self.restaters, self.solvers))
        return calls.vote(dict(zip(LANGUAGES, cells, strict=True)), batches=2)


async def build(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> CLSP:
    return CLSP(task, roles, options)
