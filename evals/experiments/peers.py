"""The peers: DSPy's own optimizers as baselines, each with the same budget as the compile of `auto`.

They tune the instruction and demos of our chain-of-thought program, so their replies are requested and read
exactly as every other method's are.
"""

import contextlib
import io
import logging
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import dspy
from pydantic import JsonValue

from manyways.core.task import Example, Question, Task
from manyways.core.usage import Meter, Usage
from manyways.evals.metrics import gold_grader
from manyways.evals.table import Graders
from manyways.models.dispatch.background import in_thread
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import ProgramSpec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.predict import predict
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.task.written import written_answer
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)

_MAX_VALIDATION_QUESTIONS = 50
"""The most that every candidate is validated on. With more, MIPROv2 tries minibatches first."""
_FULL_EVALUATIONS, _MIN_VALIDATION_QUESTIONS = 30, 20
"""MIPROv2 validates on as many questions as the budget could ask 30 times."""
_MAX_CANDIDATES, _MINIBATCH = 40, 35
_MIN_TOKENS_TO_SUMMARIZE = 200_000
"""MIPROv2's summary of the data takes an estimated 40,000 tokens, which a smaller budget needs for trials."""
_PRICED_QUESTIONS = 5
_ROLLOUTS_PER_CALL = 20
"""More than the budget can pay for, so that it is the budget that ends a run."""
_MAX_IDLE_EVALUATIONS = 100
"""Ends a run whose evaluations all repeat earlier ones, and so spend nothing."""
_MAX_EMPTY_REPLIES = 5
"""Ends a GEPA run whose teacher fails so often in a row, since the budget counts no failed call."""


def labelled_demo(task: Task, question: Question, answer: str | None) -> dict[str, JsonValue]:
    """Return a row as a demo. A label is a past turn, as in DSPy. Other answers would teach not to reason."""
    demo: dict[str, JsonValue] = {**prompt_inputs(task, question), task.output_field: answer}
    if answer and task.answer_type == "label":
        demo["worked_answer"] = written_answer(task, question, answer, as_json=False)
    return demo


class _Over(BaseException):
    """Ends MIPROv2's trials from a callback, which is not allowed to raise an `Exception`."""


