"""Running a user's `forward` as a way: its inputs, its model calls, its outputs and its saved state."""

import asyncio
import functools
import inspect
import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import dspy
from pydantic_core import to_jsonable_python

from manyways.answers import answer_type_for
from manyways.core import patches  # noqa: F401  (a way's state may hold a compiled predictor)
from manyways.core.cells import Cell
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.task import Question, Task
from manyways.core.usage import Meter, Usage
from manyways.models.dispatch.background import BackgroundLoop
from manyways.programs.adapter import as_text
from manyways.programs.task.inputs import forward_inputs
from manyways.programs.task.outputs import output_names
from manyways.programs.task.values import accepted
from manyways.programs.ways.certainty import reading_of, reading_of_value
from manyways.programs.ways.reading import Guess, cell_of, failed
from manyways.programs.ways.restating import restated

if TYPE_CHECKING:
    from manyways.programs.ways.base import Way

logger = logging.getLogger(__name__)


async def answer(way: "Way", module: dspy.Module, question: Question) -> Cell:
    """Run a way's module on one question, and return its cell with the cost of the calls that it made.

    An error in the module fails this question alone. A spent budget or an unusable model ends the job.
    """
    from manyways.programs.lm.capture import capturing, in_thread_until_cancelled
    from manyways.programs.lm.engine_lm import EngineLM

    name, task, roles = way.name, way.task, way.roles
    if way.model:
        roles = replace(roles, solver=roles.model(named=way.model).name, fitted_for=None)
    names = argument_names(name, module, task)
    inputs = {
        names[field]: value for field, value in forward_inputs(task, question).items() if field in names
    }
    # A loaded program keeps its own model, or it would be measured on one model and loaded on another.
    meter, lm = Meter(), EngineLM(roles, stands_for=dspy.settings.lm)
    options = {"max_tokens": way.max_tokens, "reasoning_effort": way.effort}
    lm.kwargs |= {option: value for option, value in options.items() if value}

    def run() -> Any:
        adapter = dspy.settings.get("manyways_adapter") or dspy.settings.adapter
        outer = dspy.settings.get("manyways_capture")
        try:
            # Only the vote's answer is streamed, and never one way's.
            with (
                capturing(roles, meter),
                dspy.context(lm=lm, manyways_lm=lm, adapter=adapter, send_stream=None),
            ):
                return call(module, inputs)
        finally:
            if outer:  # the program is part of a user's module, whose cost these calls belong to as well
                outer.meter.add(f"{name} {question}", meter.total)

    try:
        returned = await in_thread_until_cancelled(run)
    except CallFailed as error:
        cell = failed(error)
    except ManywaysError:
        raise
    except Exception as error:
        message = f"The way {name!r} raised {type(error).__name__}: {str(error)[:300]}"
        logger.warning("%s", message)
        cell = Cell("failed", None, None, Usage(), message, reason="rejected")
    else:
        read = returned_cell(name, returned, question, task)
        if isinstance(read, Guess) and meter.total.calls:
            own = next((predictor.lm for predictor in module.predictors()), None)
            cell, asked = await restated(read, task, question, roles, model=None, lm=own, stored=True)
            return replace(cell, usage=meter.total + asked, reply_usage=meter.total)
        cell = read.cell if isinstance(read, Guess) else read  # a way that calls no model stays free
    return replace(cell, usage=meter.total)


def call(module: dspy.Module, inputs: Mapping[str, Any]) -> Any:
    """Run a module to its end, whether it is synchronous or not.

    All async modules share one event loop, since a client or a lock of theirs works on only one.
    """
    from manyways.programs.lm.capture import end_with_caller

    is_aforward = entry(module) is getattr(type(module), "aforward", None)
    returned = module.acall(**inputs) if is_aforward else module(**inputs)
    if not inspect.iscoroutine(returned):
        return returned

    async def awaited() -> Any:
        end_with_caller()
        with dspy.context(manyways_awaited=True):
            return await returned

    is_nested = dspy.settings.get("manyways_awaited")  # so the outer module may be blocking that loop
    return asyncio.run(awaited()) if is_nested else _loop_of(os.getpid()).run(awaited())


@functools.cache
def _loop_of(process: int) -> BackgroundLoop:
    return BackgroundLoop()


