"""Counts and long texts, as messages, prompts and pages show them."""


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 way" and "1,200 ways"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clip(text: str, most: int) -> str:
    """Cut a text to `most` characters, from its middle: an answer or a question comes last."""
    if len(text) <= most:
        return text
    kept = most // 2
    return f"{text[:kept]}\n[… {len(text) - 2 * kept:,} characters left out …]\n{text[-kept:]}"
