"""Running one step: a plain `dspy.Predict`, under our adapter, on the model of a role."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dspy

from manyways.core.chat import ChatRequest, Message, Reply
from manyways.core.errors import CallFailed
from manyways.core.usage import Usage
from manyways.models.engine import Model
from manyways.programs.adapter import ADAPTER
from manyways.programs.lm.roles import Role, Roles

logger = logging.getLogger(__name__)


class Predicted(NamedTuple):
    """A step's outputs, and the reply that they were read from."""

    outputs: dspy.Prediction
    """Each is None if it could not be read."""
    reply: Reply
    """It is kept out of `outputs`, because DSPy's optimizers turn those into demos."""
    model: Model


class StepLM(dspy.BaseLM):
    """The LM of one step's call. It sends the request through the engine, and keeps the reply."""

    reply: Reply

    def __init__(self, roles: Roles, role: Role, resolved: Model, demo_turns: Sequence[Message]) -> None:
        super().__init__(resolved.name, cache=False)
        self.roles, self.role, self.resolved = roles, role, resolved
        self.demo_turns = demo_turns

    async def complete(self, request: ChatRequest) -> Reply:
        try:
            self.reply = await self.roles.complete(self.resolved, request)
        except CallFailed as error:
            if self.role != "teacher":
                raise
            # Whatever a teacher fails to write has a built-in replacement.
            logger.warning("A call to the teacher failed: %s", error)
            self.reply = Reply("", Usage(), self.resolved.name)
        return self.reply


async def predict(
    predictor: dspy.Predict,
    inputs: Mapping[str, Any],
    roles: Roles,
    role: Role = "solver",
    *,
    model: str | None = None,
    demo_turns: Sequence[Message] = (),
    **config: Any,
) -> Predicted:
    """Call a predictor through the engine.

    Args:
        inputs: Those that the signature does not declare are left out, since a compact prompt takes fewer
            than the paper's. DSPy's `demos` and `signature` may be among them.
        model: The name of a model to use in place of the role's own.
        demo_turns: The user's training rows as demos. They bypass the predictor, so no trace holds them.
        config: Options for this call, on top of the predictor's.

    Raises:
        CallFailed: If a solver or a judge cannot answer this request. A teacher gives an empty reply.
    """
    lm = StepLM(roles, role, roles.model(role, named=model, lm=predictor.lm), demo_turns)
    known = {"demos", "signature", *inputs.get("signature", predictor.signature).input_fields}
    with dspy.context(adapter=ADAPTER):
        outputs = await predictor.acall(lm=lm, config=config, **{k: inputs[k] for k in inputs if k in known})
    return Predicted(outputs, lm.reply, lm.resolved)
