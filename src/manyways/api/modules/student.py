"""Running a user's module through the engine, to learn what its predictors get and what it returns."""

import asyncio
import contextvars
import inspect
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy
from dspy.utils.exceptions import AdapterParseError

from manyways.api.modules.predictor import CompiledPredict, text_inputs
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.usage import Meter, Usage, total
from manyways.data.options import DataOptions
from manyways.data.readers.sources import open_source
from manyways.programs.lm.capture import capturing
from manyways.programs.lm.engine_lm import CurrentLM, EngineLM
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.signature import task_from
from manyways.programs.teaching.method import PaperMethod


@dataclass(slots=True)
class PredictorCall:
    """One call that `forward` made."""

    name: str
    inputs: Mapping[str, Any]
    outputs: Any = None
    decision: Decision | None = None
    """How a compiled predictor reached its outputs."""
    meter: Meter = field(default_factory=Meter)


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
    meter: Meter = field(default_factory=Meter)
    """Of the calls that are not in `calls`, such as those of a program or an LM that `forward` holds."""

    def usage(self, apart_from: str | None = None) -> Usage:
        """Return what the run costs with an empty store, or what all but one predictor's calls do."""
        return self.meter.total + total(call.meter.total for call in self.calls if call.name != apart_from)


class _Stopped(BaseException):
    """Ends a `forward`, past any `except Exception` of the user's."""


