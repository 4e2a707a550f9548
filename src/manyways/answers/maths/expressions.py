"""The value of one normalised expression, by recursive descent. Nothing is ever passed to `eval`."""

import re
from collections.abc import Callable
from fractions import Fraction
from operator import mul, truediv

from manyways.answers.maths import arithmetic
from manyways.answers.maths.arithmetic import UnreadableFormula, Value, add, apply, power
from manyways.answers.maths.numerals import decimal_value

_DEEPEST = 30
_TOKEN = re.compile(
    r"\d*\.\d*\\overline\{\d+\}|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]\d\d+|[eE]-?\d+$)?"
    r"|\\[A-Za-z]+|[A-Za-z](?:_(?:\w|\{\w+\}))?|\S"
)
_MIXED_NUMBER = re.compile(
    r"(?<![\d.^_/])(\d+)(?: ?\\frac ?(?:\{(\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))| (\d+)/(\d+))"
)
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{4}")
_CONSTANTS = {r"\pi": "pi", "e": "e", "i": "j"}
_FUNCTIONS = {
    **{rf"\{name}": name for name in ("sin", "cos", "tan", "cot", "sec", "csc")},
    **{rf"\{name}": name for name in ("sinh", "cosh", "tanh", "exp", "ln")},
    **{rf"\arc{name}": f"a{name}" for name in ("sin", "cos", "tan")},
    r"\log": "ln",
}
_GREEK = re.compile(r"\\(?:alpha|beta|gamma|delta|epsilon|theta|lambda|mu|rho|sigma|tau|phi|omega)")
_BRACKETS = {"(": ")", "{": "}", "[": "]"}
_ENDS_FACTOR = {"", "+", "-", "*", "/", ")", "}", "]", r"\rfloor", r"\rceil"}


def variables(expression: str) -> set[str]:
    return {_name(token) for token in _TOKEN.findall(expression) if _is_variable(token)}


def evaluate(expression: str, value_of: Callable[[str], Value]) -> Value:
    """Return the expression's value, or raise `UnreadableFormula` or `ZeroDivisionError`."""
    if _WORD.search(expression):
        raise UnreadableFormula
    expression = _MIXED_NUMBER.sub(lambda m: "({}+{}/{})".format(*filter(None, m.groups())), expression)
    return _ExpressionParser(_TOKEN.findall(expression), value_of).sum_until("")


def _is_variable(token: str) -> bool:
    return bool(_GREEK.fullmatch(token)) or (token[:1].isalpha() and token not in _CONSTANTS)


def _name(variable: str) -> str:
    return variable.replace("{", "").replace("}", "")


def _number(token: str) -> Fraction:
    fixed, repeats, repeating = token.rstrip("}").partition(r"\overline{")
    if repeats:
        places = len(fixed.partition(".")[2])
        return Fraction(f"0{fixed}0") + Fraction(int(repeating), (10 ** len(repeating) - 1) * 10**places)
    digits, _, exponent = token.lower().partition("e")
    return Fraction(decimal_value(digits) * power(Fraction(10), Fraction(int(exponent or 0))))


class _ExpressionParser:
    def __init__(self, tokens: list[str], value_of: Callable[[str], Value]) -> None:
        self._tokens = tokens[::-1]
        self._value_of = value_of
        self._depth = 0
        self._in_bars = False
        self._in_function = False

    def sum_until(self, closer: str) -> Value:
        value = self._product()
        while self._next in ("+", "-"):
            value = add(value, self._product())
        if self._take() != closer:
            raise UnreadableFormula
        return value

    @property
    def _next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _skip(self, token: str) -> bool:
        return self._next == token and bool(self._take())

    def _factor_follows(self) -> bool:
        return self._next not in _ENDS_FACTOR and not (self._in_bars and self._next == "|")

    def _product(self) -> Value:
        value = self._signed()
        while True:
            if self._skip("/"):
                value = apply(truediv, value, self._signed())
            elif self._skip("*") or self._factor_follows():
                value = apply(mul, value, self._signed())
            else:
                return value

    def _signed(self) -> Value:
        sign = 1
        while self._next in ("+", "-"):
            sign *= -1 if self._take() == "-" else 1
        return sign * self._power()

    def _power(self) -> Value:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UnreadableFormula
        value = self._atom()
        if self._skip("!"):
            value = arithmetic.factorial(value)
        if self._skip("^"):
            value = power(value, self._signed())
        # Elsewhere a degree sign is a unit, like any other.
        if self._skip("°") and self._in_function:
            value = apply(mul, value, arithmetic.constant("degree"))
        self._depth -= 1
        return value

    def _atom(self) -> Value:
        token = self._take()
        if token in _BRACKETS:
            return self.sum_until(_BRACKETS[token])
        if token in _CONSTANTS:
            return arithmetic.constant(_CONSTANTS[token])
        if token in _FUNCTIONS:
            return self._call(token)
        if _is_variable(token):
            return self._value_of(_name(token))
        if token.lstrip(".")[:1].isdecimal() or r"\overline{" in token:
            if self._next[:1].isdecimal():
                raise UnreadableFormula
            return _number(token)
        return self._command(token)

    def _command(self, token: str) -> Value:
        match token:
            case r"\frac":
                return apply(truediv, self._argument(), self._argument())
            case r"\binom":
                return arithmetic.binomial(self._argument(), self._argument())
            case r"\sqrt":
                degree = self.sum_until("]") if self._skip("[") else Fraction(2)
                return power(self._argument(whole=True), apply(truediv, Fraction(1), degree))
            case r"\lfloor":
                return arithmetic.floor(self.sum_until(r"\rfloor"))
            case r"\lceil":
                return -arithmetic.floor(-self.sum_until(r"\rceil"))
            case "|" if not self._in_bars:
                self._in_bars = True
                value = abs(self.sum_until("|"))
                self._in_bars = False
                return value
        raise UnreadableFormula

    def _argument(self, *, whole: bool = False) -> Value:
        r"""Return a command's argument. Unless `whole`, that is one digit of a number, as in `\frac12`."""
        if self._next.isdecimal():
            digits = self._take()
            if not whole and len(digits) > 1:
                self._tokens.append(digits[1:])
            return Fraction(int(digits if whole else digits[0]))
        if self._next in (r"\frac", r"\binom", r"\sqrt") or self._next in _FUNCTIONS:
            return self._power()  # which counts the depth
        return self._atom()

    def _call(self, token: str) -> Value:
        base = self._argument(whole=True) if token == r"\log" and self._skip("_") else None
        exponent = self._argument() if self._skip("^") else Fraction(1)
        outer, self._in_function = self._in_function, True
        bracketed = self._next in _BRACKETS
        argument = self._atom() if bracketed else self._power()
        while not bracketed and self._factor_follows() and self._next not in _FUNCTIONS:
            argument = apply(mul, argument, self._power())
        self._in_function = outer
        if exponent == -1 and token in (r"\sin", r"\cos", r"\tan"):
            return arithmetic.function(f"a{_FUNCTIONS[token]}", argument)
        value = arithmetic.function(_FUNCTIONS[token], argument)
        if base is not None:
            value = apply(truediv, value, arithmetic.function("ln", base))
        return power(value, exponent)
