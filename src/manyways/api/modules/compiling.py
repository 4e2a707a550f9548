"""Compiling a user's module: its predictor's real inputs are the examples, and its final output is graded."""

import functools
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import dspy

from manyways.api.metric import Metric, as_prediction, module_metric
from manyways.api.modules.predictor import IGNORED_CONFIG, UNSAVED_CODE, CompiledPredict, install, text_inputs
from manyways.api.modules.student import ForwardPass, Student, own_predictors
from manyways.core.cells import Cell, Spending
from manyways.core.errors import OUTAGE, CallFailed, InputError, ManywaysError, ModelError
from manyways.core.task import Example, Task
from manyways.core.usage import Usage, total
from manyways.data.columns.answers import reasoning_advice
from manyways.programs.lm.engine_lm import EngineLM
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program
from manyways.programs.task.outputs import output_names, typed
from manyways.programs.task.signature import task_from
from manyways.programs.ways.forwarding import is_wrapped

logger = logging.getLogger(__name__)

_MOST_FAILURES = 20
"""This many failures with no success show a bug in the module, not wrong answers."""
_CALLED_AGAIN = (
    "`forward` calls {} more than once. These figures are with only its last call compiled, and the program "
    "answers them all, so measure the compiled module with manyways.evaluate."
)
_OTHER_LM = "`forward` asks it on several LMs, and it is compiled for one. Give each LM its own predictor."


