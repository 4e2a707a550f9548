"""The contract of an answer type, and the steps of extraction that all types share."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from manyways.answers.replies import non_answers
from manyways.answers.replies.json_values import concluding_values, is_json_object
from manyways.answers.replies.statements import (
    Statement,
    statements,
    without_blank_label,
    without_invented_questions,
)
from manyways.core.thoughts import without_thoughts

Span = tuple[int, int]


class BaseAnswerType(ABC):
    """Extracts an answer from a reply, keys it for the vote, and grades it against the accepted answers.

    A new type implements `read_marked`, `read_unmarked` and `normalise`. Each returns None when it finds
    nothing of its type.
    """

    calculated: ClassVar[bool] = False
    """Whether the working holds other values of the same type, before the answer."""
    enumerated: ClassVar[bool] = False
    """Whether the answer is one of a known few, so that prose which names none of them gives none."""

    def extract(self, reply: str | None) -> str | None:
        """Return the reply's answer, or None when it is empty, refuses, breaks off or gives none."""
        for text in non_answers.readable_parts("" if reply is None else str(reply)):
            answer = self.read(without_invented_questions(text))
            if answer is not None and not self.is_placeholder(answer) and self.normalise(answer) is not None:
                return answer
        return None

    def key(self, answer: str | None) -> str | None:
        """Return the key that all spellings of this answer share, or None if it is no answer of this type."""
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
        """Return where the reply gives the answer, so that its tokens' log-probabilities can be summed.

        That is its first spelling in the last marked statement that has one, else its last in the reply.
        """
        text = non_answers.without_confidence(without_thoughts(reply)[-non_answers.LONGEST_READ :])
        first = len(reply) - len(text)
        spans = sorted(self.spellings(text, answer))
        for statement in statements(without_invented_questions(text)):
            passage = statement.passage or ""
            start = text.find(passage, statement.start) if passage and not statement.working else -1
            end = start + len(passage)
            inside = [span for span in spans if start <= span[0] and span[1] <= end]
            if start >= 0 and (inside or self.matches(self.read_marked(passage), answer)):
                spans = inside[:1] or [(start, end)]
                break
        return (first + spans[-1][0], first + spans[-1][1]) if spans else None

    def read(self, text: str) -> str | None:
        """Return the answer in the last statement that holds one, else what the rest concludes."""
        rest = text = without_blank_label(text, only_if_marked=not self.enumerated)
        for statement in statements(text):
            passage = statement.passage
            if passage is None:
                return None
            if non_answers.refuses(passage):
                return self.read_refusal(passage)
            working = statement.working if self.calculated or statement.announces else ""
            if working and (answer := self.read_unmarked(working)):
                return answer
            if not (statement.announces or self.is_placeholder(passage) or self.is_aside(statement)):
                answer = self.read_marked(passage)
                if answer or non_answers.is_last_word(passage, text):
                    return answer
            rest = statement.removed_from(rest)
        return self.read_conclusion(non_answers.without_code(rest))

    def read_conclusion(self, text: str) -> str | None:
        """Return what a reply that marks no answer concludes, in prose or in a JSON plan."""
        endings = concluding_values(text) if is_json_object(text) else [text]
        return next(filter(None, map(self._read_ending, endings)), None)

    def _read_ending(self, text: str) -> str | None:
        if non_answers.ends_in_refusal(text):
            return self.read_refusal(text)
        if not text or non_answers.breaks_off(text) or (self.calculated and non_answers.dangles(text)):
            return None
        return self.read_unmarked(text)

    @abstractmethod
    def read_marked(self, passage: str) -> str | None:
        """Return the answer in a passage that the reply marks as its answer."""

    @abstractmethod
    def read_unmarked(self, text: str) -> str | None:
        """Return the answer of a text that marks none."""

    @abstractmethod
    def normalise(self, answer: str) -> str | None:
        """Return the canonical form of an answer."""

    def read_refusal(self, passage: str) -> str | None:
        """Return the answer in what sounds like a refusal: "cannot be determined" may be an option."""
        return None

    def is_placeholder(self, passage: str) -> bool:
        """Return whether the passage is a blank that was copied from the prompt."""
        return non_answers.is_placeholder(passage)

    def is_aside(self, statement: Statement) -> bool:
        """Return whether a marked passage is about something else, as a boxed formula is beside a choice."""
        return False

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        """Return two answers without what one of them may leave out, which no key can express."""
        return a, b

    def parts(self, answer: str) -> list[str]:
        """Return the words or items that F1 counts. Most types are right or wrong as a whole."""
        return []

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        """Yield each place where the text spells the answer."""
        return (found.span() for found in re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", text, re.I))


def _f1(given: list[str], gold: list[str]) -> float:
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0
