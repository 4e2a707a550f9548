"""Measures the report's list of likely wrong labels, by planting wrong labels.

python -m benchmarks.wrong_labels [--rows 600] TABLE.jsonl.gz...

It takes a sample of each file twice: as it is, and with 5% of the gold answers replaced by another row's.
Recorded replies go through `tune`, with a quarter as the test set. A file of `text` and `label` goes through
a compile of the classifier alone, which is all that speaks for the rows that a race does not reach.
"""

import argparse
import asyncio
import gzip
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manyways.answers import same
from manyways.api.compiling import run
from manyways.api.preparing import prepare
from manyways.core.intervals import wilson
from manyways.evals.recorded import RecordedQuestion
from manyways.optimizers.optimizer import Optimizer
from manyways.optimizers.tuning import tune

Row = dict[str, Any]
_PLANTED, _SEED = 0.05, 200


def planted(rows: Sequence[Row], draw: random.Random) -> dict[int, Row]:
    """Return some of the rows, by their places, each with a gold answer that is another row's."""
    changed, key = {}, "gold" if "gold" in rows[0] else "label"
    for place in draw.sample(range(len(rows)), round(_PLANTED * len(rows))):
        row, others = rows[place], (each[key] for each in draw.sample(rows, len(rows)))
        gold = next(gold for gold in others if not same(gold, row[key], row.get("answer_type") or "text"))
        changed[place] = row | {key: gold}
    return changed


def listed(rows: Sequence[Row]) -> set[int]:
    """Return the places of the rows that the report lists."""
    rows = [row | {"id": place} for place, row in enumerate(rows)]
    if "candidates" in rows[0]:
        with asyncio.Runner() as loop:
            records, tested = list(map(_by_gold_alone, rows)), len(rows) // 4
            found = loop.run(loop.run(tune(records[tested:], records[:tested], {"trials": 1})).wrong_labels())
    else:
        quiet: dict[str, Any] = {"track": False, "progress": False, "store": False, "max_calls": 0}
        optimizer = Optimizer(method="classifier", settings={"baselines": False, "check_share": 0}, **quiet)
        with optimizer.open_roles() as roles:
            found = run(optimizer, prepare(optimizer, roles, rows)).wrong_labels
    return {int(doubt.example.id) for doubt in found.doubts} if found else set()


def _by_gold_alone(row: Row) -> RecordedQuestion:
    """Drop the candidates' own grades, which would overrule the gold answer."""
    candidates = [each | {"correct": None} for each in row["candidates"]]
    return RecordedQuestion.model_validate(row | {"candidates": candidates})


def table_row(name: str, rows: int, clean: int, wrong: int, shown: int, hits: int) -> str:
    shares = (wilson(hits, n) for n in (shown, wrong))
    figures = (f"{s.value:.0%} of {s.n} ({100 * s.low:.0f} to {100 * s.high:.0f})" for s in shares)
    return f"| {name} | {rows:,} | {' | '.join(figures)} | {clean} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=600)
    args, counts = parser.parse_args(), []
    print("| Table | Rows | Precision | Recall | Listed with nothing planted |\n|---|---|---|---|---|")
    for path in args.tables:
        whole = list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
        rows = (draw := random.Random(_SEED)).sample(whole, min(args.rows, len(whole)))
        changed = planted(rows, draw)
        clean, shown = listed(rows), listed([changed.get(place, row) for place, row in enumerate(rows)])
        counts.append((len(rows), len(clean), len(changed), len(shown), len(shown & changed.keys())))
        name = path.name.partition(".")[0] if "gold" in rows[0] else path.parent.name
        print(table_row(f"`{name}`", *counts[-1]), flush=True)
    print(table_row("All", *map(sum, zip(*counts, strict=True))))


if __name__ == "__main__":
    main()
