"""`manyways report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.console import Json, Open, open_in_browser, out, print_json
from manyways.core.errors import InputError
from manyways.core.files import check_outputs

logger = logging.getLogger(__name__)

_BRIEF = (
    "This page was built from the program file alone, which holds no trials, questions or replies. "
    "For the full page, run the same compile again: stored replies cost nothing."
)
_OF_MODULE = "This program answers for the predictor {} of a DSPy module, whose final output was graded."


def report(
    program: Annotated[Path, typer.Argument(metavar="PROGRAM", help="A program file, or a saved module.")],
    path: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Where to put the page. Default: beside the program."),
    ] = None,
    predictor: Annotated[
        str | None, typer.Option(metavar="PATH", help="Of a saved module. Default: the last compiled one.")
    ] = None,
    show: Open = False,
    as_json: Json = False,
) -> None:
    """Find a program's HTML report, or build one from the program file. Calls no model.

    Example: manyways report program.json --open
    """
    from manyways.evals.report.file import beside, is_full_report, place_for_brief, write_page
    from manyways.evals.report.page import report_page
    from manyways.programs.file import read_programs

    programs = read_programs(program)
    if predictor is not None and predictor not in programs:
        raise InputError(f"The compiled predictors of {program} are: {', '.join(programs) or 'none'}.")
    if predictor is None and len(programs) > 1:
        logger.warning("This module has compiled %s. Choose one with --predictor.", " and ".join(programs))
    name = list(programs)[-1] if predictor is None else predictor
    spec, notes = programs[name], [_BRIEF, *([_OF_MODULE.format(name)] if name else [])]
    written = spec.to_json().encode(errors="backslashreplace") if name else program.read_bytes()
    full = next((page for page in (path, beside(program)) if page and is_full_report(page, written)), None)
    target = path or full or place_for_brief(program)
    if full != target:
        check_outputs(target, inputs=[program])
    if full is None:
        write_page(report_page(spec=spec, notes=notes, brief=True), target)
        logger.warning("The full report is not beside the program, but its MLflow run has it. %s", _BRIEF)
    elif full != target:
        write_page(full.read_text(encoding="utf-8", errors="replace"), target)
    if as_json:
        print_json({"report": str(target), "full": full is not None})
    else:
        out.print(f"Report: {target}", soft_wrap=True)
    if show:
        open_in_browser(target)
