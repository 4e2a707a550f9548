"""How a plan changed from each depth to the next."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from manyways.programs.ways.prompt import Prompt

Change = Literal["kept", "added", "reworded", "removed"]


@dataclass(frozen=True, slots=True)
class StepChange:
    """One key of a nested plan, and what the refinement did to it."""

    path: tuple[str, ...]
    text: str
    change: Change
    before: str = ""


@dataclass(frozen=True, slots=True)
class Revision:
    """A plan beside the one that it was refined from."""

    way: Prompt
    parent: Prompt | None
    """None for the first plan of a chain."""
    steps: tuple[StepChange, ...]

    @property
    def summary(self) -> str:
        if self.parent is None:
            return "the starting plan"
        changes = [step.change for step in self.steps]
        counts = [f"{changes.count(c)} {c}" for c in ("added", "reworded", "removed") if c in changes]
        if not counts and json.dumps(self.way.plan) != json.dumps(self.parent.plan):
            counts = ["steps reordered"]
        return f"from {self.parent.name}: {', '.join(counts) or 'no change'}"


def revisions(ways: Sequence[Prompt]) -> list[Revision]:
    """Compare each plan with the one before it. A depth that does not rise starts another chain."""
    found: list[Revision] = []
    for way in ways:
        if way.plan is None or way.sample_of:
            continue
        copied = [each.way for each in found if (each.way.plan, each.way.depth) == (way.plan, way.depth)]
        if any(
            (each.model, each.effort, each.demos) != (way.model, way.effort, way.demos) for each in copied
        ):
            continue  # the same plan on another rung of the ladder, or with demos
        last = found[-1].way if found else None
        parent = last if last and (last.depth or 0) < (way.depth or 0) else None
        found.append(Revision(way, parent, _steps((parent or way).plan or {}, way.plan)))
    return found


def _steps(old_plan: Mapping[str, JsonValue], new_plan: Mapping[str, JsonValue]) -> tuple[StepChange, ...]:
    old, new = dict(_flattened(old_plan)), dict(_flattened(new_plan))
    steps = []
    for path, text in new.items():
        if path not in old:
            steps.append(StepChange(path, text, "added"))
        elif old[path] != text:
            steps.append(StepChange(path, text, "reworded", before=old[path]))
        else:
            steps.append(StepChange(path, text, "kept"))
    return (*steps, *(StepChange(path, text, "removed") for path, text in old.items() if path not in new))


def _flattened(
    node: Mapping[str, JsonValue], path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the path and text of every key, each before those nested in it. A list's items are numbered."""
    for key, value in node.items():
        if isinstance(value, list):
            value = {f"{number}.": item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield (*path, key), ""
            yield from _flattened(value, (*path, key))
        else:
            yield (*path, key), "" if value is None else str(value)
