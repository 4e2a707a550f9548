"""`manyways.compile`, and the same in the form of a DSPy optimizer."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dspy
from dspy.teleprompt import Teleprompter

from manyways.api.job import CompileJob, check_output, given_settings, signature_of
from manyways.api.loading import open_program
from manyways.api.metric import Metric
from manyways.api.modules.compiling import ModuleCompile
from manyways.core.display import PlainConsole
from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Task
from manyways.core.usage import Caps
from manyways.data.options import data_options
from manyways.models.opening import open_engine
from manyways.optimizers.compiler import Compiler
from manyways.programs.file import ProgramSpec, read_spec
from manyways.programs.lm.capture import captured
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program


def compile(
    examples: Any,
    *,
    test: Any = None,
    task: str | None = None,
    answer_type: AnswerType | None = None,
    signature: Any = None,
    predictor: str | None = None,
    metric: Metric | str | None = None,
    reference: ModelChoice = None,
    target_accuracy: float | None = None,
    target_precision: float | None = None,
    max_cost_per_question: float | None = None,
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
    yes: bool = False,
    store: bool = True,
    out: str | Path | None = None,
    track: bool = True,
    progress: bool = True,
    **data: Any,
) -> Any:
    """Compile the program that gets the most of these examples right for the money.

    Args:
        examples: Dicts, (question, answer) pairs, `dspy.Example`s, a DataFrame, a path or a benchmark's name.
        test: Unseen questions for the check. Without them, a share of the examples is set aside.
        task: What is asked, in a sentence.
        signature: Your own DSPy signature or module. A module with a `forward` of its own comes back as a
            copy, with its answering predictor compiled. Anything else gives a program.
        predictor: The path of that predictor in the module. The default is the last that `forward` calls.
        metric: "accuracy", "macro-f1", "f1", or `metric(example, prediction)` with a score from 0 to 1.
        reference: A trusted model to agree with, in place of labels.
        target_accuracy: Give the cheapest program that reaches this.
        target_precision: Abstain so that this share of the answers given is right.
        max_cost_per_question: Give the best program within this many dollars a question.
        formats: Your own formats, in place of generated ones.
        settings: What the command line takes with `--set`.
        start_from: A program whose formats and plans are kept, so that only the policy is fitted. So are its
            targets, except those given anew.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. The default is the model of
            the module that you give, else DSPy's current LM, else the embedded model. `teacher` writes
            formats and plans, and `judge` scores answers.
        max_calls: This cap and the next two hold for the compile, not for the program that it returns.
        yes: At an interactive prompt, do not ask before spending more than $5 with no cap. A script is never
            asked.
        out: Where to write the program file.
        track: Whether to log the search to MLflow.
        progress: Whether to show progress and the closing table, on standard error.
        data: How to read the examples: the data flags of the command line, such as `answer_column`.

    Raises:
        CapReached: After writing the best program that the paid replies support: to `out`, or beside it if
            a program is there already.
        GateFailed: If a target cannot be promised, or the check refutes it. The program goes beside `out`.
    """
    earlier = _earlier(start_from)
    module = signature if _has_own_forward(signature) else None
    if predictor and module is None:
        raise InputError("`predictor` names a part of a module that has a `forward` of its own. Drop it.")
    model = model or _own_model(start_from or signature, predictor)
    if isinstance(start_from, Program):
        config, judge = config or start_from.roles.engine.config, judge or start_from.roles.judge
    options = data_options(answer_type=answer_type, seed=seed, **data)
    settings = given_settings(
        settings,
        trials=trials,
        metric=metric if isinstance(metric, str) else None,
        target_accuracy=target_accuracy,
        target_precision=target_precision,
        max_cost_per_question=max_cost_per_question,
    )
    choices: dict[str, Any] = {
        "method": method,
        "formats": formats,
        "settings": settings,
        "start_from": earlier,
    }
    own_metric, path = None if isinstance(metric, str) else metric, Path(out) if out else None

    with open_engine(config, concurrency, Caps(max_calls, max_total_tokens, max_cost), store, seed) as engine:
        inputs = [examples, test, engine.config]
        check_output(path, inputs)
        roles, traced = Roles(engine, model, teacher, judge), None
        own_metric = captured(own_metric, roles) if own_metric else None
        if module is not None:
            if reference or earlier or data:
                raise InputError("A module takes no reference, start_from or data option.")
            # Running the module costs calls, so its options are checked first.
            kind: AnswerType = "yes_no" if settings.get("metric") == "macro-f1" else "text"
            targets = Compiler.configure(Task("", kind), roles, **choices).settings.targets
            judged_by = own_metric or str(settings.get("metric", "accuracy"))
            traced = ModuleCompile(module, roles, examples, test, judged_by, predictor, gated=targets.is_gate)
            examples, test, signature = traced.examples, traced.test, traced.predictor
            if judged_by != "macro-f1":  # which is no mean of grades, and so is taken from the labels
                own_metric = traced.grade
                settings.pop("metric", None)
        declared = signature_of(signature) or getattr(start_from, "declared", None)
        job = CompileJob.prepare(
            examples,
            roles,
            options,
            test=test,
            definition=task,
            student=signature,
            declared=declared,
            metric=own_metric,
            reference=reference,
            spending=traced.spending if traced else None,
            **choices,
        )
        if traced:
            job.compiler.notes += traced.notes
        is_script = not hasattr(sys, "ps1")
        finished = job.run(
            out=path, track=track, progress=progress, yes=yes or is_script, inputs=[*inputs, start_from]
        )
    if progress:
        finished.print(PlainConsole(stderr=True))
    finished.raise_if_incomplete()
    engine = open_engine(config, concurrency, Caps(), store, seed)
    program = open_program(finished.compiled.spec, Roles(engine, model, judge=judge), declared)
    return traced.compiled(program) if traced else program


class Optimizer(Teleprompter):
    """`Optimizer(metric=...).compile(student, trainset=...)`, with any other option of `manyways.compile`."""

    def __init__(self, metric: Metric | str | None = None, **options: Any) -> None:
        super().__init__()
        self.metric, self.options = metric, options

    def compile(self, student: Any, *, trainset: Any, valset: Any = None, teacher: ModelChoice = None) -> Any:
        """Compile a signature or a module, or refit one of our programs.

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


def _has_own_forward(student: Any) -> bool:
    """Return whether a student is more than its signature, so that it must be run to be compiled."""
    plain = type(student) in (dspy.Predict, dspy.ChainOfThought)
    return isinstance(student, dspy.Module) and not plain


def _own_model(student: Any, named: str | None) -> ModelChoice:
    """Return the model that a module was opened with, or that `set_lm` gave its answering predictor."""
    if isinstance(student, Program) and student.roles.solver:
        return student.roles.solver
    predictors = student.named_predictors() if isinstance(student, dspy.Module) else []
    lms = [each.lm for name, each in predictors if name.startswith(named or "")]
    return lms[-1] if lms and not isinstance(lms[-1], EngineLM) else None
