"""Lets objects that hold threads, locks or connections go on working in the child of a fork."""

import functools
import importlib
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_Hooks = tuple[Callable[[Any], object] | None, ...]
"""What to call before a fork, and after it in the parent and in the child."""

_hooks: weakref.WeakKeyDictionary[Any, _Hooks] = weakref.WeakKeyDictionary()
_forking: list[tuple[Any, _Hooks]] = []
_lock = threading.RLock()


def on_fork(
    owner: T,
    *,
    before: Callable[[T], object] | None = None,
    in_parent: Callable[[T], object] | None = None,
    in_child: Callable[[T], object],
) -> None:
    """Call these with `owner` around each fork, as `os.register_at_fork` would, but only while it lives."""
    with _lock:
        _register()
        _hooks[owner] = before, in_parent, in_child


def abandon(inherited: object) -> None:
    """Never free an object, even at exit: its clean-up would act on what the parent process still uses."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _before() -> None:
    _lock.acquire()
    for owner, hooks in list(_hooks.items()):
        if before := hooks[0]:
            before(owner)
        _forking.append((owner, hooks))


def _after(*, child: bool) -> None:
    prepared = _forking.copy()
    _forking.clear()
    _lock.release()
    for owner, (_, in_parent, in_child) in prepared:
        if hook := in_child if child else in_parent:
            hook(owner)


@functools.cache
def _register() -> None:
    # Hooks run before a fork in reverse order, and ours must precede filelock's: it stalls any thread that
    # uses a file lock, and that thread may hold a lock for which one of ours waits.
    importlib.import_module("filelock")
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before,
            after_in_parent=lambda: _after(child=False),
            after_in_child=lambda: _after(child=True),
        )
