"""What a compile is expected to spend. Ways that are not written yet are counted by stand-ins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from manyways.core.usage import Usage
from manyways.optimizers.estimate import TEST, Estimate, Estimator
from manyways.optimizers.fitting.space import is_allowed
from manyways.optimizers.pipeline import WRITTEN_ROUNDS, Pipeline
from manyways.optimizers.proposers.base import Context, Proposer
from manyways.optimizers.proposers.classifier import ClassifierWays
from manyways.optimizers.proposers.formats import FormatWays, most_formats
from manyways.optimizers.proposers.given import MethodWays
from manyways.optimizers.proposers.ladder import PROMOTED, LadderWays, on_every_rung
from manyways.optimizers.proposers.learned import (
    REFINEMENTS,
    BestWithNearestDemos,
    BootstrappedDemos,
    NearestDemos,
    RefinedFromMistakes,
)
from manyways.optimizers.proposers.plain import StatedConfidence
from manyways.optimizers.proposers.plans import PlanWays
from manyways.optimizers.race import RaceSchedule, refit_questions
from manyways.programs.learning.embedder import embedder_named
from manyways.programs.lm.roles import Roles
from manyways.programs.ways.base import Way
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.prompt import chain_of_thought, with_nearest_demos
from manyways.signatures.labels import needed_shortlist

_RATED_SHARE = 0.06
"""The share of the cells that are rated when the judge scores only disputed answers."""
_NARROW_RACE = (
    "The classifier is assumed to learn the task. If it cannot, the dev questions take about twice the calls"
)


def estimate_compile(
    pipeline: Pipeline, written: Sequence[Way] = (), measured: Mapping[str, Sequence[Usage]] | None = None
) -> Estimate:
    """Estimate a compile's new spending, with no call.

    Args:
        written: The ways of the first rounds, if the compile is running and has them.
        measured: What their replies have taken so far, by the name of the way.
    """
    settings, split, rounds = pipeline.settings, pipeline.split, pipeline.preset.rounds
    dev, test = [e.question for e in split.dev], [e.question for e in split.test]
    estimator, total = Estimator(pipeline.task, pipeline.roles, measured or {}), Estimate()
    baselines = pipeline.tester.baselines
    if pipeline.reference and not written:
        labeller = replace(chain_of_thought(pipeline.task), model=pipeline.reference.model)
        questions = [*dev, *test, *(example.question for example in split.training)]
        total += estimator.ask([labeller], questions).named("reference")
    if pipeline.preset.learns:
        examples = (*split.dev, *split.test, *split.training, *split.unlabelled)
        total += estimator.embed(embedder_named(pipeline.embedder), (each.question for each in examples))
    if not pipeline.preset.is_searched:
        total += estimator.method(pipeline.preset.method, settings, dev, test)
        others = [way for way in baselines if way.name != pipeline.preset.method]
        return total + estimator.ask(others, test).named(TEST)

    ways = list(written or pipeline.kept)
    for proposer in (each for proposers in rounds[:WRITTEN_ROUNDS] for each in proposers if not written):
        if (proposed := estimator.from_store(partial(_proposed, proposer, pipeline))) is None:
            proposed = stand_ins(proposer, pipeline)
            total += estimator.write(len(proposed))
        ways += proposed
    for proposer in (each for proposers in rounds[WRITTEN_ROUNDS:] for each in proposers):
        ways += stand_ins(proposer, pipeline)

    ways = [way for way in ways if is_allowed(way.tags, settings)]
    task = pipeline.task
    is_learnable = task.answer_type == "label" and len(task.labels) <= len(dev) and not needed_shortlist(task)
    narrow = is_learnable and any(way.tags.free for way in ways)
    cells = RaceSchedule.plan([way.tags for way in ways], len(dev), settings, narrow=narrow).most_cells
    if last := pipeline.finalists_among(ways):
        ways = [way for way in ways if way.name in last.ways]
        cells = min(cells, refit_questions(last, len(dev)) * sum(not way.tags.free for way in ways))
    if not (ways := [way for way in ways if not way.tags.free]):
        return total + estimator.ask(baselines, test).named(TEST)
    if narrow:
        total += Estimate(assumptions=(_NARROW_RACE,))
    if split.unlabelled:
        total += estimator.ask(ways[:1], (e.question for e in split.unlabelled)).named("unlabelled questions")
    rated_share = 1 if settings.rates_every_reply else _RATED_SHARE * settings.tries_judge
    ratings = estimator.rate(pipeline.judge, dev, cells * rated_share)
    share = cells / (len(ways) * len(dev))
    return total + estimator.search(ways, dev, test, share=share, ratings=ratings, baselines=baselines)


def stand_ins(proposer: Proposer, pipeline: Pipeline) -> list[Way]:
    """Return a placeholder, with its tags, for each way that this proposer could produce."""
    task, settings = pipeline.task, pipeline.settings
    cot = pipeline.prepared(chain_of_thought(task))
    learns = bool(pipeline.split.training)
    rows = len(pipeline.split.dev + pipeline.split.training) or math.inf  # unknown until a module has run
    labelled_rows = rows if pipeline.preset.learns else 0

    def unwritten(name: str, **tags: Any) -> Way:
        """Its own instruction keeps it from finding the stored replies of chain of thought."""
        return replace(cot, name=name, instruction=f"{cot.instruction} {name}", **tags)

    match proposer:
        case ClassifierWays() if pipeline.may_classify:
            return [Classifier()]
        case NearestDemos() if labelled_rows >= proposer.fewest_rows:
            return list(map(pipeline.prepared, proposer.ways(task)))
        case BestWithNearestDemos() if labelled_rows >= proposer.fewest_rows:
            return [with_nearest_demos(task, cot)] * bool(most_formats(task, settings) or settings.chains)
        case FormatWays():
            return [unwritten(f"format {n}", format=str(n)) for n in range(most_formats(task, settings))]
        case PlanWays():
            depths = [*range(1 if settings.one_step else settings.max_depth + 1)] * settings.chains
            return [unwritten(f"plan {n}", depth=depth) for n, depth in enumerate(depths)]
        case MethodWays(method="self-discover"):
            return [unwritten("discovered plan", depth=0)]
        case RefinedFromMistakes() if learns:
            return [cot] * REFINEMENTS
        case BootstrappedDemos() if learns:
            return [cot]
        case StatedConfidence() if settings.prompts != "compact" and not task.fields:
            return [cot]
        case LadderWays():
            return on_every_rung([cot] * (1 + PROMOTED), settings)
    return []


async def _proposed(proposer: Proposer, pipeline: Pipeline, roles: Roles) -> list[Way]:
    context = Context.unlabelled(pipeline.task, roles, pipeline.settings, pipeline.split.for_teacher)
    if pipeline.preset.learns:
        context = replace(context, training_set=pipeline.split.training_set())
    return [pipeline.prepared(way) for way in await proposer.propose(context)]
