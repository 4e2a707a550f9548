import json
from pathlib import Path

import dspy
import openai
import pytest

from manyways.programs.program import Program
from support.server import Scripted
from support.world import World

JSON = {"content-type": "application/json"}


def outcome(response):
    error = response.json()["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    return response.status_code, error["code"]


def test_bad_requests_cost_nothing_and_have_openais_shape(serve):
    endpoint = serve("--max-request-bytes 2000")
    http = endpoint.http

    def post(content, headers=JSON):
        return outcome(http.post("chat/completions", content=content, headers=headers))

    for body in (b"", b"{", b"[]", b"\xff", b"[" * 1900, rb'{"messages": "\ud800"}'):
        assert post(body) == (400, "invalid_json")
    assert post(b"{}") == (400, "invalid_request")
    assert post(b" " * 2001) == (413, "request_too_large")
    assert post(b" " * 5_000_000) == (413, "request_too_large")
    assert post(iter([b" " * 1500] * 2)) == (413, "request_too_large")
    assert outcome(http.get("embeddings")) == (404, "not_found")
    assert outcome(http.get("chat/completions")) == (405, "method_not_allowed")
    asked = json.dumps({"messages": [{"role": "user", "content": "What is 2 plus 3?"}]})
    for headers in ({}, {"content-type": "text/plain"}, {"content-type": "text/plain; application/json"}):
        assert post(asked, headers) == (415, "unsupported_media_type")
    assert not endpoint.model.requests
    assert http.post("chat/completions", content=asked.ljust(2000), headers=JSON).status_code == 200


@pytest.mark.parametrize("stream", [False, True])
def test_an_outage_is_a_503_and_passes(serve, capsys, stream):
    endpoint = serve(script=lambda _: Scripted("Down.", status=500), votes=1, num_retries=0)
    with pytest.raises(
        openai.InternalServerError, check=lambda error: error.code == "model_unavailable"
    ) as failure:
        endpoint.ask(stream=stream)
    assert failure.value.status_code == 503
    assert "is failing (HTTP 500)." in capsys.readouterr().err
    endpoint.model.script = World(usual=1.0)
    assert endpoint.ask().choices[0].message.content == "5"


@pytest.mark.parametrize(
    ("said", "status", "code"),
    [
        ("The prompt is too long.", 400, "context_length_exceeded"),
        ("Blocked by the content filter.", 400, "content_filter"),
        ("No.", 502, "model_failed"),
    ],
)
def test_a_rejected_question_shows_the_client_nothing_of_the_upstream(serve, said, status, code):
    endpoint = serve(script=lambda _: Scripted(said, status=400), votes=1)
    with pytest.raises(openai.APIStatusError) as failure:
        endpoint.ask()
    assert (failure.value.status_code, failure.value.code) == (status, code)
    told = failure.value.response.text
    assert not [detail for detail in (said, "127.0.0.1", "scripted", "mock", "HTTP") if detail in told]


def test_many_filtered_questions_do_not_end_the_service(serve):
    endpoint = serve(script=lambda _: Scripted("", finish_reason="content_filter"), votes=1)
    for number in range(20):
        with pytest.raises(openai.BadRequestError, check=lambda error: error.code == "content_filter"):
            endpoint.ask(f"What is {number} plus 3?")
    endpoint.model.script = World(usual=1.0)
    assert endpoint.ask().choices[0].message.content == "5"


def test_a_cap_is_a_429_that_clients_do_not_retry(serve, capsys):
    endpoint = serve("--max-calls 3")
    endpoint.ask()
    with pytest.raises(
        openai.RateLimitError, check=lambda error: error.code == "insufficient_quota"
    ) as failure:
        endpoint.ask()
    assert failure.value.response.headers["x-should-retry"] == "false"
    assert len(endpoint.model.requests) == 3
    assert "--max-calls" in capsys.readouterr().err


def test_a_bug_is_a_500_that_quotes_no_prompt(serve, capsys, monkeypatch):
    async def broken(_, question):
        raise KeyError(question.text)

    monkeypatch.setattr(Program, "solve", broken)
    with pytest.raises(openai.InternalServerError, check=lambda error: error.code == "internal_error"):
        serve().ask("Zebras?")
    logged = capsys.readouterr().err
    assert "KeyError" in logged
    assert "Zebras" not in logged


def test_by_default_nothing_is_kept(serve, capfd):
    endpoint = serve(script=lambda _: "Zebras graze.\nAnswer: 5")
    files = set(Path().rglob("*"))
    for _ in range(2):
        endpoint.ask("How many zebras?")
    assert len(endpoint.model.requests) == 6
    assert set(Path().rglob("*")) == files
    assert "zebras" not in str([capfd.readouterr(), dspy.settings.trace]).lower()


def test_with_store_a_repeat_is_free(serve):
    endpoint = serve("--store")
    assert endpoint.ask().usage == endpoint.ask().usage
    assert len(endpoint.model.requests) == 3


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("flags", ["", "--store"])
def test_an_error_that_repeats_the_prompt_is_logged_only_with_store(serve, capsys, status, flags):
    def echo(body):
        return Scripted(f"Bad (input). {body['messages'][-1]['content']}", status=status)

    endpoint = serve(flags, echo, votes=1, num_retries=1)
    with pytest.raises(openai.InternalServerError):
        endpoint.ask("Count (all). Zebras?")
    logged = capsys.readouterr().err
    assert f"HTTP {status}" in logged
    assert ("Zebras" in logged) == bool(flags)
