"""`manyways study`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.groups import with_groups
from manyways.cli.model_options import DryRun, ModelFlags, Settings, pairs
from manyways.cli.spending import Yes
from manyways.core.errors import CapReached, InputError
from manyways.core.text import visible

if TYPE_CHECKING:
    from manyways.evals.experiments.study import Study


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
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run a paper's experiments and analyses on any model. The same command resumes.

    Example: manyways study auto-evolve --out results --model openai/gpt-5.4-mini --limit 20 --dry-run
    """
    if name.lower().endswith(".csv"):
        if folder:
            raise InputError("Recomputed tables go to standard output. Drop --out.")
        return _recompute(Path(name), as_json=as_json)

    from manyways.api.confirming import confirm_spending
    from manyways.api.tasks import task_of
    from manyways.cli.programs import print_expected
    from manyways.data.options import DataOptions
    from manyways.evals.experiments.results import check_folder, earlier_prompts
    from manyways.evals.experiments.study import Study
    from manyways.evals.experiments.study_file import read_study

    file = read_study(name)
    if not (folder or dry_run):
        raise InputError("Name a folder for the results with --out.")
    if flags.no_store:
        raise InputError("A study shares replies among its steps through the store. Drop --no-store.")
    if folder:
        file = file.model_copy(update={"settings": earlier_prompts(folder) | file.settings})
    options = DataOptions(data_dir=data_dir, limit=limit, seed=flags.seed)
    with flags.roles() as roles:
        study = Study(file, roles)
        study.load(pairs(settings), options, task_of)
        if folder:
            sources = [source for entry in file.data for source in (entry.source, entry.dev)]
            check_folder(folder, study.sets, study.results(), [name, *sources, roles.engine.config])
        if dry_run or not folder:
            return print_expected(study.estimate(), as_json=as_json, skipped=list(map(asdict, study.skipped)))
        confirm_spending(study.estimate, roles.engine.caps, yes=yes)
        return _run(study, folder, as_json=as_json)


def _run(study: "Study", folder: Path, *, as_json: bool) -> None:
    from manyways.api import summary
    from manyways.api.progress import Stages
    from manyways.cli.programs import spent_json
    from manyways.evals.experiments.results import MARKDOWN, REPLIES
    from manyways.evals.experiments.tables import ACROSS_SETS
    from manyways.programs.failures import check_side_by_side

    engine = study.roles.engine
    with engine.keeping(folder / REPLIES), Stages(engine) as stages:
        study.roles.on_reply = stages.advance
        results = study.run(folder, stages.start)
        engine.close()  # so that calls that were in flight when the budget ran out are counted and kept
    if as_json:
        print_json({**asdict(results), "spent": spent_json(engine.spent)})
    else:
        for section in [each for each in results.sections if each.name == ACROSS_SETS] or results.sections:
            first = section.tables[0]
            out.print(replace(first, title=f"{section.name}: {first.title}", note=""))
            for verdict in section.notes[:1]:
                out.print(verdict)
        out.print(f"Every table is in {folder / MARKDOWN}.", soft_wrap=True)
        out.print(summary.spending(engine.spent))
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
