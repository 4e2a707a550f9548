import json

import pytest

from manyways.core.task import Task
from manyways.serve.chat import CompletionRequest
from manyways.serve.errors import ApiError
from support.program_files import SUMS

READING = Task("Read.", "text", ("context", "query"))
PAIRS = Task("Compare.", "yes_no", ("premise", "claim"))


def inputs(task, *messages, **options):
    listed = [m if isinstance(m, dict) else {"role": "user", "content": m} for m in messages]
    return CompletionRequest.parse(json.dumps({"messages": listed, **options}).encode()).inputs(task)


def test_earlier_messages_reach_the_model_as_context(serve):
    endpoint = serve()
    before = [
        {"role": "system", "content": "Be exact."},
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": None},
        {"role": "assistant", "content": [{"type": "text", "text": "Hi."}]},
    ]
    parts = [{"type": "text", "text": "Now:"}, {"type": "text", "text": "what is 4 plus 4?"}]
    assert endpoint.ask(parts, before=before, temperature=1.9).choices[0].message.content == "8"
    assert (
        "system: Be exact.\n\nuser: Hello.\n\nassistant: Hi.\n\nNow:\nwhat is 4 plus 4?" in endpoint.prompt()
    )
    assert endpoint.model.requests[-1]["temperature"] == 0.7


def test_several_inputs_reach_the_model(serve):
    endpoint = serve(script=lambda _: "Answer: yes", task=PAIRS)
    assert endpoint.ask('{"premise": "It rains.", "claim": "It is wet."}').manyways["answer"] == "yes"
    assert endpoint.prompt().index("It rains.") < endpoint.prompt().index("It is wet.")


@pytest.mark.parametrize(
    ("task", "messages", "expected"),
    [
        (SUMS, ["Q", {"role": "assistant", "content": "So"}], {"question": "Q", "context": "assistant: So"}),
        (SUMS, ["Q", {"role": "assistant", "content": ""}], {"question": "Q"}),
        (
            SUMS,
            ["Q", {"role": "assistant", "tool_calls": [{"id": "1"}]}, {"role": "tool", "content": "7"}],
            {"question": "Q", "context": 'assistant: [{"id": "1"}]\n\ntool: 7'},
        ),
        (
            SUMS,
            [{"role": "assistant", "name": "Al", "content": [{"type": "refusal", "refusal": "No."}]}, "Q"],
            {"question": "Q", "context": "assistant Al: No."},
        ),
        (SUMS, ['{"a": 1}'], {"question": '{"a": 1}'}),
        (SUMS, ['{"question": "Q", "id": 1}'], {"question": '{"question": "Q", "id": 1}'}),
        (SUMS, ["[" * 5000], {"question": "[" * 5000}),
        (SUMS, ['{"question": "Q", "choices": ["a", "b"]}'], {"question": "Q", "choices": ["a", "b"]}),
        (READING, ["Q"], {"query": "Q"}),
        (READING, ["A", '{"query": "Q", "context": "B"}'], {"query": "Q", "context": "user: A\n\nB"}),
        (Task("Sum up.", "text", ("context",)), ["A", "B"], {"context": "user: A\n\nB"}),
    ],
)
def test_how_messages_become_inputs(task, messages, expected):
    assert inputs(task, *messages) == expected


@pytest.mark.parametrize(
    ("task", "messages", "options", "told"),
    [
        (SUMS, [], {}, "no user message"),
        (SUMS, [{"role": "system", "content": "Q"}], {}, "no user message"),
        (SUMS, ["Earlier.", " "], {}, "empty"),
        (SUMS, [{"role": "robot", "content": "Q"}], {}, "messages.0.role"),
        (SUMS, [7], {}, "messages.0.content: "),
        (SUMS, [[{"type": "image_url", "image_url": {"url": "data:,"}}]], {}, "text only"),
        (SUMS, ['{"question": "Q", "choices": 4}'], {}, "must be a list"),
        (SUMS, ["Q"], {"n": 2}, "n: "),
        (SUMS, ["Q"], {"response_format": {"type": "json_object"}}, "response_format"),
        (SUMS, ["Q"], {"tool_choice": "required"}, "tool_choice"),
        (SUMS, ["Q"], {"function_call": {"name": "add"}}, "function_call"),
        (SUMS, [{"role": "assistant", "audio": {"id": "a"}}, "Q"], {}, "audio: A program cannot use"),
        (PAIRS, ["Is it wet?"], {}, "JSON object with the keys premise, claim"),
        (PAIRS, ['{"premise": "P"}'], {}, "claim is missing"),
        (PAIRS, ['{"premise": "P", "claim": "C", "self": 1}'], {}, "got self"),
    ],
)
def test_what_cannot_be_asked_is_a_400(task, messages, options, told):
    with pytest.raises(ApiError, match=told) as refusal:
        inputs(task, *messages, **options)
    assert refusal.value.status == 400
