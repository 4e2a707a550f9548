"""Turns a name into a model: describes each of its entries, and chooses the transport that serves it."""

import difflib
import fnmatch
import functools
import logging
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from manyways.core.errors import InputError
from manyways.models.budget import INPUT, OUTPUT, Price
from manyways.models.config.file import ModelConfig, ModelEntry
from manyways.models.config.identity import deciding_settings, deciding_variables, route
from manyways.models.config.model_info import (
    USUAL_EFFORTS,
    ModelInfo,
    model_info,
    openai_region,
    with_provider,
)
from manyways.models.config.params import (
    BODY_OPTIONS,
    COMPATIBLE,
    LiteLLMParams,
    address_of,
    check_provider_params,
    connection_of,
    gather_params,
    model_string,
)
from manyways.models.config.redaction import public_address, secrets_in
from manyways.models.dispatch.admission import RateLimits
from manyways.models.embedded import catalog
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.former import former_identity
from manyways.models.model import Deployment, FormerIdentity, Model, fingerprint
from manyways.models.transports.base import Connection, Transport
from manyways.models.transports.http import HttpTransport
from manyways.models.transports.lite_llm import LiteLLMProcess, LiteLLMTransport

log = logging.getLogger(__name__)

EMBEDDED_MAX_TOKENS = 400


