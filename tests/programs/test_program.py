import datetime
import json

import dspy
import pandas as pd
import pytest

import manyways
from manyways.core.errors import CallFailed, InputError, ModelError
from manyways.core.intervals import wilson
from manyways.core.task import AnswerField, Task
from manyways.programs.baselines.methods import build_method
from manyways.programs.evidence import Evidence, Measured
from manyways.programs.lm.roles import Roles
from manyways.programs.options import WayOptions
from manyways.programs.program import Program
from manyways.programs.teaching.formats import ReasoningFormat
from support.server import Scripted

TASK = Task("Solve it.", "number")


def in_formats(roles, names, task=TASK):
    return Program.voting(
        "test", task, [ReasoningFormat.named(n).as_way(task, n) for n in names], roles, WayOptions()
    )


def by_format(replies):
    return lambda body: replies[body["messages"][0]["content"].split()[0]]


def build(name, roles, **options):
    return roles.engine.run(build_method(name, TASK, roles, WayOptions(**options), ()))


def test_samples_differ_with_the_store_on_and_come_back_from_it(roles_on):
    turns = iter(["9", "14", "14", "14", "3"])
    server, roles = roles_on(lambda body: f"Answer: {next(turns)}")
    first, second = (build("self-consistency", roles)("How many?") for _ in range(2))
    assert first.answer == "14"
    assert sorted(first.votes.values()) == ["14", "14", "14", "3", "9"]
    assert second.votes == first.votes
    assert [(body["temperature"], body["top_p"], body.get("n")) for body in server.requests] == [
        (0.5, 0.9, None)
    ] * 5


def test_temperature_zero_is_sent_as_asked_with_a_warning(roles_on, caplog):
    server, roles = roles_on(lambda body: "Answer: 1")
    build("self-consistency", roles, temperature=0)("How many?")
    assert {body["temperature"] for body in server.requests} == {0}
    assert "will repeat" in caplog.text


def test_a_configs_temperature_wins(roles_on):
    server, roles = roles_on(lambda body: "Answer: 1", temperature=0.9)
    for name in ("cot", "self-consistency"):
        build(name, roles)("How many?")
    assert {body["temperature"] for body in server.requests} == {0.9}


def test_empty_replies_and_refusals_do_not_vote_and_are_paid_for(roles_on):
    replies = {"a": "8", "b": "Answer: 8", "c": "", "d": "I cannot help with that.", "e": "5"}
    _, roles = roles_on(by_format(replies))
    prediction = in_formats(roles, replies)("How many?")
    assert prediction.votes == {"a": "8", "b": "8", "c": None, "d": None, "e": "5"}
    assert (prediction.answer, prediction.agreement, roles.engine.spent.calls) == ("8", 0.4, 5)


def test_a_cut_off_reply_never_votes(roles_on, caplog):
    _, roles = roles_on(lambda body: Scripted("Answer: 12, or perhaps 15 because", finish_reason="length"))
    assert build("cot", roles)("How many?").answer is None
    assert "Raise max_tokens" in caplog.text


def test_formats_are_asked_together_and_all_their_tokens_count(roles_on):
    server, roles = roles_on(lambda body: Scripted("1", usage=(40, 60), delay=0.3))
    assert in_formats(roles, "abcdef")("How many?").usage["tokens"] == 600
    assert server.peak > 1


def test_a_code_way_answers_by_running_its_code(roles_on):
    replies = {
        "Python": "```python\nprint(6 * 7)\n```\nThis prints 41.",
        "SQL": "```sql\nSELECT 1 / nope\n```",
    }
    _, roles = roles_on(by_format(replies))
    assert in_formats(roles, replies)("How many?").votes == {"Python": "42", "SQL": None}


def test_options_are_lettered_and_an_options_text_is_read_as_its_letter(roles_on):
    server, roles = roles_on(lambda body: "Answer: granite")
    program = in_formats(roles, "a", Task("Choose.", "choice"))
    assert program("Which is a rock?", choices=["oak", "granite"]).answer == "B"
    assert server.requests[0]["messages"][-1]["content"] == "Which is a rock?\n(A) oak\n(B) granite"


def test_a_question_that_no_call_could_answer_raises_the_cause(roles_on):
    _, roles = roles_on(
        lambda body: Scripted("This model's maximum context length is 8192 tokens", status=400)
    )
    with pytest.raises(CallFailed, match="context") as raised:
        build("cot", roles)("How many?")
    assert raised.value.reason == "too_long"


@pytest.mark.parametrize(
    "inputs", [{}, {"query": "x"}, {"question": " "}, {"question": "x", "choices": "AB"}]
)
def test_wrong_inputs_cost_no_call(roles_on, inputs):
    server, roles = roles_on()
    with pytest.raises(InputError):
        build("cot", roles)(**inputs)
    assert not server.requests


