"""A module's evaluation: `forward` runs on each example, and its final output is graded."""

import logging
from collections.abc import Callable
from typing import Any

import dspy

from manyways.answers import answer_type_for, infer_type
from manyways.api.metric import (
    Metric,
    MetricGraders,
    as_grade,
    labelled_outputs,
    module_metric,
    warn_of_unsaved_metric,
)
from manyways.api.modules.predictor import with_reasoning
from manyways.api.modules.student import ForwardPass, Student, describe_error, programs_in
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.task import Example, Question, Task
from manyways.core.text import counted
from manyways.data.columns.roles import ColumnRoles
from manyways.data.loading import Dataset
from manyways.data.readers.objects import object_rows
from manyways.evals.evaluate import NO_DECISION, Evaluation, Outcome
from manyways.evals.experiments.compare import check_fitted_models, metric_for
from manyways.programs.adapter import as_text
from manyways.programs.lm.capture import captured
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Decision

logger = logging.getLogger(__name__)


class ModuleEvaluation:
    """A module, any rival and their examples, which have been checked and have cost nothing yet."""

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
            captured(metric, roles) if callable(metric) else module_metric(self._name, self._examples)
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
            passes = [ForwardPass(example) for example in self._examples]
            student.run_all(passes)
            pairs = zip(self.dataset.examples, passes, strict=True)
            outcomes = [self._outcome(student, example, run) for example, run in pairs]
            raised = [run.error for run, each in zip(passes, outcomes, strict=True) if _crashed(run, each)]
            if 2 * len(raised) > len(passes):
                raise ManywaysError(
                    f"The module failed on most examples. {describe_error(raised[0])}"
                ) from raised[0]
            if raised:
                failed = counted(len(raised), "example")
                logger.warning(
                    "The module failed on %s, which score 0. %s", failed, describe_error(raised[0])
                )
            labelled = self._labelled and label == "module"
            evaluations[label] = Evaluation.of(self._task, outcomes, self._name, labelled=labelled)
        return evaluations

    def _outcome(self, student: Student, example: Example, run: ForwardPass) -> Outcome:
        """Grade one pass. The last compiled predictor's decision explains it, with the cost of all calls."""
        text = self._answer(run.example, run.result)
        error = run.error if run.result is None and isinstance(run.error, CallFailed) else None
        decided = [call.decision for call in run.calls if call.decision and not error]
        grade = 0.0 if run.result is None else as_grade(self._metric(run.example, run.result))
        way_grades = {}
        if grade < 1 and decided and run.calls[-1].decision:  # with no later call, other answers are free
            way_grades = self._way_grades(student, example, run, decided[-1])
        decision = decided[-1] if decided else NO_DECISION
        return Outcome.of_output(
            self._task,
            example,
            text,
            grade,
            usage=run.usage(),
            error=error,
            decision=decision,
            way_grades=way_grades,
        )

    def _way_grades(
        self, student: Student, example: Example, run: ForwardPass, decision: Decision
    ) -> dict[str, float]:
        """Grade what the module would have ended with on each way's answer."""
        predictor = student.predictors[run.calls[-1].name]

        def ending(_: Any, outputs: dspy.Prediction) -> Any:
            final = student.finish(run, with_reasoning(predictor.signature, outputs)).result
            return 0.0 if final is None else self._metric(run.example, final)

        grader = MetricGraders(ending, {id(example): run.example}, predictor.signature)
        grade = grader(predictor.program.task, example)
        by_key = {
            key: grade(decision.responses.cells[ways[0]])
            for key, ways in decision.responses.ways_by_answer().items()
        }
        return {way: by_key.get(cell.key or "", 0.0) for way, cell in decision.responses.cells.items()}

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
        outputs = {field.name.partition(".")[0] for field in task.fields} or {task.output_field}
        if outputs.issubset(labels) and (task.fields or task.labels):
            return task
    if len(labels) != 1:
        return Task("", "text")
    golds = [as_text(example.get(labels[0], "")) for example in examples]
    return Task("", "label" if infer_type(golds) in ("label", "yes_no") else "text", output_field=labels[0])


def _crashed(run: ForwardPass, outcome: Outcome) -> bool:
    """Return whether `forward` raised, for another cause than a failed call or a withheld answer."""
    return bool(run.error) and run.result is None and not outcome.error and not outcome.withheld
