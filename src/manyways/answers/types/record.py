"""The answer type `record`: several named fields, each of which is read, keyed and graded by its own type."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from manyways.answers.base import BaseAnswerType, Span
from manyways.answers.replies import non_answers
from manyways.answers.replies.json_values import Found, JsonNumber, as_answer, dumped, json_values, parsed
from manyways.answers.spelling import Spellings, label_key
from manyways.answers.types.value import ValueType
from manyways.core.task import AnswerField

NULL = "null"
"""The answer that an optional field is empty. Unlike a missing answer, it votes and can be right."""

_NO_VALUE = re.compile(
    r"|null|none|nil|nan|n/?a|-|—|\[ ?\]|\{\}|not (?:specified|mentioned|provided|stated|given"
    r"|available|applicable|found|present)",
    re.I,
)
_LINE = re.compile(r"^[-*•# ]{0,9}([^:：\n]{1,200})[:：][* ]{0,4}([^\s*].*)", re.M)


class FieldType(BaseAnswerType):
    """One field of a record: the type of its values, plus null if the field is optional or a collection."""

    def __init__(self, field: AnswerField, values: BaseAnswerType) -> None:
        self.field, self.values = field, values
        self._is_collection = field.answer_type in ("list", "record")
        self._key = lru_cache(maxsize=4096)(values.key)  # the ways, and a search's answers, share most values
        # Within a model that may be missing, null stands for a field's default, so the two vote together.
        self._implied = self._key(field.schema.get("implied"))

    def read_value(self, value: Any) -> str | None:
        """Return the answer in a JSON value."""
        if value is None and not self.field.optional and self.field.default is not None:
            return self.field.default
        if isinstance(value, JsonNumber) and self.field.answer_type == "number":
            return self._key(value)
        if isinstance(self.values, ValueType) and not self._is_null(as_answer(value)):
            return self.values.read_json(dumped(value))
        return self.read_marked(as_answer(value))

    def localised_value(self, value: Any) -> Any:
        """Return a reply's JSON value with its texts rewritten from the task's locale."""
        if isinstance(value, dict | list) and self._is_collection:
            return parsed(self.localised(dumped(value)))
        return self.localised(value) if type(value) is str else value

    def localised(self, text: str) -> str:
        return self.values.localised(text)

    def is_exact(self, passage: str) -> bool:
        return self._is_null(passage) or self.values.is_exact(passage)

    def accepts(self, value: Any) -> bool:
        """Return whether a JSON value is one of this field's, in a form that cannot be misread."""
        text = as_answer(value)
        if self._is_null(text) or not text:
            return True
        if self.read_value(self.localised_value(value)) is None:
            return False
        if self.field.answer_type == "text" and not self.field.labels:
            if isinstance(self.values, ValueType):
                return not self.values.has_local_numbers(value)
            return isinstance(value, str)
        return self.values.is_exact(text)

    def read_marked(self, passage: str) -> str | None:
        if self._is_null(passage):
            return passage if self._is_declared_empty(passage) else NULL
        # A field's text is all answer, where a line of prose may go on to explain.
        is_text = self.field.answer_type == "text" and not self.field.labels
        as_given = is_text and not isinstance(self.values, ValueType)
        answer = passage if as_given else self.values.read_marked(passage)
        if answer and self.field.answer_type == "list" and not self.field.items:
            answer = passage  # so that a gold list keeps its commas, and any label that the task lacks
        return answer if self._key(answer) and not self.values.is_placeholder(passage) else None

    def read_unmarked(self, text: str) -> str | None:
        return NULL if self._is_null(text) else self.values.read_unmarked(text)

    def normalise(self, answer: str) -> str | None:
        key = NULL if self._is_null(answer) else self._key(answer)
        return NULL if key and key == self._implied else key

    def read_refusal(self, passage: str) -> str | None:
        return self.values.read_refusal(passage)

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        if answer is not None and NULL in map(self.normalise, (answer, *accepted)):
            return float(self.key(answer) in map(self.key, accepted))
        return self.values.grade(answer, accepted, metric)

    def grade_parts(self, answer: str | None, gold: str, metric: str) -> dict[str, float]:
        if self.field.item_names:
            return self.values.grade_parts(answer, gold, metric)
        return super().grade_parts(answer, gold, metric)

    def items(self, answer: str) -> dict[str, str] | None:
        return self.values.items("[]" if self._is_null(answer) else answer)

    def spellings(self, text: str, answer: str) -> Iterator[Span]:
        return super().spellings(text, NULL) if self._is_null(answer) else self.values.spellings(text, answer)

    def to_json(self, answer: str) -> str:
        """Return the answer as a JSON value of the field's own kind."""
        kind, key = self.field.answer_type, self._key(answer)
        if self._is_null(answer):
            is_null = self.field.optional and not self._is_declared_empty(answer)
            return NULL if is_null else "[]" if kind == "list" else "{}"
        if self._is_collection:
            return answer if self.field.items else self.values.read_marked(answer) or NULL
        if kind == "number" and isinstance(parsed(key or ""), JsonNumber):
            return str(key)
        if isinstance(self.values, ValueType):
            return self.values.to_json(answer)
        if kind == "yes_no" and not self.field.labels:
            return json.dumps(key == "yes")
        return dumped((key or answer) if kind in ("number", "date") else answer)

    def _is_declared_empty(self, text: str) -> bool:
        """Return whether this is a signature's empty list or dict, which votes as null but is not None."""
        return bool(self.field.schema) and self._is_collection and text in ("[]", "{}")

    def _is_null(self, text: str) -> bool:
        if not (self.field.optional or self._is_collection):
            return False
        said = text.strip(" .*`()")
        is_unknown = said.lower() == "unknown" and self.field.answer_type != "text"
        if not (is_unknown or _NO_VALUE.fullmatch(said)):
            return False
        return text == NULL or label_key(said) not in map(label_key, self.field.labels)  # "none" may be one


