"""Counts and long texts, as messages, prompts and pages show them."""

import re

# Control characters but tab and newline, overrides of the text's direction, and halves of a surrogate pair.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 way" and "1,200 ways"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clip(text: str, most: int) -> str:
    """Cut a text to `most` characters, from its middle: an answer or a question comes last."""
    if len(text) <= most:
        return text
    kept = most // 2
    return f"{text[:kept]}\n[… {len(text) - 2 * kept:,} characters left out …]\n{text[-kept:]}"


def visible(text: str) -> str:
    r"""Write control characters as Python does (`\x1b`), so that a cell or reply cannot drive a terminal."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
