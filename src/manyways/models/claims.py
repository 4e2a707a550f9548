"""Which requests are in flight, across all the processes that share a store, so that each is paid for once.

A claim is a lock on one byte of an empty file, at an offset that the request's key gives. It writes nothing,
and the system drops it when its process dies.
"""

import asyncio
import errno
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from manyways.core.forking import on_fork

log = logging.getLogger(__name__)

_POLL = 0.05
_NOTICEABLE_WAIT = 30.0
_HELD_ELSEWHERE = (errno.EACCES, errno.EAGAIN)


class Claims:
    """The claims on the requests of one store."""

    def __init__(self, store: Path) -> None:
        self._path = store.resolve().with_suffix(".claims")
        self._noticed = False

    async def take(self, key: str, patience: float) -> Callable[[], None]:
        """Wait until nobody else holds the key, then hold it. Return the function that lets it go.

        After `patience` seconds the caller goes ahead without it, since the holder may be suspended. So it
        does where the file cannot be locked: a claim only saves money.
        """
        offset, began = int.from_bytes(key.encode()) % (2**61 - 1), time.monotonic()
        with suppress(OSError):
            while (waited := time.monotonic() - began) < patience:
                if _locks.acquire(self._path, offset):
                    return lambda: _locks.release(self._path, offset)
                if waited > _NOTICEABLE_WAIT and not self._noticed:
                    self._noticed = True
                    log.warning("Waiting for replies that another job on this store has asked for.")
                await asyncio.sleep(_POLL)
        return lambda: None


class _ProcessLocks:
    """This process's locks. A file is open once, since closing any descriptor of it drops all its locks."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[int, set[int]]] = {}
        self._lock = threading.Lock()
        on_fork(self, in_child=_ProcessLocks._forget)

    def acquire(self, path: Path, offset: int) -> bool:
        with self._lock:
            if path not in self._files:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._files[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600), set()
            descriptor, held = self._files[path]
            if offset in held:
                return False
            try:
                _set_lock(descriptor, offset, locked=True)
                held.add(offset)
            except OSError as error:
                if error.errno not in _HELD_ELSEWHERE:
                    raise
            finally:
                self._close_if_idle(path)
            return offset in held

    def release(self, path: Path, offset: int) -> None:
        with self._lock:
            descriptor, held = self._files[path]
            held.remove(offset)
            with suppress(OSError):
                _set_lock(descriptor, offset, locked=False)
            self._close_if_idle(path)

    def _close_if_idle(self, path: Path) -> None:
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


_locks = _ProcessLocks()
