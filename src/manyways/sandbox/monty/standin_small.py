"""The parts of `calendar`, `heapq`, `operator` and `string` that models use."""

from datetime import date
from typing import Any

ascii_lowercase = "abcdefghijklmnopqrstuvwxyz"
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits = "0123456789"
punctuation = "".join(chr(code) for code in range(33, 127) if not chr(code).isalnum())
whitespace = " \t\n\r\v\f"

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)


class _Names:
    """As in `calendar`, these can be indexed and iterated, but are no list."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def __getitem__(self, index: Any) -> Any:
        return self._names[index]

    def __iter__(self) -> Any:
        return iter(self._names)


day_name = _Names([date(2024, 1, day).strftime("%A") for day in range(1, 8)])  # that year began on a Monday
day_abbr = _Names([name[:3] for name in day_name])
month_name = _Names(["", *[date(2024, month, 1).strftime("%B") for month in range(1, 13)]])
month_abbr = _Names([name[:3] for name in month_name])


def heapify(heap: list[Any]) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top)


def heappush(heap: list[Any], item: Any) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1, 0)


def heappop(heap: list[Any]) -> Any:
    least, heap[0] = heap[0], heap[-1]
    heap.pop()
    _sink(heap, 0)
    return least


def _sink(heap: list[Any], top: int) -> None:
    """Move an item down to a leaf and then back up, which leaves the list in the order that CPython does."""
    place = top
    while (child := 2 * place + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[place], heap[child] = heap[child], heap[place]
        place = child
    _rise(heap, place, top)


def _rise(heap: list[Any], place: int, top: int) -> None:
    while place > top and heap[place] < heap[parent := (place - 1) // 2]:
        heap[place], heap[parent] = heap[parent], heap[place]
        place = parent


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
