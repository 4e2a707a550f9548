"""The results of `tune`: as the terminal shows them, as a page, as JSON and as an MLflow run."""

from dataclasses import asdict
from statistics import fmean
from typing import TYPE_CHECKING, Any

from rich.console import Console

from manyways.api.results import no_call_json
from manyways.core.text import counted
from manyways.core.text_table import TextTable, score_columns, spending_columns
from manyways.evals.metrics import score_heading
from manyways.evals.report.tables import front_table, grid_table
from manyways.evals.verdict import more_labels
from manyways.optimizers.tuning import BEST_FORMAT, CHOSEN, FIRST_FORMAT, Tuned
from manyways.programs.evidence import CLASSIFIER

if TYPE_CHECKING:
    from manyways.optimizers.tracking import Tracked

_SHOWN_WAYS = 8
_LABELS = {
    CHOSEN: "chosen",
    FIRST_FORMAT: "first format",
    BEST_FORMAT: "best on dev",
    CLASSIFIER: "classifier alone",
}


def track_tuning(tuned: Tuned, name: str) -> "Tracked | None":
    """Record the tuning of the table called `name` in MLflow."""
    from manyways.optimizers import tracking

    point, metric, result = tuned.fit.chosen, tuned.settings.metric, tuned.graded[CHOSEN]
    metrics = tracking.score(metric, point.accuracy, "dev_")
    metrics |= {"dev_tokens": point.tokens, "dev_calls": point.calls, "dev_cost": point.cost}
    record = tracking.RunRecord(
        name=f"tune {name}",
        params=point.params,
        metrics=metrics | (tracking.score(metric, result.score) if result.outcomes else {}),
        artifacts={"policy.json": point.policy.model_dump_json(indent=2)},
        fit=tuned.fit,
        metric=metric,
    )
    return tracking.track(record)


async def tuning_page(tuned: Tuned, name: str) -> str:
    """Build the report of the table called `name`."""
    # These import DSPy, which `tune` otherwise does without.
    from manyways.evals.comparison import Comparison, MethodResult
    from manyways.evals.report.page import report_page

    await tuned.dev.fill(rated=tuned.fit.chosen.policy.uses_judge)
    labels = _LABELS | {CHOSEN: "Program"}
    entries = [MethodResult(labels[key], key, "", None, result) for key, result in tuned.graded.items()]
    verdict = tuned.verdict
    comparison = Comparison.of(tuned.dev.task, "The test set", entries, verdict) if verdict else None
    title = f"tuned on the recorded replies in {name}"
    return report_page(
        fit=tuned.fit,
        comparison=comparison,
        dev=tuned.dev,
        learning_curve=tuned.learning_curve,
        wrong_labels=await tuned.wrong_labels(),
        title=title,
    )


def tuning_json(tuned: Tuned) -> dict[str, Any]:
    found = tuned.fit
    return {
        "params": found.chosen.params,
        "policy": found.chosen.policy.model_dump(mode="json"),
        "front": [point.model_dump(mode="json", exclude={"policy"}) for point in found.front],
        "dev_questions": found.questions,
        "notes": found.notes,
        "grid": asdict(found.grid) if found.grid else None,
        "min_confidence": found.min_confidence,
        "learning_curve": tuned.learning_curve and tuned.learning_curve.model_dump(mode="json"),
        "test": _test_json(tuned) if tuned.test else None,
    }


def _test_json(tuned: Tuned) -> dict[str, Any]:
    answers, graded = tuned.answers[CHOSEN], tuned.graded[CHOSEN]

    def figures(name: str) -> dict[str, Any]:
        result = tuned.answers[name]
        return {
            "accuracy": asdict(tuned.graded[name].accuracy) if graded.outcomes else None,
            "calls_per_question": result.calls_per_question,
            "tokens_per_question": result.tokens_per_question or None,
            "cost_per_question": result.cost_per_question,
        }

    batches = fmean(outcome.decision.batches for outcome in answers.outcomes)
    found = {"questions": len(tuned.test), **figures(CHOSEN), "waves_per_question": batches}
    found["no_call"] = no_call_json(graded)
    for name in list(tuned.answers)[1:]:
        paired = graded.gain_over(tuned.graded[name])
        found |= {name: figures(name), f"gain_over_{name}": asdict(paired) if paired else None}
    if tuned.settings.target_precision:
        found["coverage"] = answers.coverage
        found["precision"] = asdict(graded.precision) if graded.precision.n else None
    if tuned.settings.metric == "macro-f1" and graded.outcomes:
        found["macro_f1"] = asdict(graded.macro_f1)
    return found


def print_tuned(console: Console, tuned: Tuned) -> None:
    """Print the grid, the front, and how the chosen policy did on the test questions."""
    found, metric = tuned.fit, tuned.settings.metric
    if found.grid:
        console.print(grid_table(found.grid, metric), "")
    console.print(
        front_table(found.front, found.chosen.policy, metric).without("Formats", "Depth", "Selector")
    )
    ways = found.chosen.policy.ways
    order = ", ".join(ways[:_SHOWN_WAYS]) + (", …" if len(ways) > _SHOWN_WAYS else "")
    for line in (f"Order: {order}", *found.notes):
        console.print(line, soft_wrap=True)
    if tuned.test:
        _print_test(console, tuned)
    else:
        console.print(
            "Dev scores are optimistic, because the search chose on them. Pass --test for an unbiased score."
        )
    if tuned.learning_curve:
        console.print(more_labels(tuned.learning_curve), soft_wrap=True)


def _print_test(console: Console, tuned: Tuned) -> None:
    rows = [
        {
            "": _LABELS[name],
            **score_columns(score_heading(result.metric), tuned.graded[name].score),
            **spending_columns(
                result.calls_per_question, result.tokens_per_question, result.cost_per_question
            ),
        }
        for name, result in tuned.answers.items()
    ]
    console.print("", TextTable.of(f"On {counted(len(tuned.test), 'test question')}", rows))
    if verdict := tuned.verdict:
        console.print(verdict, soft_wrap=True)
