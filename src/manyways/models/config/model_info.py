"""What is known of a model: its price and abilities from LiteLLM's table, amended by its settings."""

import functools
import json
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from manyways.core.errors import InputError, ManywaysError
from manyways.core.files import write_atomically
from manyways.core.privacy import NO_DOTENV
from manyways.models.budget import CACHE_READ, CACHE_WRITE, INPUT, OUTPUT, REASONING, Price
from manyways.models.embedded.catalog import is_embedded

USUAL_EFFORTS = frozenset({"none", "low", "medium", "high"})
RATE_NAMES = (INPUT, OUTPUT, CACHE_READ, CACHE_WRITE, REASONING)

_GATEWAYS = frozenset({"openrouter", "litellm_proxy", "vercel_ai_gateway"})
"""These pass on other providers' models, at about those providers' prices."""
_ROUTES = frozenset({"converse", "converse_like", "invoke", "responses", "o_series", "gpt5_series"})
"""These choose one of a provider's APIs, and are no part of a model's name."""
_EXPORT_TABLE = """
import json, litellm
providers = [getattr(each, "value", each) for each in litellm.provider_list]
providers += litellm.openai_compatible_providers
modes = ("chat", "responses", "embedding", None)
chat = {name: row for name, row in litellm.model_cost.items() if row.get("mode") in modes}
print()
print(json.dumps({"providers": providers, "models": chat}, default=str))
"""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """Facts about a model. The defaults describe an unknown one."""

    price: Price | None = None
    longest_reply: int | None = None
    thinks: bool = False
    """Whether it thinks when a request sets no effort."""
    thinking_budget: int = 0
    """The tokens that its settings set aside for thought."""
    efforts: frozenset[str] = USUAL_EFFORTS
    same_efforts: bool = False
    """Whether every effort but `none` is sent as the same switch, as LiteLLM does for Ollama."""
    logprobs: bool = True
    """False if it is known to give none."""
    strict_schemas: bool = False
    """Whether it enforces a JSON schema only if that is marked strict."""
    cache_from: int | None = None
    """The shortest prefix that it caches, if it caches only what is marked."""
    responses_only: bool = False
    """Whether it is served by OpenAI's Responses API, and not by chat completions."""
    deprecation: str | None = None


def model_info(model: str, settings: Mapping[str, Any], label: str, base: str | None = None) -> ModelInfo:
    """Look up a model string, and apply the prices and the thinking that its settings and address give."""
    name, row, is_own = _look_up(model)
    # The table also writes 0 for a price that it does not know.
    listed = _rates(row) if is_own and row.get(INPUT) and row.get(OUTPUT) else {}
    given = _rates(settings)
    if row.get("mode") == "embedding":  # it writes nothing, so half a price is whole
        listed = {OUTPUT: 0.0} | _rates(row) if is_own and row.get(INPUT) else {}
        given = {OUTPUT: 0.0} | given if INPUT in given else given
    extras, region = row.get("provider_specific_entry", {}), openai_region(base)
    uplifts = [extras.get(str(settings.get(setting)), 1) for setting in ("speed", "inference_geo")]
    uplift = math.prod(uplifts) * row.get(f"regional_processing_uplift_multiplier_{region}", 1)
    listed = {key: rate * uplift for key, rate in listed.items()}
    provider = model.partition("/")[0]
    info = ModelInfo(
        strict_schemas=provider == "azure"
        or (provider == "openai" and is_own and "supports_response_schema" in row),
        deprecation=deprecation(model),
        price=_price(listed, given, label),
        longest_reply=settings.get("max_output_tokens") or row.get("max_output_tokens"),
    )
    if row:
        claude = "claude" in name
        # These think only when asked, unless the table says otherwise. Others think unless it does.
        on_request = claude or "gemini-2.5-flash-lite" in name
        unasked = row.get("thinking_on_by_default") or row.get("thinking_always_on") or not on_request
        # For a Gemini that has no minimal level, LiteLLM sends `none` as `low`.
        may_stop = claude or ("gemini" in name and row.get("supports_minimal_reasoning_effort", True))
        info = replace(
            info,
            thinks=bool(row.get("supports_reasoning") and unasked)
            and row.get("default_reasoning_effort") != "none",
            efforts=_efforts(row, may_stop=may_stop),
            logprobs=row.get("supports_logprobs", not claude),
            cache_from=row.get("prompt_cache_min_tokens", 1024)
            if claude and is_own and row.get("supports_prompt_caching")
            else None,
            responses_only=row.get("mode") == "responses",
        )
    return _with_thinking(info, settings)


def openai_region(base: str | None) -> str | None:
    """Return the region of an address of OpenAI's, such as "eu" or "" for none. None for another host."""
    region, own, rest = f".{urlsplit(base or '').hostname}".rpartition(".api.openai.com")
    return region.lstrip(".") if own and not rest else None


def deprecation(model: str) -> str | None:
    """Return a notice if LiteLLM's table has a date on which the provider withdraws this model."""
    _, row, is_own = ("", {}, False) if is_embedded(model) else _look_up(with_provider(model) or model)
    if not (is_own and (date := row.get("deprecation_date"))):
        return None
    successor = f" Its successor is {row['successor_model']}." if row.get("successor_model") else ""
    return f"{model} has a deprecation date, {date}, from which its calls may fail.{successor}"


