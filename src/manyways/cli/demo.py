"""`manyways demo`: a whole compile with both papers, sized for the embedded model on two cores."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.compile import compile_json, optimizer_for
from manyways.cli.console import Json, err, out, print_json
from manyways.cli.groups import with_groups
from manyways.cli.model_options import ModelFlags
from manyways.cli.use import print_prediction

if TYPE_CHECKING:
    from manyways.optimizers.fitting.results import Fit
    from manyways.programs.ways.base import Way

_QUESTIONS = Path(__file__).with_name("demo.jsonl")  # model-written for this project
_DEFINITION = "Solve the word problem. Write out the sums, in under 40 words."  # two cores write slowly
_NEW_QUESTION = "A jug holds 2 litres. After 5 cups of 150 ml are poured, how many ml are left?"
# The least that shows two format-set sizes at two refine depths. Samples and a judge would double the wait.
_SETTINGS = {"formats": 2, "max_depth": 1, "samples": 0, "judge": False, "check_share": 6 / 16}


@with_groups
def demo(
    models: ModelFlags,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The program file.")] = Path(
        "manyways-demo/program.json"
    ),
    as_json: Json = False,
) -> None:
    """Compile a small task with both papers' methods on the embedded model. Needs no key.

    The first run downloads 6.2 GB.
    """
    from manyways.api.compiling import run
    from manyways.api.destination import check_output
    from manyways.api.loading import open_program
    from manyways.api.preparing import prepare
    from manyways.api.summary import print_compiled
    from manyways.optimizers.pipeline import Listener
    from manyways.optimizers.presets import AUTO, Preset
    from manyways.optimizers.proposers.plain import ChainOfThoughtWays

    check_output(path)
    optimizer = optimizer_for(models, task=_DEFINITION, settings=_SETTINGS, out=path, yes=True)
    # The task itself asks for brevity, so a direct answer and terse notes would add nothing.
    preset = Preset("auto", [[ChainOfThoughtWays()], *AUTO.rounds[1:]])
    listener = Listener() if as_json else Listener(on_proposed=_print_written, on_fit=_print_grid)
    with optimizer.open_roles() as roles:
        pipeline = prepare(optimizer, roles, _QUESTIONS, preset=preset)
        dev, test = len(pipeline.split.dev), len(pipeline.split.test)
        err.print(f"Compiling on {dev} dev questions, with {test} more kept for the test.")
        compiled = run(optimizer, pipeline, listener=listener)
        if not as_json:
            print_compiled(out, compiled, grid=False)
        if compiled.error:
            raise compiled.error
        prediction = open_program(compiled.spec, roles)(_NEW_QUESTION)
    if as_json:
        print_json({**compile_json(compiled), "question": _NEW_QUESTION, "answer": prediction.answer})
        return
    out.print(f"\nA new question: {_NEW_QUESTION}")
    print_prediction(prediction)
    if compiled.tracked:
        # The README runs it from a virtual environment that is not on the PATH.
        as_typed = f"{sys.executable} -m manyways" if sys.argv[0].endswith(".py") else sys.argv[0]
        command = "manyways" if shutil.which("manyways") else as_typed
        out.print(f"\nTo open the run in MLflow: {command} ui", soft_wrap=True)
    out.print(
        f"\nThese {dev + test} questions show the steps, and are too few to prove anything. "
        "For evidence, compile on 50 to 500 of your own: manyways compile questions.csv",
        soft_wrap=True,
    )


def _print_written(ways: Sequence["Way"]) -> None:
    """Print the formats or the plans among a proposer's ways."""
    from manyways.programs.ways.prompt import Prompt

    prompts = [way for way in ways if isinstance(way, Prompt)]
    if formats := [way for way in prompts if way.name == way.format]:
        out.print("\nFormat-Adapter's formats, and the instruction for each")
        for way in formats:
            out.print(f"  {way.name} ({way.category}): {way.instruction}", soft_wrap=True)
    for way in prompts:
        if way.plan:
            out.print(f"\nAuto-Evolve's plan {'after' if way.depth else 'before'} REFINE (depth {way.depth})")
            for step, text in way.plan.items():
                out.print(f"  {step}: {text}", soft_wrap=True)


def _print_grid(found: "Fit") -> None:
    from manyways.evals.report.tables import grid_table

    if found.grid:
        out.print()
        out.print(grid_table(found.grid, "accuracy"), "")
