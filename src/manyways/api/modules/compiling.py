"""A module's compile: its predictor's real inputs become the examples, and its final output is graded."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from manyways.answers import answer_type_for, infer_type
from manyways.api.metric import Metric
from manyways.api.modules.lm import EngineLM
from manyways.api.modules.predictor import install, with_working
from manyways.api.modules.student import ForwardPass, Student
from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.programs.asking.adapter import as_text
from manyways.programs.asking.roles import Roles
from manyways.programs.program import Program

logger = logging.getLogger(__name__)


class ModuleCompile:
    """Runs a user's module on its examples, and describes the compile of its answering predictor."""

    def __init__(
        self,
        module: dspy.Module,
        roles: Roles,
        examples: Any,
        test: Any,
        metric: Metric | None,
        named: str | None,
    ) -> None:
        self._module, self._student = module, Student(module, roles, named)
        given = self._student.examples(examples)
        unseen = None if test is None else self._student.examples(test)
        if metric is None and not all(len(each.labels()) for each in (*given, *(unseen or ()))):
            raise InputError(
                "Give a metric, or examples that hold the outputs which the module should end with."
            )
        self._metric = metric or _matches_labels
        self._probe = self._student.probe(given[0])
        self.predictor = self._student.predictor
        if self.predictor.config:
            logger.warning(
                "Each way sets its own sampling, so %s is not sent.", ", ".join(self.predictor.config)
            )
        self._passes: dict[int, ForwardPass] = {}
        self._grades: dict[tuple[int, str], Any] = {}
        self.examples = self._traced(given)
        self.test = None if unseen is None else self._traced(unseen)

    def grade(self, row: dspy.Example, outputs: dspy.Prediction) -> Any:
        """Score what the module ends with when its predictor gives `outputs`. Each answer is run once."""
        key = id(row), repr({name: value for name, value in outputs.items() if name != "reasoning"})
        if key not in self._grades:
            traced = self._passes[id(row)]
            final = self._student.finish(traced, with_working(self.predictor.signature, outputs))
            self._grades[key] = 0.0 if final is None else self._metric(traced.example, final)
        return self._grades[key]

    def compiled(self, program: Program) -> dspy.Module:
        """Return a copy of the user's module in which the predictor answers with `program`."""
        module = self._module.deepcopy()
        for name, predictor in module.named_predictors():
            if name == self._student.target:
                install(predictor, program)
            elif predictor.lm is None and (program.roles.solver or dspy.settings.lm is None):
                predictor.lm = EngineLM(replace(program.roles, fitted_for=None, default=program.spec.model))
        for name in ("evidence", "front"):
            if not hasattr(self._module, name):
                setattr(module, name, getattr(program, name))
        return module

    def _traced(self, examples: Sequence[dspy.Example]) -> list[dspy.Example]:
        """Return the predictor's inputs on each example, with the gold outputs that are its own."""
        rows, golds = [], self._passed_through()
        for traced in self._student.trace(examples, self._probe):
            inputs = self._student.inputs(traced)
            row = dspy.Example(
                **inputs, **{name: traced.example[name] for name in golds if name in traced.example}
            )
            rows.append(row.with_inputs(*inputs))
            self._passes[id(rows[-1])] = traced
        return rows

    def _passed_through(self) -> list[str]:
        """Return the outputs that `forward` handed on unchanged, which the golds therefore describe."""
        names, final = list(self.predictor.signature.output_fields), self._probe.result
        if not isinstance(final, dspy.Prediction):
            return names if final is None else []
        given = [call.outputs for call in self._probe.calls if call.name == self._student.target][-1]
        return [name for name in names if _folded(final.get(name)) == _folded(given.get(name))]


def _matches_labels(example: dspy.Example, final: Any) -> float:
    """Return the share of the example's outputs that the module got right. It is the default metric."""
    labels = example.labels().toDict()
    if not isinstance(final, dspy.Prediction | dict) and len(labels) == 1:
        final = dict.fromkeys(labels, final)
    if not isinstance(final, dspy.Prediction | dict) or not (
        shared := [name for name in labels if name in final]
    ):
        raise InputError(
            f"The module's output has none of the examples' fields ({', '.join(labels)}). Give a metric."
        )
    grades = []
    for name in shared:
        gold, answer = (as_text(to_jsonable_python(each)) for each in (labels[name], final[name]))
        grades.append(answer == gold or answer_type_for(Task("", infer_type([gold]))).grade(answer, [gold]))
    return sum(grades) / len(grades)


def _folded(value: Any) -> str:
    return str(value).strip().casefold()
