"""Every analysis by name: what it reads from a bench, and the calls that this may take."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from manyways.evals.analyses import bbh, needs, plans, runs, selection, variety
from manyways.evals.analyses.bench import AUTO_EVOLVE, Bench
from manyways.evals.analyses.marks import marks_of
from manyways.evals.analyses.table import ResultTable
from manyways.evals.compare import COT, SELF_CONSISTENCY
from manyways.optimizers.forecast.workload import Workload
from manyways.programs.way import chain_of_thought, samples

Tables = list[ResultTable]


@dataclass(frozen=True, slots=True)
class Analysis:
    of_set: Callable[[Bench], Awaitable[Tables]] | None = None
    workloads: tuple[Callable[[Bench], list[Workload]], ...] = ()
    """Analyses that name the same function share its calls."""
    of_study: Callable[[Sequence[Bench]], Tables] = lambda benches: []
    """Tables across the data sets. It makes no call."""
    why_not: Callable[[Bench], str | None] = lambda bench: None

    @property
    def reads_formats(self) -> bool:
        """Whether it is on the questions that the formats are selected on: the dev set, if there is one."""
        return needs.formats in self.workloads


async def _ablations(bench: Bench) -> Tables:
    return [selection.ablations(await bench.rated_formats())]


async def _no_rewrite(bench: Bench) -> Tables:
    return [selection.no_rewrite(await bench.rated_formats(), await bench.rated_formats(rewrite=False))]


async def _equation5(bench: Bench) -> Tables:
    return selection.error_against_accuracy(await bench.rated_formats(), bench.roles.engine.seed)


async def _categories(bench: Bench) -> Tables:
    sheet, sampled = await bench.rated_formats(), await bench.baseline(SELF_CONSISTENCY)
    return [variety.gain_by_category(sheet, await _formats_by_category(bench), sampled.vote())]


async def _format_count(bench: Bench) -> Tables:
    return [variety.gain_by_format_count(await bench.rated_formats(), (await bench.baseline(COT)).vote())]


async def _selection_ratio(bench: Bench) -> Tables:
    return [selection.selection_ratio(await bench.rated_formats(), await _formats_by_category(bench))]


async def _distinct_answers(bench: Bench) -> Tables:
    sheet, sampled = await bench.rated_formats(), await bench.baseline(SELF_CONSISTENCY)
    return [variety.distinct_answers({SELF_CONSISTENCY: sampled, "all formats": sheet})]


async def _score_quality(bench: Bench) -> Tables:
    return [selection.score_quality(await bench.rated_formats())]


async def _repeated_sampling(bench: Bench) -> Tables:
    proposed, sampling = {way.name: way for way in await bench.formats()}, bench.settings[COT].sampling
    kept = [proposed[name] for name in selection.selected(await bench.rated_formats())]
    families = [samples(way, bench.repeats, sampling) for way in (chain_of_thought(bench.task), *kept)]
    sheet = await bench.sheet(list(chain.from_iterable(families)), bench.seen())
    cot, *formats = ([way.name for way in family] for family in families)
    return [variety.repeated_sampling(sheet, cot, formats)]


async def _tokens(bench: Bench) -> Tables:
    return [runs.tokens(list(bench.runs.values()))]


async def _calls(bench: Bench) -> Tables:
    return [runs.calls_against_accuracy(list(bench.runs.values()))]


async def _seeds(bench: Bench) -> Tables:
    methods = {method: [marks] for method, marks in bench.marks.items() if method in needs.SEEDED}
    for method, marks in methods.items():
        for offset in range(1, bench.seeds):
            marks.append(marks_of((await bench.enter(bench.entrant(method), offset)).evaluation))
    return [runs.spread_over_seeds(methods)]


async def _depth(bench: Bench) -> Tables:
    sheet = await bench.sheet(await bench.plans(), bench.examples)
    bench.depths = [sheet.vote([plan]) for plan in sheet.ways]
    return [plans.by_depth(bench.depths)]


def _depth_overall(benches: Sequence[Bench]) -> Tables:
    done = [bench for bench in benches if bench.depths]
    if len(done) < 2:
        return []
    # Two sets may use the same ids.
    pooled = [
        [replace(mark, id=f"{bench.name} {mark.id}") for bench in done for mark in bench.depths[depth]]
        for depth in range(len(done[0].depths))
    ]
    return [plans.by_depth(pooled, f"Accuracy by refine depth, over the questions of {len(done)} sets")]


async def _teacher_on_student(bench: Bench) -> Tables:
    taught = bench.entrant(AUTO_EVOLVE)
    alone = replace(taught, roles=replace(bench.roles, teacher=None))
    own, teachers = [marks_of((await bench.enter(entrant)).evaluation) for entrant in (alone, taught)]
    return [plans.teacher_on_student(bench.marks[COT], own, teachers)]


async def _formats_by_category(bench: Bench) -> selection.Categories:
    categories: dict[str, list[str]] = {}
    for way in await bench.formats():
        categories.setdefault((way.category or "").strip().casefold() or "no category", []).append(way.name)
    return categories


def _no_teacher(bench: Bench) -> str | None:
    alike = bench.roles.model("teacher").name == bench.roles.model().name
    return "It needs a second model. Name the larger one with --teacher." if alike else None


def _nothing_seeded(bench: Bench) -> str | None:
    seeded = set(bench.methods) & set(needs.SEEDED)
    return None if seeded else f"It needs one of the methods {', '.join(needs.SEEDED)}."


def _not_bbh(bench: Bench) -> str | None:
    return None if bbh.task_of(bench.name) else "It is for the tasks of bbh."


def _marks(benches: Sequence[Bench]) -> bbh.BySet:
    return {bench.name: bench.marks for bench in benches}


ANALYSES = {
    "ablations": Analysis(_ablations, (needs.formats,)),
    "no-rewrite": Analysis(_no_rewrite, (needs.formats, needs.unrewritten_formats)),
    "equation-5": Analysis(_equation5, (needs.formats,)),
    "gain-by-category": Analysis(_categories, (needs.formats, needs.self_consistency)),
    "gain-by-format-count": Analysis(_format_count, (needs.formats, needs.cot)),
    "selection-ratio": Analysis(_selection_ratio, (needs.formats,)),
    "distinct-answers": Analysis(_distinct_answers, (needs.formats, needs.self_consistency)),
    "score-quality": Analysis(_score_quality, (needs.formats,)),
    "repeated-sampling": Analysis(_repeated_sampling, (needs.formats, needs.repeats)),
    "tokens": Analysis(_tokens),
    "calls-against-accuracy": Analysis(_calls),
    "seeds": Analysis(_seeds, (needs.seeds,), why_not=_nothing_seeded),
    "refine-depth": Analysis(_depth, (needs.last_plan, needs.earlier_plans), of_study=_depth_overall),
    "teacher-on-student": Analysis(
        _teacher_on_student, (needs.last_plan, needs.students_plan), why_not=_no_teacher
    ),
    "bbh-tasks": Analysis(of_study=lambda benches: bbh.per_task(_marks(benches)), why_not=_not_bbh),
    "bbh-categories": Analysis(of_study=lambda benches: bbh.per_category(_marks(benches)), why_not=_not_bbh),
}
