"""Read the options of a multiple-choice question, and the letter of the right one."""

import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.readers.values import as_text, clean_text, excerpt, parse_list

LETTERS = string.ascii_uppercase
_SCORES = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_LABEL = re.compile(r"(?:(?:option|choice)[ _]?)?\(?(\w+?)\s?[).:]?", re.IGNORECASE)


class ChoiceList(NamedTuple):
    """One question's options."""

    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """The file's own labels, if it has any."""
    right: tuple[int, ...] = ()
    """The positions of those that the cell itself marks as right."""


def read_choices(cells: Sequence[Any]) -> ChoiceList:
    """Read the options from one cell, or from a cell for each. Raises ValueError with the cause."""
    options = _unpack(cells[0]) if len(cells) == 1 else ChoiceList(_texts(cells))
    if len(options.texts) == 1:
        raise ValueError(
            f"only one option was found, {excerpt(options.texts[0])}. Give the options as a JSON list, one "
            f"a line, or separated by |, or repeat {option('choices_column')}."
        )
    if len(options.texts) > len(LETTERS):
        raise ValueError(
            f"there are {len(options.texts)} options, and letters for {len(LETTERS)}. Drop some."
        )
    if "" in options.texts:
        raise ValueError(f"option {LETTERS[options.texts.index('')]} is empty. Fill it in.")
    return options


def marked_options(value: Any) -> ChoiceList | None:
    """Read options that are marked right or wrong, as in BIG-bench, TruthfulQA or HELM, or return None."""
    match value:
        case {"choices": [*texts], "labels": [*marks]}:
            pass
        case Mapping():
            texts, marks = list(value), list(value.values())
        case [{"text": _}, *_] if all(isinstance(item, Mapping) for item in value):
            texts = [item.get("text") for item in value]
            marks = [
                next((v for k, v in item.items() if re.search("correct|score", k, re.I)), "")
                for item in value
            ]
        case [{"output": {"text": _}, "tags": _}, *_] if all(isinstance(item, Mapping) for item in value):
            texts = [(item.get("output") or {}).get("text") for item in value]
            marks = [int("correct" in (item.get("tags") or ())) for item in value]
        case _:
            return None
    scores = [_SCORES.get(as_text(mark)) for mark in marks]
    if set(scores) != {0, 1}:
        return None
    return ChoiceList(_texts(texts), right=tuple(n for n, score in enumerate(scores) if score))


