"""The providers that speak OpenAI's chat completions: OpenAI, Azure, OpenRouter, vLLM and Ollama."""

import re
from typing import ClassVar

from conformance.providers.base import (
    KEY,
    THOUGHT,
    Call,
    Refusal,
    StandIn,
    require,
    require_known,
    subschemas,
)


class ChatCompletions(StandIn):
    route = "/v1/chat/completions"
    thoughts_field: ClassVar[str | None] = None
    """The message's field for thoughts, if the provider shows them."""

    def read(self, path, headers, body):
        self.check_route(path, headers, body)
        self.check_options(body)
        return Call(
            [{"role": each["role"], "content": _text(each["content"])} for each in body["messages"]],
            cap=body.get("max_completion_tokens") or body.get("max_tokens"),
            thinks=self.thinks(body),
            temperature=body.get("temperature"),
            schema=self.enforced_schema(body.get("response_format", {}).get("json_schema", {})),
            logprobs=bool(body.get("logprobs")),
            options=body,
        )

    def check_route(self, path, headers, body):
        require(path == self.route, f"Invalid URL (POST {path})", 404)
        self.check_key(headers.get("authorization", "").removeprefix("Bearer "))
        served = self.model.partition("/")[2]
        require(body["model"] == served, f"The model `{body['model']}` does not exist.", 404)

    def check_options(self, body):
        pass

    def thinks(self, body):
        return self.thinking and body.get("reasoning_effort") != "none"

    def enforced_schema(self, wanted):
        return wanted.get("schema")

    def write(self, call, made):
        message = {"role": "assistant", "content": made.text}
        if made.thought_tokens and self.thoughts_field:
            message |= {"content": made.text or None, self.thoughts_field: THOUGHT}
        ending = "content_filter" if made.ending == "filtered" else made.ending
        choice = {"index": 0, "message": message, "finish_reason": ending, "logprobs": None}
        if call.logprobs:
            tokens = [
                {"token": each, "logprob": -0.1, "bytes": None} for each in re.findall(r"\s*\S+", made.text)
            ]
            top = bool(call.options.get("top_logprobs"))
            choice["logprobs"] = {"content": [each | {"top_logprobs": [each] * top} for each in tokens]}
        usage = {
            "prompt_tokens": made.prompt_tokens,
            "completion_tokens": made.output_tokens,
            "total_tokens": made.prompt_tokens + made.output_tokens,
        }
        heading = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": self.model.partition("/")[2],
        }
        return heading | {"choices": [choice], "usage": usage}

    def write_error(self, refusal):
        usual = {"message": str(refusal), "type": "invalid_request_error", "param": None, "code": None}
        return {"error": usual | refusal.fields}


class OpenAI(ChatCompletions):
    models = ("openai/gpt-5.4-mini", "openai/gpt-5-mini")
    efforts: ClassVar = ("none low medium high xhigh", "minimal low medium high")
    failures: ClassVar = {
        "bad key": Refusal(401, "Incorrect API key provided: sk-****.", code="invalid_api_key"),
        "overload": Refusal(
            503, "The engine is currently overloaded, please try again later.", type="server_error"
        ),
        "too long": Refusal(
            400,
            "Input tokens exceed the configured limit of 100000 tokens. Please reduce the length.",
            param="messages",
            code="context_length_exceeded",
        ),
        "spend limit": Refusal(
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            type="insufficient_quota",
            code="insufficient_quota",
        ),
    }
    cached_tokens = 0
    """How much of each prompt is read from the provider's cache."""

    def check_options(self, body):
        known = (
            "model messages max_tokens max_completion_tokens temperature top_p seed stop stream logprobs "
            "top_logprobs response_format reasoning_effort service_tier prompt_cache_key store user verbosity"
        )
        require_known(body, known, "Unknown parameter: '{}'.")
        efforts = self.efforts[self.thinking]
        effort = body.get("reasoning_effort")
        _supported(effort is None or effort in efforts.split(), "reasoning_effort")
        _supported(
            not efforts or "max_tokens" not in body, "max_tokens", " Use 'max_completion_tokens' instead."
        )
        if self.thinks(body):
            _supported(
                body.get("temperature", 1) == 1, "temperature", " Only the default (1) value is supported."
            )
            _supported("top_p" not in body, "top_p")
            _supported("logprobs" not in body, "logprobs")

    def thinks(self, body):
        return body.get("reasoning_effort", "medium" if self.thinking else "none") != "none"

    def enforced_schema(self, wanted):
        if not wanted.get("strict"):
            return None
        for schema in subschemas(wanted["schema"]):
            if schema.get("type") == "object":
                closed = schema.get("additionalProperties") is False
                complete = set(schema.get("required", ())) == set(schema.get("properties", ()))
                message = (
                    f"Invalid schema for response_format '{wanted['name']}': 'additionalProperties' must be "
                    "false, and 'required' must list every key in properties."
                )
                require(closed and complete, message, param="response_format")
        return wanted["schema"]

    def write(self, call, made):
        reply = super().write(call, made)
        reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": made.thought_tokens}
        reply["usage"]["prompt_tokens_details"] = {"cached_tokens": self.cached_tokens}
        return reply | {"service_tier": call.options.get("service_tier", "default")}


