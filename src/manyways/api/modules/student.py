"""Running a user's module through the engine, and recording what its predictors get and return."""

import contextvars
import copy
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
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
from manyways.models.dispatch.background import in_thread
from manyways.programs.lm.capture import capturing
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import ModelChoice, Roles, real_lm
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.inputs import own_copy
from manyways.programs.teaching.method import PaperMethod
from manyways.programs.ways import forwarding


@dataclass(slots=True)
class PredictorCall:
    """One call that `forward` made."""

    name: str
    inputs: Mapping[str, Any]
    lm: ModelChoice = None
    """The predictor's own LM, or else DSPy's current one at the call."""
    adapter: Any = field(default_factory=lambda: dspy.settings.adapter)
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
    stopped: bool = False
    error: BaseException | None = None
    meter: Meter = field(default_factory=Meter)
    """Counts the calls that are not in `calls`, such as those of a program or an LM that `forward` holds."""

    def usage(self, apart_from: str | None = None) -> Usage:
        """Return what the run costs with an empty store, optionally without one predictor's calls."""
        return self.meter.total + total(call.meter.total for call in self.calls if call.name != apart_from)

    def replay_of(self, call: PredictorCall) -> PredictorCall | None:
        """Return the known call that one of `calls` repeats. Concurrent ones come in any order."""
        known = [each for each in self.replayed if each.name == call.name]
        earlier = [
            each for each in takewhile(lambda it: it is not call, self.calls) if each.name == call.name
        ]
        sent = repr(call.inputs) if known else ""
        alike = [each for each in known if repr(each.inputs) == sent]
        if unused := alike and alike[sum(repr(each.inputs) == sent for each in earlier) :]:
            return unused[0]
        # The last holds the answer that is being graded, so it counts even if an input, as the time, differs.
        return known[-1] if len(earlier) == len(known) - 1 and known[-1] is self.replayed[-1] else None

    @property
    def cause(self) -> str:
        """What `forward` raised, in a line."""
        if isinstance(self.error, dspy.AdapterParseError):
            return "DSPy's adapter could not read a reply: use a stronger model, or another adapter."
        return f"{type(self.error).__name__}: {str(self.error)[:300]}" if self.error else "It returned None."


class Student:
    """A working copy of a user's module. Its calls pass through the engine of `roles`, and are recorded.

    Args:
        live: Whether it serves new questions. The module is then not copied, and is never asked out of fold.
    """

    def __init__(self, module: dspy.Module, roles: Roles, *, live: bool = False) -> None:
        self._module, self._roles = module if live else module.deepcopy(), roles
        if any(self._module.named_sub_modules(PaperMethod)):
            raise InputError("A module cannot hold a FormatAdapter or AutoEvolve. Use its compiled program.")
        programs, self.predictors = programs_in(self._module), own_predictors(self._module)
        inner = _inner_predictors(self._module)
        default = (
            replace(programs[0].roles, fitted_for=None, default=programs[0].spec.model) if programs else roles
        )
        default = _on_engine(default, roles, default.solver or dspy.settings.lm)
        self._lm = EngineLM(default, roles.solver or dspy.settings.lm)
        self.switched: set[str] = set()
        """The predictors that have run on another LM than the module's default."""
        for program in programs:
            program.become(program.spec, _on_engine(program.roles, roles, program.panel.lm))
        for _, each in list(self._module.named_sub_modules(dspy.Predict)):  # frozen ones too
            if isinstance(each, CompiledPredict):
                each.lm = None if roles.solver else each.lm
                each.program = each.program if live else out_of_fold(each.program)
            elif isinstance(each.lm, EngineLM):
                each.lm = each.lm.copy()
                each.lm.roles = _on_engine(each.lm.roles, roles)
            elif each.lm and id(each) not in inner:
                each.lm = EngineLM(replace(roles, solver=each.lm), each.lm)
        for name, each in self.predictors.items():
            replace_forward(each, partial(_record, roles, name, each), partial(_arecord, roles, name, each))

    def examples(self, given: Any) -> list[dspy.Example]:
        """Return the examples with their inputs marked. A row's inputs are the arguments of `forward`."""
        if isinstance(given, str | Path):
            parts = open_source(given, DataOptions(), None)
            given = [row.values for part in parts for row in part.rows.read()]
        elif hasattr(given, "iloc"):
            given = given.to_dict("records")
        if not isinstance(given, Iterable):
            raise InputError("A module takes a list of dspy.Example or dicts, a DataFrame or a file.")
        arguments, examples = forwarding.arguments(self._module), list[Any]()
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
        lm, inputs = self._lm, {name: own_copy(value) for name, value in run.example.inputs().items()}
        with (
            capturing(self._roles, run.meter),
            dspy.context(lm=lm, manyways_lm=lm, trace=[], manyways_pass=run),
        ):
            try:
                run.result = forwarding.call(self._module, inputs)
            except (Exception, StopForward, BaseExceptionGroup) as error:
                run.error = run.error or (None if run.stopped else error)
        self.switched |= {each.name for each in run.calls if each.lm not in (None, lm.stands_for)}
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


def programs_in(module: dspy.Module) -> list[Program]:
    """Return the programs in a module: those of its compiled predictors, and any that it holds itself."""
    return [program for _, program in module.named_sub_modules(Program)]


def own_predictors(module: dspy.Module) -> dict[str, dspy.Predict]:
    """Return a module's predictors by path, without those of a program or of a part that is wrapped."""
    inner = _inner_predictors(module)
    return {name: each for name, each in module.named_predictors() if id(each) not in inner}


def _inner_predictors(module: dspy.Module) -> set[int]:
    parts = (part for _, part in module.named_sub_modules())
    closed = (part for part in parts if isinstance(part, Program) or forwarding.is_wrapped(part))
    return {id(each) for part in closed for _, each in part.named_sub_modules(dspy.Predict)}


def _on_engine(own: Roles, job: Roles, lm: Any = None) -> Roles:
    """Return a part's own models on the job's engine. A model that the job names takes their place."""
    solver = job.solver or real_lm(lm) or own.solver
    return replace(own, engine=job.engine, solver=solver, judge=job.judge or own.judge, on_reply=job.on_reply)


def _record(roles: Roles, name: str, predictor: dspy.Predict, /, **inputs: Any) -> Any:
    """Answer a predictor's call, or replay it, and add it to the current pass."""
    run: ForwardPass = dspy.settings.get("manyways_pass") or ForwardPass(dspy.Example())
    if run.stopped:  # by a concurrent call
        raise StopForward
    lm = real_lm(inputs.get("lm") or predictor.lm) or real_lm(dspy.settings.lm)
    # The inputs are copied, since `forward` may go on adding to a list of passages.
    run.calls.append(call := PredictorCall(name, {key: own_copy(inputs[key]) for key in inputs}, lm))
    # A bare thread would pass the stop to nobody, and `forward` might wait for it for ever.
    if name == run.stop_at and not dspy.settings.get("manyways_bare_thread"):
        run.stopped = True
        raise StopForward
    if (known := run.replay_of(call)) and known.outputs is not None:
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


async def _arecord(roles: Roles, name: str, predictor: dspy.Predict, /, **inputs: Any) -> Any:
    return await in_thread(partial(_record, roles, name, predictor, **inputs))


def _has_inputs(example: Any) -> bool:
    try:
        return isinstance(example, dspy.Example) and bool(len(example.inputs()))
    except ValueError:  # none are marked
        return False
