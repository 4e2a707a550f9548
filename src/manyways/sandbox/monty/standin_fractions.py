"""`fractions`, in the subset of Python that monty runs. There, `<` on a Fraction is an error."""

import math
import re
from typing import Any

import _gaps  # type: ignore[import-not-found]


class Fraction:
    def __init__(self, numerator: Any = 0, denominator: Any = None) -> None:
        if denominator is not None and not all(
            isinstance(n, (int, Fraction)) for n in (numerator, denominator)
        ):
            raise TypeError("both arguments should be Rational instances")
        (a, b), (c, d) = _ratio(numerator), _ratio(1 if denominator is None else denominator)
        if a == 0:
            _gaps.note_false_object()
        if c == 0:
            raise ZeroDivisionError("Fraction with a denominator of zero")
        common = math.gcd(a * d, b * c) * (1 if c > 0 else -1)
        self.numerator: int = a * d // common
        self.denominator: int = b * c // common

    def limit_denominator(self, max_denominator: int = 1_000_000) -> Any:
        """Return the nearest fraction with no larger denominator, found by continued fractions."""
        if self.denominator <= max_denominator:
            return self
        before, best = (0, 1), (1, 0)
        top, bottom = self.numerator, self.denominator
        while before[1] + top // bottom * best[1] <= max_denominator:
            term = top // bottom
            before, best = best, (before[0] + term * best[0], before[1] + term * best[1])
            top, bottom = bottom, top % bottom
        steps = (max_denominator - before[1]) // best[1]
        between = (before[0] + steps * best[0], before[1] + steps * best[1])
        if 2 * bottom * between[1] <= self.denominator:
            return Fraction(best[0], best[1])
        return Fraction(between[0], between[1])

    def __add__(self, other: Any) -> Any:
        if isinstance(other, float):
            return float(self) + other
        top, bottom = _ratio(_rational(other))
        return Fraction(self.numerator * bottom + top * self.denominator, self.denominator * bottom)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, float):
            return float(self) * other
        top, bottom = _ratio(_rational(other))
        return Fraction(self.numerator * top, self.denominator * bottom)

    def __truediv__(self, other: Any) -> Any:
        return float(self) / other if isinstance(other, float) else Fraction(self, _rational(other))

    def __rtruediv__(self, other: Any) -> Any:
        return other / float(self) if isinstance(other, float) else Fraction(other, self)

    def __pow__(self, power: Any) -> Any:
        if isinstance(power, float) or _ratio(_rational(power))[1] != 1:
            return float(self) ** float(power)
        power = int(power)
        raised = Fraction(self.numerator ** abs(power), self.denominator ** abs(power))
        return raised if power >= 0 else 1 / raised

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __rmul__(self, other: Any) -> Any:
        return self * other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __floordiv__(self, other: Any) -> Any:
        return float(self) // other if isinstance(other, float) else math.floor(self / other)

    def __mod__(self, other: Any) -> Any:
        return float(self) % other if isinstance(other, float) else self - self // other * other

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return -self if self.numerator < 0 else self

    def __floor__(self) -> int:
        return self.numerator // self.denominator

    def __ceil__(self) -> int:
        return -(-self.numerator // self.denominator)

    def __int__(self) -> int:
        return math.ceil(self) if self.numerator < 0 else math.floor(self)

    def __float__(self) -> float:
        return self.numerator / self.denominator

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            whole, rest = divmod(self.numerator, self.denominator)
            return whole + (2 * rest + whole % 2 > self.denominator)  # a half goes to the even side
        return Fraction(round(self * Fraction(10) ** digits)) / Fraction(10) ** digits

    def __eq__(self, other: object) -> bool:
        is_number = isinstance(other, (int, float, Fraction)) or type(other).__name__.endswith("Decimal")
        return is_number and _ratio(other) == (self.numerator, self.denominator)

    def __hash__(self) -> int:
        return hash(self.numerator if self.denominator == 1 else float(self))

    def __str__(self) -> str:
        return str(self.numerator) if self.denominator == 1 else f"{self.numerator}/{self.denominator}"

    def __repr__(self) -> str:
        return f"Fraction({self.numerator}, {self.denominator})"


def _rational(value: Any) -> Any:
    if not isinstance(value, (int, Fraction)):
        raise TypeError(f"unsupported operand types: Fraction and {type(value).__name__}")
    return value


def _ratio(value: Any) -> tuple[int, int]:
    if isinstance(value, Fraction):
        return value.numerator, value.denominator
    if isinstance(value, int):
        return value, 1
    if isinstance(value, str):
        if not re.fullmatch(r"[-+]?(?:[0-9]+/[0-9]+|[0-9]*\.?[0-9]+)", value.strip()):
            _gaps.unsupported(f"Fraction({value!r})")
        top, _, bottom = value.strip().partition("/")
        whole, _, decimals = top.partition(".")
        return int(whole + decimals), 10 ** len(decimals) * int(bottom or 1)
    numerator, denominator = value.as_integer_ratio()
    return numerator, denominator