class Student:
    """A working copy of a user's module. Its calls pass through the engine, and are recorded."""

    def __init__(self, module: dspy.Module, roles: Roles, predictor: str | None = None) -> None:
        self._module, self._width = module.deepcopy(), roles.engine.concurrency
        if any(self._module.named_sub_modules(PaperMethod)):
            raise InputError(
                "A FormatAdapter or AutoEvolve runs on its own. Use the program of its `compile`."
            )
        self._roles = roles
        programs = programs_in(self._module)
        plain = replace(programs[0].roles, fitted_for=None) if programs else roles
        self._lm = CurrentLM(_moved(plain, roles), roles.solver or dspy.settings.lm)
        inner = inner_predictors(self._module)
        for _, each in self._module.named_sub_modules(dspy.Predict):  # frozen ones too
            if isinstance(each, CompiledPredict):
                each.program.roles = _moved(each.program.roles, roles, each.lm)
            elif isinstance(each.lm, EngineLM):
                each.lm = EngineLM(_moved(each.lm.roles, roles))
            elif id(each) not in inner:
                each.lm = EngineLM(replace(roles, solver=each.lm)) if each.lm else self._lm
        for program in programs:
            program.become(program.spec, _moved(program.roles, roles, program.panel.lm))
        inner = inner_predictors(self._module)
        self.predictors = {
            name: each for name, each in self._module.named_predictors() if id(each) not in inner
        }
        for name, each in self.predictors.items():
            forward = partial(_intercept, roles, name, each)
            each.forward, each.aforward = forward, partial(asyncio.to_thread, forward)
        self.target = self._named(predictor) if predictor else None
        """The path of the predictor to compile. `probe` finds it if none is named."""

    @property
    def predictor(self) -> dspy.Predict:
        return self.predictors[self.target]

    def examples(self, given: Any) -> list[dspy.Example]:
        """Return the examples with their inputs marked. A row's inputs are the arguments of `forward`."""
        if isinstance(given, str | Path):
            given = [
                row.values for part in open_source(given, DataOptions(), None) for row in part.rows.read()
            ]
        elif hasattr(given, "iloc"):
            given = given.to_dict("records")
        if not isinstance(given, Iterable):
            raise InputError("A module takes a list of dspy.Example or dicts, a DataFrame or a file.")
        arguments = self._arguments
        examples: list[Any] = []
        for each in given:
            if not isinstance(each, dspy.Example | Mapping):
                raise InputError(f"A module's examples are dspy.Example or dicts, not {type(each).__name__}.")
            examples.append(each if _has_inputs(each) else dspy.Example(**each).with_inputs(*arguments))
        if not examples or not all(len(example.inputs()) for example in examples):
            raise InputError(
                f"Give examples that hold the module's inputs ({', '.join(arguments)}), "
                "or mark their inputs with .with_inputs(...)."
            )
        return examples

    def probe(self, example: dspy.Example) -> ForwardPass:
        """Run one example to its end, and take the last predictor that it calls unless one is named."""
        if not self.predictors:
            raise InputError(f"{type(self._module).__name__} has no predictor that can be compiled.")
        done = self._run(ForwardPass(example))
        called = [call.name for call in done.calls]
        known = self.target or (len(self.predictors) == 1 and next(iter(self.predictors)))
        # A plain call of the target may fail to parse: the compiled one will not be plain.
        if done.error and called[-1:] != [known]:
            raise ManywaysError(
                f"The module failed on its first example. {describe_error(done.error)}"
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
        try:
            task_from(self.predictor.signature)
        except InputError as error:
            raise InputError(
                f"{self.target} cannot be compiled. {error} Or name another `predictor`."
            ) from None
        return done

    def trace(self, examples: Sequence[dspy.Example], probe: ForwardPass) -> list[ForwardPass]:
        """Run each example as far as the target's last call, which ends its `calls`. It may have none."""
        once = sum(call.name == self.target for call in probe.calls) == 1
        passes = [
            ForwardPass(each, probe.calls if each is probe.example else (), self.target if once else None)
            for each in examples
        ]
        self.run_all(passes)
        for each in passes:
            while each.calls and each.calls[-1].name != self.target:
                each.calls.pop()
        return passes

    def run_all(self, passes: Sequence[ForwardPass]) -> None:
        """Run forward passes concurrently. Each keeps its own result or error."""
        pool = ThreadPoolExecutor(self._width)
        try:
            for running in [pool.submit(contextvars.copy_context().run, self._run, each) for each in passes]:
                running.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def inputs(self, traced: ForwardPass) -> dict[str, str]:
        """Return what the target was asked, as text."""
        return text_inputs(self.predictor.signature, traced.calls[-1].inputs)

    def finish(self, traced: ForwardPass, outputs: dspy.Prediction) -> ForwardPass:
        """Run a pass again, as if its last call had given `outputs`."""
        *before, last = traced.calls
        return self._run(ForwardPass(traced.example, [*before, replace(last, outputs=outputs)]))

    @property
    def _arguments(self) -> list[str]:
        """The names of the module's inputs: those of `forward`, or of the signature that it takes whole."""
        kind = type(self._module)
        _, *own = inspect.signature(getattr(kind, "forward", None) or kind.aforward).parameters.values()
        if named := [each.name for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]:
            return named
        holders = [self._module, *self.predictors.values()]
        return next((list(each.signature.input_fields) for each in holders if hasattr(each, "signature")), [])

    def _run(self, run: ForwardPass) -> ForwardPass:
        inputs = run.example.inputs().toDict()
        with capturing(self._roles, run.meter), dspy.context(lm=self._lm, trace=[], manyways_pass=run):
            try:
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
        found = [name for name in self.predictors if name == wanted or name.startswith(f"{wanted}.")]
        if len(found) != 1:
            raise InputError(f"`predictor` must be one of {', '.join(self.predictors)}, not {wanted!r}.")
        return str(found[0])


def programs_in(module: dspy.Module) -> list[Program]:
    """Return the programs in a module: those of its compiled predictors, and any that it holds itself."""
    return [program for _, program in module.named_sub_modules(Program)]


def inner_predictors(module: dspy.Module) -> set[int]:
    """Return the ids of the predictors that belong to a program within the module."""
    return {id(each) for program in programs_in(module) for each in program.panel.solvers}


def _moved(own: Roles, roles: Roles, lm: Any = None) -> Roles:
    """Return a part's own models on the engine of `roles`, unless those name others."""
    return replace(
        own,
        engine=roles.engine,
        solver=roles.solver or own.solver or lm or dspy.settings.lm,
        judge=roles.judge or own.judge,
        on_reply=roles.on_reply,
    )


def _intercept(roles: Roles, name: str, predictor: dspy.Predict, /, **inputs: Any) -> Any:
    run: ForwardPass = dspy.settings.manyways_pass
    run.calls.append(call := PredictorCall(name, inputs))
    if name == run.stop_at:
        raise _Stopped
    known = run.replayed[len(run.calls) - 1 :][:1]
    if known and known[0].name == name and known[0].outputs is not None:
        call.outputs, call.meter = known[0].outputs, known[0].meter
    else:
        try:
            with capturing(roles, call.meter):
                if isinstance(predictor, CompiledPredict):
                    call.decision = predictor.program.roles.engine.run(predictor.decide(inputs))
                    call.outputs = predictor.outputs(call.decision)
                else:
                    call.outputs = type(predictor).forward(predictor, **inputs)
        except ManywaysError as error:
            run.error = error
            raise
    return call.outputs.copy()  # `forward` may change it


def _has_inputs(example: Any) -> bool:
    try:
        return isinstance(example, dspy.Example) and bool(len(example.inputs()))
    except ValueError:  # none are marked
        return False


def describe_error(error: Exception | None) -> str:
    """Describe what a `forward` raised, in a line."""
    if isinstance(error, AdapterParseError):
        return "DSPy's adapter could not read a reply: use a stronger model, or another adapter."
    return f"{type(error).__name__}: {str(error)[:300]}"