class JsonType(BaseAnswerType):
    """A type whose answers are JSON, which needs no marker and may well quote a refusal."""

    def extract(self, reply: str | None) -> str | None:
        return self.read_marked(self.localised(non_answers.readable_parts(reply or "", verbatim=True)[0]))

    def read_unmarked(self, text: str) -> str | None:
        return self.read_marked(text)

    def read_refusal(self, passage: str) -> str | None:
        return self.read_marked(passage)


class RecordType(JsonType):
    """Reads JSON, whole or broken, or lines of `field: value`. An answer is the text of a JSON object."""

    def __init__(self, fields: Mapping[str, FieldType]) -> None:
        self.fields = fields
        self._stated = lru_cache(maxsize=4096)(self._read_fields)  # one gold record grades many answers
        self._omitted = {
            name: each.field.default or (NULL if each.field.optional else None)
            for name, each in fields.items()
        }
        self._sole = next(iter(fields)) if len(fields) == 1 else None
        paths = {alias: name for name, each in fields.items() for alias in each.field.aliases}
        paths |= {name: name for name in fields}
        # A nested field may be written without its path, or without its output's name, if no other is alike.
        self._names = _shortened(paths, str.rpartition) | _shortened(paths, str.partition) | paths
        self._nearest = lru_cache(maxsize=1024)(Spellings(reversed(self._names)).nearest)

    def split(self, answer: str | None) -> dict[str, str | None]:
        """Return each field's answer: None where there is none, and `NULL` where that is the answer.

        A reply or a gold record that leaves a field out means its default or, if it is optional, null.
        """
        stated = self._stated(answer or "")
        return self._omitted | stated if stated else dict.fromkeys(self.fields)

    def stated(self, answer: str | None) -> dict[str, str | None]:
        """Split one of our own answers, which leaves out only the fields that could not be read."""
        return dict.fromkeys(self.fields) | self._stated(answer or "")

    def join(self, answers: Mapping[str, str | None]) -> str | None:
        """Return the record of these fields' answers, without those that have none."""
        members = [
            f"{dumped(name)}: {field.to_json(answer)}"
            for name, field in self.fields.items()
            if (answer := answers.get(name)) is not None
        ]
        return "{" + ", ".join(members) + "}" if members else None

    def grades(
        self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy"
    ) -> dict[str, float]:
        """Return each field's grade against the accepted record that suits best.

        A field that the gold record has no answer for is not graded. A list of records has a grade for each
        of its items' fields, such as `items.price`.
        """
        given = self.stated(answer)  # a default that stands for a rejected value earns nothing
        given |= {name: NULL for name, each in self.split(answer).items() if each == NULL}
        graded = (
            {
                name + part: grade
                for name, right in self.split(gold).items()
                if right is not None
                for part, grade in self.fields[name].grade_parts(given[name], right, metric).items()
            }
            for gold in accepted
        )
        return max(filter(None, graded), key=lambda grades: fmean(grades.values()), default={})

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        """Return the mean of the fields' grades."""
        return fmean(self.grades(answer, accepted, metric).values() or [0.0])

    def extract(self, reply: str | None) -> str | None:
        text = non_answers.readable_parts("" if reply is None else str(reply), verbatim=True)[0]
        answer = self.join(self.split(self.localised(text)))
        if answer is None and self._sole and not next(json_values(text), None):
            field = self.fields[self._sole]  # its value ends a sentence here, or is in quotes
            said = field.extract(text)
            return self.join({self._sole: said if said in (None, NULL) else field.values.extract(text)})
        return answer

    def is_certain(self, text: str, answer: str) -> bool:
        """Return whether the reply has one record, in valid JSON, and says no more of its fields after it."""
        records = [(found, said) for found in json_values(text) if (said := self._mentions(found.value))]
        if self._sole and not records:
            return self.fields[self._sole].is_certain(text, self.split(answer)[self._sole] or "")
        if not records or (last := records[-1][0]).repaired or self._goes_on(text, last):
            return False
        members = self._members(last.value)
        # A plan may name the fields too, but deeper within it than the answer does.
        depth = max(min(level for level, each, _ in records[-1][1] if each == name) for name in members)
        rivals = {(name, as_answer(value)) for _, said in records for at, name, value in said if at <= depth}
        missing = self.fields.keys() - members.keys()
        return (
            len(rivals) == len(members)
            and not (missing and self._has_strays(last.value))
            and all(self._omitted[name] for name in missing)
            and all(self.fields[name].accepts(value) for name, value in members.items())
        )

    def certain_part(self, text: str) -> str | None:
        """Return a JSON record without the fields whose values could be misread."""
        last = [None, *(found.value for found in json_values(text) if not found.repaired)][-1]
        members = self._members(last)
        answers = self.split(self.localised(dumped(last)))
        for name, value in members.items():
            if not self.fields[name].accepts(value):
                answers[name] = self.fields[name].values.certain_part(as_answer(value))
        return self.join(answers)

    def localised(self, text: str) -> str:
        values = self._values(text).items()
        return (
            dumped({name: self.fields[name].localised_value(each) for name, each in values}) if values else ""
        )

    def read_marked(self, passage: str) -> str | None:
        return self.join(self.stated(passage))

    def normalise(self, answer: str) -> str | None:
        keys = {name: self.fields[name].key(each) for name, each in self.split(answer).items() if each}
        return json.dumps(keys, sort_keys=True) if keys else None

    def span(self, reply: str, answer: str) -> Span | None:
        """Return None: only a record's `fields` have positions in a reply."""
        return None

    def _read_fields(self, text: str) -> dict[str, str | None]:
        return {name: self.fields[name].read_value(value) for name, value in self._values(text).items()}

    def _values(self, text: str) -> dict[str, Any]:
        """Return the fields of the last JSON value that has any, or else of the lines that name them."""
        records = list(filter(None, (self._members(found.value) for found in json_values(text))))
        return records[-1] if records else self._members(dict(_LINE.findall(text)), bare=False)

    def _members(self, value: Any, *, bare: bool = True) -> dict[str, Any]:
        """Return the fields in a JSON value, at whatever depth. The outermost of a name wins."""
        return {name: each for _, name, each in reversed(self._mentions(value, bare=bare))}

    def _mentions(self, value: Any, *, bare: bool = True) -> list[tuple[int, str, Any]]:
        """Return the depth, the field and the value of each key that names a field, the outermost first."""
        found, pending = [], [(0, "", value)]
        for depth, path, members in pending:
            if isinstance(members, list):
                pending += [(depth, path, each) for each in members]
            for written, each in members.items() if isinstance(members, dict) else ():
                if name := self._nearest(f"{path}{written}") or self._nearest(str(written)):
                    found.append((depth, self._names[name], each))
                elif each is None:  # a nested model that is null has null in all its fields
                    found += [(depth, n, None) for n in self.fields if n.startswith(f"{path}{written}.")]
                else:
                    pending.append((depth + 1, f"{path}{written}."[-100:], each))
        if found or not (bare and self._sole):
            return found
        if isinstance(value, dict) and value.keys() == {"answer"}:
            return [(0, self._sole, value["answer"])]
        shape = {"list": list, "record": dict}.get(self.fields[self._sole].field.answer_type, ())
        return [(0, self._sole, value)] if isinstance(value, shape) else []

    def _has_strays(self, value: Any, path: str = "") -> bool:
        """Return whether a record has a value under an unknown key, which may be a field that is misnamed."""
        if not isinstance(value, dict):
            return value is not None
        unknown = (key for key in value if not (self._nearest(path + key) or self._nearest(key)))
        return len(path) > 100 or any(self._has_strays(value[key], f"{path}{key}.") for key in unknown)

    def _goes_on(self, text: str, record: Found) -> bool:
        """Return whether the text after a record names a field, or opens another object."""
        rest = label_key(non_answers.without_confidence(text[record.end :]))
        return "{" in rest or any(label_key(name) in rest for name in self._names)


def _shortened(paths: Mapping[str, str], split: Callable[[str, str], tuple[str, str, str]]) -> dict[str, str]:
    """Return the fields by what follows a dot in their paths, without any ending that several share."""
    endings = {(split(path, ".")[2] or path, name): None for path, name in paths.items()}
    counts = Counter(key for key, _ in {(label_key(ending), name) for ending, name in endings})
    return {ending: name for ending, name in endings if counts[label_key(ending)] == 1}
