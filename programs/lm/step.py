"""One signature, answered by one call through the engine."""

import contextvars
import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

import dspy

from manyways.core.cells import Cell
from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Question
from manyways.core.usage import Usage
from manyways.models.engine import Model
from manyways.programs import adapter
from manyways.programs.lm.roles import Role, Roles
from manyways.programs.task.inputs import check_is_text
from manyways.signatures.prompt_sets import Prompt

logger = logging.getLogger(__name__)

_OPTIONS = {field.name for field in dataclasses.fields(ChatRequest)} - {"messages"}


class StepPrediction(dspy.Prediction):
    """A step's outputs. The reply behind them is no field, so that it never gets into a demo."""

    model_reply: Reply = Reply("", Usage(), "")


class Step(dspy.Predict):
    """A `dspy.Predict` whose calls go through the engine. Optimizers can set its instruction and its demos.

    Args:
        named: A model that this step uses in place of the solver.
        standing: Inputs that are the same in every call.
        gold_field: The field of a demo that holds a bare gold answer.
        embedded_max_tokens: A lower reply cap for an embedded model, which is slow and rambles. Other
            models keep their own cap, since they may think before a short reply.
        config: Fields of `ChatRequest`, or DSPy's `rollout_id`. A call overrides them with its `config`.
    """

    def __init__(
        self,
        signature: Any,
        roles: Roles,
        role: Role = "solver",
        *,
        named: str | None = None,
        standing: Mapping[str, str] | None = None,
        gold_field: str = "answer",
        embedded_max_tokens: int | None = None,
        **config: Any,
    ) -> None:
        super().__init__(signature, **{"temperature": 0.0, **config})
        self.roles, self.role, self.named = roles, role, named
        self.standing = dict(standing or {})
        self.gold_field = gold_field
        self.embedded_max_tokens = embedded_max_tokens

    @staticmethod
    def of(prompt: Prompt, roles: Roles, role: Role, **options: Any) -> "Step":
        """Return the step for one prompt of a prompt set."""
        step = Step(prompt.signature, roles, role, embedded_max_tokens=prompt.embedded_max_tokens, **options)
        step.demos = [prompt.demo] if prompt.demo else []
        return step

    def model(self) -> Model:
        return self.roles.model(self.role, named=self.named, lm=self.lm)

    def request(self, inputs: Mapping[str, Any], config: Mapping[str, Any] | None = None) -> ChatRequest:
        check_is_text(inputs)
        messages = adapter.render(
            self.signature, inputs, standing=self.standing, demos=self.demos, gold_field=self.gold_field
        )
        options = {"json_schema": adapter.json_schema(self.signature), **self.config, **(config or {})}
        if (rollout_id := options.pop("rollout_id", None)) is not None:
            options["sample"] = options.get("sample", 0) + rollout_id
        if unknown := options.keys() - _OPTIONS:
            raise InputError(f"A step has no option {unknown.pop()!r}. It has {', '.join(sorted(_OPTIONS))}.")
        if self.embedded_max_tokens and self.model().embedded:
            options["max_tokens"] = self.embedded_max_tokens
        return ChatRequest(messages, **options)

    def report(self, reply: Reply, cell: Cell, way: str, question: Question) -> None:
        """Tell the engine whether a reply gave an answer, so that it can stop a job whose replies do not."""
        readable = cell.key is not None
        self.roles.engine.note_answer(self.model(), reply, readable=readable, way=way, question=question.text)

    def forward(self, **inputs: Any) -> StepPrediction:
        return self.roles.engine.run(self.aforward(**inputs))

    async def aforward(self, config: Mapping[str, Any] | None = None, **inputs: Any) -> StepPrediction:
        """Return the signature's outputs, each None if it cannot be read."""
        try:
            reply = await self.roles.complete(self.model(), self.request(inputs, config))
        except CallFailed as error:
            if self.role != "teacher":
                raise
            # Whatever a teacher fails to write has a built-in stand-in.
            logger.warning("A call to the teacher failed: %s", error)
            reply = Reply("", Usage(), self.model().name)
        prediction = StepPrediction(**adapter.parse(self.signature, reply.text))
        prediction.model_reply = reply
        trace, most = dspy.settings.trace, dspy.settings.max_trace_size
        # DSPy's process-wide trace, which no optimizer reads, would keep a dropped program alive.
        process_wide = contextvars.Context().run(getattr, dspy.settings, "trace")
        if trace is not None and trace is not process_wide and most > 0:
            trace.append((self, inputs, prediction))  # optimizers find their demos here
            del trace[:-most]
        return prediction
