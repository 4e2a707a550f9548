import pytest

from manyways.programs.policies.vote import Calibration, Vote
from support.tables import FAILED, run

VOTE = Vote(ways=("a", "b", "c", "d"))


@pytest.mark.parametrize(
    ("answers", "way", "confidence"),
    [
        (["1", "2", "2", "3"], "b", 0.5),
        (["1", "2", "2", "1"], "a", 0.5),
        ([None, None, None, "4"], "d", 0.25),
        ([FAILED, FAILED, "4", "4"], "c", 1.0),
        ([None] * 4, None, 0.0),
    ],
)
def test_the_plurality_wins_in_one_wave_and_ties_go_to_the_earliest(answers, way, confidence):
    decision = run(VOTE, answers)
    assert (decision.pick.way, decision.pick.confidence, decision.batches) == (way, confidence, 1)


def test_no_answer_is_a_failure_only_if_a_call_failed():
    assert run(VOTE, [None, FAILED, None, None]).failed
    assert not run(VOTE, [None] * 4).failed


def test_a_calibration_takes_the_place_of_the_share():
    vote = Vote(ways=("a", "b"), calibration=Calibration(unanimous=2, slope=4))
    assert run(vote, ["1", "1"]).pick.confidence == pytest.approx(0.8808, abs=1e-4)
    assert run(vote, ["1", "2"]).pick.confidence == pytest.approx(0.5)
