"""`manyways eval`."""

import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.cli.console import Json, out, print_json
from manyways.cli.data_options import DataFlags, Source
from manyways.cli.groups import with_groups
from manyways.cli.model_options import Definition, DryRun, ModelFlags, PointFlags, Settings, pairs
from manyways.cli.run import RayAddress
from manyways.core.counts import counted
from manyways.core.errors import InputError, ModelError

if TYPE_CHECKING:
    from manyways.evals.evaluate import Evaluation

logger = logging.getLogger(__name__)


@with_groups
def evaluate(
    program: Annotated[
        str, typer.Argument(metavar="PROGRAM", help="A program file, or a method such as cot.")
    ],
    source: Source,
    point: PointFlags,
    data: DataFlags,
    models: ModelFlags,
    definition: Definition = None,
    settings: Settings = None,
    ray: RayAddress = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Measure a program's or a method's accuracy and tokens.

    Example: manyways eval program.json test.csv
    """
    from manyways.api import summary
    from manyways.api.progress import Stages
    from manyways.api.tasks import task_of
    from manyways.cli.subject import Subject, show_forecast, spent_json
    from manyways.evals.cluster.driver import connected, spread
    from manyways.evals.evaluate import evaluate as measure

    subject = Subject.find(program, point, pairs(settings))
    if subject.spec and definition:
        raise InputError("A program file keeps the task that it was compiled for. Drop --task.")
    dataset = subject.load(source, data.options(models.seed))
    task = subject.spec.task if subject.spec else task_of(dataset, definition)
    questions = [example.question for example in dataset.examples]

    with models.roles() as chosen:
        roles = chosen.running(subject.spec)
        if dry_run:
            return show_forecast(subject.workloads(questions), task, questions, roles, as_json=as_json)
        with Stages(roles.engine) as stages, ExitStack() as cluster:
            if ray is not None:  # before a method pays to write its ways
                cluster.enter_context(connected(ray, roles))
            roles.on_reply = stages.advance
            stages.start(f"Running {program} on {counted(len(questions), 'question')}")
            reasoner = subject.open(task, roles, questions)
            if ray is not None:
                reasoner = cluster.enter_context(spread(reasoner, subject.name, subject.options))
            result = roles.engine.run(measure(reasoner, dataset.examples))
    _warn(result)
    if as_json:
        return print_json({**evaluation_json(result), "spent": spent_json(roles.engine.spent)})
    header = ("Method", "Accuracy", "95% interval", "Tokens", "Calls", "No answer", "Failed")
    means = (f"{result.tokens_per_question:,.0f}", f"{result.calls_per_question:.1f}")
    row = (
        program,
        *summary.accuracy_cells(result.accuracy),
        *means,
        str(result.abstained),
        str(result.failed),
    )
    out.print(
        summary.table(
            f"On {counted(len(questions), 'question')}, with {task.answer_type} answers", header, [row]
        )
    )
    return out.print(summary.spending(roles.engine.spent))


def evaluation_json(result: "Evaluation") -> dict[str, Any]:
    return {
        "accuracy": result.accuracy.value,
        "interval": [result.accuracy.low, result.accuracy.high],
        "oracle": result.oracle.value,
        "questions": len(result.outcomes),
        "failed": result.failed,
        "abstained": result.abstained,
        "replies": result.replies,
        "calls_per_question": result.calls_per_question,
        "tokens_per_question": result.tokens_per_question,
    }


def _warn(result: "Evaluation") -> None:
    from manyways.programs.asking.reasoner import TRUNCATION_ADVICE

    if not result.scored:
        cause = next(iter(result.outcomes[0].decision.seen.cells.values())).text
        raise ModelError(f"Every question failed, so there is no accuracy to report. {cause}")
    if truncated := result.replies["truncated"]:
        logger.warning("%d of %d replies %s", truncated, result.replies.total(), TRUNCATION_ADVICE)
