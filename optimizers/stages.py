"""Spending in stages, so that a compile which runs out of budget still ends with a tested program.

The stages are the same whatever the budget and the store. Each asks for all that the one before it did, and
more. So a compile with no budget runs only the last, and a higher budget continues where a lower one stopped.
"""

import math
import random
from collections.abc import Awaitable, Callable
from dataclasses import astuple, dataclass

from manyways.core.errors import CapReached
from manyways.core.usage import Caps, Usage
from manyways.evals.comparison import Comparison
from manyways.evals.evaluate import evaluate
from manyways.evals.table import Table
from manyways.evals.verdict import BASELINES, own_words
from manyways.models.budget import Budget
from manyways.optimizers.estimate import Estimate
from manyways.optimizers.presets import Preset
from manyways.optimizers.race import paid_questions, screening_size
from manyways.optimizers.settings import CompileSettings
from manyways.programs.evidence import COT, Evidence
from manyways.programs.file import ProgramSpec

_MARGIN = 1.2
"""What is kept back for the test, as a multiple of what the test is expected to take."""
_MOST_KEPT_BACK = 0.5
"""The share of the budget that the test may keep from the search, unless one question takes more."""
_FIRST_UNLABELLED = 250


@dataclass(frozen=True, slots=True)
class Stage:
    """How far a compile goes: with the ways of its first `rounds` of proposers, on so many dev questions."""

    rounds: int
    questions: int | None = None
    """None in the last stage, which runs the race to its end and tries the judge."""
    unlabelled: int = 0
    """How many of the unlabelled questions are answered, for the classifier to learn from."""


def plan_stages(
    preset: Preset, settings: CompileSettings, dev_questions: int, unlabelled: int = 0
) -> list[Stage]:
    """Return the stages: each round of ways on the first questions, then the questions doubled, then any
    unlabelled questions doubled.
    """
    rounds = len(preset.rounds)
    if not preset.is_searched:
        return [Stage(rounds)]
    questions, most = screening_size(dev_questions), paid_questions(dev_questions, settings)
    # The first of several rounds has no format and no plan, so it could not meet a pin on either.
    is_pinned = min(settings.sizes, default=0) > 0 or bool(settings.depths)
    stages = [Stage(count, questions) for count in range(1 + (is_pinned and rounds > 1), rounds + 1)]
    while questions < most:
        questions = min(2 * questions, most)
        stages.append(Stage(rounds, questions))
    while (answered := stages[-1].unlabelled) < unlabelled:
        stages.append(Stage(rounds, questions, min(max(2 * answered, _FIRST_UNLABELLED), unlabelled)))
    return [*(stages if settings.tries_judge else stages[:-1]), Stage(rounds, None, unlabelled)]


def kept_back(test: Estimate, questions: int, limits: Caps) -> Usage:
    """Return what the search must leave of these limits, to pay for a test of so many questions."""
    calls, tokens, cost = (
        min(_MARGIN * needed, max(_MOST_KEPT_BACK * (limit or 0), needed / max(questions, 1)))
        for needed, limit in zip(_amounts(test), astuple(limits), strict=True)
    )
    return Usage(math.ceil(calls), math.ceil(tokens), 0, cost)


def most_kept_back(limits: Caps) -> Usage:
    """Return what `kept_back` gives for the most expensive of tests."""
    calls, tokens, cost = (_MOST_KEPT_BACK * (limit or 0) for limit in astuple(limits))
    return Usage(math.ceil(calls), math.ceil(tokens), 0, cost)


async def affordable_questions(
    spec: ProgramSpec, test: Table, expected: Estimate, budget: Budget, seed: int
) -> tuple[Table, CapReached | None]:
    """Run the program on the test questions, in a fixed shuffled order, for as long as the budget lasts.

    Questions are asked a few at a time. Otherwise the first calls of many questions could take the budget
    that each of them needs for its later calls.

    Returns:
        The questions that were answered, and the error that kept out the rest, if any.
    """
    order = random.Random(seed).sample(range(len(test.rows)), len(test.rows))
    done, one_at_a_time = 0, False
    while done < len(order):
        limits = zip(_amounts(expected), astuple(budget.left), strict=True)
        share = min((left / needed for needed, left in limits if needed and left is not None), default=4.0)
        step = 1 if one_at_a_time or not done else max(1, int(min(share / 4, 1) * len(order)))
        try:
            batch = test.take(order[done : done + step])
            await evaluate(spec.policy, batch, min_confidence=spec.min_confidence)
            done += step
        except CapReached as stop:
            if step == 1:
                return test.take(sorted(order[:done])), stop
            one_at_a_time = True
    return test, None


async def with_affordable_baselines(
    run_test: Callable[..., Awaitable[tuple[Comparison, Evidence]]], has_baselines: bool
) -> tuple[Comparison, Evidence, CapReached | None]:
    """Run the test with all its baselines, else with the first alone, else with none.

    Returns:
        The results, and the error that kept any baseline out.
    """
    try:
        return *await run_test(most_baselines=None if has_baselines else 0), None
    except CapReached as error:
        stop = error
    try:
        comparison, evidence = await run_test(most_baselines=1)
        first = own_words(evidence.own[0]) if evidence.own else BASELINES[COT]
        note = f"The budget did not pay for any baseline but {first}."
    except CapReached:
        comparison, evidence = await run_test(most_baselines=0)
        note = "The budget did not pay for the baselines."
    return comparison, evidence.model_copy(update={"notes": (note, *evidence.notes)}), stop


def stop_error(stop: CapReached, done: int, stages: int) -> CapReached:
    """Return the error of a compile that the budget stopped after `done` of its stages."""
    when = f"after stage {done} of {stages}" if done else f"in stage 1 of {stages}"
    when = "during the test" if done == stages else when
    error = CapReached(f"Stopped at {stop.limit} {when}. Run it again with a higher limit to continue.")
    error.limit = stop.limit
    return error


def _amounts(estimate: Estimate) -> tuple[float, float, float]:
    """Return calls, tokens and cost, in the order of the fields of `Caps`."""
    return estimate.calls, estimate.tokens, estimate.cost or 0.0
