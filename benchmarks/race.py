"""Compares the race with the full search at 20 ways by 200 questions, and how busy it keeps a provider.

python -m benchmarks.race RECORDED_FOLDER [--splits N]
"""

import argparse
import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.speed_inputs import simulate
from benchmarks.splits import FIRST_SEED, Partition, Replies, filled
from manyways.core.cells import Cell
from manyways.core.task import Question
from manyways.evals.recorded import RecordedQuestion, read_records
from manyways.evals.table import Table
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.search import fit

WAYS, QUESTIONS, WIDTH = 20, 200, 64
_MEDIAN_LATENCY = 0.5


@dataclass(slots=True)
class _Provider:
    """Serves `WIDTH` calls at a time, each after a log-normal delay."""

    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(WIDTH))
    delays: random.Random = field(default_factory=lambda: random.Random(0))
    calls: list[tuple[float, float]] = field(default_factory=list)

    async def serve(self) -> None:
        async with self.places:
            started = time.perf_counter()
            await asyncio.sleep(_MEDIAN_LATENCY * self.delays.lognormvariate(0, 0.5))
            self.calls.append((started, time.perf_counter()))

    def busy_share(self) -> float:
        starts, ends = zip(*self.calls, strict=True)
        return float((sum(ends) - sum(starts)) / (WIDTH * (max(ends) - min(starts))))


def busy_share() -> float:
    provider = _Provider()

    class SlowReplies(Replies):
        async def answer(self, way: str, question: Question) -> Cell:
            await provider.serve()
            return await super().answer(way, question)

    table = SlowReplies(filled(simulate(QUESTIONS, WAYS, seed=0))).empty_table(width=2 * WIDTH)
    asyncio.run(fit(table, SearchSettings(trials=1, judge=False)))
    return provider.busy_share()


def compare(name: str, splits: Sequence[Partition]) -> None:
    """Print one line of the table."""
    full, raced, shares = [], [], []
    for split in splits:
        full.append(split.score(split.search(race=False).chosen.policy))
        found = split.search(replies := Replies(split.dev), race=True)
        raced.append(split.score(found.chosen.policy))
        shares.append(replies.served / split.dev.grades.size)
    changes = [ours.accuracy - theirs.accuracy for ours, theirs in zip(raced, full, strict=True)]
    means = " | ".join(
        f"{fmean(s.accuracy for s in scores):.1f} at {fmean(s.spend for s in scores):,.2f}"
        for scores in (full, raced)
    )
    error = stdev(changes) / math.sqrt(len(changes))
    print(f"| {name} | {fmean(shares):.1%} | {means} | {fmean(changes):+.2f} ± {error:.2f} |", flush=True)


def _partition(table: Table, seed: int) -> Partition:
    order = random.Random(seed).sample(range(len(table.rows)), len(table.rows))
    return Partition(table.take(order[:QUESTIONS]), table.take(order[QUESTIONS:]), table.unit("tokens"))


def _narrowed(record: RecordedQuestion) -> RecordedQuestion:
    """Keep the first samples of each format, so that there are `WAYS` in all."""
    each = WAYS // len({candidate.format for candidate in record.candidates})
    taken: Counter[str] = Counter()
    kept = []
    for candidate in record.candidates:
        taken[candidate.format] += 1
        if taken[candidate.format] <= each:
            kept.append(candidate)
    return record.model_copy(update={"candidates": tuple(kept)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=8, help="2 or more")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + max(2, options.splits))
    print("| Table | Cells filled | Full search | Race | Change ± standard error |\n|---|---|---|---|---|")
    for name in ("date_cot_python_gpt35", "last_letters_samples_gpt35"):
        table = filled(list(map(_narrowed, read_records(options.folder / f"{name}.jsonl.gz"))))
        compare(name, [_partition(table, seed) for seed in seeds])
    tables = (filled(simulate(QUESTIONS + 1000, WAYS, seed)) for seed in seeds)
    compare("simulated", [_partition(table, 0) for table in tables])
    print(f"\nA provider that takes {WIDTH} calls at a time was {busy_share():.1%} busy.")


if __name__ == "__main__":
    main()
