"""`manyways compare`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.evaluate import evaluation_json
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, PointFlags, Settings, pairs
from manyways.core.counts import counted
from manyways.core.errors import InputError, ModelError

if TYPE_CHECKING:
    from manyways.cli.subject import Subject
    from manyways.core.task import Example, Task
    from manyways.data.loading import Dataset
    from manyways.data.options import DataOptions
    from manyways.evals.compare import Comparison, MethodConfig, MethodResult
    from manyways.optimizers.settings import CompileSettings
    from manyways.programs.asking.roles import Roles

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
            "multipot, flextaf, dtv. cot is added, unless one item is run on several models.",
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
            help="Also run self-consistency at the dearest entry's tokens, up to 40 samples.",
        ),
    ] = False,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The HTML report.")] = Path(
        "comparison.html"
    ),
    definition: Definition = None,
    settings: Settings = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Run methods, programs or models side by side on the same questions.

    Example: manyways compare test.csv --methods program.json,self-consistency --model openai/gpt-5.4-mini
    """
    from manyways.api.comparing import prepare, record
    from manyways.api.progress import Stages
    from manyways.cli.subject import show_forecast, spent_json
    from manyways.evals import compare as comparing
    from manyways.optimizers.settings import CompileSettings

    if flags.model and models:
        raise InputError("Give --model or --models, not both.")
    solvers = [] if models is None else _listed(models, "--models")
    subjects = _subjects(_listed(methods, "--methods"), len(solvers), equal_tokens=equal_tokens)
    if (settings or definition) and all(subject.spec for subject in subjects):
        raise InputError("A program file runs as it was compiled. Drop --set and --task.")
    chosen = CompileSettings.read({"seed": flags.seed, **pairs(settings)})
    task, dataset, fitting = _read(source, dev, subjects, data.options(flags.seed), definition)
    examples: Sequence[Example] = dataset.examples
    if not dev and any(subject.name == comparing.AUTO and not subject.spec for subject in subjects):
        fitting, examples = _set_aside(examples, flags.seed)

    with flags.roles() as roles:
        configs = _configs(subjects, solvers, roles, chosen)
        if dry_run:
            loads = comparing.workloads(configs, task, examples, dev=fitting, equal_tokens=equal_tokens)
            questions = (example.question for example in (*fitting, *examples))
            return show_forecast(loads, task, questions, configs[0].own_roles(), as_json=as_json)
        prepare(path)
        with Stages(roles.engine) as stages:
            roles.engine.on_reply = lambda _: stages.advance()
            stages.start(f"Comparing {len(configs)} entries on {counted(len(examples), 'question')}")
            comparison = roles.engine.run(
                comparing.compare(
                    configs, task, examples, data=dataset.name, dev=fitting, equal_tokens=equal_tokens
                )
            )
    _warn(comparison)
    recorded = record(comparison, roles.engine.spent, path)
    if as_json:
        kept = {
            "report": str(recorded.report) if recorded.report else None,
            "mlflow_run_id": recorded.tracked.run_id if recorded.tracked else None,
        }
        return print_json({**comparison_json(comparison), "spent": spent_json(roles.engine.spent), **kept})
    _print(comparison, roles)
    return recorded.print(out)


def _listed(written: str, flag: str) -> list[str]:
    from manyways.core.settings import comma_separated

    if names := list(dict.fromkeys(comma_separated(written))):
        return names
    raise InputError(f"{flag} takes one name or more, separated by commas.")


def _subjects(names: list[str], models: int, *, equal_tokens: bool) -> list["Subject"]:
    from manyways.cli.subject import Subject
    from manyways.evals.compare import AUTO, COT, SELF_CONSISTENCY
    from manyways.programs.way import WayOptions

    if equal_tokens and SELF_CONSISTENCY not in names:
        names = [*names, SELF_CONSISTENCY]
    if COT not in names and (len(names) > 1 or models < 2):
        names = [COT, *names]
    return [
        Subject(name, None, WayOptions())
        if name == AUTO and not Path(name).is_file()
        else Subject.find(name, PointFlags(), {})
        for name in names
    ]


def _read(
    source: str,
    dev: str | None,
    subjects: Sequence["Subject"],
    options: "DataOptions",
    definition: str | None,
) -> tuple["Task", "Dataset", Sequence["Example"]]:
    """Methods take the task of the program that they are compared with, so that all are asked alike."""
    from manyways.api.tasks import task_of
    from manyways.data.loading import warn_of_overlap

    tasks = {subject.name: subject.spec.task for subject in subjects if subject.spec}
    if len({(task.answer_type, task.input_fields) for task in tasks.values()}) > 1:
        raise InputError(f"{' and '.join(tasks)} differ in their inputs or answer type. Evaluate them apart.")
    leader = next((subject for subject in subjects if subject.spec), subjects[0])
    dataset = leader.load(source, options)
    task = task_of(dataset, definition)
    if leader.spec:
        task = replace(leader.spec.task, definition=definition or leader.spec.task.definition)
    if not dev:
        return task, dataset, ()
    fitting = leader.load(dev, replace(options, answer_type=task.answer_type))
    warn_of_overlap(fitting, dataset)
    return task, dataset, fitting.examples


