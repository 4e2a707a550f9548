"""`manyways tune`: fit a policy on recorded replies."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.model_options import Settings, pairs
from manyways.core.counts import counted
from manyways.core.display import money
from manyways.core.errors import InputError
from manyways.core.files import check_writable, write_atomically

if TYPE_CHECKING:
    from manyways.optimizers.recorded.tuning import Tuned
    from manyways.optimizers.tracking import Tracked

_PREDICTED = ("id", "answer", "used", "calls")
_SHOWN_WAYS = 8


def tune(
    table: Annotated[Path, typer.Argument(help="Recorded replies with gold answers: .jsonl or .jsonl.gz.")],
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Unseen questions. They need no gold answer.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JSON line for each test question.")
    ] = None,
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

    from manyways.optimizers.recorded import tuning
    from manyways.optimizers.recorded.recording import read_records

    if predictions:
        _check_output(predictions, table, test)
    chosen = {"seed": seed} | ({} if trials is None else {"trials": trials}) | pairs(settings)
    tuned = asyncio.run(tuning.tune(read_records(table), read_records(test) if test else [], chosen))
    if predictions:
        lines = (json.dumps({name: getattr(p, name) for name in _PREDICTED}) for p in tuned.predictions)
        write_atomically(predictions, "".join(f"{line}\n" for line in lines))
    tracked = _track(tuned, table) if track else None
    if as_json:
        print_json(_as_json(tuned) | {"mlflow_run_id": tracked.run_id if tracked else None})
        return
    _show(tuned)
    if predictions:
        out.print(f"Predictions: {predictions}", soft_wrap=True)
    if tracked:
        out.print(f"MLflow run {tracked.run_id} is in {tracked.uri}. See it: manyways ui", soft_wrap=True)


def _check_output(predictions: Path, table: Path, test: Path | None) -> None:
    if test is None:
        raise InputError("--predictions holds the answers to the test questions. Name those with --test.")
    if predictions.resolve() in (table.resolve(), test.resolve()):
        raise InputError(
            f"--predictions would overwrite {predictions}, which is an input. Name another file."
        )
    check_writable(predictions)


def _track(tuned: "Tuned", table: Path) -> "Tracked | None":
    from manyways.optimizers import tracking

    point = tuned.fit.chosen
    metrics = {
        "dev_accuracy": point.accuracy,
        "tokens": point.tokens,
        "calls": point.calls,
        "cost": point.cost,
    }
    record = tracking.RunRecord(
        name=f"tune {table.name}",
        params=point.params,
        metrics=metrics | {"accuracy": tuned.accuracy.value if tuned.accuracy else None},
        artifacts={"policy.json": point.policy.model_dump_json(indent=2)},
        fit=tuned.fit,
    )
    return tracking.track(record)


def _as_json(tuned: "Tuned") -> dict[str, Any]:
    found, answers = tuned.fit, tuned.predictions
    result: dict[str, Any] = {
        "params": found.chosen.params,
        "policy": found.chosen.policy.model_dump(mode="json"),
        "front": [point.model_dump(mode="json", exclude={"policy"}) for point in found.front],
        "dev_questions": found.questions,
        "notes": found.notes,
        "grid": asdict(found.grid) if found.grid else None,
        "min_confidence": found.min_confidence,
        "test": None,
    }
    if answers:
        result["test"] = {
            "questions": len(answers),
            "accuracy": asdict(tuned.accuracy) if tuned.accuracy else None,
            "gain_over_first_format": asdict(tuned.gain) if tuned.gain else None,
            "calls_per_question": fmean(answer.calls for answer in answers),
            "tokens_per_question": fmean(a.tokens for a in answers) if tuned.recording.has_tokens else None,
            "cost_per_question": fmean(a.cost or 0.0 for a in answers) if tuned.recording.has_costs else None,
            "waves_per_question": fmean(answer.waves for answer in answers),
        }
        if tuned.settings.target_precision:
            result["test"]["coverage"] = fmean(answer.answer is not None for answer in answers)
        scores = {"precision": tuned.precision, "macro_f1": tuned.macro_f1}
        result["test"] |= {name: asdict(score) for name, score in scores.items() if score}
    return result


def _show(tuned: "Tuned") -> None:
    from rich.table import Table

    from manyways.api.summary import print_grid

    found = tuned.fit
    front = Table("", "Accuracy", "Calls", "Tokens", "Cost", "Selector", "Formats", "Threshold", box=None)
    for point in found.front:
        front.add_row(
            "chosen" if point is found.chosen else "",
            f"{point.accuracy:.1%}",
            f"{point.calls:.2f}",
            f"{point.tokens:,.0f}" if tuned.recording.has_tokens else "-",
            money(point.cost) if tuned.recording.has_costs else "-",
            *(str(point.params[name] or "-") for name in ("selector", "format_set_size", "threshold")),
        )
    if found.grid:
        print_grid(out, found.grid)
    out.print(f"The front, cross-validated on {counted(found.questions, 'question')}:")
    out.print(front)
    ways = found.chosen.policy.ways
    order = ", ".join(ways[:_SHOWN_WAYS]) + (", …" if len(ways) > _SHOWN_WAYS else "")
    for line in (f"Order: {order}", *found.notes, _test_summary(tuned)):
        out.print(line, soft_wrap=True)


def _test_summary(tuned: "Tuned") -> str:
    if not tuned.predictions:
        return "The best of many trials flatters itself. For a fair figure, add unseen questions with --test."
    calls = fmean(answer.calls for answer in tuned.predictions)
    summary = f"Test: {counted(len(tuned.predictions), 'question')}, {calls:.2f} calls each."
    if tuned.recording.has_costs:
        summary += f" A question costs {money(fmean(answer.cost or 0.0 for answer in tuned.predictions))}."
    if tuned.accuracy is None or tuned.gain is None:
        return summary
    accuracy, gain = tuned.accuracy, tuned.gain.gain
    summary += (
        f" {accuracy.value:.1%} of {accuracy.n:,} right (95% interval {accuracy.low:.1%} to "
        f"{accuracy.high:.1%}), {100 * gain.value:+.1f} points against the first format "
        f"({100 * gain.low:+.1f} to {100 * gain.high:+.1f})."
    )
    if f1 := tuned.macro_f1:
        summary += f" Macro-F1 is {f1.value:.3f} ({f1.low:.3f} to {f1.high:.3f})."
    if precision := tuned.precision:
        summary += (
            f" Of the {precision.n:,} that it answered, {precision.value:.1%} are right "
            f"({precision.low:.1%} to {precision.high:.1%})."
        )
    return summary
