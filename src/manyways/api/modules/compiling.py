"""A module's compile: its predictor's real inputs become the examples, and its final output is graded."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dspy

from manyways.api.metric import Metric, module_metric
from manyways.api.modules.lm import EngineLM
from manyways.api.modules.predictor import CompiledPredict, install, with_reasoning
from manyways.api.modules.student import ForwardPass, Student, describe_error
from manyways.core.errors import InputError, ManywaysError
from manyways.programs.asking.roles import Roles
from manyways.programs.asking.step import Step
from manyways.programs.program import Program

logger = logging.getLogger(__name__)

_PATIENCE = 20
"""So many failures with no success show a fault of the module, not of the answers."""


class ModuleCompile:
    """Runs a user's module on its examples, and describes the compile of its answering predictor."""

    def __init__(
        self,
        module: dspy.Module,
        roles: Roles,
        examples: Any,
        test: Any,
        metric: Metric | str | None,
        named: str | None,
    ) -> None:
        self._module, self._student = module, Student(module, roles, named)
        given = self._student.examples(examples)
        unseen = None if test is None else self._student.examples(test)
        self._metric = module_metric(metric, [*given, *(unseen or ())])
        self._probe = self._student.probe(given[0])
        self.predictor = self._student.predictor
        if metric == "macro-f1" and not any(name in given[0] for name in self._passed_through()):
            raise InputError(
                f"Macro-F1 needs {self._student.target} to give the examples' label, and `forward` to return "
                "it unchanged. Give a metric of your own."
            )
        if self.predictor.config:
            logger.warning(
                "Each way sets its own sampling, so %s is not sent.", ", ".join(self.predictor.config)
            )
        self._passes: dict[int, ForwardPass] = {}
        self._grades: dict[tuple[int, str], Any] = {}
        self._endings: Counter[bool] = Counter()
        self.examples = self._traced(given)
        self.test = None if unseen is None else self._traced(unseen)

    def grade(self, row: dspy.Example, outputs: dspy.Prediction) -> Any:
        """Score what the module ends with when its predictor gives `outputs`. Each answer is run once."""
        key = id(row), repr({name: value for name, value in outputs.items() if name != "reasoning"})
        if key not in self._grades:
            traced = self._passes[id(row)]
            done = self._student.finish(traced, with_reasoning(self.predictor.signature, outputs))
            self._note_ending(done)
            self._grades[key] = 0.0 if done.result is None else self._metric(traced.example, done.result)
        return self._grades[key]

    def compiled(self, program: Program) -> dspy.Module:
        """Return a copy of the user's module in which the predictor answers with `program`."""
        module = self._module.deepcopy()
        for name, predictor in module.named_predictors():
            if name == self._student.target:
                install(predictor, program)
            elif isinstance(predictor, CompiledPredict | Step):
                continue  # it has its own models
            elif predictor.lm is None and (program.roles.solver or dspy.settings.lm is None):
                predictor.lm = EngineLM(replace(program.roles, fitted_for=None, default=program.spec.model))
        for name in ("evidence", "front"):
            if not hasattr(self._module, name):
                setattr(module, name, getattr(program, name))
        return module

    def _note_ending(self, done: ForwardPass) -> None:
        """Give notice of the first answer that `forward` fails on, and stop if it fails on all."""
        self._endings[done.result is not None] += 1
        if done.result is None and self._endings[False] == 1:
            logger.warning(
                "The module failed on an answer, and such answers score 0. %s", describe_error(done.error)
            )
        if self._endings[False] >= _PATIENCE and not self._endings[True]:
            target = self._student.target
            raise ManywaysError(f"The module fails on every answer of {target}. {describe_error(done.error)}")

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


def _folded(value: Any) -> str:
    return str(value).strip().casefold()
