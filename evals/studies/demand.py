"""What a study will cost, worked out with no model call."""

from dataclasses import replace
from functools import reduce

from manyways.evals import compare
from manyways.evals.analyses import hard
from manyways.evals.analyses.registry import ANALYSES
from manyways.evals.studies.parts import Agenda, Part
from manyways.optimizers.forecast.estimate import Forecast, Span, forecast
from manyways.optimizers.forecast.workload import Workload


def forecast_study(agenda: Agenda) -> Forecast:
    return reduce(_added, map(_forecast, agenda.parts))


def workloads(part: Part) -> list[Workload]:
    """By method and analysis. Calls that methods share count for each, so the least is not a bound."""
    bench, loads = part.bench, []
    if part.hard:
        tries = hard.TRIES * len(bench.examples)
        cap = bench.settings[compare.SELF_CONSISTENCY].max_tokens
        loads.append(Workload("picking hard questions", tries, tries, max_tokens=cap))
        bench = replace(bench, examples=bench.examples[: part.hard])
    for method in bench.methods:
        own = compare.workloads(
            [bench.entrant(method)], bench.task, bench.examples, dev=bench.dev, equal_tokens=part.equal_tokens
        )
        loads += [replace(load, stage=method) for load in own]
    counted = set()
    for name in part.analyses:
        for need in ANALYSES[name].workloads:
            if need not in counted:
                counted.add(need)
                loads += [replace(load, stage=name) for load in need(bench)]
    return loads


def _forecast(part: Part) -> Forecast:
    bench = part.bench
    questions = (example.question for example in (*bench.dev, *bench.examples))
    return forecast(workloads(part), bench.task, questions, bench.roles)


def _added(a: Forecast, b: Forecast) -> Forecast:
    stages = {name: a.stages.get(name, Span()) + b.stages.get(name, Span()) for name in a.stages | b.stages}
    cost = a.cost + b.cost if a.cost and b.cost else None
    return Forecast(stages, a.calls + b.calls, a.tokens + b.tokens, cost, a.seconds + b.seconds)
