"""The calls that analyses may add to those of a study's methods."""

from dataclasses import replace

from manyways.evals.analyses.bench import AUTO_EVOLVE, Bench
from manyways.evals.analyses.selection import FORMAT_ADAPTER
from manyways.evals.compare import COT, SELF_CONSISTENCY
from manyways.optimizers.forecast.methods import method_workloads
from manyways.optimizers.forecast.workload import ANSWERING, Workload

SEEDED = (FORMAT_ADAPTER, AUTO_EVOLVE, "self-discover")
"""The methods whose teacher looks at examples."""


def formats(bench: Bench) -> list[Workload]:
    return [] if FORMAT_ADAPTER in bench.methods else _selecting(bench)


def unrewritten_formats(bench: Bench) -> list[Workload]:
    return [load for load in _selecting(bench) if load.role != "teacher"]


def cot(bench: Bench) -> list[Workload]:
    return _baseline(bench, COT)


def self_consistency(bench: Bench) -> list[Workload]:
    return _baseline(bench, SELF_CONSISTENCY)


def repeats(bench: Bench) -> list[Workload]:
    options = bench.settings[FORMAT_ADAPTER]
    ways = 1 + (len(options.fixed_formats) or max(options.formats, 1))
    each = bench.repeats * len(bench.seen())
    return [Workload(ANSWERING, each, ways * each, own_bytes=1200, max_tokens=options.max_tokens)]


def seeds(bench: Bench) -> list[Workload]:
    methods = [method for method in bench.methods if method in SEEDED]
    return [load for method in methods for load in _whole(bench, method)] * (bench.seeds - 1)


def last_plan(bench: Bench) -> list[Workload]:
    return [] if AUTO_EVOLVE in bench.methods else _whole(bench, AUTO_EVOLVE)


def earlier_plans(bench: Bench) -> list[Workload]:
    options = bench.settings[AUTO_EVOLVE]
    answers = [
        load
        for load in method_workloads("auto-evolve", options, 0, len(bench.examples))
        if load.role == "solver"
    ]
    return answers * (0 if options.one_step else options.max_depth)


def students_plan(bench: Bench) -> list[Workload]:
    return [replace(load, role="solver") for load in _whole(bench, AUTO_EVOLVE)]


def _selecting(bench: Bench) -> list[Workload]:
    return method_workloads("format-adapter", bench.settings[FORMAT_ADAPTER], len(bench.seen()), 0)


def _baseline(bench: Bench, method: str) -> list[Workload]:
    if method in bench.methods and not bench.dev:
        return []
    return method_workloads(method, bench.settings[method], 0, len(bench.seen()))


def _whole(bench: Bench, method: str) -> list[Workload]:
    return method_workloads(method, bench.settings[method], len(bench.seen()), len(bench.examples))
