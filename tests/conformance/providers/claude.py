"""Claude, through Anthropic's Messages API and through Bedrock's Converse API."""

import json
from typing import ClassVar
from urllib.parse import unquote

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

_EXTRA = "{}: Extra inputs are not permitted"


class Anthropic(StandIn):
    """Haiku 4.5 thinks only within a budget that it is given. Opus 5.5 always thinks, and has no sampling."""

    models = ("anthropic/claude-haiku-4-5", "anthropic/claude-opus-5-5")
    failures: ClassVar = {
        "bad key": Refusal(401, "invalid x-api-key", type="authentication_error"),
        "overload": Refusal(529, "Overloaded", type="overloaded_error"),
        "too long": Refusal(400, "prompt is too long: 100001 tokens > 100000 maximum"),
        "spend limit": Refusal(400, "You have reached your specified workspace API usage limits."),
        "spend limit of the tier": Refusal(
            429,
            "You have reached your API usage limits.",
            type="rate_limit_error",
            details={"error_code": "enforced_spend_limit_reached"},
        ),
    }
    endings: ClassVar = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}

    def __init__(self, *, thinking):
        super().__init__(thinking=thinking)
        self._cached = set()

    def params(self):
        return super().params() | {"api_base": self.root}

    def read(self, path, headers, body):
        require(path == "/v1/messages", "Not found", 404, type="not_found_error")
        self.check_key(headers.get("x-api-key"))
        require("anthropic-version" in headers, "anthropic-version: header is required")
        require(body["model"] == self.model.partition("/")[2], f"model: {body['model']}", 404)
        require("max_tokens" in body, "max_tokens: Field required")
        return self.read_messages(body)

    def read_messages(self, body):
        known = (
            "model messages system max_tokens temperature top_p top_k stop_sequences stream thinking tools "
            "tool_choice output_format output_config metadata service_tier cache_control"
        )
        require_known(body, known, _EXTRA)
        roles = [message["role"] for message in body["messages"]]
        require(roles[0] == "user" and set(roles) <= {"user", "assistant"}, "messages: Unexpected role")
        system = _blocks(body.get("system", []))
        turns = [("system", system)] * bool(system) + [
            (each["role"], _blocks(each["content"])) for each in body["messages"]
        ]
        messages = [
            {"role": role, "content": "".join(each["text"] for each in blocks)} for role, blocks in turns
        ]
        thinks = self._check_thinking(body)
        wanted = body.get("output_format") or body.get("output_config", {}).get("format") or {}
        for schema in subschemas(wanted.get("schema")):
            require(
                schema.get("minItems", 0) <= 1 and "maxItems" not in schema,
                "output_format.schema: unsupported bound on items",
            )
            closed = schema.get("type") != "object" or schema.get("additionalProperties") is False
            require(closed, "output_format.schema: For 'object' type, 'additionalProperties' must be false")
        tool = next(iter(body.get("tools", [])), {})
        forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        require(not (forced and thinks), "Thinking may not be enabled when tool_choice forces tool use.")
        options = {"tool": tool.get("name"), "marked": any("cache_control" in block for block in system)}
        schema = wanted.get("schema") or tool.get("input_schema")
        return Call(
            messages, body.get("max_tokens"), thinks, body.get("temperature"), schema, options=options
        )

    def _check_thinking(self, body):
        thinking = body.get("thinking", {})
        if self.thinking:
            for name in ("temperature", "top_p", "top_k"):
                require(name not in body, f"`{name}` is deprecated for this model.")
            require(
                thinking.get("type", "adaptive") == "adaptive", "thinking.type: only 'adaptive' is supported"
            )
            return True
        both = {"temperature", "top_p"} <= body.keys()
        require(not both, "`temperature` and `top_p` cannot both be specified for this model.")
        if thinking.get("type", "disabled") == "disabled":
            return False
        require(
            1024 <= thinking["budget_tokens"] < body["max_tokens"],
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )
        require(
            body.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled."
        )
        return True

    def cache(self, call):
        """Return the tokens of the system prompt that are read from the cache, and those written to it."""
        prefix = call.messages[0]["content"]
        tokens = len(prefix.split())
        if not call.options["marked"] or tokens < (512 if self.thinking else 4096):
            return 0, 0
        known = prefix in self._cached
        self._cached.add(prefix)
        return (tokens, 0) if known else (0, tokens)

    def write(self, call, made):
        content = [{"type": "thinking", "thinking": THOUGHT, "signature": "s"}] * call.thinks
        if call.options["tool"] and made.ending == "stop":
            content.append(
                {"type": "tool_use", "id": "t", "name": call.options["tool"], "input": json.loads(made.text)}
            )
        elif made.text:
            content.append({"type": "text", "text": made.text})
        read, written = self.cache(call)
        usage = {
            "input_tokens": made.prompt_tokens - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": made.output_tokens,
        }
        heading = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.model.partition("/")[2],
        }
        return heading | {"content": content, "stop_reason": self.endings[made.ending], "usage": usage}

    def write_error(self, refusal):
        error = {"type": "invalid_request_error", "message": str(refusal)} | refusal.fields
        return {"type": "error", "error": error}


