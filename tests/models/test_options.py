import dspy
import pytest

from manyways.core.errors import InputError
from support.calls import ask

OPTIONS = {"presence_penalty": 0.5, "stop": ["END"], "seed": 7, "extra_body": {"min_p": 0.1}}


@pytest.mark.parametrize("transport", ["http", "litellm", "dspy"])
def test_every_transport_sends_a_requests_options(mock, transport):
    params = {"extra_body": {"lora": "a"}} | ({"safety_identifier": "me"} if transport == "litellm" else {})
    server, engine = mock(params=params)
    model = "mock"
    if transport == "dspy":
        model = dspy.LM("openai/scripted", api_base=server.url, api_key="key", model_type="chat")
    ask(engine, model=model, options=OPTIONS)
    (sent,) = server.requests
    assert (sent["presence_penalty"], sent["stop"], sent["seed"], sent["min_p"]) == (0.5, ["END"], 7, 0.1)
    assert "extra_body" not in sent
    assert transport == "dspy" or sent["lora"] == "a"


def test_options_are_part_of_the_key_and_override_the_config(mock):
    server, engine = mock(params={"presence_penalty": 1})
    stored = [ask(engine, options=each).stored for each in ({}, {"presence_penalty": 2}) * 2]
    assert stored == [False, False, True, True]
    assert [body["presence_penalty"] for body in server.requests] == [1, 2]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"api_key": "sk-private"}, "api_key"),
        ({"extra_headers": {"authorization": "sk-private"}}, "extra_headers"),
        ({"extra_body": {"access_token": "sk-private"}}, "access_token"),
        ({"extra_body": {"max_tokens": 10**6}}, "max_tokens"),
        ({"stream": True}, "stream"),
    ],
)
def test_an_option_that_cannot_be_sent_is_refused_before_any_call(mock, options, name):
    server, engine = mock()
    with pytest.raises(InputError, match=f"sets {name},") as raised:
        ask(engine, options=options)
    assert "sk-private" not in str(raised.value)
    assert not server.requests