class PeerRun(dspy.utils.BaseCallback):
    """One optimizer's examples, metric and budget.

    DSPy's optimizers have no budget in money, and score an error as a wrong answer. So once the budget is
    spent or a call raises, no further call is made, and the best candidate so far wins.
    """

    def __init__(
        self,
        task: Task,
        roles: Roles,
        settings: CompileSettings,
        dev: Sequence[Example],
        budget: Usage,
        graders: Graders | None = None,
    ) -> None:
        self.task, self.settings, self.budget = task, settings, budget
        self._graders, self._grading = graders, threading.Lock()
        self._idle, self._calls = 0, 0
        self._meter = Meter() if roles.meter is None else roles.meter
        # The optimizers set DSPy's current LM, which must not become the solver.
        solver = roles.solver or dspy.settings.lm or roles.model().name
        self.roles = replace(roles, solver=solver, meter=self._meter)
        self.stopped = False
        self.teacher_wrote: list[bool] = []
        """For each request to the teacher, whether the reply held anything."""
        self.error: Exception | None = None
        self._examples = {self._key(prompt_inputs(task, each.question)): each for each in dev}
        self.trainset = [
            dspy.Example(labelled_demo(task, each.question, each.answer)).with_inputs(*task.input_fields)
            for each in self._examples.values()
        ]

    @property
    def share_spent(self) -> float:
        spent, budget = self._meter.total, self.budget
        if budget.cost and spent.cost is not None:
            return spent.cost / budget.cost
        return spent.tokens / budget.tokens if budget.tokens else 1.0

    def is_over(self, *_: object) -> bool:
        """Stop the run if its budget is spent. It is checked between evaluations, to be repeatable."""
        calls = self._meter.total.calls
        self._idle, self._calls = (self._idle + 1) * (calls == self._calls), calls
        self.stopped |= self.share_spent >= 1 or self._idle > _MAX_IDLE_EVALUATIONS
        return self.stopped

    def teacher_fails(self, *_: object) -> bool:
        return self.teacher_wrote[-_MAX_EMPTY_REPLIES:].count(False) == _MAX_EMPTY_REPLIES

    def on_evaluate_start(self, call_id: str, instance: Any, inputs: dict[str, Any]) -> None:
        self.is_over()

    def question(self, inputs: Mapping[str, Any]) -> Question:
        return self._examples[self._key(inputs)].question

    def call(self, work: Callable[[], Any]) -> Any:
        """Return what `work` does, or None if the run has stopped. An error stops it, and is kept."""
        try:
            return None if self.stopped else work()
        except Exception as error:
            self.stopped, self.error = True, self.error or error
            return None

    def grade(self, example: dspy.Example, prediction: dspy.Prediction, trace: Any = None) -> float:
        self.stopped |= trace is not None and self.share_spent >= 1  # bootstrapping runs no evaluation
        task, gold = self.task, self._examples[self._key(example)]
        grader = self._graders(task, gold) if self._graders else gold_grader(task, gold, self.settings.metric)
        with self._grading:  # a user's metric may not be thread-safe
            return (prediction.cell and self.call(lambda: grader(prediction.cell))) or 0.0

    def feedback(self, example: dspy.Example, prediction: dspy.Prediction, *_: Any) -> dspy.Prediction:
        """Return the grade with the right answer in words, which GEPA reflects on."""
        score = self.grade(example, prediction)
        outcome = "right" if score >= 1 else "not right" if prediction.cell else "missing or cut off"
        text = f"The answer was {outcome}. The right answer is {example[self.task.output_field]}."
        return dspy.Prediction(score=score, feedback=text)

    def _key(self, inputs: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(inputs[name] for name in self.task.input_fields)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class _Student(Program):
    """Chain of thought under the run's budget. It returns its whole reply, for the run to grade."""

    run: PeerRun

    def forward(self, *question: str, **inputs: Any) -> dspy.Prediction:
        decision = self.run.call(lambda: self.roles.engine.run(self.solve(self.run.question(inputs))))
        return dspy.Prediction(cell=decision and decision.cell)


class TeacherAdapter(dspy.Adapter):
    """Sends an optimizer's own prompts to the teacher, in plain words that a small model can follow too."""

    def __init__(self, run: PeerRun) -> None:
        super().__init__()
        self._run = run

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: Any, inputs: dict[str, Any]
    ) -> list[dict[str, Any]]:
        given = {**lm.kwargs, **lm_kwargs}
        sampling = {
            name: given[name] for name in ("temperature", "rollout_id") if given.get(name) is not None
        }
        step, roles = dspy.Predict(signature, **{"temperature": 0.0, **sampling}), self._run.roles
        with dspy.context(trace=None):
            reply = self._run.call(lambda: roles.engine.run(predict(step, inputs, roles, "teacher")))
        outputs = {name: (reply and reply.outputs.get(name)) or "" for name in signature.output_fields}
        self._run.teacher_wrote.append(any(outputs.values()))
        if outputs.get("proposed_instruction") == "":  # MIPROv2 would try a placeholder that lacks the task
            outputs["proposed_instruction"] = chain_of_thought(self._run.task).instruction
        return [outputs]


class _BestCandidate(dspy.utils.BaseCallback):
    """Ends MIPROv2 when the run is over. It keeps the best on the whole validation set, as MIPROv2 does."""

    def __init__(self, run: PeerRun, student: Program, questions: int) -> None:
        self._run, self._questions = run, questions
        self.best, self._candidate, self._score = student, student, -1.0

    def on_evaluate_start(self, call_id: str, instance: Any, inputs: dict[str, Any]) -> None:
        if self._run.stopped:
            raise _Over
        self._candidate = inputs["program"]

    def on_evaluate_end(self, call_id: str, outputs: Any, exception: BaseException | None = None) -> None:
        if outputs and len(outputs.results) == self._questions and outputs.score > self._score:
            self.best, self._score = self._candidate, outputs.score


def _calls_bought(student: Program, run: PeerRun) -> int:
    """Return how many calls of the untuned prompt the budget buys, by questions that are validated anyway."""
    priced = [student(**row.inputs()) for row in run.trainset[:_PRICED_QUESTIONS]]
    return math.ceil(len(priced) / max(run.share_spent, 1e-6))


