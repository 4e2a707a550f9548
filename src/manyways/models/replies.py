"""The replies that an engine may reuse: those in the store, and those in a job's own archive."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from manyways.core.chat import ChatRequest
from manyways.models.dispatch.monitor import digest
from manyways.models.former import former_keys
from manyways.models.model import Model
from manyways.models.store import ReplyKeys, ReplyStore, StoredReply

if TYPE_CHECKING:
    from manyways.models.archive import ReplyJournal

_RECHECK = 1.0
"""Seconds until the store is asked again for an earlier release's replies, which an import may add."""


class KeptReplies:
    """Finds, saves and discards replies in every place where they are kept, the job's archive first."""

    def __init__(self, store: ReplyStore | None) -> None:
        self._store = store
        self._journal: ReplyJournal | None = None
        self._places: list[ReplyJournal | ReplyStore] = [store] if store else []
        self._absent_until: dict[tuple[str, ...], float] = {}

    @contextmanager
    def keeping(self, path: Path) -> Iterator[None]:
        from manyways.models.archive import ReplyJournal

        places = self._places
        with closing(ReplyJournal(path)) as self._journal:
            self._places = [self._journal, *places]
            try:
                yield
            finally:
                self._journal, self._places = None, places

    def former_keys(self, model: Model, request: ChatRequest, seed: int) -> tuple[str, ...]:
        """Return the keys of earlier releases, which are slow to make, unless none can lead to a reply."""
        # With no store here, the keys may be for one that is kept elsewhere, as on a cluster.
        if self._store and not self._journal:
            earlier = tuple(identity for each in model.every_deployment for identity in each.identities[1:])
            if time.monotonic() < self._absent_until.get(earlier, 0):
                return ()
            if not self._store.holds_any(earlier):
                self._absent_until[earlier] = time.monotonic() + _RECHECK
                return ()
        return former_keys(model, request, seed)

    def find(self, keys: ReplyKeys, sources: Collection[str], *, used: bool) -> StoredReply | None:
        """Return the reply under these keys from one of these deployments. If `used`, the job archives it."""
        for place in self._places:
            held = place.get(keys.all)
            if key := keys.choose(held, sources):
                if used and self._journal:
                    self._journal.put(key, held[key])
                return held[key]
        return None

    def save(self, keys: ReplyKeys, stored: StoredReply) -> None:
        for place in self._places:
            place.put(keys.place(stored.reply, place.get([keys.any_length])), stored)

    def discard(self, replies: Collection[tuple[ReplyKeys, int]]) -> None:
        """Delete the replies that have these keys and these digests of their text."""
        for place in self._places:
            held = ((key, each, text) for keys, text in replies for key, each in place.get(keys.all).items())
            place.discard({key for key, each, text in held if digest(each.reply.text) == text})
