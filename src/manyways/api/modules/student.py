"""Running a user's module, to learn what its answering predictor is asked and to grade what it ends with."""

import asyncio
import contextvars
import inspect
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dspy
from dspy.utils.exceptions import AdapterParseError

from manyways.api.modules.lm import EngineLM
from manyways.api.modules.predictor import CompiledPredict, text_inputs
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.programs.asking.roles import Roles

logger = logging.getLogger(__name__)

_PATIENCE = 20
"""So many failures with no success show a fault of the module, not of the answers."""


@dataclass(slots=True)
class PredictorCall:
    """One call that `forward` made."""

    name: str
    inputs: Mapping[str, Any]
    outputs: Any = None


@dataclass(slots=True)
class ForwardPass:
    """One run of `forward` on an example, with the calls that it made."""

    example: dspy.Example
    replayed: Sequence[PredictorCall] = ()
    """Calls whose outputs are known, from the first on. They are not sent."""
    stop_at: str | None = None
    """A predictor whose first call ends the run."""
    calls: list[PredictorCall] = field(default_factory=list)
    result: Any = None
    error: Exception | None = None


class _Stopped(BaseException):
    """Ends a `forward`, past any `except Exception` of the user's."""


class Student:
    """A working copy of a user's module. Its calls pass through the engine, and are recorded."""

    def __init__(self, module: dspy.Module, roles: Roles, predictor: str | None) -> None:
        self._module, self._width = module.deepcopy(), roles.engine.concurrency
        self._predictors = dict(self._module.named_predictors())
        if not self._predictors:
            raise InputError(f"{type(module).__name__} has no predictor that can be compiled.")
        self.target = self._named(predictor) if predictor else None
        """The path of the predictor to compile. `trace` finds it if none is named."""
        self._endings: Counter[bool] = Counter()
        # Within a pass DSPy's current LM is this one, so the user's is looked up now.
        self._lm = EngineLM(replace(roles, solver=roles.solver or dspy.settings.lm))
        for name, each in self._predictors.items():
            if each.lm and not isinstance(each.lm, EngineLM):
                each.lm = EngineLM(replace(roles, solver=each.lm))
            else:
                each.lm = self._lm
            each.forward = partial(_intercept, name, each)
            each.aforward = partial(asyncio.to_thread, each.forward)

    @property
    def predictor(self) -> dspy.Predict:
        return self._predictors[self.target]

    def examples(self, given: Iterable[Any]) -> list[dspy.Example]:
        """Return the examples with their inputs marked. A dict's inputs are the arguments of `forward`."""
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError("A module is compiled on a list of dspy.Example or dicts, or on a DataFrame.")
        arguments = inspect.signature(self._method).parameters
        examples = []
        for each in given.to_dict("records") if hasattr(given, "iloc") else given:
            if not isinstance(each, dspy.Example | Mapping):
                raise InputError(f"A module's examples are dspy.Example or dicts, not {type(each).__name__}.")
            examples.append(each if _has_inputs(each) else dspy.Example(**each).with_inputs(*arguments))
        if not examples or not all(len(example.inputs()) for example in examples):
            raise InputError(
                "Give examples that hold the arguments of `forward`, marked with .with_inputs(...)."
            )
        return examples

    def probe(self, example: dspy.Example) -> ForwardPass:
        """Run one example to its end, and take the last predictor that it calls unless one is named."""
        done = self._run(ForwardPass(example))
        called = [call.name for call in done.calls]
        known = self.target or (len(self._predictors) == 1 and next(iter(self._predictors)))
        # A plain call of the target may fail to parse: the compiled one will not be plain.
        if done.error and called[-1:] != [known]:
            raise ManywaysError(
                f"The module failed on its first example. {_brief(done.error)}"
            ) from done.error
        if not called or (known and known not in called):
            raise InputError(
                f"The first example never reaches {known or 'a predictor'}. Start with one that does."
            )
        self.target = known or called[-1]
        if type(self.predictor) not in (dspy.Predict, CompiledPredict):
            raise InputError(
                f"{self.target} is a {type(self.predictor).__name__}, whose own code a compile would drop. "
                "Name a plain predictor with `predictor`."
            )
        return done

    def trace(self, examples: Sequence[dspy.Example], probe: ForwardPass) -> list[ForwardPass]:
        """Run each example as far as the target's last call, which ends its `calls`."""
        once = sum(call.name == self.target for call in probe.calls) == 1
        passes = [
            ForwardPass(each, probe.calls if each is probe.example else (), self.target if once else None)
            for each in examples
        ]
        pool = ThreadPoolExecutor(self._width)
        try:
            for running in [pool.submit(contextvars.copy_context().run, self._run, each) for each in passes]:
                running.result()
        finally:
            pool.shutdown(cancel_futures=True)
        for each in passes:
            while each.calls and each.calls[-1].name != self.target:
                each.calls.pop()
        if missed := [each for each in passes if not each.calls]:
            cause = next((_brief(each.error) for each in missed if each.error), "")
            message = f"{len(missed)} of {len(passes)} examples never reached {self.target}"
            if 2 * len(missed) > len(passes):
                raise ManywaysError(f"{message}, so there is too little to compile on. {cause}".strip())
            logger.warning("%s, and are left out. %s", message, cause)
        return [each for each in passes if each.calls]

    def inputs(self, traced: ForwardPass) -> dict[str, str]:
        """Return what the target was asked, as text."""
        return text_inputs(self.predictor.signature, traced.calls[-1].inputs)

    def finish(self, traced: ForwardPass, outputs: dspy.Prediction) -> Any:
        """Return what the module ends with if its target gives `outputs`, or None if it cannot end."""
        *before, last = traced.calls
        done = self._run(ForwardPass(traced.example, [*before, replace(last, outputs=outputs)]))
        self._endings[done.result is not None] += 1
        if done.result is None and self._endings[False] == 1:
            logger.warning("The module failed on an answer, and such answers score 0. %s", _brief(done.error))
        if self._endings[False] >= _PATIENCE and not self._endings[True]:
            raise ManywaysError(f"The module fails on every answer of {self.target}. {_brief(done.error)}")
        return done.result

    @property
    def _method(self) -> Callable[..., Any]:
        kind = type(self._module)
        return partial(getattr(kind, "forward", None) or kind.aforward, self._module)

    def _run(self, run: ForwardPass) -> ForwardPass:
        inputs = run.example.inputs().toDict()
        try:
            with dspy.context(lm=self._lm, trace=None, manyways_pass=run):
                synchronous = hasattr(type(self._module), "forward")
                run.result = (
                    self._module(**inputs) if synchronous else asyncio.run(self._module.acall(**inputs))
                )
        except _Stopped:
            pass
        except Exception as error:
            run.error = run.error or error
        # A cap or an outage ends the compile, even if `forward` caught it.
        if isinstance(run.error, ManywaysError) and not isinstance(run.error, CallFailed):
            raise run.error
        return run

    def _named(self, wanted: str) -> str:
        """Find a predictor by its path, or by that of the module around it, such as a `ChainOfThought`."""
        found = [name for name in self._predictors if name == wanted or name.startswith(f"{wanted}.")]
        if len(found) != 1:
            raise InputError(f"`predictor` must be one of {', '.join(self._predictors)}, not {wanted!r}.")
        return str(found[0])


def _intercept(name: str, predictor: dspy.Predict, /, **inputs: Any) -> Any:
    run: ForwardPass = dspy.settings.manyways_pass
    run.calls.append(call := PredictorCall(name, inputs))
    if name == run.stop_at:
        raise _Stopped
    known = run.replayed[len(run.calls) - 1 :][:1]
    if known and known[0].name == name and known[0].outputs is not None:
        call.outputs = known[0].outputs
    else:
        plain = dspy.Predict if isinstance(predictor, CompiledPredict) else type(predictor)
        try:
            call.outputs = plain.forward(predictor, **inputs)
        except ManywaysError as error:
            run.error = error
            raise
    return call.outputs.copy()  # `forward` may change it


def _has_inputs(example: Any) -> bool:
    try:
        return isinstance(example, dspy.Example) and bool(len(example.inputs()))
    except ValueError:  # none are marked
        return False


def _brief(error: Exception | None) -> str:
    if isinstance(error, AdapterParseError):
        return "DSPy's adapter could not read a reply: use a stronger model, or another adapter."
    return f"{type(error).__name__}: {str(error)[:300]}"
