"""Lining up the items of several ways' lists, so that each item can be voted on by itself."""

from collections.abc import Mapping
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
    places: dict[str, int]
    """Its place in each way's list."""


def align(lists: Mapping[str, Mapping[str, Cell]]) -> list[Slot]:
    """Group the items of each way's list, whatever their order.

    Equal items are grouped first. Then groups are merged, the most alike first, unless some way lists an item
    of each: that way says that they are two items.
    """
    slots: dict[str, Slot] = {}
    for way, items in lists.items():
        for place, (identity, item) in enumerate(items.items()):
            if identity not in slots:
                slots[identity] = Slot(identity, item, {}, {})
            slots[identity].versions[way], slots[identity].places[way] = item, place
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
            partial[kept].places |= partial[merged].places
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


def compare(a: Slot, b: Slot) -> int:
    """Return a negative number if `a` comes first in most lists that have both, or else in the earliest."""
    signs = [1 if place > b.places[way] else -1 for way, place in a.places.items() if way in b.places]
    return sum(signs) or (signs[0] if signs else min(a.places.values()) - min(b.places.values()))
