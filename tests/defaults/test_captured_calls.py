"""The calls of a user's metric or module are counted and capped, wherever their models are kept."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import dspy
import pytest

import manyways
from support.server import Scripted

PRICE = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}
CALL, LONG_CALL = 100e-6, 5000e-6
QUIET = {"model": "mock", "progress": False}
SEARCH = QUIET | {"track": False, "settings": {"formats": 0, "chains": 0, "samples": 3, "judge": False}}
ROWS = [dspy.Example(question=f"{n} plus 0?", answer=str(n)).with_inputs("question") for n in range(16)]


def script(body):
    """A step that writes `notes` is expensive, and all else is cheap and right."""
    prompt = json.dumps(body["messages"])
    if "Grade" in prompt:
        return Scripted("<good>True</good>", usage=(90, 10))
    n = re.search(r"(\d+) plus 0", prompt)[1]
    if "Take notes" in prompt:
        return Scripted(f"<notes>{n} plus 0</notes>", usage=(4990, 10))
    return Scripted(f"<answer>{n}</answer>" if "<question>" in prompt else f"Answer: {n}", usage=(90, 10))


@pytest.fixture
def server(served):
    return served(script, max_tokens=10, **PRICE)


@pytest.fixture
def lm(server):
    connection = {"api_base": server.url, "api_key": "none", "model_type": "chat"}
    return dspy.LM("openai/gpt-4o-mini", cache=False, max_tokens=10, **connection)


@pytest.fixture
def program(server):
    manyways.compile(ROWS[:4], method="cot", out="p.json", track=False, store=False, **QUIET)
    server.requests.clear()
    return "p.json"


def judged_by(lm, how):
    """Return a metric that reaches `lm` in one of DSPy's several ways."""
    judge = dspy.Predict(dspy.Signature("text -> good: bool", "Grade it."))
    if how == "set_lm":
        judge.set_lm(lm)

    def metric(example, prediction):
        text = f"Grade {example.question} {prediction.answer}"
        if how == "bare":
            return "True" in lm(text)[0]
        if how == "stop sequence":
            return "True" in lm(text, stop=["END"])[0]
        with dspy.context(lm=None if how == "set_lm" else lm):
            return (asyncio.run(judge.acall(text=text)) if how == "async" else judge(text=text)).good

    return metric


def gradings(server):
    return sum("Grade" in json.dumps(body["messages"]) for body in server.requests)


@pytest.mark.parametrize("how", ["context", "set_lm", "bare", "async", "stop sequence"])
def test_a_metrics_calls_are_counted_and_capped(server, lm, how):
    result = manyways.evaluate("cot", ROWS[:8], metric=judged_by(lm, how), **QUIET)
    assert (result.score, result.calls_per_question) == (1, 1)
    assert result.spent["calls"] == len(server.requests) == 16
    assert result.spent["cost"] > 8 * CALL
    server.requests.clear()
    with pytest.raises(manyways.CapReached):
        manyways.evaluate("cot", ROWS[8:], metric=judged_by(lm, how), max_calls=10, **QUIET)
    assert len(server.requests) == 10


def test_a_compile_stores_its_metrics_calls_and_holds_them_to_its_cap(server, lm):
    def run(**caps):
        optimizer = manyways.Optimizer(judged_by(lm, "context"), **SEARCH, **caps)
        optimizer.compile(dspy.Predict("question -> answer"), trainset=ROWS)

    run()
    assert gradings(server) >= len(ROWS)
    needed = len(server.requests)
    run()
    assert len(server.requests) == needed
    with pytest.raises(manyways.CapReached):
        run(store=False, max_calls=needed - 5)
    assert len(server.requests) <= 2 * needed - 5


def test_a_metric_that_catches_every_error_does_not_hide_the_cap(server, lm):
    def metric(example, prediction):
        with suppress(Exception):
            return judged_by(lm, "context")(example, prediction)
        return 0

    with pytest.raises(manyways.CapReached):
        manyways.evaluate("cot", ROWS[:4], metric=metric, max_calls=6, **QUIET)


def test_an_lm_is_counted_during_the_job_and_left_alone_after_it(server, lm):
    result = manyways.evaluate("cot", ROWS[:1], metric=judged_by(lm, "bare"), max_calls=2, **QUIET)
    assert result.spent["calls"] == 2
    for _ in range(2):
        lm("Grade 0 plus 0? 0")
    assert gradings(server) == 3


def calling(function):
    """Return a module that has `function` among none of its attributes."""

    class Outer(dspy.Module):
        def forward(self, question):
            return function(question=question)

    return Outer()


@pytest.mark.parametrize("options", [{}, {"model": "mock"}], ids=["own model", "named model"])
def test_a_program_in_a_global_is_counted_and_capped(server, program, options):
    module = calling(manyways.load(program, **options))
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(module, ROWS, max_calls=10, progress=False)
    assert len(server.requests) == 10
    server.requests.clear()
    result = manyways.evaluate(module, ROWS, progress=False)
    assert result.spent["calls"] == len(server.requests) >= 6
    assert (result.score, result.calls_per_question) == (1, 1)
    assert result.cost_per_question == pytest.approx(CALL)


def test_such_a_program_is_held_to_a_cap_on_money_and_to_its_own_caps(server, program):
    with pytest.raises(manyways.CapReached, match="max_cost"):
        manyways.evaluate(calling(manyways.load(program)), ROWS, max_cost=10 * CALL, progress=False)
    assert 0 < len(server.requests) <= 10
    server.requests.clear()
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(calling(manyways.load(program, max_calls=2)), ROWS, progress=False)
    assert len(server.requests) == 2


