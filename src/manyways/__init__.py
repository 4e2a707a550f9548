"""Compile the reasoning program that gets the most right for the money, and see the evidence.

The public names are those in `__all__` here and in `manyways.answers`. All else may change.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from manyways.core.errors import CapReached, GateFailed, InputError, ManywaysError, ModelError
from manyways.core.logs import escape_log_records
from manyways.core.privacy import stay_private

if TYPE_CHECKING:
    from manyways import answers
    from manyways.api.comparing import compare
    from manyways.api.compiling import compile
    from manyways.api.evaluating import evaluate
    from manyways.api.loading import load
    from manyways.api.mlflow_model import log_model
    from manyways.optimizers.optimizer import Optimizer
    from manyways.programs.auto_evolve import AutoEvolve
    from manyways.programs.format_adapter import FormatAdapter
    from manyways.programs.program import Program
    from manyways.programs.ways.base import Way

__all__ = [
    "AutoEvolve",
    "CapReached",
    "FormatAdapter",
    "GateFailed",
    "InputError",
    "ManywaysError",
    "ModelError",
    "Optimizer",
    "Program",
    "Way",
    "answers",
    "compare",
    "compile",
    "evaluate",
    "load",
    "log_model",
]

_HOMES = {
    "AutoEvolve": "programs.auto_evolve",
    "FormatAdapter": "programs.format_adapter",
    "Optimizer": "optimizers.optimizer",
    "Program": "programs.program",
    "Way": "programs.ways.base",
    "compare": "api.comparing",
    "compile": "api.compiling",
    "evaluate": "api.evaluating",
    "load": "api.loading",
    "log_model": "api.mlflow_model",
}


def _is_own_process() -> bool:
    """Return whether Python was started to run our command line or one of our workers."""
    started = sys.argv[0] if sys.argv else ""
    if started == "-m":  # Python is still looking for the module, which is named just before its arguments
        return sys.orig_argv[-len(sys.argv)].removeprefix("-m").partition(".")[0] == "manyways"
    return os.path.basename(started) in ("manyways", "manyways.exe")  # noqa: PTH119 (pathlib is slow to import)


stay_private(own_process=_is_own_process())
escape_log_records()
if not _is_own_process():
    # A user's `module.load(path)` calls nothing of ours, so DSPy must be patched by now. Our own processes
    # import the patches with the programs, since `--help` and `tune` do without DSPy.
    importlib.import_module("manyways.core.patches")


def __getattr__(name: str) -> Any:
    """Import each public name on first use, so that the command line's help is quick."""
    if name == "answers":
        return importlib.import_module("manyways.answers")
    if name in _HOMES:
        return getattr(importlib.import_module(f"manyways.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'manyways' has no attribute {name!r}")
