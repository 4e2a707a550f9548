"""The answer type `yes_no`."""

import re
from collections.abc import Iterator

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.replies.markup import plain, sentences

_YES = (
    "yes|yeah|yep|true|sí|sì|si(?=,)|oui|vrai|ja|wahr|verdadero|verdadeiro|vero|sim|tak|evet|ndiyo"
    "|肯定的|да|так|نعم|हाँ|हां|はい|是的|네|예|ใช่"
)
_NO = (
    "no way|not at all|(?:absolutely|certainly|definitely|of course) not"
    "|no|nope|false|non|faux|nein|falsch|falso|não"
    "|nee|nej|nie|hayır|hapana|否定的|нет|ні|لا|नहीं|いいえ|不是|아니요|아니오|ไม่ใช่"
)
_AFFIRMING = "true|valid|plausible|correct|likely|truthful|tell(?:s|ing)? the truth"
_DENYING = "false|invalid|implausible|incorrect|untrue|unlikely(?: that .{1,60} is true)?|lies|lying|a liar"
_ALONE = {
    **dict.fromkeys(["y", "t", "1", "si", "ya", "是", "对", "affirmative"], "yes"),
    **dict.fromkeys(["n", "f", "0", "否", "不", "tidak", "negative"], "no"),
}
# "No" must stand apart: in "no steps remain" it is no verdict.
_VERDICT = re.compile(
    rf"(?<!\w)(?:(?P<yes>{_YES})|(?P<no>{_NO}))"
    r"(?= ?(?:[^\w\s]|$)| (?:because|since|as|it|he|she|we|they|you|I|the|this|that|there)\b|です"
    r"| (?:indeed|for|in|if|when|here)\b)",
    re.I,
)
_JUDGEMENT = re.compile(
    rf"(?P<negated>(?:\bnot|n['’]t) (?:\w{{1,15}} )?)?\b(?:(?P<yes>{_AFFIRMING})|{_DENYING})\b", re.I
)
_TAG = re.compile(r", (?:it|he|she|they|we|you|I|there|that|this)(?: \w+|['’]\w+)(?:n['’]t| not)?$")
_HEDGE = re.compile(r"\b(?:yes(?: or | and |/)no|true(?: or |/)false|valid or invalid)\b", re.I)


class YesNoType(BaseAnswerType):
    """Reads yes or no, in many languages, and words such as "true" and "implausible"."""

    enumerated = True

    def read_marked(self, passage: str) -> str | None:
        text = _HEDGE.sub("", plain(passage).rstrip("!"))
        return _ALONE.get(text.lower()) or next(iter(_verdicts(text)), None)

    def normalise(self, answer: str) -> str | None:
        return self.read_marked(answer)

    def read_unmarked(self, text: str) -> str | None:
        """Return the verdict that the reply opens with, else the last one in its closing sentences."""
        parts = sentences(_HEDGE.sub("", text))
        if len(parts) == 1 and self.is_exact(text):
            return self.read_marked(text)
        for sentence in parts[-1:] + parts[:1]:
            if opening := _VERDICT.match(plain(sentence)):
                return opening.lastgroup
        for sentence in reversed(parts[-2:]):
            if verdicts := _verdicts(plain(sentence)):
                return verdicts[-1]
        return None

    def is_exact(self, passage: str) -> bool:
        """Accept a verdict alone, or with a tag such as ", it is"."""
        text = _TAG.sub("", plain(passage).rstrip("!"))
        return text.lower() in _ALONE or is_verdict(text)

    def named(self, text: str) -> list[str]:
        return [found[0] for found in _VERDICT.finditer(text)]

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        return (found.span() for found in _VERDICT.finditer(text) if found.lastgroup == answer)


def is_verdict(text: str) -> bool:
    """Return whether the text is a word for yes or no, and nothing else."""
    return text.lower() in ("y", "n", "是", "否") or _VERDICT.fullmatch(text) is not None


def _verdicts(text: str) -> list[str]:
    """Return each yes or no in the text. Failing those, each judgement such as "not plausible"."""
    explicit = [found for found in _VERDICT.finditer(text) if found[0].lower() not in ("true", "false")]
    if explicit:
        return ["yes" if found["yes"] else "no" for found in explicit]
    return [
        "yes" if bool(found["yes"]) != bool(found["negated"]) else "no" for found in _JUDGEMENT.finditer(text)
    ]
