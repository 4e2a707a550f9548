"""Puts a request in the form that its provider takes, as known beforehand or learned from refusals."""

import re
from collections.abc import Mapping, Set
from typing import Any

from manyways.models.budget import estimate_tokens
from manyways.models.model import Deployment

# What a refusal may object to, and how it says so. In the order of blame: when "temperature and top_p
# cannot both be set", top_p is the one to go.
_MENTIONS = {
    "top_p": r"top_?p\b",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "logprobs": r"logprobs",
    "response_format": r"response_format|schema|structured output|json mode|grammar",
    "cache_control": r"cache_control|prompt caching",
    "system": r"system (role|message|prompt)|role.{0,40}system|developer instruction|must alternate",
    "reasoning_effort": r"reasoning.effort|not support thinking",
    "stop": r"\Wstop['\"`)]",
    **{name: rf"\b{name}\b" for name in ("seed", "top_k", "min_p", "verbosity", "logit_bias")},
    **{name: name for name in ("presence_penalty", "frequency_penalty", "repetition_penalty")},
}
_NOTICES = {
    "temperature": "does not take the temperature that was asked for, so its own default applies",
    "max_tokens": "takes max_completion_tokens in place of max_tokens",
    "logprobs": "gives no log-probabilities",
    "response_format": "does not take a JSON schema, so the prompt alone asks for JSON",
    "cache_control": "does not take marks for caching, so long prompts are paid for in full",
    "system": "takes no system message, so instructions open the first user message",
    "drop_params": "does not take some of its litellm_params, so LiteLLM leaves those out",
}
_ABOUT_SIZE = re.compile(
    r"too (large|high|big)|at most|less than|greater than|exceed|maximum|range|[<>]=? ?\d"
)


def for_provider(body: Mapping[str, Any], deployment: Deployment, varying: int = 1) -> dict[str, Any]:
    """Add what changes a call's price or strictness, and is therefore no part of its store key."""
    sent, info = dict(body), deployment.info
    if deployment.tier:
        sent["service_tier"] = deployment.tier
    wanted = sent.get("response_format")
    named = wanted.get("json_schema", {}) if info.strict_schemas and isinstance(wanted, dict) else {}
    if closed := _closed(named.get("schema")):
        sent["response_format"] = sent["response_format"] | {
            "json_schema": named | {"schema": closed, "strict": True}
        }
    fixed, question = sent["messages"][:-varying], sent["messages"][-varying:]
    # The estimate may be low, and a mark on too short a prefix costs nothing.
    if info.cache_from and 1.5 * sum(estimate_tokens(each["content"]) for each in fixed) >= info.cache_from:
        block = {"type": "text", "text": fixed[-1]["content"], "cache_control": {"type": "ephemeral"}}
        sent["messages"] = [*fixed[:-1], fixed[-1] | {"content": [block]}, *question]
    return sent


def adapt(body: Mapping[str, Any], refused: Set[str]) -> dict[str, Any]:
    """Return the body without what the provider has refused, or with it in another form."""
    dropped = {*refused, "top_logprobs"} if "logprobs" in refused else refused
    sent = {name: value for name, value in body.items() if name not in dropped}
    if "max_tokens" in refused and "max_tokens" in body:
        sent["max_completion_tokens"] = body["max_tokens"]
    if "drop_params" in refused:
        sent["drop_params"] = True
    if "cache_control" in refused:
        sent["messages"] = [each | {"content": _text(each)} for each in sent["messages"]]
    if "system" in refused and [each["role"] for each in sent["messages"][:2]] == ["system", "user"]:
        system, user, *rest = sent["messages"]
        sent["messages"] = [{"role": "user", "content": f"{_text(system)}\n\n{_text(user)}"}, *rest]
    return sent


def diagnose(sent: Mapping[str, Any], complaint: str, accepted: Set[str]) -> str | None:
    """Return what to adapt after a refusal, if anything would change the request.

    `accepted` are the parameters that the provider has taken before.
    """
    complaint = complaint.lower()
    possible = [name for name in _MENTIONS if adapt(sent, {name}) != sent]
    if says_max_tokens_is_too_large(complaint):  # the name is fine, and the other one might be ignored
        possible = [name for name in possible if name != "max_tokens"]
    if named := [name for name in possible if re.search(_MENTIONS[name], complaint)]:
        return named[0]
    if "unsupportedparamserror" in complaint and "drop_params" not in sent:
        return "drop_params"
    if blames_a_setting(sent, complaint):
        return None
    # Many servers do not say what they dislike, and these two are only ever a help.
    return next((n for n in ("logprobs", "response_format") if n in possible and n not in accepted), None)


def notice(refused: str) -> str:
    """Return how the notice of an adaptation goes on after the model's name."""
    return _NOTICES.get(refused, f"does not take {refused}, so its own default applies")


def says_max_tokens_is_too_large(complaint: str) -> bool:
    complaint = complaint.lower()
    return bool(re.search(r"max_?(completion_|output_?)?tokens", complaint) and _ABOUT_SIZE.search(complaint))


def blames_a_setting(sent: Mapping[str, Any], complaint: str) -> bool:
    """Tell whether a refusal names a parameter, which would be refused in every other request too."""
    names = (re.escape(name) for name in sent if name != "messages")
    # A name that is also a plain word, such as "stop", counts only in quotes or brackets.
    return any(re.search(name if "_" in name else rf"\W{name}['\"`)]", complaint) for name in names)


def _text(message: Mapping[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else str(content[0]["text"])


def _closed(schema: Any) -> dict[str, Any] | None:
    """Return a schema as strict mode wants it, or None if it is too free for that."""
    if not isinstance(schema, dict) or not schema.keys() & {"type", "$ref", "anyOf", "enum"}:
        return None
    if any('"' in str(label) for label in schema.get("enum", ())):  # strict mode refuses such a label
        return None
    closed = dict(schema)
    if schema.get("type") == "object":
        fields = schema.get("properties")
        if not fields or schema.get("additionalProperties") or set(schema.get("required", ())) != set(fields):
            return None
        closed["additionalProperties"] = False
    parts: list[Any] = []
    for key in schema.keys() & {"properties", "$defs"}:
        closed[key] = {name: _closed(inner) for name, inner in schema[key].items()}
        parts += closed[key].values()
    if "anyOf" in schema:
        closed["anyOf"] = [_closed(inner) for inner in schema["anyOf"]]
        parts += closed["anyOf"]
    if schema.get("type") == "array":
        closed["items"] = _closed(schema.get("items"))
        parts.append(closed["items"])
    return None if None in parts else closed
