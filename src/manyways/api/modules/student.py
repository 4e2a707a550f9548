"""Running a user's module through the engine, and recording what its predictors get and return."""

import asyncio
import contextvars
import copy
import inspect
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy

from manyways.api.modules.predictor import CompiledPredict, as_returned
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.patches import StopForward, replace_forward
from manyways.core.usage import Meter, Usage, total
from manyways.data.options import DataOptions
from manyways.data.readers.sources import open_source
from manyways.evals.folds import out_of_fold
from manyways.programs.lm.capture import capturing
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.inputs import own_copy
from manyways.programs.teaching.method import PaperMethod
from manyways.programs.ways.forwarding import entry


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
    """The first calls, if their outputs are known. They are not sent again."""
    stop_at: str | None = None
    """A predictor whose first call ends the run."""
    calls: list[PredictorCall] = field(default_factory=list)
    result: Any = None
    error: Exception | None = None
    meter: Meter = field(default_factory=Meter)
    """Counts the calls that are not in `calls`, such as those of a program or an LM that `forward` holds."""

    def usage(self, apart_from: str | None = None) -> Usage:
        """Return what the run costs with an empty store, optionally without one predictor's calls."""
        return self.meter.total + total(call.meter.total for call in self.calls if call.name != apart_from)

    @property
    def cause(self) -> str:
        """What `forward` raised, in a line."""
        if isinstance(self.error, dspy.AdapterParseError):
            return "DSPy's adapter could not read a reply: use a stronger model, or another adapter."
        return f"{type(self.error).__name__}: {str(self.error)[:300]}" if self.error else "It returned None."


class Student:
    """A working copy of a user's module. Its calls pass through the engine of `roles`, and are recorded."""

    def __init__(self, module: dspy.Module, roles: Roles) -> None:
        self._module, self._roles = module.deepcopy(), roles
        if any(self._module.named_sub_modules(PaperMethod)):
            raise InputError("A module cannot hold a FormatAdapter or AutoEvolve. Use its compiled program.")
        programs, inner = programs_in(self._module), _predictors_of_programs(self._module)
        default = replace(programs[0].roles, fitted_for=None) if programs else roles
        self._lm = EngineLM(_on_engine(default, roles), roles.solver or dspy.settings.lm)
        for _, each in self._module.named_sub_modules(dspy.Predict):  # frozen ones too
            if isinstance(each, CompiledPredict):
                each.program.roles = _on_engine(each.program.roles, roles, each.lm)
            elif isinstance(each.lm, EngineLM):
                each.lm = EngineLM(_on_engine(each.lm.roles, roles))
            elif id(each) not in inner and (each.lm or roles.solver):  # else `forward` may choose its LM
                each.lm = EngineLM(replace(roles, solver=each.lm)) if each.lm else self._lm
        for program in programs:
            program.become(program.spec, _on_engine(program.roles, roles, program.panel.lm))
        self.predictors = own_predictors(self._module)
        for name, each in self.predictors.items():
            if isinstance(each, CompiledPredict):
                each.program = out_of_fold(each.program)
            replace_forward(each, partial(_record, roles, name, each))

    def examples(self, given: Any) -> list[dspy.Example]:
        """Return the examples with their inputs marked. A row's inputs are the arguments of `forward`."""
        if isinstance(given, str | Path):
            parts = open_source(given, DataOptions(), None)
            given = [row.values for part in parts for row in part.rows.read()]
        elif hasattr(given, "iloc"):
            given = given.to_dict("records")
        if not isinstance(given, Iterable):
            raise InputError("A module takes a list of dspy.Example or dicts, a DataFrame or a file.")
        arguments, examples = self._arguments(), list[Any]()
        for each in given:
            if not isinstance(each, dspy.Example | Mapping):
                raise InputError(f"A module's examples are dspy.Example or dicts, not {type(each).__name__}.")
            examples.append(each if _has_inputs(each) else dspy.Example(**each).with_inputs(*arguments))
        if not examples or not all(map(_has_inputs, examples)):
            raise InputError(
                f"Give examples that hold the module's inputs ({', '.join(arguments)}), "
                "or mark their inputs with .with_inputs(...)."
            )
        return examples

    def run(self, run: ForwardPass) -> ForwardPass:
        """Run `forward`, and keep its result or its error in `run`."""
        module = self._module
        inputs = {name: own_copy(value) for name, value in run.example.inputs().items()}
        with capturing(self._roles, run.meter), dspy.context(lm=self._lm, trace=[], manyways_pass=run):
            try:
                is_async = not hasattr(type(module), "forward")
                run.result = asyncio.run(module.acall(**inputs)) if is_async else module(**inputs)
            except StopForward:
                pass
            except Exception as error:
                run.error = run.error or error
        # A spent budget or an unusable model ends the job, even if `forward` caught the error.
        if isinstance(run.error, ManywaysError) and not isinstance(run.error, CallFailed):
            raise run.error
        return run

    def run_all(self, passes: Sequence[ForwardPass]) -> list[ForwardPass]:
        """Run forward passes concurrently."""
        context = contextvars.copy_context()
        with ThreadPoolExecutor(self._roles.engine.concurrency) as pool:
            return list(pool.map(lambda each: context.copy().run(self.run, each), passes))

    def finish(self, traced: ForwardPass, answered: dspy.Prediction) -> ForwardPass:
        """Run a pass again, as if its last call had given this answer."""
        *before, last = traced.calls
        outputs = as_returned(self.predictors[last.name].signature, answered)
        return self.run(ForwardPass(traced.example, [*before, replace(last, outputs=outputs)]))

    def _arguments(self) -> list[str]:
        """Return the arguments of `forward` or, if it takes `**kwargs`, the inputs of its first signature."""
        _, *own = inspect.signature(entry(self._module)).parameters.values()
        if named := [each.name for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]:
            return named
        holders = [self._module, *self.predictors.values()]
        return next((list(each.signature.input_fields) for each in holders if hasattr(each, "signature")), [])


