"""`manyways.compile`, and the same in the form of a DSPy optimizer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dspy
from dspy.teleprompt import Teleprompter
from rich.console import Console

from manyways.api import tasks
from manyways.api.job import CompileJob
from manyways.api.loading import open_engine, open_program
from manyways.api.metric import Metric
from manyways.core.task import AnswerType
from manyways.core.usage import Caps
from manyways.data.loading import DataOptions
from manyways.programs.asking.roles import ModelChoice, Roles
from manyways.programs.program import Program
from manyways.programs.spec import ProgramSpec, read_spec


def compile(
    examples: Any,
    *,
    test: Any = None,
    task: str | None = None,
    answer_type: AnswerType | None = None,
    signature: Any = None,
    metric: Metric | None = None,
    method: str = "auto",
    formats: Sequence[str] | None = None,
    trials: int | None = None,
    settings: Mapping[str, object] | None = None,
    start_from: Program | str | Path | None = None,
    model: ModelChoice = None,
    teacher: ModelChoice = None,
    judge: ModelChoice = None,
    config: str | Path | None = None,
    concurrency: int | None = None,
    seed: int = 0,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    max_cost: float | None = None,
    store: bool = True,
    out: str | Path | None = None,
    track: bool = True,
    progress: bool = True,
) -> Program:
    """Compile the program that gets the most of these examples right per token.

    Args:
        examples: Dicts, (question, answer) pairs, `dspy.Example`s, a DataFrame, a path or a benchmark's name.
        test: Unseen questions for the check. Without them, a share of the examples is set aside.
        task: What is asked, in a sentence.
        signature: Your own DSPy signature, with any input fields and one output.
        metric: `metric(example, prediction)`, in place of comparing answers. True, or at least 0.5, is right.
        formats: Your own formats, in place of generated ones.
        settings: What the command line takes with `--set`.
        start_from: A program whose formats and plans are kept, so that only the policy is fitted.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. The default is the model of
            the module that you give, else DSPy's current LM, else the embedded model. `teacher` writes
            formats and plans, and `judge` scores answers.
        max_calls: This cap and the next two hold for the compile, not for the program that it returns.
        out: Where to write the program file.
        track: Whether to log the search to MLflow.
        progress: Whether to show progress and the closing table, on standard error.

    Raises:
        CapReached: After writing to `out` the best program that the paid replies support.
    """
    earlier = _earlier(start_from)
    model = model or _own_model(start_from or signature)
    if isinstance(start_from, Program):
        config, judge = config or start_from.roles.engine.config, judge or start_from.roles.judge
    with open_engine(config, concurrency, Caps(max_calls, max_total_tokens, max_cost), store, seed) as engine:
        job = CompileJob.prepare(
            examples,
            Roles(engine, model, teacher, judge),
            DataOptions(answer_type=answer_type, seed=seed),
            test=test,
            definition=task,
            signature=None if signature is None else tasks.signature_of(signature),
            metric=metric,
            method=method,
            formats=formats,
            trials=trials,
            settings=settings,
            start_from=earlier,
        )
        finished = job.run(out=Path(out) if out else None, track=track, progress=progress)
    if progress:
        finished.print(Console(stderr=True, markup=False, highlight=False))
    finished.raise_if_stopped()
    spec = finished.compiled.spec
    engine = open_engine(config, concurrency, Caps(), store, seed)
    return open_program(spec, Roles(engine, model, judge=judge))


class Optimizer(Teleprompter):
    """`Optimizer(metric=...).compile(student, trainset=...)`, with any other option of `manyways.compile`."""

    def __init__(self, metric: Metric | None = None, **options: Any) -> None:
        super().__init__()
        self.metric, self.options = metric, options

    def compile(
        self, student: Any, *, trainset: Any, valset: Any = None, teacher: ModelChoice = None
    ) -> Program:
        """Compile a signature or a module with one predictor, or refit one of our programs.

        `valset` holds the unseen questions of the check, and `teacher` is a model.
        """
        refit = {"start_from": student, "task": None}  # the program already holds this optimizer's task
        given = refit if isinstance(student, Program) else {"signature": student}
        if teacher is not None:
            given["teacher"] = teacher
        return compile(trainset, test=valset, metric=self.metric, **{**self.options, **given})


def _earlier(start_from: Program | str | Path | None) -> ProgramSpec | None:
    if isinstance(start_from, str | Path):
        return read_spec(Path(start_from))
    return None if start_from is None else start_from.spec


def _own_model(student: Any) -> ModelChoice:
    """Return the model that a module was opened with, or that `set_lm` gave it."""
    if isinstance(student, Program) and student.roles.solver:
        return student.roles.solver
    predictors = student.predictors() if isinstance(student, dspy.Module) else []
    return predictors[0].lm if predictors else None
