"""What the driver and its workers say to each other. It is all JSON, and none of it holds a secret."""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from manyways.core.errors import CallFailed, CapReached, InputError, ManywaysError, ModelError
from manyways.core.task import Question
from manyways.core.usage import Caps, Usage
from manyways.models.dispatch.admission import Settlement
from manyways.models.dispatch.monitor import Reading
from manyways.models.model import Deployment, Model, fingerprint
from manyways.models.store import ReplyKeys, StoredReply
from manyways.programs.file import ProgramSpec
from manyways.programs.policies.base import Decision

_LINGER = 0.01  # a Ray call costs about as much CPU as a model call, so messages are sent in batches
_ERRORS = {kind.__name__: kind for kind in (CallFailed, CapReached, InputError, ModelError)}


class ClusterJob(BaseModel):
    """What a worker needs in order to answer questions."""

    method: ProgramSpec
    solver: str
    judge: str | None
    config: str | None
    """The path of the driver's config. Its content may hold keys, so it is never sent."""
    concurrency: int
    caps: Caps
    seed: int


@dataclass(frozen=True, slots=True)
class SolveRequest:
    id: int
    question: Question


@dataclass(frozen=True, slots=True)
class SolveResult:
    id: int
    decision: Decision


@dataclass(frozen=True, slots=True)
class ClaimRequest:
    """Asks for a stored reply, or else for the sole right to call for it, until a `ReleaseRequest`."""

    id: int
    keys: ReplyKeys
    model: str
    settings: str


@dataclass(frozen=True, slots=True)
class ReleaseRequest:
    id: int
    new: tuple[ReplyKeys, StoredReply] | None
    """A reply to store, with the keys of the model that gave it."""


@dataclass(frozen=True, slots=True)
class FindRequest:
    """Asks for a stored reply from one of `sources`, for a call that has come to a fallback."""

    id: int
    keys: ReplyKeys
    model: str
    sources: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ReadingReport:
    """Says whether a reply gave an answer. The driver stops the job if most of all the workers' do not."""

    model: str
    reading: Reading


@dataclass(frozen=True, slots=True)
class AdmitRequest:
    """Asks for leave to send one attempt to a model's deployment. It ends with a `SettleRequest`."""

    id: int
    model: str
    deployment: int
    most: Usage


@dataclass(frozen=True, slots=True)
class SettleRequest:
    id: int
    settlement: Settlement


@dataclass(frozen=True, slots=True)
class Grant:
    id: int
    stored: StoredReply | None = None


@dataclass(frozen=True, slots=True)
class ErrorResult:
    id: int
    kind: str
    message: str

    @classmethod
    def of(cls, id: int, error: Exception) -> "ErrorResult":
        return cls(id, type(error).__name__, str(error))

    @property
    def error(self) -> ManywaysError:
        return _ERRORS.get(self.kind, ManywaysError)(self.message)


@dataclass(frozen=True, slots=True)
class WorkerNotice:
    text: str


LeaseMessage = ClaimRequest | ReleaseRequest | FindRequest | ReadingReport | AdmitRequest | SettleRequest
ClusterMessage = SolveRequest | SolveResult | LeaseMessage | Grant | ErrorResult | WorkerNotice
_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    kind.__name__: TypeAdapter(kind) for kind in get_args(ClusterMessage)
}


def encode(messages: Iterable[ClusterMessage]) -> str:
    # Pydantic's own JSON has no infinite log-probability, and no half of a surrogate pair.
    named = ((type(message).__name__, message) for message in messages)
    return json.dumps([(kind, _ADAPTERS[kind].dump_python(message)) for kind, message in named])


def decode(batch: str) -> list[ClusterMessage]:
    return [_ADAPTERS[kind].validate_python(fields) for kind, fields in json.loads(batch)]


def settings_of(model: Model) -> str:
    """Return a hash of what must be the same on every node: all that decides replies, prices and rates."""
    return fingerprint(
        [
            (each.identity, dict(each.options), each.max_tokens, each.info.price, each.tier, *_rates(each))
            for each in model.every_deployment
        ]
    )


def _rates(deployment: Deployment) -> tuple[int | None, ...]:
    return deployment.limits.rpm, deployment.limits.tpm


class Outbox:
    """Gathers messages into batches, in order."""

    def __init__(self) -> None:
        self._messages: list[ClusterMessage] = []
        self._filled = asyncio.Event()

    def put(self, message: ClusterMessage) -> None:
        self._messages.append(message)
        self._filled.set()

    async def take(self) -> str:
        await self._filled.wait()
        await asyncio.sleep(_LINGER)
        self._filled.clear()
        messages, self._messages = self._messages, []
        return encode(messages)
