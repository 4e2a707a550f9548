"""The outputs of a task that a classifier can give: those whose answers come from a known set."""

import json
from dataclasses import dataclass

from manyways.answers import BaseAnswerType, RecordType, answer_type_for
from manyways.core.task import AnswerField, Task


@dataclass(frozen=True, slots=True)
class ClosedOutput:
    """The whole answer, or one field of a record."""

    field: str | None
    answer_type: BaseAnswerType
    labels: tuple[str, ...]
    descriptions: tuple[str, ...]
    several: bool
    """Whether an answer is a list of labels."""

    @property
    def label_texts(self) -> dict[str, str]:
        """Each label in plain words, with its description."""
        descriptions = dict(zip(self.labels, self.descriptions, strict=False))
        return {
            label: ": ".join(
                filter(None, [label.replace("_", " ").strip() or label, descriptions.get(label)])
            )
            for label in self.labels
        }

    def listed(self, labels: list[str]) -> str:
        return json.dumps(labels, ensure_ascii=False)


def closed_outputs(task: Task) -> list[ClosedOutput]:
    """Return the task's output if it is closed, or those of its fields that are."""
    answer_type = answer_type_for(task)
    if isinstance(answer_type, RecordType):
        return [
            _output(each.name, answer_type.fields[each.name], each)
            for each in task.fields
            if _is_closed(each)
        ]
    return [_output(None, answer_type, task)] if _is_closed(task) else []


def _is_closed(output: Task | AnswerField) -> bool:
    return bool(output.labels) or output.answer_type in ("label", "yes_no")


def _output(field: str | None, answer_type: BaseAnswerType, output: Task | AnswerField) -> ClosedOutput:
    several = output.answer_type == "list"
    return ClosedOutput(field, answer_type, output.labels, output.label_descriptions, several)
