"""All that a compile settles before its first call, so that a mistake costs nothing."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self, get_args

from pydantic import JsonValue

from manyways.core.cells import Grader, Spending
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example, Task
from manyways.optimizers.fitting.precision import fewest_questions
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import Method
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.forecast.compile import assumed_forecast
from manyways.optimizers.forecast.estimate import Forecast
from manyways.optimizers.proposers import outline, proposer_classes
from manyways.optimizers.proposers.base import Proposer
from manyways.optimizers.proposers.learned import MOST_TRAINING_QUESTIONS
from manyways.optimizers.proposers.plain import baseline_ways
from manyways.optimizers.reference import Reference
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, split
from manyways.programs.baselines.methods import method_named
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.prompt import Way
from manyways.sandbox import runner

logger = logging.getLogger(__name__)

_TRAINING_SHARE = 0.2
_FEWEST_TO_LEARN, _ENOUGH_TO_LEARN = 10, 60
"""Dev questions: the fewest that `learn=true` takes, and those from which `auto` learns unasked."""
_NARROWER = ((10, 3), (6, 2), (4, 1), (2, 0))
"""The formats and depths that `auto` falls back on under a cap."""
_SHARE_OF_CAP = 0.8
_NEED_LABELS = ("selector", "threshold", "min_confidence")
_NEED_SEARCH = ("models", "efforts", "learn", "target_accuracy", "target_precision", "max_cost_per_question")


@dataclass
class CompileConfig:
    """A task, its models and its settings, checked against one another."""

    task: Task
    roles: Roles
    settings: CompileSettings
    unfitted: str | None = None
    """A method such as `cot`, which is built and checked but has nothing to search."""
    start_from: ProgramSpec | None = None
    """A program whose ways are kept, so that only the policy is fitted."""
    grader: Callable[[Task, Example], Grader] | None = None
    """A user's own metric, in place of comparing answers."""
    spending: Callable[[Task, Example], Spending] | None = None
    """What a question costs in all, where the program is one predictor of a module."""
    reference: Reference | None = None
    demos: tuple[dict[str, JsonValue], ...] = ()
    """The user's own, which every way is given."""
    labelled: bool = True
    """False for bare questions, from which a method is built with no search."""
    shortcuts: bool = True
    """Whether `auto` also tries a direct answer and terse notes. The demo's task asks for brevity itself."""
    notes: list[str] = field(default_factory=list)
    on_stage: Callable[[str], None] = field(default=lambda stage: None)
    on_forecast: Callable[[Forecast], None] | None = None
    """Is given the forecast that follows from the first real replies."""
    on_proposed: Callable[[Sequence[Way]], None] = field(default=lambda ways: None)
    """Is given each proposer's ways as soon as they are written."""
    on_fit: Callable[[Fit], None] = field(default=lambda found: None)
    """Is given the search's result, before the unseen questions are asked."""

    @classmethod
    def configure(
        cls,
        task: Task,
        roles: Roles,
        *,
        method: str = "auto",
        formats: Sequence[str] | None = None,
        settings: Mapping[str, object] | None = None,
        start_from: ProgramSpec | None = None,
        **fields: Any,
    ) -> Self:
        """Make one from the options as a user gives them."""
        given: dict[str, object] = {"seed": roles.engine.seed}
        if start_from:
            if formats or method not in ("auto", start_from.method):
                raise InputError(
                    "A refit keeps the program's method and formats. Give neither, or compile anew."
                )
            method = start_from.method
            given |= _kept_settings(start_from)
            roles.default, roles.redirected = start_from.model, start_from.redirected
            if start_from.judge.model and not roles.judge:
                roles.judge = roles.model("judge", named=start_from.judge.model).name
        if isinstance(formats, str):
            raise InputError("`formats` must be a list, with one format in each item.")
        if formats and method not in ("auto", "format-adapter"):
            logger.warning("The method %s has no use for formats.", method)
        searched = method in get_args(Method)
        given |= ({"method": method} if searched else {}) | ({"fixed_formats": formats} if formats else {})
        checked = CompileSettings.read({**given, **(settings or {})})
        kept = (
            start_from.targets.model_dump(exclude_none=True, exclude={"min_confidence"}) if start_from else {}
        )
        if same := [f"{name}={value:g}" for name, value in kept.items() if getattr(checked, name) == value]:
            fields["notes"] = [*fields.get("notes", ()), f"The refit kept {' and '.join(same)}."]
        return cls(task, roles, checked, None if searched else method, start_from, **fields)

    def __post_init__(self) -> None:
        self.roles.model("teacher")
        self.roles.model("judge")
        if self.reference:
            self.roles.engine.model(self.reference.model)
        if self.start_from:
            self.start_from = _runnable(self.start_from, self.settings)
        self._given = self.settings
        self._prepared: Split | None = None
        kept = [way.model for way in self.start_from.ways if way.model] if self.start_from else []
        self.settings = self.settings.for_models(self.roles, [*self.settings.models, *kept])
        self._check_metric()
        if not self.labelled:
            self._drop_search()
        if not self.unfitted:
            allowed_ways([way.tags for way in self.expected_ways], self.settings)
        elif not method_named(self.unfitted).has_file:
            raise InputError(
                f"The method {self.unfitted} has nothing to fit or to save. Run it with eval or compare."
            )
        elif idle := [name for name in _NEED_SEARCH if getattr(self.settings, name)]:
            raise InputError(f"`{idle[0]}` steers a search, and {self.unfitted} has none here. Drop it.")

    def split(self, examples: Sequence[Example], test: Sequence[Example] | None = None) -> Split:
        """Shuffle the dev questions and set some aside as unseen, unless bare or given a `test`."""
        share = self.settings.check_share * self.labelled
        return self.prepare(split(examples, test, share=share, seed=self.roles.engine.seed))

    def too_few_for_target(self, parts: Split) -> str | None:
        """Say why no replies could show the target precision on so few dev questions, if that is so."""
        if not (target := self.settings.target_precision) or len(parts.dev) >= fewest_questions(target):
            return None
        return (
            f"A precision of {target:g} cannot be promised from {len(parts.dev)} dev questions: it takes "
            f"{fewest_questions(target)}, with no error. Add examples, or lower the target."
        )

    def prepare(self, parts: Split) -> Split:
        """Take the questions that teach out of those that rank and check. A second call changes nothing."""
        if self.start_from:
            return parts.for_refit(self.start_from)
        if self.demos and not self._prepared:
            parts = parts.without(self.task, self.demos)
        if self.unfitted or self.settings.method != "auto":
            return parts
        if self._prepared is None:
            self._prepared = self._with_training(parts)
            self._suit_caps(self._prepared)
        return self._prepared

    def _with_training(self, parts: Split) -> Split:
        learn, count = self.settings.learn, len(parts.dev)
        if learn is None:
            # A promise of precision needs every dev question that it can get.
            suits = self.settings.prompts == "paper" and not self.settings.target_precision
            learn = suits and count >= _ENOUGH_TO_LEARN
        if learn and count < _FEWEST_TO_LEARN:
            raise InputError(
                f"Learning takes {_FEWEST_TO_LEARN} dev questions or more, not {count}. Drop `learn`."
            )
        self.settings = self.settings.model_copy(update={"learn": learn})
        training = min(MOST_TRAINING_QUESTIONS, round(_TRAINING_SHARE * count))
        return parts.with_training(training) if learn else parts

    def _suit_caps(self, parts: Split) -> None:
        """Propose fewer formats and refinements, until the compile is expected to end within the caps.

        The forecast ignores the store, so that a rerun makes the same choice and reuses its replies.
        Another cap may make another choice, so the user is told before any call how to keep this one.
        """
        caps, widest = self.roles.engine.caps, self.settings
        limits = {name: cap for name, cap in asdict(caps).items() if cap is not None}
        if not limits or not all(limits.values()):  # a cap of 0 asks for a replay
            return
        fixed = self._given.model_fields_set | ({"formats"} if widest.sizes else set())
        for formats, depth in ((widest.formats, widest.max_depth), *_NARROWER):
            sizes = {"formats": min(formats, widest.formats), "max_depth": min(depth, widest.max_depth)}
            self.settings = widest.model_copy(update={k: v for k, v in sizes.items() if k not in fixed})
            expected = assumed_forecast(self, parts)
            if all(getattr(expected, name).expected <= _SHARE_OF_CAP * cap for name, cap in limits.items()):
                break
        if self.settings == widest:
            return
        taken = (self.settings.formats, self.settings.max_depth)
        logger.warning(
            "To suit the cap, this compile takes formats=%d and max_depth=%d, not %d and %d. Another cap may "
            "begin another search. To resume one under any cap, give its two values as settings.",
            *(*taken, widest.formats, widest.max_depth),
        )
        self.notes.append(
            f"To suit the cap, it proposed {taken[0]} formats and refined to depth {taken[1]}, "
            f"not {widest.formats} and {widest.max_depth}."
        )

    @property
    def proposers(self) -> list[Proposer]:
        """The proposers that will run. A refit and an unfitted method have none."""
        if self.unfitted or self.start_from:
            return []
        kinds = (kind for kind in proposer_classes() if self.settings.method in kind.methods)
        return [kind(self.task, self.roles, self.settings, self.demos, self.shortcuts) for kind in kinds]

    @property
    def expected_ways(self) -> Sequence[Way]:
        """The ways that are kept, or stand-ins for the most that can be proposed."""
        return self.start_from.ways if self.start_from else outline(self.proposers)

    @property
    def baselines(self) -> list[Way]:
        """The check's rival ways, renamed where the program may have a different way of that name."""
        ways = [
            way.model_copy(update={"demos": self.demos}) for way in baseline_ways(self.task, self.settings)
        ]
        kept = {way.name: way for way in self.start_from.ways} if self.start_from else {}
        if self.unfitted or not all(way.logprobs for way in kept.values() if not way.language):
            ways = [
                way.model_copy(update={"logprobs": False}) for way in ways
            ]  # so as to share their replies
        if all(kept.get(way.name, way) == way for way in ways):
            return ways
        return [way.model_copy(update={"name": f"plain {way.name}", "repeats": "plain cot"}) for way in ways]

    @property
    def judge(self) -> JudgeSpec:
        """The paper's 1-10 score for the paper's selectors, and else the cheaper single token."""
        as_published = self.settings.method != "auto" or self.settings.selector not in (None, "sequential")
        return JudgeSpec(
            scale="one_to_ten" if as_published else "yes_or_no",
            model=self.roles.model("judge").name if self.roles.judge else None,
            prompts=self._given.prompts or self.roles.prompts_for("judge"),
        )

    def _check_metric(self) -> None:
        metric = self.settings.metric
        if metric != "accuracy" and (self.grader or self.reference):
            raise InputError(
                f"{option('metric', metric)} cannot be joined with a metric of your own or "
                f"{option('reference')}."
            )
        if self.grader and self.reference:
            raise InputError(
                "A reference model is matched by its answers. Drop the metric, or the reference."
            )
        if metric == "macro-f1" and self.task.answer_type not in ("label", "yes_no", "choice"):
            raise InputError(
                f"macro-f1 is a mean over classes, and the answer type is {self.task.answer_type}. Give "
                f"{option('answer_type', 'label')}, or another {option('metric')}."
            )

    def _drop_search(self) -> None:
        """Build the method as its paper does, since there is no label to search by."""
        settings = self.settings
        if self.start_from or (settings.method == "auto" and not self.unfitted):
            raise InputError(
                "The examples have no answer column, and this compile fits on answers. Name it with "
                f"{option('answer_column')}. With no answers, use {option('method', 'format-adapter')}, "
                f"{option('method', 'auto-evolve')} or {option('reference')}."
            )
        searched = [name for name in _NEED_LABELS if getattr(settings, name)]
        searched += ["a range of sizes or depths"] * (len(settings.sizes) > 1 or len(settings.depths) > 1)
        if searched:
            raise InputError(
                f"With no answers nothing is fitted, so {searched[0]} cannot be honoured. Drop it."
            )
        self.unfitted = self.unfitted or settings.method
        self.notes.append("It was built from questions with no answers, so it claims no confidence.")


def _kept_settings(spec: ProgramSpec) -> dict[str, object]:
    """Return the settings that a refit takes from its program, unless they are given."""
    kept = spec.targets.model_dump(exclude_none=True)
    kept |= {"min_confidence": spec.own_min_confidence, "prompts": spec.judge.prompts}
    return kept | ({"metric": spec.metric} if spec.metric in ("f1", "macro-f1") else {})


def _runnable(spec: ProgramSpec, settings: CompileSettings) -> ProgramSpec:
    """Return an earlier program under any new reply cap, less the ways whose code cannot run here."""
    kept = []
    for way in spec.ways:
        if way.language and (reason := runner.why_unavailable(way.language)):
            logger.warning("The way %r is left out. %s", way.name, reason)
        else:
            kept.append(settings.capped(way) if settings.max_tokens else way)
    if not kept:
        raise InputError("None of the program's ways can run here. Install bubblewrap, or compile anew.")
    names = {way.name for way in kept}
    policy = spec.policy.model_copy(update={"ways": tuple(n for n in spec.policy.ways if n in names)})
    return spec.model_copy(update={"ways": tuple(kept), "policy": policy})
