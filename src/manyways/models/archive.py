"""Replies in a file that can travel: gzipped JSON Lines, with no prompt, address or API key."""

import gzip
import json
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from manyways.core.chat import Reply
from manyways.core.errors import InputError
from manyways.core.files import replacing
from manyways.core.usage import Usage
from manyways.models.budget import Billing
from manyways.models.store import StoredReply

VERSION = 1
_GZIP = b"\x1f\x8b"
_LONGEST_LINE = 2**26

_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_LogProbability = Annotated[float, Field(lt=0.01)]


class ArchiveHeader(BaseModel):
    """The first line of the file."""

    format: Literal["manyways-replies"]
    version: int


class ArchivedReply(BaseModel):
    """Each later line of the file."""

    model_config = ConfigDict(extra="forbid", strict=True)

    request: _Hash
    source: _Hash
    model: str
    text: str
    prompt_tokens: _Count
    completion_tokens: _Count
    cost: _Amount | None
    created: _Amount
    truncated: bool = False
    top_logprobs: dict[str, _LogProbability] | None = None
    token_logprobs: tuple[tuple[str, _LogProbability], ...] | None = None
    cached_tokens: _Count = 0
    cache_write_tokens: _Count = 0
    tier: str | None = None
    reported_cost: _Amount | None = None
    reasoning_tokens: _Count = 0

    @classmethod
    def of(cls, key: str, stored: StoredReply) -> Self:
        reply, billing = stored.reply, stored.billing
        return cls.model_construct(
            request=key,
            source=stored.source,
            model=reply.model,
            text=reply.text,
            prompt_tokens=reply.usage.prompt_tokens,
            completion_tokens=reply.usage.completion_tokens,
            cost=reply.usage.cost,
            created=stored.created,
            truncated=reply.truncated,
            top_logprobs=reply.logprobs,
            token_logprobs=reply.token_logprobs,
            cached_tokens=billing.cached_tokens,
            cache_write_tokens=billing.cache_write_tokens,
            tier=billing.tier,
            reported_cost=billing.cost,
            reasoning_tokens=billing.reasoning_tokens,
        )

    def stored(self) -> StoredReply:
        usage = Usage(1, self.prompt_tokens, self.completion_tokens, self.cost)
        reply = Reply(
            self.text, usage, self.model, self.truncated, True, self.top_logprobs, self.token_logprobs
        )
        billing = Billing(
            self.cached_tokens, self.cache_write_tokens, self.tier, self.reported_cost, self.reasoning_tokens
        )
        return StoredReply(reply, self.source, "", billing, self.created)


class CutShort(InputError):
    """The file ends in the middle of its data."""


def write_archive(path: Path, replies: Iterable[tuple[str, StoredReply]]) -> int:
    """Write the replies in one step, and count them. The same replies always give the same bytes."""
    count = 0
    with replacing(path) as draft, draft.open("wb") as file, gzip.GzipFile("", "wb", 6, file, 0) as packed:
        packed.write(_line(ArchiveHeader(format="manyways-replies", version=VERSION)))
        for key, stored in replies:
            packed.write(_line(ArchivedReply.of(key, stored)))
            count += 1
    return count


def read_archive(path: Path) -> Iterator[tuple[str, StoredReply]]:
    """Yield a file's replies with their keys. Damage raises `InputError`, perhaps only at the end."""
    lines = _lines(path)
    try:
        header = ArchiveHeader.model_validate_json(next(lines, b"").removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise InputError(f"{path} is not a file of replies. Make one with `manyways store export`.") from None
    if header.version > VERSION:
        raise InputError(
            f"{path} is from a newer version of manyways (format {header.version}, and this one reads "
            f"{VERSION}). Upgrade manyways."
        )
    for number, line in enumerate(lines, 2):
        if line.strip():
            try:
                entry = ArchivedReply.model_validate_json(line)
            except ValidationError:
                raise InputError(_damaged(path, f"line {number:,} is not a reply")) from None
            yield entry.request, entry.stored()


class ReplyJournal:
    """The replies of an archive, and those that a job uses. `close` writes them back."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._replies: dict[str, StoredReply] = {}
        if path.exists():
            with suppress(CutShort):  # earlier releases appended, and a power cut tore only the last reply
                self._replies.update(read_archive(path))
        self._as_read = dict(self._replies)

    def get(self, keys: Collection[str]) -> dict[str, StoredReply]:
        return {key: self._replies[key] for key in keys if key in self._replies}

    def put(self, key: str, stored: StoredReply) -> None:
        self._replies[key] = replace(stored, reply=replace(stored.reply, stored=True))

    def discard(self, keys: Collection[str]) -> None:
        for key in keys:
            del self._replies[key]

    def close(self) -> None:
        if (replies := self._replies.copy()) != self._as_read:  # a copy, since late replies may still arrive
            write_archive(self._path, sorted(replies.items()))


def _line(entry: BaseModel) -> bytes:
    # Pydantic's own JSON would write null for an infinite log-probability.
    return json.dumps(entry.model_dump(exclude_defaults=True), separators=(",", ":")).encode() + b"\n"


def _lines(path: Path) -> Iterator[bytes]:
    """Yield the lines, also of a file that a browser has unpacked."""
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            yield from iter(lambda: file.readline(_LONGEST_LINE), b"")
    except EOFError:
        raise CutShort(_damaged(path, "it is cut short")) from None
    except (gzip.BadGzipFile, zlib.error):
        raise InputError(_damaged(path, "it cannot be unpacked")) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _damaged(path: Path, cause: str) -> str:
    return f"{path} is damaged: {cause}. None of it was used. Copy or export it again."
