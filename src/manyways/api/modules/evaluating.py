"""Evaluating a user's module: `forward` runs on each example, and its final output is graded."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import dspy

from manyways.answers import answer_type_for, infer_type
from manyways.api.metric import (
    Metric,
    MetricGraders,
    as_grade,
    as_prediction,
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
from manyways.evals.experiments.compare import Entry, Experiment, metric_for
from manyways.programs.adapter import as_text
from manyways.programs.policies.base import Decision
from manyways.programs.task.inputs import forward_inputs
from manyways.programs.task.outputs import output_names, typed
from manyways.programs.ways.forwarding import argument_names, returned_cell
from manyways.programs.ways.reading import Guess

logger = logging.getLogger(__name__)


class Grading:
    """Asks and grades a module beside programs and methods: by their task, as if it were a way."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self._task, self._test = experiment, experiment.task, experiment.test
        self.regrades_exactly = not self._test.roles.shuffled
        """Whether a stored answer surely gets the grade that it would get if it were given now."""

    def inputs(self, entry: Entry, student: Student) -> list[dspy.Example]:
        """Return each question as the arguments of `forward`: the task's inputs, or else its own columns."""
        try:
            names = argument_names(entry.label, entry.module, self._task)
        except InputError:
            return student.examples(dict(example.columns) for example in self._test.examples)
        asked = (forward_inputs(self._task, example.question) for example in self._test.examples)
        return [
            dspy.Example({names[k]: each[k] for k in names}).with_inputs(*names.values()) for each in asked
        ]

    def graded(self, place: int, final: Any) -> tuple[str | None, float]:
        """Return the answer in what a module returned for a question, and its grade."""
        outputs = dict(final.items()) if isinstance(final, dspy.Example | Mapping) else {}
        columns = [] if self._task.fields else [self._task.output_field, *self._test.roles.answers.values()]
        final = next((outputs[name] for name in columns if name in outputs), final)
        read = returned_cell("module", final, self._test.examples[place].question, self._task)
        answer = (read.cell if isinstance(read, Guess) else read).answer
        return answer, 0.0 if answer is None else self.regrade(place, answer, **outputs)

    def regrade(self, place: int, answer: str, /, **outputs: Any) -> float:
        """Grade an answer. A user's metric also sees `outputs`, and no reasoning unless they have it."""
        task, example, graders = self._task, self._test.examples[place], self.experiment.graders
        if not isinstance(graders, MetricGraders):
            kind = answer_type_for(task, example.question)
            return kind.grade(answer, example.accepted, self.experiment.metric)
        if typed(task, answer) is None:
            return 0.0
        given = {**as_prediction(task, answer, "").without("reasoning"), **outputs}
        return as_grade(graders.metric(graders.gold(task, example), dspy.Prediction(given)))


class ModuleGrading(Grading):
    """Where only modules run, they take their examples as they are, and any output can be graded."""

    def __init__(
        self, entries: list[Entry], first: Any, student: Student, examples: Any, metric: Metric | str | None
    ) -> None:
        self._examples, programs = student.examples(examples), programs_in(first)
        tasks = [program.task for program in programs]
        self._outputs = {"answer"}.union(*(each.signature.output_fields for each in first.predictors()))
        self._task = task = _task_of(self._examples, tasks)
        by_class = any(each.spec.metric == "macro-f1" and each.task == task for each in programs)
        kept = "macro-f1" if by_class else None
        if metric is None and programs:
            warn_of_unsaved_metric(programs[-1].spec)
        name = "accuracy" if callable(metric) else metric_for((), task, metric or kept)
        self._metric = module_metric(metric if callable(metric) else name, self._examples, tasks)
        rows, inputs = object_rows(self._examples)
        read = []
        for n, (given, row) in enumerate(zip(self._examples, rows.read(), strict=True), 1):
            question = Question({name: as_text(value) for name, value in given.inputs().items()})
            read.append(Example(str(n), question, self._answer(given, given), columns=row.values))
        labels = {label: label for label in self._examples[0].labels()}
        roles = ColumnRoles({each: (each,) for each in inputs or ()}, labels)
        test = Dataset("examples", tuple(read), task.answer_type, rows.header, roles)
        super().__init__(Experiment(replace(task, input_fields=inputs or ()), test, entries, name))
        self.regrades_exactly = False  # the text of an answer does not say what type it was returned as

    def inputs(self, entry: Entry, student: Student) -> list[dspy.Example]:
        return self._examples

    def graded(self, place: int, final: Any) -> tuple[str | None, float]:
        example = self._examples[place]
        return self._answer(example, final), 0.0 if final is None else as_grade(self._metric(example, final))

    def regrade(self, place: int, answer: str, /, **outputs: Any) -> float:
        """Grade an answer as the output that it stood for, which the rows do not name: the one that fits."""
        labels, value, grades = self._examples[place].labels().toDict(), answer, []
        names = [name for name in labels if name in self._outputs] or list(labels) or ["answer"]
        if answer.startswith(("{", "[")) or not any(isinstance(labels.get(name), str) for name in names):
            with suppress(ValueError):
                value = json.loads(answer)
        if isinstance(value, dict) and (not labels or value.keys() <= labels.keys()):
            return self.graded(place, dspy.Prediction(value))[1]
        for name in names:
            try:
                grades.append(self.graded(place, dspy.Prediction({name: value}))[1])
            except (AttributeError, KeyError):
                if name == names[-1] and not grades:
                    raise
        return max(grades)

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


