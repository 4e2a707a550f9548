"""The calls that a piece of work may make, known before any is made."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from manyways.core.task import Question
from manyways.core.usage import Usage
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Role
from manyways.programs.policies.base import Batch, Responses
from manyways.programs.ways.prompt import Way

SETTING_UP, ANSWERING, JUDGING = "set-up", "answers", "scores"

# Reply lengths, with chain of thought as 1. Those of the ways are round figures from recorded replies.
DIRECT_LENGTH = 0.05
_VERDICT, _TERSE, _EXPLAINED_SCORE, _FILLED_PLAN = 0.01, 0.35, 0.6, 2.0


class CallCounts(NamedTuple):
    """A workload's calls, whether stored or not."""

    least: float
    likely: float
    most: float
    expected: float


@dataclass(frozen=True, slots=True)
class Workload:
    """Between `least` and `most` calls of one shape."""

    stage: str
    least: float
    most: float
    role: Role = "solver"
    named: str | None = None
    likely: float | None = None
    """The most calls to expect, where `most` is far-fetched."""
    expected: float | None = None
    """The mean number of calls. None takes the middle of the likely range."""

    own_bytes: int = 300
    """The prompt's own text, besides the task's definition and what the next two fields count."""
    questions: int = 1
    carried: int = 0
    """How many earlier replies the prompt may hold, such as a plan or a solution to judge."""
    length: float = 1.0
    """The usual length of a reply, as a multiple of chain of thought's."""
    max_tokens: int | None = None

    way: Way | None = None
    """The way that is asked, if known, so that its replies can be looked up in the store."""
    asked: Sequence[Question] = field(default=(), repr=False)
    """The questions that it is asked, if they are only some of the job's."""
    stored: float = 0.0
    """How many of the calls the store can answer."""
    measured: tuple[Usage, ...] = ()
    """Real calls of this shape, from the store or from a pilot."""
    compiled_tokens: Mapping[str | None, float] = field(default_factory=dict)
    """By model, the mean tokens of a call that a program's file records."""

    @property
    def calls(self) -> CallCounts:
        high = self.most if self.likely is None else min(self.likely, self.most)
        mean = (self.least + high) / 2 if self.expected is None else self.expected
        return CallCounts(self.least, high, self.most, min(max(mean, self.least), self.most))


def of_way(way: Way, least: float, most: float, *, stage: str = ANSWERING) -> Workload:
    """Describe the calls that ask one way."""
    prompt = json.dumps([way.instruction, way.ending, way.plan, way.demos], ensure_ascii=False)
    by_kind = {"direct": DIRECT_LENGTH, "plan": _FILLED_PLAN}
    return Workload(
        stage,
        least,
        most,
        named=way.model,
        own_bytes=len(prompt.encode()),
        length=_TERSE if way.name.startswith("terse") else by_kind.get(way.kind, 1.0),
        max_tokens=way.sampling.max_tokens,
        way=way,
    )


def of_plans(calls: int, max_tokens: int | None) -> Workload:
    """Describe the calls that fill in a plan which is yet to be written."""
    return Workload(ANSWERING, calls, calls, carried=1, length=_FILLED_PLAN, max_tokens=max_tokens)


def of_judge(judge: JudgeSpec, least: float, most: float, *, stage: str = JUDGING) -> Workload:
    """Describe the calls that score replies. Under the paper's prompts, a 1-10 score is explained first."""
    explains = judge.scale == "one_to_ten" and judge.prompts != "compact"
    length = _EXPLAINED_SCORE if explains else _VERDICT
    return Workload(stage, least, most, "judge", judge.model, own_bytes=600, carried=1, length=length)


def of_program(spec: ProgramSpec, questions: int) -> list[Workload]:
    """List a program's calls. Its first wave is certain, and at most every way is asked and rated."""
    opening = spec.policy.step(Responses())
    certain = opening.ask if isinstance(opening, Batch) else ()
    loads = [of_way(way, questions * (way.name in certain), questions) for way in spec.ways_in_use]
    if spec.policy.uses_judge:
        loads.append(of_judge(spec.judge, 0, questions * len(loads)))

    on_dev = [point for point in spec.front if point.policy == spec.policy and point.tokens]
    means = spec.evidence.methods[0] if spec.evidence else on_dev[0] if on_dev else None
    if means is None or not means.calls:
        return loads
    # The compile measured calls and tokens, but not their share among the ways after the first wave.
    open_calls = sum(load.most - load.least for load in loads)
    share = (means.calls - len(certain)) * questions / open_calls if open_calls else 0.0
    tokens = {spec.model: means.tokens / means.calls}
    return [
        replace(load, expected=load.least + share * (load.most - load.least), compiled_tokens=tokens)
        for load in loads
    ]
