"""How a message names an option: as a flag while a command runs, and otherwise as a Python keyword."""

from collections.abc import Iterator
from contextlib import contextmanager

_FLAGS = {"start_from": "--from", "settings": "--set"}
"""The flags that are not their keyword with hyphens."""

_in_command = False


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Name options by their flags within the block, on every thread."""
    global _in_command
    before, _in_command = _in_command, True
    try:
        yield
    finally:
        _in_command = before


def option(keyword: str, value: str | float | None = None) -> str:
    """Return `--max-cost` or `max_cost=`, and with a value `--method cot` or `method='cot'`."""
    if not _in_command:
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = _FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")
    return flag if value is None else f"{flag} {value}"


def field_option(keyword: str, field: str, value: str) -> str:
    """Return `--labels city=none` or `labels={'city': 'none'}`."""
    return f"--{keyword} {field}={value}" if _in_command else f"{keyword}={{{field!r}: {value!r}}}"


def setting(name: str, value: str) -> str:
    """Return `--set unit=tokens` or `settings={'unit': 'tokens'}`."""
    return f"--set {name}={value}" if _in_command else f"settings={{{name!r}: {value!r}}}"
