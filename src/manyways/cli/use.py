"""The commands that answer questions with a program: `ask` and `run`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.job import JobFlags, spent_json
from manyways.cli.model_options import ModelFlags, PointFlags, pairs
from manyways.core.display import interval, money
from manyways.core.errors import ModelError
from manyways.core.text import counted
from manyways.core.usage import Usage, fallback_note, restated_note

if TYPE_CHECKING:
    import dspy

    from manyways.programs.file import ProgramSpec

ProgramFile = Annotated[Path, typer.Argument(metavar="PROGRAM", help="A file that compile wrote.")]
RayAddress = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster: auto, or HOST:PORT."),
]


def read_program(path: Path, flags: PointFlags) -> "ProgramSpec":
    from manyways.api.loading import adjusted
    from manyways.programs.file import read_spec

    return adjusted(read_spec(path), flags.point, flags.max_tokens_per_question, flags.min_confidence)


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
    usage = decision.responses.usage
    for note in filter(None, (fallback_note(usage), restated_note(usage))):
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
        fields = (f"{name} {each:.0%}" for name, each in by_field.items() if "[" not in name)  # not each item
        out.print("By field: " + ", ".join(fields))
    for way, answer in prediction.votes.items():
        out.print(f"  {way}: {'(abstained)' if answer is None else answer}")


def _shown(answer: object) -> str:
    """Write an answer as text, and a record as JSON."""
    if isinstance(answer, dict):
        return json.dumps(answer, ensure_ascii=False, default=str)
    return "(none)" if answer is None else str(answer)


@with_groups
def run(
    program: ProgramFile,
    source: Source,
    path: Annotated[
        Path,
        typer.Option("--out", metavar="FILE", help="A .csv, .tsv, .json, .jsonl, .parquet or .xlsx file."),
    ],
    point: PointFlags,
    data: DataFlags,
    models: ModelFlags,
    job: JobFlags,
    with_reasoning: Annotated[bool, typer.Option("--reasoning", help="Add each winning reply.")] = False,
    ray: RayAddress = None,
) -> None:
    """Answer every question of a file, keeping its columns and its order.

    Example: manyways run program.json new.csv --out answered.csv
    """
    from manyways.api.loading import open_program
    from manyways.api.running import answer_file
    from manyways.api.tasks import adopted
    from manyways.data.answering import check_table, open_questions
    from manyways.data.label_lists import label_files
    from manyways.optimizers.estimate import Estimator
    from manyways.programs.failures import Failures

    options = data.options(models.seed)
    spec = adopted(read_program(program, point), options)
    rows = open_questions(source, options.for_task(spec.task), input_fields=spec.task.input_fields)
    check_table(path, rows.header, inputs=[program, models.config, *label_files(options.labels)])
    with models.roles() as roles:
        opened = open_program(spec, roles)
        estimator = Estimator(spec.task, opened.roles)
        if not job.may_start(lambda: estimator.program(spec, (r.question for r in rows)), roles.engine.caps):
            return
        statuses = answer_file(opened, rows, path, reasoning=with_reasoning, ray=ray)
    counts = {status: statuses[status] for status in ("answered", "abstained", "failed")}
    figures = {"questions": rows.count, **counts, "fallbacks": statuses["fallbacks"], "out": str(path)}
    tallied = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    replies = Usage(statuses["replies"], fallbacks=statuses["fallbacks"], restated=statuses["restated"])
    note = " ".join(filter(None, (fallback_note(replies), restated_note(replies))))
    figures["restated"] = replies.restated
    figures["no_call"] = free = statuses["no_call"]
    settled = f" Settled with no call: {free:,} ({free / rows.count:.0%})." if free else ""
    if free and spec.evidence and (tested := spec.evidence.methods[0].no_call):
        settled += (
            f" In its test, such answers scored {tested.value:.0%} on {counted(tested.n, 'question')} "
            f"(95% interval {interval(tested)})."
        )
    job.print(figures, [f"Wrote {path}: {tallied}.{settled}", note], roles.engine.spent)
    if (failures := Failures(rows.count, statuses["failed"])).failed:
        raise ModelError(f"{failures}, and {path} holds no answer to them. The notices above say why.")
