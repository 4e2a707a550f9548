"""The contract of a signal, run on every one."""

import math
from dataclasses import replace

import pytest

from manyways.programs.policies.base import Responses
from manyways.programs.policies.signals import SIGNALS, Signal, shape
from support.tables import FAILED, RIGHT, ScriptedTable, cell

# For each signal: two ordinary cells that differ in it, and then its extremes.
CELLS = {
    "length": [{"text": "x" * 40}, {"text": "x" * 400}, {"text": "x"}, {"chars": 10**9}],
    "logprob": [{"logprob": -1.2}, {"logprob": -0.01}, {"logprob": 1e-7}, {"logprob": -math.inf}],
    "stated_confidence": [{"confidence": 0.6}, {"confidence": 0.95}, {"confidence": 0}, {"confidence": 1}],
}

every_signal = pytest.mark.parametrize("name", SIGNALS)


@every_signal
def test_a_cell_without_it_gives_none_and_an_extreme_one_a_finite_number(name):
    measure = SIGNALS[name].measure
    assert (measure(cell(RIGHT)), measure(cell(FAILED))) == (None, None)
    assert all(math.isfinite(measure(replace(cell(RIGHT), **values))) for values in CELLS[name])


def supports(good, bad):
    """Fit on a table whose right replies mostly look `good`, and weigh one reply of each look."""

    def answer(way, question, draw):
        right = draw.random() < 0.6
        look = good if (draw.random() < 0.9) == right else bad
        return replace(cell(RIGHT if right else str(draw.randrange(2, 9))), **look)

    votes = ScriptedTable(["cot", "a"], answer, 80).fit(threshold=0.9, format_set_size=1).chosen.policy.votes
    return [votes.support(Responses({"a": replace(cell(RIGHT), **look)}))[RIGHT] for look in (good, bad)]


@every_signal
def test_what_the_fit_learns_of_it_weighs_a_live_vote(name):
    bad, good, *_ = CELLS[name]
    trusted, doubted = supports(good, bad)
    assert trusted > doubted + 1


def test_stated_confidence_is_only_the_fallback():
    assert SIGNALS["stated_confidence"].measure(replace(cell(RIGHT), confidence=0.9, logprob=-1)) is None


def test_a_new_signal_is_one_function(monkeypatch):
    good, bad = {"text": "Thus."}, {"text": "Maybe"}
    assert len(set(supports(good, bad))) == 1
    monkeypatch.setitem(SIGNALS, "hedges", Signal(lambda reply: float("Maybe" in reply.text), 0.0, 1.0))
    trusted, doubted = supports(good, bad)
    assert trusted > doubted + 1


@pytest.mark.parametrize(("key", "look"), [("-12.50", "-9.9"), ("2021-05-01", "9-9-9"), ("día 3", "aaa 9")])
def test_shapes(key, look):
    assert shape(key) == look
