"""What the stand-ins share: a scripted model that thinks, runs out of tokens and bills for them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from support.server import Scripted, ScriptedServer
from support.world import World

KEY = "stand-in-key"
THOUGHT = "Hmm, the answer may be 404."
THOUGHT_TOKENS = 3000
"""More than a cap that suits plain models."""


class Refusal(Exception):
    """An HTTP error. `fields` are what the provider's error body holds besides the message."""

    def __init__(self, status: int, message: str, *, headers: Mapping[str, str] | None = None, **fields):
        super().__init__(message)
        self.status, self.headers, self.fields = status, headers or {}, fields


@dataclass(frozen=True)
class Call:
    """A request that kept the provider's rules, in terms that all providers share."""

    messages: list[dict]
    cap: int | None
    thinks: bool
    temperature: float | None = None
    schema: dict | None = None
    """The schema that the provider will enforce."""
    logprobs: bool = False
    options: dict = field(default_factory=dict)
    """What the provider's own `write` needs to know of the request."""

    @property
    def prompt_tokens(self) -> int:
        return sum(len(message["content"].split()) for message in self.messages)


@dataclass(frozen=True)
class Generation:
    text: str
    ending: Literal["stop", "length", "filtered"]
    prompt_tokens: int
    thought_tokens: int

    @property
    def text_tokens(self) -> int:
        return len(self.text.split())

    @property
    def output_tokens(self) -> int:
        return self.thought_tokens + self.text_tokens


class StandIn(ScriptedServer, ABC):
    """One model of one provider. It refuses what the provider documents that it refuses."""

    models: ClassVar[tuple[str, str]]
    """The LiteLLM names of a model that does not think unless asked, and of one that does."""
    context = 100_000
    failures: ClassVar[Mapping[str, Refusal]]
    """The provider's own words for `bad key`, `overload`, `too long` and, where it bills, `spend limit`."""

    def __init__(self, *, thinking: bool):
        super().__init__(self._respond)
        self.thinking = thinking
        self.model = self.models[thinking]
        self.world = World(usual=1.0)
        self.refuse = lambda: None
        """Asked before each reply for a `Refusal` to give in its place."""
        self.filters = False
        """Whether the provider's filter stops replies midway."""
        self.calls: list[Call] = []
        self.billed: list[Generation] = []
        self.refusals: list[Refusal] = []

    @property
    def root(self) -> str:
        return self.url.removesuffix("/v1")

    def params(self) -> dict:
        """Return the `litellm_params` that a user would write, pointed at this server."""
        return {"model": self.model, "api_base": self.url, "api_key": KEY}

    def deployment(self, alias="mock", **litellm_params):
        return {"model_name": alias, "litellm_params": self.params() | litellm_params}

    @abstractmethod
    def read(self, path: str, headers: Mapping[str, str], body: dict) -> Call:
        """Check a request against the provider's rules, and raise its `Refusal` of one that breaks them."""

    @abstractmethod
    def write(self, call: Call, made: Generation) -> dict:
        """Return the body of a reply."""

    @abstractmethod
    def write_error(self, refusal: Refusal) -> dict:
        """Return the body of an error."""

    def check_key(self, given: str | None) -> None:
        if given != KEY:
            raise self.failures["bad key"]

    def check_length(self, call: Call) -> None:
        if call.prompt_tokens > self.context:
            raise self.failures["too long"]

    def _respond(self, body: dict) -> Scripted:
        try:
            call = self.read(self.paths[-1], self.headers[-1], body)
            self.check_length(call)
            if refusal := self.refuse():
                raise refusal
        except Refusal as refusal:
            self.refusals.append(refusal)
            return Scripted(status=refusal.status, headers=refusal.headers, body=self.write_error(refusal))
        made = self._generate(call)
        self.calls.append(call)
        self.billed.append(made)
        return Scripted(body=self.write(call, made))

    def _generate(self, call: Call) -> Generation:
        asked = {"messages": call.messages}
        if call.schema:
            asked["response_format"] = {"type": "json_schema", "json_schema": {"schema": call.schema}}
        text = self.world(asked).text
        cap = call.cap or self.context
        thought = min(THOUGHT_TOKENS * call.thinks, cap)
        if self.filters:
            return Generation(text[:-1], "filtered", call.prompt_tokens, thought)
        if thought + len(text.split()) > cap:
            return Generation(" ".join(text.split()[: cap - thought]), "length", call.prompt_tokens, thought)
        return Generation(text, "stop", call.prompt_tokens, thought)


def require(condition: object, message: str, status: int = 400, **fields) -> None:
    if not condition:
        raise Refusal(status, message, **fields)


def require_known(given: Collection[str], known: str, message: str) -> None:
    """Refuse any name outside the words of `known`. `message` has a slot for the name."""
    for name in given:
        require(name in known.split(), message.format(name))


def subschemas(schema: object):
    """Yield a JSON schema and every schema inside it."""
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        for inner in (*named, *schema.get("anyOf", ()), schema.get("items")):
            yield from subschemas(inner)
