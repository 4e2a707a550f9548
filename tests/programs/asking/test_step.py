import json
from typing import Literal

import dspy
import pytest

from manyways.core.errors import InputError
from manyways.programs.lm.step import Step
from support.steps import system_of, user_of


class Triage(dspy.Signature):
    """Triage the ticket."""

    ticket: str = dspy.InputField(desc="as the customer wrote it")
    notes: list[str] = dspy.InputField()
    queue: Literal["billing", "bugs"] = dspy.OutputField(desc="who answers")
    days: int | None = dspy.OutputField()


def test_several_outputs_are_asked_for_as_json_and_read_one_by_one(roles_on):
    server, roles = roles_on(lambda body: '```json\n{"queue": "sales", "days": "3"}\n```')
    step = Step(Triage, roles)
    step.demos = [dspy.Example(ticket="Refund", notes=[], queue="billing", days=1)]
    assert step(ticket="Crash", notes=["old"]).toDict() == {"queue": None, "days": 3}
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
    assert Step(f"q -> a: {output}", roles)(q="?").a == value


def test_each_rollout_is_a_call_of_its_own_and_is_stored(roles_on):
    server, roles = roles_on(lambda body: f"reply {len(server.requests)}")
    step = Step("q -> a", roles, temperature=1.0, rollout_id=1)
    answers = [step(q="?", config=config).a for config in ({}, {"rollout_id": 2}, {"rollout_id": 1})]
    assert answers == ["reply 1", "reply 2", "reply 1"]


def test_an_option_that_would_be_dropped_is_refused(roles_on):
    with pytest.raises(InputError, match="no option 'n'"):
        Step("q -> a", roles_on()[1], n=3)(q="?")


def test_it_traces_and_copies_like_a_predict(roles_on):
    _, roles = roles_on(lambda body: "hello")
    step = Step("q -> a", roles)
    copy = step.deepcopy()
    copy.demos.append(dspy.Example(q="x", a="y"))
    with dspy.context(trace=[]):
        copy(q="?")
        ((traced, inputs, outputs),) = dspy.settings.trace
    assert (traced, inputs, dict(outputs)) == (copy, {"q": "?"}, {"a": "hello"})
    assert (step.demos, copy.roles) == ([], roles)
