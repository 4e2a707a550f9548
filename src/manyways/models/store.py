"""Every paid reply, in one SQLite file that several processes can share. Prompts are kept only as hashes."""

import json
import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from manyways.core.chat import Reply
from manyways.core.errors import InputError, ManywaysError, ModelError
from manyways.core.files import home
from manyways.core.forking import on_fork
from manyways.core.usage import Usage
from manyways.models.budget import Billing
from manyways.models.store_file import is_read_only, open_store

_NO_BILLING = Billing()


@dataclass(frozen=True, slots=True)
class StoredReply:
    """A reply with where it came from. Empty `token_logprobs` were asked for and not given."""

    reply: Reply
    source: str
    """The identity of the deployment that answered."""
    endpoint: str = ""
    billing: Billing = _NO_BILLING
    created: float = field(default_factory=lambda: time.time())

    @property
    def usable(self) -> bool:
        """Whether it says anything. The first release stored empty replies too."""
        return bool(self.reply.text.strip() or self.reply.logprobs)


@dataclass(frozen=True, slots=True)
class ReplyKeys:
    """The keys under which a request's reply may be stored.

    A reply that ended by itself does not depend on `max_tokens`, so it is stored under `any_length` and
    serves any limit that it fits. Any other is stored under `exact`.
    """

    exact: str
    any_length: str
    former: tuple[str, ...] = ()
    """Where earlier releases would have put it, beginning with their exact key."""
    max_tokens: int | None = None
    """None for the default, which any reply fits."""
    logprobs: bool = False

    @property
    def all(self) -> tuple[str, ...]:
        return self.exact, self.any_length, *self.former

    def choose(self, held: Mapping[str, StoredReply], sources: Collection[str]) -> str | None:
        """Return the key of the reply in `held` that answers the request, if one does."""
        for key in self.all:
            stored = held.get(key)
            if (
                stored
                and stored.usable
                and stored.source in sources
                and (key in (self.exact, *self.former[:1]) or self._fits(stored.reply))
            ):
                return key
        return None

    def place(self, reply: Reply, taken: Collection[str]) -> str:
        """Return the key for a new reply, without displacing one that serves other requests."""
        shareable = not reply.truncated and self._fits(reply) and self.any_length not in taken
        return self.any_length if shareable else self.exact

    def _fits(self, reply: Reply) -> bool:
        if self.logprobs and reply.token_logprobs is None:
            return False
        limit = self.max_tokens
        return limit is None or (not reply.truncated and reply.usage.completion_tokens <= limit)


@dataclass(frozen=True, slots=True)
class ModelTotals:
    """What the store holds from one model."""

    model: str
    replies: int
    tokens: int
    cost: float | None
    bytes: int


