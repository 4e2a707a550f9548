"""`manyways tune`: fit a policy on recorded replies."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, Open, open_in_browser, out, print_json
from manyways.cli.model_options import Settings, pairs
from manyways.core import display
from manyways.core.errors import GateFailed, InputError
from manyways.core.files import check_outputs, write_atomically
from manyways.core.text import counted

if TYPE_CHECKING:
    from manyways.core.intervals import Estimate
    from manyways.optimizers.recorded.tuning import RecordedRun, Tuned
    from manyways.optimizers.tracking import Tracked

_PREDICTED = ("id", "answer", "used", "calls")
_SHOWN_WAYS = 8
_PAGE = Path("tuning.html")


def tune(
    table: Annotated[Path, typer.Argument(help="Recorded replies with gold answers: .jsonl or .jsonl.gz.")],
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Unseen questions. They need no gold answer.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JSON line for each test question.")
    ] = None,
    page: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help=f"Write an HTML report. With --open alone: {_PAGE}."),
    ] = None,
    show: Open = False,
    trials: Annotated[int | None, typer.Option(metavar="N", help="Trials of the search.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same policy.")] = 0,
    settings: Settings = None,
    track: Annotated[bool, typer.Option(help="Record the search in MLflow.")] = True,
    as_json: Json = False,
) -> None:
    """Fit a policy on recorded replies. No model is called.

    Example: manyways tune dev.jsonl --test test.jsonl --predictions answers.jsonl
    """
    import asyncio

    from manyways.evals.report.file import check_replaceable
    from manyways.optimizers.recorded import tuning
    from manyways.optimizers.recorded.recording import read_records

    if predictions and test is None:
        raise InputError("--predictions holds the answers to the test questions. Name those with --test.")
    page = page or (_PAGE if show else None)
    check_outputs(predictions, page, inputs=[table, test])
    if page:
        check_replaceable(page)
    chosen = {"seed": seed} | ({} if trials is None else {"trials": trials}) | pairs(settings)
    tuned = asyncio.run(tuning.tune(read_records(table), read_records(test) if test else [], chosen))
    if predictions:
        lines = (json.dumps({name: getattr(p, name) for name in _PREDICTED}) for p in tuned.test.answers)
        write_atomically(predictions, "".join(f"{line}\n" for line in lines))
    if page:
        _write_report(tuned, table, page)
    if page and show:
        open_in_browser(page)
    tracked = _track(tuned, table) if track else None
    if as_json:
        kept = {"report": page and str(page), "mlflow_run_id": tracked and tracked.run_id}
        print_json(_as_json(tuned) | kept)
    else:
        _show(tuned)
        if predictions:
            out.print(f"Predictions: {predictions}", soft_wrap=True)
        if page:
            out.print(f"Report: {page}", soft_wrap=True)
        if tracked:
            out.print(f"MLflow run {tracked.run_id} is in {tracked.uri}. See it: manyways ui", soft_wrap=True)
    if unmet := tuned.unmet:
        raise GateFailed(" ".join(unmet))


def _write_report(tuned: "Tuned", table: Path, page: Path) -> None:
    import asyncio

    from manyways.evals.report.file import write_page
    from manyways.evals.report.tuning_page import tuning_page

    findings = " ".join(_findings(tuned)) if tuned.test.grades else ""
    write_page(asyncio.run(tuning_page(tuned, table.name, findings)), page)


def _track(tuned: "Tuned", table: Path) -> "Tracked | None":
    from manyways.optimizers import tracking

    point, metric = tuned.fit.chosen, tuned.settings.metric
    metrics = tracking.score(metric, point.accuracy, "dev_")
    metrics |= {"dev_tokens": point.tokens, "dev_calls": point.calls, "dev_cost": point.cost}
    if tuned.test.grades:
        metrics |= tracking.score(metric, tuned.score)
    record = tracking.RunRecord(
        name=f"tune {table.name}",
        params=point.params,
        metrics=metrics,
        artifacts={"policy.json": point.policy.model_dump_json(indent=2)},
        fit=tuned.fit,
        metric=metric,
    )
    return tracking.track(record)


def _as_json(tuned: "Tuned") -> dict[str, Any]:
    found = tuned.fit
    return {
        "params": found.chosen.params,
        "policy": found.chosen.policy.model_dump(mode="json"),
        "front": [point.model_dump(mode="json", exclude={"policy"}) for point in found.front],
        "dev_questions": found.questions,
        "notes": found.notes,
        "grid": asdict(found.grid) if found.grid else None,
        "min_confidence": found.min_confidence,
        "test": _test_json(tuned) if tuned.test.answers else None,
    }


def _test_json(tuned: "Tuned") -> dict[str, Any]:
    test, recording = tuned.test, tuned.recording

    def figures(run: "RecordedRun") -> dict[str, Any]:
        return {
            "accuracy": asdict(run.accuracy) if run.grades else None,
            "calls_per_question": run.mean("calls"),
            "tokens_per_question": run.mean("tokens") if recording.has_tokens else None,
            "cost_per_question": run.mean("cost") if recording.has_costs else None,
        }

    result = {"questions": len(test.answers), **figures(test), "waves_per_question": test.mean("waves")}
    for name, rival in {"first_format": tuned.first_format, "best_format": tuned.best_format}.items():
        result[name] = figures(rival)
        result[f"gain_over_{name}"] = asdict(test.gain_over(rival)) if test.grades else None
    if tuned.settings.target_precision:
        result["coverage"] = fmean(answer.answer is not None for answer in test.answers)
        result["precision"] = asdict(test.precision) if test.precision.n else None
    if tuned.settings.metric == "macro-f1" and test.grades:
        result["macro_f1"] = asdict(test.macro_f1)
    return result


def _show(tuned: "Tuned") -> None:
    from manyways.api.summary import print_grid
    from manyways.evals.metrics import score_heading
    from manyways.evals.report.wording import name_of

    found, score = tuned.fit, score_heading(tuned.settings.metric)
    if found.grid:
        print_grid(out, found.grid, score)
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
    header = ("", score, *_spending(tuned, 0, 0, 0), "Selector", "Asks")
    out.print(
        display.table(f"The front, cross-validated on {counted(found.questions, 'question')}", header, rows)
    )
    ways = found.chosen.policy.ways
    order = ", ".join(ways[:_SHOWN_WAYS]) + (", …" if len(ways) > _SHOWN_WAYS else "")
    for line in (f"Order: {order}", *found.notes):
        out.print(line, soft_wrap=True)
    if tuned.test.answers:
        _show_test(tuned)
    else:
        out.print(
            "Dev scores are optimistic, because the search chose on them. Pass --test for an unbiased score."
        )


def _show_test(tuned: "Tuned") -> None:
    test = tuned.test
    runs = {"chosen": test, "first format": tuned.first_format, "best on dev": tuned.best_format}
    rows = (
        (
            name,
            *_score_cells(run.accuracy),
            *_spending(tuned, run.mean("cost"), run.mean("tokens"), run.mean("calls")).values(),
        )
        for name, run in runs.items()
    )
    header = ("", "Accuracy", "95% interval", *_spending(tuned, 0, 0, 0))
    out.print()
    out.print(display.table(f"On {counted(len(test.answers), 'test question')}", header, rows))
    if test.grades:
        out.print(" ".join(_findings(tuned)), soft_wrap=True)


def _findings(tuned: "Tuned") -> Iterator[str]:
    from manyways.optimizers.targets import target_outcomes

    test, settings = tuned.test, tuned.settings
    gain, score = test.gain_over(tuned.best_format).gain, test.accuracy
    if score.n < len(test.answers):
        yield f"Only {score.n:,} of them have a gold answer."
    yield (
        f"Against the best single way on dev ({tuned.fit.best_way}): {100 * gain.value:+.1f} points "
        f"({100 * gain.low:+.1f} to {100 * gain.high:+.1f})."
    )
    if settings.metric == "macro-f1":
        score = test.macro_f1
        yield f"Macro-F1 is {score.value:.3f} ({score.low:.3f} to {score.high:.3f})."
    if settings.target_precision and (precision := test.precision).n:
        yield (
            f"Of the {precision.n:,} that it answered, {precision.value:.1%} are right "
            f"({precision.low:.1%} to {precision.high:.1%})."
        )
    cost = test.mean("cost") if tuned.recording.has_costs else None
    yield from target_outcomes(settings, settings.metric, score, test.precision, cost)


def _score_cells(score: "Estimate") -> tuple[str, str]:
    return (f"{score.value:.1%}", f"{score.low:.0%} to {score.high:.0%}") if score.n else ("-", "-")


def _spending(tuned: "Tuned", cost: float | None, tokens: float, calls: float) -> dict[str, str]:
    """Return the columns of spending per question, less those that the recording lacks."""
    columns = {"Cost": display.money(cost)} if tuned.recording.has_costs else {}
    columns |= {"Tokens": f"{tokens:,.0f}"} if tuned.recording.has_tokens else {}
    return columns | {"Calls": f"{calls:.2f}"}
