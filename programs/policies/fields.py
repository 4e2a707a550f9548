"""Voting on a record part by part: splitting replies into single questions, and assembling the winners.

A plain field is one question. A list of records asks how many items there are, whether each item is there,
and what each of its fields holds. A set of labels, or a dict, asks the first two of each label or key.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cmp_to_key
from typing import Any, NamedTuple

from manyways.answers.replies.json_values import dumped, parsed
from manyways.core.cells import Cell
from manyways.core.usage import Usage
from manyways.programs.policies.alignment import Slot, align, compare

_NO_ANSWER = Cell("abstained", None, None, Usage())
ABSENT = Cell("answered", "absent", "(absent)", Usage())
"""The vote against an item, which is cast by each list that lacks it."""


@dataclass(slots=True)
class Part:
    """One question within a record, and each way's answer to it."""

    name: str
    """The same in every record, for the fit's sake: `total`, `len(items)`, `items[]`, `items.price`."""
    cells: dict[str, Cell]
    field: str
    slots: Sequence[Slot] | None = None
    """All the field's items, if it has items."""
    slot: int | None = None
    """The place in `slots` of the item that it asks about."""
    member: str | None = None
    """The field of that item that it asks about."""


class Choice(NamedTuple):
    """The way whose answer to a part stands, if any, and the chance that it is right."""

    part: Part
    way: str | None
    confidence: float

    @property
    def cell(self) -> Cell:
        return _NO_ANSWER if self.way is None else self.part.cells[self.way]


class Assembly(NamedTuple):
    """A record made of the winning answers."""

    closest: str | None
    """The way that agrees with most of them. None if there are none."""
    record: Cell | None
    """None if that way gave this very record."""
    confidence: dict[str, float]
    """By the path of each value, as in `items[0].price`. A list has the least of all its parts'."""
    choices: list[Choice]
    """Those that the record rests on."""


def split(records: Mapping[str, Cell]) -> Iterator[Part]:
    """Yield the questions within some ways' records."""
    for name in dict.fromkeys(name for record in records.values() for name in record.fields):
        cells = {
            way: record.fields.get(name, record if record.status == "failed" else _NO_ANSWER)
            for way, record in records.items()
        }
        if lists := {way: cell.items for way, cell in cells.items() if cell.items is not None}:
            yield from _split_items(name, cells, lists)
        else:
            yield Part(name, cells, name)


def _split_items(
    name: str, cells: dict[str, Cell], lists: Mapping[str, Mapping[str, Cell]]
) -> Iterator[Part]:
    slots = align(lists)
    silent = {way: cell if cell.status == "failed" else _NO_ANSWER for way, cell in cells.items()}
    against = silent | dict.fromkeys(lists, ABSENT)
    yield Part(f"len({name})", silent | {way: _count(len(each)) for way, each in lists.items()}, name, slots)
    for place, slot in enumerate(slots):
        yield Part(f"{name}[]", against | slot.versions, name, slots, place)
        for member in slot.usual.fields:
            answers = {way: item.fields[member] for way, item in slot.versions.items()}
            yield Part(f"{name}.{member}", silent | answers, name, slots, place, member)


@cache
def _count(items: int) -> Cell:
    return Cell("answered", str(items), str(items), Usage())


