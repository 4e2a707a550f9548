"""The parts of `calendar`, `heapq`, `operator` and `string` that models use, and monty's other gaps."""

import bisect
from datetime import date, timedelta
from typing import Any

ascii_lowercase = "abcdefghijklmnopqrstuvwxyz"
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits = "0123456789"
punctuation = "".join(chr(code) for code in range(33, 127) if not chr(code).isalnum())
whitespace = " \t\n\r\v\f"

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)

day_name = [date(2024, 1, day).strftime("%A") for day in range(1, 8)]  # that year began on a Monday
day_abbr = [name[:3] for name in day_name]
month_name = ["", *[date(2024, month, 1).strftime("%B") for month in range(1, 13)]]
month_abbr = [name[:3] for name in month_name]


def heapify(heap: list[Any]) -> None:
    heap.sort()  # a sorted list is a heap


def heappush(heap: list[Any], item: Any) -> None:
    bisect.insort(heap, item)


def heappop(heap: list[Any]) -> Any:
    return heap.pop(0)


def nlargest(n: int, items: Any, key: Any = None) -> list[Any]:
    return sorted(items, key=key, reverse=True)[: max(n, 0)]


def nsmallest(n: int, items: Any, key: Any = None) -> list[Any]:
    return sorted(items, key=key)[: max(n, 0)]


def add(a: Any, b: Any) -> Any:
    return a + b


def sub(a: Any, b: Any) -> Any:
    return a - b


def mul(a: Any, b: Any) -> Any:
    return a * b


def truediv(a: Any, b: Any) -> Any:
    return a / b


def itemgetter(*keys: Any) -> Any:
    return lambda row: row[keys[0]] if len(keys) == 1 else tuple([row[key] for key in keys])


def fractional_timedelta(
    days: float = 0,
    seconds: float = 0,
    microseconds: float = 0,
    milliseconds: float = 0,
    minutes: float = 0,
    hours: float = 0,
    weeks: float = 0,
) -> timedelta:
    """Build a `timedelta` from any numbers, since monty's own takes only whole ones."""
    seconds += 60 * (minutes + 60 * (hours + 24 * (days + 7 * weeks)))
    seconds, microseconds = divmod(round(1_000_000 * seconds + 1000 * milliseconds + microseconds), 1_000_000)
    return timedelta(seconds=seconds, microseconds=microseconds)


def isleap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def leapdays(y1: int, y2: int) -> int:
    return sum(map(isleap, range(y1, y2))) - sum(map(isleap, range(y2, y1)))


def weekday(year: int, month: int, day: int) -> int:
    return date(year, month, day).weekday()


def monthrange(year: int, month: int) -> tuple[int, int]:
    length = 31 if month == 12 else (date(year, month + 1, 1) - date(year, month, 1)).days
    return weekday(year, month, 1), length


def monthcalendar(year: int, month: int) -> list[list[int]]:
    first, length = monthrange(year, month)
    days = [0] * first + list(range(1, length + 1)) + [0] * (-(first + length) % 7)
    return [days[start : start + 7] for start in range(0, len(days), 7)]
