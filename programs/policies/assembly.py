"""Assembling a record from the winning answer to each of its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import Any, NamedTuple

from manyways.answers.replies.json_values import dumped, parsed
from manyways.core.cells import Cell
from manyways.core.usage import Usage
from manyways.programs.policies.alignment import Slot, compare
from manyways.programs.policies.fields import ABSENT, Part


class Choice(NamedTuple):
    """The way whose answer to a part stands, if any, and the chance that it is right."""

    part: Part
    way: str | None
    confidence: float

    @property
    def key(self) -> str | None:
        return None if self.way is None else self.part.cells[self.way].key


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


def assemble(choices: Sequence[Choice], records: Mapping[str, Cell]) -> Assembly:
    """Build the record of each part's winning answer, on the reply that agrees with most of them."""
    by_field: dict[str, list[Choice]] = {}
    for choice in choices:
        by_field.setdefault(choice.part.field, []).append(choice)
    lists = {name: _VotedList(each) for name, each in by_field.items() if each[0].part.slots is not None}
    by_field |= {name: voted.choices for name, voted in lists.items()}
    choices = [choice for chosen in by_field.values() for choice in chosen]
    confidence = {name: min(each.confidence for each in chosen) for name, chosen in by_field.items()}
    for name, voted in lists.items():
        confidence |= voted.confidence(name)

    winners = [(choice.part.cells, choice.key) for choice in choices if choice.way is not None]
    if not winners:
        return Assembly(None, None, confidence, choices)
    agreement = {way: sum(cells[way].key == key for cells, key in winners) for way in records}
    closest = max(agreement, key=agreement.__getitem__)
    if agreement[closest] == len(winners) and all(voted.is_as_in(closest) for voted in lists.values()):
        return Assembly(closest, None, confidence, choices)

    base = records[closest]
    values, fields = _values(base), dict(base.fields)
    for name, (first, *_) in by_field.items():
        if name in lists and lists[name].items:
            values[name] = lists[name].value()
            fields[name] = Cell("answered", text := dumped(values[name]), text, Usage())
        elif first.way is not None:  # for an empty list, this is a way that counted no items
            winner = records[first.way]
            values[name], fields[name] = _values(winner).get(name), winner.fields[name]
    values = {name: values[name] for name in fields if name in values}
    answer = dumped(values if base.items is None else values["answer"])
    key = dumped({name: cell.key for name, cell in fields.items()})
    return Assembly(closest, replace(base, answer=answer, key=key, fields=fields), confidence, choices)


def _values(record: Cell) -> dict[str, Any]:
    """Return a record's values by field. A set of labels by itself is the one field `answer`."""
    value = parsed(record.answer or "{}")
    return value if record.items is None else {"answer": value}


class _VotedItem(NamedTuple):
    slot: Slot
    cell: Cell
    """The version of the way that won the vote on it."""
    confidence: float
    fields: dict[str, Choice]

    def value(self) -> Any:
        """Return the item as a list or a dict of one, with the winning answer to each field."""
        value = parsed(self.cell.answer or "")
        for name, choice in self.fields.items():
            if choice.way and choice.key != self.cell.fields[name].key:
                value[0][name] = parsed(self.slot.versions[choice.way].answer or "")[0][name]
        return value


class _VotedList:
    """The items that won their votes, in order, and the choices that they rest on."""

    def __init__(self, chosen: Sequence[Choice]) -> None:
        count, *rest = chosen
        presence = [each for each in rest if not each.part.member]
        if count.way and all(each.key == ABSENT.key for each in presence):
            # The lists have nothing in common, yet they may agree that there is something to list.
            for place, each in enumerate(presence):
                if each.part.cells[count.way].key != ABSENT.key:
                    presence[place] = Choice(each.part, count.way, 1 - each.confidence)
        kept = {
            place: _VotedItem(slot, slot.versions[each.way], each.confidence, {})
            for place, (slot, each) in enumerate(zip(count.part.slots or (), presence, strict=True))
            if each.way in slot.versions
        }
        members = [each for each in rest if each.part.member and each.part.slot in kept]
        for each in members:
            kept[each.part.slot or 0].fields[str(each.part.member)] = each
        in_order = cmp_to_key(compare)
        self.items = sorted(kept.values(), key=lambda item: in_order(item.slot))
        # Where each way missed another item, the count that they agree on says nothing of this list.
        is_counted = not kept or count.key == str(len(kept))
        self.choices = [*([count] if is_counted else []), *presence, *members]

    def is_as_in(self, way: str) -> bool:
        """Return whether a way that has these items has them in this order, and spells a dict's keys so."""
        places = [item.slot.places[way] for item in self.items]
        return places == sorted(places) and all(
            item.cell.fields or item.cell.answer == item.slot.versions[way].answer for item in self.items
        )

    def confidence(self, name: str) -> dict[str, float]:
        """Return the chance that each item belongs, and that each of its fields is right."""
        chances = {}
        for place, item in enumerate(self.items):
            text = item.cell.answer or ""
            path = f"{name}.{min(parsed(text))}" if text.startswith("{") else f"{name}[{place}]"
            chances[path] = item.confidence
            for member in item.cell.fields:
                own = item.fields[member].confidence if member in item.fields else 1.0
                chances[f"{path}.{member}"] = min(own, item.confidence)
        return chances

    def value(self) -> Any:
        """Return the list, or the dict, as a JSON value."""
        values = [item.value() for item in self.items]
        if isinstance(values[0], dict):
            return {key: each for value in values for key, each in value.items()}
        return [each for [each] in values]
