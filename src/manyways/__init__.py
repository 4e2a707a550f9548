"""Compile the reasoning program that gets the most right for the money, and see the evidence.

The public names are those in `__all__` here and in `manyways.answers`. All else may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

from manyways.core.errors import CapReached, GateFailed, InputError, ManywaysError
from manyways.core.imports import import_after
from manyways.core.logs import escape_log_records
from manyways.core.privacy import stay_private

if TYPE_CHECKING:
    from manyways import answers
    from manyways.api.compiling import Optimizer, compile
    from manyways.api.evaluating import evaluate
    from manyways.api.loading import load
    from manyways.api.mlflow_model import log_model
    from manyways.programs.auto_evolve import AutoEvolve
    from manyways.programs.format_adapter import FormatAdapter

__all__ = [
    "AutoEvolve",
    "CapReached",
    "FormatAdapter",
    "GateFailed",
    "InputError",
    "ManywaysError",
    "Optimizer",
    "answers",
    "compile",
    "evaluate",
    "load",
    "log_model",
]

_HOMES = {
    "AutoEvolve": "programs.auto_evolve",
    "FormatAdapter": "programs.format_adapter",
    "Optimizer": "api.compiling",
    "compile": "api.compiling",
    "evaluate": "api.evaluating",
    "load": "api.loading",
    "log_model": "api.mlflow_model",
}

stay_private()
escape_log_records()
import_after("dspy", "manyways.core.dspy_internals")  # so that a user's module can `load` its compiled state


def __getattr__(name: str) -> Any:
    """Import DSPy and the rest on first use, so that the command line's help is quick."""
    if name == "answers":
        return importlib.import_module("manyways.answers")
    if name in _HOMES:
        return getattr(importlib.import_module(f"manyways.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'manyways' has no attribute {name!r}")