class ModuleCompile:
    """Runs a user's module on its examples, and gives the compile of its target predictor what it needs.

    Args:
        named: The path of the predictor to compile. The default is the last one that `forward` calls.
        gated: Whether the compile must promise an accuracy or a precision, so no example may be left out.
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
        self._module, self._student, self._gated = module, Student(module, roles), gated
        dev = self._student.examples(examples)
        test = None if test is None else self._student.examples(test)
        self._metric = module_metric(metric, [*dev, *(test or ())])
        self._target, self._first = _find_target(self._student, dev[0], named)
        self.predictor = self._student.predictors[self._target]
        calls = [each for each in self._first.calls if each.name == self._target]
        self.lm = None if roles.solver else calls[-1].lm
        """The LM that the target runs on, unless the user named a model in its place."""
        self.adapter = calls[-1].adapter
        """The adapter around the target, which the user's own ways will run under."""
        self._is_named = bool(roles.solver)
        self._golds = self._labelled_outputs(dev)
        if self._golds:
            self._metric = module_metric(metric, dev, [task_from(self.predictor.signature)])
        if metric == "macro-f1" and not self._golds:
            raise InputError(
                f"Macro-F1 needs {self._target} to give the examples' label, and `forward` to return it "
                "unchanged. Give a metric of your own."
            )
        if self.predictor.config:
            logger.warning(IGNORED_CONFIG, ", ".join(self.predictor.config))
        self.notes: list[str] = []
        if len(calls) > 1:
            self.notes.append(_CALLED_AGAIN.format(self._target))
            logger.warning("%s", self.notes[-1])
        self._passes: dict[int, ForwardPass] = {}
        self._grades: dict[tuple[int, str], Any] = {}
        self._rest: dict[int, dict[str, tuple[Usage, int]]] = defaultdict(dict)
        """By row and answer: what the rest of the module spends, and how often it calls the target."""
        self._failures = 0
        self.examples = self._trace(dev)
        self.test = None if test is None else self._trace(test)

    def grade(self, row: dspy.Example, answered: dspy.Prediction) -> Any:
        """Score what the module returns when the target gives this answer. Each answer is run once."""
        key = id(row), _key_of(answered)
        if key not in self._grades:
            done = self._student.finish(self._passes[id(row)], answered)
            if done.result is None:
                self._count_failure(done)
            self._rest[id(row)][key[1]] = self._rest_of(done)
            self._grades[key] = 0.0 if done.result is None else self._metric(done.example, done.result)
        return self._grades[key]

    def spending(self, rows: Mapping[int, Any], task: Task, example: Example) -> Spending:
        """Return the function that adds the rest of the module's usage to the target's. It makes no call.

        Args:
            rows: `self.examples` and `self.test`, by the `id()` of the examples that were read from them.
        """
        row = rows[id(example)]

        @functools.cache
        def key_of(answer: str | None) -> str:
            if typed(task, answer) is None:
                return ""
            return _key_of(as_prediction(task, answer, ""))

        def whole(own: Usage, cell: Cell | None) -> Usage:
            # An answer that was never graded takes the figures of one that was.
            known = self._rest.get(id(row)) or {"": self._expected_rest(row)}
            rest, runs = known.get(key_of(cell.answer if cell else None)) or next(iter(known.values()))
            return total([rest, *[own] * runs])

        return whole

    def compiled(self, program: Program) -> dspy.Module:
        """Return a copy of the user's module in which the target answers with `program`."""
        module, roles = self._module.deepcopy(), program.roles
        predictors = own_predictors(module)
        install(predictors[self._target], program)
        if roles.solver and roles.solver is not own_predictors(self._module)[self._target].lm:
            predictors[self._target].lm = None  # else it would outrank the model that was named
        if roles.solver or not (dspy.settings.lm or self.lm):
            shared = EngineLM(replace(roles, fitted_for=None, default=program.spec.model))
            for name, predictor in predictors.items():
                if name == self._target or name not in self._student.switched:
                    predictor.lm = predictor.lm or shared
        for name in ("evidence", "front"):
            if not hasattr(self._module, name):
                setattr(module, name, getattr(program, name))
        for name in program.spec.modules.keys() & program.spec.policy.ways:
            logger.warning(UNSAVED_CODE.format(name))
        return module

    def _labelled_outputs(self, dev: Sequence[dspy.Example]) -> list[str]:
        """Return the target's outputs if the examples label them all and `forward` returns them as is."""
        try:
            names = output_names(task_from(self.predictor.signature))
        except InputError as error:
            advice = "Or name another `predictor`."
            raise InputError(f"{self._target} cannot be compiled. {error} {advice}") from None
        unlabelled = [name for name in names if not any(name in example for example in dev)]
        if "rationale" in unlabelled and len(names) > 1:
            raise InputError(f"The examples have no 'rationale'. {reasoning_advice('rationale')}")
        final = self._first.result
        call = next(each for each in reversed(self._first.calls) if each.name == self._target)
        text_inputs(self.predictor, call.inputs)  # refuses a call that cannot be compiled, before any other
        unchanged = final is None or (
            isinstance(final, dspy.Prediction)
            and all(_folded(final.get(name)) == _folded((call.outputs or {}).get(name)) for name in names)
        )
        return names if unchanged and not unlabelled else []

    def _trace(self, examples: Sequence[dspy.Example]) -> list[dspy.Example]:
        """Run each example up to the target's last call, and return that call's inputs and labels."""
        first, target, rows = self._first, self._target, []
        stop_at = target if sum(call.name == target for call in first.calls) == 1 else None
        passes = [
            ForwardPass(each, first.calls if each is first.example else (), stop_at) for each in examples
        ]
        for run in self._student.run_all(passes):
            while run.calls and run.calls[-1].name != target:
                run.calls.pop()
            if run.calls and not self._is_named and _address(run.calls[-1].lm) != _address(self.lm):
                run.calls, run.error = [], InputError(_OTHER_LM)
            if run.calls:
                inputs = text_inputs(self.predictor, run.calls[-1].inputs)
                golds = {name: run.example[name] for name in self._golds if name in run.example}
                rows.append(dspy.Example(**inputs, **golds).with_inputs(*inputs))
                self._passes[id(rows[-1])] = run
        if missed := [run for run in passes if not run.calls]:
            self._report_missed(missed, len(passes))
        return rows

    def _report_missed(self, missed: Sequence[ForwardPass], count: int) -> None:
        """Give notice of the examples that never reach the target, or stop if they would bias the figures."""
        cause = next((run.cause for run in missed if run.error), "")
        message = f"{len(missed)} of {count} examples never reached {self._target}"
        if 2 * len(missed) > count:
            raise ManywaysError(f"{message}, so there is too little to compile on. {cause}".strip())
        if self._gated and cause:
            raise ManywaysError(
                f"{message}, so no target can be promised of the whole module. Fix that, or drop the "
                f"target. {cause}"
            )
        logger.warning("%s, and are left out. %s", message, cause)
        self.notes.append(f"{message}, and are in none of these figures.")

    def _count_failure(self, run: ForwardPass) -> None:
        """Give notice of the first answer that `forward` fails on, and stop if it fails on all."""
        if self._gated and isinstance(run.error, CallFailed) and run.error.reason == OUTAGE:
            raise ModelError(
                f"An outage ended a run of the module, so there is no verdict on the target. {run.error} "
                "Then run it again: stored replies are not paid for twice."
            )
        self._failures += 1
        if self._failures == 1:
            logger.warning("The module failed on an answer, and such answers score 0. %s", run.cause)
        has_succeeded = len(self._grades) >= self._failures  # this run is not among the grades yet
        if self._failures >= _MOST_FAILURES and not has_succeeded:
            raise ManywaysError(f"The module fails on every answer of {self._target}. {run.cause}")

    def _rest_of(self, run: ForwardPass) -> tuple[Usage, int]:
        return run.usage(apart_from=self._target), sum(call.name == self._target for call in run.calls)

    def _expected_rest(self, row: dspy.Example) -> tuple[Usage, int]:
        """Estimate `_rest_of` for a row that was not run to its end, from the first example's later calls."""
        rest, runs = self._rest_of(self._passes[id(row)])
        later = takewhile(lambda call: call.name != self._target, reversed(self._first.calls))
        return rest + total(call.meter.total for call in later), runs