class ModelResolver:
    """Resolves names against a config, each name once."""

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._named: dict[str, Model] = {}
        self._embedded = functools.cache(EmbeddedTransport)  # one server, however many aliases name it
        self._process = LiteLLMProcess(config.variables)
        self._lock = threading.Lock()

    def named(self, name: str) -> Model:
        with self._lock:
            if name not in self._named:
                others = self._config.fallbacks(name)
                fallbacks = (Model(each, self._deployments(each, name), after=kind) for each, kind in others)
                self._named[name] = Model(name, self._deployments(name), tuple(fallbacks))
            return self._named[name]

    def transports(self) -> set[Transport]:
        with self._lock:
            return {each.transport for model in self._named.values() for each in model.every_deployment}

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
        alias, params = entry.model_name, gather_params(self._config, entry)
        check_provider_params(params, alias)
        others = params.passed_on
        options = params.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
        options |= {name: others.pop(name) for name in sorted(BODY_OPTIONS & others.keys())}
        transport: Transport
        if embedded := not params.api_base and catalog.is_embedded(params.model):
            name, source, base = params.model, catalog.identity(params.model), None
            options |= others | params.extra_body
            (info, max_tokens), transport = _embedded_info(name, options), self._embedded(name)
            if "timeout" in entry.litellm_params:
                log.warning("The timeout of %r has no effect: an embedded model gets an hour.", alias)
        else:
            name = source = model_string(self._config, params, alias)
            base, max_tokens = address_of(self._config, name, params, alias), None
            settings = params.model_dump(exclude_none=True) | params.extra_body
            info = model_info(_listed_name(name, params.base_model), settings, alias, base)
            if "cache_control_injection_points" in others:
                info = replace(info, cache_from=None)
            connection = connection_of(self._config, name, base, params, alias)
            transport = self._transport(name, connection, params, info)
            if isinstance(transport, LiteLLMTransport) and re.match("ollama[^/]*/(?!gpt-oss)", name):
                info = replace(info, same_efforts=True)
        if params.max_tokens and params.max_tokens <= info.thinking_budget:
            raise InputError(f"The model {alias!r} needs a max_tokens above its thinking budget, or none.")

        endpoint = public_address(base) if base else ""
        rates = (params.rpm, params.tpm, params.max_parallel_requests)
        # Providers count their limits by key and model, whatever the aliases are.
        lane = fingerprint(source, endpoint, route(base, params.extra_headers or {}), params.api_key, rates)
        if embedded:
            rates = (*rates[:2], min(catalog.SLOTS, params.max_parallel_requests or catalog.SLOTS))
        identity, former = self._identities(params, source, base)
        contested = not embedded and self._is_contested(alias, name, identity, former)
        return Deployment(
            name=name,
            endpoint=endpoint,
            identity=former.without_route if embedded else identity,
            former=None if contested else former,
            limits=RateLimits(
                lane, *rates, params.itpm, params.otpm, counts_max_tokens=name.startswith("azure/")
            ),
            info=info,
            transport=transport,
            max_tokens=params.max_tokens or max_tokens,
            options=options,
            tier=params.tier,
            embedded=embedded,
            retries=params.num_retries,
            weight=params.weight,
            order=params.order,
            secrets=tuple(secrets_in(params.model_dump() | {"api_base": base, "": self._config.variables})),
        )

    def _identities(self, params: LiteLLMParams, source: str, base: str | None) -> tuple[str, FormerIdentity]:
        """Hash what decides the replies, apart from the options in each request, now and as before."""
        others = params.passed_on
        sent = {name: others[name] for name in others.keys() - BODY_OPTIONS} | params.extra_body
        untiered = {name: value for name, value in sent.items() if name != "service_tier"}
        place, dropped = (source, public_address(base) if base else ""), params.additional_drop_params
        variables = deciding_variables(self._config.variables, source.partition("/")[0], addressed=bool(base))
        routed = route(base, params.extra_headers or {})
        current = fingerprint(*place, deciding_settings(untiered), dropped, routed, variables)
        return current, former_identity(
            sent, lambda it: fingerprint(*place, it, dropped), params.service_tier
        )

    def _is_contested(self, alias: str, name: str, identity: str, former: FormerIdentity) -> bool:
        """Tell whether another alias is a different model, which earlier releases took for this one."""
        for entry in self._config.model_list:
            with suppress(InputError):  # an entry is checked only when it is chosen
                params = gather_params(self._config, entry, strict=False)
                pattern = model_string(self._config, params, entry.model_name) if params.model != "*" else "*"
                if entry.model_name != alias and (name == pattern or fnmatch.fnmatchcase(name, pattern)):
                    base = address_of(self._config, name, params, entry.model_name)
                    other, other_former = self._identities(params, name, base)
                    if other_former.without_route == former.without_route and other != identity:
                        return True
        return False

    def _transport(
        self, name: str, connection: Connection, params: LiteLLMParams, info: ModelInfo
    ) -> Transport:
        provider, _, wire_name = name.partition("/")
        others = {key: value for key, value in params.passed_on.items() if key not in BODY_OPTIONS}
        ollama = provider in ("ollama", "ollama_chat")
        is_openai = openai_region(connection.base) is not None  # a gateway may translate chat completions
        responses = wire_name.startswith("responses/") or (info.responses_only and is_openai)
        if provider in COMPATIBLE and not others and not responses:
            return HttpTransport(wire_name, connection, ollama=ollama)
        if ollama:  # LiteLLM's `ollama/` flattens the chat into one prompt, and hides cut-offs
            name = f"ollama_chat/{wire_name}"
        # LiteLLM may read any of the config's variables, but for a key or address that the call itself gives.
        given = ("_API_KEY",) * bool(connection.api_key) + ("_API_BASE", "_BASE_URL") * bool(connection.base)
        process = None if all(each.endswith(given) for each in connection.variables) else self._process
        return LiteLLMTransport(name, connection, others | {"base_model": params.base_model}, process)


def _listed_name(name: str, base_model: str | None) -> str:
    """Return the name to look up. Azure has its own prices for a base model that is given bare."""
    if base_model and "/" not in base_model and name.startswith("azure/"):
        return f"azure/{base_model}"
    return with_provider(base_model or name) or name


def _embedded_info(name: str, options: Mapping[str, Any]) -> tuple[ModelInfo, int]:
    """Return what is known of an embedded model, and its `max_tokens`, which is fixed because it is slow."""
    can_think = catalog.default_effort(name) is not None
    info = ModelInfo(
        price=Price({INPUT: 0.0, OUTPUT: 0.0}),
        thinks=can_think and catalog.thinking_tokens(options.get("reasoning_effort")) > 0,
        efforts=USUAL_EFFORTS | {"minimal"} if can_think else frozenset(),
    )
    # Other embedded models keep the limit under which their replies are stored.
    return info, catalog.max_tokens(name) if can_think else EMBEDDED_MAX_TOKENS
