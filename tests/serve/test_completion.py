import json
from datetime import datetime
from decimal import Decimal

import dspy
import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from manyways.core.task import AnswerField, Task
from manyways.programs.task.signature import task_from
from manyways.programs.ways import reading
from support.typed import signature_with
from support.world import World

QUESTION = [{"role": "user", "content": "What is 2 plus 3?"}]


def in_turn(*answers):
    replies = iter(answers)
    return lambda _: f"Answer: {next(replies)}"


def test_a_reply_has_the_answer_the_votes_and_the_usage_of_every_call(serve):
    endpoint = serve(script=World(usual=1.0, usage=(11, 7)))
    reply = ChatCompletion.model_validate(endpoint.ask().to_dict())
    assert (reply.model, reply.choices[0].message.content) == ("program", "5")
    assert reply.usage.to_dict() == {"prompt_tokens": 33, "completion_tokens": 21, "total_tokens": 54}
    assert reply.manyways == {
        "answer": "5",
        "best_guess": "5",
        "confidence": 1.0,
        "agreement": 1.0,
        "votes": {f"cot sample {n}": "5" for n in (1, 2, 3)},
        "reasoning": "I add.\nAnswer: 5",
        "calls": len(endpoint.model.requests),
        "cost": None,
        "fallbacks": 0,
        "restated": 0,
    }


@pytest.mark.parametrize("with_usage", [True, False])
def test_a_stream_has_the_same(serve, with_usage):
    endpoint = serve(script=World(usual=1.0, usage=(11, 7)))
    stream = endpoint.ask(stream=True, stream_options={"include_usage": with_usage})
    chunks = [ChatCompletionChunk.model_validate(chunk.to_dict()) for chunk in stream]
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert [(c.delta.content, c.finish_reason) for c in choices] == [("5", None), (None, "stop")]
    assert chunks[0].manyways["confidence"] == 1.0
    assert [chunk.usage.total_tokens for chunk in chunks if chunk.usage] == [54] * with_usage
    assert len({chunk.id for chunk in chunks}) == 1
    raw = endpoint.http.post("chat/completions", json={"messages": QUESTION, "stream": True})
    assert raw.headers["content-type"].startswith("text/event-stream")
    assert raw.text.endswith("\n\ndata: [DONE]\n\n")


def test_an_abstention_is_a_refusal_with_its_votes(serve):
    endpoint = serve("--min-confidence 0.9", in_turn(5, 5, 6, 5, 5, 6))
    reply = endpoint.ask()
    assert reply.choices[0].message.content == ""
    assert "abstained" in reply.choices[0].message.refusal
    assert (reply.manyways["answer"], reply.manyways["best_guess"]) == (None, "5")
    assert reply.manyways["confidence"] == pytest.approx(2 / 3)
    assert sorted(reply.manyways["votes"].values()) == ["5", "5", "6"]
    assert any(chunk.choices[0].delta.refusal for chunk in endpoint.ask(stream=True))


def test_a_typed_answer_is_json_text_even_when_it_is_falsy(serve):
    endpoint = serve(script=in_turn("no"), task=Task("Decide.", "yes_no", output_type="bool"), votes=1)
    reply = endpoint.ask("Is it?")
    assert json.loads(reply.choices[0].message.content) is reply.manyways["answer"] is False


def test_a_label_is_spelled_as_the_program_lists_it(serve):
    task = Task("Route the ticket.", "label", labels=("Billing", "Shipping"))
    reply = serve(script=lambda _: "Queue: shipping", task=task).ask("Where is my parcel?")
    assert reply.choices[0].message.content == "Shipping"


def test_a_date_is_its_iso_text(serve):
    endpoint = serve(script=in_turn("3 May 2024"), task=Task("When?", "date", output_type="date"), votes=1)
    reply = endpoint.ask("When was it?")
    assert reply.choices[0].message.content == reply.manyways["answer"] == "2024-05-03"


def test_a_record_is_its_json_with_a_confidence_for_each_field(serve):
    fields = (
        AnswerField("vendor"),
        AnswerField("total", "number", "int"),
        AnswerField("due", "date", "date"),
        AnswerField("note", optional=True),
    )
    invoice = {"vendor": "Müller", "total": 12, "due": "2024-05-03", "note": None}
    replies = iter(json.dumps(invoice | {"total": total}) for total in (12, 12, 13))
    endpoint = serve(script=lambda _: next(replies), task=Task("Read the invoice.", "record", fields=fields))
    reply = endpoint.ask("An invoice.")
    assert json.loads(reply.choices[0].message.content) == reply.manyways["answer"] == invoice
    assert reply.manyways["field_confidence"] == pytest.approx(
        {"vendor": 1, "total": 2 / 3, "due": 1, "note": 1}
    )


def test_the_server_answers_others_while_it_reads_a_long_reply(serve, monkeypatch):
    endpoint = serve(script=lambda _: "\\" * 50_000 + "\nAnswer: 5", votes=1)
    read, meanwhile = reading._read, []

    def read_after_another_request(*arguments):
        meanwhile.append(endpoint.http.get("models", timeout=20).status_code)
        return read(*arguments)

    monkeypatch.setattr(reading, "_read", read_after_another_request)
    assert endpoint.ask().choices[0].message.content == "5"
    assert meanwhile == [200]


def test_the_model_list(serve):
    client = serve().client
    assert (
        [model.id for model in client.models.list()] == [client.models.retrieve("program").id] == ["program"]
    )
    with pytest.raises(openai.NotFoundError, check=lambda error: error.code == "model_not_found"):
        client.models.retrieve("org/other")


def test_through_litellm(serve):
    import litellm

    endpoint = serve(script=World(usual=1.0, usage=(11, 7)))
    call = {"model": "openai/any", "api_base": endpoint.url, "api_key": "none", "messages": QUESTION}
    reply = litellm.completion(**call)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("5", 54)
    assert reply.manyways["confidence"] == 1.0
    chunks = list(litellm.completion(**call, stream=True, stream_options={"include_usage": True}))
    assert "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices) == "5"
    assert chunks[0].manyways["confidence"] == 1.0
    assert chunks[-1].usage.total_tokens == 54
    with pytest.raises(litellm.BadRequestError, match="empty"):
        litellm.completion(**call | {"messages": [{"role": "user", "content": " "}]})


def test_a_signatures_types_and_defaults_are_served(serve):
    inputs = {"text": str, "unit": (str, dspy.InputField(default="pears"))}
    task = task_from(signature_with(inputs, total=Decimal, at=datetime, count=(int, dspy.OutputField(le=10))))
    reply = '{"total": 12.5, "at": "2024-05-03 12:30", "count": 85}'
    endpoint = serve(script=lambda _: reply, task=task, votes=1)
    answer = json.loads(endpoint.ask("A crate").choices[0].message.content)
    assert answer == {"total": "12.5", "at": "2024-05-03T12:30:00", "count": None}
    endpoint.ask('{"text": "A box", "unit": "figs"}')
    sent = [request["messages"][-1]["content"] for request in endpoint.model.requests]
    assert {"Text:\nA crate\n\nUnit:\npears", "Text:\nA box\n\nUnit:\nfigs"} <= set(sent)
