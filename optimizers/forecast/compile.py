"""The calls that a compile may make."""

from dataclasses import replace

from manyways.optimizers.compiler import Compiler
from manyways.optimizers.forecast.methods import method_workloads, writing_formats, writing_plans
from manyways.optimizers.forecast.workload import Workload, judging
from manyways.optimizers.propose import MOST_BASELINE_SAMPLES
from manyways.optimizers.search import most_calls
from manyways.optimizers.split import Split

DEV, UNSEEN = "dev questions", "unseen questions"


def workloads(compiler: Compiler, split: Split) -> list[Workload]:
    settings, unseen = compiler.settings, len(split.unseen)
    # A way's prompt may hold a rewritten instruction, or a plan.
    answer = Workload(DEV, 0, 0, own_bytes=500, carried=1, max_tokens=settings.max_tokens)
    baselines = replace(
        answer, stage=UNSEEN, carried=0, most=settings.baselines * unseen * (1 + MOST_BASELINE_SAMPLES)
    )
    if compiler.unfitted:
        return [
            *method_workloads(compiler.unfitted, settings, len(split.for_teacher), unseen),
            baselines,
        ]

    ways, dev = compiler.expected_ways, len(split.dev)
    # A refinement that changes nothing costs nothing, and nor does rating a reply that repeats another.
    sure = [way for way in ways if not way.depth or way.depth == settings.refine_depth]
    least, _ = most_calls([way.traits for way in sure], dev, settings)
    _, most = most_calls([way.traits for way in ways], dev, settings)
    asked = 1 if settings.method == "auto-evolve" else len(ways)
    loads = [
        replace(answer, least=least.cells, most=most.cells),
        judging(min(least.ratings, dev), most.ratings, stage=DEV),
        replace(answer, stage=UNSEEN, least=unseen, most=unseen * asked),
        judging(0, unseen * asked * bool(most.ratings), stage=UNSEEN),
        replace(baselines, likely=unseen * (asked + 3)),  # about as many samples as the program has ways
    ]
    for way in (way for way in ways if way.model):
        loads += [replace(answer, named=way.model, most=dev + unseen)]
    return loads if compiler.start_from else [*_setting_up(compiler), *loads]


def _setting_up(compiler: Compiler) -> list[Workload]:
    settings = compiler.settings
    if settings.method == "format-adapter":
        return writing_formats(settings, settings.formats)
    if settings.method == "auto-evolve":
        return writing_plans(settings)
    return [*writing_formats(settings, settings.formats // 2), *writing_plans(settings)]
