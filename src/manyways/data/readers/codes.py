"""Spell out gold answers that are written in code: as a flag for each class, or as offsets into the text."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from manyways.core.errors import InputError
from manyways.data.names import plain
from manyways.data.readers.choices import SCORES
from manyways.data.readers.rows import SAMPLE_ROWS, listed
from manyways.data.readers.values import as_text, excerpt, parse_list

logger = logging.getLogger(__name__)

_LEAST_BARE_SPANS = 4
"""Fewer pairs of numbers may mark whole words by chance."""
_SPAN_KEYS = [
    re.compile(pattern)
    for pattern in (
        "(?:char)?(?:start|begin)(?:offset|char|pos|index)?",
        "(?:char)?(?:end|stop)(?:offset|char|pos|index)?",
        "labels?|type|tag|entity(?:type|group)?|category",
        "text|value|word",
    )
]


class Span(NamedTuple):
    """A part of a text, with its kind and its own copy of the characters if the file gives them."""

    start: int
    end: int
    kind: str = ""
    text: str = ""

    def fits(self, text: str) -> bool:
        """Tell whether the span covers whole words of this text. Offsets that count tokens seldom do."""
        # Scripts such as Chinese have no spaces between words, so there only a kind shows that it is a span.
        letters = r"[^\W\u0e00-\ud7ff]{2}" if self.kind else r"\w\w|\W+"
        edges = (text[max(n - 1, 0) : n + 1] for n in (self.start, self.end))
        return self.end <= len(text) and not any(re.fullmatch(letters, edge) for edge in edges)


def spans_in(value: Any) -> list[Span] | None:
    """Return the spans in a cell such as `[[11, 17, "CITY"]]`, or None if it holds anything else."""
    value = _parsed(value)
    if isinstance(value, Mapping):
        parts = [
            next((v for k, v in value.items() if key.fullmatch(plain(str(k)))), "") for key in _SPAN_KEYS
        ]
    elif not isinstance(value, list | tuple):
        return None
    elif all(isinstance(item, list | tuple | Mapping) for item in value):
        found = list(map(spans_in, value))
        return None if None in found else [span for spans in found for span in spans or ()]
    else:
        parts = sorted(value, key=lambda item: not as_text(item).isdecimal())
    texts = list(map(as_text, parts))
    if not 2 <= len(texts) <= 4 or not all(re.fullmatch("[0-9]{1,7}", text) for text in texts[:2]):
        return None
    span = Span(int(texts[0]), int(texts[1]), *texts[2:])
    if not isinstance(value, Mapping) and (len(texts) > 3 or span.kind.isdecimal()):
        return None
    return [span] if span.start < span.end else None


def flags_in(value: Any) -> dict[str, bool] | None:
    """Return the flags in a cell such as `{"billing": 1, "access": 0}`, or None if it holds anything else."""
    if not isinstance(value := _parsed(value), Mapping):
        return None
    flags = {str(key): SCORES.get(as_text(mark)) for key, mark in value.items() if mark is not None}
    return None if None in flags.values() else {key: bool(flag) for key, flag in flags.items()}


def are_flags(values: Sequence[Any]) -> bool:
    """Tell whether every cell sets some of the classes, and not all. Other flags are a record's fields."""
    found = [flags_in(value) or {} for value in values]
    classes = {key for flags in found for key in flags}
    return bool(found) and all(0 < sum(flags.values()) < len(classes) for flags in found)


def spell_out(
    values: Sequence[Any], texts: Callable[[int], Sequence[str]], place: Callable[[int], str]
) -> tuple[list[Any], tuple[str, ...]] | None:
    """Return what a column's cells stand for, and any classes that they list. None if they are no code.

    Args:
        texts: The inputs of the row at an index, as they are in the file.
        place: Names the row at an index, for messages.
    """
    sample = {n: value for n, value in enumerate(values[:SAMPLE_ROWS]) if as_text(value).strip("[]{} ")}
    if sample and all(map(flags_in, sample.values())):
        flags = list(map(flags_in, values))
        chosen = [None if each is None else [key for key in each if each[key]] for each in flags]
        return _unwrapped(chosen), tuple(dict.fromkeys(key for each in flags for key in each or ()))
    found = [(span, texts(n)) for n, value in sample.items() for span in spans_in(value) or ()]
    if not found or not all(map(spans_in, sample.values())):
        return None
    fitting = [sum(span.fits(own[n]) for span, own in found) for n in range(len(found[0][1]))]
    if not all(span.kind for span, _ in found) and max(fitting) < max(len(found), _LEAST_BARE_SPANS):
        return None  # pairs of numbers, such as points
    if max(fitting) < 0.9 * len(found) and not all(span.text for span, _ in found):
        raise InputError(
            f"{place(min(sample))}: the answer {excerpt(as_text(values[min(sample)]))} looks like offsets, "
            "but they do not mark whole words. Count characters from 0, with the end excluded, or write "
            "the marked text as the answer."
        )
    if len(kinds := dict.fromkeys(span.kind for span, _ in found)) > 1:
        logger.warning("The answers are the marked texts, whatever their kind: %s.", listed(list(kinds)))
    source = fitting.index(max(fitting))
    return _unwrapped([_marked(v, texts(n)[source], place(n)) for n, v in enumerate(values)]), ()


def _marked(value: Any, text: str, place: str) -> list[str] | None:
    spans = spans_in(value)
    if as_text(value) and (spans is None or any(s.end > len(text) and not s.text for s in spans)):
        raise InputError(
            f"{place}: the answer {excerpt(as_text(value))} marks no part of the text. Correct it."
        )
    return None if spans is None else [span.text or text[span.start : span.end] for span in spans]


def _unwrapped(lists: Sequence[list[str] | None]) -> list[Any]:
    """Return single answers if every row has exactly one, and otherwise the lists."""
    is_single = all(items is None or len(items) == 1 for items in lists)
    return [items[0] if items and is_single else items for items in lists]


def _parsed(value: Any) -> Any:
    return parse_list(value) if isinstance(value, str) else value
