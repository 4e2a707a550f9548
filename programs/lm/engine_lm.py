"""The engine as a `dspy.LM`, so that any predictor's calls are stored, counted and kept within the budget."""

import dataclasses
import uuid
import zlib
from collections.abc import Mapping
from typing import Any, Self

import dspy
from dspy import lm15

from manyways.core.chat import ChatRequest, Message, Reply
from manyways.core.errors import InputError
from manyways.core.patches import CLIENT_KEYS, build_request, lm_state
from manyways.models.opening import default_engine
from manyways.models.options import check_options
from manyways.programs.lm.roles import ModelChoice, Roles, is_redirected

_ROLES: dict[str, Any] = {"user": "user", "assistant": "assistant"}


class EngineLM(dspy.BaseLM):
    """Sends text requests, with all their options, to the solver of `roles`.

    It answers calls itself, since DSPy would turn a custom engine's `CapReached` into an error of its own.
    The engine keeps no native thoughts, so a `dspy.Reasoning` field is written as part of the reply.
    A program that meets it as DSPy's current LM runs on `stands_for`, or else on its own model.
    """

    def __init__(self, roles: Roles, stands_for: ModelChoice = None) -> None:
        self.roles, self.stands_for = roles, stands_for
        candidates = getattr(roles.solver, "kwargs", {}).get("n")  # adapters make a call for each
        super().__init__("manyways", cache=False, **({"n": candidates} if candidates else {}))

    @property
    def supported_params(self) -> set[str]:
        """What `dspy.JSONAdapter` may ask for. If a named model refuses it, the engine gives a notice."""
        return set(lm.supported_params) if (lm := self._users_lm()) else {"response_format"}

    @property
    def supports_response_schema(self) -> bool:
        return bool(lm.supports_response_schema) if (lm := self._users_lm()) else True

    def __call__(self, prompt: Any = None, **options: Any) -> Any:
        return self.roles.engine.run(self.acall(prompt, **options))

    async def acall(
        self, prompt: Any = None, *, cache: bool | None = None, rollout_id: Any = None, **options: Any
    ) -> Any:
        """Answer a request with a response, or a bare text with a list of outputs, as DSPy's LMs do."""
        check_options({name: None for name in CLIENT_KEYS if options.get(name) is not None})
        bare = isinstance(prompt, str)
        request = chat_request(build_request(self, prompt, options) if bare else prompt)
        if rollout_id is None:
            rollout_id = self.kwargs.get("rollout_id")  # `dspy.BestOfN` sets it on a copy of the LM
        if cache is False:  # a new sample each time, which a job numbers so that its rerun finds them
            capture = dspy.settings.get("manyways_capture")
            rollout_id = rollout_id, capture.count_repeat(repr(request)) if capture else uuid.uuid4()
        if not bare:
            return _response(await self._complete(request, rollout_id))
        count = options.get("n") or self.kwargs.get("n") or 1
        rollouts = [rollout_id] if count == 1 else [(rollout_id, index) for index in range(count)]
        responses = [_response(await self._complete(request, each)) for each in rollouts]
        return [{"text": r.text, "logprobs": r.logprobs} if request.logprobs else r.text for r in responses]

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
        redirected = (str(name),) * bool(state.get("redirected"))
        lm = cls(Roles(default_engine(), default=name, redirected=redirected))
        lm.kwargs |= state.get("options", {})
        return lm

    async def _complete(self, request: ChatRequest, rollout_id: Any) -> Reply:
        if rollout_id is not None:
            request = dataclasses.replace(request, sample=zlib.crc32(repr(rollout_id).encode()))
        return await self.roles.complete(self.roles.model(), request)

    def _users_lm(self) -> Any:
        """Return the `dspy.LM` that answers, or None for a model that was given by name."""
        return next((each.lm for each in self.roles.model().deployments), None)


def chat_request(request: Any) -> ChatRequest:
    """Return DSPy's request as the engine's, or raise `InputError` if any of it would be lost."""
    config = request.config
    if lost := _not_carried(request):
        raise InputError(
            f"A predictor of this module uses {lost}, which manyways cannot pass on. Remove that, or "
            "compile the answering predictor by itself, on the inputs that it gets."
        )
    system = request.system if isinstance(request.system, str) else _text(request.system or ())
    messages = [Message("system", system)] if system else []
    messages += [Message(_ROLES.get(each.role, "system"), _text(each.parts)) for each in request.messages]
    effort = config.reasoning and config.reasoning.effort
    return ChatRequest(
        tuple(messages),
        config.max_tokens,
        reasoning_effort="none" if effort == "off" else effort,
        logprobs=config.logprobs is not None,
        options=_options(config),
    )


def _not_carried(request: Any) -> str | None:
    """Name the first part of a request that a stored text reply cannot serve."""
    config, reasoning = request.config, request.config.reasoning
    parts = (part for message in request.messages for part in message.parts)
    used = {
        "media or tool results": not all(isinstance(part, lm15.TextPart) for part in parts),
        "native tools": request.tools or config.tool_choice,
        "top_logprobs": config.logprobs,
        "probabilities": config.probabilities not in (None, "off"),
        "prompt cache options": config.cache and config.cache != lm15.CacheConfig(key=config.cache.key),
        "a thinking budget": reasoning and reasoning.thinking_budget,
        "a reasoning summary": reasoning and reasoning.summary not in (None, "auto"),
    }
    return next((name for name, value in used.items() if value), None)


def _options(config: Any) -> dict[str, Any]:
    """Return the provider options under their OpenAI names. As in DSPy, they override the model's own."""
    same = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")
    options = {name: getattr(config, name) for name in (*same, "service_tier", "store")}
    options |= {"stop": list(config.stop) or None, "user": config.user_id}
    options["prompt_cache_key"] = config.cache and config.cache.key
    if wanted := config.response_format:
        schema = {"name": "response"} | {key: value for key, value in wanted.items() if key != "type"}
        options["response_format"] = (
            {"type": "json_schema", "json_schema": schema} if "schema" in wanted else dict(wanted)
        )
    options = {name: value for name, value in options.items() if value is not None}
    options |= config.extensions or {}
    check_options(options)
    return options


def _response(reply: Reply) -> Any:
    tokens = reply.token_logprobs
    return lm15.Response(
        id=None,
        model=reply.model,
        message=lm15.Message.assistant(reply.text),
        finish_reason="length" if reply.truncated else "stop",
        usage=lm15.Usage(input_tokens=reply.usage.prompt_tokens, output_tokens=reply.usage.completion_tokens),
        logprobs=tokens and tuple(lm15.TokenLogprob(token, value) for token, value in tokens),
    )


def _text(parts: Any) -> str:
    return "".join(part.text for part in parts)
