"""`manyways eval`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, PointFlags, Settings, pairs
from manyways.cli.run import RayAddress
from manyways.cli.spending import Yes
from manyways.core.errors import InputError, ModelError

if TYPE_CHECKING:
    from manyways.evals.experiments.compare import Entry

MetricFlag = Annotated[
    str | None,
    typer.Option("--metric", metavar="NAME", help="accuracy, macro-f1 or f1. Default: the program's own."),
]


@with_groups
def evaluate(
    program: Annotated[
        str, typer.Argument(metavar="PROGRAM", help="A program file, or a method such as cot.")
    ],
    source: Source,
    point: PointFlags,
    data: DataFlags,
    models: ModelFlags,
    path: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE",
            help="Write a row per question: your columns, the answer, confidence, cost, grade and the "
            "cause of a miss.",
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also score each value of this column separately.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="PROGRAM", help="Also run this program or method, and test the paired change."),
    ] = None,
    fail_under: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="Exit with code 4 if the score is under X, such as 0.85. With --against, if the change is "
            "under X: 0 allows no drop, and -0.02 a drop of two points. A question that the program cannot "
            "answer scores 0, and an outage gives no verdict: code 1.",
        ),
    ] = None,
    metric: MetricFlag = None,
    definition: Definition = None,
    settings: Settings = None,
    ray: RayAddress = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Score a program or a method, and show what it costs and where it misses.

    Example: manyways eval program.json test.csv --against old.json --fail-under 0 --out graded.csv
    """
    from manyways.api import summary
    from manyways.api.confirming import confirm_spending
    from manyways.api.eval_report import check_fail_under
    from manyways.api.evaluating import plan_evaluation, run_evaluation
    from manyways.cli.programs import print_expected, spent_json
    from manyways.evals.experiments.compare import Entry

    check_fail_under(fail_under, paired=against is not None)
    with models.roles() as roles:
        experiment = plan_evaluation(
            _configured(Entry.named(program, roles), point, pairs(settings)),
            source,
            data.options(models.seed),
            against=None if against is None else Entry.named(against, roles),
            definition=definition,
            metric=metric,
            by=by,
            out=path,
        )
        if dry_run:
            return print_expected(experiment.estimate(), as_json=as_json)
        confirm_spending(experiment.estimate, roles.engine.caps, yes=yes)
        report = run_evaluation(experiment, by=by, out=path, ray=ray)
    if (failures := report.evaluation.failures).failed == failures.questions:
        failures.check(program)
    error = report.error(fail_under)
    if as_json:
        written = {"out": str(path)} if path else {}
        passed = None if isinstance(error, ModelError) else error is None
        gate = {} if fail_under is None else {"passed": passed}
        print_json({**report.to_json(), **written, **gate, "spent": spent_json(roles.engine.spent)})
    else:
        report.print(out)
        if path:
            out.print(f"Wrote {path}: a row for each question.", soft_wrap=True)
        out.print(summary.spending(roles.engine.spent))
    if error:
        raise error
    return None


def _configured(entry: "Entry", point: PointFlags, settings: dict[str, str]) -> "Entry":
    """Apply the flags that pick a point of the Pareto front to a program file, or `--set` to a method."""
    from manyways.cli.programs import read_program
    from manyways.optimizers.settings import CompileSettings
    from manyways.programs.options import WayOptions

    if entry.spec:
        if settings:
            raise InputError("--set configures a method. A program file runs as it was compiled.")
        return replace(entry, spec=read_program(Path(entry.name), point))
    if point != PointFlags():
        raise InputError(f"{entry.name} has no Pareto front and no fitted confidence. Compile a program.")
    # With no search, the deepest plan is the one in use.
    renamed = {re.sub("^refine.depth$", "max_depth", key): value for key, value in settings.items()}
    options = WayOptions.parse(renamed)
    return replace(entry, settings=CompileSettings.parse(options.model_dump(exclude_unset=True)))
