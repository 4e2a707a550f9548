"""Where a config's entry is called and as whom: its provider, address and key."""

from urllib.parse import urlsplit

from manyways.core.errors import InputError
from manyways.models.config.file import ModelConfig
from manyways.models.config.model_info import with_provider
from manyways.models.config.params import LiteLLMParams
from manyways.models.transports.base import Connection, default_timeout
from manyways.models.transports.http import OPENAI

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