def evaluate_module(entry: Entry, student: Student, grading: Grading) -> Callable[[], Evaluation]:
    """Check that a module can take the questions, and return the function that runs and grades it."""
    experiment, examples = grading.experiment, grading.inputs(entry, student)
    task, programs = experiment.task, programs_in(entry.module)

    def outcome(place: int, run: ForwardPass) -> Outcome:
        """Grade one pass, with the cost of all its calls and the decision of its last compiled predictor."""
        error = run.error if run.result is None and isinstance(run.error, CallFailed) else None
        example, (answer, grade) = experiment.test.examples[place], grading.graded(place, run.result)
        found = Outcome.of_output(task, example, answer, grade, usage=run.usage(), error=error)
        if error or not (decisions := [call.decision for call in run.calls if call.decision]):
            return found
        # With no call after the compiled predictor's, grading the other ways' answers is free.
        grades = way_grades(place, run, decisions[-1]) if grade < 1 and run.calls[-1].decision else {}
        return replace(found, decision=decisions[-1], way_grades=grades)

    def way_grades(place: int, run: ForwardPass, decision: Decision) -> dict[str, float]:
        """Grade what the module would have returned on each way's answer."""
        own, cells, grades = student.predictors[run.calls[-1].name].program.task, decision.responses.cells, {}
        for cell in (cells[ways[0]] for ways in decision.responses.ways_by_answer().values()):
            if typed(own, cell.answer) is not None:
                finished = student.finish(run, as_prediction(own, cell.answer, cell.text))
                grades[cell.key] = grading.graded(place, finished.result)[1]
        return {way: grades.get(cell.key, 0.0) for way, cell in cells.items()}

    def run() -> Evaluation:
        passes = student.run_all([ForwardPass(example) for example in examples])
        outcomes = [outcome(place, each) for place, each in enumerate(passes)]
        _report_crashes(entry.label, passes, outcomes)
        labelled = bool(programs) and all(program.labelled for program in programs)
        return Evaluation.of(task, outcomes, experiment.metric, labelled=labelled)

    return run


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


def _report_crashes(label: str, passes: Sequence[ForwardPass], outcomes: Sequence[Outcome]) -> None:
    """Give notice of errors in `forward` itself, and stop if most examples had one."""
    subject = "The module" if label == "module" else f"The module {label!r}"
    pairs = zip(passes, outcomes, strict=True)
    crashed = [
        run for run, each in pairs if run.error and run.result is None and not (each.error or each.withheld)
    ]
    if 2 * len(crashed) > len(passes):
        raise ManywaysError(f"{subject} failed on most examples. {crashed[0].cause}") from crashed[0].error
    if crashed:
        count = counted(len(crashed), "example")
        logger.warning("%s failed on %s, which score 0. %s", subject, count, crashed[0].cause)