def assemble(choices: Sequence[Choice], records: Mapping[str, Cell]) -> Assembly:
    """Build the record of each part's winning answer, on the reply that agrees with most of them."""
    by_field: dict[str, list[Choice]] = {}
    for choice in choices:
        by_field.setdefault(choice.part.field, []).append(choice)
    confidence: dict[str, float] = {}
    lists: dict[str, _List] = {}
    for name, chosen in by_field.items():
        if chosen[0].part.slots is not None:
            lists[name] = _List(chosen, records)
            chosen[:] = lists[name].choices
        confidence[name] = min(choice.confidence for choice in chosen)
        confidence |= lists[name].confidence() if name in lists else {}
    choices = [choice for chosen in by_field.values() for choice in chosen]
    winners = [(choice.part.cells, choice.cell.key) for choice in choices if choice.way is not None]
    agreement = {way: sum(cells[way].key == key for cells, key in winners) for way in records}
    closest = max(agreement, key=agreement.__getitem__) if winners else None
    if closest is None or agreement[closest] == len(winners):
        return Assembly(closest, None, confidence, choices)

    base = records[closest]
    values, fields = _values(base), dict(base.fields)
    for name, (first, *_) in by_field.items():
        if name in lists:
            values[name] = lists[name].value()
            fields[name] = Cell("answered", text := dumped(values[name]), text, Usage())
        elif first.way is not None and first.cell.key != first.part.cells[closest].key:
            values[name], fields[name] = _values(records[first.way]).get(name), first.cell
    answer = dumped(
        values["answer"] if base.items is not None else {n: values[n] for n in fields if n in values}
    )
    key = dumped({name: cell.key for name, cell in fields.items()})
    return Assembly(closest, replace(base, answer=answer, key=key, fields=fields), confidence, choices)


def _values(record: Cell) -> dict[str, Any]:
    """Return a record's values by field. A set of labels by itself is the one field `answer`."""
    value = parsed(record.answer or "{}")
    return {"answer": value} if record.items is not None else value


class _List:
    """The items that won their votes, and the winning answer to each of their fields."""

    def __init__(self, chosen: Sequence[Choice], records: Mapping[str, Cell]) -> None:
        count, *rest = chosen
        self._name, slots = count.part.field, count.part.slots or ()
        self._counter = records[count.way or next(iter(records))]
        presence = [each for each in rest if not each.part.member]
        if count.way and all(each.cell is ABSENT for each in presence):
            # The lists have nothing in common, yet they may agree that there is something to list.
            presence = [
                each
                if each.part.cells[count.way] is ABSENT
                else Choice(each.part, count.way, 1 - each.confidence)
                for each in presence
            ]
        kept = [each for each in presence if each.way and each.cell is not ABSENT]
        in_order = cmp_to_key(compare)
        kept.sort(key=lambda each: in_order(slots[each.part.slot or 0]))
        self._items = {each.part.slot: [each] for each in kept}
        members = [each for each in rest if each.part.member and each.part.slot in self._items]
        for each in members:
            self._items[each.part.slot].append(each)
        # Where each way missed another item, the count that they agree on says nothing of this list.
        is_counted = count.cell.key == str(len(kept)) or not presence
        self.choices = [*([count] if is_counted else []), *presence, *members]

    def confidence(self) -> dict[str, float]:
        """Return the chance that each item belongs, and that each of its fields is right."""
        chances = {}
        for place, (item, *members) in enumerate(self._items.values()):
            entry = item.cell.answer or ""
            path = (
                f"{self._name}.{next(iter(parsed(entry)))}" if entry[:1] == "{" else f"{self._name}[{place}]"
            )
            chances[path] = item.confidence
            chances |= {f"{path}.{name}": item.confidence for name in item.cell.fields}
            chances |= {
                f"{path}.{each.part.member}": min(each.confidence, item.confidence) for each in members
            }
        return chances

    def value(self) -> Any:
        """Return the list, or the dict, as a JSON value."""
        entries = [self._entry(*chosen) for chosen in self._items.values()]
        if not entries:
            return _values(self._counter).get(self._name)
        if isinstance(entries[0], dict):
            return {key: value for entry in entries for key, value in entry.items()}
        return [item for entry in entries for item in entry]

    def _entry(self, item: Choice, *members: Choice) -> Any:
        entry = parsed(item.cell.answer or "")
        for each in members:
            if each.way and each.cell.key != item.cell.fields[name := str(each.part.member)].key:
                [winner] = parsed(item.part.cells[each.way].answer or "")
                entry[0][name] = winner[name]
        return entry