def programs_in(module: dspy.Module) -> list[Program]:
    """Return the programs in a module: those of its compiled predictors, and any that it holds itself."""
    return [program for _, program in module.named_sub_modules(Program)]


def own_predictors(module: dspy.Module) -> dict[str, dspy.Predict]:
    """Return a module's predictors by path, without those of any program that it holds."""
    inner = _predictors_of_programs(module)
    return {name: each for name, each in module.named_predictors() if id(each) not in inner}


def _predictors_of_programs(module: dspy.Module) -> set[int]:
    return {id(each) for program in programs_in(module) for each in program.panel.solvers}


def _on_engine(own: Roles, job: Roles, lm: Any = None) -> Roles:
    """Return a part's own models on the job's engine. A model that the job names takes their place."""
    solver = job.solver or own.solver or lm or dspy.settings.lm
    return replace(own, engine=job.engine, solver=solver, judge=job.judge or own.judge, on_reply=job.on_reply)


def _record(roles: Roles, name: str, predictor: dspy.Predict, /, **inputs: Any) -> Any:
    """Answer a predictor's call, or replay it, and add it to the current pass."""
    run: ForwardPass = dspy.settings.manyways_pass
    known = run.replayed[len(run.calls)] if len(run.calls) < len(run.replayed) else None
    run.calls.append(call := PredictorCall(name, inputs))
    if name == run.stop_at:
        raise StopForward
    if known and known.name == name and known.outputs is not None:
        call.outputs, call.meter = known.outputs, known.meter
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
    return copy.deepcopy(call.outputs)  # `forward` may change it, and `Prediction.copy` drops `completions`


def _has_inputs(example: Any) -> bool:
    try:
        return isinstance(example, dspy.Example) and bool(len(example.inputs()))
    except ValueError:  # none are marked
        return False
