"""Values of any other type that a signature declares, such as a datetime, a tuple or an enum."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from manyways.answers.base import BaseAnswerType
from manyways.answers.replies.markup import plain
from manyways.answers.replies.non_answers import readable_parts
from manyways.answers.types.date import DateType
from manyways.answers.types.label import LabelType
from manyways.answers.types.list import items_of
from manyways.answers.types.number import NumberType
from manyways.answers.types.text import TextType, text_key
from manyways.answers.types.yes_no import YesNoType
from manyways.core.locales import AMBIGUOUS_NUMBER, NUMERIC_DATE, decimal_mark, is_ambiguous, iso_dates
from manyways.core.task import Schema
from manyways.core.validation import validator_of

_ENDS_IN_JSON = re.compile(r"(?:^|(?<=[\s:`*]))[\[{]")
_MOST_OPENINGS = 50
_NUMERIC = re.compile("'type': '(?:number|integer)'")


class ValueType(BaseAnswerType):
    """Reads what its schema accepts. An answer is the value as JSON, or bare if it is a string."""

    def __init__(self, schema: Schema, locale: str | None = None) -> None:
        self._schema, self._locale = schema, locale
        self._validator = validator_of(schema, partial(_reader, locale=locale))
        self._prose = LabelType(list(_spellings(schema))) if "enum" in schema else TextType()

    def value(self, given: Any) -> Any:
        """Return an answer, or a JSON value, in its Python type. Raise ValueError if that rejects it."""
        is_json = isinstance(given, str) and not {"type", "enum"} & self._schema.keys()
        return self._validator.validate_python(_parsed(given) if is_json else given)

    def to_json(self, answer: str) -> str:
        return json.dumps(_json_value(self.value(answer)), ensure_ascii=False)

    def read_json(self, text: str) -> str | None:
        """Return the answer in a JSON text, in which "5" and 5 may be different values."""
        given = _parsed(text)
        return self._written(given, parsed=True) or (
            self.read_marked(given) if isinstance(given, str) else None
        )

    def read(self, text: str) -> str | None:
        return self._written(_closing_json(text)) or super().read(text)

    def read_marked(self, passage: str) -> str | None:
        return self._written(_bare(passage)) or self._written(self._prose.read_marked(passage))

    def read_unmarked(self, text: str) -> str | None:
        return self._written(self._prose.read_unmarked(text))

    def is_certain(self, text: str, answer: str) -> bool:
        value = _closing_json(readable_parts(text)[0])
        if self._written(value) == answer:
            return not self.has_local_numbers(value)
        return super().is_certain(text, answer)

    def is_exact(self, passage: str) -> bool:
        if "enum" in self._schema:
            return self._prose.is_exact(passage)
        if self.has_local_numbers(_parsed(passage) if passage.startswith(("[", "{")) else passage):
            return False
        passage = said if isinstance(said := _parsed(passage), str) else passage  # it may be in quotes
        is_json = _parsed(_bare(passage)) != _bare(passage)
        is_clear = self._schema.get("type") != "array" and not is_ambiguous(iso_dates(passage, self._locale))
        return (is_json or is_clear) and self._written(_bare(passage)) is not None

    def normalise(self, answer: str) -> str | None:
        try:
            value = self.value(answer)
        except ValueError:
            return None
        if "enum" in self._schema:
            return str(value)
        items = self._schema.get("items", {})
        if isinstance(value, list) and not _is_sequence(items):
            return _key(sorted(_key(each, "enum" in items) for each in value), verbatim=True)
        return _key(value, "enum" in items)

    def has_local_numbers(self, value: Any) -> bool:
        """Tell whether a text in the value may be a number that has to be read with a decimal comma."""
        if isinstance(value, list | dict):
            return any(map(self.has_local_numbers, value.values() if isinstance(value, dict) else value))
        is_local = isinstance(value, str) and self._locale and decimal_mark(self._locale) == ","
        return bool(is_local and AMBIGUOUS_NUMBER.search(value) and _NUMERIC.search(str(self._schema)))

    def _written(self, given: Any, *, parsed: bool = False) -> str | None:
        with suppress(ValueError, RecursionError):
            if given not in (None, ""):
                value = _json_value(self._validator.validate_python(given) if parsed else self.value(given))
                is_bare = isinstance(value, str) and ("enum" in self._schema or _parsed(value) == value)
                return value if is_bare else None if value is None else json.dumps(value, ensure_ascii=False)
        return None


def exact_number(text: str) -> float | Decimal:
    """Parse a JSON number as a float, unless that would lose some of its digits."""
    return float(text) if len(text) < 16 or repr(float(text)) == text else Decimal(text)


def _is_sequence(items: Schema) -> bool:
    """Tell whether the order of such items counts, as it does in flags, marks and the rows of a matrix."""
    is_row = items.get("type") == "array" and items.get("format") != "tuple"
    return is_row or items.get("type") == "boolean" or ("enum" in items and "enumNames" not in items)


def _reader(schema: Schema, locale: str | None) -> Callable[[Any], Any]:
    """Return the function that turns a text into the JSON value that a schema wants."""
    if "enum" in schema:
        spellings = _spellings(schema)
        return partial(_member, spellings, LabelType(list(spellings)))
    if schema.get("type") == "string" and "format" not in schema:
        return lambda value: json.dumps(value) if isinstance(value, int | float) else value
    read = _READERS.get(schema.get("format", "")) or _READERS.get(schema.get("type", ""))
    if read and schema.get("format") in ("date", "date-time"):
        return lambda value: read(_dated(value, locale)) if isinstance(value, str) else value
    return lambda value: read(value) if read and isinstance(value, str) else value


def _spellings(schema: Schema) -> dict[str, Any]:
    named = list(zip(schema.get("enumNames", ()), schema["enum"], strict=False))
    return {f"{n} = {v}": v for n, v in named} | dict(named) | {str(v): v for v in schema["enum"]}


def _member(spellings: dict[str, Any], labels: LabelType, given: Any) -> Any:
    if (label := labels.key(str(given)) if str(given) not in spellings else str(given)) is not None:
        return spellings[label]
    with suppress(ValueError):  # 2.0 is the label 2
        number = float(_number(str(given)))
        return next((value for value in spellings.values() if value == number), given)
    return given


def _number(text: str) -> Decimal:
    with suppress(ArithmeticError):
        if abs((number := Decimal(text)).adjusted()) < 400:
            return number
    try:
        exact = Fraction((NumberType().key(text) or "").partition(" ")[0])  # a unit may follow
        return Decimal(exact.numerator) / exact.denominator
    except ArithmeticError:
        raise ValueError("it is not a number") from None


def _dated(text: str, locale: str | None) -> str:
    """Return the text with its date as YYYY-MM-DD. One that has two readings is refused."""
    if NUMERIC_DATE.search(text := iso_dates(text, locale)):
        raise ValueError("it has two readings")
    return text


def _moment(text: str, *, dated: bool) -> Any:
    """Read a datetime or a time. One that is incomplete is refused."""
    with suppress(ValueError):
        if "-" in text[:5] or ":" in text[:3]:  # else 2024 would be 20:24
            return (datetime if dated else time).fromisoformat(text)
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError("its time zone is unknown")
        return offset

    try:
        first, second = (
            parser.parse(text, default=datetime(2000 + n, n, n, 0 if dated else n), tzinfos=zone)
            for n in (1, 3)
        )
    except OverflowError:
        raise ValueError("it is not a time") from None
    if (first != second) if dated else (first.hour != second.hour):
        raise ValueError("it is incomplete")
    return first if dated else first.timetz()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


_READERS: dict[str, Callable[[str], Any]] = {
    "integer": _number,
    "number": _number,
    "boolean": lambda text: YesNoType().key(text),
    "date": lambda text: DateType().key(text),
    "date-time": partial(_moment, dated=True),
    "time": partial(_moment, dated=False),
    "array": lambda text: parsed if isinstance(parsed := _parsed(text), list) else items_of(text),
    "object": _parsed,
}


def _bare(passage: str) -> str:
    return passage if _parsed(passage) != passage else plain(passage).removesuffix(".")


def _closing_json(text: str) -> Any:
    """Return the JSON array or object that a reply ends with, from within any "answer". Else None."""
    text = text.rstrip("`*. \n")
    for opening, _ in zip(_ENDS_IN_JSON.finditer(text), range(_MOST_OPENINGS), strict=False):
        if not isinstance(value := _parsed(text[opening.start() :]), str):
            return value["answer"] if isinstance(value, dict) and "answer" in value else value
    return None


def _json_value(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(map(_json_value, value), key=str)
    return to_jsonable_python(value)


def _key(value: Any, verbatim: bool = False) -> str:
    """Return the form that equal values share. `verbatim` keeps texts, since labels may differ by a sign."""
    match value:
        case str() if not verbatim:
            return json.dumps(text_key(value) or "")
        case int() | float() | Decimal() if not isinstance(value, bool):
            return f"{Decimal(str(value)).normalize():f}"
        case datetime() if value.tzinfo:
            return value.astimezone(UTC).isoformat()
        case dict():
            return f"{{{','.join(sorted(f'{_key(name)}:{_key(each)}' for name, each in value.items()))}}}"
        case list() | tuple() | set():
            keys = [_key(each, verbatim) for each in value]
            return f"[{','.join(sorted(keys) if isinstance(value, set) else keys)}]"
    return to_json(value).decode()
