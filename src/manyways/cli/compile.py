"""`manyways compile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, err, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, Settings, pairs
from manyways.core.errors import InputError

if TYPE_CHECKING:
    from manyways.api.job import Finished


@with_groups
def compile_program(
    source: Source,
    data: DataFlags,
    models: ModelFlags,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The program file.")] = Path(
        "program.json"
    ),
    definition: Definition = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="auto, format-adapter, auto-evolve, or a baseline such as cot."),
    ] = "auto",
    formats: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own formats, one a line, in place of generated ones."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="DATA", help="Unseen questions. Default: a quarter of DATA.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Trials of the search. They cost no calls.")
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Keep this program's ways, and refit its policy."),
    ] = None,
    settings: Settings = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Compile a program from questions with answers.

    Example: manyways compile questions.csv --out program.json --model openai/gpt-5.4-mini
    """
    from manyways.api.job import CompileJob
    from manyways.cli.subject import show_forecast
    from manyways.optimizers.forecast.compile import workloads
    from manyways.programs.spec import read_spec

    with models.roles() as roles:
        job = CompileJob.prepare(
            source,
            roles,
            data.options(models.seed),
            test=test,
            definition=definition,
            method=method,
            formats=_read_formats(formats) if formats else None,
            trials=trials,
            settings=pairs(settings),
            start_from=read_spec(start_from) if start_from else None,
        )
        task, parts = job.compiler.task, job.split
        err.print(
            f"{len(parts.dev)} dev and {len(parts.unseen)} unseen questions, with answers of the type "
            f"{task.answer_type}, on {roles.model().name}."
        )
        if dry_run:
            questions = (example.question for example in (*parts.dev, *parts.unseen))
            return show_forecast(workloads(job.compiler, parts), task, questions, roles, as_json=as_json)
        finished = job.run(out=path, track=True, progress=True)
    if as_json:
        print_json(compile_json(finished))
    else:
        finished.print(out)
    return finished.raise_if_stopped()


def compile_json(finished: "Finished") -> dict[str, Any]:
    from manyways.cli.subject import spent_json

    spec = finished.compiled.spec
    written = spec.model_dump(mode="json")
    return {
        "params": spec.params,
        "ways": spec.policy.ways,
        "front": [
            {name: value for name, value in point.items() if name != "policy"} for point in written["front"]
        ],
        "evidence": written["evidence"],
        "notes": spec.notes,
        "stopped": finished.compiled.stopped is not None,
        "spent": spent_json(finished.spent),
        "program": str(finished.out),
        "report": str(finished.report) if finished.report else None,
        "mlflow_run_id": finished.tracked.run_id if finished.tracked else None,
    }


def _read_formats(path: Path) -> list[str]:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a file with one format a line."
        ) from error
    from charset_normalizer import from_bytes

    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = str(from_bytes(raw).best() or "")
    if not (lines := [line.strip() for line in text.splitlines() if line.strip()]):
        raise InputError(
            f"{path} holds no formats. Write one a line, such as: Table: track the facts in a table"
        )
    return lines