def _miprov2(student: Program, run: PeerRun, lm: Any) -> Program:
    """Size the search by the budget, since a preset would end after a fixed number of trials."""
    calls, rows = _calls_bought(student, run), run.trainset
    cut = min(4 * len(rows) // 5, max(calls // _FULL_EVALUATIONS, _MIN_VALIDATION_QUESTIONS)) or 1
    # Instructions times sets of demos give twice the trials that fit. Writing more would use up the budget.
    candidates = math.ceil(math.sqrt(2 * calls / min(cut, _MINIBATCH)))
    optimizer = dspy.MIPROv2(
        run.grade,
        prompt_model=lm,
        task_model=lm,
        auto=None,
        num_candidates=min(max(candidates, 3), _MAX_CANDIDATES),
        num_threads=run.roles.engine.concurrency,
        seed=run.settings.seed,
        metric_threshold=1,  # or a partly right reply would become a demo
    )
    kept = _BestCandidate(run, student, cut)
    with dspy.context(callbacks=[run, kept]):
        try:
            optimizer.compile(
                student,
                trainset=rows[cut:],
                valset=rows[:cut],
                num_trials=_ROLLOUTS_PER_CALL * calls,
                minibatch=cut > _MAX_VALIDATION_QUESTIONS,
                minibatch_size=_MINIBATCH,
                program_aware_proposer=False,  # the program is one predictor, with no code worth describing
                data_aware_proposer=run.budget.tokens >= _MIN_TOKENS_TO_SUMMARIZE,
            )
        except _Over:
            pass
        except ValueError as error:
            if "No valid program" not in str(error):  # else it has tried them all
                raise
    return kept.best


def _gepa(student: Program, run: PeerRun, lm: Any) -> Program:
    from dspy.teleprompt.gepa import InstructionProposer

    optimizer = dspy.GEPA(
        run.feedback,
        max_metric_calls=_ROLLOUTS_PER_CALL * _calls_bought(student, run),
        reflection_lm=lm,
        instruction_proposer=InstructionProposer(adapter=TeacherAdapter(run)),
        num_threads=run.roles.engine.concurrency,
        seed=run.settings.seed,
        gepa_kwargs={"stop_callbacks": [run.is_over, run.teacher_fails]},
    )
    cut = min(len(run.trainset) // 2, _MAX_VALIDATION_QUESTIONS)
    tuned: Program = optimizer.compile(student, trainset=run.trainset[cut:], valset=run.trainset[:cut])
    return tuned


async def run_peer(name: str, run: PeerRun, training_set: TrainingSet) -> Program:
    """Run the optimizer called `name`. Await one at a time, since each redirects standard output.

    Args:
        training_set: Gives chain of thought its shortlists, where the labels are too many to list.
    """
    student = _Student.voting(name, run.task, [chain_of_thought(run.task)], run.roles, run.settings)
    student.become(student.spec.learning_from(training_set), run.roles)
    student.run, plain = run, student.spec

    def optimize() -> ProgramSpec:
        # `TeacherAdapter` makes the calls, so this LM only carries the sampling that the optimizers set.
        lm = dspy.BaseLM("manyways", temperature=1.0)
        with _no_logs(), dspy.context(lm=lm, adapter=TeacherAdapter(run), callbacks=[run], trace=[]):
            return {"miprov2": _miprov2, "gepa": _gepa}[name](student, run, lm).spec

    try:
        with contextlib.redirect_stdout(io.StringIO()):  # what they print would break `--json`
            tuned = await in_thread(optimize)
    except Exception:
        if not run.error:  # or else the optimizer failed only for want of the replies that this error stopped
            raise
    finally:
        run.stopped = True
    if run.error:
        raise run.error
    notes = []
    if tuned.ways == plain.ways:
        cause = "it found nothing better within its budget"
        cause = "its teacher wrote nothing" if run.teacher_fails() else cause
        notes.append(f"{name} kept plain chain of thought, because {cause}.")
    if run.share_spent < 1 and not run.teacher_fails():
        notes.append(f"{name} had nothing new to try after {run.share_spent:.0%} of its budget.")
    if (empty := run.teacher_wrote.count(False)) and not (notes and run.teacher_fails()):
        notes.append(
            f"The teacher wrote nothing for {empty} of the {len(run.teacher_wrote)} requests of {name}, "
            "which had less to choose from."
        )
    for note in notes:
        logger.warning("%s", note)
    return Program(tuned.model_copy(update={"notes": tuple(notes)}), run.roles)


@contextlib.contextmanager
def _no_logs() -> Iterator[None]:
    """Hide DSPy's logs. Enter it on the optimizer's thread, which runs on for a moment after Ctrl-C."""
    theirs = logging.getLogger("dspy")
    level = theirs.level
    theirs.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        theirs.setLevel(level)
