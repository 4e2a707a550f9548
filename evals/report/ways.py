"""A program's ways as the page lists them, with how each plan changed from the depth before."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import JsonValue

from manyways.core.text import counted
from manyways.programs.file import ProgramSpec
from manyways.programs.ways.base import Way
from manyways.programs.ways.own_prompt import OwnPrompt
from manyways.programs.ways.prompt import Prompt


class Step(NamedTuple):
    """One key of a nested plan, and what the refinement did to it."""

    path: tuple[str, ...]
    text: str
    change: Literal["first", "kept", "added", "reworded", "removed"]
    before: str = ""


class ShownWay(NamedTuple):
    """One way, which stands for its repeat samples too."""

    way: Way
    details: str
    text: str = ""
    steps: Sequence[Step] = ()


def shown_ways(spec: ProgramSpec) -> dict[str, list[ShownWay]]:
    """Return the program's ways under their headings."""
    plans, samples = list(revisions(spec.prompts)), Counter(way.family for way in spec.ways)
    shown: dict[str, list[ShownWay]] = {
        "Your own": [],
        "Formats": [],
        "The plan, from depth to depth": plans,
        "Other ways": [],
    }
    seen = {plan.way.family for plan in plans}
    for way in spec.ways:
        if way.family not in seen:
            seen.add(way.family)
            each = described(way, samples[way.family])
            if isinstance(way, OwnPrompt):
                text = "\n\n".join(f"{message.role}: {message.content}" for message in way.messages)
                each = each._replace(text=text)
            shown["Your own" if way.is_own else "Formats" if way.format else "Other ways"].append(each)
    return {heading: ways for heading, ways in shown.items() if ways}


def described(way: Way, samples: int) -> ShownWay:
    details: list[object]
    if isinstance(way, Prompt):
        details, text = [way.category, way.demos and counted(len(way.demos), "demo")], way.instruction
        details.append(way.nearest and f"the {way.nearest} nearest labelled rows")
    else:
        details, text = [way.to_json()["kind"]], (type(way).__doc__ or "").partition("\n")[0]
        if text.startswith(f"{type(way).__name__}("):
            text = ""  # a dataclass with no docstring is given its signature as one
    details.append(way.shortlist and f"a shortlist of {way.shortlist} labels")
    details += [way.model, way.effort and f"{way.effort} effort"]
    details.append(samples > 1 and f"the first of {samples} samples")
    return ShownWay(way, ", ".join(str(each) for each in details if each), text)


def revisions(ways: Sequence[Prompt]) -> Iterator[ShownWay]:
    """Compare each plan with the one before it. A depth that does not rise starts another chain."""
    shown: list[Prompt] = []
    for way in ways:
        same = [each for each in shown if (each.plan, each.depth) == (way.plan, way.depth)]
        # The same plan may be there again on another model, or with demos.
        is_copy = any(_variant(each) != _variant(way) for each in same)
        if way.plan is None or way.sample_of or is_copy:
            continue
        if shown and (shown[-1].depth or 0) < (way.depth or 0):
            yield _compared(way, shown[-1])
        else:
            steps = [Step(path, text, "first") for path, text in _flattened(way.plan)]
            yield ShownWay(way, "the starting plan", steps=steps)
        shown.append(way)


def _variant(way: Prompt) -> tuple[object, ...]:
    return way.model, way.effort, way.demos, way.nearest


def _compared(way: Prompt, parent: Prompt) -> ShownWay:
    old, new = dict(_flattened(parent.plan or {})), dict(_flattened(way.plan or {}))
    steps = []
    for path, text in new.items():
        if old.get(path, text) != text:
            steps.append(Step(path, text, "reworded", before=old[path]))
        else:
            steps.append(Step(path, text, "kept" if path in old else "added"))
    steps += [Step(path, text, "removed") for path, text in old.items() if path not in new]
    changes = Counter[str](step.change for step in steps)
    counts = ", ".join(f"{changes[c]} {c}" for c in ("added", "reworded", "removed") if changes[c])
    summary = counts or ("no change" if list(old) == list(new) else "steps reordered")
    return ShownWay(way, f"from {parent.name}: {summary}", steps=steps)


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
