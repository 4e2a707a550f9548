"""A model as the user names it: an alias, a LiteLLM model string, an embedded model or a `dspy.LM`."""

import difflib
import functools
import threading
from dataclasses import dataclass

from manyways.core.chat import ChatRequest
from manyways.core.errors import InputError
from manyways.models.config import Config, Entry
from manyways.models.deployment import Deployment, fingerprint, is_sampled
from manyways.models.embedded.catalog import is_embedded
from manyways.models.entries import deployment_for
from manyways.models.listings import with_provider
from manyways.models.via_embedded import EmbeddedTransport


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    """Safe to save: it holds no secret."""
    deployments: tuple[Deployment, ...]
    fallbacks: tuple[tuple[Deployment, ...], ...] = ()

    @property
    def embedded(self) -> bool:
        return all(deployment.embedded for deployment in self.deployments)

    @property
    def resolved(self) -> tuple[str, ...]:
        """The model strings that the name stands for, sorted. They hold no secret and no address."""
        return tuple(sorted({deployment.name for deployment in self.deployments}))

    @property
    def small(self) -> bool:
        """Whether it is an embedded model that is too small to follow long prompts."""
        return self.embedded

    @property
    def reasons(self) -> bool:
        """Whether hidden thoughts may count against a reply cap, so that a small cap leaves no reply."""
        return any(deployment.reasons for deployment in self.deployments)

    @property
    def max_tokens(self) -> int:
        """The reply cap of a request that has none."""
        return max(deployment.max_tokens for deployment in self.deployments)

    @property
    def rpm(self) -> int | None:
        return _together([limits.rpm for limits in {each.limits for each in self.deployments}])

    @property
    def tpm(self) -> int | None:
        return _together([limits.tpm for limits in {each.limits for each in self.deployments}])

    @property
    def every_deployment(self) -> tuple[Deployment, ...]:
        return sum(self.fallbacks, self.deployments)

    def price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Dollars on the dearest deployment, or None if one has no price."""
        costs = [each.usage(prompt_tokens, completion_tokens).cost for each in self.deployments]
        return None if None in costs else max(cost or 0.0 for cost in costs)

    def key(self, request: ChatRequest, seed: int) -> str:
        """The request's name in the store. The alias, keys, limits and fallbacks play no part."""
        asked = set()
        for deployment in self.deployments:
            body = deployment.body(request, seed)
            asked.add(fingerprint(deployment.identity, body, seed if is_sampled(body) else None))
        return fingerprint(sorted(asked), request.sample)

    def deployment(self, identity: str) -> Deployment | None:
        return next((each for each in self.every_deployment if each.identity == identity), None)


class Models:
    """Resolves names, each once."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._named: dict[str, Model] = {}
        self._embedded = functools.cache(EmbeddedTransport)
        self._lock = threading.Lock()

    def named(self, name: str) -> Model:
        with self._lock:
            if name not in self._named:
                fallbacks = (self._deployments(other, name) for other in self._config.fallbacks(name))
                self._named[name] = Model(name, self._deployments(name), tuple(fallbacks))
            return self._named[name]

    def resolved(self) -> list[Model]:
        with self._lock:
            return list(self._named.values())

    def _deployments(self, name: str, standing_in_for: str | None = None) -> tuple[Deployment, ...]:
        entries = self._config.deployments(name)
        if not entries:
            if not (is_embedded(name) or with_provider(name)):
                raise InputError(self._unknown(name, standing_in_for))
            entries = [Entry(model_name=name, litellm_params={"model": name})]
        return tuple(deployment_for(entry, self._config.shared_params(), self._embedded) for entry in entries)

    def _unknown(self, name: str, standing_in_for: str | None) -> str:
        aliases = self._config.aliases
        role = f", a fallback of {standing_in_for!r}" if standing_in_for else ""
        guess = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(name, aliases, n=1))
        known = (
            f"an alias from the config ({', '.join(aliases)})" if aliases else "an alias from a --config file"
        )
        return (
            f"Unknown model {name!r}{role}.{guess} Name {known}, "
            "a LiteLLM model string such as openai/gpt-5.4-mini, or local."
        )


def _together(limits: list[int | None]) -> int | None:
    return None if None in limits else sum(limit or 0 for limit in limits)
