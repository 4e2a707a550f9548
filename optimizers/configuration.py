"""Checking a compile's options against one another, before any call, so that a mistake costs nothing."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Task
from manyways.data.classes import labels_of
from manyways.optimizers.dry_run import stand_ins
from manyways.optimizers.fitting.settings import Method
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.kept_ways import kept_targets, lacks_label, runnable, with_ways_as_given
from manyways.optimizers.pipeline import WRITTEN_ROUNDS, Pipeline
from manyways.optimizers.presets import Preset, preset_for
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.baselines.methods import fixed_ways
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.outputs import closed_outputs
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.module import ModuleWay, as_way
from manyways.programs.ways.own_predictor import OWN_MODULE
from manyways.programs.ways.own_prompt import OWN_PROMPT, OwnPrompt
from manyways.signatures.labels import needed_shortlist

logger = logging.getLogger(__name__)

_TRAINING_SHARE, _MOST_TRAINING_QUESTIONS = 0.2, 24
_FEWEST_TO_LEARN, _ENOUGH_TO_LEARN = 10, 60
"""Dev questions: the fewest that `learn=true` takes, and those from which `auto` learns unasked."""
_NOT_RACED = (
    "Your module is a baseline but was not raced, since a program file cannot hold its types, options or "
    "adapter. To race it too, pass it in `ways`."
)
_OUTDATED = "As {} lists only the old labels, it is a baseline but was not raced. Update it to race it too."
_NEED_LABELS = ("selector", "threshold", "min_confidence")
_NEED_SEARCH = (
    *("models", "efforts", "learn", "extra_ways"),
    *("target_accuracy", "target_precision", "max_cost_per_question"),
)


def read_settings(
    given: Mapping[str, object],
    *,
    method: str = "auto",
    formats: Sequence[str] | None = None,
    start_from: ProgramSpec | None = None,
) -> CompileSettings:
    """Return the settings that the user gave, over those that a refit takes from its program."""
    implied: dict[str, object] = {}
    if start_from:
        if formats or method not in ("auto", start_from.method):
            raise InputError("A refit keeps the program's method and formats. Give neither, or compile anew.")
        method, implied = start_from.method, start_from.targets.model_dump(exclude_none=True)
        implied |= {"min_confidence": start_from.own_min_confidence, "prompts": start_from.judge.prompts}
        implied |= {"metric": start_from.metric} if start_from.metric in ("f1", "macro-f1") else {}
    if isinstance(formats, str):
        raise InputError("`formats` must be a list, with one format in each item.")
    if formats and method not in ("auto", "format-adapter"):
        logger.warning("The method %s has no use for formats.", method)
    implied |= {"method": method} if method in get_args(Method) else {}
    implied |= {"fixed_formats": formats} if formats else {}
    return CompileSettings.read({**implied, **given})


def configure(
    task: Task,
    roles: Roles,
    settings: CompileSettings,
    parts: Split,
    *,
    method: str = "auto",
    preset: Preset | None = None,
    ways: Mapping[str, Any] | None = None,
    current: Sequence[Way] = (),
    start_from: ProgramSpec | None = None,
    labelled: bool = True,
    notes: Sequence[str] = (),
    **fields: Any,
) -> Pipeline:
    """Check the options, resolve the settings for the models and the examples, and return the pipeline.

    Args:
        method: A baseline's name. A method that is searched is named by `settings.method`.
        preset: The proposers to use in place of the method's own.
        ways: The user's own modules, by name.
        current: What the user runs now: their prompt, and the predictor that is being compiled.
        fields: Further fields of `Pipeline`.
    """
    method = start_from.method if start_from else method
    method = settings.method if method in get_args(Method) else method
    preset = preset or preset_for(method, labelled=labelled, refit=bool(start_from))
    if not labelled:
        _check_unlabelled(settings, is_fitted=bool(start_from) or preset_for(method).learns)
        notes = [*notes, "It was built from questions with no answers, so it claims no confidence."]
    if ways is not None and not isinstance(ways, Mapping):
        raise InputError("`ways` must be a dict from names to modules, such as ways={'rule': MyRule()}.")
    own = [as_way(name, way) for name, way in (ways or {}).items()]
    outdated: dict[str, Way] = {}
    if start_from:
        # A module takes the state that was saved with it, unless that was written for other labels.
        is_relabelled = labels_of(start_from.task) != labels_of(task)
        start_from = with_ways_as_given(start_from, [*current, *own] if is_relabelled else current)
        outdated = {w.name: w for w in (*current, *start_from.ways) if lacks_label(w, start_from.task, task)}
        start_from = runnable(start_from, ways or {}, outdated, settings, roles)
        notes = [*notes, *kept_targets(start_from, settings), *start_from.notes_on_ways]
        notes += [_OUTDATED.format(name) for name, way in outdated.items() if way.is_own]
        if start_from.reference and not fields.get("reference"):  # beside labels, its answers only train
            start_from = start_from.model_copy(update={"training_set": start_from.training_set.by_model()})
    kept = start_from.ways if start_from else ()
    own = [way for way in own if way.name not in {each.name for each in kept}]

    roles.model("teacher")
    # The paper's 1-10 score serves the paper's selectors. Otherwise a single token is cheaper.
    is_published = settings.method != "auto" or settings.selector not in (None, "sequential")
    judge = JudgeSpec(
        scale="one_to_ten" if is_published else "yes_or_no",
        model=roles.model("judge").name if roles.judge else None,
        prompts=settings.prompts or roles.prompts_for("judge"),
    )
    settings = settings.for_models(
        roles, [*settings.models, *(w.model for w in (*kept, *current, *own) if w.model)]
    )
    own, current = list(map(settings.applied, own)), [_as_run_now(way, settings) for way in current]
    if preset.is_searched:
        parts = _with_training(parts, settings) if method == "auto" and not start_from else parts
        raced = [way for way in current if method == "auto" and not isinstance(way, ModuleWay)]
        preset = preset.with_ways(
            [way for way in raced if way.name not in outdated], own, settings.extra_ways
        )
        notes = [*notes, *[_NOT_RACED] * (method == "auto" and raced != current)]
    shortlists = bool(labelled and needed_shortlist(task))  # every way's shortlist comes from the labels
    could_learn = preset.learns or shortlists or any(way.learns for way in kept)
    learns = (could_learn and settings.learn is not False) or any(way.learns for way in own)
    preset = replace(preset, learns=learns)

    by_name = {way.name: way for way in (*current, *outdated.values(), *kept, *own) if way.is_own}
    fields |= {"own": tuple(by_name.values()), "labelled": labelled, "notes": tuple(notes)}
    pipeline = Pipeline(task, roles, settings, preset, parts, judge, start_from, **fields)
    _check_metric(pipeline)
    _check_learning(pipeline)
    _check_ways(pipeline, own)
    return pipeline


def _check_unlabelled(settings: CompileSettings, *, is_fitted: bool) -> None:
    if is_fitted:
        raise InputError(
            "The examples have no answer column, and this compile fits on answers. Name it with "
            f"{option('answer_column')}. With no answers, use {option('method', 'format-adapter')}, "
            f"{option('method', 'auto-evolve')} or {option('reference')}."
        )
    searched = [name for name in _NEED_LABELS if getattr(settings, name)]
    searched += ["a range of sizes or depths"] * (len(settings.sizes) > 1 or len(settings.depths) > 1)
    if searched:
        raise InputError(f"With no answers nothing is fitted, so {searched[0]} cannot be honoured. Drop it.")


def _check_metric(pipeline: Pipeline) -> None:
    metric, answer_type = pipeline.settings.metric, pipeline.task.answer_type
    if pipeline.reference:
        pipeline.roles.engine.model(pipeline.reference.model)
    if metric != "accuracy" and (pipeline.graders or pipeline.reference):
        raise InputError(
            f"{option('metric', metric)} cannot be joined with a metric of your own or {option('reference')}."
        )
    if pipeline.graders and pipeline.reference:
        raise InputError("A reference model is matched by its answers. Drop the metric, or the reference.")
    if metric == "macro-f1" and answer_type not in ("label", "yes_no", "choice"):
        raise InputError(
            f"macro-f1 is a mean over classes, and the answer type is {answer_type}. Give "
            f"{option('answer_type', 'label')}, or another {option('metric')}."
        )


def _check_learning(pipeline: Pipeline) -> None:
    """Refuse the options that teach a classifier, where there will be none."""
    method, split, embedder = pipeline.preset.method, pipeline.split, pipeline.settings.embedder
    if embedder not in (None, "none") and not pipeline.preset.learns:
        raise InputError(f"No way of this compile learns from the labels. Drop {option('embedder')}.")
    if method == "nearest-demos" and not pipeline.preset.learns:
        raise InputError(f"{option('method', method)} learns from the labels. Drop learn=false.")
    if split.unlabelled and not (method == "auto" and pipeline.preset.learns):
        raise InputError(
            f"{option('unlabelled')} needs the method auto, in which a model answers those rows and a "
            "classifier learns from it. Drop it, or the method and any learn=false."
        )
    if (split.unlabelled or method == "classifier") and not pipeline.may_classify:
        asked = option("unlabelled") if split.unlabelled else option("method", method)
        if closed_outputs(pipeline.task):
            raise InputError(f"{asked} needs examples of two classes or more outside the test set. Add some.")
        raise InputError(
            f"{asked} needs answers that are classes, and these are of the type {pipeline.task.answer_type}. "
            f"Drop it, or give {option('answer_type', 'label')} or {option('labels')}."
        )


def _check_ways(pipeline: Pipeline, own: Sequence[Way]) -> None:
    """Refuse a method or a way that cannot answer these questions, and a pin that the ways cannot meet."""
    task, settings, method = pipeline.task, pipeline.settings, pipeline.preset.method
    questions = [example.question for example in (*pipeline.split.dev, *pipeline.split.test)]
    if own and not (method == "auto" and pipeline.preset.is_searched):
        raise InputError(f"`ways` are raced by the method auto alone, and not by {method}. Drop one of them.")
    is_unused = not (method == "auto" and pipeline.preset.is_searched) and not pipeline.split.test
    if is_unused and any(isinstance(way, OwnPrompt) for way in pipeline.own):
        raise InputError(f"{option('prompt')} is a baseline here, which needs test questions with answers.")
    if not pipeline.preset.is_searched:
        fixed_ways(method, task, settings, questions)
        if idle := [name for name in _NEED_SEARCH if getattr(settings, name)]:
            raise InputError(f"`{idle[0]}` steers a search, and {method} has none here. Drop it.")
        return
    for extra in settings.extra_ways:
        fixed_ways(extra, task, settings, questions)
    plain = list(pipeline.tester.plain)
    built_in = {"direct", "terse", "nearest-demos", OWN_PROMPT, OWN_MODULE, *(way.name for way in plain)}
    for way in own:
        if way.name in built_in:
            raise InputError(f"The name {way.name!r} belongs to a built-in way. Give yours another.")
        if reason := way.why_unavailable():
            raise InputError(f"The way {way.name!r} cannot run here. {reason}")
        way.check_savable()
        bound = way.bind(task, pipeline.roles)
        for question in questions:
            bound.check_question(question)
    expected = pipeline.kept or plain[: method == "auto"]
    for proposers in pipeline.preset.rounds[:WRITTEN_ROUNDS]:
        expected += [way for proposer in proposers for way in stand_ins(proposer, pipeline)]
    allowed_ways([way.tags for way in (*expected, *own)], settings)


def _with_training(parts: Split, settings: CompileSettings) -> Split:
    """Set some dev questions aside for ways to learn from, if the user asks or if there are enough."""
    learn, count = settings.learn, len(parts.dev)
    if learn is None:
        # A promise of precision needs every dev question that it can get.
        learn = settings.prompts == "paper" and not settings.target_precision and count >= _ENOUGH_TO_LEARN
    if learn and count < _FEWEST_TO_LEARN:
        raise InputError(
            f"Learning takes {_FEWEST_TO_LEARN} dev questions or more, not {count}. Drop `learn`."
        )
    training = min(_MOST_TRAINING_QUESTIONS, round(_TRAINING_SHARE * count))
    return parts.with_training(training) if learn else parts


def _as_run_now(way: Way, settings: CompileSettings) -> Way:
    """Return what the user runs now, with none of the compile's settings that would change its replies."""
    limited = way if way.max_tokens else settings.with_max_tokens(way)
    return replace(limited, logprobs=settings.method == "auto") if isinstance(limited, OwnPrompt) else limited
