"""The `litellm_params` of a config's entry, and the provider, address and key that they come to."""

import difflib
import functools
import logging
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, AliasChoices, Field, ValidationError

from manyways.core.errors import InputError
from manyways.models.budget import INPUT, OUTPUT
from manyways.models.config.file import ConfigSection, ModelConfig, ModelEntry, explain
from manyways.models.config.model_info import RATE_NAMES, with_provider
from manyways.models.transports.base import Connection, default_timeout
from manyways.models.transports.http import OPENAI

log = logging.getLogger(__name__)

COMPATIBLE = {
    "openai": OPENAI,
    "hosted_vllm": None,
    "litellm_proxy": None,
    "lm_studio": "http://localhost:1234/v1",
    "openai_like": None,
    "ollama": "http://localhost:11434",
    "ollama_chat": "http://localhost:11434",
}
"""The providers that speak OpenAI's chat completions, each with its usual address."""
# What an OpenAI-compatible server reads from the body as it stands. Anything else needs LiteLLM.
BODY_OPTIONS = frozenset(
    {
        *("stop", "presence_penalty", "frequency_penalty", "repetition_penalty", "logit_bias"),
        *("top_k", "min_p", "reasoning_effort", "verbosity", "chat_template_kwargs", "response_format"),
        *("user", "store"),
    }
)
# These would multiply the calls, take over a job of the engine's, or repeat a setting under another name.
_WITHOUT_EFFECT = frozenset(
    {
        *("n", "stream", "stream_options", "stream_timeout", "caching", "cache", "fallbacks"),
        *("tags", "max_budget", "budget_duration", "cooldown_time", "region_name"),
        *("max_retries", "max_completion_tokens", "request_timeout", "api_base", "headers"),
    }
)
_NOT_TYPOS = frozenset({"speed"})


def _either(*names: str, **rules: Any) -> Any:
    return Field(None, validation_alias=AliasChoices(*names), **rules)


class LiteLLMParams(ConfigSection):
    """The `litellm_params` that the engine acts on itself."""

    model: str
    custom_llm_provider: str | None = None
    litellm_credential_name: str | None = None
    api_base: str | None = _either("base_url", "api_base")
    use_litellm_proxy: bool = False
    api_key: Annotated[str, AfterValidator(str.strip)] | None = None
    organization: str | None = None
    extra_headers: dict[str, str] | None = _either("extra_headers", "headers", "default_headers")
    extra_body: dict[str, Any] = Field(default_factory=dict)
    ssl_verify: bool | str = Field(True, union_mode="left_to_right")
    timeout: float | None = _either("timeout", "request_timeout", gt=0)
    num_retries: int | None = _either("num_retries", "max_retries", ge=0)
    rpm: int | None = Field(None, gt=0)
    tpm: int | None = Field(None, gt=0)
    itpm: int | None = Field(None, gt=0)
    otpm: int | None = Field(None, gt=0)
    max_parallel_requests: int | None = Field(None, gt=0)
    weight: float = Field(1.0, ge=0)
    order: int | None = None
    max_tokens: int | None = _either("max_tokens", "max_completion_tokens", gt=0)
    max_output_tokens: int | None = Field(None, gt=0)
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = None
    service_tier: str | None = None
    input_cost_per_token: float | None = Field(None, ge=0)
    output_cost_per_token: float | None = Field(None, ge=0)
    base_model: str | None = None
    drop_params: bool | None = None
    additional_drop_params: list[str] = Field(default_factory=list)

    @property
    def tier(self) -> str | None:
        return self.service_tier or self.extra_body.get("service_tier")

    @property
    def passed_on(self) -> dict[str, Any]:
        """The other parameters, which go to the provider."""
        return {
            name: value
            for name, value in (self.model_extra or {}).items()
            if not (name.startswith(RATE_NAMES) or name in _WITHOUT_EFFECT or "_cost" in name)
        }


