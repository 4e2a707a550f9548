"""All that a compile settles before its first call, so that a mistake costs nothing."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, get_args

from pydantic import JsonValue

from manyways.core.cells import Grader, Spending
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import Example, Task
from manyways.optimizers.estimate import TEST, Estimate, Estimator
from manyways.optimizers.fitting.precision import fewest_questions
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import Method
from manyways.optimizers.fitting.space import allowed_ways
from manyways.optimizers.proposers import outline, propose, proposer_classes
from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.optimizers.proposers.learned import MOST_TRAINING_QUESTIONS
from manyways.optimizers.proposers.plain import baseline_ways
from manyways.optimizers.reference import Reference
from manyways.optimizers.search import most_calls
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split, split
from manyways.programs.baselines.methods import fixed_ways
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import JudgeSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way, available
from manyways.programs.ways.prompt import Prompt, chain_of_thought

logger = logging.getLogger(__name__)

_TRAINING_SHARE = 0.2
_FEWEST_TO_LEARN, _ENOUGH_TO_LEARN = 10, 60
"""Dev questions: the fewest that `learn=true` takes, and those from which `auto` learns unasked."""
_RATED_SHARE = 0.06
"""The share of the cells that are rated when the judge scores only disputed answers."""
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
        elif idle := [name for name in _NEED_SEARCH if getattr(self.settings, name)]:
            raise InputError(f"`{idle[0]}` steers a search, and {self.unfitted} has none here. Drop it.")
        else:
            fixed_ways(self.unfitted, self.task, self.settings)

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

    def estimate(self, parts: Split) -> Estimate:
        """Estimate the compile's new spending, with no call."""
        parts, settings = self.prepare(parts), self.settings
        dev, test, training = (
            [e.question for e in part] for part in (parts.dev, parts.unseen, parts.training)
        )
        estimator, total = Estimator(self.task, self.roles), Estimate()
        baselines = self.baselines[: int(settings.baselines)]
        if self.reference:
            labeller = chain_of_thought(self.task).model_copy(update={"model": self.reference.model})
            total += estimator.ask([labeller], [*dev, *test, *training]).named("reference")
        if self.unfitted:
            total += estimator.method(self.unfitted, settings, parts.for_teacher, test)
            return total + estimator.ask(baselines * (self.unfitted != "cot"), test).named(TEST)

        async def proposed(proposer: Proposer, roles: Roles) -> list[Way]:
            return await propose([replace(proposer, roles=roles)], TeachingSet(parts.for_teacher))

        ways = list(self.start_from.ways) if self.start_from else []
        first_round = [each for each in self.proposers if each.round == 0]
        for proposer in first_round:
            if (written := estimator.from_store(partial(proposed, proposer))) is None:
                written = outline([proposer])
                total += estimator.write(len(written))
            ways += written
        # Later rounds vary the best ways, for which the first stands in.
        for way in outline(self.proposers)[len(outline(first_round)) :]:
            ways.append(replace(ways[0], name=way.name, model=way.model, effort=way.effort))
        allowed = allowed_ways([way.tags for way in ways], settings)
        least, most = most_calls(allowed, len(dev), settings)
        ratings = estimator.rate(self.judge, dev, most.ratings * (1 if least.ratings else _RATED_SHARE))
        ways, share = [way for way in ways if way.tags in allowed], most.cells / (len(allowed) * len(dev))
        return total + estimator.search(ways, dev, test, share=share, ratings=ratings, baselines=baselines)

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
    def baselines(self) -> list[Prompt]:
        """The check's rival ways, renamed where the program may have a different way of that name."""
        ways = [replace(way, demos=self.demos) for way in baseline_ways(self.task, self.settings)]
        kept = {way.name: way for way in self.start_from.ways} if self.start_from else {}
        if self.unfitted or not all(
            way.logprobs for way in kept.values() if isinstance(way, Prompt) and not way.language
        ):
            ways = [replace(way, logprobs=False) for way in ways]  # so as to share their replies
        if all(kept.get(way.name, way) == way for way in ways):
            return ways
        return [replace(way, name=f"plain {way.name}", sample_of="plain cot") for way in ways]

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
    kept = [settings.with_max_tokens(way) for way in available(spec.ways)]
    if not kept:
        raise InputError("None of the program's ways can run here. Install bubblewrap, or compile anew.")
    names = {way.name for way in kept}
    policy = spec.policy.model_copy(update={"ways": tuple(n for n in spec.policy.ways if n in names)})
    return spec.model_copy(update={"ways": tuple(kept), "policy": policy})
