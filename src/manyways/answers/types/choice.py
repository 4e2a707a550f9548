"""The answer type `choice`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.maths.numerals import NUMERAL
from manyways.answers.replies.markup import plain, sentences
from manyways.answers.replies.non_answers import refuses
from manyways.answers.spelling import same_but_for_accents
from manyways.answers.types.number import marked_number
from manyways.answers.types.text import text_key, words

Choices = str | Sequence[str] | Mapping[str, str]

_LISTED = re.compile(r"^[ \t]{0,8}(?:\(([A-Z])\)|([A-Z])[.)])[ \t]*(.*)$", re.M)
_INLINE = re.compile(r"(?<!\S)\(([A-Z])\) ")
_NAMING = r"(?i:option|choice|letter|opción|opção|opzione|вариант|选项|選択肢) ?"
_ALONE = re.compile(rf"(?:{_NAMING})?[(\[{{<'\" ]{{0,3}}([A-Za-z]|\d{{1,2}})[)\]}}>'\",.:! ]{{0,4}}")
# "A" and "I" open English sentences, so they count only before punctuation or a word that no noun precedes.
_OPENING = re.compile(
    rf"(?:{_NAMING})?(?:[(\[]([A-Za-z]|\d)[)\]]|([A-Za-z]|\d)(?:[):,]|\.(?!\w)| [-–—(])"
    r"|([B-HJ-Z])(?![A-Za-z\d'’.-])|([AI])(?: (?:is|because|since|as)\b|(?=[^\x00-\x7f’])))"
)
_LETTER_AND_TEXT = re.compile(rf"(?:{_NAMING})?[(\[]?(\w)[)\].:]{{0,2}} (?:[-–—] )?(.+)")
_NAMED = re.compile(rf"(?<![A-Za-z])\(([A-Z])\)|{_NAMING}\(?([A-Z]|\d)(?![A-Za-z\d])")
_CAPITAL = re.compile(r"(?<![A-Za-z\d°'’.-])([B-HJ-Z]|[AI](?! (?!is\b)[a-z]))(?![A-Za-z\d'’-]|\.\w)")
_HEDGE = re.compile(
    r"(?:[Ee]ither |[Bb]oth )?\(?([A-Z])\)?(?:,| or| and|/) ?\(?([A-Z])\)?(?:$|[,.]| or| and)"
)
_HEDGED = "several"
"""The result for "A or B". It stops the search for an answer, and then counts as no answer."""
_REASON = re.compile(r"(?:, not|,? (?:rather than|instead of|because|since|while|whereas)) ")
_DISMISSES = re.compile(r"\b(?:incorrect|wrong|trap|not (?:option )?\(?[A-Z]\b|[A-Z]\)? (?:is|does) not)")


class ChoiceType(BaseAnswerType):
    """Reads one of a question's options, by its letter or its text. Without options, any letter is valid."""

    enumerated = True

    def __init__(self, choices: Choices | None = None) -> None:
        self.labels, self.texts = _labels_and_texts(choices)

    def is_exact(self, passage: str) -> bool:
        """Accept an option's letter, its text, or both if they agree."""
        text = plain(passage).lstrip("*$ ")
        if self._label(_ALONE.fullmatch(text)) or self._spelled(text):
            return True
        both = _LETTER_AND_TEXT.fullmatch(text)
        if both and not self.texts:  # then the text cannot be checked, but it must not name another option
            return text[both.end(1)] != " " and set(self.named(both[2])) <= {both[1]}
        return both is not None and (self._spelled(both[2]) or "").upper() == both[1].upper()

    def named(self, text: str) -> list[str]:
        """Count an option's text only in the last sentence, since any explanation goes through them."""
        letters = [self._label(found) for form in (_NAMED, _CAPITAL) for found in form.finditer(text)]
        return [label for label in (*letters, *self._quoted("".join(sentences(text)[-1:]))) if label]

    def _opening(self, passage: str) -> str | None:
        """Return the option that the passage is, or opens with."""
        text = plain(passage).lstrip("*$ ")
        return self._label(_ALONE.fullmatch(text)) or self._spelled(text) or self._label(_OPENING.match(text))

    def read_refusal(self, passage: str) -> str | None:
        """Return the option in what sounds like a refusal, as "None of the above" may be one."""
        declining = {label for label, text in zip(self.labels, self.texts, strict=False) if refuses(text)}
        named = declining & self._quoted(passage[-500:])
        return self._opening(passage) or (named.pop() if len(named) == 1 else None)

    def read_marked(self, passage: str) -> str | None:
        text = plain(passage)
        if _HEDGE.match(text):
            return self._spelled(text) or _HEDGED
        return self._opening(passage) or next(
            filter(None, map(self._mentioned, sentences(passage)[:1])), None
        )

    def read_unmarked(self, text: str) -> str | None:
        """Return the option that the reply starts with, else the last one that it argues for."""
        parts = sentences(text.replace("; ", "\n"))
        if len(parts) <= 1 and not _DISMISSES.search(text):
            return self.read_marked(text)
        # Where a reply goes through the options one by one, neither the first nor the last is its verdict.
        if len({found[1] or found[2] for found in _LISTED.finditer(text)}) > 1:
            parts = sentences(_LISTED.sub("", text))
        elif _LISTED.match(text) or self.is_exact(text.partition("\n")[0]):
            return self._opening(text.partition("\n")[0])
        verdicts = (part for part in reversed(parts[-5:]) if not _DISMISSES.search(part))
        return next(filter(None, map(self._mentioned, verdicts)), None)

    def normalise(self, answer: str) -> str | None:
        label = self.read_marked(answer)
        return None if label == _HEDGED else label

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        return (
            found.span() for found in re.finditer(rf"(?<![A-Za-z\d]){re.escape(answer)}(?![A-Za-z\d])", text)
        )

    def _mentioned(self, sentence: str) -> str | None:
        """Return the one option that the sentence names, by its label or else by its text."""
        clause = _REASON.split(plain(sentence))[0]
        for labels in (
            {self._label(found) for found in _NAMED.finditer(clause)},
            self._quoted(clause),
            {self._label(found) for found in _CAPITAL.finditer(clause)},
        ):
            if named := labels - {None}:
                return named.pop() if len(named) == 1 else None
        return None

    def _label(self, found: re.Match[str] | None) -> str | None:
        if found is None:
            return None
        name = next(filter(None, found.groups())).upper()
        if not self.labels:
            return name if name.isalpha() or found.re is _ALONE else None
        return next((label for label in self.labels if label.upper() == name), None)

    def _spelled(self, text: str) -> str | None:
        """Return the option that has this text. An exact match wins, as options may differ only in case."""
        for form in (plain, text_key, _value):
            wanted = form(text)
            labels = [
                label for label, own in zip(self.labels, self.texts, strict=False) if form(own) == wanted
            ]
            if wanted and labels:
                return labels[0]
        if text.isascii() and all(map(str.isascii, self.texts)):
            return None
        key = text_key(text) or ""
        keys = zip(self.labels, map(text_key, self.texts), strict=False)
        labels = [label for label, own in keys if own and same_but_for_accents(key, own)]
        return labels[0] if len(labels) == 1 else None

    def _quoted(self, clause: str) -> set[str | None]:
        """Return the options whose texts occur in the clause, other than inside a longer option's text."""
        rest = f" {' '.join(words(clause))} "
        labels: set[str | None] = set()
        keys = [(" ".join(words(text)), label) for label, text in zip(self.labels, self.texts, strict=False)]
        for key, label in sorted(keys, key=lambda pair: -len(pair[0])):
            if key and f" {key} " in rest:
                labels.add(label)
                rest = rest.replace(f" {key} ", "  ")
        return labels


