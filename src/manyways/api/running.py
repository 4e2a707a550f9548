"""`manyways run`: answer every question of a file, and stream the rows to another."""

import logging
from collections import Counter
from collections.abc import Callable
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


def answer_file(
    program: Program, questions: QuestionFile, path: Path, *, reasoning: bool, ray: str | None
) -> Counter[str]:
    """Write the rows to `path` with their answers. Count each status, the replies and the fallbacks."""
    with Stages(program.roles.engine) as stages, ExitStack() as cluster:
        if ray is not None:
            cluster.enter_context(connected(ray, program.roles))
            program = cluster.enter_context(spread(program))
        stages.start("Answering", questions.count, "questions")
        return program.roles.engine.run(_stream(program, questions, path, reasoning, stages.advance))


async def _stream(
    program: Program, questions: QuestionFile, path: Path, reasoning: bool, on_row: Callable[[], None]
) -> Counter[str]:
    best_guess = program.spec.min_confidence > 0

    async def solve(row: QuestionRow) -> tuple[QuestionRow, Outcome]:
        return row, Outcome.ungraded(Example("", row.question), await program.solve(row.question))

    def columns(outcome: Outcome) -> NamedValues:
        return answer_columns(
            program.task, outcome, labelled=program.labelled, best_guess=best_guess, reasoning=reasoning
        )

    statuses, truncated = Counter[str](), 0
    names = [name for name, _ in columns(Outcome(Example("", Question({})), None))]
    with dspy.context(trace=None), write_answers(path, questions.header, names, program.task) as writer:
        async with aclosing(map_in_order(solve, questions, width=program.width)) as solved:
            async for row, outcome in solved:
                writer.write(row.values, [value for _, value in columns(outcome)])
                usage, decision = outcome.usage, outcome.decision
                statuses.update({status_of(outcome): 1, "replies": usage.calls, "fallbacks": usage.fallbacks})
                statuses["restated"] += usage.restated
                statuses["no_call"] += outcome.needed_no_call
                truncated += sum(cell.status == "truncated" for cell in decision.responses.cells.values())
                on_row()
    if truncated:
        logger.warning("%d replies %s", truncated, TRUNCATION_ADVICE)
    return statuses
