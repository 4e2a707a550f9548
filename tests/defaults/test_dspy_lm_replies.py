"""A `dspy.LM` gives the reply to a schema with fixed options as parsed data, and not as text."""

import json

import dspy
import pytest

import manyways
from support.one_way import write_one_way
from support.server import Scripted, ScriptedServer

LABELS = ("billing", "técnico")


def chosen(schema):
    return json.dumps({name: field["enum"][-1] for name, field in schema["properties"].items()})


def chat(body):
    return chosen(body["response_format"]["json_schema"]["schema"])


def responses(body):
    content = [{"type": "output_text", "text": chosen(body["text"]["format"]["schema"]), "annotations": []}]
    output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}]
    usage = {"input_tokens": 5, "output_tokens": 5, "total_tokens": 10}
    return Scripted(body={"id": "r", "model": "x", "status": "completed", "output": output, "usage": usage})


@pytest.mark.parametrize("script", [chat, responses])
def test_a_label_that_was_asked_for_by_schema_is_read_and_stored(script):
    with ScriptedServer(script) as server:
        lm = dspy.LM("openai/x", model_type=script.__name__, api_base=server.url, api_key="some-key")
        program = manyways.load(write_one_way(labels=LABELS, constrained=True), model=lm)
        assert [program("Which queue?").answer for _ in range(2)] == ["técnico"] * 2
    assert len(server.requests) == 1
