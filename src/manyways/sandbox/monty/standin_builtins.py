"""Exact stand-ins for the built-ins in which monty differs from CPython, and the checks that `guards` adds.

This runs inside monty, as `_gaps`. Its `map` and `itertools` are lazy, so lazy stand-ins are built on them.
"""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from datetime import timedelta
from decimal import Decimal
from typing import Any, NoReturn

# Any other error may be a gap in monty, where CPython would have raised nothing.
_SHARED_ERRORS = (AssertionError, IndexError, KeyError, StopIteration, ValueError, ZeroDivisionError)
_GAP_MESSAGE = r"[^\x00-\x7f]|pow\(|[Ff]ormat|support|implement|[Uu]nknown"
_MICROSECONDS = (1, 1000, 1_000_000, 60_000_000, 3_600_000_000, 86_400_000_000, 604_800_000_000)
_ENDED = ["ended"]

tests_truth = [False]
"""Whether the program tests any value for truth, apart from the results of comparisons."""


def unsupported(what: str) -> NoReturn:
    raise NotImplementedError(f"{what} needs the full Python of the bubblewrap sandbox.")


def refusing(name: str) -> Any:
    return lambda *_, **__: unsupported(f"{name}()")


def caught(error: BaseException) -> None:
    """Let a handler run only for an error that CPython raises too."""
    if not isinstance(error, _SHARED_ERRORS) or (
        isinstance(error, ValueError) and re.search(_GAP_MESSAGE, str(error))
    ):
        unsupported(f"Catching {type(error).__name__} ({error})")


def note_false_object() -> None:
    """Stop if the program might test this object, which is false in CPython but true in monty."""
    if tests_truth[0]:
        unsupported("Testing a zero Fraction or relativedelta")


def ordered(value: Any) -> Any:
    """Return a value whose order matters, or stop if it is a set that CPython would order by its hashes.

    The hashes of strings change in every run, so CPython could give a set of strings in any order.
    """
    if isinstance(value, (set, frozenset)) and len(value) > 1 and "'" not in repr(next(iter(value))):
        unsupported("The order of a set")
    return value


def all_ordered(value: Any) -> Any:
    """Do as `ordered` does, also for the sets nested in the value."""
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        for item in value.items() if isinstance(value, dict) else ordered(value):
            all_ordered(item)
    return value


def native(value: Any) -> Any:
    """Return a value to format or to look up in a range, or stop if monty gets that wrong for its type."""
    if not isinstance(value, (int, float, str, Decimal)):
        unsupported(f"This use of a {type(value).__name__}")
    return value


def arithmetic(source: Any) -> Any:
    """Return the text to `eval`, or stop unless it is plain arithmetic, which needs no guards."""
    if not re.fullmatch(r"(?:[-+*/%<>=!().\s0-9]|True|False|and|or|not)*", source):
        unsupported("eval() of more than arithmetic")
    return source


def set_recursion_limit(limit: int) -> None:
    """Ignore a raised limit, as monty's own is then hit first. A lowered one could stop only CPython."""
    if not isinstance(limit, int) or limit < 1000:
        unsupported("Lowering the recursion limit")


def generate(step: Any, items: Any) -> Any:
    """Run one loop of a generator lazily. `step(item)` is `[values]`, or `[]` if the item is filtered out."""

    def checked(item: Any) -> Any:
        try:
            values = step(item)
        except Exception as error:  # it would end a generator, where `map` goes on or stops in silence
            unsupported(f"A generator that raises {type(error).__name__} ({error})")
        return values[0] if values else ()

    return itertools.chain.from_iterable(map(checked, items))


def iterator(items: Any) -> Any:
    """Call the built-in `iter`, whose name the program may have reassigned."""
    return iter(items)


def lazy_enumerate(iterable: Any, start: int = 0) -> Any:
    return map(lambda item, place: (place, item), iterable, itertools.count(start))


def lazy_zip(*iterables: Any, strict: bool = False) -> Any:
    def whole(items: Any) -> Any:
        if [item for item in items if item is _ENDED]:
            unsupported("A strict zip() of unequal lengths")
        return items

    if strict:
        return map(whole, itertools.zip_longest(*iterables, fillvalue=_ENDED))
    return map(lambda *items: items, *iterables) if iterables else iter(())


def lazy_reversed(items: Any) -> Any:
    size = len(items)
    if not isinstance(items, list):
        return iter(reversed(items))
    places = itertools.takewhile(lambda place: place < len(items), range(size - 1, -1, -1))
    return map(lambda place: items[place], places)  # noqa: C417


def plain_sum(items: Any, start: Any = 0) -> Any:
    """Add from left to right, as CPython did before 3.12. Later versions, and monty, correct for rounding."""
    return functools.reduce(lambda total, item: total + item, items, sum((), start))


def delete(owner: Any, key: Any) -> None:
    if isinstance(owner, Counter):
        owner.pop(key, None)
    elif isinstance(owner, (list, dict, defaultdict)):
        owner.pop(key)
    else:
        unsupported(f"del on a {type(owner).__name__}")


def strptime(owner: Any, text: str, layout: str) -> Any:
    """Parse a date only if `strftime` gives the same text back. Monty parses other texts differently."""
    try:
        moment = owner.strptime(text, layout)
    except ValueError:
        unsupported(f"strptime() of {text!r} as {layout!r}")
    spellings = [re.sub(r"\b0([0-9])\b", r"\1", each.lower()) for each in (text, moment.strftime(layout))]
    if spellings[0] != spellings[1] or moment.year < 1000:
        unsupported(f"strptime() of {text!r} as {layout!r}")
    return moment


def fractional_timedelta(
    days: float = 0,
    seconds: float = 0,
    microseconds: float = 0,
    milliseconds: float = 0,
    minutes: float = 0,
    hours: float = 0,
    weeks: float = 0,
) -> timedelta:
    """Build a `timedelta` from floats too, rounded as CPython rounds them. Monty's takes whole numbers."""
    total, rest = 0, 0.0
    amounts = (microseconds, milliseconds, seconds, minutes, hours, days, weeks)
    for amount, unit in zip(amounts, _MICROSECONDS, strict=True):
        if not isinstance(amount, (int, float)):
            raise TypeError(f"unsupported type for timedelta: {type(amount).__name__}")
        fraction, whole = math.modf((amount - int(amount)) * unit)
        total += int(amount) * unit + int(whole)
        rest += fraction
    odd = total % 2
    seconds, microseconds = divmod(total + round(rest + odd) - odd, 1_000_000)
    return timedelta(seconds=seconds, microseconds=microseconds)
