"""What lets each paper's method be used alone, as an ordinary DSPy module."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import dspy

from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Question, Task
from manyways.models.engine import Engine
from manyways.programs.asking.outputs import prediction
from manyways.programs.asking.questions import from_arguments
from manyways.programs.asking.roles import ModelChoice, Roles
from manyways.programs.asking.tasks import as_declared, signature_in, task_from
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.way import Way, WayOptions


class PaperMethod(dspy.Module):
    """The base of `FormatAdapter` and `AutoEvolve`.

    Args:
        task: A sentence that says what to do, or a DSPy signature.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. Without one, each call takes
            DSPy's current LM. A compile passes its `Roles`.
        options: The settings as one object, in place of keywords.
        answer_type: How answers are read and compared. It follows a signature's output, and is else "text".
        teacher: The model that writes formats and plans. It defaults to `model`, as does `judge`.
        settings: Any field of `WayOptions`, such as `formats`, `max_depth` or `prompts`.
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
        if not isinstance(model, Roles):
            config = config or os.environ.get("MANYWAYS_CONFIG")
            model = Roles(Engine(config=Path(config) if config else None), model, teacher, judge)
        self.roles: Roles = model
        self.task = task if isinstance(task, Task) else task_from(task, answer_type)
        self.declared = signature_in(task)
        self.options = (options or WayOptions.parse(settings)).resolved(self.roles)
        self.prompts = self.options.prompt_set
        self.examples: list[Question] = []
        self.program: Program | None = None

    async def build(self, questions: Sequence[Question]) -> Program:
        raise NotImplementedError

    def compile(self, questions: Iterable[str | Mapping[str, Any] | dspy.Example]) -> Program:
        """Run the method's once-per-task steps on these questions, and return a program that can be saved.

        A question is a text, or a row that has the task's inputs. Any answer in a row is ignored.
        """
        given = [self._question_in(each) for each in questions]
        if not given:
            raise InputError("There are no questions to compile on. Give at least one.")
        return self.roles.engine.run(self.build(given))

    async def aforward(self, *text: str, **inputs: Any) -> dspy.Prediction:
        return await asyncio.to_thread(self.forward, *text, **inputs)

    def question(self, *text: str, **inputs: Any) -> Question:
        """Check a call's arguments. The first question asked becomes the teacher's example."""
        question = from_arguments(self.task, text, inputs)
        self.examples = self.examples or [question]
        return question

    def prediction(self, decision: Decision) -> dspy.Prediction:
        found = prediction(self.task, decision, labelled=False)
        return found.copy(**as_declared(self.declared, found)) if self.declared else found

    def voting(self, ways: Sequence[Way]) -> Program:
        return Program.voting(self.name, self.task, ways, self.roles, self.options, labelled=False)

    def _question_in(self, row: str | Mapping[str, Any] | dspy.Example) -> Question:
        if isinstance(row, str):
            return from_arguments(self.task, [row], {})
        names = (*self.task.input_fields, "context", "choices")
        return from_arguments(self.task, [], {name: row.get(name) for name in names})
