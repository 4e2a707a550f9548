"""Measures the report's list of likely wrong labels, by planting wrong labels in recorded tables.

python -m benchmarks.wrong_labels [--rows 600] [--race] TABLE.jsonl.gz...

It runs `tune` on a sample of each table, with a quarter of it as the test set: once as it is, and once
with 5% of the gold answers replaced by another row's. With `--race`, the dev questions have only the cells
that a compile pays for.
"""

import argparse
import asyncio
import random
from collections.abc import Sequence
from pathlib import Path

from manyways.answers import same
from manyways.core.intervals import wilson
from manyways.evals.recorded import RecordedQuestion, read_records
from manyways.optimizers.tuning import tune

_PLANTED, _SEED = 0.05, 200


def planted(records: Sequence[RecordedQuestion], draw: random.Random) -> dict[int, RecordedQuestion]:
    """Return some of the rows, by their places, each with a gold answer that is another row's."""
    changed = {}
    for place in draw.sample(range(len(records)), round(_PLANTED * len(records))):
        record = records[place]
        others = (each.gold for each in draw.sample(records, len(records)))
        gold = next(gold for gold in others if not same(gold, record.gold, record.answer_type or "text"))
        changed[place] = record.model_copy(update={"gold": gold})
    return changed


async def listed(records: Sequence[RecordedQuestion], *, race: bool) -> set[int]:
    """Return the places of the rows that the report lists."""
    rows = [
        record.model_copy(
            update={  # a candidate's own grade would overrule the gold answer
                "id": place,
                "candidates": tuple(each.model_copy(update={"correct": None}) for each in record.candidates),
            }
        )
        for place, record in enumerate(records)
    ]
    tuned = await tune(rows[len(rows) // 4 :], rows[: len(rows) // 4], {"trials": 1, "race": race})
    found = await tuned.wrong_labels()
    return {int(doubt.example.id) for doubt in found.doubts} if found else set()


def table_row(name: str, rows: int, clean: int, wrong: int, shown: int, hits: int) -> str:
    shares = (wilson(hits, n) for n in (shown, wrong))
    figures = (f"{s.value:.0%} of {s.n} ({100 * s.low:.0f} to {100 * s.high:.0f})" for s in shares)
    return f"| {name} | {rows:,} | {' | '.join(figures)} | {clean} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--race", action="store_true")
    args, counts = parser.parse_args(), []
    print("| Table | Rows | Precision | Recall | Listed with nothing planted |\n|---|---|---|---|---|")
    for path in args.tables:
        draw, whole = random.Random(_SEED), read_records(path)
        records = draw.sample(whole, min(args.rows, len(whole)))
        changed = planted(records, draw)
        clean = asyncio.run(listed(records, race=args.race))
        shown = asyncio.run(listed([changed.get(n, each) for n, each in enumerate(records)], race=args.race))
        counts.append((len(records), len(clean), len(changed), len(shown), len(shown & changed.keys())))
        print(table_row(f"`{path.name.partition('.')[0]}`", *counts[-1]), flush=True)
    print(table_row("All", *map(sum, zip(*counts, strict=True))))


if __name__ == "__main__":
    main()
