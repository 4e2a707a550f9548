"""A compiled program in the place of one of a user's predictors."""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from manyways.api.loading import open_program
from manyways.core.errors import InputError
from manyways.core.patches import change_class, lm_state
from manyways.core.task import Task
from manyways.data.examples.questions import input_text
from manyways.models.opening import default_engine
from manyways.programs.adapter import as_text
from manyways.programs.file import ProgramSpec, read_json, spec_from
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.inputs import InputText, check_is_text, from_call
from manyways.programs.task.outputs import output_names, prediction, stream_whole
from manyways.programs.ways.module import ModuleWay

logger = logging.getLogger(__name__)

IGNORED_CONFIG = "Each way sets its own sampling options, so the compiled predictor does not send %s."
UNSAVED_CODE = (
    "The way {!r} is a module from `ways=`, whose code a saved module does not hold, so a new instance "
    "cannot `load` it. Make it a subclass of manyways.Way, and compile again from the stored replies."
)


class CompiledPredict(dspy.Predict):
    """Answers its signature with `program`, whose ways hold the instruction and the demos."""

    program: Program
    compiled_with: str
    """The digest of the instruction and the demos that the program was compiled from."""

    def forward(self, **inputs: Any) -> dspy.Prediction:
        return self.program.roles.engine.run(self.aforward(**inputs))

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        outputs = self.outputs(await self.decide(inputs))
        if dspy.settings.trace is not None:
            dspy.settings.trace.append((self, inputs, outputs))
            del dspy.settings.trace[: -dspy.settings.max_trace_size or None]
        return await stream_whole(self, outputs)

    async def decide(self, inputs: Mapping[str, Any]) -> Decision:
        if self.compiled_with != _digest(self):
            raise InputError(
                "This predictor's instruction or demos changed after it was compiled, and its ways do not "
                "have the change. Compile the module again, after any other optimizer."
            )
        # The module does not list the ways' predictors, and `dspy.Refine` looks up all that a trace holds.
        with self.program.roles.using(inputs.get("lm") or self.lm), dspy.context(trace=None):
            return await self.program.solve(from_call(self.program.task, text_inputs(self, inputs)))

    def outputs(self, decision: Decision) -> dspy.Prediction:
        answered = prediction(self.program.task, decision, labelled=self.program.labelled)
        return as_returned(self.signature, answered)

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        """Return a predictor's usual state, with the program in the place of its LM."""
        state: dict[str, Any] = super().dump_state(json_mode)
        # The demos are saved in the form that was digested, so that loading them is not seen as a change.
        demos = [{**saved, **plain} for saved, plain in zip(state["demos"], _demos(self), strict=True)]
        lm = lm_state(program=self.program.dump_state(), compiled_with=self.compiled_with)
        return state | {"demos": demos, "lm": lm}


def install(predictor: dspy.Predict, program: Program, compiled_with: str | None = None) -> None:
    """Make a predictor answer with a program."""
    change_class(predictor, CompiledPredict)
    predictor.program, predictor.compiled_with = program, compiled_with or _digest(predictor)


def restore(predictor: dspy.Predict, saved: Mapping[str, Any]) -> None:
    """Give a predictor the program or the model that `dump_state` described."""
    if "program" not in saved:
        predictor.lm = EngineLM.load_state(saved)
        return
    spec = spec_from(saved["program"], "The module's saved program")
    if not _fits(predictor, spec):
        raise InputError(_misfit(spec, "its predictor here has others"))
    own = predictor.program if isinstance(predictor, CompiledPredict) else None
    roles, modules = dspy.settings.get("manyways_loading") or (None, {})
    spec = spec.with_modules(own.spec.modules if own else modules, strict=False)
    for way in spec.ways_in_use:
        if isinstance(way, ModuleWay) and way.module is None:
            raise InputError(UNSAVED_CODE.format(way.name))
    roles = roles or (own.roles if own else Roles(default_engine()))
    install(predictor, open_program(spec, roles, predictor.signature), saved.get("compiled_with"))


