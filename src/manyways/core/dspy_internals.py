"""Every use of DSPy beyond its documented API. Check this file when DSPy's version range is widened.

Importing it extends `Predict.load_state`. DSPy loads state into the plain predictors that a module's
constructor made, so nothing else could restore a compiled one. Without the import, DSPy refuses the file for
the class of its LM: it never runs a compiled predictor as a plain one.

The first job that runs a user's module or metric extends the calls of `BaseLM` too: `intercept_lm_calls`.

One use lives elsewhere, so that reading data need not import DSPy: `Example._input_keys` in
`data/readers/objects.py`.
"""

import functools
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
_plain_call, _plain_acall = dspy.BaseLM.__call__, dspy.BaseLM.acall


def build_request(lm: Any, prompt: Any, options: Mapping[str, Any]) -> Any:
    """Turn a `dspy.adapters.Prompt` into the LM's request, with its provider's spelling of each option."""
    return requests.build_request(lm, prompt, dict(options))


@functools.cache
def intercept_lm_calls() -> None:
    """Hand each LM call to the `manyways_capture` of DSPy's context, where there is one.

    DSPy's callbacks can watch a call, but can neither answer nor stop it.
    """

    def call(lm: Any, prompt: Any = None, **options: Any) -> Any:
        if capture := dspy.settings.get("manyways_capture"):
            return capture.call(lm, _plain_call, prompt, options)
        return _plain_call(lm, prompt, **options)

    async def acall(lm: Any, prompt: Any = None, **options: Any) -> Any:
        if capture := dspy.settings.get("manyways_capture"):
            return await capture.acall(lm, _plain_acall, prompt, options)
        return await _plain_acall(lm, prompt, **options)

    dspy.BaseLM.__call__ = functools.wraps(_plain_call)(call)
    dspy.BaseLM.acall = functools.wraps(_plain_acall)(acall)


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
