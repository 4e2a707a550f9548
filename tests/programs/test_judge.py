import pytest

from manyways.core.cells import Cell
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.judge import Judge, JudgeSpec, chance_of_yes, read_rating, read_score
from manyways.signatures.score_answer import ScoreAnswer
from support.server import Scripted
from support.steps import inputs_of, is_from

TASK = Task("Solve it.", "number")


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Step 2 is wrong.\nRating: 3", 0.3),
        ("No step is wrong.\n\n**Rating:** 10/10", 1.0),
        ("Rating: [[9]]\nThe interest rate is 5, and it is accurate in step 2.", 0.9),
        ("Her score is 4, as it says. I rate this solution an 8 out of 10.", 0.8),
        ("It is sound.\n7", 0.7),
        ("No. The interest rate is 5", None),
        ("Rating: 85", None),
        ("", None),
    ],
)
def test_a_rating_is_read_after_its_explanation(text, score):
    assert read_rating(text) == score


@pytest.mark.parametrize(("finish", "score"), [("stop", 0.7), ("length", None)])
def test_the_papers_judge_knows_the_task_explains_and_then_rates(roles_on, finish, score):
    server, roles = roles_on(lambda body: Scripted("Step 2 adds 3 and 4.\nRating: 7", finish_reason=finish))
    task = Task("Route it.", "label", labels=("billing", "bugs"))
    cell = Cell("answered", "bugs", "bugs", Usage(), "<think>Hm.</think>\nAnswer: bugs\n")
    rating = roles.engine.run(Judge(task, JudgeSpec(), roles).rate(Question({"question": "Crash"}), cell))
    assert rating.score == score
    assert all(is_from(server.requests[0], part) for part in (ScoreAnswer, "Route it.", "billing"))
    assert inputs_of(server.requests[0], ScoreAnswer)["proposed_solution"] == "Answer: bugs"


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("7", 0.7),
        ("10/10", 1.0),
        ("Step 2 is wrong.\nRating: [[3]]", 0.3),
        ("On a scale of 1 to 10 I rate it 8", 0.8),
        ("Yes.", 1.0),
        ("no", 0.0),
        ("<think>9</think>2", 0.2),
        ("42", None),
        ("3 + 4 is seven", None),
        ("", None),
    ],
)
def test_a_score_is_read(text, score):
    assert read_score(text) == score


@pytest.mark.parametrize(
    ("text", "whole", "cut"),
    [
        ("I rate the proposed solution as 1", 0.1, None),
        ("1", 0.1, None),
        ("Rating on a scale of 1 to", 0.1, None),
        ("Score (1-1", 0.1, None),
        ("I rate the solution as 10", 1.0, 1.0),
        ("Score: 1. The sum in step", 0.1, 0.1),
        ("Score: 7. It slips in step 1", 0.7, 0.7),
    ],
)
def test_a_score_cut_off_after_a_1_may_have_been_10(text, whole, cut):
    assert (read_score(text), read_score(text, truncated=True)) == (whole, cut)


@pytest.mark.parametrize(("finish", "score"), [("stop", 0.1), ("length", None)])
def test_the_judge_knows_when_its_reply_was_cut_off(roles_on, finish, score):
    _, roles = roles_on(lambda body: Scripted("I rate it 1", finish_reason=finish))
    question, cell = Question({"question": "How many?"}), Cell("answered", "4", "4", Usage(), "Answer: 4")
    assert (
        roles.engine.run(Judge(TASK, JudgeSpec(prompts="compact"), roles).rate(question, cell)).score == score
    )


def test_a_one_token_rating_is_the_share_of_yes():
    assert chance_of_yes({"Yes": -0.6931, " yes": -2.3026, "No": -1.6094}) == pytest.approx(0.75, abs=1e-3)
    assert chance_of_yes({"The": -0.01, "Yes": -9.0}) is None
