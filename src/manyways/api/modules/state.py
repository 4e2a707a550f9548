"""Lets DSPy's own `load` restore a compiled predictor into a newly built module.

DSPy loads state into the predictors that the module's constructor made, and those are plain `dspy.Predict`s.
So importing this extends `Predict.load_state` to recognise ours. Without the import, DSPy refuses the file
for the class of its LM: it never runs a compiled predictor as a plain one.
"""

from typing import Any

import dspy

from manyways.core.errors import InputError

_VERSION = 1
_CLASS = "manyways.api.modules.lm.EngineLM"
_plain_load_state = dspy.Predict.load_state


def lm_state(**saved: Any) -> dict[str, Any]:
    """Return what stands for the LM in a predictor's saved state."""
    return {"_dspy_lm_class": _CLASS, "manyways": _VERSION, **saved}


def _load_state(predictor: Any, state: dict[str, Any], **options: Any) -> Any:
    saved = state.get("lm") or {}
    if "manyways" not in saved:
        return _plain_load_state(predictor, state, **options)
    if saved["manyways"] != _VERSION:
        raise InputError("This module was saved by a later release. Upgrade manyways.")
    from manyways.api.modules.predictor import restore

    lm = predictor.lm
    _plain_load_state(predictor, {**state, "lm": None}, **options)
    predictor.lm = lm
    restore(predictor, saved)
    return predictor


dspy.Predict.load_state = _load_state
