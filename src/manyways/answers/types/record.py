"""The answer type `record`: several named fields, each of which is read, keyed and graded by its own type."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from statistics import fmean
from typing import Any

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.replies import non_answers
from manyways.answers.replies.json_values import json_objects, value_at
from manyways.answers.replies.markup import BULLET, lines
from manyways.answers.spelling import Spellings, label_key, letters, without_accents
from manyways.answers.types.list import items_of
from manyways.answers.types.text import TextType
from manyways.core.task import AnswerField

NULL = "null"
"""The answer that an optional field is empty. Unlike a missing answer, it votes and can be right."""

_NO_VALUE = re.compile(
    r"|null|none|nil|nan|n/?a|-|—|\[ ?\]|not (?:specified|mentioned|provided|stated|given"
    r"|available|applicable|found|present)",
    re.I,
)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,300})(?:\.\d+)?")
_CURLY_QUOTE = re.compile(r"(?<=[{\[,:\s])“(?=[^“”\n]{0,200}”[:,}\]])|”(?=[:,}\]])")
_COMMENT = re.compile(r"(?<=[\s,])(?://|/\*|# )[^\"\n]*+$", re.M)
_LONGEST_VALUE = 3_000


class FieldType(BaseAnswerType):
    """One field of a record: the type of its values, plus null if the field is optional or a list."""

    def __init__(self, field: AnswerField, values: BaseAnswerType) -> None:
        self.field = field
        self._values = values

    def read_marked(self, passage: str) -> str | None:
        if self._is_null(passage):
            return NULL
        # A field's text is all answer, where a line of prose may go on to explain.
        as_given = self.field.answer_type in ("text", "list", "record") and not self.field.labels
        answer = passage if as_given else self._values.read_marked(passage)
        return answer if self._values.key(answer) and not self._values.is_placeholder(passage) else None

    def read_unmarked(self, text: str) -> str | None:
        return NULL if self._is_null(text) else self._values.read_unmarked(text)

    def normalise(self, answer: str) -> str | None:
        return NULL if self._is_null(answer) else self._values.key(answer)

    def read_refusal(self, passage: str) -> str | None:
        return self._values.read_refusal(passage)

    def matches(self, a: str | None, b: str | None) -> bool:
        keys = self.key(a), self.key(b)
        return keys[0] == keys[1] if NULL in keys else self._values.matches(a, b)

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        return self._values.comparable(a, b)

    def parts(self, answer: str) -> list[str]:
        return [] if self._is_null(answer) else self._values.parts(answer)

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        return (
            super().spellings(text, NULL) if self._is_null(answer) else self._values.spellings(text, answer)
        )

    def to_json(self, answer: str) -> str:
        """Return the answer as a JSON value of the field's own kind."""
        kind, key = self.field.answer_type, self.key(answer)
        if self._is_null(answer):
            return NULL if self.field.optional else "[]"
        if kind == "list":
            numeric = self.field.output_type in ("list[int]", "list[float]")
            return "[" + ", ".join(_scalar(item, numeric=numeric) for item in items_of(answer)) + "]"
        if kind == "yes_no" and not self.field.labels:
            return json.dumps(key == "yes")
        return _scalar((key or answer) if kind in ("number", "date") else answer, numeric=kind == "number")

    def _is_null(self, text: str) -> bool:
        if not (self.field.optional or self.field.answer_type == "list"):
            return False
        if text != NULL and self.field.labels and self._values.key(text):
            return False  # "none" may be a label
        said = text.strip(" .*`()")
        is_unknown = said.lower() == "unknown" and self.field.answer_type != "text"
        return is_unknown or _NO_VALUE.fullmatch(said) is not None