class Azure(OpenAI):
    """A deployment's name says nothing of the model behind it, which here is gpt-4o or gpt-5-mini."""

    models = ("azure/prod", "azure/prod")
    efforts: ClassVar = ("", "minimal low medium high")
    failures: ClassVar = {
        "bad key": Refusal(
            401, "Access denied due to invalid subscription key or wrong API endpoint.", code="401"
        ),
        "overload": Refusal(
            429,
            "Requests to this deployment have exceeded the token rate limit of your current pricing tier.",
            headers={"retry-after-ms": "50"},
            code="429",
        ),
        "too long": OpenAI.failures["too long"],
        "filtered prompt": Refusal(
            400,
            "The prompt was filtered for triggering Azure OpenAI's content management policy.",
            param="prompt",
            code="content_filter",
        ),
    }

    def params(self):
        return super().params() | {"api_base": self.root, "api_version": "2025-04-01-preview"}

    def check_route(self, path, headers, body):
        route = "/openai/deployments/prod/chat/completions?api-version=2025-04-01-preview"
        require(path == route, "Resource not found", 404, code="404")
        self.check_key(headers.get("api-key"))


class OpenRouter(ChatCompletions):
    """It drops the options that a model lacks, and reports what each call cost."""

    models = ("openrouter/meta-llama/llama-3.3-70b-instruct", "openrouter/google/gemini-2.5-pro")
    route = "/api/v1/chat/completions"
    thoughts_field = "reasoning"
    dollars_a_token = 3e-6
    failures: ClassVar = {
        "bad key": Refusal(401, "No auth credentials found"),
        "overload": Refusal(502, "Provider returned error"),
        "too long": Refusal(
            400, "This endpoint's maximum context length is 100000 tokens. Please reduce the length."
        ),
        "spend limit": Refusal(402, "Insufficient credits. Add more in your settings."),
        "filtered prompt": Refusal(403, "This model requires moderation. Your input was flagged."),
    }

    def params(self):
        return super().params() | {"api_base": f"{self.root}/api/v1"}

    def check_options(self, body):
        both = {"effort", "max_tokens"} <= body.get("reasoning", {}).keys()
        require(not both, 'Only one of "reasoning.effort" and "reasoning.max_tokens" can be specified')

    def write(self, call, made):
        reply = super().write(call, made)
        reply["usage"]["cost"] = reply["usage"]["total_tokens"] * self.dollars_a_token
        return reply

    def write_error(self, refusal):
        return {"error": {"code": refusal.status, "message": str(refusal)}}


class VLLM(ChatCompletions):
    """The prompt and the reply's cap must fit the context together."""

    models = ("hosted_vllm/Qwen/Qwen3-30B-A3B-Instruct-2507", "hosted_vllm/zai-org/GLM-4.6")
    thoughts_field = "reasoning_content"
    context = 8192
    failures: ClassVar = {
        "bad key": Refusal(401, "Unauthorized"),
        "overload": Refusal(503, "Service Unavailable"),
    }

    def check_length(self, call):
        limit, prompt, cap = self.context, call.prompt_tokens, call.cap or 0
        stated = f"This model's maximum context length is {limit} tokens"
        require(prompt < limit, f"{stated}. However, your request has {prompt} input tokens.")
        require(
            prompt + cap <= limit,
            f"'max_tokens' or 'max_completion_tokens' is too large: {cap}. {stated} and your request has "
            f"{prompt} input tokens ({cap} > {limit} - {prompt}).",
        )

    def write_error(self, refusal):
        return {
            "error": {
                "message": str(refusal),
                "type": "BadRequestError",
                "param": None,
                "code": refusal.status,
            }
        }


class Ollama(ChatCompletions):
    """It takes no key and gives no log-probabilities. Only its own route, /api/chat, can set the context."""

    models = ("ollama/llama3.2", "ollama_chat/gemma4")
    thoughts_field = "reasoning"
    failures: ClassVar = {
        "overload": Refusal(503, "server busy, please try again. maximum pending requests exceeded")
    }

    def params(self):
        return {"model": self.model, "api_base": self.root}

    def read(self, path, headers, body):
        if path != "/api/chat":
            ignored = {"logprobs": False, "max_completion_tokens": None}
            return super().read(path, {"authorization": KEY}, body | ignored)
        options = body.get("options", {})
        thinks = self.thinking and body.get("think") is not False
        own = {"native": True, **options}
        return Call(
            body["messages"],
            options.get("num_predict"),
            thinks,
            options.get("temperature"),
            body.get("format"),
            options=own,
        )

    def check_length(self, call):
        """Ollama cuts a long prompt short in silence."""

    def write(self, call, made):
        if not call.options.get("native"):
            return super().write(call, made)
        return {
            "model": self.model.partition("/")[2],
            "message": {"role": "assistant", "content": made.text, "thinking": THOUGHT * call.thinks},
            "done": True,
            "done_reason": made.ending,
            "prompt_eval_count": made.prompt_tokens,
            "eval_count": made.output_tokens,
        }


def _supported(condition, name, advice=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{advice}"
    require(condition, message, param=name, code="unsupported_parameter")


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
