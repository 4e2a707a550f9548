import pytest

from manyways.core.chat import Reply
from manyways.core.errors import CapReached, InputError
from manyways.core.usage import Caps, Usage
from manyways.models.budget import most_prompt_tokens
from manyways.models.dispatch import routing
from support.calls import ask, ask_many, in_turn, request
from support.server import Scripted

PRICED = {"max_tokens": 100, "input_cost_per_token": 0.001, "output_cost_per_token": 0.002}


def count(results, kind):
    return sum(isinstance(result, kind) for result in results)


@pytest.mark.parametrize("concurrency", [1, 8, 64])
def test_a_cap_on_calls_is_met_exactly_and_a_rerun_goes_on(mock, start, tmp_path, concurrency):
    server, engine = mock(caps=Caps(calls=25), concurrency=concurrency)
    results = ask_many(engine, 160)
    assert (len(server.requests), count(results[:25], Reply), count(results, CapReached)) == (25, 25, 135)
    assert "Run it again with a higher limit" in str(results[-1])
    assert ask(engine, "3").stored

    ask_many(start(server.config(tmp_path)), 160)
    assert len(server.requests) == 160


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize(
    ("caps", "flag"), [(Caps(tokens=1000), "max_total_tokens="), (Caps(cost=1.9), "max_cost=")]
)
def test_caps_hold_when_every_reply_is_as_long_as_it_may_be(mock, caps, flag, concurrency):
    server, engine = mock(
        lambda _: Scripted("7", usage=(20, 100)), PRICED, caps=caps, concurrency=concurrency
    )
    results = ask_many(engine, 100)
    assert len(server.requests) == (7 if caps.tokens else 8)
    assert engine.spent.tokens == 120 * len(server.requests) <= 1000
    assert engine.spent.cost == pytest.approx(0.22 * len(server.requests))
    assert flag in str(results[-1])


def test_reservations_alone_make_a_call_wait_rather_than_stop(mock):
    server, engine = mock(lambda _: Scripted("7", usage=(2, 3)), PRICED, caps=Caps(tokens=400))
    assert count(ask_many(engine, 40), Reply) == 40
    assert server.peak <= 2


def test_failed_attempts_count_as_calls(mock):
    server, engine = mock(lambda _: Scripted(status=500), caps=Caps(calls=3))
    with pytest.raises(CapReached, match="3 of 3 calls"):
        ask(engine)
    assert len(server.requests) == engine.spent.calls == 3


def test_a_lost_reply_may_have_been_charged_so_it_keeps_its_reservation(mock):
    server, engine = mock(in_turn(Scripted(drop=True), "7"), PRICED, caps=Caps(tokens=300))
    with pytest.raises(CapReached):
        ask(engine)
    assert (len(server.requests), engine.spent.tokens) == (1, 0)


def test_a_hidden_prompt_is_reserved_for_once_it_has_been_seen(mock):
    _, engine = mock(lambda _: Scripted("7", usage=(900, 1)), PRICED, caps=Caps(tokens=2000), concurrency=1)
    ask(engine)
    ask(engine, "second")
    with pytest.raises(CapReached):
        ask(engine, "third")
    assert engine.spent.tokens == 1802


def test_a_hidden_prompt_cannot_take_the_first_burst_past_a_cap(mock):
    _, engine = mock(lambda _: Scripted("7", usage=(900, 1)), PRICED, caps=Caps(tokens=3000))
    ask_many(engine, 20)
    assert engine.spent.tokens == 2703


def test_a_hidden_prompt_seen_on_a_long_question_is_reserved_for_on_short_ones(mock):
    _, engine = mock(lambda _: Scripted("7", usage=(900, 1)), PRICED, caps=Caps(tokens=3000))
    ask(engine, "long " * 150)
    ask_many(engine, 20)
    assert engine.spent.tokens == 2703


def test_calls_stop_going_alone_once_one_has_been_slow_to_fail(mock, monkeypatch):
    monkeypatch.setattr(routing, "_SLOW_FAILURE", 0.01)
    server, engine = mock(lambda _: Scripted(status=504, delay=0.03), PRICED, caps=Caps(tokens=10**6))
    ask_many(engine, 4)
    assert server.peak > 1


def test_a_server_that_ignores_max_tokens_is_reported_and_allowed_for(mock, caplog):
    _, engine = mock(lambda _: Scripted("7", usage=(5, 500)), PRICED, caps=Caps(tokens=2000))
    ask_many(engine, 20)
    assert engine.spent.tokens == 1515
    assert "writes past max_tokens" in caplog.text


def test_an_unpriced_model_takes_a_token_cap_but_no_money_cap(mock, start, tmp_path):
    server, engine = mock(caps=Caps(tokens=5000))
    assert ask(engine).usage.cost is engine.spent.cost is engine.model("mock").price(1, 1) is None
    with pytest.raises(InputError, match="input_cost_per_token and output_cost_per_token"):
        start(server.config(tmp_path), caps=Caps(cost=1)).model("mock")


@pytest.mark.parametrize("caps", [Caps(calls=-1), Caps(tokens=-1), Caps(cost=float("nan"))])
def test_a_cap_must_be_an_amount(start, caps):
    with pytest.raises(InputError, match="0 or more"):
        start(caps=caps)


def test_the_prompt_bound_counts_bytes_and_the_schema():
    empty = most_prompt_tokens(request(""))
    assert most_prompt_tokens(request("数学")) == empty + 6
    assert most_prompt_tokens(request("", json_schema={"title": "x" * 1000})) > empty + 1000


def test_what_is_kept_back_can_be_spent_after_the_block(mock):
    server, engine = mock(caps=Caps(calls=10))
    budget = engine.admission.budget
    with budget.keeping_back(Usage(calls=4, cost=None)):
        refused = ask_many(engine, 10)[-1]
        assert (len(server.requests), budget.left, refused.limit) == (6, Caps(calls=4), "max_calls=10")
    assert not any(isinstance(each, CapReached) for each in ask_many(engine, 10))
    assert budget.left == Caps(calls=0)
