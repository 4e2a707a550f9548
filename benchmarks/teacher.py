"""How often a model as teacher needs a built-in stand-in, with three formats and a plan refined twice.

    python -m benchmarks.teacher ../shared/data --out docs/evidence/teacher.json

It shows the model the first two questions of each task, and takes about two minutes a task on two cores.
"""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

from manyways import AutoEvolve, FormatAdapter
from manyways.api.tasks import ExampleReader
from manyways.core.concurrency import gather, map_in_order
from manyways.data.options import data_options
from manyways.models.engine import Engine
from manyways.programs.lm.roles import Roles

BENCHMARKS = (
    "gsm8k",
    "math500",
    "arc-challenge",
    "wikitq",
    "bbh/navigate",
    "bbh/word_sorting",
    "bbh/causal_judgement",
)
LABELLED = ("trec6", "banking77", "hwu64", "snips_restaurant", "sroie")


async def teach(name: str, data: Path, roles: Roles) -> dict[str, Any]:
    """Return what the teacher wrote for one task, and the notes on any stand-in."""
    source: str | Path = name
    options = data_options(data_dir=data / "benchmarks")
    if name in LABELLED:
        source = data / "labelled" / name / "train.jsonl.gz"
        with gzip.open(source) as lines:
            answers = [column for column in json.loads(next(lines)) if column != "text"]
        options = data_options(question_column="text", answer_column=answers)
    reader = ExampleReader(options)
    dataset = reader.read(source)
    task, questions = reader.task(dataset, None), [example.question for example in dataset.examples[:2]]
    adapter, evolve = FormatAdapter(task, roles, formats=3), AutoEvolve(task, roles, max_depth=2)
    formats, plans = await gather([adapter.propose(questions), evolve.propose(questions)])
    return {
        "task": name,
        "answer_type": task.answer_type,
        "formats": {way.name: way.instruction for way in formats},
        "plans": [way.plan for way in plans],
        "stand_ins": [*adapter.notes, *evolve.notes],
    }


async def teach_all(data: Path, roles: Roles) -> list[dict[str, Any]]:
    results = []
    async for result in map_in_order(lambda name: teach(name, data, roles), BENCHMARKS + LABELLED, width=3):
        print(json.dumps(result, ensure_ascii=False), flush=True)
        results.append(result)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds benchmarks/ and labelled/")
    parser.add_argument("--model", default="smollm3")
    parser.add_argument("--out", type=Path, help="a JSON file for the formats and plans")
    arguments = parser.parse_args()
    with Engine() as engine:
        results = engine.run(teach_all(arguments.data, Roles(engine, arguments.model)))
    if arguments.out:
        arguments.out.write_text(json.dumps(results, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"{sum(not result['stand_ins'] for result in results)} of {len(results)} tasks needed no stand-in.")


if __name__ == "__main__":
    main()