def _labels_and_texts(choices: Choices | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if isinstance(choices, Mapping):
        return tuple(str(label).strip("() ") for label in choices), tuple(map(str, choices.values()))
    if isinstance(choices, str):
        return tuple(filter(str.isalnum, choices.upper())), ()
    given = tuple(map(str, () if choices is None else choices))
    letters = tuple(ascii_uppercase[: len(given)])
    are_letters = tuple(text.strip("() ").upper() for text in given) == letters
    return letters, () if are_letters else given[: len(letters)]


def _value(text: str) -> str | None:
    return marked_number(text) if NUMERAL.fullmatch(text) else None


def options_in(question: str) -> tuple[str, ...]:
    """Return the options' texts, if the question itself lists them as (A), (B) and so on."""
    listed = [(found[1] or found[2], found[3]) for found in _LISTED.finditer(question)]
    if len(listed) < 2:
        parts = _INLINE.split(question)
        listed = [
            (letter, text.partition("\n")[0]) for letter, text in zip(parts[1::2], parts[2::2], strict=True)
        ]
    options: list[str] = []
    for letter, text in listed:
        if letter == "A":
            options = [text.strip()]
        elif ord(letter) - ord("A") == len(options):
            options.append(text.strip())
    return tuple(options) if len(options) > 1 else ()
