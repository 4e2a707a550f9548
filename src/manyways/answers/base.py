"""The base class of answer types, with the steps of extraction that they all share."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from manyways.answers.replies import non_answers
from manyways.answers.replies.json_values import is_json_object, last_value
from manyways.answers.replies.markup import plain, sentences
from manyways.answers.replies.statements import statements, without_blank_label, without_invented_questions
from manyways.core.thoughts import without_thoughts

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reply answers, and whether that is a guess which the model should be asked to restate."""

    answer: str | None
    guessed: bool = False
    """With no answer, it says that the reply may hold one that could not be read."""


class BaseAnswerType(ABC):
    """Extracts an answer from a reply, normalises it for voting, and grades it against the gold answers.

    A reply "marks" its answer with `Answer:`, a box, a tag or a JSON field. An answer's "key" is its normal
    form, which equal answers share. A new type implements `read_marked`, `read_unmarked` and `normalise`,
    each of which returns None when it finds nothing of its type, and `is_exact`. The first two need only make
    a fair guess, since a way has the model restate any answer that is not exact.
    """

    calculated: ClassVar[bool] = False
    """Whether the reasoning contains intermediate values of the answer's type, as it does for numbers."""
    enumerated: ClassVar[bool] = False
    """Whether the answer is one of a known set, so that it is safe to look for it in unmarked prose."""

    def extract(self, reply: str | None) -> str | None:
        """Return the reply's answer, or None if the reply is empty, refuses, is truncated or has none."""
        for text in non_answers.readable_parts("" if reply is None else str(reply)):
            answer = self.read(self.localised(without_invented_questions(text)))
            if answer is not None and not self.is_placeholder(answer) and self.normalise(answer) is not None:
                return answer
        return None

    def reading(self, reply: str) -> Reading:
        """Return the reply's answer as `extract` does, and whether it is a guess."""
        answer = self.extract(reply)
        text = non_answers.readable_parts(reply, verbatim=True)[0]
        if answer is None:
            return Reading(None, guessed=bool(text.strip(".…?!- ")) and not non_answers.only_refuses(text))
        return Reading(answer, guessed=not self.is_certain(text, answer))

    def is_certain(self, text: str, answer: str) -> bool:
        """Return whether a reply, less its thoughts, gives this answer in a form that cannot be misread.

        It does if it is the bare answer, or if it plainly marks the bare answer and names no other after it.
        """
        text = without_blank_label(non_answers.readable_parts(text)[0], only_if_marked=False)
        last = next(statements(text), None)
        if last and last.passage and last.firm:
            for said in (last.passage, *sentences(last.passage)[:1]):
                if self._states(said, answer):
                    after = last.passage.removeprefix(said) + text[last.end :]
                    return all(self.matches(other, answer) for other in self.named(after))
        return "\n" not in text and self._states(text, answer)

    def _states(self, passage: str, answer: str) -> bool:
        return self.is_exact(passage) and self.matches(self.read_marked(self.localised(passage)), answer)

    def is_exact(self, passage: str) -> bool:
        """Return whether the passage is one value and nothing else, and can be read in one way only."""
        return self.read_marked(passage) == plain(passage)

    def certain_part(self, text: str) -> str | None:
        """Return what may still vote of a restated value that is not certain as a whole."""
        return None

    def named(self, text: str) -> list[str]:
        """Return each value that the text names, whatever it says of it. By default any words may be one."""
        return [text] if any(map(str.isalnum, text)) else []

    def localised(self, text: str) -> str:
        """Return a reply's text with its values rewritten from the task's locale. Apply it only once."""
        return text

    def key(self, answer: str | None) -> str | None:
        """Return the normal form that equal answers share, or None if this is not an answer of this type."""
        text = "" if answer is None else str(answer).strip()  # gold answers are often numbers or booleans
        if not 0 < len(text) <= non_answers.LONGEST_READ:
            return None
        return None if non_answers.refuses(text) and not self.read_refusal(text) else self.normalise(text)

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        """Return the answer's best grade, from 0 to 1, against any accepted answer.

        Under the metric `f1`, types whose answers have parts give credit for those that are right.
        """
        if answer is None or self.key(answer) is None:
            return 0.0
        if any(self.matches(answer, gold) for gold in accepted):
            return 1.0
        if metric != "f1":
            return 0.0
        pairs = (self.comparable(str(answer), str(gold)) for gold in accepted)
        return max((_f1(self.parts(given), self.parts(gold)) for given, gold in pairs), default=0.0)

    def matches(self, a: str | None, b: str | None) -> bool:
        """Return whether two answers mean the same. One that cannot be read matches nothing."""
        if isinstance(a, str) and isinstance(b, str):
            a, b = self.comparable(a, b)
        key = self.key(a)
        return key is not None and key == self.key(b)

    def vote(self, answers: Iterable[str | None]) -> str | None:
        """Return the most frequent answer, in its shortest spelling. Ties go to the earliest."""
        ballots = [(key, answer) for answer in answers if answer is not None and (key := self.key(answer))]
        if not ballots:
            return None
        [(winner, _)] = Counter(key for key, _ in ballots).most_common(1)
        return min((answer for key, answer in ballots if key == winner), key=lambda answer: len(str(answer)))

    def span(self, reply: str, answer: str) -> Span | None:
        """Return the answer's position in the reply, so that its tokens' log-probabilities can be summed.

        That is its first occurrence in the last marked statement that has it, else its last in the reply.
        """
        text = non_answers.without_confidence(without_thoughts(reply)[-non_answers.LONGEST_READ :])
        first = len(reply) - len(text)
        spans = sorted(self.spellings(text, answer))
        for statement in statements(without_invented_questions(text)):
            passage = statement.passage or ""
            start = text.find(passage, statement.start) if passage else -1
            end = start + len(passage)
            inside = [span for span in spans if start <= span[0] and span[1] <= end]
            if start >= 0 and (inside or self.matches(self.read_marked(passage), answer)):
                spans = inside[:1] or [(start, end)]
                break
        return (first + spans[-1][0], first + spans[-1][1]) if spans else None

    def read(self, text: str) -> str | None:
        """Return the answer in the last marked statement that has one, else the unmarked conclusion."""
        rest = text = without_blank_label(text, only_if_marked=not self.enumerated)
        for statement in statements(text):
            passage = statement.passage
            if passage is None:
                return None
            if non_answers.refuses(passage):
                return self.read_refusal(passage)
            if self.calculated and statement.opens_working(text):
                return self.read_unmarked(text[statement.start :])
            is_aside = statement.boxed and self.enumerated and not self.is_exact(passage)  # such as a formula
            if not (is_aside or self.is_placeholder(passage)):
                answer = self.read_marked(passage)
                if answer or non_answers.ends_reply_with(passage, text):
                    return answer
            rest = statement.removed_from(rest)
        return self.read_conclusion(non_answers.without_code(rest))

    def read_conclusion(self, text: str) -> str | None:
        """Return the conclusion of a reply that marks no answer, whether it is prose or a JSON plan."""
        text = last_value(text) if is_json_object(text) else text
        if non_answers.ends_in_refusal(text):
            return self.read_refusal(text)
        if not text or non_answers.is_truncated(text, calculated=self.calculated):
            return None
        return self.read_unmarked(text)

    @abstractmethod
    def read_marked(self, passage: str) -> str | None:
        """Return the answer in a passage that the reply marks as its answer."""

    @abstractmethod
    def read_unmarked(self, text: str) -> str | None:
        """Return the answer in a text that has no marker such as `Answer:`."""

    @abstractmethod
    def normalise(self, answer: str) -> str | None:
        """Return the canonical form of an answer."""

    def read_refusal(self, passage: str) -> str | None:
        """Return the answer in what sounds like a refusal: "cannot be determined" may be an option."""
        return None

    def is_placeholder(self, passage: str) -> bool:
        """Return whether the passage is a placeholder copied from the prompt, such as `<answer>`."""
        return non_answers.is_placeholder(passage)

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        """Return two answers without a detail that only one of them gives, such as accents."""
        return a, b

    def parts(self, answer: str) -> list[str]:
        """Return the words or items that F1 counts. Most types are right or wrong as a whole."""
        return []

    def items(self, answer: str) -> dict[str, str] | None:
        """Return any items that are voted on singly, by identity, each as a JSON collection of one."""
        return None

    def pair(self, given: Mapping[str, str], gold: Mapping[str, str]) -> dict[str, str]:
        """Return the gold item that each of the given `items` stands for, if it has one."""
        return {identity: gold[identity] for identity in given if identity in gold}

    def grade_parts(self, answer: str | None, gold: str, metric: str) -> dict[str, float]:
        """Return the grades that a record reports for a field of this type, by what they add to its name."""
        return {"": self.grade(answer, [gold], metric)}

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        """Yield the position of each occurrence of the answer in the text."""
        return (found.span() for found in re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", text, re.I))


def _f1(given: list[str], gold: list[str]) -> float:
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0
