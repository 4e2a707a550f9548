"""`manyways.Optimizer`: every option of a compile, as a DSPy optimizer. `pipeline.py` has the steps."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import dspy
from dspy.teleprompt import Teleprompter

from manyways.core.settings import check_keywords
from manyways.core.task import AnswerType
from manyways.core.usage import Caps
from manyways.data.options import DataOptions, LabelsOption, data_options
from manyways.models.opening import open_engine
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

T = TypeVar("T")

_ALSO_SETTINGS = ("trials", "embedder", "target_accuracy", "target_precision", "max_cost_per_question")


def _suggesting_keywords(cls: type[T]) -> type[T]:
    """Make a dataclass refuse a keyword that it does not have, and name the nearest one that it has."""
    known, store = [each.name for each in fields(cls)], cls.__init__  # type: ignore[arg-type]

    @functools.wraps(store)
    def checked(self: T, *args: Any, **options: Any) -> None:
        check_keywords(options, known)
        store(self, *args, **options)

    cls.__init__ = checked  # type: ignore[assignment,method-assign]
    return cls


@_suggesting_keywords
@dataclass(eq=False, repr=False)
class Optimizer(Teleprompter):
    """Finds the program that gets the most of your examples right for the money.

    It proposes ways to answer (prompts in several formats, evolved plans, other models and your own modules),
    races them on the dev questions, searches with Optuna for the best policy over them, and tests the result.

    Args:
        metric: "accuracy", "macro-f1", "f1", or `metric(example, prediction)` with a score from 0 to 1.
        method: "auto", "format-adapter", "auto-evolve", "classifier", "nearest-demos", or a baseline
            such as "cot".
        prompt: The prompt that you run now: a file, its text or chat messages. It is raced, and is the
            first baseline.
        ways: Your own DSPy modules by name. They are raced, and are baselines. One that makes no call is
            free. A program file holds their names and state, so pass them to `manyways.load` too.
        formats: Your own formats, in place of generated ones.
        trials: How many Optuna trials to run. They make no model call.
        sampler: The Optuna sampler that runs after the known good points. The default is NSGA-II.
        settings: What the command line takes with `--set`.
        task: What is asked, in a sentence.
        predictor: The path of the predictor to compile in a module. The default is the last that it calls.
        start_from: A program to refit on these rows and their classes. Its ways and targets are kept.
        reference: A trusted model to agree with, in place of labels.
        unlabelled: Further questions with no answers, in any form that examples take. The best paid way
            answers each once, and the classifier learns from that.
        embedder: The embedding model of the classifier and of nearest demos: an alias from `config`, a
            LiteLLM model string, or "none". The default is MiniLM, which runs locally.
        target_accuracy: Give the cheapest program that reaches this.
        target_precision: Abstain so that this share of the answers given is right.
        max_cost_per_question: Give the best program within this many dollars a question.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. The default is the model of
            the module that you give, else DSPy's current LM, else the embedded model.
        teacher: The model that writes formats and plans. It defaults to `model`.
        judge: The model that scores answers. It defaults to `model`.
        config: The path of a LiteLLM config file.
        concurrency: How many calls may be in flight.
        seed: Seeds the split, the samples and the search.
        max_calls: With `max_total_tokens` and `max_cost`, the budget for the compile's new spending. It does
            not hold for the program that is returned.
        yes: At an interactive prompt, do not ask before spending more than $5 with no budget.
        store: Whether to keep replies, and to answer repeated requests from them.
        out: Where to write the program file. Its report is written beside it.
        track: Whether to log the compile to MLflow.
        progress: Whether to show progress and the closing tables, on standard error.
        answer_type: How answers are read and compared, such as "number" or "label". It is inferred.
        labels: The classes: a file, a list, or a mapping of names to descriptions. For a record, a mapping of
            fields to any of those. "none" allows any value. They are inferred where new values have stopped
            appearing.
        locale: How numbers and dates are written, such as "de_DE". It is inferred where the answers show it.
        question_column: The column of the question. `answer_column`, `context_column`, `choices_column` and
            `id_column` name the others, and several answer columns make a record. All are inferred.
        limit: Read only the first so many examples.
        data_dir: A folder of downloaded benchmarks. `hub_config` and `split` choose a part of a data set.
        sheet: The sheet of a workbook. `encoding` and `separator` describe a text file.

    Example:
        >>> optimizer = manyways.Optimizer(metric=my_metric, ways={"rule": MyRule()}, max_cost=5)
        >>> program = optimizer.compile(dspy.Predict("question -> answer"), trainset=trainset)
    """

    metric: Callable[[Any, Any], Any] | str | None = None
    _: KW_ONLY
    method: str = "auto"
    prompt: str | Path | Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None
    ways: Mapping[str, dspy.Module] | None = None
    formats: Sequence[str] | None = None
    trials: int | None = None
    sampler: "BaseSampler | None" = None
    settings: Mapping[str, object] | None = None
    task: str | None = None
    predictor: str | None = None
    start_from: Program | str | Path | None = None
    reference: ModelChoice = None
    unlabelled: Any = None
    embedder: str | None = None

    target_accuracy: float | None = None
    target_precision: float | None = None
    max_cost_per_question: float | None = None

    model: ModelChoice = None
    teacher: ModelChoice = None
    judge: ModelChoice = None
    config: str | Path | None = None
    concurrency: int | None = None
    seed: int = 0
    max_calls: int | None = None
    max_total_tokens: int | None = None
    max_cost: float | None = None
    yes: bool = False
    store: bool = True

    out: str | Path | None = None
    track: bool = True
    progress: bool = True

    answer_type: AnswerType | None = None
    labels: LabelsOption = None
    locale: str | None = None
    question_column: str | None = None
    answer_column: str | Sequence[str] | None = None
    context_column: str | Sequence[str] | None = None
    choices_column: str | Sequence[str] | None = None
    id_column: str | None = None
    limit: int | None = None
    data_dir: str | Path | None = None
    hub_config: str | None = None
    split: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def compile(self, student: Any, *, trainset: Any, valset: Any = None, teacher: ModelChoice = None) -> Any:
        """Compile a signature or a module, or refit a program.

        Args:
            student: A signature, a predictor, a module, one of our programs, or None to go by the examples.
            trainset: Dicts, (question, answer) pairs, `dspy.Example`s, a DataFrame, a path or a benchmark.
            valset: The test set. Without one, a share of `trainset` is set aside. It never steers the search.
            teacher: The model that writes formats and plans.

        Returns:
            A program. A module with a `forward` of its own comes back as a copy, with one predictor compiled.

        Raises:
            CapReached: If the budget ran out. Its `program` is the best that was found, already tested.
            GateFailed: If a target cannot be promised, or the test refutes it.
        """
        # Reading a user's objects and writing the report rest on this package, so they are imported late.
        from manyways.api.compiling import compile_student

        optimizer = replace(self, teacher=teacher or self.teacher)
        if isinstance(student, Program):  # it already holds this optimizer's task
            optimizer, student = replace(optimizer, start_from=student, task=None), None
        return compile_student(optimizer, student, trainset, valset)

    def all_settings(self) -> dict[str, object]:
        """Return `settings`, with those that were given by a keyword of their own."""
        keywords = {name: getattr(self, name) for name in _ALSO_SETTINGS}
        keywords["metric"] = self.metric if isinstance(self.metric, str) else None
        keywords["seed"] = self.seed
        given = {name: value for name, value in keywords.items() if value is not None}
        return given | dict(self.settings or {})

    def data_options(self) -> DataOptions:
        """Return the options that say how to read the examples."""
        names = inspect.signature(data_options).parameters.keys() & vars(self).keys()
        return data_options(**{name: getattr(self, name) for name in names})

    @contextmanager
    def open_roles(self) -> Iterator[Roles]:
        """Yield the chosen models, on an engine that holds the budget and lives as long as the block."""
        budget = Caps(self.max_calls, self.max_total_tokens, self.max_cost)
        with open_engine(self.config, self.concurrency, budget, self.store, self.seed) as engine:
            for chosen in filter(None, (self.model, self.teacher, self.judge)):
                engine.model(chosen)  # so that a mistyped name fails now
            yield Roles(engine, self.model, self.teacher, self.judge)
