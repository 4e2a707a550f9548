"""The program file: its ways, policy, front and evidence, as versioned JSON with no secret, path or time."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, ValidationError, model_validator

from manyways.core.errors import InputError
from manyways.core.files import check_writable, write_atomically
from manyways.core.settings import FrozenModel
from manyways.core.task import Task
from manyways.core.text import counted
from manyways.programs.evidence import Evidence, LearningCurve, Targets
from manyways.programs.history import History
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.training_set import NO_ROWS, TrainingSet
from manyways.programs.migrate import migrated
from manyways.programs.policies import AnyPolicy
from manyways.programs.policies.point import ParamValue, Point
from manyways.programs.ways.base import Way
from manyways.programs.ways.module import ModuleWay, as_way
from manyways.programs.ways.prompt import Prompt

logger = logging.getLogger(__name__)

STAND_IN = "The teacher wrote"
"""How a program's note begins when something built-in stands in for the teacher's work."""


def choose(front: Sequence[Point], max_tokens: float) -> Point:
    """Return the most accurate point whose mean tokens per question are within the limit."""
    within = [point for point in front if point.tokens <= max_tokens]
    if not within:
        raise InputError(
            f"No point of the front runs on {max_tokens:g} tokens a question. "
            f"The cheapest takes {min(point.tokens for point in front):.1f}, so raise the limit."
        )
    return max(within, key=lambda point: (point.accuracy, -point.tokens))


VERSION: Final = 3
_MOST_BYTES = 100_000_000
_REFIT = "To measure it again, compile with --from (start_from= in Python)."


class ProgramSpec(FrozenModel):
    """All that a program file holds."""

    version: Literal[3] = VERSION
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
    """Fingerprints of the questions that a teacher saw. A refit never counts them as test questions."""
    params: dict[str, ParamValue] = Field(default_factory=dict)
    ways: tuple[Way, ...]
    """Every way that was proposed, so that any point of the front can run and the policy can be refitted."""
    judge: JudgeSpec = JudgeSpec()
    policy: AnyPolicy
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Below this, the program abstains."""
    targets: Targets = Targets()
    unmet: tuple[str, ...] = ()
    """Why each target that the dev questions cannot promise, or that the test refuted, is not met."""
    front: tuple[Point, ...] = ()
    front_fingerprint: str | None = None
    """A hash of the ways and policies that the front was measured on. Older files have none."""
    evidence: Evidence | None = None
    """How this policy and these ways did on the test questions."""
    learning_curve: LearningCurve | None = None
    notes: tuple[str, ...] = ()
    history: History | None = None
    """The roles of its rows, which a refit keeps. Older files have none."""
    training_set: TrainingSet = NO_ROWS
    """The user's own rows, where a way learns from them."""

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

    @property
    def models_in_use(self) -> dict[str, tuple[str, ...]]:
        """What the name of each model that it may call stood for, a hosted embedder's too."""
        ways, rows = self.ways_in_use, self.training_set
        names = [way.model or self.model for way in ways if way.calls]
        names += [self.judge.model or self.model] * self.policy.uses_judge
        models = {name: self.resolved.get(name, (name,)) for name in names if name}
        if rows.embedder and rows.hosted and any(way.learns for way in ways):
            models[rows.embedder] = rows.hosted.resolved
        return models

    @property
    def prompts(self) -> list[Prompt]:
        """The ways that are prompts, and so have an instruction and may have a plan or demos."""
        return [way for way in self.ways if isinstance(way, Prompt)]

    @property
    def modules(self) -> dict[str, Any]:
        """The user's own modules that have been supplied, by the names of their ways."""
        return {way.name: way.module for way in self.ways if isinstance(way, ModuleWay) and way.module}

    def learning_from(self, training_set: TrainingSet) -> "ProgramSpec":
        """Return the program with these rows, if it asks a way that learns and has no rows yet."""
        lacks_rows = any(way.learns for way in self.ways_in_use) and not self.training_set.rows
        return self.model_copy(update={"training_set": training_set}) if lacks_rows else self

    def with_modules(self, modules: Mapping[str, Any], *, strict: bool = True) -> "ProgramSpec":
        """Return the program with the user's modules in its ways. With `strict`, each must match a way."""
        names = [way.name for way in self.ways]
        if strict and (unknown := [name for name in modules if name not in names]):
            own = [way.name for way in self.ways if isinstance(way, ModuleWay)]
            raise InputError(
                f"The program has no way {unknown[0]!r}. Its modules are: {', '.join(own) or 'none'}."
            )
        for way in self.ways if strict else ():
            if way.name in modules and not way.has_fields_of(as_way(way.name, modules[way.name])):
                raise InputError(
                    f"The program has another way named {way.name!r}. Leave yours out, or race it under a "
                    "new name."
                )
        ways = (
            way.supplied(modules[way.name]) if isinstance(way, ModuleWay) and way.name in modules else way
            for way in self.ways
        )
        return self.model_copy(update={"ways": tuple(ways)})

    @property
    def own_min_confidence(self) -> float:
        """The threshold that the user set, without any that was fitted for a target precision."""
        return (self.targets.min_confidence or 0.0) if self.targets.target_precision else self.min_confidence

    def at(self, point: Point) -> "ProgramSpec":
        """Return the same ways under another point's policy and threshold, and drop the evidence."""
        if not self.front_is_current:
            logger.warning(
                "The program has changed since its front was measured, so no point promises anything. %s",
                _REFIT,
            )
        elif (target := self.targets.target_precision) and point.min_confidence is None:
            logger.warning(
                "This point promises no precision: no threshold was shown to reach the target of %g%%.",
                100 * target,
            )
        if point.policy == self.policy:
            return self
        threshold = max(self.own_min_confidence, point.min_confidence or 0.0)
        return self._unmeasured(policy=point.policy, params=point.params, min_confidence=threshold)

    def abstaining_below(self, min_confidence: float) -> "ProgramSpec":
        """Return the program at another threshold, and drop the evidence."""
        if min_confidence == self.min_confidence:
            return self
        return self._unmeasured(min_confidence=min_confidence)

    def _unmeasured(self, *notes: str, **changes: object) -> "ProgramSpec":
        """Return a changed program, without the evidence and the notes that spoke of it as it was."""
        dropped = {"evidence": None, "unmet": (), "notes": (*self.notes_on_ways, *notes)}
        return self.model_copy(update=changes | dropped)

    @property
    def front_is_current(self) -> bool:
        """Whether the front was measured on the ways as they are now."""
        return self.front_fingerprint in (None, self._front_fingerprint())

    def sealed(self) -> "ProgramSpec":
        """Tie the evidence and the front to the program as it is now."""
        read_back = self.model_validate(self.model_dump(mode="json"))
        seal = {"fingerprint": read_back._own_fingerprint()}
        evidence = self.evidence and self.evidence.model_copy(update=seal)
        return self.model_copy(
            update={"evidence": evidence, "front_fingerprint": read_back._front_fingerprint()}
        )

    def without_stale_evidence(self, path: Path | str) -> "ProgramSpec":
        """Drop the evidence, with a notice, if the program was edited after it was measured."""
        if not self.evidence or self.evidence.fingerprint in (None, self._own_fingerprint()):
            return self
        logger.warning("%s was edited after it was compiled, so its evidence is dropped. %s", path, _REFIT)
        return self._unmeasured("It was edited after it was compiled, so its evidence was dropped.")

    @property
    def notes_on_ways(self) -> list[str]:
        """The notes that stay true for as long as the ways are kept."""
        return [note for note in self.notes if note.startswith(STAND_IN)]

    def _own_fingerprint(self) -> str:
        return self._fingerprint([(self.policy, self.min_confidence)])

    def _front_fingerprint(self) -> str:
        return self._fingerprint([(point.policy, point.min_confidence) for point in self.front])

    def _fingerprint(self, runs: Sequence[tuple[AnyPolicy, float | None]]) -> str:
        """Hash all that decides the answers of some policies, each at its threshold.

        Defaults are left out, so that a key which a later release adds changes nothing.
        """
        asked = {name for policy, _ in runs for name in policy.ways}
        shared = {"model", "task", *(["judge"] if any(policy.uses_judge for policy, _ in runs) else [])}
        dump: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
        parts = [
            self.model_dump(include=shared, exclude={"task": {"columns"}}, **dump),
            # Their keys are not sorted, since the order of a plan's steps is part of its prompt.
            {way.name: json.dumps(way.to_json()) for way in self.ways if way.name in asked},
            [(policy.kind, policy.model_dump(**dump), threshold) for policy, threshold in runs],
        ]
        if any(way.learns for way in self.ways if way.name in asked):
            parts.append(self.training_set.model_dump(**dump))
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def to_json(self) -> str:
        return json.dumps(self.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n"


def read_spec(path: Path) -> ProgramSpec:
    """Return the program in a program file. A saved module is refused, since it needs its code to run."""
    return spec_from(read_json(path), path)


def read_programs(path: Path) -> dict[str, ProgramSpec]:
    """Return a saved module's programs by their predictors' paths, or a program file's own under ""."""
    if not is_saved_module(written := read_json(path)):
        return {"": spec_from(written, path)}
    if not (programs := _programs_of_module(written)):
        raise InputError(f"{path} is a saved DSPy module with no predictor that manyways compiled.")
    return {name: spec_from(program, path) for name, program in programs.items()}


def is_saved_module(written: Any) -> bool:
    """Return whether these JSON values are what DSPy's `save` writes."""
    metadata = written.get("metadata") if isinstance(written, dict) else None
    return isinstance(metadata, dict) and "dependency_versions" in metadata


def _programs_of_module(state: dict[str, Any]) -> dict[str, Any]:
    predictors = {"self": state} if "demos" in state else state  # a bare predictor is saved under no name
    lms = {name: each.get("lm") for name, each in predictors.items() if isinstance(each, dict)}
    return {name: lm["program"] for name, lm in lms.items() if isinstance(lm, dict) and "program" in lm}


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > _MOST_BYTES and not _begins_as_program(path):
            raise InputError(f"{path} is too large to be a program file. Name the file that compile wrote.")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a file that compile wrote.") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON: {error}") from error


