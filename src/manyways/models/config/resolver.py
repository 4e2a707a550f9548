"""Turns a name into a model: reads its entries' parameters, and chooses the client that serves each."""

import difflib
import fnmatch
import functools
import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, AliasChoices, Field, ValidationError

from manyways.core.errors import InputError
from manyways.models.budget import INPUT, OUTPUT, Price
from manyways.models.config.file import ConfigSection, ModelConfig, ModelEntry, explain
from manyways.models.config.identity import deciding_settings, deciding_variables, route
from manyways.models.config.model_info import RATE_NAMES, USUAL_EFFORTS, ModelInfo, model_info, with_provider
from manyways.models.config.redaction import is_secret, public_address, secrets_in
from manyways.models.dispatch.admission import RateLimits
from manyways.models.embedded import catalog
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.model import Deployment, Fallback, Model, fingerprint
from manyways.models.transports.base import Connection, Transport, default_timeout
from manyways.models.transports.http import OPENAI, HttpTransport
from manyways.models.transports.lite_llm import Client, LiteLLM, LiteLLMTransport
from manyways.models.transports.lite_llm_process import LiteLLMProcess

log = logging.getLogger(__name__)

EMBEDDED_MAX_TOKENS = 400

# What an OpenAI-compatible server reads from the body as it stands. Anything else needs LiteLLM.
_BODY_OPTIONS = frozenset(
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


@dataclass(frozen=True, slots=True)
class _CompatibleProvider:
    """A provider that speaks OpenAI's chat completions: its variables, and its usual address."""

    base_variables: tuple[str, ...]
    key_variable: str
    base: str | None = None


_OLLAMA = _CompatibleProvider(("OLLAMA_API_BASE",), "OLLAMA_API_KEY", "http://localhost:11434")
_COMPATIBLE = {
    "openai": _CompatibleProvider(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "OPENAI_API_KEY", OPENAI),
    "hosted_vllm": _CompatibleProvider(("HOSTED_VLLM_API_BASE",), "HOSTED_VLLM_API_KEY"),
    "litellm_proxy": _CompatibleProvider(("LITELLM_PROXY_API_BASE",), "LITELLM_PROXY_API_KEY"),
    "lm_studio": _CompatibleProvider(
        ("LM_STUDIO_API_BASE",), "LM_STUDIO_API_KEY", "http://localhost:1234/v1"
    ),
    "openai_like": _CompatibleProvider(("OPENAI_LIKE_API_BASE",), "OPENAI_LIKE_API_KEY"),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}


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


@dataclass(frozen=True, slots=True)
class _Identities:
    """A deployment's identity today, and in earlier releases."""

    current: str
    without_route: str
    with_tier: str


class ModelResolver:
    """Resolves names against a config, each name once."""

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._named: dict[str, Model] = {}
        self._embedded = functools.cache(EmbeddedTransport)  # one server, however many aliases name it
        self._litellm_process = LiteLLMProcess(config.variables)
        self._lock = threading.Lock()

    def named(self, name: str) -> Model:
        with self._lock:
            if name not in self._named:
                others = self._config.fallbacks(name)
                fallbacks = (Fallback(self._deployments(other, name), after) for other, after in others)
                self._named[name] = Model(name, self._deployments(name), tuple(fallbacks))
            return self._named[name]

    def resolved(self) -> list[Model]:
        with self._lock:
            return list(self._named.values())

    def _deployments(self, name: str, fallback_of: str | None = None) -> tuple[Deployment, ...]:
        entries = self._config.entries(name)
        if not entries:
            # A fallback's bare name may be a forgotten alias, so it never means a provider's public host.
            is_public = with_provider(name) and ("/" in name or not fallback_of)
            if not (is_public or catalog.is_embedded(name)):
                raise InputError(self._unknown(name, fallback_of))
            entries = [ModelEntry(model_name=name, litellm_params={"model": name})]
        return tuple(map(self._deployment, entries))

    def _unknown(self, name: str, fallback_of: str | None) -> str:
        aliases = self._config.aliases
        guess = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, aliases, n=1))
        if fallback_of:
            return f"Unknown model {name!r}, a fallback of {fallback_of!r}.{guess} Add it to model_list."
        known = f"the config ({', '.join(aliases)})" if aliases else "a config file"
        return (
            f"Unknown model {name!r}.{guess} Name an alias from {known}, "
            "a LiteLLM model string such as openai/gpt-5.4-mini, or local."
        )

    def _deployment(self, entry: ModelEntry) -> Deployment:
        alias, params = entry.model_name, self._params(entry)
        _check_provider_params(params, alias)
        others = _provider_params(params)
        options = params.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
        options |= {name: others.pop(name) for name in sorted(_BODY_OPTIONS & others.keys())}
        transport: Transport
        if embedded := not params.api_base and catalog.is_embedded(params.model):
            name, source, base = params.model, catalog.identity(params.model), None
            options |= others | params.extra_body
            (info, cap), transport = _embedded_info(name, options), self._embedded(name)
            if "timeout" in entry.litellm_params:
                log.warning("The timeout of %r has no effect: an embedded model gets an hour.", alias)
        else:
            name = source = self._model_string(params, alias)
            base, cap = self._address(name, params, alias), None
            settings = params.model_dump(exclude_none=True) | params.extra_body
            info = model_info(_listed_name(name, params.base_model), settings, alias)
            if "cache_control_injection_points" in others:
                info = replace(info, cache_from=None)
            transport = self._transport(
                name, self._connection(name, base, params, alias), params, others, info
            )
        if params.max_tokens and params.max_tokens <= info.thinking_budget:
            raise InputError(f"The model {alias!r} needs a max_tokens above its thinking budget, or none.")

        endpoint = public_address(base) if base else ""
        rates = (params.rpm, params.tpm, params.max_parallel_requests)
        # Providers count their limits by key and model, whatever the aliases are.
        lane = fingerprint(source, endpoint, route(base, params.extra_headers or {}), params.api_key, rates)
        identities = self._identities(params, source, base)
        deployment = Deployment(
            name=name,
            endpoint=endpoint,
            identity=identities.without_route if embedded else identities.current,
            limits=RateLimits(lane, *rates, params.itpm, params.otpm, counts_cap=name.startswith("azure/")),
            info=info,
            transport=transport,
            max_tokens=params.max_tokens or cap,
            options=options,
            tier=params.service_tier or params.extra_body.get("service_tier"),
            embedded=embedded,
            retries=params.num_retries,
            weight=params.weight,
            order=params.order,
            secrets=tuple(secrets_in(params.model_dump() | {"api_base": base, "": self._config.variables})),
        )
        if not embedded and self._is_contested(alias, name, identities):
            return deployment
        with_tier = options | params.model_dump(include={"service_tier"}, exclude_none=True)
        first = replace(deployment, identity=identities.with_tier, options=with_tier)
        former = replace(deployment, identity=identities.without_route, former=first if first.tier else None)
        return replace(deployment, former=former)

    def _identities(self, params: LiteLLMParams, source: str, base: str | None) -> _Identities:
        """Hash what decides the replies, apart from the options that each request's body holds."""
        others = _provider_params(params)
        sent = {name: others[name] for name in others.keys() - _BODY_OPTIONS} | params.extra_body
        untiered = {name: value for name, value in sent.items() if name != "service_tier"}
        place, dropped = (source, public_address(base) if base else ""), params.additional_drop_params
        variables = deciding_variables(self._config.variables, source.partition("/")[0], addressed=bool(base))
        routed = route(base, params.extra_headers or {})

        def earlier(settings: Mapping[str, Any]) -> str:
            return fingerprint(*place, {k: v for k, v in settings.items() if not is_secret(k)}, dropped)

        current = fingerprint(*place, deciding_settings(untiered), dropped, routed, variables)
        return _Identities(current, earlier(untiered), earlier(sent))

    def _is_contested(self, alias: str, name: str, own: _Identities) -> bool:
        """Tell whether another alias is a different model, which earlier releases took for this one."""
        for entry in self._config.model_list:
            with suppress(InputError):  # an entry is checked only when it is chosen
                params = self._params(entry, strict=False)
                pattern = self._model_string(params, entry.model_name) if params.model != "*" else "*"
                if entry.model_name != alias and (name == pattern or fnmatch.fnmatchcase(name, pattern)):
                    other = self._identities(params, name, self._address(name, params, entry.model_name))
                    if other.without_route == own.without_route and other.current != own.current:
                        return True
        return False

    def _params(self, entry: ModelEntry, *, strict: bool = True) -> LiteLLMParams:
        """Gather an entry's parameters from every place where LiteLLM reads them."""
        config, alias = self._config, entry.model_name
        expand = functools.partial(config.expand, alias=alias, strict=strict)
        own, beside = dict(entry.litellm_params), dict(entry.model_extra or {})
        limits = ("rpm", "tpm", "itpm", "otpm")
        described = (*RATE_NAMES, *limits, "base_model", "max_output_tokens", "order")
        inherited = {name: value for name, value in entry.model_info.items() if name.startswith(described)}
        inherited |= {name: beside.pop(name) for name in limits if name in beside}
        if beside:
            raise InputError(f"In the model {alias!r}, move {', '.join(beside)} under litellm_params.")
        named = own.get("litellm_credential_name") or config.shared_params().get("litellm_credential_name")
        if credential := expand(named):
            inherited |= config.credential(credential, alias)
        # A reply cap or a sample count hidden in the body would slip past the reservations.
        if isinstance(extra := own.get("extra_body"), dict):
            lifted = {"max_tokens", "max_completion_tokens", "n", "stream", "temperature", "top_p", "seed"}
            inherited |= {name: value for name, value in extra.items() if name in lifted}
            own["extra_body"] = {name: value for name, value in extra.items() if name not in lifted}
        given = inherited | {name: value for name, value in own.items() if value is not None}
        try:
            params = LiteLLMParams.model_validate(expand(given))
            shared = LiteLLMParams.model_validate(expand(config.shared_params()) | {"model": ""})
        except ValidationError as error:
            raise InputError(
                f"The litellm_params of the model {alias!r} are wrong. {explain(error)}"
            ) from None
        unset = shared.model_fields_set - params.model_fields_set
        return params.model_copy(update=shared.model_dump(include=unset))

    def _model_string(self, params: LiteLLMParams, alias: str) -> str:
        """Return the model as `provider/name`, with the provider that LiteLLM would call."""
        provider, extra = params.custom_llm_provider, params.model_extra or {}
        if params.use_litellm_proxy or self._config.variable("USE_LITELLM_PROXY", alias).lower() == "true":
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

    def _address(self, name: str, params: LiteLLMParams, alias: str) -> str | None:
        provider = name.partition("/")[0]
        known = _COMPATIBLE.get(provider)
        usual = (f"{provider.upper()}_API_BASE", f"{provider.upper()}_BASE_URL")
        variables = known.base_variables if known else usual
        # The config's own variables come first, so that none from the shell leads elsewhere.
        ordered = sorted(variables, key=lambda each: each not in self._config.environment_variables)
        found = filter(None, (self._config.variable(each, alias) for each in ordered))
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

    def _connection(self, name: str, base: str | None, params: LiteLLMParams, alias: str) -> Connection:
        provider, config = name.partition("/")[0], self._config
        headers = dict(params.extra_headers or {})
        ambient = provider == "openai" and config.variable("OPENAI_ORGANIZATION", alias)
        if organization := params.organization or ambient:
            headers["OpenAI-Organization"] = organization
        return Connection(
            base=base,
            api_key=params.api_key or self._key(provider, alias),
            timeout=params.timeout
            or default_timeout(params.service_tier or params.extra_body.get("service_tier")),
            headers=headers,
            extra_body=params.extra_body,
            never_sent=tuple(params.additional_drop_params),
            ssl_verify=params.ssl_verify,
            variables=config.variables,
        )

    def _key(self, provider: str, alias: str) -> str | None:
        """Return the key in the provider's usual variable. LiteLLM finds the shell's by itself."""
        if known := _COMPATIBLE.get(provider):
            return self._config.variable(known.key_variable, alias)
        variable = f"{provider.upper()}_API_KEY"
        return (
            self._config.variable(variable, alias) if variable in self._config.environment_variables else None
        )

    def _transport(
        self,
        name: str,
        connection: Connection,
        params: LiteLLMParams,
        others: Mapping[str, Any],
        info: ModelInfo,
    ) -> Transport:
        provider, _, wire_name = name.partition("/")
        known = _COMPATIBLE.get(provider)
        responses = wire_name.startswith("responses/") or (info.responses_only and connection.base == OPENAI)
        if known and not others and not responses:
            return HttpTransport(wire_name, connection, ollama=known is _OLLAMA)
        if known is _OLLAMA:  # LiteLLM's `ollama/` flattens the chat into one prompt, and hides cut-offs
            name = f"ollama_chat/{wire_name}"
        return LiteLLMTransport(
            name, connection, {**others, "base_model": params.base_model}, self._litellm(connection)
        )

    def _litellm(self, connection: Connection) -> Client:
        """Return LiteLLM in this process, unless it may need to read a variable that the config sets."""
        # It looks for no key or address that the call itself gives.
        given = ("_API_KEY",) * bool(connection.api_key) + ("_API_BASE", "_BASE_URL") * bool(connection.base)
        return (
            LiteLLM() if all(name.endswith(given) for name in connection.variables) else self._litellm_process
        )