@functools.cache
def with_provider(model: str) -> str | None:
    """Return the model string as `provider/name`, or None if LiteLLM would not know where to send it."""
    prefix, _, name = model.partition("/")
    if name and prefix in _table()["providers"]:
        return model
    provider = _provider_of(model)
    return provider and f"{provider}/{model}"


def _look_up(model: str) -> tuple[str, Mapping[str, Any], bool]:
    """Return a model's name and row in the table, and whether that row's prices apply."""
    provider, *parts = model.split("/")
    name = "/".join(parts[1:] if len(parts) > 1 and parts[0] in _ROUTES else parts)
    if name.startswith("ft:"):
        name = ":".join(name.split(":")[:2])
    if row := _row(f"{provider}/{name}") or (_provider_of(name) == provider and _row(name)):
        return name, row, True
    if provider in _GATEWAYS or provider == "openai":
        bare = name.rpartition("/")[2]  # of a gateway's `vendor/model`
        for upstream in (name, name.replace(".", "-"), bare, bare.replace(".", "-")):
            if row := _row(upstream):
                return upstream, row, provider in _GATEWAYS
    return name, {}, False


def _row(name: str) -> Mapping[str, Any]:
    models = _table()["models"]
    row: Mapping[str, Any] = models.get(name, {})
    return models.get(row["alias_of"], {}) if "alias_of" in row else row


def _provider_of(name: str) -> str | None:
    listed: str = _row(name).get("litellm_provider", "")
    # Some providers are listed by product line, as in vertex_ai-language-models and bedrock_converse.
    spellings = (listed, listed.partition("-")[0], listed.partition("_")[0])
    return next((spelling for spelling in spellings if spelling in _table()["providers"]), None)


def _rates(row: Mapping[str, Any]) -> dict[str, float]:
    return {key: rate for key, rate in row.items() if key.startswith(RATE_NAMES) and rate is not None}


def _price(listed: Mapping[str, float], given: Mapping[str, Any], label: str) -> Price | None:
    """Lay the given rates over the table's. One's own base rate voids the table's variants of it."""
    void = (INPUT, CACHE_READ, CACHE_WRITE) * (INPUT in given) + (OUTPUT, REASONING) * (OUTPUT in given)
    rates = {key: rate for key, rate in listed.items() if not key.startswith(void)}
    for key, rate in given.items():
        try:
            rates[key] = float(rate)
        except (TypeError, ValueError):
            rates[key] = -1
        if not 0 <= rates[key] < float("inf"):
            raise InputError(f"The {key} of the model {label!r} must be a number of dollars, 0 or more.")
    if (INPUT in rates) != (OUTPUT in rates):
        raise InputError(f"The model {label!r} has half a price. Set both {INPUT} and {OUTPUT}.")
    return Price(rates) if INPUT in rates else None


def _efforts(row: Mapping[str, Any], *, may_stop: bool) -> frozenset[str]:
    if "reasoning_effort_levels" in row or not row.get("supports_reasoning"):
        return frozenset(row.get("reasoning_effort_levels", ()))
    usual = USUAL_EFFORTS if may_stop and not row.get("thinking_always_on") else USUAL_EFFORTS - {"none"}
    levels = (*USUAL_EFFORTS, "minimal", "xhigh", "max")
    return frozenset(each for each in levels if row.get(f"supports_{each}_reasoning_effort", each in usual))


def _with_thinking(info: ModelInfo, settings: Mapping[str, Any]) -> ModelInfo:
    """Apply a setting that turns thinking on or off, in any provider's spelling."""
    for name in ("thinking", "reasoning", "reasoning_effort", "think", "chat_template_kwargs"):
        given = settings.get(name)
        if not isinstance(given, Mapping):
            given = {"effort": given}
        budget = given.get("budget_tokens", given.get("max_tokens"))
        switches = (budget, *map(given.get, ("type", "effort", "enabled", "enable_thinking")))
        if stated := [switch for switch in switches if switch is not None]:
            on = not any(switch in (False, "none", "disabled") for switch in stated)
            budget = budget if on and isinstance(budget, int) else 0
            return replace(info, thinks=on and bool(info.efforts), thinking_budget=max(0, budget))
    return info


@functools.cache
def _table() -> dict[str, Any]:
    """Return LiteLLM's providers, and its chat and embedding models.

    LiteLLM takes seconds and much memory to import, so another process asks it, once for each version.
    """
    path = user_cache_path("manyways") / f"litellm-models-{version('litellm')}.json"
    try:
        table: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        asked = subprocess.run(
            [sys.executable, "-P", "-c", _EXPORT_TABLE],
            env=NO_DOTENV | dict(os.environ),
            capture_output=True,
            text=True,
        )
        if asked.returncode:
            cause = asked.stderr.strip().rpartition("\n")[2]
            raise ManywaysError(f"LiteLLM cannot be imported ({cause}). Install it again.") from None
        text = asked.stdout.splitlines()[-1]
        with suppress(ManywaysError):  # without a cache folder, each start is merely slower
            write_atomically(path, text)
        table = json.loads(text)
    return table | {"providers": frozenset(table["providers"])}
