"""`manyways compile`."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from manyways.cli.console import Json, err, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.job import Yes, print_expected, spent_json
from manyways.cli.model_options import Definition, DryRun, ModelFlags, Settings, pairs
from manyways.core.errors import InputError

if TYPE_CHECKING:
    from manyways.optimizers.compiled import Compiled
    from manyways.optimizers.optimizer import Optimizer

logger = logging.getLogger(__name__)


@with_groups
def compile_program(
    source: Source,
    data: DataFlags,
    models: ModelFlags,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The program file.")] = Path(
        "program.json"
    ),
    definition: Definition = None,
    prompt: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The prompt that you run now, to race and to compare with."),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, format-adapter, auto-evolve, classifier, nearest-demos, or a baseline such as cot.",
        ),
    ] = "auto",
    formats: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own formats, one a line, in place of generated ones."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="DATA", help="The test set. Default: a quarter of DATA.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Trials of the search. They cost no calls.")
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Refit this program on new rows or classes. It keeps its ways and targets.",
        ),
    ] = None,
    metric: Annotated[
        Literal["accuracy", "macro-f1", "f1"] | None, typer.Option(help="What to make the most of.")
    ] = None,
    target_accuracy: Annotated[
        float | None, typer.Option(metavar="0..1", help="Give the cheapest program that reaches this.")
    ] = None,
    target_precision: Annotated[
        float | None, typer.Option(metavar="0..1", help="Abstain so that this share of answers is right.")
    ] = None,
    max_cost_per_question: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Give the best program within this mean cost.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Agree with this model. DATA then needs no answers.")
    ] = None,
    unlabelled: Annotated[
        str | None,
        typer.Option(
            metavar="DATA", help="More questions. A model answers each once, to teach the classifier."
        ),
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="A LiteLLM embedding model, or none. Default: MiniLM, run locally."
        ),
    ] = None,
    settings: Settings = None,
    no_track: Annotated[bool, typer.Option("--no-track", help="Log nothing to MLflow.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Compile a program from examples.

    Example: manyways compile questions.csv --out program.json --model openai/gpt-5.4-mini
    """
    from manyways.api.compiling import run
    from manyways.api.destination import check_output
    from manyways.api.preparing import prepare
    from manyways.api.summary import print_compiled
    from manyways.data.label_lists import label_files
    from manyways.optimizers.dry_run import estimate_compile

    inputs = [source, test, unlabelled, prompt, formats, models.config, *label_files(data.options().labels)]
    check_output(None if dry_run else path, inputs)
    optimizer = optimizer_for(
        models,
        **data.keywords(),
        metric=metric,
        method=method,
        prompt=prompt,
        formats=_read_formats(formats) if formats else None,
        trials=trials,
        settings=pairs(settings),
        task=definition,
        start_from=start_from,
        reference=reference,
        unlabelled=unlabelled,
        embedder=embedder,
        target_accuracy=target_accuracy,
        target_precision=target_precision,
        max_cost_per_question=max_cost_per_question,
        yes=yes,
        out=path,
        track=not no_track,
    )
    with optimizer.open_roles() as roles:
        pipeline = prepare(optimizer, roles, source, test)
        parts = pipeline.split
        unlabelled = f", {len(parts.unlabelled)} unlabelled" if parts.unlabelled else ""
        answers = f"from {reference}" if reference else f"of the type {pipeline.task.answer_type}"
        err.print(
            f"{len(parts.dev) + len(parts.training)} dev{unlabelled} and {len(parts.test)} test questions, "
            f"with answers {answers}, on {roles.model().name}."
        )
        if dry_run:
            if reason := pipeline.too_few_for_target():
                logger.warning("%s", reason)
            print_expected(estimate_compile(pipeline), as_json=as_json)
            return
        compiled = run(optimizer, pipeline, inputs)
    if as_json:
        print_json(compile_json(compiled))
    else:
        print_compiled(out, compiled)
    if compiled.error:
        raise compiled.error


def optimizer_for(models: ModelFlags, **options: Any) -> "Optimizer":
    """Return the optimizer with these options, and with the models and the budget that the flags give."""
    from manyways.optimizers.optimizer import Optimizer

    flags = asdict(models)
    return Optimizer(store=not flags.pop("no_store"), **flags, **options)


def compile_json(compiled: "Compiled") -> dict[str, Any]:
    from manyways.api.results import breakdown_json

    spec, found = compiled.spec, compiled.fit
    written = spec.model_dump(mode="json")
    doubts = compiled.wrong_labels and [  # a test file numbers its rows from 1 too
        {"id": each.example.id, "set": "test" if each.example in compiled.split.test else "dev"}
        for each in compiled.wrong_labels.doubts
    ]
    return {
        "params": spec.params,
        "ways": spec.policy.ways,
        "front": [
            {name: value for name, value in point.items() if name != "policy"} for point in written["front"]
        ],
        "grid": [asdict(point) for point in found.grid.points] if found and found.grid else None,
        "evidence": written["evidence"],
        "learning_curve": written["learning_curve"],
        **(breakdown_json(compiled.evaluation) if spec.evidence else {}),
        "wrong_labels": doubts,
        "notes": spec.notes,
        "stopped": compiled.stopped is not None,
        "unmet": spec.unmet,
        "fallbacks": compiled.replies.fallbacks,
        "restated": compiled.replies.restated,
        "spent": spent_json(compiled.spent),
        "program": str(compiled.out),
        "report": str(compiled.report) if compiled.report else None,
        "mlflow_run_id": compiled.tracked.run_id if compiled.tracked else None,
    }


def _read_formats(path: Path) -> list[str]:
    from manyways.data.readers.text import read_text

    if not (lines := [line.strip() for line in read_text(path).splitlines() if line.strip()]):
        raise InputError(
            f"{path} holds no formats. Write one a line, such as: Table: track the facts in a table"
        )
    return lines
