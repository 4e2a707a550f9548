"""How many real replies would need restating, because they are not in the exact form.

    python -m benchmarks.restating RECORDED_FOLDER DATA_DIR REPLIES [--list]

REPLIES are those that the study live-3b wrote, in our own form. Each is found by the request that a way of
its programs sends for a question in DATA_DIR. The hosted models' replies come from other people's
prompts, which asked for other forms, so they give an upper bound. No model is called.
"""

import argparse
import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import manyways
from benchmarks.reading import LABELLED, TEXT_ONLY, WITH_ANSWERS, prose, rows_of, share
from manyways.core.task import Question, Task
from manyways.data.loading import load
from manyways.data.options import DataOptions
from manyways.models.archive import read_archive
from manyways.models.store import ReplyStore
from manyways.programs.file import read_spec
from manyways.programs.ways.certainty import reading_of
from manyways.programs.ways.prompt import Prompt
from manyways.programs.ways.reading import Guess, read

TARGET = 0.05
MOST_SAMPLES = 7
STUDY = Path(__file__).parents[1] / "docs/evidence/live-3b"
QUESTIONS = {
    "arc-challenge-test": {"arc-challenge:test": 150, "arc-challenge:validation": 28},
    "gsm8k-test": {"gsm8k:test": 75, "gsm8k:train": 28},
}


def stored_replies(name: str, data_dir: Path) -> Iterator[tuple[str, bool]]:
    """Yield each stored reply to one of a program's ways, and whether its reading is a guess."""
    path = STUDY / f"{name}.program.json"
    with manyways.load(path, max_calls=0) as program:
        task, roles = program.task, program.roles
        prompts = [way for way in read_spec(path).ways if isinstance(way, Prompt)]
        prompts += [replace(prompts[1], sample=n) for n in range(5, MOST_SAMPLES)]
        # A request for no log-probabilities also finds a reply that has them.
        ways = [replace(way, logprobs=False).bind(task, roles) for way in prompts]
        for source, limit in QUESTIONS[name].items():
            for example in load(source, DataOptions(limit=limit, data_dir=data_dir)).examples:
                for way in ways:
                    if reply := roles.engine.stored(roles.model(), way.request(example.question)):
                        found = asyncio.run(read(task, example.question, reply, way.language))
                        yield reply.text, isinstance(found, Guess)


def recorded_replies(folder: Path, name: str) -> Iterator[bool]:
    """Yield, for each reply of a recorded table that is not code, whether its reading is a guess."""
    for row in rows_of(folder, name):
        task, question = Task("", row.answer_type), Question({"question": row.question})
        for text in filter(None, map(prose, row.candidates)):
            yield reading_of(task, question, text).guessed


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how many real replies would need restating.")
    parser.add_argument("folder", type=Path, help="the folder of recorded .jsonl.gz files")
    parser.add_argument("data_dir", type=Path, help="the folder that holds GSM8K and ARC-Challenge")
    parser.add_argument("replies", type=Path, help="the replies.jsonl.gz of the study live-3b")
    parser.add_argument("--list", action="store_true", help="list the 3B model's replies that would")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as os.environ["MANYWAYS_HOME"]:
        with closing(ReplyStore()) as store:
            store.merge(read_archive(arguments.replies))
        small = {name: list(stored_replies(name, arguments.data_dir)) for name in QUESTIONS}
    guesses = [guessed for replies in small.values() for _, guessed in replies]
    print(f"SmolLM3-3B, in our form: {share(guesses)}")
    for name, replies in small.items():
        print(f"  {name}: {share(guessed for _, guessed in replies)}")
        for text, guessed in replies:
            if guessed and arguments.list:
                print(f"    {text[:80]!r} ... {text[-120:]!r}")

    hosted = {
        name: list(recorded_replies(arguments.folder, name)) for name in LABELLED + WITH_ANSWERS + TEXT_ONLY
    }
    print(f"Hosted models, in other forms: {share(each for table in hosted.values() for each in table)}")
    for name, table in hosted.items():
        print(f"  {name}: {share(table)}")

    if sum(guesses) >= TARGET * len(guesses):
        raise SystemExit(f"The 3B model's share misses the target of under {TARGET:.0%}.")


if __name__ == "__main__":
    main()
