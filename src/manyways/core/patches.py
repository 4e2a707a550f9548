"""Every patch that we make to another library, each with its reason. Check it when DSPy is upgraded.

| Patch | In force |
|---|---|
| `dspy.Predict.load_state` | From the import of this file. It acts only on state that we saved |
| `dspy.Module.load` and `save` | Likewise. They act only on a program file, or on a pickle of a program |
| How `dspy.streamify` finds a listener's predictor | Likewise. It acts only on a program's outputs |
| `dspy.BaseLM.__call__` and `acall` | While a user's module or metric runs |
| `ThreadPoolExecutor.submit`, `Thread.start` | Likewise |
| A predictor's `__class__` | On the predictor that is compiled or loaded |
| A predictor's `forward` and `aforward`, and `StopForward` | On our own working copy of a user's module |

We also rely on these undocumented parts of DSPy:

- `dspy.clients.requests`, and the key `_dspy_lm_class` of a saved LM, both here.
- `Example._input_keys`, in `data/readers/objects.py`. The public `inputs()` hides a misspelt name.
- The setting `caller_modules`, in `models/transports/dspy_lm.py`.

`core/privacy.py` sets environment variables. `models/transports/lite_llm.py` sets LiteLLM's own switches, and
adds Ollama's models to its table of prices.
"""

import functools
import importlib
import os
import pkgutil
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, ClassVar

import dspy
from dspy.clients import requests

from manyways.core.errors import InputError

CLIENT_KEYS: frozenset[str] = frozenset(requests.CLIENT_KEYS)
"""The arguments of a `dspy.LM` that say how to connect, rather than what to generate."""


def build_request(lm: Any, prompt: Any, options: Mapping[str, Any]) -> Any:
    """Turn a `dspy.adapters.Prompt` into the LM's request, with its provider's spelling of each option."""
    return requests.build_request(lm, prompt, dict(options))


# Loading a compiled module

_STATE_VERSION = 1
_LM_CLASS = "manyways.programs.lm.engine_lm.EngineLM"
_PREDICTOR = "manyways.api.modules.predictor"  # by name, so that only a saved module imports it
_plain_load_state, _plain_load, _plain_save = dspy.Predict.load_state, dspy.Module.load, dspy.Module.save


def lm_state(**saved: Any) -> dict[str, Any]:
    """Return what takes the place of the LM in a predictor's saved state.

    It names a custom LM class, so that without our patch DSPy refuses the file, and does not run a compiled
    predictor as a plain one.
    """
    return {"_dspy_lm_class": _LM_CLASS, "manyways": _STATE_VERSION, **saved}


def _load_state(predictor: Any, state: dict[str, Any], **options: Any) -> Any:
    """Load a predictor, and restore its program if it has one.

    `module.load` calls only the plain predictors that the module's constructor made, and DSPy has no registry
    of trusted LM classes. So no public mechanism reaches our code.
    """
    saved = state.get("lm") or {}
    if "manyways" not in saved:
        return _plain_load_state(predictor, state, **options)
    if saved["manyways"] != _STATE_VERSION:
        raise InputError("This module was saved by a later release. Upgrade manyways.")
    lm = predictor.lm
    _plain_load_state(predictor, {**state, "lm": None}, **options)
    predictor.lm = lm
    pkgutil.resolve_name(_PREDICTOR).restore(predictor, saved)
    return predictor


@functools.wraps(_plain_load)
def _load(module: Any, path: Any, *arguments: Any, **options: Any) -> None:
    """Load a program file too, which is what `save` writes for a compiled `Predict` or `ChainOfThought`."""
    try:
        _plain_load(module, path, *arguments, **options)
    except KeyError as error:
        if error.args != ("metadata",) or not pkgutil.resolve_name(_PREDICTOR).load_program(module, path):
            raise


@functools.wraps(_plain_save)
def _save(module: Any, path: Any, save_program: bool = False, *arguments: Any, **options: Any) -> None:
    """Refuse to pickle a program, before DSPy has written half a file."""
    if save_program and any(module.named_sub_modules(pkgutil.resolve_name("manyways:Program"))):
        raise InputError(
            "A compiled module is never pickled. Call save('module.json'), or log it with its code by "
            "manyways.log_model."
        )
    _plain_save(module, path, save_program, *arguments, **options)


dspy.Predict.load_state, dspy.Module.load, dspy.Module.save = _load_state, _load, _save


def change_class(predictor: dspy.Predict, subclass: type[dspy.Predict]) -> None:
    """Turn a predictor into a subclass, in place: `load_state` cannot reach the module that holds it."""
    predictor.__class__ = subclass


# Streaming a program

