"""Turn cell values into text, spelled as the user typed them."""

import ast
import datetime
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from manyways.core.task import Grid

LIST_SEPARATOR = " | "

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_OPENS_AN_OBJECT = re.compile(r"""(?:\[\s*)?\{\s*(?:"[^"]*"|'[^']*')\s*:""")
_UNREADABLE = {
    "Image": "an image",
    "Audio": "a sound",
    "File": "a file",
    "DataFrame": "a DataFrame",
    "Series": "a Series",
}
"""By the class's name, so that no library has to be imported."""


class JsonNumber(str):
    """A number as its file spells it, so that 1.10 does not turn into 1.1."""

    __slots__ = ()


class UnreadCell(str):
    """A spreadsheet's cell that has no value. Its text is the formula, or an error such as #REF!."""

    __slots__ = ("fault",)
    fault: str
    """The error message: which cell, the cause and the fix."""


@dataclass(frozen=True, slots=True)
class FormattedNumber:
    """A spreadsheet's number with its display format, which is needed to recover a typed 007."""

    value: float
    format: str

    def __str__(self) -> str:
        if code := self._as_code():
            return code
        pattern = re.sub(r'"[^"]*"|\[[^\]]*\]|\\.', "", self.format.split(";")[0])
        unit = "%" if "%" in pattern else ""
        number = Decimal(f"{self.value * 100:.15g}" if unit else as_text(self.value))
        whole, _, fraction = format(abs(number), "f").partition(".")
        # Zeros are added as the format shows them, but no digit is rounded away.
        if digits := re.search(r"(?=\.?0)(0*)(?:\.(0+))?(?![0.]*E)", pattern):
            whole, fraction = whole.zfill(len(digits[1])), fraction.ljust(len(digits[2] or ""), "0")
        return ("-" if number < 0 else "") + whole + ("." + fraction if fraction else "") + unit

    def _as_code(self) -> str | None:
        """Return the digits in a mask such as 00000-0000, which postcodes and phone numbers have."""
        mask = self.format.replace("\\", "").replace('"', "")
        digits = as_text(self.value).zfill(mask.count("0"))
        if re.fullmatch(r"0+(?:[- ]0+)+", mask) and digits.isdecimal() and len(digits) == mask.count("0"):
            return mask.replace("0", "{}").format(*digits)
        return None


parse_json = json.JSONDecoder(
    parse_int=JsonNumber, parse_float=JsonNumber, parse_constant=lambda _: None
).decode


def parse_list(text: str) -> Any:
    """Parse a list or dict that was saved into one cell, as JSON or as Python prints it, or return None."""
    if not text.startswith(("[", "{")):
        return None
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        pass
    try:
        text = re.sub(r"\barray\((?=\[)|(?<=\])(?:,\s+dtype=[^()]{1,12})?\)(?=[,}\]])", "", text)
        # NumPy prints no commas, and Python would join the neighbouring strings.
        return ast.literal_eval(re.sub(r"""(?<=[^\\\s\[,:]['"])\s+(?=['"])""", ", ", text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def texts_in(value: Any) -> list[str]:
    """Return the value as a list of strings, parsing it if it is text, or `[]` if it is no such list."""
    items = parse_list(value) if isinstance(value, str) else value
    return items if isinstance(items, list) and all(type(item) is str for item in items) else []


def as_text(value: Any) -> str:
    """Return any value as text. A missing one gives the empty string."""
    match value:
        case str():
            return str(value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return _float_text(value)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.time(second=0, microsecond=0, tzinfo=None):
            return f"{value.hour}:{value.minute:02}"
        case bytes():
            return value.decode(errors="backslashreplace")
        case Grid() | Mapping() | list() | tuple():
            return as_json(value)
    return str(value)


def as_json(value: Any) -> str:
    """Write JSON in which numbers keep their spelling and dates are allowed."""
    match value:
        case JsonNumber():
            return str(value)
        case Grid():
            return as_json({"header": value.header, "rows": value.rows})
        case Mapping():
            return "{" + ", ".join(f"{as_json(as_text(k))}: {as_json(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(as_json, value)) + "]"
        case float() if not math.isfinite(value):
            return "null"
        case None | int() | float():
            return json.dumps(value)
    return json.dumps(as_text(value), ensure_ascii=False)


def clean_text(value: Any) -> str:
    """Return text that any model server accepts: no NULs, lone surrogates or Windows line ends."""
    text = as_text(value).replace("\0", "").replace("\r\n", "\n").strip()
    return text if text.isascii() else _HALF_CHARACTER.sub("?", text)


def is_prose(text: str) -> bool:
    """Tell whether a text is a sentence, as opposed to a name, a code or a column's title."""
    words = len(text.split(maxsplit=5))
    ends = text.rstrip().endswith(("?", ".", "!", "。", "？"))
    return words > 4 or (ends and (words > 2 or (len(text) > 8 and not text.isascii())))


def unreadable_kind(value: Any) -> str | None:
    """Describe a value that cannot be sent as text, such as "an image". Return None for any other."""
    if isinstance(value, Mapping | list | tuple):
        return next(
            filter(None, map(unreadable_kind, value.values() if isinstance(value, Mapping) else value)), None
        )
    if isinstance(value, bytes | bytearray | memoryview):
        return "bytes"
    kinds = (_UNREADABLE.get(kind.__name__) for kind in type(value).__mro__)
    return next(filter(None, kinds), None)


def excerpt(text: str) -> str:
    """Quote enough of a value for a message."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def _float_text(value: float) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    # Tables store whole numbers as floats once one value in the column is not whole.
    return format(Decimal(repr(float(value))), "f").removesuffix(".0")


def decoded(value: Any) -> Any:
    """Parse a cell that holds an object, or a list of them, as text. Return any other value unchanged."""
    if isinstance(value, str) and _OPENS_AN_OBJECT.match(value):
        return parse_list(value) or value
    return value


def flattened(value: Any) -> list[Any]:
    """Return the items of nested lists as one list, and any other value as a list of one."""
    return [item for inner in value for item in flattened(inner)] if isinstance(value, list) else [value]