def is_wrapped(module: dspy.Module) -> bool:
    """Return whether `forward` was replaced on this instance, as `dspy.KNNFewShot` does."""
    own = vars(module).get("forward")
    return own is not None and getattr(own, "__func__", own) is not getattr(type(module), "forward", None)


def arguments(module: dspy.Module) -> dict[str, bool]:
    """Return whether each argument of `forward` is required. With `**kwargs`, its signature says."""
    _, *parameters = inspect.signature(entry(module)).parameters.values()
    named = {
        p.name: p.default is p.empty for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    if not named and isinstance(own := getattr(module, "task", None), Task):  # such as a program
        named = dict.fromkeys(own.input_fields, True)
    elif not named and (predictors := module.predictors()):  # such as `dspy.ChainOfThought`
        signature = getattr(module, "signature", predictors[0].signature)
        named = {key: field.is_required() for key, field in signature.input_fields.items()}
    return named


def argument_names(name: str, module: dspy.Module, task: Task) -> dict[str, str]:
    """Return the argument of `forward` for each of the task's inputs that it takes, or refuse the module."""
    if not (named := arguments(module)):
        return {field: field for field in task.input_fields}
    required = [key for key, is_required in named.items() if is_required]
    if len(required) == len(task.input_fields) == 1:
        return {task.input_fields[0]: required[0]}
    if missing := [key for key in required if key not in task.input_fields]:
        raise InputError(
            f"The way {name!r} needs the input {missing[0]!r}, and the task's inputs are "
            f"{', '.join(task.input_fields)}. Rename that argument."
        )
    return {field: field for field in task.input_fields if field in named}


def dump_state(module: dspy.Module) -> dict[str, Any]:
    """Return a module's state as JSON values, without its predictors' LMs, which may hold a key."""

    def without_lms(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if "signature" in value and isinstance(value.get("lm"), dict) and "manyways" not in value["lm"]:
            return {**value, "lm": None}
        return {key: without_lms(inner) for key, inner in value.items()}

    state: dict[str, Any] = to_jsonable_python(without_lms(module.dump_state()), fallback=str)
    return state


def load_state(module: dspy.Module, state: Mapping[str, Any]) -> None:
    """Give a module the state that `dump_state` returned. Its predictors keep the LMs that they have."""
    lms = [(predictor, predictor.lm) for predictor in module.predictors()]
    module.load_state(dict(state))
    for predictor, lm in lms:
        predictor.lm = predictor.lm or lm


def entry(module: dspy.Module) -> Any:
    """Return the function that the module's own class answers by: `forward`, or else `aforward`."""
    for kind in type(module).__mro__:
        if found := vars(kind).get("forward") or vars(kind).get("aforward"):
            return found
    raise InputError(f"{type(module).__name__} has no `forward`, so it cannot answer. Give it one.")


def returned_cell(name: str, returned: Any, question: Question, task: Task) -> Cell | Guess:
    """Read what `forward` returned: a prediction, a dict of the outputs, or the one output by itself."""
    names, extras = output_names(task), {}
    if isinstance(returned, dspy.Example | Mapping):
        outputs = dict(returned.items())
        extras = {key: outputs.pop(key, None) for key in ("reasoning", "confidence") if key not in names}
        if not task.fields and len(outputs) == 1:
            (returned,) = outputs.values()
        elif outputs and outputs.keys().isdisjoint(names):
            raise InputError(
                f"The way {name!r} returned {', '.join(outputs)}, and the task's outputs are "
                f"{', '.join(names)}. Return those, with None for no answer."
            )
        else:
            given = {key: outputs[key] for key in names if outputs.get(key) is not None}
            returned = (given or None) if task.fields else given.get(task.output_field)
    if returned is None:
        return Cell("abstained", None, None, Usage())
    answer_type, text = answer_type_for(task, question), as_text(to_jsonable_python(returned, fallback=str))
    stated = extras.get("confidence")
    reading = (reading_of if isinstance(returned, str) else reading_of_value)(task, question, text)
    is_text = task.answer_type == "text"
    cell = cell_of(
        answer_type,
        text if is_text else reading.answer,
        "\n".join(str(part) for part in (extras.get("reasoning"), text) if part),
        float(stated) if isinstance(stated, Real) and 0 <= float(stated) <= 1 else None,
    )
    cell = accepted(task, cell)
    return Guess(cell, text) if reading.guessed and isinstance(returned, str) and not is_text else cell