def _provider_params(params: LiteLLMParams) -> dict[str, Any]:
    """Return the parameters that are passed on to the provider."""
    return {
        name: value
        for name, value in (params.model_extra or {}).items()
        if not (name.startswith(RATE_NAMES) or name in _WITHOUT_EFFECT or "_cost" in name)
    }


def _check_provider_params(params: LiteLLMParams, alias: str) -> None:
    others = _provider_params(params)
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
    for name in others.keys() - _BODY_OPTIONS - _NOT_TYPOS:
        # Passed on, a mistyped api_base would send the questions to the provider's public host.
        if meant := difflib.get_close_matches(name.lower(), LiteLLMParams.model_fields, n=1, cutoff=0.85):
            raise InputError(f"The model {alias!r} has an unknown setting, {name}. Did you mean {meant[0]}?")


def _listed_name(name: str, base_model: str | None) -> str:
    """Return the name to look up. Azure has its own prices for a base model that is given bare."""
    if base_model and "/" not in base_model and name.startswith("azure/"):
        return f"azure/{base_model}"
    return with_provider(base_model or name) or name


def _embedded_info(name: str, options: Mapping[str, Any]) -> tuple[ModelInfo, int]:
    """Return what is known of an embedded model, and its reply cap, which is fixed because it is slow."""
    can_think = catalog.default_effort(name) is not None
    info = ModelInfo(
        price=Price({INPUT: 0.0, OUTPUT: 0.0}),
        thinks=can_think and catalog.thinking_tokens(options.get("reasoning_effort")) > 0,
        efforts=USUAL_EFFORTS | {"minimal"} if can_think else frozenset(),
    )
    # Other embedded models keep the cap under which their replies are stored.
    return info, catalog.reply_cap(name) if can_think else EMBEDDED_MAX_TOKENS
