import pytest

from manyways.core.errors import CallFailed, InputError
from manyways.core.task import Task
from manyways.programs.asking.formats import ReasoningFormat
from manyways.programs.baselines.methods import METHODS
from manyways.programs.program import Program
from manyways.programs.way import WayOptions
from support.server import Scripted

TASK = Task("Solve it.", "number")


def in_formats(roles, names, task=TASK):
    return Program.voting(
        "test", task, [ReasoningFormat(n).as_way(task, n) for n in names], roles, WayOptions()
    )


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
