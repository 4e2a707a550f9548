"""The program file: its ways, policy, front and evidence, as versioned JSON with no secret, path or time."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, ValidationError, model_validator

from manyways.core.errors import InputError
from manyways.core.files import check_writable, write_atomically
from manyways.core.intervals import Estimate, PairedGain
from manyways.core.settings import FrozenModel
from manyways.core.task import Task
from manyways.programs.asking.judge import JudgeSpec
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.point import ParamValue, Point
from manyways.programs.way import Way

PROGRAM, COT, SELF_CONSISTENCY = "program", "cot", "self-consistency"
BEST_MODEL = "best-model"


class Measured(FrozenModel):
    """One method's figures. Tokens, calls and cost are means per question."""

    name: str
    accuracy: Estimate
    tokens: float
    calls: float
    cost: float | None
    failed: int
    """Questions left unanswered by a failed call. They are neither right nor wrong."""
    coverage: float = 1.0
    """The share of the other questions on which it did not abstain."""
    precision: Estimate | None = None
    """The accuracy on those alone."""
    outcomes: dict[str, float] = Field(default_factory=dict, exclude=True, repr=False)
    """The grade on each question that did not fail, by id."""


class Evidence(FrozenModel):
    """How the program, and then each baseline, did on unseen questions."""

    questions: int
    overlap: int = 0
    """How many of them were in the dev set too."""
    methods: tuple[Measured, ...]
    gains: dict[str, PairedGain]
    """The program's gain over each baseline, by the baseline's name."""
    verdict: str
    notes: tuple[str, ...] = ()
    metric: str = "accuracy"
    """What each method's `accuracy` measures."""
    sound: bool = True
    """False when most calls failed."""


def choose(front: Sequence[Point], max_tokens: float) -> Point:
    """Return the most accurate point whose mean tokens per question are within the limit."""
    within = [point for point in front if point.tokens <= max_tokens]
    if not within:
        raise InputError(
            f"No point of the front runs on {max_tokens:g} tokens a question. "
            f"The cheapest takes {min(point.tokens for point in front):.1f}, so raise the limit."
        )
    return max(within, key=lambda point: (point.accuracy, -point.tokens))


VERSION: Final = 2
_MOST_BYTES = 100_000_000


class ProgramSpec(FrozenModel):
    """All that a program file holds."""

    version: Literal[2] = VERSION
    method: str
    model: str | None = None
    """The model that the policy was fitted for."""
    redirected: tuple[str, ...] = ()
    """The models named here that a config or a `dspy.LM` defined. They never fall back on a public host."""
    resolved: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The real models that each of those names stood for. Running on others gives a notice."""
    task: Task
    metric: str = "accuracy"
    """What the search made the most of: also "f1", "macro-f1", a user's own "grade", or "agreement"."""
    reference: str | None = None
    """The model whose answers stood in for labels, when the metric is "agreement"."""
    labelled: bool = True
    """False when it was built from bare questions, so that it claims no confidence."""
    taught: tuple[str, ...] = ()
    """Fingerprints of the questions that a teacher saw. A refit never counts them as unseen."""
    params: dict[str, ParamValue] = Field(default_factory=dict)
    ways: tuple[Way, ...]
    """Every way that was proposed, so that any point of the front can run and the policy can be refitted."""
    judge: JudgeSpec = JudgeSpec()
    policy: AnyPolicy
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Below this, the program abstains."""
    front: tuple[Point, ...] = ()
    evidence: Evidence | None = None
    """Of this policy and these prompts, on unseen questions."""
    notes: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, written: Any) -> Any:
        """Read version 1, whose prompts were all compact. Its ways hold theirs, but its judge does not."""
        if isinstance(written, dict) and written.get("version") == 1:
            judge = written.get("judge", {})
            judge = {**judge, "prompts": "compact"} if isinstance(judge, dict) else judge
            return {**written, "version": VERSION, "judge": judge}
        return written

    @model_validator(mode="after")
    def _check_ways(self) -> Self:
        names = {way.name for way in self.ways}
        if len(names) < len(self.ways):
            raise ValueError("two ways have the same name")
        if not self.task.input_fields:
            raise ValueError("the task has no input field")
        for policy in (self.policy, *(point.policy for point in self.front)):
            if not policy.ways or not names.issuperset(policy.ways):
                raise ValueError("a policy asks for no way, or for one that is not listed")
        return self

    @property
    def ways_in_use(self) -> list[Way]:
        by_name = {way.name: way for way in self.ways}
        return [by_name[name] for name in self.policy.ways]

    def at(self, point: Point) -> "ProgramSpec":
        """Return the same ways under another point's policy, of which the evidence says nothing."""
        if point.policy == self.policy:
            return self
        return self.model_copy(update={"policy": point.policy, "params": point.params, "evidence": None})

    def to_json(self) -> str:
        return json.dumps(self.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n"


def read_spec(path: Path) -> ProgramSpec:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is too large to be a program file. Name the file that compile wrote.")
        written = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a file that compile wrote.") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON: {error}") from error
    return spec_from(written, path)


def spec_from(written: Any, path: Path | str) -> ProgramSpec:
    """Check the JSON values of a program file of any version so far. Errors name it as `path`."""
    version = written.get("version") if isinstance(written, dict) else None
    if not isinstance(version, int):
        raise _damaged(path, "it has no version number")
    if version > VERSION:
        raise InputError(
            f"{path} is a version {version} program, and this release reads up to version {VERSION}. "
            "Upgrade manyways."
        )
    try:
        return ProgramSpec.model_validate(written)
    except ValidationError as error:
        fault = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, fault['loc'])) or 'program'}: {fault['msg']}") from error


def check_replaceable(path: Path) -> None:
    """Refuse to write over anything but a program that this release can read."""
    check_writable(path)
    if path.exists() and path.stat().st_size:
        try:
            read_spec(path)
        except InputError as error:
            raise InputError(f"{error} It was left as it is: move it, or write to another path.") from error


def write_spec(spec: ProgramSpec, path: Path) -> None:
    check_replaceable(path)
    write_atomically(path, spec.to_json())


def _damaged(path: Path | str, cause: str) -> InputError:
    return InputError(f"{path} is damaged or is not a program file ({cause}). Restore it, or compile again.")
