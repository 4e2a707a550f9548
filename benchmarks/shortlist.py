"""Measures how often a question's right label is on its shortlist.

python -m benchmarks.shortlist TRAIN.jsonl.gz...

Each file has `text` and `label`. The shortlists of 500 of its rows come from 200 of the others, then 1,000.
"""

import asyncio
import random
import sys
from pathlib import Path
from typing import Any

from benchmarks.classifier import read_rows
from manyways.core.concurrency import gather
from manyways.core.intervals import wilson
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.ways.shortlist import Shortlister
from manyways.signatures.labels import useful_shortlist

_SIZES, _HELD_OUT = (200, 1_000), 500
_NO_ROLES: Any = None


async def table_row(path: Path) -> str:
    task, whole = read_rows(path)
    rows = list(whole.rows)
    random.Random(0).shuffle(rows)
    rows = rows[: max(_SIZES) + _HELD_OUT]
    embedded, held_out = await TrainingSet(rows=tuple(rows)).embedded("local", None, task), rows[-_HELD_OUT:]
    cells = [path.parent.name, str(len(task.labels))]
    for size in _SIZES:
        training_set = embedded.without({row.twin_key for row in rows[size:]})
        shortlister = Shortlister(task, _NO_ROLES, training_set, useful_shortlist(task))
        tasks = await gather(shortlister.task_for(row.question) for row in held_out)
        found = wilson(sum(row.answer in t.labels for row, t in zip(held_out, tasks, strict=True)), _HELD_OUT)
        cells.append(f"{found.value:.1%} ({100 * found.low:.1f} to {100 * found.high:.1f})")
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(asyncio.run(table_row(Path(name))))
