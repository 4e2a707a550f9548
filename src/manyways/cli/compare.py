"""`manyways compare`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.evaluate import MetricFlag
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, Settings, pairs
from manyways.cli.spending import Yes
from manyways.core.errors import InputError
from manyways.core.files import check_outputs

if TYPE_CHECKING:
    from manyways.core.task import Example, Task
    from manyways.data.loading import Dataset
    from manyways.data.options import DataOptions
    from manyways.evals.experiments.compare import MethodConfig

logger = logging.getLogger(__name__)

_SCORED_SHARE = 0.5
"""Of DATA, when `auto` must be fitted on the rest."""


@with_groups
def compare(
    source: Source,
    methods: Annotated[
        str,
        typer.Option(
            metavar="A,B,C",
            help="Program files, or any of: auto, format-adapter, auto-evolve, direct, cot, "
            "self-consistency, adaptive-consistency, self-discover, plan-and-solve, tree-of-thought, clsp, "
            "multipot, flextaf, dtv, miprov2, gepa. cot is added, unless one item is run on several models. "
            "The last two add auto, and may spend what it does.",
        ),
    ],
    data: DataFlags,
    flags: ModelFlags,
    models: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="Run each item on each of these. --model cannot be repeated."),
    ] = None,
    dev: Annotated[
        str | None,
        typer.Option(
            metavar="DATA",
            help="Questions with answers, to fit auto on and for the steps that run once per task. Without "
            "it those steps see DATA's questions alone, and auto sets half of DATA aside.",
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
    from manyways.api.comparing import comparison_json, print_comparison, run_comparison
    from manyways.api.confirming import confirm_spending
    from manyways.cli.programs import print_expected, spent_json
    from manyways.evals.experiments.compare import MethodConfig, check_comparable, estimate, metric_for
    from manyways.optimizers.settings import CompileSettings

    if flags.model and models:
        raise InputError("Give --model or --models, not both.")
    solvers = [] if models is None else _listed(models, "--models")
    names = _with_baselines(_listed(methods, "--methods"), len(solvers), equal_tokens=equal_tokens)
    check_outputs(path, inputs=[source, dev, *names, flags.config])
    with flags.roles() as roles:
        configs = [MethodConfig.named(name, roles) for name in names]
        if (settings or definition) and all(config.spec for config in configs):
            raise InputError("A program file runs as it was compiled. Drop --set and --task.")
        if not solvers:
            check_comparable(configs)
        task, dataset, fitting = _read(source, dev, configs, data.options(flags.seed), definition)
        given = pairs(settings)
        given["metric"] = metric_for(configs, task, metric or given.get("metric"))
        chosen = CompileSettings.read({"seed": flags.seed, **given})
        configs = _on_models([replace(config, settings=chosen) for config in configs], solvers)
        examples: Sequence[Example] = dataset.examples
        if not dev and any(config.is_auto for config in configs):
            fitting, examples = _set_aside(examples, flags.seed)

        expected = partial(estimate, configs, task, examples, dev=fitting, equal_tokens=equal_tokens)
        if dry_run:
            return print_expected(expected(), as_json=as_json)
        confirm_spending(expected, roles.engine.caps, yes=yes)
        comparison, report, tracked = run_comparison(
            configs,
            task,
            examples,
            data=dataset.name,
            dev=fitting,
            equal_tokens=equal_tokens,
            out=path,
            track=not no_track,
        )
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


def _with_baselines(names: list[str], models: int, *, equal_tokens: bool) -> list[str]:
    from manyways.evals.comparison import AUTO, COT, SELF_CONSISTENCY
    from manyways.evals.experiments.peers import PEERS

    if PEERS.keys() & names and AUTO not in names:
        names = [AUTO, *names]
    if equal_tokens and SELF_CONSISTENCY not in names:
        names = [*names, SELF_CONSISTENCY]
    return [COT, *names] if COT not in names and (len(names) > 1 or models < 2) else names


def _read(
    source: str,
    dev: str | None,
    configs: Sequence["MethodConfig"],
    options: "DataOptions",
    definition: str | None,
) -> tuple["Task", "Dataset", Sequence["Example"]]:
    """Read the questions and any dev set. Methods take the task of the first program, to be asked alike."""
    from manyways.api.evaluating import reader_for, warn_of_data
    from manyways.data.classes import check_classes
    from manyways.evals.experiments.compare import with_dev_labels

    reader = reader_for(configs, options, None)
    dataset = reader.read(source)
    fitting = reader.read(dev, like=dataset) if dev else None
    task = reader.task(with_dev_labels(dataset, fitting), None)
    if any(config.is_auto for config in configs):
        check_classes(task, fitting or dataset, dataset if fitting else None)
    warn_of_data(configs, task, dataset)
    task = replace(task, definition=(definition or "").strip() or task.definition)
    return task, dataset, fitting.examples if fitting else ()


def _set_aside(examples: Sequence["Example"], seed: int) -> tuple[Sequence["Example"], Sequence["Example"]]:
    from manyways.optimizers.split import split

    parts = split(examples, None, share=_SCORED_SHARE, seed=seed)
    logger.warning(
        "auto must be fitted, so %d questions are set aside as the dev set, and every entry is scored on "
        "the other %d. To score them all, give --dev.",
        len(parts.dev),
        len(parts.test),
    )
    return parts.dev, parts.test


def _on_models(configs: Sequence["MethodConfig"], solvers: Sequence[str]) -> list["MethodConfig"]:
    """Put each item on each model. With none named, a program runs on its own, and the methods there too."""
    roles = configs[0].roles
    named = list(solvers) or ([roles.solver] if roles.solver else [])
    homes = {config.name: config.own_roles().model().name for config in configs if config.spec and not named}
    models = named or list(dict.fromkeys(homes.values())) or [roles.model().name]
    return [
        replace(
            config,
            label=f"{config.name} on {model}" if len(models) > 1 else config.name,
            roles=replace(roles, solver=model),
        )
        for model in models
        for config in configs
        if homes.get(config.name, model) == model
    ]
