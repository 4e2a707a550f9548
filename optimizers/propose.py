"""The ways that a compile chooses among."""

import logging
from collections.abc import Sequence

from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.task import Question, Task
from manyways.optimizers.settings import CompileSettings
from manyways.programs.asking.roles import Roles
from manyways.programs.auto_evolve import AutoEvolve
from manyways.programs.format_adapter import FormatAdapter
from manyways.programs.teaching.formats import Format
from manyways.programs.way import Way, chain_of_thought, direct, planned, samples
from manyways.sandbox import runner

logger = logging.getLogger(__name__)

_SEARCHED_SAMPLES = 4
MOST_BASELINE_SAMPLES = 40


async def propose(
    task: Task, examples: Sequence[Question], roles: Roles, settings: CompileSettings
) -> list[Way]:
    """Format-Adapter proposes in breadth and Auto-Evolve in depth. `auto` adds both to the plain ways."""
    formats, plans = FormatAdapter(task, roles, settings), AutoEvolve(task, roles, settings)
    if settings.method == "auto-evolve":
        return await plans.propose(examples)
    if settings.method == "format-adapter":
        return await formats.propose(examples[0], settings.formats)
    # Half the formats come from the library, which a weak teacher's seldom beat.
    in_formats, by_plans = await gather(
        [
            formats.propose(examples[0], settings.formats, generated=settings.formats // 2),
            plans.propose(examples),
        ]
    )
    return _mixed(task, in_formats, _distinct(by_plans, settings), settings)


def sketch(task: Task, settings: CompileSettings) -> list[Way]:
    """Stand-ins for the most ways that `propose` can return, for a forecast."""
    count = len(settings.fixed_formats) or settings.formats
    formats = [Format(f"Python {number}").as_way(task, "") for number in range(count)]
    depths = range(1 if settings.one_step else settings.max_depth + 1)
    plans = [
        planned(task, {}, name=f"{chain} {d}", depth=d) for chain in range(settings.chains) for d in depths
    ]
    if settings.method == "auto":
        return _mixed(task, formats, plans, settings)
    return plans if settings.method == "auto-evolve" else formats


def _mixed(task: Task, formats: list[Way], plans: list[Way], settings: CompileSettings) -> list[Way]:
    ways = [*plain_ways(task, settings), *formats, *plans]
    return [*ways, *(way for model in settings.models for way in _on_model(ways, model))]


def plain_ways(task: Task, settings: CompileSettings) -> list[Way]:
    """Chain of thought comes first, since it wins when nothing beats it."""
    cot, *repeats = baseline_ways(task, settings)
    count = _SEARCHED_SAMPLES if settings.samples is None else settings.samples
    return [cot, *repeats[:count], settings.capped(direct(task))]


def baseline_ways(task: Task, settings: CompileSettings) -> list[Way]:
    """Chain of thought, then the samples that Self-Consistency draws on."""
    cot = settings.capped(chain_of_thought(task))
    return [cot, *samples(cot, max(MOST_BASELINE_SAMPLES, settings.samples or 0), settings.sampling)]


def reusable(ways: Sequence[Way]) -> list[Way]:
    """An earlier program's ways, less those whose code cannot run here."""
    kept = []
    for way in ways:
        if way.language and (reason := runner.why_unavailable(way.language)):
            logger.warning("The way %r is left out. %s", way.name, reason)
        else:
            kept.append(way)
    if not kept:
        raise InputError("None of the program's ways can run here. Install bubblewrap, or compile anew.")
    return kept


def _distinct(plans: list[Way], settings: CompileSettings) -> list[Way]:
    """A refinement that changed nothing would only vote twice."""
    if settings.refine_depth is not None:
        return plans
    return [way for place, way in enumerate(plans) if all(way.plan != other.plan for other in plans[:place])]


def _on_model(ways: Sequence[Way], model: str) -> list[Way]:
    """Another model gets the ways that differ most: plain reasoning, and the first that runs code."""
    chosen = [ways[0], *[way for way in ways if way.language][:1]]
    return [way.model_copy(update={"name": f"{way.name} on {model}", "model": model}) for way in chosen]
