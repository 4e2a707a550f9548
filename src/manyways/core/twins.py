"""Twins are near-duplicates: questions that differ only in case, spacing or punctuation.

They must stay in one split, since learning from one twin would leak into the score of another.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from manyways.core.task import Question

_OPERATORS = "%*/\\#&@"
"""Unicode files these under punctuation, but they change what is asked."""
_SEPARATORS = re.compile(r"(?=\W)(?:(?<=\d)(\s+)(?=\d)|((?<![^\W\d])\.|(?<=\d)[,:])(?=\d)|([^\w\s])|\s+)")
_BEFORE_A_WORD = re.compile(r" (?=[^\W\d])")
"""Most separators are such spaces, and it is far quicker to drop them first."""


def twin_key(question: Question) -> tuple[str, ...]:
    """Return what a question shares with its twins, whose options may come in another order."""
    return (*bare_texts(question.inputs.values()), *sorted(bare_texts(question.choices)))


def bare_texts(texts: Iterable[str]) -> tuple[str, ...]:
    """Return texts without their case, spacing, quotes, sentence punctuation and invisible characters.

    Signs, brackets and the marks within a number stay, so `5 - 3`, `5 + 3`, `5.3` and `53` all differ.
    """
    return tuple(map(_bare, texts))


def _bare(text: str) -> str:
    folded = _BEFORE_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())
    bare = _SEPARATORS.sub(lambda found: " " if found[1] else found[2] or _kept(found[3]), folded)
    return bare.rstrip("-") or folded.strip()


@cache
def _kept(mark: str | None) -> str:
    if mark is None or mark in _OPERATORS:
        return mark or ""
    category = unicodedata.category(mark)
    return "-" if category == "Pd" else "" if category in ("Po", "Pi", "Pf", "Cf", "Cc") else mark
