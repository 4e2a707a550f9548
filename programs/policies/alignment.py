"""Lining up the items of several ways' lists, so that each item can be voted on by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from manyways.core.cells import Cell

_LEAST_LIKENESS = 1 / 3
"""The share of their fields in which two items must agree to be versions of one."""


@dataclass(slots=True)
class Slot:
    """One item, in the version of each way that lists it."""

    identity: str
    """That of its most common version, in `Cell.items`."""
    usual: Cell
    """Its most common version."""
    versions: dict[str, Cell]


def align(lists: Mapping[str, Mapping[str, Cell]]) -> list[Slot]:
    """Group the items of each way's list, whatever their order.

    Equal items are grouped first. Then groups are merged, the most alike first, unless some way lists an item
    of each: that way says that they are two items.
    """
    slots: dict[str, Slot] = {}
    for way, items in lists.items():
        for identity, item in items.items():
            if identity not in slots:
                slots[identity] = Slot(identity, item, {})
            slots[identity].versions[way] = item
    partial = [slot for slot in slots.values() if len(slot.versions) < len(lists) and slot.usual.fields]
    partial.sort(key=lambda slot: -len(slot.versions))
    pairs = [
        (likeness, a, b)
        for (a, first), (b, second) in combinations(enumerate(partial), 2)
        if first.versions.keys().isdisjoint(second.versions)
        and (likeness := _likeness(first.usual, second.usual))[0] >= _LEAST_LIKENESS
    ]
    merged_into = list(range(len(partial)))

    def group_of(place: int) -> int:
        return place if merged_into[place] == place else group_of(merged_into[place])

    for _, a, b in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        kept, merged = sorted((group_of(a), group_of(b)))
        if partial[kept].versions.keys().isdisjoint(partial[merged].versions):
            partial[kept].versions |= slots.pop(partial[merged].identity).versions
            merged_into[merged] = kept
    return list(slots.values())


def _likeness(a: Cell, b: Cell) -> tuple[float, int]:
    """Return the share of the filled fields that agree, and their length, since short ones may by chance."""
    filled = agreeing = size = 0
    for name, field in a.fields.items():
        key, other = field.key, b.fields[name].key
        if key != other:
            filled += 1
        elif key is not None and key != "null":
            filled, agreeing, size = filled + 1, agreeing + 1, size + len(key)
    return agreeing / (filled or 1), size


def in_order(slots: Sequence[Slot], lists: Mapping[str, Mapping[str, Cell]]) -> list[int]:
    """Return the slots' places in the order of the list that has most of them.

    An item that this list lacks goes after the one that it follows in another.
    """
    places = {(way, id(item)): n for n, slot in enumerate(slots) for way, item in slot.versions.items()}
    orders = [
        [places[way, id(item)] for item in items.values() if (way, id(item)) in places]
        for way, items in lists.items()
    ]
    order, *others = sorted(orders, key=len, reverse=True)
    for other in others if len(order) < len(slots) else ():
        for before, place in zip([None, *other], other, strict=False):
            if place not in order:
                order.insert(0 if before is None else order.index(before) + 1, place)
    return order