def _texts(cells: Sequence[Any]) -> tuple[str, ...]:
    texts = [clean_text(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return tuple(texts)


def _unpack(value: Any) -> ChoiceList:
    match value:
        case _ if (marked := marked_options(value)) and not LETTERS.startswith("".join(marked.texts).upper()):
            return marked
        case {"text": [*texts], "label": [*labels]}:
            return ChoiceList(_texts(texts), _texts(labels))
        case {"text": [*texts]}:
            return ChoiceList(_texts(texts))
        case Mapping():
            filled = {label: text for label, text in value.items() if as_text(text)}
            return ChoiceList(_texts(list(filled.values())), _texts(list(filled)))
        case [*items] if all(isinstance(item, Mapping) and "text" in item for item in items):
            labels = [item.get("label", item.get("id")) for item in items]
            return ChoiceList(_texts([item["text"] for item in items]), _texts(labels))
        case [*items]:
            return ChoiceList(_without_letters(_texts(items)))
    text = as_text(value).strip()
    if isinstance(parsed := parse_list(text), list | tuple | dict):
        return _unpack(parsed)
    return ChoiceList(_split(text))


def _split(text: str) -> tuple[str, ...]:
    pieces = re.split(r"(?:^|(?<=[\s,;|]))\(?([A-Za-z]) ?[).:]\s", text)
    if not pieces[0] and len(pieces) > 3 and LETTERS.startswith("".join(pieces[1::2]).upper()):
        return _texts([piece.strip().rstrip(",;|") for piece in pieces[2::2]])
    # A comma before a digit may be part of a number, so it separates only with a space after it.
    for separator in (r"\n+", r"\|", ";", r",(?!\d)"):
        if re.search(separator, text):
            return _without_letters(_texts(re.split(separator, text)))
    if not re.fullmatch(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+,\d+", text):  # too many to be one number
        return _texts(text.split(","))
    return _texts([text])


def _without_letters(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Drop "A) ", "B) " ..., as the prompt letters the options itself."""
    matches = [re.fullmatch(r"\(?([A-Za-z])[).:]\s*(.+)", text, re.DOTALL) for text in texts]
    if all(matches) and LETTERS.startswith("".join(match[1] for match in matches if match).upper()):
        return tuple(match[2] for match in matches if match)
    return texts


def _by_label(gold: str, options: ChoiceList) -> int | None:
    match = _LABEL.fullmatch(gold)
    mark = (match[1] if match else gold).upper()
    for labels in ([label.upper() for label in options.labels], list(LETTERS)):
        if mark in labels[: len(options.texts)]:
            return labels.index(mark)
    lettered = re.fullmatch(r"\(?([A-Z])[).:]\s*(.+)", gold, re.DOTALL)
    if lettered and _by_text(lettered[2], options) == LETTERS.index(lettered[1]):
        return LETTERS.index(lettered[1])
    return None


def _by_text(gold: str, options: ChoiceList) -> int | None:
    if gold in options.texts:
        return options.texts.index(gold)
    matches = [n for n, text in enumerate(options.texts) if text.casefold() == gold.casefold()]
    return matches[0] if len(matches) == 1 else None


def _by_position(first: int) -> Callable[[str, ChoiceList], int | None]:
    def read(gold: str, options: ChoiceList) -> int | None:
        positions = [str(n + first) for n in range(len(options.texts))]
        return positions.index(gold) if gold in positions else None

    return read


_READINGS = {
    "a label": _by_label,
    "an option's text": _by_text,
    "a position from 0": _by_position(0),
    "a position from 1": _by_position(1),
}


def gold_letters(golds: Sequence[tuple[str, ChoiceList]], place: Callable[[int], str]) -> list[str]:
    """Return each gold answer as its option's letter.

    "2" could be a position or an option's text, so look for the interpretation that fits every row.
    """
    fitting: dict[str, list[int]] = {}
    for name, read in _READINGS.items():
        if (positions := _read_all(read, golds)) is not None:
            fitting[name] = positions
            if read is _by_label and all(options.labels for _, options in golds):
                break
    if not fitting:
        return [LETTERS[_read_mixed(*gold, place(n))] for n, gold in enumerate(golds)]
    for n, readings in enumerate(zip(*fitting.values(), strict=True)):
        if len(set(readings)) > 1:
            raise _ambiguous(place(n), golds[n][0], dict(zip(fitting, readings, strict=True)))
    return [LETTERS[position] for position in next(iter(fitting.values()))]


def _read_all(
    read: Callable[[str, ChoiceList], int | None], golds: Sequence[tuple[str, ChoiceList]]
) -> list[int] | None:
    positions = []
    for gold, options in golds:
        if (position := read(gold, options)) is None:
            return None
        positions.append(position)
    return positions


def _read_mixed(gold: str, options: ChoiceList, place: str) -> int:
    """Read one row of a file that no single interpretation fits. The row must then be unambiguous."""
    readings = {name: n for name, read in _READINGS.items() if (n := read(gold, options)) is not None}
    if not readings:
        raise InputError(
            f"{place}: the answer {excerpt(gold)} is none of the {len(options.texts)} options. Give the "
            f"option's letter or its exact text, or pass {option('answer_type')} if these are not options."
        )
    if len(set(readings.values())) > 1:
        raise _ambiguous(place, gold, readings)
    return next(iter(readings.values()))


def _ambiguous(place: str, gold: str, readings: Mapping[str, int]) -> InputError:
    meanings = " or ".join(f"{LETTERS[n]} (as {name})" for name, n in readings.items())
    return InputError(
        f"{place}: the answer {excerpt(gold)} could mean {meanings}. "
        "Write the answers as letters in brackets, such as (A)."
    )