def _begins_as_program(path: Path) -> bool:
    """A program or a module is as large as its training rows, but no other large file is parsed."""
    with path.open("rb") as file:
        start = b"".join(file.read(200).split())
    return start.startswith(b'{"version":%d,"method":' % VERSION) or b'{"traces":[' in start


def spec_from(written: Any, path: Path | str) -> ProgramSpec:
    """Check the JSON values of a program file of any version so far. Errors name it as `path`."""
    return _validated(written, path).without_stale_evidence(path)


def _validated(written: Any, path: Path | str) -> ProgramSpec:
    if is_saved_module(written):
        raise InputError(
            f"{path} is a saved DSPy module, and holds none of the code that runs it. Serve it with "
            "`manyways serve FILE --module package.module:Class`, or in Python call `load` on an instance, "
            "which you can then call, evaluate, log or compile again. `show` and `report` need no code."
        )
    version = written.get("version") if isinstance(written, dict) else None
    if not isinstance(version, int):
        raise _damaged(path, "it has no version number")
    if version > VERSION:
        raise InputError(
            f"{path} is a version {version} program, and this release reads up to version {VERSION}. "
            "Upgrade manyways."
        )
    try:
        written = migrated(written)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, f"it is not as version {version} wrote it: {error!r}") from error
    try:
        return ProgramSpec.model_validate(written)
    except ValidationError as error:
        fault = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, fault['loc'])) or 'program'}: {fault['msg']}") from error


def check_replaceable(path: Path) -> ProgramSpec | None:
    """Refuse to write over anything but a program that this release can read, and return that program."""
    check_writable(path)
    try:
        return _validated(read_json(path), path) if path.exists() and path.stat().st_size else None
    except InputError as error:
        raise InputError(f"{error} It was left as it is: move it, or write to another path.") from error


def write_spec(spec: ProgramSpec, path: Path) -> None:
    check_replaceable(path)
    write_atomically(path, spec.to_json())
    if rows := len(spec.training_set.rows):
        logger.warning(
            "%s holds %s of your data, so share it only as you would those.", path, counted(rows, "row")
        )


def _damaged(path: Path | str, cause: str) -> InputError:
    return InputError(f"{path} is damaged or is not a program file ({cause}). Restore it, or compile again.")
