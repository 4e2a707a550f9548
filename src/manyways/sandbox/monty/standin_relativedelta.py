"""`dateutil.relativedelta`, in the subset of Python that monty runs."""

from datetime import date, datetime, timedelta
from typing import Any

import _gaps  # type: ignore[import-not-found]

_CLOCK = ("hours", "minutes", "seconds", "microseconds")
_RELATIVE = ("years", "months", "days", *_CLOCK)
_ABSOLUTE_CLOCK = ("hour", "minute", "second", "microsecond")
_ABSOLUTE = ("year", "month", "day", "weekday", *_ABSOLUTE_CLOCK)
_CARRIES = (
    ("microseconds", "seconds", 1_000_000),
    ("seconds", "minutes", 60),
    ("minutes", "hours", 60),
    ("hours", "days", 24),
    ("months", "years", 12),
)


class weekday:
    def __init__(self, day: int, n: int | None = None) -> None:
        self.weekday = day
        self.n = n

    def __call__(self, n: int) -> "weekday":
        return weekday(self.weekday, n)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, weekday) and (self.weekday, self.n) == (other.weekday, other.n)

    def __repr__(self) -> str:
        return ("MO", "TU", "WE", "TH", "FR", "SA", "SU")[self.weekday] + (f"({self.n:+d})" if self.n else "")


MO, TU, WE, TH, FR, SA, SU = [weekday(day) for day in range(7)]


class relativedelta:
    def __init__(self, dt1: Any = None, dt2: Any = None, weeks: float = 0, **fields: Any) -> None:
        for name in fields:
            if name not in _RELATIVE and name not in _ABSOLUTE:
                raise TypeError(f"relativedelta() got an unexpected keyword argument '{name}'")
        if dt1 is not None and dt2 is not None:
            fields = _between(dt1, dt2)
        self._absolute = {name: fields[name] for name in _ABSOLUTE if fields.get(name) is not None}
        amounts = {name: fields.get(name, 0) for name in _RELATIVE}
        amounts["days"] += 7 * weeks
        for name in ("years", "months"):
            if amounts[name] != int(amounts[name]):
                raise ValueError("Years and months must be whole numbers.")
            amounts[name] = int(amounts[name])
        for small, large, size in _CARRIES:
            carried = int(amounts[small] / size)
            amounts[small] -= carried * size
            amounts[large] += carried
        if isinstance(day := self._absolute.get("weekday"), int):
            self._absolute["weekday"] = (MO, TU, WE, TH, FR, SA, SU)[day]
        if not self._absolute and not any(amounts.values()):
            _gaps.note_false_object()
        self.years, self.months, self.days = amounts["years"], amounts["months"], amounts["days"]
        self.hours, self.minutes, self.seconds = amounts["hours"], amounts["minutes"], amounts["seconds"]
        self.microseconds, self.weeks = amounts["microseconds"], int(self.days / 7)

    def _amount(self, name: str) -> Any:
        """Read the attribute, which a program may have changed."""
        if self.weeks != int(self.days / 7):
            _gaps.unsupported("Changing a relativedelta's days or weeks")
        return getattr(self, name)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, timedelta):
            other = relativedelta(days=other.days, seconds=other.seconds, microseconds=other.microseconds)
        if isinstance(other, relativedelta):
            sums = {name: self._amount(name) + other._amount(name) for name in _RELATIVE}
            return relativedelta(**{**sums, **self._absolute, **other._absolute})
        if not isinstance(other, date):
            raise TypeError(f"Cannot add a relativedelta to {type(other).__name__}")
        return self._move(other)

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __sub__(self, other: "relativedelta") -> Any:
        return -other + self

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, factor: float) -> "relativedelta":
        scaled = {name: int(self._amount(name) * factor) for name in _RELATIVE}
        return relativedelta(**{**scaled, **self._absolute})

    def __rmul__(self, factor: float) -> "relativedelta":
        return self * factor

    def __neg__(self) -> "relativedelta":
        return relativedelta(**{**{name: -self._amount(name) for name in _RELATIVE}, **self._absolute})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, relativedelta):  # dateutil calls the two neither equal nor unequal
            return bool(_gaps.unsupported(f"Comparing a relativedelta with {type(other).__name__}"))
        return self._absolute == other._absolute and all(
            self._amount(n) == other._amount(n) for n in _RELATIVE
        )

    def __repr__(self) -> str:
        parts = [f"{name}={amount:+g}" for name in _RELATIVE if (amount := self._amount(name))]
        parts += [f"{name}={value}" for name, value in self._absolute.items()]
        return f"relativedelta({', '.join(parts)})"

    def _move(self, moment: Any) -> Any:
        fixed = self._absolute
        clock = {name: fixed[name] for name in _ABSOLUTE_CLOCK if name in fixed}
        if clock or any(self._amount(name) for name in _CLOCK):
            moment = _as_datetime(moment).replace(**clock)
        year = (fixed.get("year") or moment.year) + self.years
        year, month = divmod(12 * year + (fixed.get("month") or moment.month) - 1 + self.months, 12)
        day = min(fixed.get("day") or moment.day, _month_length(year, month + 1))
        moment = moment.replace(year=year, month=month + 1, day=day)
        moment += _gaps.fractional_timedelta(**{name: self._amount(name) for name in ("days", *_CLOCK)})
        if "weekday" not in fixed:
            return moment
        wanted = fixed["weekday"]
        n = wanted.n or 1
        sign = 1 if n > 0 else -1
        days = 7 * (abs(n) - 1) + sign * (wanted.weekday - moment.weekday()) % 7
        return moment + timedelta(days=sign * days)


def _between(end: Any, start: Any) -> dict[str, int]:
    end, start = _as_datetime(end), _as_datetime(start)
    months = 12 * (end.year - start.year) + end.month - start.month
    reached = _months_after(start, months)
    if start <= end < reached:
        months -= 1
    elif reached < end < start:
        months += 1
    rest = end - _months_after(start, months)
    return {"months": months, "seconds": 86_400 * rest.days + rest.seconds, "microseconds": rest.microseconds}


def _months_after(start: Any, months: int) -> Any:
    return start + relativedelta(months=months) if months else start


def _as_datetime(moment: date) -> Any:
    return moment if isinstance(moment, datetime) else datetime(moment.year, moment.month, moment.day)


def _month_length(year: int, month: int) -> int:
    return 31 if month == 12 else (date(year, month + 1, 1) - date(year, month, 1)).days
