"""The calls that a piece of work may make, known before any is made."""

import json
from dataclasses import dataclass

from manyways.programs.asking.roles import Role
from manyways.programs.policies.base import Seen, Wave
from manyways.programs.spec import ProgramSpec

SETTING_UP, ANSWERING, JUDGING = "set-up", "answers", "scores"


@dataclass(frozen=True, slots=True)
class Workload:
    """Between `least` and `most` calls of one shape."""

    stage: str
    least: int
    most: int
    role: Role = "solver"
    named: str | None = None
    own_bytes: int = 300
    """The prompt's own text, besides the task's definition and what the next two fields count."""
    questions: int = 1
    carried: int = 0
    """How many earlier replies the prompt may hold, such as a plan or a solution to judge."""
    max_tokens: int | None = None
    brief: bool = False
    """Whether the reply should be a word or two."""
    likely: int | None = None
    """The most calls to expect, where `most` is far-fetched."""


def of_program(spec: ProgramSpec, questions: int) -> list[Workload]:
    """The first wave is always sent. At most, every way is asked and rated."""
    opening = spec.policy.step(Seen())
    certain = opening.ask if isinstance(opening, Wave) else ()
    loads = [
        Workload(
            ANSWERING,
            questions * (way.name in certain),
            questions,
            named=way.model,
            own_bytes=len(
                json.dumps([way.instruction, way.ending, way.plan, way.demos], ensure_ascii=False).encode()
            ),
            max_tokens=way.sampling.max_tokens,
        )
        for way in spec.ways_in_use
    ]
    if spec.policy.uses_judge:
        loads.append(judging(0, questions * len(loads), named=spec.judge.model))
    return loads


def judging(least: int, most: int, *, stage: str = JUDGING, named: str | None = None) -> Workload:
    return Workload(stage, least, most, "judge", named, carried=1, brief=True)
