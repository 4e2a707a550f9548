"""Draws the inputs of the speed benchmark from a seed. They measure speed, and never accuracy.

python -m benchmarks.speed_inputs SEED TASK FILE ROWS [FILE ROWS ...]
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from benchmarks.speed_server import CLASSES
from manyways.evals.recorded import Candidate, RecordedQuestion

_GROUPS = 4
_WRONG_ANSWERS = 6
_TEXT = (
    "please could you tell me why my new order from last week has not come back after the café said that "
    "it would and what we should do about this before our next visit since nobody there seems to know more "
    "than I did when they first wrote on Monday morning with two different stories for each of us"
)
_WORDS = _TEXT.split()


def _prose(random: Random, least: int, most: int) -> list[str]:
    return random.choices(_WORDS, k=random.randint(least, most))


def sums(random: Random) -> Iterator[dict[str, object]]:
    """Yield questions of about 240 characters, the mean length in GSM8K."""
    while True:
        first, second = random.randrange(10**5), random.randrange(10**5)
        story = " ".join(_prose(random, 25, 60)).capitalize()
        yield {"question": f"{story}. What is {first} plus {second}?", "answer": first + second}


def tickets(random: Random) -> Iterator[dict[str, object]]:
    """Yield messages of Banking77's length. A word gives four in five away, and a number the rest."""
    while True:
        number, words = random.randrange(10**7), _prose(random, 3, 14)
        label = CLASSES[number % len(CLASSES)]
        if random.random() < 0.8:
            words.insert(random.randrange(len(words)), label.replace("_", " "))
        yield {"question": f"{' '.join(words).capitalize()}, ticket {number}.", "answer": label}


def simulate(questions: int, ways: int, seed: int) -> list[RecordedQuestion]:
    """Draw ways of unequal skill and length, in groups that err together, on questions of unequal ease.

    Such a table has a size that no recording has. It measures the search, not any model.
    """
    random = np.random.default_rng(seed)
    skill, length = random.normal(0.8, 0.6, ways), random.lognormal(5.3, 0.4, ways)
    group = random.integers(_GROUPS, size=ways)
    records = []
    for question in range(questions):
        ease = random.normal(0, 1.5) + random.normal(0, 1, _GROUPS)[group]
        right = random.logistic(size=ways) < skill + ease
        shared, own = random.integers(_WRONG_ANSWERS, size=_GROUPS)[group], random.integers(50, size=ways)
        answers = np.where(right, 0, 1 + np.where(random.random(ways) < 0.5, shared, own))
        tokens = length * random.lognormal(0, 0.3, ways)
        candidates = tuple(
            Candidate(
                format=f"f{way}",
                answer=str(answers[way]),
                prompt_tokens=100,
                completion_tokens=int(tokens[way]),
            )
            for way in range(ways)
        )
        records.append(
            RecordedQuestion(id=str(question), gold="0", answer_type="number", candidates=candidates)
        )
    return records


def recorded(task: str, count: int, seed: int) -> Iterator[dict[str, object]]:
    """Yield the replies of 12 ways. A `choice` question has options of its own, so it has no classes."""
    random = Random(seed)
    for record, row in zip(
        simulate(count, 12, seed), (sums if task == "number" else tickets)(random), strict=False
    ):
        question, gold = str(row["question"]), str(row["answer"])
        answers = [gold, *map(str, range(50))] if task == "number" else [gold, *random.choices(CLASSES, k=50)]
        if task == "choice":
            question += "".join(f"\n{letter}. {' '.join(_prose(random, 2, 6))}" for letter in "ABCD")
            answers = random.choices("ABCD", k=51)
        replies = [
            each.model_dump(exclude_defaults=True) | {"answer": answers[int(each.answer)]}
            for each in record.candidates
        ]
        yield {
            "id": record.id,
            "question": question,
            "gold": answers[0],
            "answer_type": task,
            "candidates": replies,
        }


def write(path: Path, task: str, count: int, seed: int) -> None:
    """Write a file, whose name says what it holds. `more` is `train` and a fifth as many new rows."""
    if path.stem == "recorded":
        path.write_text("".join(json.dumps(row) + "\n" for row in recorded(task, count, seed)))
        return
    random = Random(f"{seed} {path.stem.replace('more', 'train')}")
    rows = pd.DataFrame(islice((tickets if task == "label" else sums)(random), count))
    rows.insert(0, "id", [f"{path.stem[0]}{number}" for number in range(count)])
    match path.suffix:
        case ".csv":
            rows.to_csv(path, index=False)
        case ".json" | ".jsonl":
            rows.to_json(path, orient="records", lines=path.suffix == ".jsonl")
        case ".parquet":
            rows.to_parquet(path)
        case ".xlsx":
            rows.to_excel(path, index=False)


if __name__ == "__main__":
    for name, count in zip(sys.argv[3::2], sys.argv[4::2], strict=True):
        write(Path(name), sys.argv[2], int(count), int(sys.argv[1]))
