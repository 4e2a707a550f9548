"""`manyways demo`: a whole compile, sized for the embedded model on two cores."""

from pathlib import Path
from typing import Annotated

import typer

from manyways.cli.ask import print_prediction
from manyways.cli.compile import compile_json
from manyways.cli.console import Json, err, out, print_json
from manyways.cli.groups import with_groups
from manyways.cli.model_options import ModelFlags

_QUESTIONS = Path(__file__).with_name("demo.jsonl")  # model-written for this project
# Each question quotes its ticket, since a small model replies to a bare one as if it were the shop.
_DEFINITION = "Route a ticket of an online shop."
_NEW_QUESTION = 'Which team handles "My parcel is late."?'
# A teacher's formats and plans would double the wait, so the ways are the plain ones.
_SETTINGS = {"formats": 0, "chains": 0, "samples": 0, "judge": False, "check_share": 1 / 3}


@with_groups
def demo(
    models: ModelFlags,
    path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The program file.")] = Path(
        "manyways-demo/program.json"
    ),
    as_json: Json = False,
) -> None:
    """Compile a small task on the embedded model, then answer a new question. Needs no key.

    The first run downloads 6.2 GB.
    """
    from manyways.api.job import CompileJob
    from manyways.api.loading import open_program
    from manyways.data.options import DataOptions
    from manyways.programs.spec import read_spec

    with models.roles() as roles:
        job = CompileJob.prepare(_QUESTIONS, roles, DataOptions(), definition=_DEFINITION, settings=_SETTINGS)
        dev, unseen = len(job.split.dev), len(job.split.unseen)
        err.print(f"Compiling on {dev} tickets, with {unseen} more kept unseen.")
        finished = job.run(out=path, track=True, progress=True)
        if not as_json:
            finished.print(out)
        finished.raise_if_incomplete()
        prediction = open_program(read_spec(path), roles)(_NEW_QUESTION)
    if as_json:
        print_json({**compile_json(finished), "question": _NEW_QUESTION, "answer": prediction.answer})
        return
    out.print(f"\nA new question: {_NEW_QUESTION}")
    print_prediction(prediction)
    out.print(
        f"\nThese {dev + unseen} questions show the steps, and are too few to prove anything. "
        "For evidence, compile on 50 to 500 of your own: manyways compile questions.csv",
        soft_wrap=True,
    )
