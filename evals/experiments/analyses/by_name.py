"""The analyses by their names in a study file: fill the table that each one needs, and call its function."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from manyways.core.text_table import TextTable
from manyways.evals.comparison import AUTO_EVOLVE, COT, FORMAT_ADAPTER, SELF_CONSISTENCY
from manyways.evals.experiments.analyses import auto_evolve, format_adapter, methods
from manyways.evals.experiments.study_set import StudySet
from manyways.evals.experiments.tables import pooled, voted
from manyways.evals.table import Table
from manyways.optimizers.proposers.base import Context
from manyways.optimizers.proposers.formats import FormatWays
from manyways.optimizers.proposers.plans import PlanWays
from manyways.programs.baselines.methods import fixed_ways
from manyways.programs.ways.base import Way
from manyways.programs.ways.prompt import chain_of_thought

OF_FORMATS = (
    "ablations",
    "no-rewrite",
    "equation-5",
    "gain-by-category",
    "gain-by-format-count",
    "selection-ratio",
    "distinct-answers",
    "score-quality",
    "repeated-sampling",
)
"""These read the questions that the formats are selected on: the dev set, if there is one."""
OF_METHODS = ("tokens", "calls-against-accuracy", "seeds", "refine-depth", "teacher-on-student")
OF_BBH = {"bbh-tasks": auto_evolve.per_task, "bbh-categories": auto_evolve.per_category}
ANALYSES = (*OF_FORMATS, *OF_METHODS, *OF_BBH)

SEEDED = (FORMAT_ADAPTER, AUTO_EVOLVE, "self-discover")
"""The methods whose result depends on which examples their teacher sees."""


def why_not(name: str, data: StudySet) -> str | None:
    """Return the reason that an analysis does not apply to a data set, if there is one."""
    if name == "seeds" and set(data.methods).isdisjoint(SEEDED):
        return f"It needs one of the methods {', '.join(SEEDED)}."
    if name == "teacher-on-student" and data.roles.model("teacher").name == data.roles.model().name:
        return "It needs a second model. Name the larger one with --teacher."
    if name in OF_BBH and not auto_evolve.bbh_task(data.name):
        return "It is for the tasks of bbh."
    return None


async def of_formats(name: str, data: StudySet, repeats: int) -> list[TextTable]:
    """Run one of Format-Adapter's analyses."""
    table = await _rated_formats(data)
    match name:
        case "ablations":
            return [format_adapter.ablations(table)]
        case "no-rewrite":
            return [format_adapter.no_rewrite(table, await _rated_formats(data, rewrite=False))]
        case "equation-5":
            return format_adapter.error_against_accuracy(table, data.roles.engine.seed)
        case "gain-by-category":
            sampled = voted(await _baseline(data, SELF_CONSISTENCY))
            return [format_adapter.gain_by_category(table, await _categories(data), sampled)]
        case "gain-by-format-count":
            return [format_adapter.gain_by_format_count(table, voted(await _baseline(data, COT)))]
        case "selection-ratio":
            return [format_adapter.selection_ratio(table, await _categories(data))]
        case "distinct-answers":
            tables = {SELF_CONSISTENCY: await _baseline(data, SELF_CONSISTENCY), "all formats": table}
            return [format_adapter.distinct_answers(tables)]
        case "score-quality":
            return [format_adapter.score_quality(table)]
        case _:
            return [await _repeated_sampling(data, format_adapter.selected(table), repeats)]


async def of_methods(name: str, data: StudySet, seeds: int) -> TextTable:
    """Run one of the analyses on the test set."""
    match name:
        case "tokens":
            return methods.tokens(list(data.results.values()))
        case "calls-against-accuracy":
            return methods.calls_against_accuracy(list(data.results.values()))
        case "seeds":
            runs = {method: [first] for method, first in data.evaluations.items() if method in SEEDED}
            for method, found in runs.items():
                found += [(await data.run(data.entry(method), n)).evaluation for n in range(1, seeds)]
            return methods.spread_over_seeds(runs)
        case "refine-depth":
            table = await data.fill(await _proposed(data, AUTO_EVOLVE, chains=1), data.test.examples)
            data.depths = [voted(table, [plan]) for plan in table.names]
            return auto_evolve.by_depth(data.depths)
        case _:
            taught = data.entry(AUTO_EVOLVE)
            alone = replace(taught, roles=replace(data.roles, teacher=None))
            own, teachers = [(await data.run(entry)).evaluation for entry in (alone, taught)]
            return auto_evolve.teacher_on_student(data.evaluations[COT], own, teachers)


def across_sets(sets: Sequence[StudySet]) -> list[TextTable]:
    """Return the tables that pool several data sets. They take no call."""
    tables = []
    if len(refined := [data for data in sets if data.depths]) > 1:
        count = len(refined[0].depths)
        depths = [pooled({data.name: data.depths[depth] for data in refined}) for depth in range(count)]
        title = f"Accuracy by refine depth, over the questions of {len(refined)} sets"
        tables.append(auto_evolve.by_depth(depths, title))
    for name, analysis in OF_BBH.items():
        tables += analysis({data.name: data.evaluations for data in sets if name in data.analyses})
    return tables


async def _proposed(data: StudySet, method: str, **changes: object) -> list[Way]:
    """Return all the formats or plans that a paper's method writes, before it selects among them."""
    settings = data.settings[method].model_copy(update={"method": method, **changes})
    context = Context.unlabelled(data.task, data.roles, settings, [e.question for e in data.shuffled()])
    proposer = FormatWays() if method == FORMAT_ADAPTER else PlanWays()
    return [settings.applied(way) for way in await proposer.propose(context)]


async def _rated_formats(data: StudySet, *, rewrite: bool = True) -> Table:
    """Return every format's answers, with the judge's scores."""
    if rewrite not in data.rated_formats:
        ways = await _proposed(data, FORMAT_ADAPTER, **({} if rewrite else {"rewrite": False}))
        data.rated_formats[rewrite] = await data.fill(ways, data.shuffled(), rated=True)
    return data.rated_formats[rewrite]


async def _baseline(data: StudySet, method: str) -> Table:
    return await data.fill(fixed_ways(method, data.task, data.settings[method]), data.shuffled())


async def _categories(data: StudySet) -> format_adapter.Categories:
    categories: dict[str, list[str]] = {}
    for way in await _proposed(data, FORMAT_ADAPTER):
        categories.setdefault((way.category or "").strip().casefold() or "no category", []).append(way.name)
    return categories


async def _repeated_sampling(data: StudySet, selected: Sequence[str], repeats: int) -> TextTable:
    proposed = {way.name: way for way in await _proposed(data, FORMAT_ADAPTER)}
    ways = chain_of_thought(data.task), *(proposed[name] for name in selected)
    samples = [data.settings[COT].samples_of(way, repeats) for way in ways]
    table = await data.fill(list(chain.from_iterable(samples)), data.shuffled())
    cot, *formats = ([way.name for way in each] for each in samples)
    return format_adapter.repeated_sampling(table, cot, formats)
