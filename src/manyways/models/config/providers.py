"""Where a config's entry is called and as whom: its provider, address and key."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from manyways.core.errors import InputError
from manyways.models.config.file import ModelConfig
from manyways.models.config.model_info import with_provider
from manyways.models.config.params import LiteLLMParams
from manyways.models.transports.base import Connection, default_timeout
from manyways.models.transports.http import OPENAI


@dataclass(frozen=True, slots=True)
class _CompatibleProvider:
    """A provider that speaks OpenAI's chat completions: its variables, and its usual address."""

    base_variables: tuple[str, ...]
    key_variable: str
    base: str | None = None


OLLAMA = _CompatibleProvider(("OLLAMA_API_BASE",), "OLLAMA_API_KEY", "http://localhost:11434")
COMPATIBLE = {
    "openai": _CompatibleProvider(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "OPENAI_API_KEY", OPENAI),
    "hosted_vllm": _CompatibleProvider(("HOSTED_VLLM_API_BASE",), "HOSTED_VLLM_API_KEY"),
    "litellm_proxy": _CompatibleProvider(("LITELLM_PROXY_API_BASE",), "LITELLM_PROXY_API_KEY"),
    "lm_studio": _CompatibleProvider(
        ("LM_STUDIO_API_BASE",), "LM_STUDIO_API_KEY", "http://localhost:1234/v1"
    ),
    "openai_like": _CompatibleProvider(("OPENAI_LIKE_API_BASE",), "OPENAI_LIKE_API_KEY"),
    "ollama": OLLAMA,
    "ollama_chat": OLLAMA,
}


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
    known = COMPATIBLE.get(provider)
    usual = (f"{provider.upper()}_API_BASE", f"{provider.upper()}_BASE_URL")
    variables = known.base_variables if known else usual
    # The config's own variables come first, so that none from the shell leads elsewhere.
    ordered = sorted(variables, key=lambda each: each not in config.environment_variables)
    found = filter(None, (config.variable(each, alias) for each in ordered))
    base = params.api_base or next(found, known and known.base)
    if not base:
        if known:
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
    return Connection(
        base=base,
        api_key=params.api_key or _key(config, provider, alias),
        timeout=params.timeout
        or default_timeout(params.service_tier or params.extra_body.get("service_tier")),
        headers=headers,
        extra_body=params.extra_body,
        never_sent=tuple(params.additional_drop_params),
        ssl_verify=params.ssl_verify,
        variables=config.variables,
    )


def _key(config: ModelConfig, provider: str, alias: str) -> str | None:
    """Return the key in the provider's usual variable. LiteLLM finds the shell's by itself."""
    if known := COMPATIBLE.get(provider):
        return config.variable(known.key_variable, alias)
    variable = f"{provider.upper()}_API_KEY"
    return config.variable(variable, alias) if variable in config.environment_variables else None