def check_not_wrapped(student: Any, named: str | None) -> None:
    """Refuse a student whose predictor may lie in a part that `dspy.KNNFewShot` or the like has wrapped."""
    for path, part in student.named_sub_modules() if isinstance(student, dspy.Module) else ():
        if is_wrapped(part) and (not named or f"self.{named}.".startswith(f"{path}.")):
            raise InputError(
                f"The `forward` of {path.partition('.')[2] or 'this module'} was replaced, as "
                "dspy.KNNFewShot does, and a compile cannot keep that or its demos. Compile the plain "
                "module, for which the search tries the nearest examples as demos, or race this one by "
                "ways={'knn': module}. If another part gives the answer, name it with `predictor`."
            )


def _find_target(student: Student, example: dspy.Example, named: str | None) -> tuple[str, ForwardPass]:
    """Run one example to its end, and return the path of the predictor to compile, with that run."""
    if not (paths := list(student.predictors)):
        raise InputError("The module has no predictor that can be compiled.")
    # The path of a module around a predictor, such as a `ChainOfThought`, names it too.
    found = [path for path in paths if not named or path == named or path.startswith(f"{named}.")]
    if named and len(found) != 1:
        raise InputError(f"`predictor` must be one of {', '.join(paths)}, not {named!r}.")
    known = found[0] if len(found) == 1 else None
    run = student.run(ForwardPass(example))
    called = [call.name for call in run.calls]
    # A plain call of the target may fail to parse, which the compiled one will not.
    if run.error and called[-1:] != [known]:
        raise ManywaysError(f"The module failed on its first example. {run.cause}") from run.error
    if not called or (known and known not in called):
        raise InputError(
            f"The first example never reaches {known or 'a predictor'}. Start with one that does."
        )
    target = known or called[-1]
    if (kind := type(student.predictors[target])) not in (dspy.Predict, CompiledPredict):
        raise InputError(
            f"{target} is a {kind.__name__}, whose own code a compile would drop. Name a plain predictor "
            "with `predictor`."
        )
    return target, run


def _address(lm: ModelChoice) -> object:
    """Return what tells LMs apart, as `forward` may create or copy one at each call."""
    return lm and (lm.model, lm.kwargs.get("api_base"))


def _key_of(answered: dspy.Prediction) -> str:
    return repr({name: value for name, value in answered.items() if name != "reasoning"})


def _folded(value: Any) -> str:
    return str(value).strip().casefold()
