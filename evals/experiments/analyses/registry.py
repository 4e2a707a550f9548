"""Every analysis by name: what it reads from an experiment."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from manyways.core.text_table import TextTable
from manyways.evals.comparison import AUTO_EVOLVE, COT, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.experiments.analyses import auto_evolve, format_adapter, methods
from manyways.evals.experiments.experiment import Experiment
from manyways.evals.experiments.tables import ScoresBySet, by_mean_grade, pooled, voted
from manyways.programs.ways.prompt import chain_of_thought

Tables = list[TextTable]
SEEDED = (FORMAT_ADAPTER, AUTO_EVOLVE, "self-discover")
"""The methods whose teacher looks at examples."""


@dataclass(frozen=True, slots=True)
class Analysis:
    """The tables that one name in a study file stands for."""

    of_set: Callable[[Experiment], Awaitable[Tables]] | None = None
    reads_formats: bool = False
    """Whether it is on the questions that the formats are selected on: the dev set, if there is one."""
    of_study: Callable[[Sequence[Experiment]], Tables] = lambda sets: []
    """Tables across the data sets. It makes no call."""
    why_not: Callable[[Experiment], str | None] = lambda data: None
    """The reason that it does not apply to a data set, if there is one."""


async def _ablations(data: Experiment) -> Tables:
    return [format_adapter.ablations(await data.rated_formats())]


async def _no_rewrite(data: Experiment) -> Tables:
    return [format_adapter.no_rewrite(await data.rated_formats(), await data.rated_formats(rewrite=False))]


async def _equation5(data: Experiment) -> Tables:
    return format_adapter.error_against_accuracy(await data.rated_formats(), data.roles.engine.seed)


async def _categories(data: Experiment) -> Tables:
    table, sampled = await data.rated_formats(), await data.baseline(SELF_CONSISTENCY)
    return [format_adapter.gain_by_category(table, await _formats_by_category(data), voted(sampled))]


async def _format_count(data: Experiment) -> Tables:
    return [format_adapter.gain_by_format_count(await data.rated_formats(), voted(await data.baseline(COT)))]


async def _selection_ratio(data: Experiment) -> Tables:
    return [format_adapter.selection_ratio(await data.rated_formats(), await _formats_by_category(data))]


async def _distinct_answers(data: Experiment) -> Tables:
    table, sampled = await data.rated_formats(), await data.baseline(SELF_CONSISTENCY)
    return [format_adapter.distinct_answers({SELF_CONSISTENCY: sampled, "all formats": table})]


async def _score_quality(data: Experiment) -> Tables:
    return [format_adapter.score_quality(await data.rated_formats())]


async def _repeated_sampling(data: Experiment) -> Tables:
    proposed, options = {way.name: way for way in await data.formats()}, data.settings[COT]
    kept = [proposed[name] for name in format_adapter.selected(await data.rated_formats())]
    families = [options.samples_of(way, data.repeats) for way in (chain_of_thought(data.task), *kept)]
    table = await data.fill(list(chain.from_iterable(families)), data.seen())
    cot, *formats = ([way.name for way in family] for family in families)
    return [format_adapter.repeated_sampling(table, cot, formats)]


async def _tokens(data: Experiment) -> Tables:
    return [methods.tokens(list(data.runs.values()))]


async def _calls(data: Experiment) -> Tables:
    return [methods.calls_against_accuracy(list(data.runs.values()))]


async def _seeds(data: Experiment) -> Tables:
    by_method = {method: [scores] for method, scores in data.scores.items() if method in SEEDED}
    for method, scores in by_method.items():
        for offset in range(1, data.seeds):
            scores.append((await data.evaluate(data.config(method), offset)).evaluation)
    return [methods.spread_over_seeds(by_method)]


async def _depth(data: Experiment) -> Tables:
    table = await data.fill(await data.plans(), data.examples)
    data.depths = [voted(table, [plan]) for plan in table.names]
    return [auto_evolve.by_depth(data.depths)]


def _depth_overall(sets: Sequence[Experiment]) -> Tables:
    done = [data for data in sets if data.depths]
    if len(done) < 2:
        return []
    depths = [
        pooled({data.name: data.depths[depth] for data in done}) for depth in range(len(done[0].depths))
    ]
    return [auto_evolve.by_depth(depths, f"Accuracy by refine depth, over the questions of {len(done)} sets")]


async def _teacher_on_student(data: Experiment) -> Tables:
    taught = data.config(AUTO_EVOLVE)
    alone = replace(taught, roles=replace(data.roles, teacher=None))
    own, teachers = [by_mean_grade((await data.evaluate(config)).evaluation) for config in (alone, taught)]
    return [auto_evolve.teacher_on_student(data.scores[COT], own, teachers)]


async def _formats_by_category(data: Experiment) -> format_adapter.Categories:
    categories: dict[str, list[str]] = {}
    for way in await data.formats():
        categories.setdefault((way.category or "").strip().casefold() or "no category", []).append(way.name)
    return categories


def _no_teacher(data: Experiment) -> str | None:
    alike = data.roles.model("teacher").name == data.roles.model().name
    return "It needs a second model. Name the larger one with --teacher." if alike else None


def _nothing_seeded(data: Experiment) -> str | None:
    seeded = set(data.methods) & set(SEEDED)
    return None if seeded else f"It needs one of the methods {', '.join(SEEDED)}."


def _not_bbh(data: Experiment) -> str | None:
    return None if auto_evolve.bbh_task(data.name) else "It is for the tasks of bbh."


def _scores(sets: Sequence[Experiment]) -> ScoresBySet:
    return {data.name: data.scores for data in sets}


ANALYSES = {
    "ablations": Analysis(_ablations, reads_formats=True),
    "no-rewrite": Analysis(_no_rewrite, reads_formats=True),
    "equation-5": Analysis(_equation5, reads_formats=True),
    "gain-by-category": Analysis(_categories, reads_formats=True),
    "gain-by-format-count": Analysis(_format_count, reads_formats=True),
    "selection-ratio": Analysis(_selection_ratio, reads_formats=True),
    "distinct-answers": Analysis(_distinct_answers, reads_formats=True),
    "score-quality": Analysis(_score_quality, reads_formats=True),
    "repeated-sampling": Analysis(_repeated_sampling, reads_formats=True),
    "tokens": Analysis(_tokens),
    "calls-against-accuracy": Analysis(_calls),
    "seeds": Analysis(_seeds, why_not=_nothing_seeded),
    "refine-depth": Analysis(_depth, of_study=_depth_overall),
    "teacher-on-student": Analysis(_teacher_on_student, why_not=_no_teacher),
    "bbh-tasks": Analysis(of_study=lambda sets: auto_evolve.per_task(_scores(sets)), why_not=_not_bbh),
    "bbh-categories": Analysis(
        of_study=lambda sets: auto_evolve.per_category(_scores(sets)), why_not=_not_bbh
    ),
}
