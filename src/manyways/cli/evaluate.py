"""The commands that score programs and methods: `eval`, `compare` and `study`."""

import re
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.job import JobFlags
from manyways.cli.model_options import Definition, ModelFlags, PointFlags, Settings, pairs
from manyways.cli.use import RayAddress, read_program
from manyways.core.errors import CapReached, InputError, ModelError
from manyways.core.text import visible
from manyways.data.options import DataOptions

if TYPE_CHECKING:
    from manyways.evals.experiments.compare import Entry

MetricFlag = Annotated[
    str | None,
    typer.Option("--metric", metavar="NAME", help="accuracy, macro-f1 or f1. Default: the program's own."),
]


@with_groups
def evaluate(
    program: Annotated[
        str,
        typer.Argument(metavar="PROGRAM", help="A program file, a prompt's file, or a method such as cot."),
    ],
    source: Source,
    point: PointFlags,
    data: DataFlags,
    models: ModelFlags,
    job: JobFlags,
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
        typer.Option(
            metavar="BASELINE",
            help="Test the paired change against this program, prompt file or method, or against the rows "
            "that an earlier --out wrote, which take no call.",
        ),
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
) -> None:
    """Score a program or a method, and show what it costs and where it misses.

    Example: manyways eval program.json test.csv --against old.json --fail-under 0 --out graded.csv
    """
    from manyways.api.entries import entry_of
    from manyways.api.evaluating import plan_evaluation, run_evaluation

    if fail_under is not None and not (0 if against is None else -1) <= fail_under <= 1:
        wanted = "a change from -1 to 1, such as -0.02" if against else "a score from 0 to 1, such as 0.85"
        raise InputError(f"Here --fail-under takes {wanted}, not {fail_under:g}.")
    with models.roles() as roles:
        experiment = plan_evaluation(
            _configured(entry_of(program, roles), point, pairs(settings)),
            source,
            data.options(models.seed),
            against=None if against is None else entry_of(against, roles),
            definition=definition,
            metric=metric,
            by=by,
            out=path,
        )
        if not job.may_start(experiment.estimate, roles.engine.caps):
            return
        report = run_evaluation(experiment, by=by, out=path, ray=ray)
    if (failures := report.evaluation.failures).failed == failures.questions:
        failures.check(program)
    error = report.error(fail_under)
    figures = report.to_json() if job.as_json else {}
    if path:
        figures["out"] = str(path)
    if fail_under is not None:
        figures["passed"] = None if isinstance(error, ModelError) else error is None
    blocks = chain(report.blocks(), [path and f"Wrote {path}: a row for each question."])
    job.print(figures, blocks, roles.engine.spent)
    if error:
        raise error


def _configured(entry: "Entry", point: PointFlags, settings: dict[str, str]) -> "Entry":
    """Apply the flags that pick a point of the Pareto front to a program file, or `--set` to a method."""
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


@with_groups
def compare(
    source: Source,
    methods: Annotated[
        str,
        typer.Option(
            metavar="A,B,C",
            help="Program files, or any of: auto, classifier, nearest-demos, format-adapter, auto-evolve, "
            "direct, cot, self-consistency, adaptive-consistency, self-discover, plan-and-solve, "
            "tree-of-thought, clsp, multipot, flextaf, dtv, knn-few-shot, miprov2, gepa. cot is added, "
            "unless there is another baseline or one entry is run on several models. The last two add auto, "
            "and get its spending as their budget.",
        ),
    ],
    data: DataFlags,
    flags: ModelFlags,
    job: JobFlags,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="BASELINE",
            help="The baseline, in place of cot: a program, a prompt file, a method, or eval's --out.",
        ),
    ] = None,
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
) -> None:
    """Run methods, programs or models side by side on the same questions.

    Example: manyways compare test.csv --methods program.json,self-consistency --model openai/gpt-5.4-mini
    """
    from manyways.api.comparing import plan_comparison, run_comparison

    with flags.roles() as roles:
        experiment = plan_comparison(
            _listed(methods, "--methods"),
            source,
            roles,
            data.options(flags.seed),
            out=path,
            settings=pairs(settings),
            against=against,
            models=[] if models is None else _listed(models, "--models"),
            dev=dev or None,
            equal_tokens=equal_tokens,
            metric=metric,
            definition=definition,
        )
        if not job.may_start(experiment.estimate, roles.engine.caps):
            return
        result, run = run_comparison(experiment, out=path, track=not no_track)
    places = result.report and f"Report:  {result.report}", run and f"MLflow:  run {run.run_id} in {run.uri}"
    job.print(dict(result.items()), chain(result.blocks(), places), roles.engine.spent)
    result.check()


