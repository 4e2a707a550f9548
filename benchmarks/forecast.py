"""Measures how often a compile's forecast is within 30% of its cost, on recorded reply lengths.

    python -m benchmarks.forecast FOLDER_OF_RECORDED_TABLES [--seeds 3]

Each compile refits a program whose ways are a table's candidates. The pilot, race, search and check are the
real ones; only the model is replaced, by the recorded answers and lengths. No teacher takes part.
"""

import argparse
import asyncio
import random
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from manyways.core.cells import Cell, GradedRow, Rating
from manyways.core.intervals import wilson
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage, total
from manyways.models.engine import Engine, Model
from manyways.optimizers.check import check
from manyways.optimizers.compiler import Compiler
from manyways.optimizers.forecast.compile import assumed_forecast, pilot_forecast
from manyways.optimizers.forecast.lengths import BYTES_PER_TOKEN
from manyways.optimizers.recorded.recording import RecordedQuestion, RecordedRow, Recording, read_records
from manyways.optimizers.search import fit
from manyways.optimizers.settings import CompileSettings
from manyways.optimizers.split import Split
from manyways.programs.file import ProgramSpec
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import Way, chain_of_thought

MODEL = "openai/gpt-5.4-mini"
SIZES = (40, 100, 240)
TOLERANCE = 0.3
MOST_WAYS = 28
INSTRUCTION_TOKENS = 60
NOT_A_TABLE = "bbh_task_plans"


class PaidRow:
    """A recorded question that keeps the bill. Baseline samples repeat the first way's reply."""

    def __init__(self, record: RecordedQuestion, recording: Recording, names: dict[str, str], model: Model):
        self._record, self._names, self._model = record, names, model
        self._row = RecordedRow(record, recording)
        self.bill: dict[tuple[str, str], Usage] = {}
        self._grades: dict[str | None, float] = {}

    def graded(self) -> GradedRow:
        recorded = self._row.graded()
        # The recording's grader knows a cell by its identity.
        return replace(recorded, row=self, grade=lambda cell: self._grades[cell.key])

    async def cell(self, way: str) -> Cell:
        source = self._names.get(way, self._names["cot"])
        cell, candidate = await self._row.cell(source), self._record.candidates[self._row.positions[source]]
        self._grades.setdefault(cell.key, self._row.graded().grade(cell))
        prompt = candidate.prompt_tokens or INSTRUCTION_TOKENS + len(self._record.question) // BYTES_PER_TOKEN
        reply = candidate.completion_tokens or (candidate.chars or len(candidate.text)) // BYTES_PER_TOKEN
        return replace(cell, usage=self._pay("reply", way, prompt, reply))

    async def rating(self, way: str) -> Rating:
        score = (await self._row.rating(self._names[way])).score
        return Rating(score, self._pay("rating", way, (await self.cell(way)).usage.tokens, 1))

    def _pay(self, kind: str, way: str, prompt: int, reply: int) -> Usage:
        return self.bill.setdefault((kind, way), Usage(1, prompt, reply, self._model.price(prompt, reply)))


def usable(records: Sequence[RecordedQuestion]) -> list[RecordedQuestion]:
    """Keep the graded questions that have every candidate, each with a length."""
    width = max(len(record.candidates) for record in records)
    return [
        record
        for record in records
        if record.is_graded
        and len(record.candidates) == width
        and all(each.completion_tokens or each.chars or each.text for each in record.candidates)
    ]


def ways_of(recording: Recording, task: Task) -> tuple[list[Way], dict[str, str]]:
    """Return a way for each candidate, the first as chain of thought, and each one's recorded name."""
    cot, (first, *others) = chain_of_thought(task), recording.ways[:MOST_WAYS]
    ways = [cot.model_copy(update={"name": w.name, "kind": "format", "repeats": w.family}) for w in others]
    return [cot, *ways], {"cot": first.name, **{way.name: way.name for way in ways}}


async def ratios(records: Sequence[RecordedQuestion], roles: Roles, seed: int) -> tuple[float, float, float]:
    """Compile once. Return each forecast over the outcome, and the pilot's share of the outcome."""
    recording, task = Recording(records), Task("Answer the question.", "text")
    ways, names = ways_of(recording, task)
    spec = ProgramSpec(method="auto", task=task, ways=tuple(ways), policy=Vote(ways=("cot",)))
    compiler = Compiler(task, roles, CompileSettings(seed=seed, trials=20), start_from=spec)
    settings, cut = compiler.settings, len(records) * 3 // 4

    examples = tuple(Example(str(r.id), Question({"question": r.question}), r.gold) for r in records)
    split = Split(examples[:cut], examples[cut:])
    paid = [PaidRow(record, recording, names, roles.model()) for record in records]
    rows = [row.graded() for row in paid]

    def bill() -> float:
        return total(usage for row in paid for usage in row.bill.values()).cost or 0.0

    assumed = assumed_forecast(compiler, split)
    revised = await pilot_forecast(compiler, split, ways, rows[:cut])
    pilot = bill()
    found = await fit([way.tags for way in ways], rows[:cut], settings, width=64)
    cot, *samples = (way.name for way in compiler.baselines)
    await check(found.chosen.policy, rows[cut:], cot=cot, samples=samples, width=64)
    assert assumed.cost is not None
    assert revised.cost is not None
    return assumed.cost.expected / bill(), revised.cost.expected / bill(), pilot / bill()


def summary(label: str, results: Sequence[tuple[float, float, float]]) -> str:
    assumed, revised, pilot = zip(*results, strict=True)
    parts = []
    for name, values in (("assumed", assumed), ("after the pilot", revised)):
        near = wilson(sum(abs(value - 1) <= TOLERANCE for value in values), len(values))
        median = statistics.median(values)
        parts.append(f"{name} {near.value:4.0%} ({near.low:.0%} to {near.high:.0%}), median x{median:.2f}")
    return (
        f"{label:36} n={len(results):<4}{'; '.join(parts)}; pilot {statistics.median(pilot):.0%} of the cost"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    everything = []
    with Engine(store=False) as engine:
        for path in sorted(arguments.folder.glob("*.jsonl.gz")):
            if path.name.startswith(NOT_A_TABLE):
                continue
            records = usable(read_records(path))
            results = [
                asyncio.run(ratios(random.Random(seed).sample(records, size), Roles(engine, MODEL), seed))
                for size in SIZES
                for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds)
                if size <= len(records)
            ]
            if results:
                print(summary(path.name.removesuffix(".jsonl.gz"), results), flush=True)
            everything += results
    print(summary("all", everything))


if __name__ == "__main__":
    main()
