import time

import pytest

from manyways.core.chat import Reply
from manyways.core.errors import CallFailed, ModelError
from manyways.core.usage import Usage
from manyways.models.dispatch import monitor
from manyways.models.store import ReplyStore
from support.calls import ask, ask_many, asked
from support.server import Scripted

FILTERED = Scripted("The answer is", "content_filter")
USELESS = {
    "filtered": (FILTERED, "content filter"),
    "blocked": (Scripted("content_policy_violation", status=400), "content filter"),
    "refused": (Scripted(body={"choices": [{"message": {"content": None, "refusal": "No."}}]}), "refused"),
    "null": (Scripted(None), "were empty"),
    "blank": (Scripted(" \n"), "were empty"),
}


@pytest.mark.parametrize(("reply", "cause"), USELESS.values(), ids=USELESS)
def test_useless_replies_are_never_stored_and_soon_stop_the_job(mock, reply, cause):
    server, engine = mock(lambda _: reply, concurrency=64)
    first, *_, last = ask_many(engine, 300)
    assert isinstance(first, CallFailed)
    assert isinstance(last, ModelError)
    assert cause in str(last)
    assert engine.spent.calls == len(server.requests) <= 16
    assert not ReplyStore().totals()


def test_a_model_that_goes_bad_midway_is_stopped_too(mock):
    server, engine = mock(lambda body: "7" if int(asked(body)) < 200 else FILTERED)
    assert isinstance(ask_many(engine, 1000)[-1], ModelError)
    assert len(server.requests) < 260


def test_some_filtered_questions_stop_neither_a_job_nor_its_rerun(mock, start, tmp_path):
    server, engine = mock(lambda body: FILTERED if int(asked(body)) % 3 == 2 else "7")
    for each in (engine, start(server.config(tmp_path))):
        assert [type(result) for result in ask_many(each, 150)] == [Reply, Reply, CallFailed] * 50
    server.script = lambda _: "8"
    assert ask(engine, "2").text == "8"


def test_one_question_asked_many_ways_counts_once(mock):
    _, engine = mock(lambda _: FILTERED)
    for sample in range(40):
        with pytest.raises(CallFailed):
            ask(engine, temperature=1, sample=sample)


def test_a_process_that_lives_on_recovers_and_a_server_is_never_stopped(mock, monkeypatch):
    server, engine = mock(lambda _: FILTERED)
    engine.stop_early = False
    monkeypatch.setattr(monitor, "REST", 0.3)
    assert {type(result) for result in ask_many(engine, 30)} == {CallFailed}
    engine.stop_early = True
    assert isinstance(ask_many(engine, 30)[-1], ModelError)
    server.script = lambda _: "7"
    time.sleep(0.3)
    assert ask(engine).text == "7"


def note(engine, way, readable, model="mock", **fields):
    for number in range(30):
        reply = Reply("text", Usage(1), "m", **fields)
        engine.note_answer(engine.model(model), reply, readable=readable, way=way, question=str(number))


@pytest.mark.parametrize(("truncated", "cause"), [(False, "answer type"), (True, "max_tokens")])
def test_unreadable_answers_stop_the_job(mock, truncated, cause):
    server, engine = mock()
    with pytest.raises(ModelError, match=f"12 of the last 12 questions.*{cause}"):
        note(engine, "plain", False, truncated=truncated)
    with pytest.raises(ModelError):
        ask(engine)
    assert not server.requests


def test_one_bad_way_and_replies_that_cost_nothing_stop_nothing(mock):
    _, engine = mock()
    note(engine, "plain", False, stored=True)
    note(engine, "plain", False, model="local")
    note(engine, "plain", True)
    note(engine, "odd", False)
    assert ask(engine).text == "question"
