"""Evaluating a user's module: `forward` runs on each example, and its final output is graded."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dspy

from manyways.answers import answer_type_for, infer_type
from manyways.api.metric import (
    Metric,
    as_grade,
    as_prediction,
    checked_metric,
    labelled_outputs,
    module_metric,
    warn_of_unsaved_metric,
)
from manyways.api.modules.student import ForwardPass, Student, programs_in
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.task import Example, Question, Task
from manyways.core.text import counted
from manyways.data.columns.roles import ColumnRoles
from manyways.data.loading import Dataset
from manyways.data.readers.objects import object_rows
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.experiments.compare import check_fitted_models, metric_for
from manyways.programs.adapter import as_text
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision
from manyways.programs.task.outputs import output_names, typed

logger = logging.getLogger(__name__)


class ModuleEvaluation:
    """A module, any baseline and their examples, which have been checked and have cost nothing yet."""

    def __init__(self, module: Any, against: Any, roles: Roles, examples: Any, metric: Metric | str | None):
        modules = {"module": module} | ({} if against is None else {"the other module": against})
        if odd := [type(each).__name__ for each in modules.values() if not isinstance(each, dspy.Module)]:
            raise InputError(
                f"evaluate takes a program, its file, a method's name or a dspy.Module, and tests a "
                f"module against a module. It got: {odd[0]}."
            )
        if against is not None and not roles.solver:
            for label, each in modules.items():
                for program in programs_in(each):
                    check_fitted_models(f"A program of {label}", program.spec, program.roles)
        self._students = {label: Student(each, roles) for label, each in modules.items()}
        self._examples = self._students["module"].examples(examples)
        programs = programs_in(module)
        self._labelled = bool(programs) and all(program.labelled for program in programs)
        self._task = _task_of(self._examples, [program.task for program in programs])
        by_class = any(each.spec.metric == "macro-f1" and each.task == self._task for each in programs)
        kept = "macro-f1" if by_class else None
        if metric is None and programs:
            warn_of_unsaved_metric(programs[-1].spec)
        self._name = "accuracy" if callable(metric) else metric_for((), self._task, metric or kept)
        self._metric = (
            captured(checked_metric(metric), roles)
            if callable(metric)
            else module_metric(self._name, self._examples, [program.task for program in programs])
        )
        rows, _ = object_rows(self._examples)
        read = tuple(
            Example(str(n), Question({}), self._answer(given, given), columns=row.values)
            for n, (given, row) in enumerate(zip(self._examples, rows.read(), strict=True), 1)
        )
        self.dataset = Dataset("examples", read, self._task.answer_type, rows.header, ColumnRoles({}, {}))

    def run(self, on_stage: Callable[[str], None]) -> dict[str, Evaluation]:
        """Run and grade each module. An example on which `forward` raises scores 0."""
        evaluations = {}
        for label, student in self._students.items():
            on_stage(f"Running {label} on {counted(len(self._examples), 'question')}")
            passes = student.run_all([ForwardPass(example) for example in self._examples])
            outcomes = list(map(partial(self._outcome, student), self.dataset.examples, passes))
            _report_crashes(passes, outcomes)
            labelled = self._labelled and label == "module"
            evaluations[label] = Evaluation.of(self._task, outcomes, self._name, labelled=labelled)
        return evaluations

    def _outcome(self, student: Student, example: Example, run: ForwardPass) -> Outcome:
        """Grade one pass, with the cost of all its calls and the decision of its last compiled predictor."""
        error = run.error if run.result is None and isinstance(run.error, CallFailed) else None
        answer, grade = self._answer(run.example, run.result), self._grade(run)
        outcome = Outcome.of_output(self._task, example, answer, grade, usage=run.usage(), error=error)
        if error or not (decisions := [call.decision for call in run.calls if call.decision]):
            return outcome
        # With no call after the compiled predictor's, grading the other ways' answers is free.
        way_grades = (
            self._way_grades(student, run, decisions[-1]) if grade < 1 and run.calls[-1].decision else {}
        )
        return replace(outcome, decision=decisions[-1], way_grades=way_grades)

    def _grade(self, run: ForwardPass) -> float:
        return 0.0 if run.result is None else as_grade(self._metric(run.example, run.result))

    def _way_grades(self, student: Student, run: ForwardPass, decision: Decision) -> dict[str, float]:
        """Grade what the module would have returned on each way's answer."""
        predictor, cells, grades = student.predictors[run.calls[-1].name], decision.responses.cells, {}
        for ways in decision.responses.ways_by_answer().values():
            task, cell = predictor.program.task, cells[ways[0]]
            if typed(task, cell.answer) is not None:
                answered = as_prediction(task, cell.answer, cell.text)
                grades[cell.key] = self._grade(student.finish(run, answered))
        return {way: grades.get(cell.key, 0.0) for way, cell in cells.items()}

    def _answer(self, example: dspy.Example, final: Any) -> str | None:
        """Return an output, or the example's own labels, as the text of an answer. None if it has none."""
        final = final.labels().toDict() if final is example else final
        outputs = labelled_outputs(example, final)
        if self._task.fields:
            return answer_type_for(self._task).extract(as_text(outputs)) if final else None
        if self._task.output_field in outputs:
            outputs = {"answer": outputs[self._task.output_field]}
        values = [value for value in outputs.values() if value is not None]
        if not outputs and final is not None:  # the user's metric alone knows what counts
            return as_text(final.toDict() if isinstance(final, dspy.Prediction) else final)
        return as_text(values[0] if len(outputs) == 1 else outputs) if values else None


def _task_of(examples: list[dspy.Example], compiled: list[Task]) -> Task:
    """Return the task of a compiled predictor whose outputs the examples hold, else that of the labels."""
    labels = list(examples[0].labels().keys())
    for task in reversed(compiled):
        if set(output_names(task)) <= set(labels) and (task.fields or task.labels):
            return task
    if len(labels) != 1:
        return Task("", "text")
    golds = [as_text(example.get(labels[0], "")) for example in examples]
    return Task("", "label" if infer_type(golds) in ("label", "yes_no") else "text", output_field=labels[0])


def _report_crashes(passes: Sequence[ForwardPass], outcomes: Sequence[Outcome]) -> None:
    """Give notice of errors in `forward` itself, and stop if most examples had one."""
    pairs = zip(passes, outcomes, strict=True)
    crashed = [
        run for run, each in pairs if run.error and run.result is None and not (each.error or each.withheld)
    ]
    if 2 * len(crashed) > len(passes):
        raise ManywaysError(f"The module failed on most examples. {crashed[0].cause}") from crashed[0].error
    if crashed:
        count = counted(len(crashed), "example")
        logger.warning("The module failed on %s, which score 0. %s", count, crashed[0].cause)