def test_an_lm_in_a_global_is_counted(server, lm):
    module = calling(lambda question: lm(question)[0].removeprefix("Answer: "))
    result = manyways.evaluate(module, ROWS, progress=False)
    assert (result.score, result.calls_per_question, result.spent["calls"]) == (1, 1, len(ROWS))


def test_a_program_that_a_metric_calls_is_counted(server, program):
    second = manyways.load(program)

    def metric(example, prediction):
        return second(question=f"Again: {example.question}").answer == prediction.answer

    result = manyways.evaluate("cot", ROWS, metric=metric, **QUIET)
    assert result.spent["calls"] == len(server.requests) == 2 * len(ROWS)


class Steps(dspy.Module):
    def __init__(self, order):
        self.order = order
        self.note = dspy.Predict(dspy.Signature("text -> notes", "Take notes."))
        self.solve = dspy.Predict("question -> answer")

    def forward(self, question):
        for n, step in enumerate(self.order):
            if step == "note":
                self.note(text=question)
            else:
                answer = self.solve(question=f"{question}{'!' * n}")
        return answer


@pytest.mark.parametrize("order", ["note solve", "solve note", "solve note solve"])
def test_a_compile_reports_and_limits_the_cost_of_the_whole_module(server, order):
    optimizer = manyways.Optimizer(predictor="solve", max_cost_per_question=0.001, **SEARCH)
    try:
        compiled = optimizer.compile(Steps(order.split()), trainset=ROWS)
    except manyways.GateFailed as missed:
        assert "limit" in str(missed)  # noqa: PT017
        compiled = manyways.Optimizer(predictor="solve", **SEARCH).compile(
            Steps(order.split()), trainset=ROWS
        )
    measured = manyways.evaluate(compiled, ROWS, progress=False).cost_per_question
    assert measured > LONG_CALL
    assert compiled.evidence.methods[0].cost == pytest.approx(measured)
    assert min(point.cost for point in compiled.front) > LONG_CALL
    assert "within the limit" not in compiled.evidence.verdict


def test_a_module_that_fails_before_its_predictor_is_promised_no_target(server):
    class Fragile(Steps):
        def forward(self, question):
            assert question != "5 plus 0?"
            return super().forward(question)

    with pytest.raises(manyways.ManywaysError, match="no target can be promised"):
        manyways.Optimizer(target_accuracy=0.5, **SEARCH).compile(Fragile(["solve"]), trainset=ROWS)


@pytest.mark.parametrize(("cache", "samples"), [(False, 3), (True, 1)])
@pytest.mark.parametrize("options", [{}, {"temperature": 0.7}], ids=["plain", "own sampling"])
def test_a_vote_on_an_lm_with_no_cache_draws_new_samples_and_stores_them(server, lm, cache, samples, options):
    judge = lm.copy(cache=cache)

    def vote(example, prediction):
        return all("True" in judge(f"Grade {example.question}", **options)[0] for _ in range(3))

    for _ in range(2):
        manyways.evaluate("cot", ROWS[:2], metric=vote, **QUIET)
        assert gradings(server) == len(judge.history) == 2 * samples
    assert server.requests[-1].get("temperature") == options.get("temperature")


def test_each_sample_of_a_modules_own_vote_is_in_its_cost(server, lm):
    module = calling(lambda question: max(lm(question, stop=["END"])[0][-1] for _ in range(3)))
    assert manyways.evaluate(module, ROWS[:2], progress=False).calls_per_question == 3


def test_calls_in_a_thread_pool_are_counted_and_capped_during_the_job_alone(server, program, lm):
    loaded = manyways.load(program)
    with ThreadPoolExecutor(2) as pool:
        module = calling(lambda question: pool.submit(loaded, question=question).result())
        with pytest.raises(manyways.CapReached):
            manyways.evaluate(module, ROWS, max_calls=10, progress=False)
        assert len(server.requests) == 10

        def metric(example, prediction):
            return all(pool.map(lm, [f"Grade {example.question} {n}" for n in range(2)]))

        result = manyways.evaluate(module, ROWS, metric=metric, progress=False)
        assert (result.calls_per_question, result.spent["calls"]) == (1, len(server.requests) - 10)
        assert pool.submit(loaded, question="99 plus 0?").result().answer == "99"


def test_a_call_that_a_jobs_cap_refused_takes_nothing_from_the_programs_own(server, program):
    loaded = manyways.load(program, max_calls=2)
    with pytest.raises(manyways.CapReached):
        manyways.evaluate(calling(loaded), ROWS, max_calls=1, progress=False)
    assert loaded(question="99 plus 0?").answer == "99"


@pytest.mark.parametrize("reply", [Scripted(""), Scripted("Over the maximum context length.", status=400)])
def test_a_metric_meets_dspys_own_error_or_empty_reply(server, lm, reply):
    server.script = lambda body: reply if "Grade 1 " in json.dumps(body["messages"]) else script(body)

    def metric(example, prediction):
        try:
            return bool(lm(f"Grade {example.question}")[0])
        except dspy.LMError:
            return False

    result = manyways.evaluate("cot", ROWS[:4], metric=metric, **QUIET)
    assert (result.score, result.spent["calls"]) == (0.75, len(server.requests))
