import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from support.world import World

ASK = {"model": "program", "input": "What is 2 plus 3?"}


def test_openais_client_gets_the_answer_whole_or_streamed(serve):
    responses = serve(script=World(usual=1.0, usage=(11, 7))).client.responses
    whole = Response.model_validate(responses.create(**ASK).to_dict())
    with responses.stream(**ASK) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        streamed = stream.get_final_response()
    assert deltas == ["5"]
    for reply in (whole, streamed):
        assert (reply.output_text, reply.usage.total_tokens, reply.manyways["confidence"]) == ("5", 54, 1.0)
    events = [event.to_dict() for event in responses.create(**ASK, stream=True)]
    assert len(TypeAdapter(list[ResponseStreamEvent]).validate_python(events)) == 8


def test_an_abstention_is_a_refusal(serve):
    responses = serve(script=lambda _: "I cannot say.", votes=1).client.responses
    with responses.stream(**ASK) as stream:
        streamed = stream.get_final_response()
    for reply in (responses.create(**ASK), streamed):
        assert reply.output_text == ""
        assert "abstained" in reply.output[0].content[0].refusal


def test_instructions_earlier_replies_and_tool_results_are_context(serve):
    endpoint = serve(votes=1)
    earlier = endpoint.client.responses.create(**ASK).output
    items = [
        *earlier,
        {"role": "user", "content": [{"type": "input_text", "text": "What is 4 plus 4?"}]},
        {"type": "function_call", "call_id": "1", "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "Found."},
    ]
    assert (
        endpoint.client.responses.create(model="x", instructions="Be exact.", input=items).output_text == "8"
    )
    assert "system: Be exact.\n\nassistant: 5\n\ntool look: {}\n\ntool: Found." in endpoint.prompt()


def test_what_cannot_be_used_is_refused_before_any_call(serve):
    endpoint = serve()
    image = {"type": "input_image", "image_url": "data:,"}
    for told, options in {
        "previous_response_id: A program cannot": {"previous_response_id": "resp_1"},
        "conversation": {"conversation": "conv_1"},
        "prompt": {"prompt": {"id": "p"}},
        "background": {"background": True},
        "tool_choice": {"tool_choice": "required"},
        "text.format": {"text": {"format": {"type": "json_object"}}},
        "input.0.": {"input": [{"type": "item_reference", "id": "1"}]},
        "text only": {"input": [{"role": "user", "content": [image]}]},
    }.items():
        with pytest.raises(openai.BadRequestError, match=told):
            endpoint.client.responses.create(**ASK | options)
    assert not endpoint.model.requests
