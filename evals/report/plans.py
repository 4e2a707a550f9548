"""How a plan changed from each depth to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from manyways.programs.way import Way

Change = Literal["kept", "added", "reworded", "removed"]


@dataclass(frozen=True, slots=True)
class StepChange:
    name: str
    text: str
    change: Change
    before: str = ""


@dataclass(frozen=True, slots=True)
class Revision:
    way: Way
    parent: Way | None
    """None for the first plan of a chain."""
    steps: tuple[StepChange, ...]

    @property
    def summary(self) -> str:
        if self.parent is None:
            return "the starting plan"
        changes = [step.change for step in self.steps]
        counts = [f"{changes.count(c)} {c}" for c in ("added", "reworded", "removed") if c in changes]
        if not counts and list(self.way.plan or {}) != list(self.parent.plan or {}):
            counts = ["steps reordered"]
        return f"from {self.parent.name}: {', '.join(counts) or 'no change'}"


def revisions(ways: Sequence[Way]) -> list[Revision]:
    """Compare each plan with the one before it. A depth that does not rise starts another chain."""
    found: list[Revision] = []
    for way in ways:
        if way.plan is None or way.repeats:
            continue
        last = found[-1].way if found else None
        parent = last if last and (last.depth or 0) < (way.depth or 0) else None
        found.append(Revision(way, parent, _steps((parent or way).plan or {}, way.plan)))
    return found


def _steps(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[StepChange, ...]:
    steps = []
    for name, text in new.items():
        if name not in old:
            steps.append(StepChange(name, text, "added"))
        elif old[name] != text:
            steps.append(StepChange(name, text, "reworded", before=old[name]))
        else:
            steps.append(StepChange(name, text, "kept"))
    return (*steps, *(StepChange(name, text, "removed") for name, text in old.items() if name not in new))
