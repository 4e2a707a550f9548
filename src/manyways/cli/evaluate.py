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
from manyways.core.errors import GateFailed, InputError, ManywaysError, ModelError

if TYPE_CHECKING:
    from manyways.api.results import EvalResults
    from manyways.evals.experiments.compare import MethodConfig
    from manyways.programs.lm.roles import Roles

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
        str | None, typer.Option(metavar="COLUMN", help="Also score each value of this column apart.")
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
    from manyways.api.evaluating import EvalJob, print_results
    from manyways.cli.programs import print_expected, spent_json
    from manyways.evals.experiments.compare import MethodConfig

    _check_threshold(fail_under, paired=against is not None)
    with models.roles() as roles:
        job = EvalJob.prepare(
            _configured(program, roles, point, pairs(settings)),
            source,
            data.options(models.seed),
            against=None if against is None else MethodConfig.named(against, roles),
            definition=definition,
            metric=metric,
            by=by,
            out=path,
        )
        if dry_run:
            return print_expected(job.estimate(), as_json=as_json)
        confirm_spending(job.estimate, roles.engine.caps, yes=yes)
        results = job.run(ray=ray)
    if (failures := results.evaluation.failures).failed == failures.questions:
        failures.check(program)
    error = _gate(results, fail_under)
    if as_json:
        written = {"out": str(path)} if path else {}
        passed = None if isinstance(error, ModelError) else error is None
        gate = {} if fail_under is None else {"passed": passed}
        print_json({**results.to_json(), **written, **gate, "spent": spent_json(roles.engine.spent)})
    else:
        print_results(out, results)
        if path:
            out.print(f"Wrote {path}: a row for each question.", soft_wrap=True)
        out.print(summary.spending(roles.engine.spent))
    if error:
        raise error
    return None


def _configured(name: str, roles: "Roles", point: PointFlags, settings: dict[str, str]) -> "MethodConfig":
    """Apply the flags of the front to a program file, or `--set` to a method."""
    from manyways.cli.programs import read_program
    from manyways.evals.experiments.compare import MethodConfig
    from manyways.optimizers.settings import CompileSettings
    from manyways.programs.options import WayOptions

    config = MethodConfig.named(name, roles)
    if config.spec:
        if settings:
            raise InputError("--set shapes a method. A program file runs as it was compiled.")
        return replace(config, spec=read_program(Path(name), point))
    if point != PointFlags():
        raise InputError(f"{name} has no front and no fitted confidence. Compile a program for those.")
    # With no search, the deepest plan is the one in use.
    renamed = {re.sub("^refine.depth$", "max_depth", key): value for key, value in settings.items()}
    options = WayOptions.parse(renamed)
    return replace(config, settings=CompileSettings.parse(options.model_dump(exclude_unset=True)))


def _check_threshold(threshold: float | None, *, paired: bool) -> None:
    if threshold is not None and not (-1 if paired else 0) <= threshold <= 1:
        wanted = "a change from -1 to 1, such as -0.02" if paired else "a score from 0 to 1, such as 0.85"
        raise InputError(f"Here --fail-under takes {wanted}, not {threshold:g}.")


def _gate(results: "EvalResults", threshold: float | None) -> ManywaysError | None:
    """Return the error that the command ends with, if any. An outage comes first, as it gives no verdict."""
    from manyways.api.evaluating import check_failures

    outage = any(each.failures.lost or each.usage.outages for each in results.evaluations.values())
    if threshold is not None and not outage and (shortfall := _shortfall(results, threshold)):
        return GateFailed(shortfall)
    try:
        check_failures(results.evaluations, gated=threshold is not None)
    except ModelError as error:
        return error
    return None


def _shortfall(results: "EvalResults", threshold: float) -> str | None:
    """Say how the results miss the threshold, or return None if they reach it."""
    from manyways.evals.metrics import SCORE_NAMES

    name, value = SCORE_NAMES[results.evaluation.metric], results.evaluation.score.value
    if results.gain:
        name, value = f"change in {name} against {results.rival_label}", results.gain.gain.value
    if round(value, 9) >= threshold:
        return None
    return f"The {name} is {value:.4g}, under the {threshold:g} that --fail-under asks for."