def _set_aside(examples: Sequence["Example"], seed: int) -> tuple[Sequence["Example"], Sequence["Example"]]:
    from manyways.optimizers.split import split

    parts = split(examples, None, share=_SCORED_SHARE, seed=seed)
    logger.warning(
        "auto must be fitted, so %d questions are set aside as the dev set, and every entry is scored on "
        "the other %d. To score them all, give --dev.",
        len(parts.dev),
        len(parts.unseen),
    )
    return parts.dev, parts.unseen


def _configs(
    subjects: Sequence["Subject"], solvers: Sequence[str], roles: "Roles", settings: "CompileSettings"
) -> list["MethodConfig"]:
    """With no model named, each program runs on its own, and the methods run there too."""
    from manyways.evals.compare import MethodConfig

    named = list(solvers) or ([roles.solver] if roles.solver else [])
    programs = {subject.name: subject.spec for subject in subjects if subject.spec and not named}
    homes = {name: roles.running(spec).model().name for name, spec in programs.items()}
    models = named or list(dict.fromkeys(homes.values())) or ["local"]
    return [
        MethodConfig(
            f"{subject.name} on {model}" if len(models) > 1 else subject.name,
            subject.name,
            replace(roles, solver=model),
            settings,
            subject.spec,
        )
        for model in models
        for subject in subjects
        if homes.get(subject.name, model) == model
    ]


def _warn(comparison: "Comparison") -> None:
    from manyways.programs.asking.reasoner import TRUNCATION_ADVICE

    causes = []
    for entry in comparison.entries:
        result = entry.evaluation
        if truncated := result.replies["truncated"]:
            logger.warning(
                "%d of %d replies of %s %s", truncated, result.replies.total(), entry.label, TRUNCATION_ADVICE
            )
        if not result.scored:
            causes += [
                c.text for c in result.outcomes[0].decision.seen.cells.values() if c.status == "failed"
            ]
    if not any(entry.evaluation.scored for entry in comparison.entries):
        raise ModelError(f"Every question failed, so there is nothing to compare. {causes[0]}")


def comparison_json(comparison: "Comparison") -> dict[str, Any]:
    return {
        "data": comparison.data,
        "questions": len(comparison.entries[0].evaluation.outcomes),
        "entries": [_entry_json(entry) for entry in comparison.entries],
        "verdict": comparison.verdict,
    }


def _entry_json(entry: "MethodResult") -> dict[str, Any]:
    figures = evaluation_json(entry.evaluation)
    if not entry.evaluation.scored:
        figures |= dict.fromkeys(("accuracy", "interval", "oracle"))
    paired = entry.gain
    gain = paired and {
        "against": entry.against,
        "value": paired.gain.value,
        "interval": [paired.gain.low, paired.gain.high],
        "wins": paired.wins,
        "losses": paired.losses,
        "p_value": paired.p_value,
    }
    return {"label": entry.label, "method": entry.name, "model": entry.model, **figures, "gain": gain}


def _print(comparison: "Comparison", roles: "Roles") -> None:
    from manyways.api import summary

    entries = comparison.entries
    asked = len(entries[0].evaluation.outcomes)
    title = f"{comparison.data}: {counted(asked, 'question')} (95% intervals; means per question)"
    header = ("Method", "Accuracy", "Interval", "Oracle", "Calls", "Tokens", "Gain", "p")
    table = summary.table(title, header, map(_row, entries))
    table.padding, table.show_edge = (0, 1, 0, 0), False  # so that eight columns and a long name fit in 80
    out.print(table, "")
    for reference in dict.fromkeys(entry.against for entry in entries if entry.against):
        labels = [entry.label for entry in entries if entry.against == reference]
        whose = "Gains are" if len(labels) == len(entries) - 1 else f"For {', '.join(labels)}, gains are"
        out.print(f"{whose} in points against {reference}, with p from an exact paired test.")
    for entry in entries:
        if failed := entry.evaluation.failed:
            out.print(f"Failed calls leave {failed:,} question(s) out of the figures of {entry.label}.")
    out.print(comparison.verdict)
    out.print(summary.spending(roles.engine.spent))


def _row(entry: "MethodResult") -> tuple[str, ...]:
    from manyways.api import summary

    result, paired = entry.evaluation, entry.gain
    if not result.scored:
        return (entry.label, *"-" * 7)
    gain = ("-", "-")
    if paired:
        gain = (
            f"{100 * paired.gain.value:+.1f}",
            "<0.001" if paired.p_value < 0.001 else f"{paired.p_value:.3f}",
        )
    return (
        entry.label,
        *summary.accuracy_cells(result.accuracy),
        f"{result.oracle.value:.1%}",
        f"{result.calls_per_question:.1f}",
        f"{result.tokens_per_question:,.0f}",
        *gain,
    )