class Bedrock(Anthropic):
    """Converse has a shape of its own, and Claude's rules hold behind it."""

    models = (
        "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "bedrock/converse/us.anthropic.claude-opus-5-5",
    )
    failures: ClassVar = {
        "bad key": Refusal(403, "The security token included in the request is invalid."),
        "overload": Refusal(429, "Too many tokens, please wait before trying again."),
        "too long": Refusal(400, "Input is too long for requested model."),
    }
    endings: ClassVar = Anthropic.endings | {"filtered": "content_filtered"}

    def params(self):
        return {
            "model": self.model,
            "aws_bedrock_runtime_endpoint": self.root,
            "aws_region_name": "us-east-1",
            "aws_access_key_id": KEY,
            "aws_secret_access_key": "stand-in-secret",
        }

    def read(self, path, headers, body):
        require(unquote(path) == f"/model/{self.model.rpartition('/')[2]}/converse", "Unknown operation", 404)
        self.check_key(headers.get("authorization", "").partition("Credential=")[2].partition("/")[0])
        known = (
            "messages system inferenceConfig toolConfig outputConfig serviceTier "
            "additionalModelRequestFields additionalModelResponseFieldPaths"
        )
        require_known(body, known, _EXTRA)
        names = {
            "maxTokens": "max_tokens",
            "temperature": "temperature",
            "topP": "top_p",
            "stopSequences": "stop_sequences",
        }
        require_known(settings := body.get("inferenceConfig", {}), " ".join(names), _EXTRA)
        inner = {names[name]: value for name, value in settings.items()} | body.get(
            "additionalModelRequestFields", {}
        )
        inner.pop("anthropic_beta", None)
        inner["messages"] = [
            {"role": each["role"], "content": _from_converse(each["content"])} for each in body["messages"]
        ]
        inner["system"] = _from_converse(body.get("system", []))
        if wanted := body.get("outputConfig", {}).get("textFormat"):
            inner["output_format"] = {"schema": json.loads(wanted["structure"]["jsonSchema"]["schema"])}
        if tools := body.get("toolConfig"):
            tool = tools["tools"][0]["toolSpec"]
            inner["tools"] = [{"name": tool["name"], "input_schema": tool["inputSchema"]["json"]}]
            inner["tool_choice"] = {"type": next(iter(tools.get("toolChoice", {})), "auto")}
        return self.read_messages(inner)

    def write(self, call, made):
        reply = super().write(call, made)
        shapes = {
            "thinking": lambda block: {
                "reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "s"}}
            },
            "tool_use": lambda block: {
                "toolUse": {"toolUseId": "t", "name": block["name"], "input": block["input"]}
            },
            "text": lambda block: {"text": block["text"]},
        }
        content = [shapes[block["type"]](block) for block in reply["content"]]
        usage = {
            "inputTokens": reply["usage"]["input_tokens"],
            "cacheReadInputTokens": reply["usage"]["cache_read_input_tokens"],
            "cacheWriteInputTokens": reply["usage"]["cache_creation_input_tokens"],
            "outputTokens": made.output_tokens,
            "totalTokens": made.prompt_tokens + made.output_tokens,
        }
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}, "stopReason": reply["stop_reason"], "usage": usage}

    def write_error(self, refusal):
        return {"message": str(refusal)}


def _blocks(content):
    return [{"text": content}] if isinstance(content, str) else content


def _from_converse(blocks):
    return [{"text": "", "cache_control": True} if "cachePoint" in block else block for block in blocks]
