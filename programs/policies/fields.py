"""Splitting replies that are records into single questions, so that a policy can vote on each.

A plain field is one question. A list of records asks how many items there are, whether each item is there,
and what each of its fields holds. A set of labels, or a dict, asks the first two of each label or key.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from manyways.answers import label_key
from manyways.core.cells import Cell
from manyways.core.usage import Usage
from manyways.programs.policies.alignment import Slot, align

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
    counts = silent | {way: _count(len(each)) for way, each in lists.items()}
    scored = {way: _scored_sets(cells[way]) for way in lists if cells[way].scores}
    for way, sets in scored.items():
        counts[way] = _with_scores(counts[way], ((str(len(labels)), score) for labels, score in sets))
    yield Part(f"len({name})", counts, name, slots)
    for place, slot in enumerate(slots):
        votes = against | slot.versions
        for way, sets in scored.items():
            keys = ((slot.usual if slot.identity in labels else ABSENT).key for labels, _ in sets)
            votes[way] = _with_scores(votes[way], zip(keys, (score for _, score in sets), strict=True))
        yield Part(f"{name}[]", votes, name, slots, place)
        for member in slot.usual.fields:
            answers = {way: item.fields[member] for way, item in slot.versions.items()}
            yield Part(f"{name}.{member}", silent | answers, name, slots, place, member)


def _scored_sets(cell: Cell) -> list[tuple[set[str], float]]:
    """Return a classifier's likeliest sets of labels, as the identities of their items, with their scores."""
    return [
        (set() if key in ("[]", "null") else set(map(label_key, key.split("|"))), score)
        for key, score in cell.scores.items()
    ]


def _with_scores(cell: Cell, scores: Iterable[tuple[str | None, float]]) -> Cell:
    """Give each answer to a part the sum of the scores of the sets that imply it."""
    totals: defaultdict[str, float] = defaultdict(float)
    for key, score in scores:
        totals[key or ""] += score
    return replace(cell, scores=dict(totals))


@cache
def _count(items: int) -> Cell:
    return Cell("answered", str(items), str(items), Usage())
