"""`manyways tune`: fit a policy on recorded replies."""

import json
from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.console import Json, Open, open_in_browser, out, print_json
from manyways.cli.model_options import Settings, pairs
from manyways.core.errors import GateFailed, InputError
from manyways.core.files import check_outputs, write_atomically

_PAGE = Path("tuning.html")


def tune(
    table: Annotated[Path, typer.Argument(help="Recorded replies with gold answers: .jsonl or .jsonl.gz.")],
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Test questions. They need no gold answer.")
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

    from manyways.api.tuning import print_tuned, track_tuning, tuning_json, tuning_page
    from manyways.evals.recorded import read_records
    from manyways.evals.report.file import check_replaceable, write_page
    from manyways.optimizers import tuning

    if predictions and test is None:
        raise InputError("--predictions holds the answers to the test questions. Name those with --test.")
    page = page or (_PAGE if show else None)
    check_outputs(predictions, page, inputs=[table, test])
    if page:
        check_replaceable(page)
    chosen = {"seed": seed} | ({} if trials is None else {"trials": trials}) | pairs(settings)
    with asyncio.Runner() as loop:  # the page goes on with the search's table, which belongs to one loop
        tuned = loop.run(tuning.tune(read_records(table), read_records(test) if test else [], chosen))
        html = loop.run(tuning_page(tuned, table.name)) if page else ""
    if predictions:
        write_atomically(predictions, "".join(f"{json.dumps(each)}\n" for each in tuned.predictions()))
    if page:
        write_page(html, page)
    if page and show:
        open_in_browser(page)
    tracked = track_tuning(tuned, table.name) if track else None
    if as_json:
        kept = {"report": page and str(page), "mlflow_run_id": tracked and tracked.run_id}
        print_json(tuning_json(tuned) | kept)
    else:
        print_tuned(out, tuned)
        if predictions:
            out.print(f"Predictions: {predictions}", soft_wrap=True)
        if page:
            out.print(f"Report: {page}", soft_wrap=True)
        if tracked:
            out.print(f"MLflow run {tracked.run_id} is in {tracked.uri}. See it: manyways ui", soft_wrap=True)
    if unmet := tuned.unmet:
        raise GateFailed(" ".join(unmet))
