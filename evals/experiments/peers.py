"""The peers: DSPy's own optimizers as baselines, each with the budget that the compile of `auto` spent.

They tune the instruction and demos of our chain-of-thought program, so their replies are requested and read
exactly as every other method's are.
"""

import contextlib
import io
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import dspy

from manyways.core.errors import ManywaysError
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Meter, Usage
from manyways.evals.metrics import gold_grader
from manyways.models.dispatch.background import in_thread
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import ProgramSpec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.predict import predict
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.task.inputs import prompt_inputs
from manyways.programs.ways.prompt import chain_of_thought

logger = logging.getLogger(__name__)

_PRESETS = ((2_500, "light"), (8_000, "medium"))
"""MIPROv2's presets, each with about as many plain calls as its trials cost. Above these it is `heavy`."""
_MAX_VALIDATION_QUESTIONS = 50
_ROLLOUTS_PER_CALL = 2
"""Ends a GEPA run whose rollouts all repeat earlier ones, and so spend nothing."""
_MAX_EMPTY_REPLIES = 5
"""Ends a GEPA run whose teacher fails so often in a row, since the budget counts no failed call."""


class PeerRun(dspy.utils.BaseCallback):
    """One optimizer's examples, metric and budget.

    DSPy's optimizers have no budget in money, and score an error as a wrong answer. So once the budget is
    spent or a call raises, every further rollout scores 0 with no call, and the best candidate so far wins.
    """

    def __init__(
        self, task: Task, roles: Roles, settings: CompileSettings, dev: Sequence[Example], budget: Usage
    ) -> None:
        self.task, self.settings, self.budget = task, settings, budget
        self._meter = Meter() if roles.meter is None else roles.meter
        # The optimizers set DSPy's current LM, which must not become the solver.
        solver = roles.solver or dspy.settings.lm or roles.model().name
        self.roles = replace(roles, solver=solver, meter=self._meter)
        self.stopped = False
        self.teacher_wrote: list[bool] = []
        """For each request to the teacher, whether the reply held anything."""
        self.error: ManywaysError | None = None
        self._examples = {self._key(prompt_inputs(task, each.question)): each for each in dev}
        self.trainset = [
            dspy.Example({**prompt_inputs(task, each.question), task.output_field: each.answer}).with_inputs(
                *task.input_fields
            )
            for each in self._examples.values()
        ]

    def is_over(self, *_: object) -> bool:
        """Stop the run if its budget is spent. It is checked between evaluations, to be repeatable."""
        spent, budget = self._meter.total, self.budget
        if budget.cost and spent.cost is not None:
            self.stopped |= spent.cost >= budget.cost
        else:
            self.stopped |= spent.tokens >= budget.tokens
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
        except ManywaysError as error:
            self.stopped, self.error = True, self.error or error
            return None

    def grade(self, example: dspy.Example, prediction: dspy.Prediction, trace: Any = None) -> float:
        grader = gold_grader(self.task, self._examples[self._key(example)], self.settings.metric)
        return grader(prediction.cell) if prediction.cell else 0.0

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


def _miprov2(student: Program, run: PeerRun, lm: Any) -> Program:
    optimizer = dspy.MIPROv2(
        run.grade,
        prompt_model=lm,
        task_model=lm,
        auto=next((name for calls, name in _PRESETS if run.budget.calls <= calls), "heavy"),
        num_threads=run.roles.engine.concurrency,
        seed=run.settings.seed,
        metric_threshold=1,  # or a partly right reply would become a demo
    )
    # The program is one predictor, so there is no code worth describing.
    tuned: Program = optimizer.compile(student, trainset=run.trainset, program_aware_proposer=False)
    return tuned


def _gepa(student: Program, run: PeerRun, lm: Any) -> Program:
    from dspy.teleprompt.gepa import InstructionProposer

    optimizer = dspy.GEPA(
        run.feedback,
        max_metric_calls=_ROLLOUTS_PER_CALL * run.budget.calls,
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
        with dspy.context(lm=lm, adapter=TeacherAdapter(run), callbacks=[run], trace=[]):
            return {"miprov2": _miprov2, "gepa": _gepa}[name](student, run, lm).spec

    try:
        with _quiet():
            tuned = await in_thread(optimize)
    except Exception:
        if not run.error:  # or else the optimizer failed only for want of the replies that this error stopped
            raise
    finally:
        was_stopped, run.stopped = run.stopped, True
    if run.error:
        raise run.error
    notes = []
    if tuned.ways == plain.ways:
        cause = "it found nothing better" + " within what auto spent" * was_stopped
        cause = "its teacher wrote nothing" if run.teacher_fails() else cause
        notes.append(f"{name} kept plain chain of thought, because {cause}.")
    if (empty := run.teacher_wrote.count(False)) and not (notes and run.teacher_fails()):
        notes.append(
            f"The teacher wrote nothing for {empty} of the {len(run.teacher_wrote)} requests of {name}, "
            "which had less to choose from."
        )
    for note in notes:
        logger.warning("%s", note)
    return Program(tuned.model_copy(update={"notes": tuple(notes)}), run.roles)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide the optimizers' logs and what they print, which would break `--json`."""
    theirs = logging.getLogger("dspy")
    level = theirs.level
    theirs.setLevel(logging.CRITICAL)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        theirs.setLevel(level)
