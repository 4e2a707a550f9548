"""Answer many questions: the loop of `manyways run` and of `Program.predict`."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, aclosing
from pathlib import Path

import dspy

from manyways.api.progress import Stages
from manyways.api.rows import NamedValues, answer_columns, status_of
from manyways.core.concurrency import map_in_order
from manyways.core.task import Example, Question
from manyways.data.answering import QuestionFile, QuestionRow, write_answers
from manyways.evals.cluster.driver import connected, spread
from manyways.evals.evaluate import Outcome
from manyways.programs.program import Program
from manyways.programs.task.outputs import TRUNCATION_ADVICE

logger = logging.getLogger(__name__)

UNASKED = Outcome(Example("", Question({})), None)


def answer_file(
    program: Program, questions: QuestionFile, path: Path, *, reasoning: bool, ray: str | None
) -> Counter[str]:
    """Write the rows to `path` with their answers, and return the counts of `answer_rows`."""
    best_guess = program.spec.min_confidence > 0

    def columns(outcome: Outcome) -> NamedValues:
        return answer_columns(
            program.task, outcome, labelled=program.labelled, best_guess=best_guess, reasoning=reasoning
        )

    def write(row: QuestionRow, outcome: Outcome) -> None:
        writer.write(row.values, [value for _, value in columns(outcome)])

    names = [name for name, _ in columns(UNASKED)]
    with ExitStack() as cluster:
        if ray is not None:
            cluster.enter_context(connected(ray, program.roles))
            program = cluster.enter_context(spread(program))
        with write_answers(path, questions.header, names, program.task) as writer:
            return answer_rows(program, questions, questions.count, write, in_order=True)


def answer_rows(
    program: Program,
    rows: Iterable[QuestionRow],
    count: int,
    keep: Callable[[QuestionRow, Outcome], None],
    *,
    in_order: bool,
    progress: bool = True,
) -> Counter[str]:
    """Pass each row's outcome to `keep`. Count each status, the replies and the fallbacks.

    Unless `in_order`, a row is kept as soon as it is answered, so that a stop loses none behind a slow one.
    """
    statuses = Counter[str]()

    async def solve(row: QuestionRow) -> tuple[QuestionRow, Outcome]:
        outcome = Outcome.ungraded(Example("", row.question), await program.solve(row.question))
        if not in_order:
            keep(row, outcome)
        stages.advance()
        return row, outcome

    async def solve_all() -> None:
        async with aclosing(map_in_order(solve, rows, width=program.width)) as solved:
            async for row, outcome in solved:
                if in_order:
                    keep(row, outcome)
                usage, cells = outcome.usage, outcome.decision.responses.cells.values()
                statuses.update({status_of(outcome): 1, "replies": usage.calls, "fallbacks": usage.fallbacks})
                statuses["restated"] += usage.restated
                statuses["no_call"] += outcome.needed_no_call
                statuses["truncated"] += sum(cell.status == "truncated" for cell in cells)

    with Stages(program.roles.engine, shown=progress) as stages, dspy.context(trace=None):
        stages.start("Answering", count, "questions")
        program.roles.engine.run(solve_all())
    if statuses["truncated"]:
        logger.warning("%d replies %s", statuses["truncated"], TRUNCATION_ADVICE)
    return statuses
