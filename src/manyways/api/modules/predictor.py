"""A compiled program in the place of one of a user's predictors."""

import logging
from collections.abc import Mapping
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from manyways.api.loading import open_program
from manyways.core.errors import InputError
from manyways.core.patches import lm_state
from manyways.core.task import Task
from manyways.models.opening import default_engine
from manyways.programs.adapter import as_text
from manyways.programs.file import spec_from
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.inputs import check_is_text, from_call
from manyways.programs.task.outputs import prediction

logger = logging.getLogger(__name__)


class CompiledPredict(dspy.Predict):
    """Answers its signature with `program`, whose ways hold the instruction and the demos."""

    program: Program
    compiled_with: tuple[str, int]
    """The instruction and the number of demos that the program was compiled from."""

    def forward(self, **inputs: Any) -> dspy.Prediction:
        return self.program.roles.engine.run(self.aforward(**inputs))

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        return self.outputs(await self.decide(inputs))

    async def decide(self, inputs: Mapping[str, Any]) -> Decision:
        if self.compiled_with != (self.signature.instructions, len(self.demos)):
            raise InputError(
                "This predictor's instruction or demos changed after it was compiled, and its ways do not "
                "have the change. Compile the module again, after any other optimizer."
            )
        with dspy.context(lm=inputs.get("lm") or self.lm or dspy.settings.lm):
            question = from_call(self.program.task, text_inputs(self.signature, inputs))
            return await self.program.solve(question)

    def outputs(self, decision: Decision) -> dspy.Prediction:
        """Return a decision's prediction, with every output of the signature in its declared type."""
        found = prediction(
            self.program.task, decision, labelled=self.program.labelled, signature=self.signature
        )
        return with_reasoning(self.signature, found)

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        """Return a predictor's usual state, with the program in the place of its LM."""
        return {**super().dump_state(json_mode), "lm": lm_state(program=self.program.dump_state())}


def install(predictor: dspy.Predict, program: Program) -> None:
    """Make a predictor answer with a program. It changes in place, since a module may hold it twice."""
    predictor.__class__ = CompiledPredict
    predictor.program = program
    predictor.compiled_with = predictor.signature.instructions, len(predictor.demos)


def restore(predictor: dspy.Predict, saved: Mapping[str, Any]) -> None:
    """Give a predictor the program or the model that `dump_state` described."""
    if "program" not in saved:
        predictor.lm = EngineLM.load_state(saved)
        return
    roles = predictor.program.roles if isinstance(predictor, CompiledPredict) else Roles(default_engine())
    spec = spec_from(saved["program"], "The module's saved program")
    install(predictor, open_program(spec, roles))


def text_inputs(signature: Any, inputs: Mapping[str, Any]) -> dict[str, str]:
    """Return a predictor's inputs as text, with the signature's defaults for those left out."""
    if given := {"signature", "demos"} & inputs.keys() - signature.input_fields.keys():
        raise InputError(
            f"`forward` passes `{given.pop()}` to the predictor, and a compiled one has its own."
        )
    values = {
        name: inputs.get(name, None if field.is_required() else field.get_default(call_default_factory=True))
        for name, field in signature.input_fields.items()
    }
    check_is_text(values)
    return {name: "" if value is None else as_text(value) for name, value in values.items()}


def with_reasoning(signature: Any, answered: dspy.Prediction) -> dspy.Prediction:
    """Fill the fields in which a signature reasons, such as `rationale`, with the winning reply."""
    return answered.copy(
        **{name: answered.reasoning for name in signature.output_fields if name not in answered}
    )


def demos_of(predictor: dspy.Predict, task: Task) -> tuple[dict[str, Any], ...]:
    """Return a predictor's demos as a way holds them: the inputs as text, and the final answer."""
    outputs = list(dict.fromkeys(field.name.partition(".")[0] for field in task.fields)) or [
        task.output_field
    ]
    demos = []
    for demo in predictor.demos:
        answers = {name: to_jsonable_python(demo[name]) for name in outputs if name in demo}
        inputs = {name: as_text(demo[name]) for name in task.input_fields if demo.get(name) is not None}
        if inputs and answers:  # DSPy's few-shot optimizers give every predictor the whole module's examples
            answer = as_text(answers if task.fields else answers[outputs[0]])
            demos.append({**inputs, task.output_field: answer})
    if lacking := len(predictor.demos) - len(demos):
        logger.warning("%d of the predictor's demos lack its inputs or outputs, and are left out.", lacking)
    return tuple(demos)