def gather_params(config: ModelConfig, entry: ModelEntry, *, strict: bool = True) -> LiteLLMParams:
    """Gather an entry's parameters from every place where LiteLLM reads them."""
    alias = entry.model_name
    expand = functools.partial(config.expand, alias=alias, strict=strict)
    own, beside = dict(entry.litellm_params), dict(entry.model_extra or {})
    limits = ("rpm", "tpm", "itpm", "otpm")
    described = (*RATE_NAMES, *limits, "base_model", "max_output_tokens", "order")
    inherited = {name: value for name, value in entry.model_info.items() if name.startswith(described)}
    if entry.model_info.get("mode") == "embedding" and INPUT in inherited | own:
        inherited.setdefault(OUTPUT, 0)
    inherited |= {name: beside.pop(name) for name in limits if name in beside}
    if beside:
        raise InputError(f"In the model {alias!r}, move {', '.join(beside)} under litellm_params.")
    named = own.get("litellm_credential_name") or config.shared_params().get("litellm_credential_name")
    if credential := expand(named):
        inherited |= config.credential(credential, alias)
    # A max_tokens or a sample count hidden in the body would slip past the reservations.
    if isinstance(extra := own.get("extra_body"), dict):
        lifted = {"max_tokens", "max_completion_tokens", "n", "stream", "temperature", "top_p", "seed"}
        inherited |= {name: value for name, value in extra.items() if name in lifted}
        own["extra_body"] = {name: value for name, value in extra.items() if name not in lifted}
    given = inherited | {name: value for name, value in own.items() if value is not None}
    try:
        params = LiteLLMParams.model_validate(expand(given))
        shared = LiteLLMParams.model_validate(expand(config.shared_params()) | {"model": ""})
    except ValidationError as error:
        raise InputError(f"The litellm_params of the model {alias!r} are wrong. {explain(error)}") from None
    unset = shared.model_fields_set - params.model_fields_set
    return params.model_copy(update=shared.model_dump(include=unset))


def check_provider_params(params: LiteLLMParams, alias: str) -> None:
    others = params.passed_on
    if "guardrails" in others:
        raise InputError(
            f"The model {alias!r} has guardrails, which only LiteLLM's proxy can apply. Run that proxy, and "
            "name the model as litellm_proxy/NAME."
        )
    unused = [
        name for name in params.model_extra or {} if not (name in others or name.startswith(RATE_NAMES))
    ]
    if unused:
        log.warning("These settings of the model %r have no effect here: %s.", alias, ", ".join(unused))
    for name in others.keys() - BODY_OPTIONS - _NOT_TYPOS:
        # Passed on, a mistyped api_base would send the questions to the provider's public host.
        if meant := difflib.get_close_matches(name.lower(), LiteLLMParams.model_fields, n=1, cutoff=0.85):
            raise InputError(f"The model {alias!r} has an unknown setting, {name}. Did you mean {meant[0]}?")


def model_string(config: ModelConfig, params: LiteLLMParams, alias: str) -> str:
    """Return the model as `provider/name`, with the provider that LiteLLM would call."""
    provider, extra = params.custom_llm_provider, params.model_extra or {}
    if params.use_litellm_proxy or config.variable("USE_LITELLM_PROXY", alias).lower() == "true":
        provider = "litellm_proxy"
    elif not params.api_base and (extra.get("azure") or extra.get("deployment_id")):
        provider = "azure"
    if provider:
        return f"{provider}/{params.model.removeprefix(f'{provider}/')}"
    if name := with_provider(params.model):
        return name
    raise InputError(
        f"The model {alias!r} is set to {params.model!r}, which names no known provider. "
        f"For an OpenAI-compatible server, write openai/{params.model}."
    )


def address_of(config: ModelConfig, name: str, params: LiteLLMParams, alias: str) -> str | None:
    provider = name.partition("/")[0]
    variables = [_variable(provider, "API_BASE")]
    if provider == "openai":
        variables.insert(0, "OPENAI_BASE_URL")
    elif provider not in COMPATIBLE:
        variables.append(_variable(provider, "BASE_URL"))
    # The config's own variables come first, so that none from the shell leads elsewhere.
    ordered = sorted(variables, key=lambda each: each not in config.environment_variables)
    found = filter(None, (config.variable(each, alias) for each in ordered))
    base = params.api_base or next(found, COMPATIBLE.get(provider))
    if not base:
        if provider in COMPATIBLE:
            raise InputError(f"{name} needs an address. Set api_base in the config, or {variables[0]}.")
        return None
    try:
        address = urlsplit(base.strip())
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return base.strip()
    except ValueError:
        pass
    raise InputError(f"The api_base of {name} must be an address such as http://localhost:8000/v1.")


def connection_of(
    config: ModelConfig, name: str, base: str | None, params: LiteLLMParams, alias: str
) -> Connection:
    provider = name.partition("/")[0]
    headers = dict(params.extra_headers or {})
    ambient = provider == "openai" and config.variable("OPENAI_ORGANIZATION", alias)
    if organization := params.organization or ambient:
        headers["OpenAI-Organization"] = organization
    key, variable = params.api_key, _variable(provider, "API_KEY")
    if not key and (provider in COMPATIBLE or variable in config.environment_variables):
        key = config.variable(variable, alias)  # any other key LiteLLM finds by itself
    return Connection(
        base=base,
        api_key=key or None,
        timeout=params.timeout or default_timeout(params.tier),
        headers=headers,
        extra_body=params.extra_body,
        never_sent=tuple(params.additional_drop_params),
        ssl_verify=params.ssl_verify,
        variables=config.variables,
    )


def _variable(provider: str, ending: str) -> str:
    return f"{provider.replace('ollama_chat', 'ollama').upper()}_{ending}"
