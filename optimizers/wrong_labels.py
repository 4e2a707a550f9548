"""Likely wrong labels: rows where ways that fail differently agree, with confidence, against the gold answer.

It reads replies that are already paid for, and changes no label and no score.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from manyways.answers import BaseAnswerType, RecordType, answer_type_for
from manyways.core.cells import Cell
from manyways.core.task import Example
from manyways.core.text import counted
from manyways.evals.table import Row, Table
from manyways.optimizers.fitting.results import Fit
from manyways.programs.policies.base import Responses
from manyways.programs.policies.vote_model import VoteModel

_SURE, _SURE_ALONE = 0.8, 0.9
"""The chance that the suggested answer must have, and what it takes where only a classifier gives it."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """One row whose gold answer is likely wrong."""

    example: Example
    field: str
    """For a record, the field that is in doubt."""
    gold: str
    suggested: str
    chance: float
    """The chance that the search's vote model gives the suggested answer."""
    families: tuple[str, ...]
    """The ways that agree on it. The samples of one prompt count as one."""

    @property
    def text(self) -> str:
        return "\n".join((*self.example.question.inputs.values(), *self.example.question.choices))


@dataclass(frozen=True, slots=True)
class WrongLabels:
    """The rows in doubt, the likeliest first, and how many rows had the replies to tell."""

    doubts: tuple[Doubt, ...]
    checked: int
    labelled: int

    def __str__(self) -> str:
        rows = counted(self.checked, "row")
        return f"Likely wrong labels: {len(self.doubts) or 'none'} among the {rows} that could be checked"


def find_wrong_labels(
    table: Table, fit: Fit | None, left_out: Mapping[str, Mapping[Hashable, Cell]] | None = None
) -> WrongLabels | None:
    """Check each row by the cells that it has. Returns None if no row has enough of them.

    Args:
        fit: Its vote model weighs the answers, so a way that repeats another's mistakes counts for little.
        left_out: A classifier's answers to the rows that it was not asked, by its name and their twin keys.
    """
    if not (votes := fit and fit.votes):
        return None

    def cells_of(row: Row) -> dict[str, Cell]:
        spare = {way: cells.get(row.twin_key) for way, cells in (left_out or {}).items()}
        return {way: cell for way in votes.by_way if (cell := row.cells.get(way) or spare.get(way))}

    rows = [_graded(row, cells_of(row)) for row in table.rows if row.example.answer is not None]
    checked = [row for row in rows if _has_witnesses(row.cells, votes)]
    kind = answer_type_for(table.task) if table.task.fields else None
    found = (max(_doubts(row, votes, kind), key=lambda doubt: doubt.chance, default=None) for row in checked)
    doubts = sorted(filter(None, found), key=lambda doubt: -doubt.chance)
    return WrongLabels(tuple(doubts), len(checked), len(rows)) if checked else None


def _graded(row: Row, cells: Mapping[str, Cell]) -> Row:
    """Return the row with those of these cells that have an answer, and need no further run of a metric."""
    known = ((way, row.known_grade(cell)) for way, cell in cells.items() if cell.key is not None)
    grades = {way: grade for way, grade in known if grade is not None}
    return replace(row, cells={way: cells[way] for way in grades}, grades=grades)


def _has_witnesses(cells: Mapping[str, Cell], votes: VoteModel) -> bool:
    """It takes two families, or a classifier, which speaks for the labels of all the rows like this one."""
    return len(_families(cells, votes)) > 1 or any(cell.scores for cell in cells.values())


def _families(ways: Iterable[str], votes: VoteModel) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(votes.family_of.__getitem__, ways)))


def _doubts(row: Row, votes: VoteModel, kind: BaseAnswerType | None) -> Iterator[Doubt]:
    if min(row.grades.values()) >= 1:
        return
    fields = [part.field for part, _ in row.responses.by_field()]
    for field, part in zip(fields, row.by_field(), strict=True) if fields else [("", row)]:
        cells = {way: cell for way, cell in part.cells.items() if cell.key is not None}
        if not (support := votes.support(Responses(cells, {}, part.field_name))):
            continue
        key = max(support, key=support.__getitem__)
        agreeing = {way: cell for way, cell in cells.items() if cell.key == key}
        way, cell = next(iter(agreeing.items()))
        families, chance = _families(agreeing, votes), votes.chance(support.values(), len(cells))
        if len(families) == 1:  # one prompt is no witness, however often it is sampled
            chance = cell.scores.get(key, 0.0) if len(agreeing) == len(cells) else 0.0
        if chance >= (_SURE if len(families) > 1 else _SURE_ALONE) and not part.grades[way]:
            gold: str | None = row.example.answer
            if isinstance(kind, RecordType):
                gold, cell = kind.split(gold).get(field), row.cells[way].fields[field]
            else:  # a list of labels is shown whole
                field, cell = "", row.cells[way]
            yield Doubt(row.example, field, gold or "null", cell.answer or "null", chance, families)
