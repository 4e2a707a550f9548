"""The page of a search on recorded replies."""

from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report.questions import QuestionSet, ShownAnswer, ShownQuestion
from manyways.evals.report.render import render
from manyways.evals.report.search_charts import NAMES, front_chart, heat_tiles
from manyways.evals.report.wording import name_of
from manyways.optimizers.recorded.recording import RecordedQuestion, RecordedRow
from manyways.optimizers.recorded.tuning import Tuned
from manyways.programs.file import PROGRAM
from manyways.programs.policies.base import decide


async def tuning_page(tuned: Tuned, name: str, findings: str) -> str:
    """Build the page of the table called `name`. `findings` says what any test questions showed."""
    fit, metric = tuned.fit, tuned.settings.metric
    lines = [await _shown(tuned, record) for record in tuned.recording.records]
    return render(
        "tuning.html",
        subject="tuning",
        name=name,
        findings=findings,
        fit=fit,
        test=tuned.test.accuracy,
        measure=SCORE_NAMES[metric],
        heading=score_heading(metric),
        front=front_chart(fit.front, fit.chosen.policy, metric, trials=fit.trials),
        points=[(name_of(point), point) for point in fit.front],
        tiles=heat_tiles(fit.grid) if fit.grid else [],
        question_sets=[QuestionSet("Dev questions", lines, (NAMES[PROGRAM],))],
    )


async def _shown(tuned: Tuned, record: RecordedQuestion) -> ShownQuestion:
    row = RecordedRow(record, tuned.recording)
    grade = row.graded().grade
    cells = {way: await row.cell(way) for way in row.positions}
    decision = (await decide(tuned.fit.chosen.policy, row)).abstain_below(tuned.fit.min_confidence or 0.0)
    return ShownQuestion(
        str(record.id),
        record.question,
        record.gold or None,
        {NAMES[PROGRAM]: ShownAnswer.of_decision(decision, grade(decision.cell) if decision.cell else None)},
        {way: ShownAnswer.of_cell(cell, grade(cell)) for way, cell in cells.items()},
    )
