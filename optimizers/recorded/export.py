"""A compile's dev table as recorded replies, on which the search can be run again with no model."""

from collections.abc import Sequence

from manyways.core.cells import GradedRow, Tags
from manyways.core.task import AnswerType
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.recorded.recording import Candidate, RecordedQuestion


def recorded_table(fit: Fit, ways: Sequence[Tags], rows: Sequence[GradedRow], kind: AnswerType) -> str:
    """Write the table as JSON Lines, with each question's id but neither its text nor its gold answer.

    A recording reads a missing reply as a free abstention, so the ways that the race dropped are left out,
    and so are the questions on which a call failed.
    """
    asked = {row_id for row_id, _ in fit.cells}
    ways = [way for way in ways if all((row_id, way.name) in fit.cells for row_id in asked)]
    records = (
        RecordedQuestion(id=row.id, answer_type=kind, candidates=tuple(_candidate(fit, row, w) for w in ways))
        for row in rows
        if row.id in asked and all(fit.cells[row.id, way.name].status != "failed" for way in ways)
    )
    return "".join(record.model_dump_json(exclude_defaults=True) + "\n" for record in records)


def _candidate(fit: Fit, row: GradedRow, way: Tags) -> Candidate:
    cell, rating = fit.cells[row.id, way.name], fit.ratings.get((row.id, way.name))
    return Candidate(
        format=way.family,
        way_kind="format" if way.format else "cot" if way.depth is None else "plan",
        refine_depth=way.depth,
        text=cell.text,
        answer=cell.answer or "",
        correct=row.grade(cell) >= 1,
        score=rating.score if rating else None,
        finish_reason="length" if cell.status == "truncated" else "",
        prompt_tokens=cell.usage.prompt_tokens,
        completion_tokens=cell.usage.completion_tokens,
        cost=cell.usage.cost or None,
        logprob=cell.logprob,
        confidence=cell.confidence,
    )
