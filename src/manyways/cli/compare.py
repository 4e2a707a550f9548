"""`manyways compare`."""

from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.evaluate import MetricFlag
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, Settings, pairs
from manyways.cli.spending import Yes
from manyways.core.errors import InputError


@with_groups
def compare(
    source: Source,
    methods: Annotated[
        str,
        typer.Option(
            metavar="A,B,C",
            help="Program files, or any of: auto, format-adapter, auto-evolve, direct, cot, "
            "self-consistency, adaptive-consistency, self-discover, plan-and-solve, tree-of-thought, clsp, "
            "multipot, flextaf, dtv, miprov2, gepa. cot is added, unless one entry is run on several models. "
            "The last two add auto, and get its spending as their budget.",
        ),
    ],
    data: DataFlags,
    flags: ModelFlags,
    models: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="Run each entry on each of these. --model cannot be repeated."),
    ] = None,
    dev: Annotated[
        str | None,
        typer.Option(
            metavar="DATA",
            help="The dev set: auto is fitted on it, and teachers see its questions. Without it, teachers "
            "see DATA's questions, and auto is fitted on half of DATA.",
        ),
    ] = None,
    equal_tokens: Annotated[
        bool,
        typer.Option(
            "--equal-tokens",
            help="Also run self-consistency at the most expensive entry's tokens: 3 to 40 samples.",
        ),
    ] = False,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The HTML report.")] = Path(
        "comparison.html"
    ),
    no_track: Annotated[bool, typer.Option("--no-track", help="Log nothing to MLflow.")] = False,
    metric: MetricFlag = None,
    definition: Definition = None,
    settings: Settings = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run methods, programs or models side by side on the same questions.

    Example: manyways compare test.csv --methods program.json,self-consistency --model openai/gpt-5.4-mini
    """
    from manyways.api import summary
    from manyways.api.comparing import comparison_json, plan_comparison, print_comparison, run_comparison
    from manyways.api.confirming import confirm_spending
    from manyways.cli.programs import print_expected, spent_json

    with flags.roles() as roles:
        experiment = plan_comparison(
            _listed(methods, "--methods"),
            source,
            roles,
            data.options(flags.seed),
            out=path,
            settings=pairs(settings),
            models=[] if models is None else _listed(models, "--models"),
            dev=dev or None,
            equal_tokens=equal_tokens,
            metric=metric,
            definition=definition,
        )
        if dry_run:
            return print_expected(experiment.estimate(), as_json=as_json)
        confirm_spending(experiment.estimate, roles.engine.caps, yes=yes)
        comparison, report, tracked = run_comparison(experiment, out=path, track=not no_track)
    if as_json:
        kept = {"report": report and str(report), "mlflow_run_id": tracked and tracked.run_id}
        print_json({**comparison_json(comparison), "spent": spent_json(roles.engine.spent), **kept})
    else:
        print_comparison(out, comparison)
        out.print(summary.spending(roles.engine.spent))
        if report:
            out.print(f"Report:  {report}", soft_wrap=True)
        if tracked:
            out.print(f"MLflow:  run {tracked.run_id} in {tracked.uri}", soft_wrap=True)
    comparison.check()
    return None


def _listed(written: str, flag: str) -> list[str]:
    from manyways.core.settings import comma_separated

    if names := list(dict.fromkeys(comma_separated(written))):
        return names
    raise InputError(f"{flag} takes one name or more, separated by commas.")
