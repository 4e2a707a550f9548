"""Every paid reply, in one SQLite file that several processes can share. Prompts are kept only as hashes."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"mway")
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE replies (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, endpoint TEXT NOT NULL, model TEXT NOT NULL,
    text TEXT NOT NULL, truncated INTEGER NOT NULL, logprobs TEXT,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL, created REAL NOT NULL
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
# A table of its own, so that version 0.1 can go on sharing the file.
_DETAILS = """
CREATE TABLE IF NOT EXISTS details (key TEXT PRIMARY KEY, token_logprobs TEXT, billing TEXT);
CREATE TRIGGER IF NOT EXISTS replaced AFTER INSERT ON replies
    BEGIN DELETE FROM details WHERE key = new.key; END;
"""
_SELECT = "SELECT * FROM replies LEFT JOIN details USING (key)"


@dataclass(frozen=True, slots=True)
class StoredReply:
    """A reply with where it came from. Empty `token_logprobs` were asked for and not given."""

    reply: Reply
    source: str
    """The identity of the deployment that answered."""
    endpoint: str = ""
    billing: Billing = field(default_factory=Billing)
    created: float = field(default_factory=lambda: time.time())

    @property
    def has_details(self) -> bool:
        return self.reply.token_logprobs is not None or self.billing != Billing()

    @property
    def usable(self) -> bool:
        """Whether it says anything. Version 0.1 stored empty replies too."""
        return bool(self.reply.text.strip() or self.reply.logprobs)


@dataclass(frozen=True, slots=True)
class ReplyKeys:
    """The keys under which a request's reply may be stored.

    A reply that ended by itself does not depend on its cap, so it is stored under `uncapped` and serves
    any cap that it fits. Any other is stored under `exact`.
    """

    exact: str
    uncapped: str
    former: tuple[str, ...] = ()
    """Where earlier releases would have put it, beginning with their exact key."""
    cap: int | None = None
    """None for a default cap, which any reply fits."""
    logprobs: bool = False

    @property
    def all(self) -> tuple[str, ...]:
        return self.exact, self.uncapped, *self.former

    def choose(self, held: Mapping[str, StoredReply], is_source: Callable[[str], object]) -> str | None:
        """Return the key of the reply in `held` that answers the request, if one does."""
        for key in self.all:
            stored = held.get(key)
            if (
                stored
                and stored.usable
                and is_source(stored.source)
                and (key in (self.exact, *self.former[:1]) or self._fits(stored.reply))
            ):
                return key
        return None

    def place(self, reply: Reply, taken: Collection[str]) -> str:
        """Return the key for a new reply, without displacing one that serves other requests."""
        shareable = not reply.truncated and self._fits(reply) and self.uncapped not in taken
        return self.uncapped if shareable else self.exact

    def _fits(self, reply: Reply) -> bool:
        if self.logprobs and reply.token_logprobs is None:
            return False
        return self.cap is None or (not reply.truncated and reply.usage.completion_tokens <= self.cap)


@dataclass(frozen=True, slots=True)
class ModelTotals:
    """What the store holds from one model."""

    model: str
    usage: Usage
    text_bytes: int


class ReplyStore:
    """The store's file. Any thread may use it, and only `make_ready`, `put` and `merge` create it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or home() / "replies.db").absolute()
        self._db: sqlite3.Connection | None = None
        self._unwritten: dict[str, StoredReply] = {}
        self._lock = threading.RLock()
        on_fork(self, before=ReplyStore._pause, in_parent=ReplyStore._resume, in_child=ReplyStore._resume)

    def get(self, keys: Collection[str]) -> dict[str, StoredReply]:
        """Return the replies that are held under any of these keys."""
        with self._using() as db:
            query = f"{_SELECT} WHERE key IN ({','.join('?' * len(keys))})"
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
            if db:
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    db.executemany("DELETE FROM replies WHERE key = ?", zip(keys))
                    db.executemany("DELETE FROM details WHERE key = ?", zip(keys))

    def make_ready(self) -> None:
        """Raise now if the next reply is likely to be lost, rather than after paying for it."""
        if self._db is not None and not self._unwritten:
            return
        with self._using(create=True) as db:
            assert db is not None
            for key, stored in list(self._unwritten.items()):
                with db:
                    if stored.has_details:
                        db.execute("BEGIN IMMEDIATE")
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
        query = f"{_SELECT} WHERE model = coalesce(?, model) ORDER BY key"
        with self._using() as db:
            rows = db.execute(query, (model,)) if db else ()
            yield from (item for item in map(self._read, rows) if item[1].usable)

    def reply_lengths(self, sources: Collection[str], most: int) -> list[int]:
        """Return the tokens of these deployments' latest replies. Only the newest rows are searched."""
        query = f"""
            SELECT completion_tokens FROM replies
            WHERE rowid > (SELECT max(rowid) FROM replies) - 20000
                AND source IN ({",".join("?" * len(sources))}) AND text != ''
            ORDER BY rowid DESC LIMIT ?
        """
        with self._using() as db:
            return [length for (length,) in db.execute(query, (*sources, most))] if db else []

    def totals(self) -> list[ModelTotals]:
        query = """
            SELECT model, count(*), sum(prompt_tokens), sum(completion_tokens),
                CASE WHEN count(cost) = count(*) THEN sum(cost) END, sum(length(CAST(text AS BLOB))) AS size
            FROM replies GROUP BY model ORDER BY size DESC, model
        """
        with self._using() as db:
            rows = db.execute(query).fetchall() if db else []
        return [ModelTotals(model, Usage(*usage), size) for model, *usage, size in rows]

    def prune(self, *, model: str | None = None, before: float | None = None) -> int:
        """Delete the replies that meet every given condition, free their space, and count them."""
        query = "DELETE FROM replies WHERE model = coalesce(?, model) AND created <= coalesce(?, created)"
        with self._using() as db:
            if db is None:
                return 0
            if removed := db.execute(query, (model, before)).rowcount:
                db.execute("DELETE FROM details WHERE key NOT IN (SELECT key FROM replies)")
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
                    self._db = self._open()
                yield self._db
            except (sqlite3.OperationalError, OSError) as error:
                raise ModelError(
                    f"Cannot use the reply store {self.path}: {error}. Free some disk space, or set "
                    "MANYWAYS_HOME to a writable folder. Then run the same command again."
                ) from None
            except sqlite3.DatabaseError as error:
                raise self._damaged(str(error)) from None

    def _open(self) -> sqlite3.Connection:
        from filelock import FileLock

        self.path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process that is switching the file to WAL.
        with FileLock(self.path.with_suffix(".lock"), timeout=60):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            try:
                self._check_or_create(db)
                db.executescript(_DETAILS)
            except BaseException:
                db.close()
                raise
        # Each reply then survives kill -9 without a wait for the disk. A power cut may lose the last few.
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    def _check_or_create(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        (application,) = db.execute("PRAGMA application_id").fetchone()
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
        if version > VERSION:
            raise InputError(
                f"The reply store {self.path} is from a newer version of manyways (format {version}, and "
                f"this one reads {VERSION}). Upgrade manyways, or set MANYWAYS_HOME to another folder."
            )
        # SQLite takes a file of one byte for an empty one.
        if not (version or application or tables or self.path.stat().st_size == 1):
            db.executescript(_SCHEMA)
        elif application != _APPLICATION_ID or "replies" not in tables:
            raise self._damaged("it is not a reply store")

    def _read(self, row: tuple[Any, ...]) -> tuple[str, StoredReply]:
        key, source, endpoint, model, text, cut, top, prompt, completion, cost, created, tokens, billing = row
        try:
            usage = Usage(1, int(prompt), int(completion), cost)
            tokens = json.loads(tokens or "null")
            tokens = None if tokens is None else tuple(map(tuple, tokens))
            reply = Reply(text, usage, model, bool(cut), True, top and json.loads(top), tokens)
            billed = Billing(**json.loads(billing)) if billing else Billing()
            return key, StoredReply(reply, source, endpoint, billed, created)
        except (TypeError, ValueError):
            raise self._damaged("a reply cannot be read") from None

    def _damaged(self, cause: str) -> ManywaysError:
        return InputError(
            f"The reply store {self.path} is damaged: {cause}. It was left as it is. "
            "Move it away to start an empty one, or set MANYWAYS_HOME to another folder."
        )


def _write(db: sqlite3.Connection, key: str, stored: StoredReply) -> None:
    reply, usage = stored.reply, stored.reply.usage
    top = None if reply.logprobs is None else json.dumps(dict(reply.logprobs))
    said = (reply.model, reply.text, reply.truncated, top)
    paid = (usage.prompt_tokens, usage.completion_tokens, usage.cost, stored.created)
    db.execute(
        "REPLACE INTO replies VALUES (?,?,?,?,?,?,?,?,?,?,?)",
        (key, stored.source, stored.endpoint, *said, *paid),
    )
    if stored.has_details:
        tokens = json.dumps(reply.token_logprobs, separators=(",", ":"))
        db.execute("INSERT INTO details VALUES (?,?,?)", (key, tokens, json.dumps(asdict(stored.billing))))
