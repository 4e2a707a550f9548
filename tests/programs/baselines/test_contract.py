"""What holds for every method."""

import asyncio
import json

import pytest

from manyways.core.errors import ManywaysError
from manyways.core.task import Example, Question, Task
from manyways.evals.evaluate import evaluate
from manyways.evals.table import Table
from manyways.optimizers.estimate import Estimator
from manyways.programs.baselines.methods import METHODS, build_method
from manyways.programs.file import read_spec
from manyways.programs.options import WayOptions
from manyways.programs.program import Program
from manyways.sandbox import runner
from support.methods import OVERFLOW, always_right, install_only
from support.server import Scripted

TASK = Task("Solve the problem.", "number", ("context", "question"))
TABLE = "| Name | Age |\n| --- | --- |\n| Ada | 36 |"
QUESTIONS = [Question({"context": TABLE, "question": f"What is 1000 plus {n}?"}) for n in (234, 567)]
EXAMPLES = [Example("a", QUESTIONS[0], "1234"), Example("b", QUESTIONS[1], "1567")]


@pytest.fixture(params=METHODS)
def name(request, monkeypatch):
    if request.param == "dtv" and not runner.available("smt"):
        pytest.skip("needs z3 in bubblewrap")
    # Compilers and pandas are slow to start, and the methods' own tests run them.
    monkeypatch.setattr(runner, "full_python", lambda: False)
    install_only(monkeypatch, "python", "sql", "smt")
    return request.param


def build(name, roles):
    return roles.engine.run(build_method(name, TASK, roles, WayOptions(), QUESTIONS))


def score(program, examples=EXAMPLES):
    return program.roles.engine.run(evaluate(program, Table.of(program.task, examples)))


def test_it_answers_near_its_estimate_and_a_rerun_is_free(name, roles_on):
    server, roles = roles_on(always_right)
    expected = Estimator(TASK, roles).method(name, WayOptions(), QUESTIONS, QUESTIONS)
    assert not server.requests
    first = score(build(name, roles))
    assert (first.accuracy.value, first.oracle.value, first.failed) == (1.0, 1.0, 0)
    paid = len(server.requests)
    assert paid / 2.5 <= expected.calls <= paid * 2.5
    again = score(build(name, roles))
    assert (len(server.requests), again.usage, again.accuracy) == (paid, first.usage, first.accuracy)


def test_its_usage_is_what_the_server_saw(name, roles_on):
    server, roles = roles_on(lambda body: Scripted(getattr(r := always_right(body), "text", r), usage=(7, 3)))
    program = build(name, roles)
    server.requests.clear()
    usage = program(context=TABLE, question="What is 5 plus 6?").usage
    calls = len(server.requests)
    assert (usage["calls"], usage["prompt_tokens"], usage["completion_tokens"]) == (
        calls,
        7 * calls,
        3 * calls,
    )
    assert calls > 0


def test_no_gold_answer_reaches_a_prompt(name, roles_on):
    server, roles = roles_on(always_right)
    result = score(build(name, roles), [Example("a", QUESTIONS[0], "8675309")])
    assert (result.accuracy.value, result.oracle.value) == (0.0, 0.0)
    assert "8675309" not in json.dumps(server.requests)


def test_garbage_abstains(name, roles_on):
    _, roles = roles_on(lambda body: "}{ lorem ``` ipsum (")
    result = score(build(name, roles))
    assert (result.abstained, result.failed) == (2, 0)


@pytest.mark.parametrize(
    ("failure", "cause"), [(OVERFLOW, "context"), (Scripted("", "content_filter"), "filter")]
)
def test_a_question_that_is_too_long_or_filtered_counts_against_the_method(name, roles_on, failure, cause):
    _, roles = roles_on(lambda body: failure if "5 plus 6" in json.dumps(body) else always_right(body))
    program, doomed = build(name, roles), Question({"context": TABLE, "question": "What is 5 plus 6?"})
    result = score(program, [EXAMPLES[0], Example("c", doomed, "11")])
    assert (result.accuracy.value, result.accuracy.n, result.failed) == (0.5, 2, 1)
    with pytest.raises(ManywaysError, match=cause):  # a second try may also stop the job
        program(**doomed.inputs)


def test_a_copy_answers_alike_in_sync_and_async_calls(name, roles_on):
    _, roles = roles_on(always_right)
    program = build(name, roles)
    copy = program.deepcopy()
    assert not {id(step) for step in copy.predictors()} & {id(step) for step in program.predictors()}
    original, copied = program(**QUESTIONS[0].inputs), asyncio.run(copy.acall(**QUESTIONS[0].inputs))
    assert original.answer == "1234"
    assert copied.toDict() == original.toDict()


def test_it_can_be_saved(name, roles_on, tmp_path):
    server, roles = roles_on(always_right)
    program = build(name, roles)
    before = score(program)
    program.save(tmp_path / "program.json")
    server.requests.clear()
    after = score(Program(read_spec(tmp_path / "program.json"), roles))
    assert (after.usage, server.requests) == (before.usage, [])
