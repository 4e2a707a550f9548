"""A task and its examples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

AnswerType = Literal["number", "math", "choice", "yes_no", "date", "text", "list", "label", "record"]
ANSWER_TYPES: tuple[AnswerType, ...] = get_args(AnswerType)
OutputType = Literal["str", "int", "float", "bool", "date", "list", "list[int]", "list[float]"]
"""The type of an output's column in a table."""
Schema = Mapping[str, Any]
"""A JSON schema with no references. `core/schemas.py` lists the keywords that we add."""


@dataclass(frozen=True, slots=True)
class Grid:
    """The table that a question is about."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Question:
    """All that a model may see of an example. It has no place for the gold answer."""

    inputs: Mapping[str, str]
    """By field name, in prompt order. Files give `question`, after `context` if there is one."""
    choices: tuple[str, ...] = ()
    """The options' texts, when they are not part of the inputs. They are lettered from A."""
    grid: Grid | None = None
    """The `context` as rows, when it is a table."""
    objects: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The user's own value of each input that was given in Python as anything but text."""

    @property
    def text(self) -> str:
        """The question alone, or every input when no field has that name."""
        return self.inputs.get("question") or "\n".join(self.inputs.values())


@dataclass(frozen=True, slots=True)
class Example:
    """A question and, where it is known, its gold answer."""

    id: str
    question: Question
    answer: str | None = None
    group: str | None = None
    """The sub-task, in a data set that has several."""
    also_right: tuple[str, ...] = ()
    """Further answers that are accepted."""
    columns: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The user's own row, for a metric that needs more than the answer."""

    @property
    def accepted(self) -> tuple[str, ...]:
        """Every right answer, the gold one first. Empty when the example has none."""
        return () if self.answer is None else (self.answer, *self.also_right)


@dataclass(frozen=True, slots=True)
class AnswerField:
    """One field of a record, which is read, voted on and graded by itself."""

    name: str
    answer_type: AnswerType = "text"
    output_type: OutputType = "str"
    labels: tuple[str, ...] = ()
    optional: bool = False
    """Whether null is an answer."""
    description: str = ""
    label_descriptions: tuple[str, ...] = ()
    """What each of the labels means, in their order, or nothing."""
    labels_inferred: bool = False
    """Whether the labels were inferred from the examples. If so, a value outside them may yet be right."""
    items: tuple["AnswerField", ...] = ()
    """For a list of records, the fields of each item."""
    schema: Schema = field(default_factory=dict, hash=False)
    """The type that a signature declares for its values, null apart. Empty if the type was inferred."""
    aliases: tuple[str, ...] = ()
    """Other names that a reply may give it."""
    default: str | None = None
    """The answer of a record that leaves it out, or that gives null where it is not optional."""

    @property
    def item_names(self) -> tuple[str, ...]:
        """For a list of records, the names under which its items' fields are reported, as `items.price`."""
        return tuple(f"{self.name}.{each.name}" for each in self.items if self.answer_type == "list")


@dataclass(frozen=True, slots=True)
class TaskColumns:
    """The columns that a task's examples came from, so that later files are read the same way."""

    inputs: Mapping[str, tuple[str, ...]]
    """The columns of each input field. Only the context may have several, or none."""
    answers: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    verbatim: tuple[str, ...] = ()
    """Those that were sent as they are, even if they held JSON."""
    unused: tuple[str, ...] = ()
    """Those that were left out. None of them is used later, unless the user names it."""


@dataclass(frozen=True, slots=True)
class Task:
    """What is asked, and what an answer looks like."""

    definition: str
    answer_type: AnswerType
    input_fields: tuple[str, ...] = ("question",)
    output_field: str = "answer"
    output_type: OutputType = "str"
    labels: tuple[str, ...] = ()
    """The only outputs allowed: the classes of a label task, or those that a signature lists."""
    fields: tuple[AnswerField, ...] = ()
    """The fields of a record, whose answer is the text of a JSON object by field name."""
    units: bool = False
    """Whether the gold answers name units of measure, so that answers keep theirs."""
    label_descriptions: tuple[str, ...] = ()
    """What each of the labels means, in their order, or nothing."""
    labels_inferred: bool = False
    """Whether the labels were inferred from the examples. If so, a value outside them may yet be right."""
    labels_listed: bool = field(default=False, compare=False)
    """Whether the user listed labels, for the answer or for a field. A refit then adds none unasked."""
    locale: str | None = None
    """How numbers and dates are written, such as "de_DE"."""
    columns: TaskColumns | None = field(default=None, compare=False)
    """None in programs of earlier releases, and where there were no examples."""
    schema: Schema = field(default_factory=dict, hash=False)
    """The outputs that a signature declares, as one object. Empty without a signature."""
    input_defaults: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The text of each input that a caller may leave out. It is empty where the default is None."""
    signature: Any = field(default=None, compare=False, repr=False, metadata={"exclude": True})
    """The user's own signature, whose classes and validators apply while it is at hand. It is not saved."""

    @property
    def outputs(self) -> tuple[AnswerField, ...]:
        """The fields of a record, or else the one output as a field."""
        return self.fields or (
            AnswerField(
                self.output_field,
                self.answer_type,
                self.output_type,
                self.labels,
                label_descriptions=self.label_descriptions,
                schema=self.schema.get("properties", {}).get(self.output_field, {}),
            ),
        )

    @property
    def answers_in_arrays(self) -> bool:
        """Whether an answer is a JSON array: a list of labels, or one whose items have a declared type."""
        return self.answer_type == "list" and bool(self.labels or self.output_type != "str")

    @property
    def has_classes(self) -> bool:
        """Whether every answer is one of a few classes, as macro-F1 needs."""
        return self.answer_type in ("label", "yes_no", "choice")
