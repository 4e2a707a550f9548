"""A number with its noun."""


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 way" and "1,200 ways"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
