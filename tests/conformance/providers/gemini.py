"""Gemini, through generateContent."""

from typing import ClassVar
from urllib.parse import parse_qs, urlsplit

from conformance.providers.base import Call, Refusal, StandIn, require, require_known

_UNKNOWN = 'Invalid JSON payload received. Unknown name "{}": Cannot find field.'
_STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class Gemini(StandIn):
    """It counts thoughts apart from the reply, though both come out of the cap and are billed."""

    models = ("gemini/gemini-2.5-flash-lite", "gemini/gemini-3.1-pro-preview")
    failures: ClassVar = {
        "bad key": Refusal(400, "API key not valid. Please pass a valid API key."),
        "overload": Refusal(503, "The model is overloaded. Please try again later."),
        "too long": Refusal(
            400, "The input token count (100001) exceeds the maximum number of tokens allowed (100000)."
        ),
        "spend limit": Refusal(429, "Your prepayment credits are depleted."),
        "rate limit": Refusal(
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            details=[{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}],
        ),
    }
    blocks_prompts = False

    def params(self):
        return super().params() | {"api_base": f"{self.root}/v1beta"}

    def read(self, path, headers, body):
        url = urlsplit(path)
        route = f"/v1beta/models/{self.model.partition('/')[2]}:generateContent"
        require(url.path == route, f"{url.path} is not found.", 404)
        self.check_key(headers.get("x-goog-api-key") or parse_qs(url.query).get("key", [None])[0])
        body, config = _camel(body), _camel(body.get("generationConfig", {}))
        require_known(
            body, "contents systemInstruction generationConfig safetySettings serviceTier", _UNKNOWN
        )
        known = (
            "maxOutputTokens temperature topP topK seed stopSequences responseMimeType responseSchema "
            "responseJsonSchema responseLogprobs logprobs thinkingConfig"
        )
        require_known(config, known, _UNKNOWN)
        require(
            not (self.thinking and config.get("responseLogprobs")), "Logprobs is not enabled for this model"
        )
        thinking = config.get("thinkingConfig", {})
        require(
            not (self.thinking and thinking.get("thinkingBudget") == 0),
            "This model only works in thinking mode.",
        )
        roles = {"user": "user", "model": "assistant"}
        turns = [("system", body["systemInstruction"])] if "systemInstruction" in body else []
        turns += [(roles[each["role"]], each) for each in body["contents"]]
        return Call(
            [
                {"role": role, "content": "".join(part["text"] for part in turn["parts"])}
                for role, turn in turns
            ],
            cap=config.get("maxOutputTokens"),
            thinks=self.thinking or bool(thinking.get("thinkingBudget")),
            temperature=config.get("temperature"),
            schema=config.get("responseJsonSchema") or config.get("responseSchema"),
        )

    def write(self, call, made):
        usage = {
            "promptTokenCount": made.prompt_tokens,
            "candidatesTokenCount": made.text_tokens,
            "thoughtsTokenCount": made.thought_tokens,
            "totalTokenCount": made.prompt_tokens + made.output_tokens,
        }
        if self.blocks_prompts:
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
        content = {"role": "model"} | ({"parts": [{"text": made.text}]} if made.text else {})
        ending = {"stop": "STOP", "length": "MAX_TOKENS", "filtered": "RECITATION"}[made.ending]
        return {
            "candidates": [{"content": content, "finishReason": ending, "index": 0}],
            "usageMetadata": usage,
        }

    def write_error(self, refusal):
        error = {"code": refusal.status, "message": str(refusal), "status": _STATUSES[refusal.status]}
        return {"error": error | refusal.fields}


def _camel(fields):
    """Spell names one way, since Google's APIs take both max_output_tokens and maxOutputTokens."""
    return {
        name[0] + name.title().replace("_", "")[1:] if "_" in name else name: value
        for name, value in fields.items()
    }
