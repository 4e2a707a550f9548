"""Answering a file of questions, in bounded memory."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

import dspy

from manyways.core.concurrency import map_in_order
from manyways.data.answering import Questions, Record, write_answers
from manyways.programs.asking.reasoner import TRUNCATION_ADVICE, Reasoner, describe
from manyways.programs.policies.base import Decision

logger = logging.getLogger(__name__)


async def answer_file(
    reasoner: Reasoner, records: Questions, path: Path, *, reasoning: bool, on_row: Callable[[], None]
) -> Counter[str]:
    """Write the rows with their answers, and count how many were answered, abstained and failed."""

    async def solve(record: Record) -> tuple[Record, Decision]:
        return record, await reasoner.solve(record.question)

    columns = ["answer", "confidence", "status", "tokens", *(["reasoning"] if reasoning else [])]
    tally: Counter[str] = Counter()
    truncated = 0
    with dspy.context(trace=None), write_answers(path, records.header, columns) as writer:
        async with aclosing(map_in_order(solve, records, width=reasoner.roles.width)) as solved:
            async for record, decision in solved:
                status = "failed" if decision.failed else "answered" if decision.cell else "abstained"
                found = describe(decision)
                found |= {
                    "status": status,
                    "tokens": found["usage"]["tokens"],
                    "confidence": round(found["confidence"], 3),
                }
                writer.write(record.values, [found[column] for column in columns])
                tally[status] += 1
                truncated += sum(cell.status == "truncated" for cell in decision.seen.cells.values())
                on_row()
    if truncated:
        logger.warning("%d replies %s", truncated, TRUNCATION_ADVICE)
    return tally