class RecordType(BaseAnswerType):
    """Reads JSON, whole or broken, or lines of `field: value`. An answer is the text of a JSON object.

    With no fields known, those of the JSON object itself are compared as text.
    """

    def __init__(self, fields: Mapping[str, FieldType]) -> None:
        self.fields = fields
        self._split = lru_cache(maxsize=512)(self._read_fields)  # one gold record grades many answers
        # A nested field may be written without its path, if no other ends alike.
        leaves = [label_key(name.rpartition(".")[2]) for name in fields]
        self._names = {
            leaf: name for leaf, name in zip(leaves, fields, strict=True) if leaves.count(leaf) == 1
        }
        self._names |= {name: name for name in fields}
        self._spellings = Spellings(reversed(self._names))
        keys = {
            key
            for name in self._names
            for key in (label_key(name), letters(name), without_accents(letters(name)))
        }
        names = "|".join("[ _.-]?".join(map(re.escape, key)) for key in sorted(keys) if key)
        self._marker = re.compile(
            rf"""(?:(?:^[ \t]{{0,9}}(?:[-*•#|]{{1,3}} |\d\d?[.)] )?|(?<=[{{(,;|:]) ?)\*{{0,2}}"""
            r"""|(?P<quote>["'`]))"""
            rf"""(?P<name>{names})(?:["'`*]{{0,2}} ?[:=](?:\*\*)?|\*{{0,2}} {{1,30}}\|)"""
            rf"|(?:<|\[\[ ## )(?P<tag>{names})(?:>| ## \]\])",
            re.I | re.M,
        )

    def split(self, answer: str | None) -> dict[str, str | None]:
        """Return each field's answer: None where there is none, and `NULL` where that is the answer."""
        return dict(self._split(answer or ""))

    def join(self, answers: Mapping[str, str | None]) -> str | None:
        """Return the record of these fields' answers, without those that have none."""
        members = [
            f"{_scalar(name)}: {field.to_json(answer)}"
            for name, field in self._fields(answers).items()
            if (answer := answers.get(name)) is not None
        ]
        return "{" + ", ".join(members) + "}" if members else None

    def grades(
        self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy"
    ) -> dict[str, float]:
        """Return each field's grade against the accepted record that suits best.

        A field that the gold record has no answer for is not graded.
        """
        given = self.split(answer)
        graded = (
            {
                name: field.grade(given.get(name), [right], metric)
                for name, field in self._fields(gold).items()
                if (right := gold[name]) is not None
            }
            for gold in map(self.split, accepted)
        )
        return max(filter(None, graded), key=lambda grades: fmean(grades.values()), default={})

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        """Return the mean of the fields' grades."""
        return fmean(self.grades(answer, accepted, metric).values() or [0.0])

    def extract(self, reply: str | None) -> str | None:
        parts = non_answers.readable_parts("" if reply is None else str(reply), verbatim=True)
        return next(filter(None, map(self.read_marked, parts)), None)

    def read_marked(self, passage: str) -> str | None:
        return self.join(self.split(passage))

    def read_unmarked(self, text: str) -> str | None:
        return self.read_marked(text)

    def read_refusal(self, passage: str) -> str | None:
        return self.read_marked(passage)  # a field may well quote a refusal

    def normalise(self, answer: str) -> str | None:
        answers = self.split(answer)
        keys = {
            name: key for name, field in self._fields(answers).items() if (key := field.key(answers[name]))
        }
        return json.dumps(keys, sort_keys=True) if keys else None

    def span(self, reply: str, answer: str) -> Span | None:
        """Return None: only a record's `fields` have positions in a reply."""
        return None

    def _read_fields(self, text: str) -> dict[str, str | None]:
        values = self._values(text)
        answers: dict[str, str | None] = {}
        for name, field in self._fields(values).items():
            # A record that leaves out an optional field says that it has no value.
            value = values.get(name, "" if values and field.field.optional else None)
            answers[name] = None if value is None else field.read_marked(value)
        return answers

    def _field_named(self, written: str) -> str | None:
        return self._names.get(self._spellings.nearest(written) or "")

    def _fields(self, names: Mapping[str, object]) -> Mapping[str, FieldType]:
        return self.fields or {
            name: FieldType(AnswerField(name, optional=True), TextType()) for name in names
        }

    def _values(self, text: str) -> dict[str, str]:
        """Return the text of each field: from the last JSON object, unless they are given again later."""
        found: dict[str, str] = {}
        rest = 0
        for parsed, end in json_objects(text):
            if values := self._members(parsed):
                found, rest = values, end
        later = self._scanned(text[rest:]) if self.fields else {}
        return later if len(later) >= len(found) else found

    def _members(self, parsed: dict[str, Any]) -> dict[str, str]:
        """Return the fields in a JSON object, at whatever depth. The outermost of a name wins."""
        if not self.fields:
            return {name: _as_text(value) for name, value in parsed.items()}
        found: dict[str, str] = {}
        objects = [("", parsed)]
        for path, members in objects:
            for written, value in members.items():
                if name := self._field_named(path + written) or self._field_named(written):
                    found.setdefault(name, _as_text(value))
                elif isinstance(value, dict):
                    objects.append((f"{path}{written}."[-100:], value))
        return found

    def _scanned(self, text: str) -> dict[str, str]:
        """Return the last value after each field's name. If any names are quoted, only those count."""
        text = _CURLY_QUOTE.sub('"', text)
        markers = list(self._marker.finditer(text))
        markers = [marker for marker in markers if marker["quote"]] or markers
        ends = [marker.start() for marker in markers[1:]] + [len(text)]
        last = {
            self._field_named(marker["name"] or marker["tag"]): (marker, end)
            for marker, end in zip(markers, ends, strict=False)
        }
        values = {name: _value_after(marker, end) for name, (marker, end) in last.items()}
        return {name: value for name, value in values.items() if name and value is not None}


def _value_after(marker: re.Match[str], end: int) -> str | None:
    """Return the value between a field's name and the next name. None if the reply breaks off within it."""
    text = marker.string[marker.end() : end][:_LONGEST_VALUE].partition("</")[0]
    text = _COMMENT.sub("", text).rstrip() if marker["quote"] else text
    opening = text.lstrip()[:1]
    closing = {'"': '"', "'": "'", "[": "]", "{": "}"}.get(opening)
    if closing and closing not in text.lstrip()[1:] and end == len(marker.string):
        return None
    if opening == "{":
        return text[: text.find("}") + 1].strip()
    if closing and (marker["quote"] or opening == "[" or text.strip(" \n,;)}").endswith(closing)):
        return value_at(text.rstrip(" \n,;)") if opening != "[" else text) or ""
    block = lines(text)
    if not text.partition("\n")[0].strip() and not marker["tag"] and not marker["quote"]:
        items = [BULLET.sub("", line, count=1) for line in takewhile(BULLET.match, block)]
        return json.dumps(items, ensure_ascii=False) if len(items) > 1 else "".join(items or block[:1])
    value = (value_at(text) or "") if marker["quote"] else "".join(block[:1])
    return value.strip(" ,;|*`}").removesuffix(")" if "(" not in value else "")


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _scalar(text: str, *, numeric: bool = False) -> str:
    return text if numeric and _JSON_NUMBER.fullmatch(text) else json.dumps(text, ensure_ascii=False)
