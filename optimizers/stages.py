"""Spending in stages, so that a compile which runs out of budget still ends with a tested program.

The stages are the same whatever the budget and the store. Each asks for all that the one before it did, and
more. So a compile with no budget runs only the last, and a higher budget continues where a lower one stopped.
"""

import math
from dataclasses import astuple, dataclass

from manyways.core.errors import CapReached
from manyways.core.usage import Caps, Usage
from manyways.optimizers.estimate import Estimate
from manyways.optimizers.presets import Preset
from manyways.optimizers.race import paid_questions, screening_size
from manyways.optimizers.settings import CompileSettings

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
        for needed, limit in zip(amounts(test), astuple(limits), strict=True)
    )
    return Usage(math.ceil(calls), math.ceil(tokens), 0, cost)


def most_kept_back(limits: Caps) -> Usage:
    """Return what `kept_back` gives for the most expensive of tests."""
    calls, tokens, cost = (_MOST_KEPT_BACK * (limit or 0) for limit in astuple(limits))
    return Usage(math.ceil(calls), math.ceil(tokens), 0, cost)


def stop_error(stop: CapReached, done: int, stages: int) -> CapReached:
    """Return the error of a compile that the budget stopped after `done` of its stages."""
    when = f"after stage {done} of {stages}" if done else f"in stage 1 of {stages}"
    when = "during the test" if done == stages else when
    error = CapReached(f"Stopped at {stop.limit} {when}. Run it again with a higher limit to continue.")
    error.limit = stop.limit
    return error


def amounts(estimate: Estimate) -> tuple[float, float, float]:
    """Return calls, tokens and cost, in the order of the fields of `Caps`."""
    return estimate.calls, estimate.tokens, estimate.cost or 0.0
