import pytest

from manyways.programs.policies.judged import Judged
from support.tables import run

WAYS = tuple("abcdef")


@pytest.mark.parametrize(
    ("rule", "answer"), [("top-score", "3"), ("weighted-vote", "2"), ("eq5-question", "3")]
)
def test_each_rule_settles_a_dispute(rule, answer):
    decision = run(Judged(ways=WAYS, rule=rule), list("111223"), [0.1, 0.1, 0.1, 0.6, 0.6, 0.9])
    assert (decision.cell.answer, decision.batches, decision.responses.usage.calls) == (answer, 2, 12)


def test_nothing_is_rated_without_a_dispute():
    decision = run(Judged(ways=WAYS, rule="top-score"), [None, *"11111"])
    assert (decision.pick.way, decision.responses.ratings) == ("b", {})


@pytest.mark.parametrize("rule", ["top-score", "weighted-vote"])
def test_unreadable_scores_leave_the_plain_vote(rule):
    assert run(Judged(ways=WAYS, rule=rule), list("122234"), [None] * 6).cell.answer == "2"
