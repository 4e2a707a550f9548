"""`manyways run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.ask import ProgramFile
from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.model_options import DryRun, ModelFlags, PointFlags
from manyways.cli.spending import Yes
from manyways.core.errors import ModelError
from manyways.core.usage import Usage, fallback_note

RayAddress = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster: auto, or HOST:PORT."),
]


@with_groups
def run(
    program: ProgramFile,
    source: Source,
    path: Annotated[
        Path,
        typer.Option("--out", metavar="FILE", help="A .csv, .tsv, .json, .jsonl, .parquet or .xlsx file."),
    ],
    point: PointFlags,
    data: DataFlags,
    models: ModelFlags,
    with_reasoning: Annotated[bool, typer.Option("--reasoning", help="Add each winning reply.")] = False,
    ray: RayAddress = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Answer every question of a file, keeping its columns and its order.

    Example: manyways run program.json new.csv --out answered.csv
    """
    from manyways.api import summary
    from manyways.api.confirming import confirm_spending
    from manyways.api.loading import open_program
    from manyways.api.running import answer_file
    from manyways.cli.programs import print_expected, read_program, spent_json
    from manyways.data.answering import check_table, open_questions
    from manyways.optimizers.estimate import Estimate, Estimator
    from manyways.programs.failures import Failures

    spec = read_program(program, point)
    options = data.options(models.seed)
    if spec.task.columns:  # so that options are looked for only if the program picks one
        options = replace(options, answer_type=spec.task.answer_type).with_saved_columns(spec.task.columns)
    rows = open_questions(source, options, input_fields=spec.task.input_fields)
    check_table(path, rows.header, inputs=[program, models.config])
    with models.roles() as chosen:
        opened = open_program(spec, chosen)
        roles = opened.roles

        def expected() -> Estimate:
            return Estimator(spec.task, roles).program(spec, (row.question for row in rows))

        if dry_run:
            return print_expected(expected(), as_json=as_json)
        confirm_spending(expected, roles.engine.caps, yes=yes)
        statuses = answer_file(opened, rows, path, reasoning=with_reasoning, ray=ray)
    counts = {status: statuses[status] for status in ("answered", "abstained", "failed")}
    if as_json:
        more = {"fallbacks": statuses["fallbacks"], "out": str(path), "spent": spent_json(roles.engine.spent)}
        print_json({"questions": rows.count, **counts, **more})
    else:
        tallied = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        out.print(f"Wrote {path}: {tallied}.", soft_wrap=True)
        if note := fallback_note(Usage(statuses["replies"], fallbacks=statuses["fallbacks"])):
            out.print(note, soft_wrap=True)
        out.print(summary.spending(roles.engine.spent))
    if (failures := Failures(rows.count, statuses["failed"])).failed:
        raise ModelError(f"{failures}, and {path} holds no answer to them. The notices above say why.")
    return None
