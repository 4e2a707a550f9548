"""The base class of `FormatAdapter` and `AutoEvolve`: their teacher, and their use as DSPy modules."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import dspy

from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Question, Task
from manyways.models.engine import Engine
from manyways.programs.file import STAND_IN
from manyways.programs.lm.predict import Predicted, predict
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.options import WayOptions
from manyways.programs.policies.base import Decision
from manyways.programs.policies.vote import Vote
from manyways.programs.program import Program
from manyways.programs.task.inputs import example_text, from_arguments
from manyways.programs.task.outputs import prediction
from manyways.programs.task.signature import task_from
from manyways.programs.teaching import vetting
from manyways.programs.ways.base import Way
from manyways.signatures.answer import brief_task_text, task_text

logger = logging.getLogger(__name__)

T = TypeVar("T")
Config = Mapping[str, Any] | None

EXAMPLES_SHOWN = 2
_SECOND_TRY_TEMPERATURE = 0.7


class PaperMethod(dspy.Module):
    """The base of `FormatAdapter` and `AutoEvolve`. Their docstrings describe the arguments.

    A compile passes its `Roles` as `model`, and its settings as `options`.
    """

    name: ClassVar[str]

    def __init__(
        self,
        task: Any,
        model: ModelChoice = None,
        options: WayOptions | None = None,
        *,
        answer_type: AnswerType | None = None,
        teacher: ModelChoice = None,
        judge: ModelChoice = None,
        config: str | Path | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        if options and settings:
            raise InputError(f"Give `options` or keywords such as `{next(iter(settings))}`, not both.")
        if not isinstance(model, Roles):
            if not (model or teacher or dspy.settings.lm):  # it may yet be set, by `dspy.context`
                settings.setdefault("prompts", "paper")
            config = config or os.environ.get("MANYWAYS_CONFIG")
            engine = Engine(config=Path(config) if config else None)
            model = Roles(engine, model, teacher, judge)
        self.roles: Roles = model
        self.task = task if isinstance(task, Task) else task_from(task, answer_type)
        self.options = (options or WayOptions.parse(settings)).resolved(self.roles)
        self.prompts = self.options.prompt_set
        self.examples: list[Question] = []
        self.program: Program | None = None
        self.notes: list[str] = []
        self._descriptions: dict[str, str | None] = {}

    async def build(self, questions: Sequence[Question]) -> Program:
        """Run the method's once-per-task steps, and return its program."""
        raise NotImplementedError

    def compile(self, questions: Iterable[str | Mapping[str, Any] | dspy.Example]) -> Program:
        """Build the method's program from bare questions. Unlike this module, it can be saved.

        A question is a text, or a row that has the task's inputs. Any answer in a row is ignored.
        """
        given = [self._question_in(each) for each in questions]
        if not given:
            raise InputError("There are no questions to compile on. Give at least one.")
        return self.roles.engine.run(self.build(given))

    async def aforward(self, *text: str, **inputs: Any) -> dspy.Prediction:
        # Through the class, since DSPy warns of a `forward` that is reached but by calling the module.
        return await asyncio.to_thread(type(self).forward, self, *text, **inputs)

    def close(self) -> None:
        """Free the connections and any embedded model at once. A dropped module frees them too."""
        self.roles.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def question(self, *text: str, **inputs: Any) -> Question:
        """Check a call's arguments. The first question asked becomes the teacher's example."""
        question = from_arguments(self.task, text, inputs)
        self.examples = self.examples or [question]
        return question

    def prediction(self, decision: Decision) -> dspy.Prediction:
        """Return a decision's prediction, with outputs of the classes that the signature declares."""
        return prediction(self.task, decision, labelled=False)

    async def describe(self, examples: Sequence[Question]) -> str:
        """Return the task as the teacher is told it. A small teacher first describes it from the examples."""
        if not self.prompts.describe_task:
            return task_text(self.task)
        shown = examples[:EXAMPLES_SHOWN]
        if (text := example_text(self.task, shown)) not in self._descriptions:
            self._descriptions[text] = await self.write(
                self.prompts.describe_task.predictor(),
                lambda written: vetting.sound_description(written.outputs.description, self.task, shown),
                task=brief_task_text(self.task),
                example_questions=text,
            )
        return "\n".join(filter(None, [brief_task_text(self.task), self._descriptions[text]]))

    async def ask(self, step: dspy.Predict, config: Config = None, /, **inputs: Any) -> Predicted:
        """Have the teacher answer one step."""
        return await predict(step, inputs, self.roles, "teacher", **(config or {}))

    async def write(
        self, step: dspy.Predict, read: Callable[[Predicted], T], config: Config = None, **inputs: Any
    ) -> T | None:
        """Return what `read` makes of a step's reply, or None if it rejects it.

        A weak teacher is told the reason and asked once more, by sampling, as it would else repeat itself.
        """
        for _ in range(self.prompts.tries):
            try:
                return read(await self.ask(step, config, **inputs))
            except vetting.Rejected as reason:
                inputs["rejection"] = str(reason)
                config = {**(config or {}), "temperature": _SECOND_TRY_TEMPERATURE}
        return None

    def note_stand_in(self, lack: str) -> None:
        """Say now, and in the program's notes, what the teacher did not write and what stands in for it."""
        if (note := f"{STAND_IN} {lack}") not in self.notes:
            logger.warning("%s", note)
            self.notes.append(note)

    def voting(self, ways: Sequence[Way], voters: Sequence[str] = (), *, labelled: bool = False) -> Program:
        """Return the program in which `voters`, or all ways, vote. It runs on any LM that `set_lm` gave."""
        lm = self.predictors()[0].lm
        roles = replace(self.roles, solver=lm) if lm else self.roles
        policy = Vote(ways=tuple(voters)) if voters else None
        return Program.voting(
            self.name,
            self.task,
            ways,
            roles,
            self.options,
            policy=policy,
            labelled=labelled,
            notes=self.notes,
        )

    def _question_in(self, row: str | Mapping[str, Any] | dspy.Example) -> Question:
        if isinstance(row, str):
            return from_arguments(self.task, [row], {})
        names = (*self.task.input_fields, "context", "choices")
        return from_arguments(self.task, [], {name: row.get(name) for name in names})
