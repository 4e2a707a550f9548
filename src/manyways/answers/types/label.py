"""The answer type `label`: one of a task's classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.replies.json_values import concluding_values, is_json_object
from manyways.answers.replies.markup import plain, sentences
from manyways.answers.replies.non_answers import ends_in_refusal, is_truncated, refuses
from manyways.answers.replies.statements import Statement
from manyways.answers.spelling import (
    Spellings,
    label_key,
    same_but_for_accents,
    without_accents,
    without_spaces,
)
from manyways.answers.types.text import TextType

# A sign belongs to its word (C++, B-, -1, >50K). Scripts without spaces are matched by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
# Python's \w leaves out the vowel signs and tone marks that many scripts spell with.
_MARKS = "".join(char for char in map(chr, range(0x300, 0x3100)) if unicodedata.category(char)[0] == "M")
_WORD = re.compile(
    rf"(?:(?<![\w-])-(?=\d))?\d++(?:\.\d++)?(?![^\W_{_UNSPACED}])"
    rf"|[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff][{_MARKS}]*+"
    rf"|[^\W_{_UNSPACED}]++(?:[{_MARKS}]++[^\W_{_UNSPACED}]*+)*+(?:[+#]{{1,2}}|-(?![\w-]))?"
    r"|&|(?<![a-z])[<>≤≥]=?(?= ?\$?\d)"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")

_HEADING = (
    r"(?:label|class|classification|category|sentiment|intent|topic|queue|verdict|prediction"
    r"|decision|conclusion|result|output|type|tag)"
)
_VERDICT_LINE = re.compile(
    rf"^[\w *#\"-]{{0,24}}\b{_HEADING}[*\"]{{0,2}} ?:[* ]{{0,3}}(\S.{{0,200}})$", re.I | re.M
)
_RUNNER_UP = re.compile(r"\b(?:alternat|second|runner|other|possible|candidate|rejected)", re.I)
_DENIED_BEFORE = re.compile(
    r"(?:(?:\b(?:not|never|neither|nor|hardly|cannot|nothing)|n['’]t)(?! (?:only|just)\b)"
    r"(?: (?:think|believe|say) \w{1,9} is)?(?: (?!but\b|so\b|and\b|is\b)\w{1,12}){0,4}"
    r"|\b(?:no|non|than|instead of|unlike|rules? out|pas|nicht|kein)(?: an?| the)?)[ *\"'`“‘-]{1,4}$"
    r"|(?:不是?|非)$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"[*\"'`”’]{0,3}(?:(?:\?|:| -) no\b(?! \w)|(?: \w{1,12})? (?:(?:is|does|would|seems)(?: not|n['’]t)"
    r"|(?:is|would be|seems) (?:wrong|incorrect|unlikely|ruled out)|can be ruled out)\b)",
    re.I,
)
_CONCEDED = re.compile(r"\b(?:although|though|while|despite|whereas|even if)\b[^,;]{0,200}", re.I)
_TURN = re.compile(r"\b(?:but|so|overall|therefore|thus|hence|however|ultimately)\b", re.I)
_REASON = re.compile(r"\b(?:because|since|given that|due to)\b|, (?:as|which)\b| \(| [-–—] ", re.I)
_ALTERNATIVES = re.compile(
    r"[\s*\"'`]{0,4}(?:,? ?(?:or|and)(?: maybe| possibly| perhaps)?|[,/|])[\s*\"'`]{0,4}", re.I
)
_ASSERTED_BEFORE = re.compile(
    r"(?:\b(?:is|are|be|as|to|under|into|go with|say|choose|pick|select|it['’]s)"
    rf"(?: (?:an?|the|\w{{2,12}}ly)){{0,2}}|{_HEADING}|[是为])[ *\"'`“‘]{{0,4}}$",
    re.I,
)
_ASSERTED_AFTER = re.compile(r"\W{0,3} (?:fits|(?:is|seems) (?:the )?(?:best|right|correct|closest|most))\b")
_REASON_FOLLOWS = re.compile(r"\W{0,3}(?:[,(]| [-–—(]| because| since)")
_SET_OFF = re.compile(r"(?:\*\*|[\"'`“‘>\[{])\0[.!]?(?:\*\*|[\"'`”’<\]}])(?! ?:)|: {0,3}\0 ?(?:[.,;(]|$)")
_FUNCTION_WORDS = {"a", "an", "i", "it", "us", "me", "in", "is", "at", "be", "or", "to", "on", "so", "as"}
"""A label such as IT or US is also a common word, so it matches only in capitals."""
_MOST_SENTENCES = 60


class _Prominence(IntEnum):
    """How strongly a sentence presents a label as the answer."""

    IN_PASSING = 0
    QUOTED = 1
    ASSERTED = 2
    SET_OFF = 3
    ALONE = 4


@dataclass(frozen=True, slots=True)
class _LabelMention:
    label: str
    start: int
    end: int


class LabelType(BaseAnswerType):
    """Reads one of the labels, ignoring case and separators. Its key is the label itself.

    A gold answer must match its label otherwise exactly. A reply may also omit punctuation or accents, if
    only one label fits. Without labels, any short text is valid.
    """

    enumerated = True

    def __init__(self, labels: Sequence[str] = ()) -> None:
        self.labels = frozenset(labels)
        self._spellings = Spellings(labels)
        self._by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for label in labels:
            joined = (without_spaces(_spaced(label)),)
            for words in {joined, _words(_CAMEL_CASE.sub(" ", label)), _words(label)}:
                self._by_words[words].append(label)
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        for word in {word for words in self._by_words for word in words}:
            self._by_letters[without_accents(word)].append(word)
        self._prefixes = {words[:n] for words in self._by_words for n in range(1, len(words) + 1)}

    def normalise(self, answer: str) -> str | None:
        if not self.labels:
            is_worded = any(map(str.isalnum, answer))
            return label_key(plain(answer)) if is_worded else TextType().normalise(answer)
        return self._spellings.exact(answer) or self._spellings.exact(answer.removesuffix("."))

    def read_marked(self, passage: str) -> str | None:
        if not self.labels:
            return TextType().read_marked(passage.rpartition(": ")[2])
        return self._alone(passage) or self._most_prominent(sentences(passage)[:2], first=True)

    def read_conclusion(self, text: str) -> str | None:
        """Return the label on a line such as "Sentiment: positive", else the most prominent one."""
        if not self.labels:
            return super().read_conclusion(text)
        values = concluding_values(text) if is_json_object(text) else []
        if label := next(filter(None, map(self._alone, [text, *values])), None):
            return label
        for line in reversed(list(_VERDICT_LINE.finditer(text))[-5:]):
            if not _RUNNER_UP.search(text, line.start(), line.start(1)):
                label = self.read_marked(line[1])
                if label or len(line[1].split()) <= 3:
                    return label
        if ends_in_refusal(text):
            return self.read_refusal(text)
        return None if is_truncated(text) or text.count("{") > text.count("}") else self.read_unmarked(text)

    def read_unmarked(self, text: str) -> str | None:
        if not self.labels:
            return self.read_marked(TextType().read_unmarked(text) or "")
        parts = sentences(text)
        return self._most_prominent(parts[:1] + parts[1:][-_MOST_SENTENCES:])

    def read_refusal(self, passage: str) -> str | None:
        if not self.labels:
            return TextType().read_refusal(passage)
        declining = {found.label for found in self._mentions(passage[-500:]) if refuses(_spaced(found.label))}
        return self._alone(passage) or (declining.pop() if len(declining) == 1 else None)

    def is_placeholder(self, passage: str) -> bool:
        if not super().is_placeholder(passage) or passage.removesuffix(".") in self.labels:
            return False
        return not (passage[:1].isalnum() and plain(passage) in self.labels)

    def is_aside(self, statement: Statement) -> bool:
        return statement.boxed and self.read_marked(statement.passage or "") is None

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        if not self.labels:
            return super().spellings(text, answer)
        return ((found.start, found.end) for found in self._mentions(text) if found.label == answer)

    def _alone(self, text: str) -> str | None:
        """Return the label if the text is nothing but a label."""
        if label := self.normalise(text):
            return label
        joined = without_spaces(_spaced(plain(text)))
        alike = self._by_words.get((joined,), []) if joined else []
        return alike[0] if len(alike) == 1 else None

    def _most_prominent(self, parts: list[str], *, first: bool = False) -> str | None:
        """Return the most prominent label, the latest if tied, or with `first` the first one named.

        A reply that only mentions several labels in passing has no answer.
        """
        named = [found for part in parts if (found := self._named_in(part))]
        if not named or first:
            return named[0][1] if named else None
        prominence = max(prominence for prominence, _ in named)
        labels = [label for own, label in named if own == prominence]
        undecided = prominence in (_Prominence.IN_PASSING, _Prominence.ALONE) and len(set(labels)) > 1
        if prominence == _Prominence.ALONE and len(labels) == 2:
            return labels[0] if undecided and self._alone(parts[-1]) is None else labels[-1]
        return None if undecided else labels[-1]

    def _named_in(self, sentence: str) -> tuple[_Prominence, str | None] | None:
        """Return the sentence's most prominent label with its prominence. The label is None on a tie."""
        if label := self._alone(sentence):
            return _Prominence.ALONE, label
        mentions = self._affirmed(sentence[:1000])
        # What follows "but" or "so" outranks what precedes it, and a claim outranks its reasons.
        turn = max((found.end() for found in _TURN.finditer(sentence[:1000])), default=0)
        concluding = [found for found in mentions if turn and found.start >= turn]
        mentions = concluding or mentions
        reason = _REASON.search(sentence, mentions[0].end) if mentions else None
        claimed = [found for found in mentions if not reason or found.start < reason.start()]
        if not claimed:
            return None
        best = max(claimed, key=lambda found: _prominence(sentence, found))
        prominence = _prominence(sentence, best)
        others = [found for found in claimed if found.label != best.label]
        if any(
            _prominence(sentence, other) == prominence or _are_alternatives(sentence, best, other)
            for other in others
        ):
            return prominence, None
        if concluding:
            prominence = _Prominence.SET_OFF if prominence >= _Prominence.ASSERTED else _Prominence.ASSERTED
        return prominence, best.label

    def _affirmed(self, sentence: str) -> list[_LabelMention]:
        """Return the labels mentioned in a sentence, except those after "not", "although" and the like."""
        conceded = [range(*found.span()) for found in _CONCEDED.finditer(sentence)]
        affirmed: list[_LabelMention] = []
        denied = None
        for found in self._mentions(sentence):
            if (
                _DENIED_BEFORE.search(sentence, max(0, found.start - 60), found.start)
                or _DENIED_AFTER.match(sentence, found.end)
                or (denied and sentence[denied.end : found.start].strip(" *\"'`,") == "or")
            ):
                denied = found
                if opposite := self._alone(f"not {found.label}") or self._alone(f"non {found.label}"):
                    affirmed.append(replace(found, label=opposite))
            elif not any(found.start in clause for clause in conceded):
                affirmed.append(found)
        return affirmed

    def _mentions(self, text: str) -> Iterator[_LabelMention]:
        """Yield the longest label at each word, so that "very positive" is no mention of "positive"."""
        found = list(_WORD.finditer(text))
        words = [self._known(_folded(word[0])) for word in found]
        start = 0
        while start < len(words):
            end, longest = start + 1, None
            while end <= len(words) and (phrase := tuple(words[start:end])) in self._prefixes:
                longest = (self._by_words[phrase], end) if phrase in self._by_words else longest
                end += 1
            if longest is None:
                start += 1
                continue
            labels, end = longest
            first, last = found[start].start(), found[end - 1].end()
            written = text[first:last]
            label = labels[0] if len(labels) == 1 else self._spelled_at(text, first, last, labels)
            if label and (written == label or not (label.isupper() and written.lower() in _FUNCTION_WORDS)):
                yield _LabelMention(label, first, last)
            start = end

    def _spelled_at(self, text: str, start: int, end: int, labels: list[str]) -> str | None:
        """Choose among labels with the same words, such as "10" and "10%", by the surrounding signs."""
        for label in sorted(labels, key=len, reverse=True):
            signs = len(label) - (end - start)
            if signs > 0 and label.lower() in text[max(0, start - signs) : end + signs].lower():
                return label
        return self.normalise(text[start:end])

    def _known(self, word: str) -> str:
        """Return a word as the labels spell it, if it differs only by a plural s or by accents."""
        for form in (word, word.removesuffix("s")) if len(word) >= 5 else (word,):
            alike = self._by_letters.get(without_accents(form), [])
            if form in alike:
                return form
            if len(alike) == 1 and same_but_for_accents(form, alike[0]):
                return alike[0]
        return word


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(_folded, _WORD.findall(text)))


def _folded(word: str) -> str:
    if word.isascii():
        return "and" if word == "&" else word.lower()
    return unicodedata.normalize("NFKC", word).replace("İ", "i").casefold()


def _spaced(label: str) -> str:
    return " ".join(_words(label))


def _prominence(sentence: str, found: _LabelMention) -> _Prominence:
    before, after = sentence[max(0, found.start - 40) : found.start], sentence[found.end : found.end + 30]
    set_off = _SET_OFF.search(f"{before[-4:]}\0{after}")
    if set_off and (set_off[0][0] in "*:" or ":" in before[-5:]):
        return _Prominence.SET_OFF
    opens = not any(map(str.isalnum, before)) and _REASON_FOLLOWS.match(after)
    if opens or _ASSERTED_BEFORE.search(before) or _ASSERTED_AFTER.match(after):
        return _Prominence.ASSERTED
    return _Prominence.QUOTED if set_off else _Prominence.IN_PASSING


def _are_alternatives(sentence: str, a: _LabelMention, b: _LabelMention) -> bool:
    return _ALTERNATIVES.fullmatch(sentence, min(a.end, b.end), max(a.start, b.start)) is not None