_streamify: Any = importlib.import_module("dspy.streaming.streamify")
_plain_find_predictors = _streamify.find_predictor_for_stream_listeners


def _find_predictors(module: Any, listeners: list[Any]) -> Any:
    """Have a program take the listeners of its outputs. Its own predictors give only single votes."""
    programs = list(module.named_sub_modules(pkgutil.resolve_name("manyways:Program")))
    others = set(module.predictors()).difference(*(program.predictors() for _, program in programs))
    listed = {name for each in others for name in each.signature.output_fields}
    for path, program in programs:
        outputs = {"answer", *(each.name.partition(".")[0] for each in program.task.outputs)} - listed
        for each in listeners:
            if not each.predict and each.signature_field_name in outputs:
                each.predict_name, each.predict = path, program
    return _plain_find_predictors(module, listeners)


_streamify.find_predictor_for_stream_listeners = _find_predictors


# Running a user's `forward` one predictor at a time


class StopForward(BaseException):
    """Ends a `forward` at a predictor whose inputs are all that we need, so that no later call is paid for.

    It is not an `Exception`, which the user's code might catch and answer with a retry.
    """


def replace_forward(predictor: dspy.Predict, forward: Callable[..., Any], aforward: Any) -> None:
    """Have these functions answer this one predictor's calls.

    DSPy's callbacks and trace can only watch a call. An adapter could answer one, but the user's code may set
    its own.
    """
    predictor.forward, predictor.aforward = forward, aforward


# Counting the calls of a user's module or metric


@contextmanager
def intercepting(**settings: Any) -> Iterator[None]:
    """Add settings to DSPy's context, and hand each LM call within the block to their `manyways_capture`.

    DSPy's callbacks can neither answer a call from the store nor stop it at the budget, and its context does
    not reach an LM that the user's code holds itself. Calls outside the block pass through unchanged.
    """
    _CallPatches.count(+1)
    try:
        with dspy.context(**settings):
            yield
    finally:
        _CallPatches.count(-1)


def _call(plain: Callable[..., Any]) -> Callable[..., Any]:
    def call(lm: Any, prompt: Any = None, **options: Any) -> Any:
        if capture := dspy.settings.get("manyways_capture"):
            return capture.call(lm, plain, prompt, options)
        return plain(lm, prompt, **options)

    return call


def _acall(plain: Callable[..., Any]) -> Callable[..., Any]:
    async def acall(lm: Any, prompt: Any = None, **options: Any) -> Any:
        if capture := dspy.settings.get("manyways_capture"):
            return await capture.acall(lm, plain, prompt, options)
        return await plain(lm, prompt, **options)

    return acall


def _carried() -> dict[str, Any]:
    """Return what a thread gets of DSPy's context, which it does not inherit: our settings, and no others."""
    if not dspy.settings.get("manyways_capture"):
        return {}
    ours = {name: value for name, value in dspy.settings.config.items() if name.startswith("manyways_")}
    return ours | ({"lm": ours["manyways_lm"]} if "manyways_lm" in ours else {})


def _submit(plain: Callable[..., Any]) -> Callable[..., Any]:
    def submit(pool: Any, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if not (ours := _carried()):
            return plain(pool, work, *arguments, **options)
        with dspy.context(manyways_capture=None):  # a worker that starts now will do other work too
            return plain(pool, intercepting(**ours)(work), *arguments, **options)

    return submit


def _start(plain: Callable[..., Any]) -> Callable[..., Any]:
    def start(thread: Any) -> None:
        if ours := _carried():
            thread.run = dspy.context(**ours | {"manyways_bare_thread": True})(thread.run)
        plain(thread)

    return start


class _CallPatches:
    """Applies the patches when the first `intercepting` block opens, and undoes them after the last."""

    lock = threading.Lock()
    _open_blocks = 0
    _applied: ClassVar[dict[str, Any]] = {}

    @classmethod
    def count(cls, change: int) -> None:
        targets = (
            (dspy.BaseLM, "__call__", _call),
            (dspy.BaseLM, "acall", _acall),
            (ThreadPoolExecutor, "submit", _submit),
            (threading.Thread, "start", _start),
        )
        with cls.lock:
            cls._open_blocks += change
            for owner, name, wrap in targets:
                current = getattr(owner, name)
                if change > 0 and cls._open_blocks == 1:
                    cls._applied[name] = functools.wraps(current)(wrap(current))
                    setattr(owner, name, cls._applied[name])
                # If another library has wrapped ours since, both stay: ours is idle outside a block.
                elif not cls._open_blocks and current is cls._applied[name]:
                    setattr(owner, name, current.__wrapped__)


if hasattr(os, "register_at_fork"):  # else a child could inherit the lock from a thread that is gone
    _lock = _CallPatches.lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