class ReplyStore:
    """The store's file. Any thread may use it, and only `make_ready`, `put` and `merge` create it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or home() / "replies.db").absolute()
        self._db: sqlite3.Connection | None = None
        self._read_only = False
        self._unwritten: dict[str, StoredReply] = {}
        self._lock = threading.RLock()
        on_fork(self, before=ReplyStore._pause, in_parent=ReplyStore._resume, in_child=ReplyStore._resume)

    def get(self, keys: Collection[str]) -> dict[str, StoredReply]:
        """Return the replies that are held under any of these keys."""
        with self._using() as db:
            query = f"SELECT * FROM replies WHERE key IN ({_marks(keys)})"
            held = dict(map(self._read, db.execute(query, tuple(keys)))) if db else {}
            return held | {key: self._unwritten[key] for key in keys if key in self._unwritten}

    def put(self, key: str, stored: StoredReply) -> None:
        """Write a reply. If that fails, it is held in memory until `make_ready` or `close` can write it."""
        with self._lock:
            self._unwritten[key] = stored
            self.make_ready()

    def discard(self, keys: Collection[str]) -> None:
        """Delete the replies under these keys."""
        with self._using() as db:
            for key in keys:
                self._unwritten.pop(key, None)
            if db and not self._read_only:
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    db.executemany("DELETE FROM replies WHERE key = ?", zip(keys))

    def make_ready(self) -> None:
        """Raise now if the next reply is likely to be lost, rather than after paying for it."""
        if self._db is not None and not (self._unwritten or self._read_only):
            return
        with self._using(create=True) as db:
            assert db is not None
            if self._read_only:
                raise PermissionError("it is read-only")
            for key, stored in list(self._unwritten.items()):
                _write(db, key, stored)
                del self._unwritten[key]

    def merge(self, replies: Iterable[tuple[str, StoredReply]]) -> tuple[int, int]:
        """Add all of the replies that are not yet held, or none. Return how many were new, and not new."""
        counts = [0, 0]
        with self._using(create=True) as db:
            assert db is not None
            with db:
                db.execute("BEGIN IMMEDIATE")
                for key, stored in replies:
                    held = self.get([key]).get(key)
                    known = held is not None and (held.usable or not stored.usable)
                    counts[known] += 1
                    if not known:
                        _write(db, key, stored)
        return counts[0], counts[1]

    def items(self, model: str | None = None) -> Iterator[tuple[str, StoredReply]]:
        """Yield the usable replies, or those of one model, in the order of their keys."""
        query = "SELECT * FROM replies WHERE model = coalesce(?, model) ORDER BY key"
        with self._using() as db:
            rows = db.execute(query, (model,)) if db else ()
            yield from (item for item in map(self._read, rows) if item[1].usable)

    def holds_any(self, sources: Collection[str]) -> bool:
        """Tell whether any reply came from one of these deployments."""
        query = f"SELECT 1 FROM replies WHERE source IN ({_marks(sources)}) LIMIT 1"
        with self._using() as db:
            return bool(db and db.execute(query, tuple(sources)).fetchone())

    def reply_lengths(self, sources: Collection[str], most: int) -> list[int]:
        """Return the tokens of these deployments' latest replies, newest first."""
        query = """
            SELECT rowid, completion_tokens FROM replies WHERE source = ? AND text != ''
            ORDER BY rowid DESC LIMIT ?
        """
        with self._using() as db:
            rows = [row for source in {*sources} for row in db.execute(query, (source, most))] if db else []
        return [length for _, length in sorted(rows, reverse=True)[:most]]

    def totals(self) -> list[ModelTotals]:
        query = """
            SELECT model, count(*), sum(prompt_tokens + completion_tokens),
                CASE WHEN count(cost) = count(*) THEN sum(cost) END, sum(length(CAST(text AS BLOB))) AS size
            FROM replies GROUP BY model ORDER BY size DESC, model
        """
        with self._using() as db:
            return [ModelTotals(*row) for row in db.execute(query)] if db else []

    def prune(self, *, model: str | None = None, before: float | None = None) -> int:
        """Delete the replies that meet every given condition, free their space, and count them."""
        query = "DELETE FROM replies WHERE model = coalesce(?, model) AND created <= coalesce(?, created)"
        with self._using() as db:
            if db is None:
                return 0
            if removed := db.execute(query, (model, before)).rowcount:
                db.execute("VACUUM")
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return removed

    def file_bytes(self) -> int:
        files = (self.path, self.path.with_name(f"{self.path.name}-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def close(self) -> None:
        with self._lock:
            try:
                if self._unwritten:
                    self.make_ready()
            finally:
                self._disconnect()

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def _pause(self) -> None:
        """Close the file for a fork. A child would think that it held SQLite's locks, and lose writes."""
        self._lock.acquire()
        self._disconnect()

    def _resume(self) -> None:
        self._lock.release()

    @contextmanager
    def _using(self, *, create: bool = False) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                if self._db is None and (create or self.path.exists()):
                    self._read_only = is_read_only(self.path)
                    self._db = open_store(self.path, read_only=self._read_only)
                yield self._db
            except (sqlite3.OperationalError, OSError) as error:
                raise ModelError(
                    f"Cannot use the reply store {self.path}: {error}. Free some disk space, or set "
                    "MANYWAYS_HOME to a writable folder on a local disk. Then run the same command again."
                ) from None
            except sqlite3.DatabaseError as error:
                raise self._damaged(str(error)) from None

    def _read(self, row: tuple[Any, ...]) -> tuple[str, StoredReply]:
        key, source, endpoint, model, text, cut, top, prompt, completion, cost, created, tokens, billing = row
        try:
            usage = Usage(1, int(prompt), int(completion), cost)
            tokens = json.loads(tokens or "null")
            tokens = None if tokens is None else tuple(map(tuple, tokens))
            reply = Reply(text, usage, model, bool(cut), True, top and json.loads(top), tokens)
            billed = Billing(**json.loads(billing)) if billing else _NO_BILLING
            return key, StoredReply(reply, source, endpoint, billed, created)
        except (TypeError, ValueError):
            raise self._damaged("a reply cannot be read") from None

    def _damaged(self, cause: str) -> ManywaysError:
        return InputError(
            f"The reply store {self.path} is damaged: {cause}. It was left as it is. "
            "Move it away to start an empty one, or set MANYWAYS_HOME to another folder."
        )


def _marks(values: Collection[str]) -> str:
    return ",".join("?" * len(values))


def _write(db: sqlite3.Connection, key: str, stored: StoredReply) -> None:
    reply, usage = stored.reply, stored.reply.usage
    top = None if reply.logprobs is None else json.dumps(dict(reply.logprobs))
    tokens = None if reply.token_logprobs is None else json.dumps(reply.token_logprobs, separators=(",", ":"))
    billing = None if stored.billing == _NO_BILLING else json.dumps(asdict(stored.billing))
    said = (reply.model, reply.text, reply.truncated, top)
    paid = (usage.prompt_tokens, usage.completion_tokens, usage.cost, stored.created)
    db.execute(
        "REPLACE INTO replies VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)",
        (key, stored.source, stored.endpoint, *said, *paid, tokens, billing),
    )
