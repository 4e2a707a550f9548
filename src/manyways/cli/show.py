"""`manyways show` and `manyways export`, which need a program file and nothing else."""

import logging
import shlex
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.console import out
from manyways.cli.groups import with_groups
from manyways.cli.model_options import PointFlags
from manyways.cli.use import ProgramFile, read_program
from manyways.core.errors import InputError
from manyways.core.files import check_outputs
from manyways.core.spelling import option

logger = logging.getLogger(__name__)


@with_groups
def show(program: ProgramFile, point: PointFlags) -> None:
    """Print what a program asks and when it stops, with its prompts and evidence. Calls no model.

    Example: manyways show program.json --point 0
    """
    from manyways.api.loading import adjusted
    from manyways.api.showing import print_program
    from manyways.models.config.model_info import deprecation
    from manyways.programs.file import read_programs

    specs = {name: adjusted(spec, *astuple(point)) for name, spec in read_programs(program).items()}
    for name, spec in specs.items():
        for notice in filter(None, map(deprecation, sum(spec.models_in_use.values(), ()))):
            logger.warning("%s", notice)
        if name:
            out.rule(f"The predictor {name} of a saved module", align="left")
        print_program(out, spec)
        if not (spec.evidence or name):
            flags = [option(key, value) for key, value in vars(point).items() if value is not None]
            out.print(_unmeasured(program, *flags), soft_wrap=True)


@with_groups
def export(
    program: ProgramFile,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The new program file.")],
    point: PointFlags,
) -> None:
    """Write a point of a program's Pareto front as a program of its own. Calls no model.

    Example: manyways export program.json --point 0 --out cheap.json
    """
    from manyways.evals.report.tables import policy_rules, policy_sentence
    from manyways.programs.file import check_replaceable, write_spec

    if point == PointFlags():
        raise InputError(f"Choose what to export with --point N. `manyways show {program}` lists the points.")
    check_outputs(path, inputs=[program])
    spec, old = read_program(program, point), check_replaceable(path)
    if old and (old.evidence not in (None, spec.evidence) or not (old.front or old.ways == spec.ways)):
        raise InputError(f"{path} is no earlier export, and would be overwritten. Write to another path.")
    write_spec(spec, path)
    out.print(f"Wrote {path}.", policy_sentence(spec.policy), *policy_rules(spec), sep="\n", soft_wrap=True)
    if not spec.evidence:
        out.print(_unmeasured(path), soft_wrap=True)


def _unmeasured(program: Path, *flags: str) -> str:
    command = " ".join(["manyways eval", shlex.quote(str(program)), "DATA", *flags])
    return f"It has no test results. To measure it on labelled rows that the compile never saw: {command}"
