"""A metric's score outside 0 to 1 stops the work, and is never clipped."""

from pathlib import Path

import dspy
import pytest

import manyways
from support.world import sums

QUIET = {"model": "mock", "progress": False}


class Adder(dspy.Module):
    def __init__(self):
        self.add = dspy.Predict("question -> answer")

    def forward(self, question):
        return self.add(question=question)


@pytest.fixture(autouse=True)
def _server(served):
    served(lambda body: "<answer>7</answer>")


@pytest.mark.parametrize("score", [4, -1, 100.0, float("inf"), dspy.Prediction(score=3)], ids=str)
def test_the_first_score_out_of_range_stops_a_compile(score):
    graded = []

    def metric(example, prediction):
        graded.append(example)
        return score

    with pytest.raises(manyways.InputError, match=r"\(score - low\) / \(high - low\)"):
        manyways.compile(sums(8), metric=metric, method="cot", out="p.json", track=False, **QUIET)
    assert len(graded) == 1
    assert not Path("p.json").exists()


def test_it_stops_the_search_for_a_module():
    settings = {"formats": 0, "chains": 0, "samples": 0, "judge": False}
    optimizer = manyways.Optimizer(lambda *_: 5, settings=settings, track=False, **QUIET)
    with pytest.raises(manyways.InputError, match="returned 5"):
        optimizer.compile(Adder(), trainset=sums(8))


@pytest.mark.parametrize("subject", ["cot", Adder()], ids=["method", "module"])
def test_it_stops_an_evaluation(subject):
    with pytest.raises(manyways.InputError, match="returned 2"):
        manyways.evaluate(subject, sums(4), metric=lambda *_: 2, **QUIET)
    assert manyways.evaluate(subject, sums(4), metric=lambda *_: 1 + 1e-9, **QUIET).score == 1
