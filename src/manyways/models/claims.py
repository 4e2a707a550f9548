"""Which requests are in flight, across all the processes that share a store, so that each is paid for once.

A claim is a lock on one byte of an empty file, at an offset that the request's key gives. It writes nothing,
and the system drops it when its process dies.
"""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manyways.core.forking import on_fork

log = logging.getLogger(__name__)

_POLL = 0.05
_NOTICEABLE_WAIT = 30.0


class _Claims:
    """This process's claims. A file is open once, since closing any descriptor of it drops all its locks."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[int, set[int]]] = {}
        self._lock = threading.Lock()
        self._noticed = False
        on_fork(self, in_child=_Claims._forget)

    async def take(self, path: Path, key: str, patience: float) -> Callable[[], None]:
        """Wait until nobody else holds the key, then hold it. Return the function that lets it go.

        After `patience` seconds the caller goes ahead without it, since the holder may be suspended. So it
        does where the file cannot be locked: a claim only saves money.
        """
        offset, began = int.from_bytes(key.encode()) % (2**61 - 1), time.monotonic()
        with suppress(OSError):
            while (waited := time.monotonic() - began) < patience:
                if self._acquire(path, offset):
                    return lambda: self._release(path, offset)
                if waited > _NOTICEABLE_WAIT and not self._noticed:
                    self._noticed = True
                    log.warning("Waiting for replies that another job on this store has asked for.")
                await asyncio.sleep(_POLL)
        return lambda: None

    def _acquire(self, path: Path, offset: int) -> bool:
        with self._holding(path) as (descriptor, held), suppress(BlockingIOError, PermissionError):
            if offset not in held:
                _set_lock(descriptor, offset, locked=True)
                held.add(offset)
                return True
        return False

    def _release(self, path: Path, offset: int) -> None:
        with self._holding(path) as (descriptor, held), suppress(OSError):
            held.remove(offset)
            _set_lock(descriptor, offset, locked=False)

    @contextmanager
    def _holding(self, path: Path) -> Iterator[tuple[int, set[int]]]:
        """Yield the file's descriptor and the offsets held in it. It stays open while any are."""
        with self._lock:
            if path not in self._files:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._files[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600), set()
            try:
                yield self._files[path]
            finally:
                if not self._files[path][1]:
                    os.close(self._files.pop(path)[0])

    def _forget(self) -> None:
        """Start with no locks, as the child of a fork does."""
        for descriptor, _ in self._files.values():
            os.close(descriptor)
        self._files, self._lock = {}, threading.Lock()


def _set_lock(descriptor: int, offset: int, *, locked: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, offset)


claims = _Claims()
