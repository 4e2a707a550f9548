"""Importing one module once another is imported, so that the order of a user's imports does not matter."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def import_after(trigger: str, follower: str) -> None:
    """Import `follower` now if `trigger` is loaded, and else as soon as it is. `trigger` may be slow."""
    if trigger in sys.modules:
        importlib.import_module(follower)
    else:
        sys.meta_path.insert(0, _FollowingFinder(trigger, follower))


class _FollowingFinder:
    """Finds the trigger as the later finders do, and has its loader import the follower at the end."""

    def __init__(self, trigger: str, follower: str) -> None:
        self._trigger, self._follower = trigger, follower

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if name == self._trigger else []
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # a loader may serve several modules
                    importlib.import_module(self._follower)

            loader.exec_module = exec_module
        return spec
