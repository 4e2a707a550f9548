"""Whether `tune` takes the letters of a multiple-choice table for classes."""

import asyncio
import random

import pytest

from manyways.evals.recorded import RecordedQuestion
from manyways.optimizers.tuning import tune


@pytest.mark.parametrize(
    ("ending", "has_classifier"),
    [
        ("I am {stance}", True),
        ("I am {stance}\n(A) for\n(B) against", True),
        ("I am {stance}\n(A) {number}\n(B) none", False),
        ("Which is it?", False),
    ],
)
def test_letters_are_classes_where_they_mean_the_same_in_every_question(ending, has_classifier):
    draw, rows = random.Random(0), []
    for number in range(200):
        gold, words = draw.choice("AB"), " ".join(f"w{draw.randrange(60)}" for _ in range(4))
        stance = f"{'for' if gold == 'A' else 'against'}{number % 5}"
        question = f"{words}. {ending.format(stance=stance, number=number)}"
        candidates = [{"format": "m", "answer": draw.choice([gold, "A"])}]
        rows.append(
            RecordedQuestion(
                id=number, question=question, gold=gold, answer_type="choice", candidates=candidates
            )
        )
    tuned = asyncio.run(tune(rows, [], {"trials": 3}))
    assert ("classifier" in tuned.dev.names) == has_classifier
