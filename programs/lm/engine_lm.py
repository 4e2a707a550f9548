"""The engine as a `dspy.LM`, so that any predictor's calls are stored, capped and counted."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import dspy
from dspy import lm15

from manyways.core.chat import ChatRequest, Message
from manyways.core.dspy_internals import lm_state
from manyways.core.errors import InputError
from manyways.models.opening import default_engine
from manyways.programs.lm.roles import ModelChoice, Roles, is_redirected


class EngineLM(dspy.BaseLM):
    """Sends text requests to the solver of `roles`.

    It answers calls itself, since DSPy would turn a custom engine's `CapReached` into an error of its own.
    """

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        super().__init__("manyways", cache=False)

    def __call__(self, prompt: Any = None, *, rollout_id: Any = None, **options: Any) -> Any:
        return self.roles.engine.run(self.acall(prompt, rollout_id=rollout_id, **options))

    async def acall(self, prompt: Any = None, *, rollout_id: Any = None, **_: Any) -> Any:
        """Answer a request with a response, or a bare text with a list of one text, as DSPy's LMs do."""
        bare = isinstance(prompt, str)
        request = ChatRequest((Message("user", prompt),)) if bare else _chat_request(prompt)
        if rollout_id is None:
            rollout_id = self.kwargs.get("rollout_id")  # `dspy.BestOfN` sets it on a copy of the LM
        if rollout_id is not None:
            request = replace(request, sample=zlib.crc32(repr(rollout_id).encode()))
        reply = await self.roles.complete(self.roles.model(), request)
        if bare:
            return [reply.text]
        return lm15.Response(
            id=None,
            model=reply.model,
            message=lm15.Message.assistant(reply.text),
            finish_reason="length" if reply.truncated else "stop",
            usage=lm15.Usage(
                input_tokens=reply.usage.prompt_tokens, output_tokens=reply.usage.completion_tokens
            ),
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def dump_state(self) -> dict[str, Any]:
        """Return the model's name, and no endpoint or key."""
        model = self.roles.model()
        return lm_state(model=model.name, redirected=is_redirected(model))

    @classmethod
    def load_state(cls, state: Mapping[str, Any]) -> Self:
        """Run on DSPy's current LM, else on the saved model, as a loaded program does."""
        name = state.get("model")
        return cls(
            Roles(default_engine(), default=name, redirected=(str(name),) * bool(state.get("redirected")))
        )


class CurrentLM(EngineLM):
    """DSPy's current LM while a module runs. A program that meets it runs on `stands_for`, or on its own."""

    def __init__(self, roles: Roles, stands_for: ModelChoice) -> None:
        super().__init__(roles)
        self.stands_for = stands_for


def is_text(request: Any) -> bool:
    """Return whether a request has no media, native tools or stop sequences."""
    parts = (part for message in request.messages for part in message.parts)
    return not (request.tools or request.config.stop) and all(isinstance(p, lm15.TextPart) for p in parts)


def _chat_request(request: Any) -> ChatRequest:
    config = request.config
    if not is_text(request):
        raise InputError(
            "A predictor of this module sends media, native tools or stop sequences, and a compile takes "
            "text alone. Compile the answering predictor by itself, on the inputs that it gets."
        )
    system = request.system if isinstance(request.system, str) else _text(request.system or ())
    messages = [Message("system", system)] if system else []
    messages += [Message(_ROLES.get(each.role, "system"), _text(each.parts)) for each in request.messages]
    return ChatRequest(tuple(messages), config.max_tokens, config.temperature, config.top_p)


_ROLES: dict[str, Any] = {"user": "user", "assistant": "assistant"}


def _text(parts: Any) -> str:
    return "".join(part.text for part in parts)
