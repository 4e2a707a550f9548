"""Working out the task from a data set, and from a user's own signature."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import dspy

from manyways.answers import infer_type
from manyways.core.errors import InputError
from manyways.core.task import AnswerType, OutputType, Task
from manyways.data.columns import plain
from manyways.data.loading import DataOptions, Dataset, from_python, load
from manyways.data.sources import open_source
from manyways.programs.asking.reasoner import RESERVED_FIELDS
from manyways.signatures.answer import DEFINITIONS

_OUTPUT_TYPES: dict[Any, OutputType] = {str: "str", int: "int", float: "float", bool: "bool", list: "list"}
_OUTPUT_TYPES |= {list[int]: "list[int]", list[float]: "list[float]"}
_ANSWER_TYPES: dict[Any, AnswerType] = {int: "number", float: "number", bool: "yes_no", list: "list"}
_KEEPS_TASK = (
    "A refit keeps the program's task. Drop --task, --answer-type and any signature, or compile anew."
)
_WORKING_FIELDS = ("reasoning", "plan", "rationale")


class ExampleReader:
    """Reads examples in any form, under the names of a user's signature or of a program's task."""

    def __init__(
        self,
        options: DataOptions,
        signature: Any = None,
        kept: Task | None = None,
        require_answers: bool = True,
    ) -> None:
        self.originals: dict[int, Any] = {}
        """The user's own object behind each example, by the `id()` of ours."""
        self._signature, self._kept, self._require_answers = signature, kept, require_answers
        self._inputs: Sequence[str] | None = None
        self._output: str | None = None
        answer_type = options.answer_type
        if kept:
            if signature is not None or answer_type not in (None, kept.answer_type):
                raise InputError(_KEEPS_TASK)
            self._inputs, answer_type = kept.input_fields, kept.answer_type
            self._output = kept.output_field if kept.output_field != "answer" else None
        elif signature is not None:
            self._inputs, self._output = tuple(signature.input_fields), output_of(signature)
            answer_type = answer_type or answer_type_of(signature)
        self._options = dataclasses.replace(options, answer_type=answer_type)

    def read(self, source: Any, like: Dataset | None = None) -> Dataset:
        """Read a file, a benchmark or Python objects, with the inputs and the answer type of `like`."""
        inputs = like.input_fields if like else self._inputs
        options = dataclasses.replace(self._options, answer_type=like.answer_type) if like else self._options
        if isinstance(source, str | Path):
            return load_fields(source, options, inputs, self._output)
        source = list(source) if isinstance(source, Iterator) else source
        dataset = from_python(
            source,
            options,
            input_fields=inputs,
            output_field=self._output,
            require_answers=self._require_answers,
        )
        given = source.to_dict("records") if hasattr(source, "iloc") else source
        self.originals.update(zip(map(id, dataset.examples), given, strict=False))
        return dataset

    def task(self, dataset: Dataset, definition: str | None) -> Task:
        """Return the kept task, or the one that the examples and the signature describe."""
        if self._kept:
            if definition:
                raise InputError(_KEEPS_TASK)
            return self._kept
        task = task_of(dataset, definition)
        return task if self._signature is None else shaped_by(task, self._signature, definition)


def task_of(dataset: Dataset, definition: str | None) -> Task:
    if clashes := set(dataset.input_fields) & RESERVED_FIELDS:
        raise InputError(f"The name {clashes.pop()!r} is taken. Give that input field another.")
    definition = (definition or "").strip() or dataset.definition or DEFINITIONS[dataset.answer_type]
    output_field = dataset.output_field if dataset.output_field not in RESERVED_FIELDS else "answer"
    return Task(definition, dataset.answer_type, dataset.input_fields, output_field)


def load_fields(
    source: str | Path, options: DataOptions, inputs: Sequence[str] | None, output: str | None
) -> Dataset:
    """Read a file under a program's own names. The answers are in the output's column, if it has one."""
    if output not in (None, "answer") and not options.columns.answer:
        header = open_source(source, options, inputs)[0].rows.header
        if plain(str(output)) in map(plain, header):
            options = dataclasses.replace(
                options, columns=dataclasses.replace(options.columns, answer=output)
            )
    dataset = load(source, options, input_fields=inputs)
    return dataclasses.replace(dataset, output_field=output or dataset.output_field)


def signature_of(student: Any) -> Any:
    """The signature of a string, a signature, or a module that has one predictor."""
    if not isinstance(student, dspy.Module):
        return dspy.ensure_signature(student)
    predictors = student.predictors()
    if len(predictors) != 1:
        raise InputError(
            f"The student has {len(predictors)} predictors. Compile one signature at a time, "
            "and put the results in your module."
        )
    return predictors[0].signature


def output_of(signature: Any) -> str:
    outputs = list(signature.output_fields)
    answers = [name for name in outputs if name not in _WORKING_FIELDS] or outputs
    if len(answers) != 1:
        raise InputError(
            f"A vote needs one output field, and the signature has {', '.join(answers)}. Keep one."
        )
    return str(answers[0])


def answer_type_of(signature: Any) -> AnswerType | None:
    """What the output's type says of the answers. The examples may have none, or lack some of its labels."""
    annotation = signature.output_fields[output_of(signature)].annotation
    if get_origin(annotation) is Literal:
        return infer_type([str(label) for label in get_args(annotation)])
    return _ANSWER_TYPES.get(get_origin(annotation) or annotation)


def shaped_by(task: Task, signature: Any, definition: str | None) -> Task:
    """The task with the signature's instructions, its fields' descriptions and its output's type."""
    output = output_of(signature)
    annotation = signature.output_fields[output].annotation
    labels = tuple(map(str, get_args(annotation))) if get_origin(annotation) is Literal else ()
    kind = type(get_args(annotation)[0]) if labels else get_origin(annotation) or annotation
    if kind not in _OUTPUT_TYPES:
        raise InputError(
            f"The output {output} must be a str, int, float, bool, list or Literal, not {annotation}."
        )
    described = [
        f"{name}: {description}"
        for name, field in signature.fields.items()
        if name in (*task.input_fields, output)
        and (description := field.json_schema_extra["desc"]) != f"${{{name}}}"
    ]
    return dataclasses.replace(
        task,
        definition="\n".join([definition or signature.instructions, *described]),
        output_type=_OUTPUT_TYPES.get(annotation, _OUTPUT_TYPES[kind]),
        labels=labels,
    )
