"""Arithmetic whose every step has a bounded cost: exact for rationals, else to 80 digits."""

import math
import threading
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from manyways.answers.maths.numerals import rounded, written

Value = Any
"""A `Fraction`, or one of mpmath's untyped numbers."""

_DIGITS = 80
_NOISE = Fraction(1, 10**60)
_MOST_BITS = 4_096
_LARGEST_FACTORIAL = 500
_LARGEST_ARGUMENT = 10_000

_thread = threading.local()


class UnreadableFormula(ValueError):
    """The expression is outside our notation, or too large to work out."""


def apply(operation: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    if not (isinstance(a, Fraction) and isinstance(b, Fraction)):
        a, b = _inexact(a), _inexact(b)
    return _bounded(operation(a, b))


def add(a: Value, b: Value) -> Value:
    total = apply(lambda a, b: a + b, a, b)
    return total if isinstance(total, Fraction) else _without_noise(total, abs(_inexact(a)))


def power(base: Value, exponent: Value) -> Value:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if exponent.denominator == 1:
            if abs(base) != 1 and (_bits(base) - 1) * abs(exponent) > _MOST_BITS:
                raise UnreadableFormula
            return _bounded(base**exponent)
        if base < 0 and exponent.denominator % 2 and exponent.denominator < 100:
            return (-1) ** (exponent.numerator % 2) * power(-base, exponent)  # the real root
    if abs(exponent) > _LARGEST_ARGUMENT:
        raise UnreadableFormula
    return _bounded(_without_noise(_mp().power(_inexact(base), _inexact(exponent))))


def factorial(n: Value) -> Value:
    if isinstance(n, Fraction) and n.denominator == 1 and 0 <= n <= _LARGEST_FACTORIAL:
        return _bounded(Fraction(math.factorial(int(n))))
    raise UnreadableFormula


def binomial(n: Value, k: Value) -> Value:
    if (
        not isinstance(n, Fraction)
        or not isinstance(k, Fraction)
        or k.denominator != 1
        or _bits(n) * k > _MOST_BITS
    ):
        raise UnreadableFormula
    falling = math.prod(n.numerator - step * n.denominator for step in range(int(k)))
    return Fraction(falling, n.denominator ** int(k)) / factorial(k)


def constant(name: str) -> Value:
    return +getattr(_mp(), name)


def function(name: str, argument: Value) -> Value:
    """Call mpmath's function of that name."""
    if name != "ln" and abs(argument) > _LARGEST_ARGUMENT:
        raise UnreadableFormula
    result = getattr(_mp(), name)(_inexact(argument))
    return _bounded(_without_noise(result, 0 if name == "exp" else 1))


def floor(value: Value) -> Value:
    real, imaginary = _parts(value)
    if imaginary:
        raise UnreadableFormula
    return Fraction(math.floor(_identified(real) or real))


def spelled(value: Value) -> str:
    """Format a value: a rational exactly, and anything else to 12 significant digits."""
    real, imaginary = _parts(value)
    if isinstance(value, Fraction):
        return written(real)
    real, imaginary = (_identified(part) or rounded(part) for part in (real, imaginary))
    return f"{written(real)}+{written(imaginary)}i" if imaginary else written(real)


def fingerprint(value: Value) -> str:
    """Format a value to 30 digits, so that exact and approximate forms of it compare equal."""
    return ":".join(written(rounded(part, 30)) for part in _parts(value))


def _mp() -> Any:
    """Return this thread's mpmath context. Its functions change its precision while they run."""
    if not hasattr(_thread, "context"):
        from mpmath import MPContext

        _thread.context = MPContext()
        _thread.context.dps = _DIGITS
    return _thread.context


def _inexact(value: Value) -> Value:
    return _mp().mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _bounded(value: Value) -> Value:
    if isinstance(value, Fraction):
        fits = _bits(value) <= _MOST_BITS
    else:
        fits = _mp().isfinite(value) and (not value or abs(_mp().mag(value)) <= _MOST_BITS)
    if not fits:
        raise UnreadableFormula
    return value


def _without_noise(value: Value, scale: Value = 0) -> Value:
    """Round to zero the tiny error that cancellation leaves, as in sin(pi)."""
    limit = max(abs(value), scale) * _inexact(_NOISE)
    real, imaginary = (part if abs(part) > limit else _mp().zero for part in (value.real, value.imag))
    return _mp().mpc(real, imaginary) if imaginary else real


def _parts(value: Value) -> tuple[Fraction, Fraction]:
    if isinstance(value, Fraction):
        return value, Fraction(0)
    value = _without_noise(value)
    real, imaginary = (
        int(_mp().sign(part)) * int(part.man) * Fraction(2) ** part.exp for part in (value.real, value.imag)
    )
    return real, imaginary


def _identified(value: Fraction) -> Fraction | None:
    """Return the simple fraction that an approximate value equals, as sqrt(1/9) equals 1/3, or None."""
    simple = value.limit_denominator(10**15)
    return simple if abs(simple - value) <= abs(value) * _NOISE and abs(value) < 10**25 else None
