"""The page of a search on recorded replies."""

from collections.abc import Sequence

from manyways.evals.evaluate import Outcome, evaluate
from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.evals.report.search_charts import NAMES, front_chart, heat_tiles
from manyways.evals.report.wording import name_of
from manyways.evals.table import Row
from manyways.evals.verdict import PROGRAM
from manyways.optimizers.tuning import CHOSEN, Tuned


async def tuning_page(tuned: Tuned, name: str) -> str:
    """Build the page of the table called `name`."""
    fit, metric = tuned.fit, tuned.settings.metric
    await tuned.dev.fill()
    result = await evaluate(fit.chosen.policy, tuned.dev, min_confidence=fit.min_confidence or 0.0)
    lines = [
        _shown(row, outcome, tuned.dev.names)
        for row, outcome in zip(tuned.dev.rows, result.outcomes, strict=True)
    ]
    return render(
        "tuning.html",
        subject="tuning",
        name=name,
        findings=tuned.verdict,
        fit=fit,
        test=tuned.graded[CHOSEN].accuracy,
        measure=SCORE_NAMES[metric],
        heading=score_heading(metric),
        front=front_chart(fit.front, fit.chosen.policy, metric, trials=fit.trials),
        points=[(name_of(point), point) for point in fit.front],
        tiles=heat_tiles(fit.grid) if fit.grid else [],
        question_sets=[QuestionSet("Dev questions", lines, (NAMES[PROGRAM],))],
    )


def _shown(row: Row, outcome: Outcome, ways: Sequence[str]) -> ShownQuestion:
    example, recorded = row.example, {way: row.cells[way] for way in ways if row.cells[way].usage.calls}
    return ShownQuestion(
        example.id,
        example.question.text,
        example.answer,
        {NAMES[PROGRAM]: ShownAnswer.of_decision(outcome.decision, outcome.grade)},
        {way: ShownAnswer.of_cell(cell, row.grade(cell)) for way, cell in recorded.items()},
    )