def load_program(module: dspy.Module, path: str | Path) -> bool:
    """Give a program file to the predictor that has its inputs and outputs. False if it is no such file."""
    if Path(path).suffix != ".json" or not {"version", "ways"} <= (written := read_json(Path(path))).keys():
        return False
    spec = spec_from(written, path)
    if len(fitting := [each for each in module.predictors() if _fits(each, spec)]) != 1:
        raise InputError(_misfit(spec, f"{len(fitting)} of this module's predictors have those, not one"))
    restore(fitting[0], {"program": written})
    return True


def _fits(predictor: dspy.Predict, spec: ProgramSpec) -> bool:
    inputs, outputs = predictor.signature.input_fields.keys(), predictor.signature.output_fields.keys()
    return bool(inputs == set(spec.task.input_fields) and outputs >= set(output_names(spec.task)))


def _misfit(spec: ProgramSpec, fault: str) -> str:
    fields = f"{', '.join(spec.task.input_fields)} -> {', '.join(output_names(spec.task))}"
    return f"The saved program has the fields `{fields}`, and {fault}. Use the module that was compiled."


def text_inputs(predictor: dspy.Predict, inputs: Mapping[str, Any]) -> dict[str, str]:
    """Return a call's inputs as text, with the signature's defaults for those left out."""
    fields = predictor.signature.input_fields
    if given := {"signature", "demos"} & inputs.keys() - fields.keys():
        raise InputError(
            f"The call passes `{min(given)}=`, and a compiled predictor cannot use it: its ways have their "
            "own prompts. Set it on the predictor before you compile, or compile another `predictor`."
        )
    if config := inputs.get("config"):
        logger.warning(IGNORED_CONFIG, ", ".join(config))
    values = {
        name: inputs.get(name, None if field.is_required() else field.get_default(call_default_factory=True))
        for name, field in fields.items()
    }
    check_is_text(values)
    if isinstance(predictor, CompiledPredict) and not predictor.program.task.schema:
        # An earlier release compiled it, and its stored replies are for objects as Python prints them.
        return {name: "" if value is None else as_text(value) for name, value in values.items()}
    return {name: InputText.of(input_text(name, value), value) for name, value in values.items()}


def as_returned(signature: Any, answered: dspy.Prediction) -> dspy.Prediction:
    """Return an answer as a plain predictor would: with `completions`, and every output of the signature.

    An output that was not voted on, such as a `dspy.Reasoning`, gets the winning reply.
    """
    reply = answered.get("manyways_reasoning", answered.reasoning)
    outputs = dict.fromkeys(signature.output_fields, reply) | dict(answered.items())
    return dspy.Prediction.from_completions([outputs], signature)


def demos_of(predictor: dspy.Predict, task: Task) -> tuple[dict[str, Any], ...]:
    """Return a predictor's demos as a way holds them: the inputs as text, and the final answer."""
    outputs, demos = output_names(task), []
    for demo in predictor.demos:
        answers = {name: to_jsonable_python(demo[name]) for name in outputs if name in demo}
        inputs = {
            name: input_text(name, demo[name]) for name in task.input_fields if demo.get(name) is not None
        }
        if inputs and answers:  # DSPy's few-shot optimizers give every predictor the whole module's examples
            answer = as_text(answers if task.fields else answers[outputs[0]])
            demos.append({**inputs, task.output_field: answer})
    if lacking := len(predictor.demos) - len(demos):
        logger.warning("%d of the predictor's demos lack its inputs or outputs, and are left out.", lacking)
    return tuple(demos)


def _demos(predictor: dspy.Predict) -> list[dict[str, Any]]:
    """Return what the signature would show of each demo, as JSON values."""
    shown = ({k: demo[k] for k in predictor.signature.fields if k in demo} for demo in predictor.demos)
    return [to_jsonable_python(demo, fallback=str, inf_nan_mode="strings") for demo in shown]


def _digest(predictor: dspy.Predict) -> str:
    prompt = json.dumps([predictor.signature.instructions, _demos(predictor)], sort_keys=True)
    return hashlib.sha256(prompt.encode()).hexdigest()[:16]
