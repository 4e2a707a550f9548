"""Every use of DSPy beyond its documented API. Check this file when DSPy's version range is widened.

Importing it extends `Predict.load_state`. DSPy loads state into the plain predictors that a module's
constructor made, so nothing else could restore a compiled one. Without the import, DSPy refuses the file for
the class of its LM: it never runs a compiled predictor as a plain one.

One use lives elsewhere, so that reading data need not import DSPy: `Example._input_keys` in
`data/readers/objects.py`.
"""

import pkgutil
from collections.abc import Mapping
from typing import Any

import dspy
from dspy.clients import requests

from manyways.core.errors import InputError

CLIENT_KEYS: frozenset[str] = frozenset(requests.CLIENT_KEYS)
"""The arguments of a `dspy.LM` that say how to connect, rather than what to generate."""

_STATE_VERSION = 1
# Named, as DSPy names the class of a saved LM, and imported only when a saved module calls for them.
_LM_CLASS = "manyways.api.modules.lm.EngineLM"
_RESTORE = "manyways.api.modules.predictor.restore"
_plain_load_state = dspy.Predict.load_state


def build_request(lm: Any, prompt: Any, options: Mapping[str, Any]) -> Any:
    """Turn a `dspy.adapters.Prompt` into the LM's request, with its provider's spelling of each option."""
    return requests.build_request(lm, prompt, dict(options))


def lm_state(**saved: Any) -> dict[str, Any]:
    """Return what stands for the LM in a predictor's saved state."""
    return {"_dspy_lm_class": _LM_CLASS, "manyways": _STATE_VERSION, **saved}


def _load_state(predictor: Any, state: dict[str, Any], **options: Any) -> Any:
    saved = state.get("lm") or {}
    if "manyways" not in saved:
        return _plain_load_state(predictor, state, **options)
    if saved["manyways"] != _STATE_VERSION:
        raise InputError("This module was saved by a later release. Upgrade manyways.")
    lm = predictor.lm
    _plain_load_state(predictor, {**state, "lm": None}, **options)
    predictor.lm = lm
    pkgutil.resolve_name(_RESTORE)(predictor, saved)
    return predictor


dspy.Predict.load_state = _load_state
