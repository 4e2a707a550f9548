"""What a refit keeps of the earlier program: its ways, as they can run now, and its targets."""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from manyways.core.errors import InputError
from manyways.core.task import Task
from manyways.data.classes import labels_of
from manyways.optimizers.settings import CompileSettings
from manyways.programs.file import ProgramSpec
from manyways.programs.learning.training_set import NO_ROWS
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.sequential import Sequential
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.base import Way, available
from manyways.programs.ways.own_predictor import OwnPredictor
from manyways.programs.ways.own_prompt import OWN_PROMPT, OwnPrompt


def runnable(
    spec: ProgramSpec,
    modules: Mapping[str, Any],
    outdated: Container[str],
    settings: CompileSettings,
    roles: Roles,
) -> ProgramSpec:
    """Return an earlier program with the user's modules in it, less the ways that cannot or may not run.

    Its models become the defaults of `roles`.
    """
    roles.default, roles.redirected = spec.model, spec.redirected
    if spec.judge.model and not roles.judge:
        roles.judge = roles.model("judge", named=spec.judge.model).name
    spec = spec.with_modules({way.name: modules[way.name] for way in spec.ways if way.name in modules})
    if not (kept := [settings.with_max_tokens(way) for way in available(spec.ways)]):
        raise InputError("None of the program's ways can run here. Install bubblewrap, or compile anew.")
    kept = [way for way in kept if way.name not in outdated] or kept
    if settings.learn is False:
        spec = spec.model_copy(update={"training_set": NO_ROWS})
        # A way that learns only a shortlist stays, since the labels' names can give that too.
        if not (kept := [way for way in kept if not replace(way, shortlist=0).learns]):
            raise InputError("Every way of this program learns from the labels. Drop learn=false.")
    names = [way.name for way in kept]
    asked = tuple(name for name in spec.policy.ways if name in names)
    policy = spec.policy.model_copy(update={"ways": asked})
    if not asked or (asked != spec.policy.ways and isinstance(policy, Sequential)):
        policy = Vote(ways=asked or (names[0],))  # the fitted weights and prices were of all its ways
    params = spec.params if policy == spec.policy else {}
    return spec.model_copy(update={"ways": tuple(kept), "policy": policy, "params": params})


def with_ways_as_given(spec: ProgramSpec, given: Sequence[Way]) -> ProgramSpec:
    """Return an earlier program with the user's ways as they are now, and their prompt in its variants."""
    by_name = {(way.name, way.kind): way for way in given}

    def as_given(way: Way) -> Way:
        if isinstance(way, OwnPrompt) and isinstance(new := by_name.get((OWN_PROMPT, way.kind)), OwnPrompt):
            return replace(new, name=way.name, nearest=way.nearest, logprobs=way.logprobs)
        return by_name.get((way.name, way.kind), way)

    return spec.model_copy(update={"ways": tuple(map(as_given, spec.ways))})


def lacks_label(way: Way, old: Task, task: Task) -> bool:
    """Return whether the user's prompt or predictor lists an output's old labels, but not a new one.

    It could never answer with that label. Yet it wins ties, and so would win a race if the label is rare.
    """
    text, before = json.dumps(way.to_json(), ensure_ascii=False).casefold(), labels_of(old)
    lacking = {name for name, label in labels_of(task) - before if label.casefold() not in text}
    is_named = [label.casefold() in text for name, label in before if name in lacking]
    return isinstance(way, OwnPrompt | OwnPredictor) and 2 * sum(is_named) > len(is_named)


def kept_targets(spec: ProgramSpec, settings: CompileSettings) -> list[str]:
    targets = spec.targets.model_dump(exclude_none=True, exclude={"min_confidence"})
    same = [f"{name}={value:g}" for name, value in targets.items() if getattr(settings, name) == value]
    return [f"The refit kept {' and '.join(same)}."] if same else []
