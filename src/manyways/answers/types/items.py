"""Fields that are compared item by item: a list of records, and a dict whose keys are free."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from manyways.answers.replies.json_values import dumped, json_values, parsed
from manyways.answers.spelling import label_key, without_accents
from manyways.answers.types.record import NULL, FieldType, JsonType, RecordType


class ItemsType(JsonType):
    """A list of records, in any order. An answer is the text of a JSON array of objects."""

    def __init__(self, item: RecordType) -> None:
        self.item = item

    def read_marked(self, passage: str) -> str | None:
        return self._each(self.item.read_marked, passage)

    def localised(self, text: str) -> str:
        return self._each(self.item.extract, text) or text

    def certain_part(self, text: str) -> str | None:
        return self._each(self.item.certain_part, text)

    def is_exact(self, passage: str) -> bool:
        value = parsed(passage)
        return isinstance(value, list) and all(self.item.is_certain(dumped(each), "") for each in value)

    def normalise(self, answer: str) -> str | None:
        return "|".join(sorted(self.items(answer))) or None

    def items(self, answer: str) -> dict[str, str]:
        """Return the items by their keys, which are numbered, since an invoice may have a line twice."""
        seen: Counter[str | None] = Counter()
        items = {}
        for item in _objects(answer):
            seen[key := self.item.normalise(item)] += 1
            items[f"{key}#{seen[key]}"] = f"[{item}]"
        return items

    def pair(self, given: Mapping[str, str], gold: Mapping[str, str]) -> dict[str, str]:
        """Pair equal items, and the rest so that the most fields are equal, not counting nulls."""
        pairs = super().pair(given, gold)
        ours = [key for key in given if key not in pairs]
        theirs = [item for key, item in gold.items() if key not in pairs]
        if not (ours and theirs):
            return pairs
        from scipy.optimize import linear_sum_assignment

        def keys_of(item: str) -> set[tuple[str, str]]:
            keys = json.loads(self.item.normalise(item) or "{}")
            return {(name, without_accents(key)) for name, key in keys.items() if key != NULL}

        # Keys are far quicker to compare than answers are to grade, and most pairs share none.
        rows, columns = [keys_of(given[key]) for key in ours], list(map(keys_of, theirs))
        credits = [[len(row & column) for column in columns] for row in rows]
        best = zip(*linear_sum_assignment(credits, maximize=True), strict=True)
        return pairs | {ours[row]: theirs[column] for row, column in best if credits[row][column]}

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        return max((fmean(self.grade_parts(answer, gold, metric).values()) for gold in accepted), default=0.0)

    def grade_parts(self, answer: str | None, gold: str, metric: str) -> dict[str, float]:
        """Return each field's F1 over the items, so that a missing item costs as much as an extra one."""
        given, right = self.items(answer or ""), self.items(gold)
        pairs = [self._grades(given[k], item, metric) for k, item in self.pair(given, right).items()]
        if not (count := len(given) + len(right)):
            return {f".{name}": float(answer is not None) for name in self.item.fields}
        return {f".{name}": 2 * sum(each[name] for each in pairs) / count for name in self.item.fields}

    def _each(self, read: Callable[[str], str | None], text: str) -> str | None:
        items = [item for item in map(read, _objects(text)) if item and self._filled(item)]
        return f"[{', '.join(items)}]" if items else None

    def _grades(self, item: str, gold: str, metric: str) -> dict[str, float]:
        given, right = self.item.split(item), self.item.split(gold)
        return {
            name: 1.0
            if right[name] in (None, given[name])
            else kind.grade(given[name], [str(right[name])], metric)
            for name, kind in self.item.fields.items()
        }

    def _filled(self, item: str) -> list[str]:
        return [name for name, answer in self.item.split(item).items() if answer not in (None, NULL)]


class DictType(JsonType):
    """A JSON object with any keys, in any order. A blank value is kept, but is graded as none."""

    def __init__(self, values: FieldType) -> None:
        self._values = values

    def read_marked(self, passage: str) -> str | None:
        members = [member for _, member in self._members(passage)]
        return "{" + ", ".join(members) + "}" if members else None

    def localised(self, text: str) -> str:
        if not isinstance(value := parsed(text), dict):
            return text
        return dumped({key: self._values.localised_value(each) for key, each in value.items()})

    def is_exact(self, passage: str) -> bool:
        return isinstance(value := parsed(passage), dict) and all(map(self._values.accepts, value.values()))

    def normalise(self, answer: str) -> str | None:
        keys = {label_key(key): self._values.key(each) for key, each in self._entries(answer)}
        return json.dumps(keys, sort_keys=True) if keys or self._members(answer) else None

    def items(self, answer: str) -> dict[str, str]:
        return {label_key(key): f"{{{member}}}" for key, member in self._members(answer)}

    def grade(self, answer: str | None, accepted: Sequence[str], metric: str = "accuracy") -> float:
        """Return the share of the keys, in either dict, whose values match."""
        given, *golds = (
            {label_key(k): v for k, v in self._entries(each or "")} for each in (answer, *accepted)
        )
        grades = (
            sum(self._values.grade(given.get(key), [gold[key]], metric) for key in gold) / len(given | gold)
            if given | gold
            else float(answer is not None)
            for gold in golds
        )
        return max(grades, default=0.0)

    def _entries(self, text: str) -> list[tuple[str, str]]:
        """Return the keys that have answers, with those."""
        answers = ((str(key), self._values.read_value(value)) for key, value in _last_object(text).items())
        return [(key, answer) for key, answer in answers if answer is not None and answer != NULL]

    def _members(self, text: str) -> list[tuple[str, str]]:
        """Return each key with its entry as JSON. A null or an empty text stays, where the type allows it."""
        field, members = self._values.field, []
        is_any = field.schema.get("format") == "any"
        for key, value in _last_object(text).items():
            if is_any or (value == "" and field.schema == {"type": "string"}):
                members.append((str(key), f"{dumped(str(key))}: {dumped(value)}"))
            elif (answer := self._values.read_value(value)) is not None:
                members.append((str(key), f"{dumped(str(key))}: {self._values.to_json(answer)}"))
        return members


def _last_object(text: str) -> dict[Any, Any]:
    return [{}, *(found.value for found in json_values(text) if isinstance(found.value, dict))][-1]


def _objects(text: str) -> list[str]:
    """Return the JSON of each object in an array. A lone object is a list of one."""
    value = parsed(text)
    return [
        dumped(each) for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
    ]
