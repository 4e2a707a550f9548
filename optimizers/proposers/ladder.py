"""A ladder of more expensive rungs: higher reasoning efforts of the main model, then further models."""

from collections.abc import Sequence
from dataclasses import replace

from manyways.optimizers.proposers.base import Context, Proposer
from manyways.optimizers.settings import CompileSettings
from manyways.programs.ways.base import Way

PROMOTED = 3


class LadderWays(Proposer):
    """Gives each rung chain of thought, and the ways that did best on the lowest rung."""

    async def propose(self, context: Context) -> Sequence[Way]:
        if not (context.settings.efforts[1:] or context.settings.models):
            return []
        cot, *others = context.prompts
        return on_every_rung([cot, *(await context.ranked(others))[:PROMOTED]], context.settings)


def on_every_rung(ways: Sequence[Way], settings: CompileSettings) -> list[Way]:
    """Return a copy of each way at each higher effort, and on each further model."""
    at_efforts = [
        replace(way, name=f"{way.name} at {effort} effort", effort=effort)
        for effort in settings.efforts[1:]
        for way in ways
    ]
    on_models = [
        replace(way, name=f"{way.name} on {model}", model=model, effort=None)
        for model in settings.models
        for way in ways
    ]
    return [*at_efforts, *on_models]
