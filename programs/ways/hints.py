"""What a prompt shows for one question alone: the nearest labelled rows as demos, and a shortlist of labels.

They are turns of the chat between the fixed part of the prompt and the question, so prefix caches still hit.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from manyways.core.chat import Message
from manyways.core.task import AnswerField, Question, Task
from manyways.core.usage import Usage
from manyways.programs.learning.training_set import TrainingRow, TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import whole_text
from manyways.programs.task.written import written_answer
from manyways.programs.ways.shortlist import Shortlister
from manyways.signatures.labels import is_long
from manyways.signatures.values import label_lines

_DEMO_CHARACTERS = 8_000
"""The limit on the length of a question's nearest demos, all together."""
_CLIPPED_CHARACTERS = 1_000
_ANSWER_CHARACTERS = 40
"""About what one output adds to a demo."""

_DEMOS = "These examples are like the next question, and each is followed by its right answer."
_SHORTLIST = "For the next question, choose {} from these labels:"
_LIKELY = "For the next question, these are likely values of {}, and any other is allowed:"
_UNDERSTOOD = "Understood. I will answer it as instructed."


@dataclass(frozen=True, slots=True)
class Demo:
    """A labelled row, with its answer in the form that the prompt asks for."""

    question: Question
    answer: str


@dataclass(frozen=True, slots=True)
class Hints:
    """One question's demos and shortlist."""

    task: Task
    """The task with only the shortlisted labels, from which the reply's schema is derived."""
    shortlisted: Sequence[AnswerField] = ()
    demos: Sequence[Demo] = ()
    """The nearest is last, next to the question."""
    usage: Usage = field(default_factory=Usage)
    """What embedding the question cost."""

    def demo_turns(self, asking: Callable[[Question], Message] | None = None) -> tuple[Message, ...]:
        """Return the demos as past turns, if `asking` writes their questions, or else listed in one message.

        A prompt that reasons needs the list, since turns with bare answers would teach it not to.
        """
        if asking:
            pairs = ((asking(demo.question), Message("assistant", demo.answer)) for demo in self.demos)
            return tuple(chain.from_iterable(pairs))
        listed = [f"Example:\n{whole_text(self.task, demo.question)}\n{demo.answer}" for demo in self.demos]
        return _exchange([_DEMOS, *listed] if listed else [])

    def shortlist_turns(self) -> tuple[Message, ...]:
        return _exchange(list(map(self._listing, self.shortlisted)))

    def _listing(self, output: AnswerField) -> str:
        is_open = self.task.fields and output.labels_inferred
        what = json.dumps(output.name, ensure_ascii=False) if self.task.fields else "the answer"
        return "\n".join([(_LIKELY if is_open else _SHORTLIST).format(what), *label_lines(output)])


def _exchange(parts: Sequence[str]) -> tuple[Message, ...]:
    """Return a user's message, and a reply that holds no answer for the model to imitate."""
    return (Message("user", "\n\n".join(parts)), Message("assistant", _UNDERSTOOD)) if parts else ()


class HintFinder:
    """Finds each question's hints in a training set.

    Args:
        demos: How many of the nearest rows to show at most.
        shortlist: How many labels to show of an output that has many, or 0 if the prompt lists them all.
        as_json: Whether the prompt asks for a JSON object with the key "answer".
    """

    def __init__(
        self,
        task: Task,
        roles: Roles,
        training_set: TrainingSet,
        *,
        demos: int = 0,
        shortlist: int = 0,
        as_json: bool = False,
    ) -> None:
        self._task, self._roles, self._training_set = task, roles, training_set
        self._demos, self._as_json = demos, as_json
        self._shortlister = Shortlister(task, roles, training_set, shortlist) if shortlist else None

    async def find(self, question: Question) -> Hints:
        if not (self._demos or self._shortlister):
            return Hints(self._task)
        task = await self._shortlister.task_for(question) if self._shortlister else self._task
        pairs = zip(task.outputs, self._task.outputs, strict=True)
        shortlisted = [kept for kept, whole in pairs if len(kept.labels) < len(whole.labels)]
        # A row that is too long gives its place to one that is further off.
        rows = await self._training_set.nearest(question, 2 * self._demos, self._roles) if self._demos else []
        demos = list(self._fitting(rows))[: self._demos]
        return Hints(task, shortlisted, demos[::-1], self._training_set.usage(question, self._roles))

    def _fitting(self, rows: Sequence[TrainingRow]) -> Iterator[Demo]:
        """Yield the rows as demos, for as long as there is room.

        A long text is cut only where its answer is a class. Any other answer may lie in what would be cut.
        """
        room = _DEMO_CHARACTERS
        for row in rows:
            question = _clipped(row.question) if self._task.answer_type == "label" else row.question
            answer = written_answer(self._task, row.question, row.answer, as_json=self._as_json)
            if answer and (length := len(whole_text(self._task, question)) + len(answer)) <= room:
                room -= length
                yield Demo(question, answer)


def expected_length(task: Task, question: float, *, demos: int, shortlist: int) -> float:
    """Estimate the characters of a question's hints, where questions have `question` characters each."""
    shown = min(question, _CLIPPED_CHARACTERS) if task.answer_type == "label" else question
    demo = shown + _ANSWER_CHARACTERS * len(task.outputs)
    length = demo * min(demos, _DEMO_CHARACTERS // demo)
    for output in (each for each in task.outputs if is_long(each, shortlist)):
        listing = "\n".join((*output.labels, *output.label_descriptions))
        length += len(_SHORTLIST + _UNDERSTOOD) + len(listing) * shortlist / len(output.labels)
    return length


def _clipped(question: Question) -> Question:
    half = _CLIPPED_CHARACTERS // 2
    inputs = {
        name: text if len(text) <= _CLIPPED_CHARACTERS else f"{text[:half]} ... {text[-half:]}"
        for name, text in question.inputs.items()
    }
    return replace(question, inputs=inputs)