@pytest.mark.parametrize(
    "value",
    [pd.DataFrame({"question": ["a", "b"]}), pd.Series(["a"]), dspy.Image("data:image/png;base64,AAAA"),
     b"bytes", [b"bytes"], dspy.Example(question="a"), object()],
    ids=lambda value: type(value).__name__,
)  # fmt: skip
def test_an_input_that_is_not_text_is_refused(roles_on, value):
    server, roles = roles_on()
    with pytest.raises(InputError, match="The input question is a"):
        build("cot", roles)(value)
    assert not server.requests


def test_a_record_is_voted_on_field_by_field_and_typed(roles_on):
    fields = (
        AnswerField("total", "number", "int"),
        AnswerField("bill.due", "date", "date", optional=True),
        AnswerField("bill.tags", "list", "list", optional=True),
    )
    replies = {
        "a": '{"total": 5, "bill.due": "1 March 2024", "bill.tags": null}',
        "b": '{"total": 7, "bill.due": "2024-03-01", "bill.tags": ["x"]}',
        "c": '{"total": 7, "bill.due": null, "bill.tags": null}',
    }
    _, roles = roles_on(by_format(replies))
    prediction = in_formats(roles, replies, Task("Read it.", "record", fields=fields))("A bill")
    assert prediction.answer == {"total": 7, "bill": {"due": datetime.date(2024, 3, 1), "tags": None}}
    assert (prediction.total, prediction.bill) == (7, prediction.answer["bill"])
    assert prediction.field_confidence == pytest.approx({field.name: 2 / 3 for field in fields})


def test_a_job_whose_replies_give_no_answers_is_stopped(roles_on):
    server, roles = roles_on(lambda body: "Hmm.")
    program = build("cot", roles)
    with pytest.raises(ModelError):
        [program(f"What is {n} plus 1?") for n in range(100)]
    assert len(server.requests) < 50


def test_the_best_guess_survives_abstention(roles_on):
    _, roles = roles_on(by_format({"a": "1", "b": "2", "c": "2"}))
    wary = Program(in_formats(roles, "abc").spec.model_copy(update={"min_confidence": 0.9}), roles)
    prediction = wary("How many?")
    assert (prediction.answer, prediction.best_guess) == (None, "2")


def test_dspys_state_carries_the_whole_program(roles_on):
    _, roles = roles_on()
    original, other = in_formats(roles, "abc"), build("cot", roles)
    original.predictors()[0].demos = [dspy.Example(question="Q?", worked_answer="A planted demo")]
    other.load_state(json.loads(json.dumps(original.dump_state())))
    assert other.spec == original.spec
    assert other.spec.ways[0].demos[0]["worked_answer"] == "A planted demo"


def test_an_indented_instruction_does_not_pass_for_an_optimizers_change(roles_on):
    way = ReasoningFormat("a").as_way(TASK, "Do this:\n    1. Read.\n\t2. Add.\n")
    assert Program.voting("test", TASK, [way], roles_on()[1], WayOptions()).spec.ways == (way,)


def test_it_shows_its_evidence_briefly_and_as_text_in_a_notebook(roles_on):
    _, roles = roles_on()
    scored = Measured(name="program", accuracy=wilson(8, 10), tokens=90, calls=1, cost=0.002, failed=0)
    evidence = Evidence(questions=10, methods=(scored,), gains={}, verdict="<b>Good</b>")
    program = Program(in_formats(roles, ["<i>"]).spec.model_copy(update={"evidence": evidence}), roles)
    assert (program.evidence, program.front) == (evidence, ())
    assert repr(program) == "Program(test on mock, 1 way, accuracy 80.0% on 10 test questions)"
    assert all(text in program._repr_html_() for text in ("&lt;i&gt;", "&lt;b&gt;Good", "$0.002"))


def test_an_alias_that_now_means_another_model_gets_one_notice_at_load(roles_on, served, caplog):
    build("cot", roles_on()[1]).save("p.json")
    manyways.load("p.json")("What is 1 plus 2?")
    assert not caplog.text
    served(model="openai/cheaper")
    program = manyways.load("p.json")
    assert all(words in caplog.text for words in ("was openai/scripted", "now openai/cheaper", "start_from="))
    program("What is 1 plus 3?")
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("models", "given", "expected"),
    [
        ({"solver": "mock"}, {}, ("paper", 15, 4)),
        ({"solver": "local"}, {}, ("compact", 6, 2)),
        ({"solver": "mock", "teacher": "local"}, {"formats": 15}, ("compact", 15, 2)),
        ({"solver": "local"}, {"prompts": "paper"}, ("paper", 15, 4)),
    ],
)
def test_small_models_get_the_compact_prompts_and_their_sizes(roles_on, models, given, expected):
    options = WayOptions(**given).resolved(Roles(roles_on()[1].engine, **models))
    assert (options.prompts, options.formats, options.max_depth) == expected
