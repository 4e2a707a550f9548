"""The canonical key of a mathematical answer: its structure, with a value in place of each expression.

An expression with variables stands for its values at fixed points. Symbolic simplification has no bound on
its time and no canonical result, so it could not give keys.
"""

import hashlib
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from operator import truediv

from manyways.answers.maths.arithmetic import UnreadableFormula, Value, add, apply, fingerprint, spelled
from manyways.answers.maths.expressions import evaluate, variables
from manyways.answers.maths.latex import normalised

LONGEST_FORMULA = 300
_DEEPEST = 6
_RANGES = ((0, 1), (2, 9), (-9, -1), (-3, 3))
"""Variables are evaluated at one point in each range. The negative ranges distinguish |x| from x."""

_MATRIX = re.compile(r"[(\[]?\\begin\{(?:[pb]?matrix|array)\}(?:\{[lcr]+\})?(.*)\\end\{[a-z]+\}[)\]]?")
_SPLITTER = re.compile(r"\\(?:begin|end|cup|in)(?![a-z])|\\\\|[()\[\]{},;&=<>≤≥≈≠]")
_NAMED = re.compile(r"(?:[A-Za-z]{1,3}|\\[a-z]+)(?:_\w|_\{\w+\})?(?:\([a-z]\))?|\([a-z](?:, ?[a-z])+\)")
# What is asked for, such as an angle, a segment, a probability or "Area", in notation that has no value.
_DESCRIBED = re.compile(
    r"m? ?(?:\\(?:measured)?angle|∠|\\triangle) ?\w{1,3}|\\(?:overline|widehat|hat|bar|vec) ?\{?\w{1,3}\}?"
    r"|[A-Za-z]{4,20}(?: [A-Za-z]{1,20}){0,4}|[|\[][A-Z]{2,5}[|\]]|[A-Z]_\{[^{}=]{1,30}\}"
    r"|(?:[fghFPE]|\\det)\((?:-?[\d.]{1,9}|[A-Z][^()]{0,20})\)|\\lim.*"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_INFINITIES = {r"\infty": "inf", r"+\infty": "inf", r"-\infty": "-inf"}


def formula_key(answer: str) -> str | None:
    """Return the formula's key, or None if it is outside our notation, undefined, or too large."""
    try:
        return _key(normalised(answer), depth=0) if len(answer) <= LONGEST_FORMULA else None
    except (ValueError, ArithmeticError):
        return None


def _key(text: str, depth: int) -> str:
    if depth > _DEEPEST:
        raise UnreadableFormula
    key = partial(_key, depth=depth + 1)
    text = text.strip()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    items = _split(text, ";")[0] if text.count("=") > 3 and ";" in text else _split(text, ",", ";")[0]
    if len(items) > 1 or r"\pm" in text:
        return _collection(items, key)
    if len(pieces := _split(text, r"\cup")[0]) > 1 and r"\in " not in text:
        return " U ".join(sorted(map(key, pieces)))
    sides, relations = _split(text, "=", "≈", "<", ">", "≤", "≥", "≠", r"\in")
    if relations:
        return _relation(sides, relations, key)
    return _bracketed(text, key) or _INFINITIES.get(text.replace(" ", "")) or _expression(text)


def _split(text: str, *separators: str) -> tuple[list[str], list[str]]:
    """Return the parts between the separators that stand outside all brackets, and those separators."""
    parts, found, depth, start = [], [], 0, 0
    for mark in _SPLITTER.finditer(text):
        depth += (mark[0] in ("(", "[", "{", r"\begin")) - (mark[0] in (")", "]", "}", r"\end"))
        if depth < 0:
            return [text], []
        if depth == 0 and mark[0] in separators:
            parts.append(text[start : mark.start()].strip())
            found.append(mark[0])
            start = mark.end()
    return [*parts, text[start:].strip()], found


def _collection(items: list[str], key: Callable[[str], str]) -> str:
    """Return the key of solutions in any order. Values of different variables are a tuple, by name."""
    if len(items) == 1 and items[0].startswith(r"\{") and items[0].endswith(r"\}"):
        items, _ = _split(items[0][2:-2], ",")
    names = {item.partition("=")[0].strip().partition("_")[0] for item in items if "=" in item}
    if len(names) == len(items) > 1 and not any(r"\pm" in item for item in items):
        return "(" + ",".join(map(key, sorted(items))) + ")"
    keys = set()
    for item in items:
        name = item.partition("=")[0].strip() + "=" if len(names) > 1 else ""
        signs = {item.replace(r"\pm", a).replace(r"\mp", b) for a, b in ("+-", "-+")}
        keys |= {name + key(signed) for signed in signs}
    if len(keys) > 1 and all(re.fullmatch(r"[(\[].*inf.*[)\]]", each) for each in keys):
        return " U ".join(sorted(keys))  # x < 1 or x > 2
    return keys.pop() if len(keys) == 1 else "{" + ",".join(sorted(keys)) + "}"


def _bracketed(text: str, key: Callable[[str], str]) -> str | None:
    """Return the key of a set, a tuple, an interval or a matrix. A vector is a tuple."""
    if matrix := _MATRIX.fullmatch(text):
        rows = [_split(row, "&")[0] for row in _split(matrix[1], "\\\\")[0] if row]
        if len(rows) == 1 or all(len(row) == 1 for row in rows):
            return "(" + ",".join(key(cell) for row in rows for cell in row) + ")"
        return "[" + ",".join("[" + ",".join(map(key, row)) + "]" for row in rows) + "]"
    if text.replace(" ", "") == r"\{\}":
        return "{}"
    if text.startswith(r"\{") and text.endswith(r"\}"):
        return _collection([text], key)
    items, commas = _split(text[1:-1], ",", ";")
    if commas and text[0] + text[-1] == "{}":
        return _collection(items, key)
    if commas and text[0] in "([" and text[-1] in ")]":
        return text[0] + ",".join(map(key, items)) + text[-1]
    return None


def _relation(sides: list[str], relations: list[str], key: Callable[[str], str]) -> str:
    if relations == ["≠"] and _NAMED.fullmatch(sides[0]):
        return key(rf"(-\infty,{sides[1]})\cup({sides[1]},\infty)")
    if set(relations) <= {"=", "≈", r"\in"}:
        sides = ["", *sides[1:]] if _DESCRIBED.fullmatch(sides[0]) else sides
        if relations[-1] == "≈" and sides[-2] and not _NAMED.fullmatch(sides[-2]):
            return key(sides[-2])
        if len(sides) > 2 or not sides[0] or (_NAMED.fullmatch(sides[0]) and not _is_in(sides[0], sides[1])):
            return key(sides[-1])
        return _equation(*sides) if variables(" ".join(sides)) else key(sides[-1])
    if set(relations) <= {">", "≥"}:
        sides, relations = sides[::-1], ["<" if relation == ">" else "≤" for relation in reversed(relations)]
    if not set(relations) <= {"<", "≤"}:
        raise UnreadableFormula
    return _inequality(sides, relations, key)


def _is_in(name: str, expression: str) -> bool:
    """Return whether `name = expression` is an equation, and not just a value that is given a name."""
    return name in variables(expression) or (name == "x" and "y" in variables(expression))


def _inequality(sides: list[str], relations: list[str], key: Callable[[str], str]) -> str:
    """Return the key of an inequality. A range of one variable is its interval."""
    if len(sides) == 2 and any(side[:1] == "-" and _NAMED.fullmatch(side[1:]) for side in sides):
        sides = [
            side[1:] if _NAMED.fullmatch(side[1:]) and side[0] == "-" else f"-({side})" for side in sides
        ]
        sides.reverse()
    if len(sides) == 2 and _NAMED.fullmatch(sides[0]) and not variables(sides[1]):
        sides, relations = [r"-\infty", *sides], ["<", *relations]
    elif len(sides) == 2 and _NAMED.fullmatch(sides[1]) and not variables(sides[0]):
        sides, relations = [*sides, r"\infty"], [*relations, "<"]
    if len(sides) == 3 and _NAMED.fullmatch(sides[1]):
        opening, closing = "(" if relations[0] == "<" else "[", ")" if relations[1] == "<" else "]"
        return f"{opening}{key(sides[0])},{key(sides[2])}{closing}"
    return "".join(key(side) + relation for side, relation in zip(sides, [*relations, ""], strict=True))


def _equation(left: str, right: str) -> str:
    """Return the key of an equation: that of y if it can be solved for y, else one that ignores scaling."""
    difference = f"({left})-({right})"
    solved = [_solved_for_y(difference, point) for point in range(len(_RANGES))]
    if None not in solved:
        return _function(solved)
    values = _values(difference)
    scale = next(filter(None, values), Fraction(1))
    return "0=" + _function([apply(truediv, value, scale) for value in values])


def _solved_for_y(difference: str, point: int) -> Value | None:
    """Return the y at which the difference vanishes, if it is linear in y."""
    at = [evaluate(difference, partial(_coordinate, point=point, y=Fraction(y))) for y in (1, 2, 3)]
    slope = add(at[1], -at[0])
    if not slope or add(add(at[2], -at[1]), -slope):
        return None
    return add(Fraction(1), -apply(truediv, at[0], slope))


def _expression(text: str) -> str:
    return (
        _function(_values(text))
        if variables(text)
        else spelled(evaluate(text, partial(_coordinate, point=0)))
    )


def _values(expression: str) -> list[Value]:
    return [evaluate(expression, partial(_coordinate, point=point)) for point in range(len(_RANGES))]


def _function(values: list[Value]) -> str:
    prints = [fingerprint(value) for value in values]
    if len(set(prints)) == 1:
        return spelled(values[0])
    return "f" + hashlib.sha256(" ".join(prints).encode()).hexdigest()[:24]


def _coordinate(variable: str, *, point: int, y: Fraction | None = None) -> Fraction:
    """Return a variable's value at a test point. It is a hash of both, so every process gets the same."""
    if variable == "y" and y is not None:
        return y
    low, high = _RANGES[point]
    digest = hashlib.sha256(f"{variable} {point}".encode()).digest()
    return low + (high - low) * Fraction(int.from_bytes(digest[:4]) % 1_000_002 + 1, 1_000_003)
