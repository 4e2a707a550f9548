"""A program's ways as the page lists them: formats, plans, and every other kind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from manyways.core.text import counted
from manyways.evals.report.plans import Revision, revisions
from manyways.programs.file import ProgramSpec
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import Prompt


@dataclass(frozen=True, slots=True)
class ShownWay:
    """One way, which stands for its repeat samples too."""

    way: Way
    details: str
    text: str

    @classmethod
    def of(cls, way: Way, samples: int) -> Self:
        details: list[object]
        if isinstance(way, Prompt):
            details, text = [way.category, way.demos and counted(len(way.demos), "demo")], way.instruction
        else:
            # A dataclass with no docstring is given its signature as one, which tells a reader nothing.
            summary = (type(way).__doc__ or "").partition("\n")[0]
            details, text = (
                [way.to_json()["kind"]],
                "" if summary.startswith(f"{type(way).__name__}(") else summary,
            )
        details += [
            way.model,
            way.effort and f"{way.effort} effort",
            samples > 1 and f"the first of {samples} samples",
        ]
        return cls(way, ", ".join(str(each) for each in details if each), text)


@dataclass(frozen=True, slots=True)
class ShownWays:
    spec: ProgramSpec
    formats: Sequence[ShownWay]
    plans: Sequence[Revision]
    others: Sequence[ShownWay]

    @classmethod
    def of(cls, spec: ProgramSpec) -> Self:
        plans, samples = revisions(spec.prompts), Counter(way.family for way in spec.ways)
        first_of_family: dict[str, Way] = {}
        for way in spec.ways:
            first_of_family.setdefault(way.family, way)
        for revision in plans:
            first_of_family.pop(revision.way.family, None)
        shown = [ShownWay.of(way, samples[family]) for family, way in first_of_family.items()]
        formats = [each for each in shown if each.way.format]
        return cls(spec, formats, plans, [each for each in shown if not each.way.format])
