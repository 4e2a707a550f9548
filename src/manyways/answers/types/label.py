"""The answer type `label`: one of a task's classes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.replies.markup import plain, sentences
from manyways.answers.replies.non_answers import refuses
from manyways.answers.spelling import Spellings, label_key
from manyways.answers.types.text import TextType

_WORD = re.compile(r"""(?<![^\W_])(?!['‘])[^\s,;:()\[\]{}"“”*`、。]+""")
_ONLY_WORDS = re.compile(r"[^\W\d_](?:[^\W\d]|[ \\/&'-])*")
_HEADING = re.compile(r"^(?:label|class|category|sentiment|intent|topic|queue): |^<\w+>|</\w+>$", re.I)
_RATING = re.compile(r"(\d{1,3})(?:\.0+)?(?: ?(?:/|out of) ?(\d{1,3}))?(?: stars?)?")
_DENIAL = re.compile(r"(?:\b(?:not|no|non|neither|nor|than)|n['’]t)(?: (?!but|so)\w+){0,4}\W{1,3}$", re.I)
_CONCLUDES = re.compile(r"(?:So|Thus|Therefore|Hence|Overall)\b")
_MOST_SEARCHED = 5_000
"""Characters, counted from the end of a reply."""


class LabelType(BaseAnswerType):
    """Reads one of the labels, ignoring case and separators. Its key is the label itself.

    A gold answer must match its label otherwise exactly. A reply may also omit punctuation or accents, if
    only one label fits. Without labels, any short text is valid.
    """

    enumerated = True

    def __init__(self, labels: Sequence[str] = ()) -> None:
        self.labels = frozenset(labels)
        self._spellings = Spellings(labels)
        self._keys = sorted(map(label_key, labels))
        self._top_mark = max(labels, key=int) if labels and all(map(str.isdecimal, labels)) else None

    def normalise(self, answer: str) -> str | None:
        if not self.labels:
            is_worded = any(map(str.isalnum, answer))
            return label_key(plain(answer)) if is_worded else TextType().normalise(answer)
        return self._spellings.exact(answer) or self._spellings.exact(answer.removesuffix("."))

    def is_exact(self, passage: str) -> bool:
        return self._alone(passage) is not None if self.labels else TextType().is_exact(passage)

    def named(self, text: str) -> list[str]:
        return [label for label, _ in self._mentions(text)]

    def read_marked(self, passage: str) -> str | None:
        if not self.labels:
            return TextType().read_marked(passage.rpartition(": ")[2])
        return self._alone(passage) or self._affirmed(next(iter(sentences(passage)), ""))

    def read_conclusion(self, text: str) -> str | None:
        """Return a label that is the whole text, or stands alone at its end or its start."""
        if not self.labels:
            return super().read_conclusion(text)
        values = [sentence.rpartition(":")[2].strip("* ") for sentence in sentences(text)]
        ends = {self._alone(value) for value in values[:1] + values[-1:]} - {None}
        return self._alone(text) or (ends.pop() if len(ends) == 1 else super().read_conclusion(text))

    def read_unmarked(self, text: str) -> str | None:
        """Return the one label that the text names, or that a last sentence such as "So it is…" does."""
        if not self.labels:
            return self.read_marked(TextType().read_unmarked(text) or "")
        last = "".join(sentences(text)[-1:])
        return self._affirmed(text) or (self._affirmed(last) if _CONCLUDES.match(last) else None)

    def read_refusal(self, passage: str) -> str | None:
        if not self.labels:
            return TextType().read_refusal(passage)
        return self._alone(passage) or next(filter(refuses, self.named(passage)), None)

    def is_placeholder(self, passage: str) -> bool:
        if not super().is_placeholder(passage) or passage.removesuffix(".") in self.labels:
            return False
        return not (passage[:1].isalnum() and plain(passage) in self.labels)

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        if not self.labels:
            return super().spellings(text, answer)
        return (span for label, span in self._mentions(text) if label == answer)

    def _alone(self, text: str) -> str | None:
        """Return the label that the text is, with at most a heading or a tag, or a rating such as 4/5."""
        if label := self.normalise(text):
            return label
        text = _HEADING.sub("", plain(text))
        if label := self.normalise(text):
            return label
        if self._top_mark and (rating := _RATING.fullmatch(text)) and rating[2] in (None, self._top_mark):
            return self.normalise(rating[1])
        # A sign at either end of a label is no mere punctuation: C is not C++.
        near = self._spellings.nearest(text) if _ONLY_WORDS.fullmatch(text) else None
        return near if near and near[0].isalpha() and near[-1].isalpha() else None

    def _affirmed(self, sentence: str) -> str | None:
        """Return the sentence's label, if it names only one that does not follow a word such as "not"."""
        labels = {
            label
            for label, (start, _) in self._mentions(sentence)
            if not _DENIAL.search(sentence, max(0, start - 50), start)
        }
        return labels.pop() if len(labels) == 1 else None

    def _mentions(self, text: str) -> Iterator[tuple[str, Span]]:
        """Yield the longest label at each word, so that "very positive" is no mention of "positive"."""
        words = [word.span() for word in _WORD.finditer(text, max(0, len(text) - _MOST_SEARCHED))]
        covered = 0
        for first, (start, _) in enumerate(words):
            longest = None
            for last in range(first, len(words)) if start >= covered else ():
                phrase = text[start : words[last][1]]
                if not self._opens_a_label(bare := phrase.rstrip(".!?'’")):
                    break
                for written in (bare, phrase.removesuffix(".")):
                    # A label such as IT or US is also a common word, so it counts only as it is spelled.
                    if (label := self._spellings.exact(written)) and (
                        len(label) > 2 or label == written or not label.isupper()
                    ):
                        longest, covered = label, start + len(written)
            if longest:
                yield longest, (start, covered)

    def _opens_a_label(self, phrase: str) -> bool:
        key = label_key(phrase)
        place = bisect_left(self._keys, key)
        return place < len(self._keys) and self._keys[place].startswith(key)
