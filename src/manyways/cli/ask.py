"""`manyways ask`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.groups import with_groups
from manyways.cli.model_options import ModelFlags, PointFlags, pairs
from manyways.core.display import money
from manyways.core.text import counted
from manyways.core.usage import fallback_note

if TYPE_CHECKING:
    import dspy

ProgramFile = Annotated[Path, typer.Argument(metavar="PROGRAM", help="A file that compile wrote.")]


@with_groups
def ask(
    program: ProgramFile,
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    point: PointFlags,
    models: ModelFlags,
    context: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Text to read before the question.")
    ] = None,
    choice: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="An option. Repeat it for each.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="NAME=TEXT", help="Another of the program's inputs."),
    ] = None,
    show_reasoning: Annotated[bool, typer.Option("--reasoning", help="Show the winning reply.")] = False,
    as_json: Json = False,
) -> None:
    """Answer one question, and show the votes.

    Example: manyways ask program.json "How many legs do 7 spiders have?"
    """
    import dspy

    from manyways.api.loading import open_program
    from manyways.cli.programs import read_program, spent_json
    from manyways.programs.task import outputs
    from manyways.programs.task.inputs import from_arguments

    spec = read_program(program, point)
    with models.roles() as roles:
        given = {"context": context, "choices": choice, **pairs(inputs, "--input")}
        opened = open_program(spec, roles)
        decision = roles.engine.run(opened.solve(from_arguments(opened.task, [question], given)))
    if as_json:
        answered = outputs.prediction(opened.task, decision, labelled=opened.labelled)
        spent = "manyways_spent" if "spent" in answered else "spent"
        print_json({**answered.toDict(), spent: spent_json(roles.engine.spent)})
        return
    prediction = dspy.Prediction(outputs.report(opened.task, decision, labelled=opened.labelled))
    if show_reasoning:
        out.print(prediction.reasoning, end="\n\n")
    print_prediction(prediction)
    if note := fallback_note(decision.responses.usage):
        out.print(note, soft_wrap=True)


def print_prediction(prediction: "dspy.Prediction") -> None:
    usage = prediction.usage
    calls = counted(usage["calls"], "call")
    fitted = prediction.confidence is not None
    confidence = f"Confidence {prediction.confidence:.0%}, agreement" if fitted else "Agreement"
    out.print(f"Answer: {_shown(prediction.answer)}", style="bold")
    out.print(
        f"{confidence} {prediction.agreement:.0%}, "
        f"{calls}, {usage['tokens']:,} tokens, cost {money(usage['cost'])}"
    )
    if prediction.answer is None and prediction.best_guess is not None:
        out.print(f"Best guess: {_shown(prediction.best_guess)}")
    if fitted and (by_field := prediction.get("field_confidence")):
        out.print("By field: " + ", ".join(f"{name} {each:.0%}" for name, each in by_field.items()))
    for way, answer in prediction.votes.items():
        out.print(f"  {way}: {'(abstained)' if answer is None else answer}")


def _shown(answer: object) -> str:
    """Write an answer as text, and a record as JSON."""
    if isinstance(answer, dict):
        return json.dumps(answer, ensure_ascii=False, default=str)
    return "(none)" if answer is None else str(answer)
