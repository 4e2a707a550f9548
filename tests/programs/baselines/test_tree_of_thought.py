import re

import pytest

from manyways.programs.ways.tree_of_thought import read_ballot
from manyways.signatures.baselines.tree_of_thought import CarryOutPlan, PickCandidate, ProposePlan
from support.methods import OVERFLOW, asking, by_instruction
from support.steps import is_from, user_of

STEPS = {
    ProposePlan: ["Guess.", "Guess.", "Add with care.", "Guess.", "Guess."],
    CarryOutPlan: ["Answer: 8", "Answer: 8", "Answer: 7", "Answer: 8", "I do not know."],
}


def test_the_votes_choose_the_plan_and_then_overrule_the_most_frequent_answer(solved):
    steps = by_instruction(STEPS)

    def script(body):
        if not is_from(body, PickCandidate):
            return steps(body)
        return "Best: " + re.search(r"Candidate (\d):\n(?:Add with care|Answer: 7)", user_of(body))[1]

    server, decision = solved("tree-of-thought", script)
    assert all("Add with care." in user_of(body) for body in asking(server, CarryOutPlan))
    assert "not know" not in user_of(server.requests[-1])
    assert (decision.cell.answer, decision.cell.confidence) == ("7", 0.2)
    assert decision.responses.usage.calls == len(server.requests) == 20
    assert {body["temperature"] for body in server.requests} == {0.7}


@pytest.mark.parametrize(
    ("ballots", "winner"),
    [(["Best: 3", "Best: 2", "Best: 9", "Best: 9", "All are fine."], "1"), (["?"], "0")],
)
def test_unreadable_votes_are_ignored_and_ties_go_to_the_earliest(solved, ballots, winner):
    steps = by_instruction(
        {**STEPS, CarryOutPlan: [f"Answer: {n}" for n in range(5)], PickCandidate: ballots}
    )
    server, decision = solved("tree-of-thought", steps)
    listed = re.findall(r"Answer: (\d)", user_of(server.requests[-1]))
    assert decision.cell.answer == listed[int(winner)]


@pytest.mark.parametrize(("overflowing", "calls"), [("Guess.\n\nCandidate", 5), ("Answer: 8", 15)])
def test_when_every_vote_fails_the_question_is_neither_right_nor_wrong(solved, overflowing, calls):
    steps = by_instruction({**STEPS, PickCandidate: "Best: 1"})
    _, decision = solved("tree-of-thought", lambda b: OVERFLOW if overflowing in user_of(b) else steps(b))
    assert (decision.failed, decision.responses.usage.calls) == (True, calls)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Candidate 1 slips.\n**Best:** Candidate 4", 4),
        ("Best: 1? No. The best choice is 2.", 2),
        ("Candidate 3 is the most careful, and 1 is not.", 3),
        ("5", 5),
        ("Best: 2.5", None),
        ("Candidate 1 adds 3 and 4", None),
    ],
)
def test_reading_a_ballot(text, number):
    assert read_ballot(text) == number
