"""The results of `tune`: as the terminal shows them, as JSON and as an MLflow run."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

from rich.console import Console

from manyways.api.summary import print_grid
from manyways.core import display
from manyways.core.text import counted
from manyways.evals.metrics import score_heading
from manyways.evals.report.wording import interval, name_of, percent
from manyways.optimizers import tracking
from manyways.optimizers.tuning import BEST_FORMAT, CHOSEN, FIRST_FORMAT, Tuned

_SHOWN_WAYS = 8
_LABELS = {CHOSEN: "chosen", FIRST_FORMAT: "first format", BEST_FORMAT: "best on dev"}


def tuning_record(tuned: Tuned, name: str) -> tracking.RunRecord:
    """Describe the tuning of the table called `name`."""
    point, metric, result = tuned.fit.chosen, tuned.settings.metric, tuned.graded[CHOSEN]
    metrics = tracking.score(metric, point.accuracy, "dev_")
    metrics |= {"dev_tokens": point.tokens, "dev_calls": point.calls, "dev_cost": point.cost}
    return tracking.RunRecord(
        name=f"tune {name}",
        params=point.params,
        metrics=metrics | (tracking.score(metric, result.score) if result.outcomes else {}),
        artifacts={"policy.json": point.policy.model_dump_json(indent=2)},
        fit=tuned.fit,
        metric=metric,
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
        "test": _test_json(tuned) if tuned.test else None,
    }


def _test_json(tuned: Tuned) -> dict[str, Any]:
    answers, graded = tuned.answers[CHOSEN], tuned.graded[CHOSEN]

    def figures(name: str) -> dict[str, Any]:
        result = tuned.answers[name]
        return {
            "accuracy": asdict(tuned.graded[name].accuracy) if graded.outcomes else None,
            "calls_per_question": result.calls_per_question,
            "tokens_per_question": result.tokens_per_question if tuned.panel.has_tokens else None,
            "cost_per_question": result.cost_per_question if tuned.panel.has_costs else None,
        }

    batches = fmean(outcome.decision.batches for outcome in answers.outcomes)
    found = {"questions": len(tuned.test), **figures(CHOSEN), "waves_per_question": batches}
    for name in (FIRST_FORMAT, BEST_FORMAT):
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
    found, score = tuned.fit, score_heading(tuned.settings.metric)
    if found.grid:
        print_grid(console, found.grid, score)
    rows = (
        (
            "chosen" if point is found.chosen else "",
            f"{point.accuracy:.1%}",
            *_spending(tuned, point.cost, point.tokens, point.calls).values(),
            str(point.params["selector"]),
            name_of(point),
        )
        for point in found.front
    )
    title = f"The front, cross-validated on {counted(found.questions, 'question')}"
    console.print(display.table(title, ("", score, *_spending(tuned, 0, 0, 0), "Selector", "Asks"), rows))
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


def _print_test(console: Console, tuned: Tuned) -> None:
    rows = []
    for name, result in tuned.answers.items():
        score = tuned.graded[name].accuracy
        spent = _spending(
            tuned, result.cost_per_question, result.tokens_per_question, result.calls_per_question
        )
        cells = (percent(score.value), interval(score)) if score.n else ("-", "-")
        rows.append((_LABELS[name], *cells, *spent.values()))
    header = ("", "Accuracy", "95% interval", *_spending(tuned, 0, 0, 0))
    console.print()
    console.print(display.table(f"On {counted(len(tuned.test), 'test question')}", header, rows))
    if verdict := tuned.verdict:
        console.print(verdict, soft_wrap=True)


def _spending(tuned: Tuned, cost: float | None, tokens: float, calls: float) -> dict[str, str]:
    """Return the columns of spending per question, less those that the recorded replies lack."""
    columns = {"Cost": display.money(cost)} if tuned.panel.has_costs else {}
    columns |= {"Tokens": f"{tokens:,.0f}"} if tuned.panel.has_tokens else {}
    return columns | {"Calls": f"{calls:.2f}"}
