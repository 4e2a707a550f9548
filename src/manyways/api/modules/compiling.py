"""A module's compile: its predictor's real inputs become the examples, and its final output is graded."""

import functools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import dspy

from manyways.api.metric import Metric, as_prediction, module_metric
from manyways.api.modules.predictor import CompiledPredict, install, with_reasoning
from manyways.api.modules.student import ForwardPass, Student, describe_error, inner_predictors
from manyways.core.cells import Cell, Spending
from manyways.core.errors import OUTAGE, CallFailed, InputError, ManywaysError, ModelError
from manyways.core.task import Example, Task
from manyways.core.usage import Usage, total
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.task.outputs import typed

logger = logging.getLogger(__name__)

_PATIENCE = 20
"""So many failures with no success show a fault of the module, not of the answers."""


class ModuleCompile:
    """Runs a user's module on its examples, and describes the compile of its answering predictor.

    Args:
        gated: Whether the compile has a target, which no figure that leaves examples out can meet.
    """

    def __init__(
        self,
        module: dspy.Module,
        roles: Roles,
        examples: Any,
        test: Any,
        metric: Metric | str | None,
        named: str | None,
        *,
        gated: bool = False,
    ) -> None:
        self._gated = gated
        self.notes: list[str] = []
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
        self._around: dict[int, dict[str, tuple[Usage, int]]] = {}
        """By row and answer: what the rest of the module spends, and how often it calls the predictor."""
        self._endings: Counter[bool] = Counter()
        self.examples = self._traced(given)
        self.test = None if unseen is None else self._traced(unseen)

    def grade(self, row: dspy.Example, outputs: dspy.Prediction) -> Any:
        """Score what the module ends with when its predictor gives `outputs`. Each answer is run once."""
        key = id(row), _answer_in(outputs)
        if key not in self._grades:
            traced = self._passes[id(row)]
            done = self._student.finish(traced, with_reasoning(self.predictor.signature, outputs))
            self._note_ending(done)
            self._around.setdefault(id(row), {})[key[1]] = self._spent_around(done)
            self._grades[key] = 0.0 if done.result is None else self._metric(traced.example, done.result)
        return self._grades[key]

    def spending(self, rows: Mapping[int, Any], task: Task, example: Example) -> Spending:
        """Return what gives the whole module's usage on an example. `rows` are `examples` by our ids.

        It makes no call. An answer that was never graded takes the figures of one that was.
        """
        row = rows[id(example)]

        @functools.cache
        def key_of(answer: str | None) -> str:
            if typed(task, answer) is None:
                return ""
            return _answer_in(as_prediction(task, answer, "", self.predictor.signature))

        def whole(own: Usage, cell: Cell | None) -> Usage:
            known = self._around.get(id(row)) or {"": self._expected_around(row)}
            around, runs = known.get(key_of(cell.answer if cell else None)) or next(iter(known.values()))
            return total([around, *[own] * runs])

        return whole

    def compiled(self, program: Program) -> dspy.Module:
        """Return a copy of the user's module in which the predictor answers with `program`."""
        module = self._module.deepcopy()
        inner = inner_predictors(module)
        for name, predictor in module.named_predictors():
            if name == self._student.target:
                install(predictor, program)
            elif isinstance(predictor, CompiledPredict) or id(predictor) in inner:
                continue  # it has its own models
            elif predictor.lm is None and (program.roles.solver or dspy.settings.lm is None):
                predictor.lm = EngineLM(replace(program.roles, fitted_for=None, default=program.spec.model))
        for name in ("evidence", "front"):
            if not hasattr(self._module, name):
                setattr(module, name, getattr(program, name))
        return module

    def _note_ending(self, done: ForwardPass) -> None:
        """Give notice of the first answer that `forward` fails on, and stop if it fails on all."""
        self._check_outage([done])
        self._endings[done.result is not None] += 1
        if done.result is None and self._endings[False] == 1:
            logger.warning(
                "The module failed on an answer, and such answers score 0. %s", describe_error(done.error)
            )
        if self._endings[False] >= _PATIENCE and not self._endings[True]:
            target = self._student.target
            raise ManywaysError(f"The module fails on every answer of {target}. {describe_error(done.error)}")

    def _note_missed(self, passes: Sequence[ForwardPass]) -> None:
        """Give notice of the examples that never reach the predictor, or stop if they spoil the figures."""
        if not (missed := [each for each in passes if not each.calls]):
            return
        self._check_outage(missed)
        cause = next((describe_error(each.error) for each in missed if each.error), "")
        message = f"{len(missed)} of {len(passes)} examples never reached {self._student.target}"
        if 2 * len(missed) > len(passes):
            raise ManywaysError(f"{message}, so there is too little to compile on. {cause}".strip())
        if self._gated and cause:
            raise ManywaysError(
                f"{message}, so no target can be promised of the whole module. Fix that, or drop the "
                f"target. {cause}"
            )
        logger.warning("%s, and are left out. %s", message, cause)
        self.notes.append(f"{message}, and are in none of these figures.")

    def _check_outage(self, passes: Sequence[ForwardPass]) -> None:
        """Stop a compile that has a target if an outage ended any of these runs."""
        for error in (each.error for each in passes if each.result is None):
            if self._gated and isinstance(error, CallFailed) and error.reason == OUTAGE:
                raise ModelError(
                    f"An outage ended a run of the module, so there is no verdict on the target. {error} "
                    "Then run it again: stored replies are not paid for twice."
                )

    def _spent_around(self, done: ForwardPass) -> tuple[Usage, int]:
        target = self._student.target
        return done.usage(apart_from=target), sum(call.name == target for call in done.calls)

    def _expected_around(self, row: dspy.Example) -> tuple[Usage, int]:
        """Estimate `_spent_around` for a row that was not run to its end, from the probe's later calls."""
        around, runs = self._spent_around(self._passes[id(row)])
        later = takewhile(lambda call: call.name != self._student.target, reversed(self._probe.calls))
        return around + total(call.meter.total for call in later), runs

    def _traced(self, examples: Sequence[dspy.Example]) -> list[dspy.Example]:
        """Return the predictor's inputs on each example, with the gold outputs that are its own."""
        rows, golds = [], self._passed_through()
        passes = self._student.trace(examples, self._probe)
        self._note_missed(passes)
        for traced in (each for each in passes if each.calls):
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


def _answer_in(outputs: dspy.Prediction) -> str:
    return repr({name: value for name, value in outputs.items() if name != "reasoning"})


def _folded(value: Any) -> str:
    return str(value).strip().casefold()
