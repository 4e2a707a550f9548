"""One signature, answered by one call through the engine."""

import logging
from collections.abc import Mapping
from typing import Any

import dspy

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import CallFailed
from manyways.core.usage import Usage
from manyways.models.engine import Model
from manyways.programs.asking import adapter
from manyways.programs.asking.roles import Role, Roles

logger = logging.getLogger(__name__)


class Step(dspy.Predict):
    """A `dspy.Predict` in all that optimizers touch: its instruction, its demos and its trace.

    Args:
        named: A model that this step uses in place of the solver.
        standing: Inputs that are the same in every call.
        embedded_max_tokens: A lower reply cap for the embedded model, which is slow and rambles. Other
            models keep their own cap, since they may think before a short reply.
        sampling: Fields of `ChatRequest`. A call overrides them with `config`.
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
        **sampling: Any,
    ) -> None:
        super().__init__(signature, **{"temperature": 0.0, **sampling})
        self.roles, self.role, self.named = roles, role, named
        self.standing = dict(standing or {})
        self.gold_field = gold_field
        self.embedded_max_tokens = embedded_max_tokens

    def model(self) -> Model:
        return self.roles.model(self.role, named=self.named, lm=self.lm)

    def request(self, inputs: Mapping[str, Any], config: Mapping[str, Any] | None = None) -> ChatRequest:
        messages = adapter.render(
            self.signature, inputs, standing=self.standing, demos=self.demos, gold_field=self.gold_field
        )
        options = {**self.config, **(config or {})}
        if self.embedded_max_tokens and self.model().embedded:
            options["max_tokens"] = self.embedded_max_tokens
        return ChatRequest(messages, json_schema=adapter.json_schema(self.signature), **options)

    async def aforward(self, config: Mapping[str, Any] | None = None, **inputs: Any) -> dspy.Prediction:
        """The signature's output. `reply_of` gives the reply behind it."""
        try:
            reply = await self.roles.engine.complete(self.model(), self.request(inputs, config))
        except CallFailed as error:
            if self.role != "teacher":
                raise
            # Whatever a teacher fails to write has a built-in stand-in.
            logger.warning("A call to the teacher failed: %s", error)
            reply = Reply("", Usage(), self.model().name)
        self.roles.on_reply()
        outputs = adapter.parse(self.signature, reply.text)
        prediction = self._forward_postprocess([outputs], self.signature, inputs)
        prediction._reply = reply  # beside the fields, so that it is not copied into demos
        return prediction

    def forward(self, **inputs: Any) -> dspy.Prediction:
        return self.roles.engine.run(self.aforward(**inputs))


def reply_of(prediction: dspy.Prediction) -> Reply:
    reply: Reply = prediction._reply
    return reply
