import pytest

from manyways.core.cells import Cell
from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.asking.judge import Judge, JudgeSpec, chance_of_yes, read_score
from manyways.programs.baselines.methods import METHODS
from manyways.programs.program import Program
from manyways.programs.teaching.formats import Format
from manyways.programs.way import WayOptions
from support.server import Scripted

TASK = Task("Solve it.", "number")


def in_formats(roles, names, task=TASK):
    return Program.voting("test", task, [Format(name).as_way(task, name) for name in names], roles)


def by_format(replies):
    return lambda body: replies[body["messages"][0]["content"].split()[0]]


def build(name, roles, **options):
    return roles.engine.run(METHODS[name].build(TASK, roles, WayOptions(**options), ()))


def test_samples_differ_with_the_store_on_and_come_back_from_it(roles_on):
    turns = iter(["9", "14", "14", "14", "3"])
    server, roles = roles_on(lambda body: f"Answer: {next(turns)}")
    first, second = (build("self-consistency", roles)("How many?") for _ in range(2))
    assert first.answer == "14"
    assert sorted(first.votes.values()) == ["14", "14", "14", "3", "9"]
    assert second.votes == first.votes
    assert [(body["temperature"], body["top_p"], body.get("n")) for body in server.requests] == [
        (0.5, 0.9, None)
    ] * 5


def test_temperature_zero_is_sent_as_asked_with_a_warning(roles_on, caplog):
    server, roles = roles_on(lambda body: "Answer: 1", temperature=0.9)
    build("self-consistency", roles, temperature=0)("How many?")
    assert {body["temperature"] for body in server.requests} == {0}
    assert "will repeat" in caplog.text


def test_empty_replies_and_refusals_abstain_and_are_paid_for(roles_on):
    replies = {"a": "8", "b": "Answer: 8", "c": "", "d": "I cannot help with that.", "e": "5"}
    _, roles = roles_on(by_format(replies))
    prediction = in_formats(roles, replies)("How many?")
    assert prediction.votes == {"a": "8", "b": "8", "c": None, "d": None, "e": "5"}
    assert (prediction.answer, prediction.agreement, prediction.usage["calls"]) == ("8", 0.4, 5)


def test_a_cut_off_reply_never_votes(roles_on, caplog):
    _, roles = roles_on(lambda body: Scripted("<think>Try 12, or perhaps 15 because", finish_reason="length"))
    assert build("cot", roles)("How many?").answer is None
    assert "Raise max_tokens" in caplog.text


def test_formats_are_asked_together_and_all_their_tokens_count(roles_on):
    server, roles = roles_on(lambda body: Scripted("1", usage=(40, 60), delay=0.3))
    assert in_formats(roles, "abcdef")("How many?").usage["tokens"] == 600
    assert server.peak > 1


def test_a_code_way_answers_by_running_its_code(roles_on):
    replies = {
        "Python": "```python\nprint(6 * 7)\n```\nThis prints 41.",
        "SQL": "```sql\nSELECT 1 / nope\n```",
    }
    _, roles = roles_on(by_format(replies))
    assert in_formats(roles, replies)("How many?").votes == {"Python": "42", "SQL": None}


def test_options_are_lettered_and_an_options_text_is_read_as_its_letter(roles_on):
    server, roles = roles_on(lambda body: "Answer: granite")
    program = in_formats(roles, "a", Task("Choose.", "choice"))
    assert program("Which is a rock?", choices=["oak", "granite"]).answer == "B"
    assert server.requests[0]["messages"][-1]["content"] == "Which is a rock?\n(A) oak\n(B) granite"


def test_a_question_that_no_call_could_answer_raises_the_cause(roles_on):
    _, roles = roles_on(
        lambda body: Scripted("This model's maximum context length is 8192 tokens", status=400)
    )
    with pytest.raises(CallFailed, match="context"):
        build("cot", roles)("How many?")


@pytest.mark.parametrize(
    "inputs", [{}, {"query": "x"}, {"question": " "}, {"question": "x", "choices": "AB"}]
)
def test_wrong_inputs_cost_no_call(roles_on, inputs):
    server, roles = roles_on()
    with pytest.raises(InputError):
        build("cot", roles)(**inputs)
    assert not server.requests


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
    assert roles.engine.run(Judge(TASK, JudgeSpec(), roles).rate(question, cell)).score == score


def test_a_one_token_rating_is_the_share_of_yes():
    assert chance_of_yes({"Yes": -0.6931, " yes": -2.3026, "No": -1.6094}) == pytest.approx(0.75, abs=1e-3)
    assert chance_of_yes({"The": -0.01, "Yes": -9.0}) is None
