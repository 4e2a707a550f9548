import json
from typing import Literal

import dspy
import pytest

from manyways.core.errors import InputError
from manyways.programs.lm.predict import predict
from support.steps import system_of, user_of


class Triage(dspy.Signature):
    """Triage the ticket."""

    ticket: str = dspy.InputField(desc="as the customer wrote it")
    notes: list[str] = dspy.InputField()
    queue: Literal["billing", "bugs"] = dspy.OutputField(desc="who answers")
    days: int | None = dspy.OutputField()


def run(predictor, roles, config=(), **inputs):
    return roles.engine.run(predict(predictor, inputs, roles, **dict(config))).outputs


def test_several_outputs_are_asked_for_as_json_and_read_one_by_one(roles_on):
    server, roles = roles_on(lambda body: '```json\n{"queue": "sales", "days": "3"}\n```')
    step = dspy.Predict(Triage)
    step.demos = [dspy.Example(ticket="Refund", notes=[], queue="billing", days=1)]
    assert run(step, roles, ticket="Crash", notes=["old"]).toDict() == {"queue": None, "days": 3}
    (body,) = server.requests
    assert all(words in system_of(body) for words in ("as the customer wrote it", "who answers", "billing"))
    assert json.loads(body["messages"][2]["content"]) == {"queue": "billing", "days": 1}
    assert user_of(body) == 'Ticket:\nCrash\n\nNotes:\n["old"]'


@pytest.mark.parametrize(
    ("output", "reply", "value"),
    [
        ("int", "7", 7),
        ("int", '{"a": 7}', 7),
        ("list[str]", '["x"]', ["x"]),
        ("dict[str, int]", '{"a": 1}', {"a": 1}),
    ],
)
def test_a_lone_typed_output_may_come_bare(roles_on, output, reply, value):
    _, roles = roles_on(lambda body: reply)
    assert run(dspy.Predict(f"q -> a: {output}"), roles, q="?").a == value


def test_each_rollout_is_a_call_of_its_own_and_is_stored(roles_on):
    server, roles = roles_on(lambda body: f"reply {len(server.requests)}")
    step = dspy.Predict("q -> a", temperature=1.0, rollout_id=1)
    answers = [run(step, roles, config, q="?").a for config in ({}, {"rollout_id": 2}, {"rollout_id": 1})]
    assert answers == ["reply 1", "reply 2", "reply 1"]


def test_a_predictors_options_are_sent_whole_or_refused(roles_on):
    server, roles = roles_on(lambda body: "hello")
    run(dspy.Predict("q -> a", presence_penalty=0.5, stop=["END"], max_tokens=9), roles, q="?")
    (body,) = server.requests
    assert (body["presence_penalty"], body["stop"], body["max_tokens"]) == (0.5, ["END"], 9)
    with pytest.raises(InputError, match="takes no `n`"):
        run(dspy.Predict("q -> a", n=3), roles, q="?")


def test_a_calls_own_demos_and_signature_are_used(roles_on):
    server, roles = roles_on(lambda body: "hello")
    signature = dspy.Signature("text -> reply", "Greet them.")
    demos = [dspy.Example(text="Hi", reply="Hey")]

    assert run(dspy.Predict("q -> a"), roles, signature=signature, demos=demos, text="Yo").reply == "hello"
    assert [message["content"] for message in server.requests[0]["messages"]] == [
        "Greet them.",
        "Hi",
        "Hey",
        "Yo",
    ]


def test_the_trace_holds_the_outputs_alone_and_the_users_adapter_stays_theirs(roles_on):
    _, roles = roles_on(lambda body: "hello")
    step, theirs = dspy.Predict("q -> a"), dspy.JSONAdapter()
    with dspy.context(trace=[], adapter=theirs):
        run(step, roles, q="?")
        ((traced, inputs, outputs),) = dspy.settings.trace
        assert dspy.settings.adapter is theirs
    assert (traced, inputs, dict(outputs)) == (step, {"q": "?"}, {"a": "hello"})