def _listed(written: str, flag: str) -> list[str]:
    from manyways.core.settings import comma_separated

    if names := list(dict.fromkeys(comma_separated(written))):
        return names
    raise InputError(f"{flag} takes one name or more, separated by commas.")


@with_groups
def study(
    name: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="format-adapter, auto-evolve, live-3b, live-gsm8k, or a study file. Or a study's "
            "outcomes.csv, to recompute its tables with no model.",
        ),
    ],
    flags: ModelFlags,
    job: JobFlags,
    folder: Annotated[
        Path | None,
        typer.Option("--out", metavar="FOLDER", help="Where to keep the results and the replies."),
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Read the benchmarks from here instead of the hub.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Use only the first N questions of each data set.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Run a paper's experiments and analyses on any model. The same command resumes.

    Example: manyways study auto-evolve --out results --model openai/gpt-5.4-mini --limit 20 --dry-run
    """
    if name.lower().endswith(".csv"):
        if folder:
            raise InputError("Recomputed tables go to standard output. Drop --out.")
        _recompute(Path(name), as_json=job.as_json)
        return

    from manyways.api.progress import Stages
    from manyways.api.tasks import task_of
    from manyways.evals.experiments.results import REPLIES, check_folder, earlier_prompts
    from manyways.evals.experiments.study import Study
    from manyways.evals.experiments.study_file import read_study
    from manyways.programs.failures import check_side_by_side

    file = read_study(name)
    if not (folder or job.dry_run):
        raise InputError("Name a folder for the results with --out.")
    if flags.no_store:
        raise InputError("A study shares replies among its steps through the store. Drop --no-store.")
    if folder:
        file = file.model_copy(update={"settings": earlier_prompts(folder) | file.settings})
    with flags.roles() as roles:
        study, engine = Study(file, roles), roles.engine
        study.load(pairs(settings), DataOptions(data_dir=data_dir, limit=limit, seed=flags.seed), task_of)
        if folder:
            sources = [source for entry in file.data for source in (entry.source, entry.dev)]
            check_folder(folder, study.sets, study.results(), [name, *sources, engine.config])
        skipped = list(map(asdict, study.skipped))
        if not job.may_start(study.estimate, engine.caps, skipped=skipped) or not folder:
            return
        with engine.keeping(folder / REPLIES), Stages(engine) as stages:
            roles.on_reply = stages.advance
            results = study.run(folder, stages.start)
            engine.close()  # so that calls that were in flight when the budget ran out are counted and kept
    job.print(asdict(results), results.summary(folder), engine.spent)
    if results.stopped:
        raise CapReached(f"{results.stopped} The finished parts are in {folder}.")
    check_side_by_side(study.failures)


def _recompute(path: Path, *, as_json: bool) -> None:
    from manyways.evals.experiments.outcomes import recompute
    from manyways.evals.experiments.tables import LEGEND, section_blocks

    sections = recompute(path)
    if as_json:
        print_json({"sections": [asdict(section) for section in sections]})
    else:
        print(visible("\n\n".join([LEGEND, *section_blocks(sections)])))
