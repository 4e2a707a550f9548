import json
from dataclasses import replace

import dspy
import pytest

from manyways.answers import answer_type_for
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.models.dispatch.adaptation import for_provider
from manyways.programs.baselines.methods import fixed_ways
from manyways.programs.file import ProgramSpec, read_spec
from manyways.programs.learning.training_set import TrainingRow, TrainingSet
from manyways.programs.options import WayOptions
from manyways.programs.policies.vote import Vote
from manyways.programs.program import Program
from manyways.programs.ways.prompt import chain_of_thought, nearest_demos, planned, with_nearest_demos
from manyways.signatures.answer import task_text
from support.server import Scripted

ROUTING = Task("Route it.", "label", labels=("billing", "shipping"))
TICKETS = {
    **{f"Refund the charge on invoice {n}": "billing" for n in range(10)},
    **{f"Where is my parcel number {n}": "shipping" for n in range(10)},
}


def ask(text):
    return Question({"question": text})


def rows_of(answers):
    return TrainingSet.of(Example("", ask(text), answer) for text, answer in answers.items())


def catalogue(count):
    """A task with many labels, and a row for each of the first half."""
    labels = (*(f"part{n}x" for n in range(count)), "other")
    rows = rows_of({f"I need item{n}y": f"part{n}x" for n in range(count // 2)})
    return Task("Find the part.", "label", labels=labels), rows


def texts(request):
    return [message.content for message in request.messages]


@pytest.fixture
def roles(roles_on):
    return roles_on()[1]


def test_the_nearest_rows_come_between_the_fixed_prompt_and_the_question(roles):
    fixed = {"question": "Hello", "worked_answer": '{"answer": "billing"}'}
    way = replace(nearest_demos(ROUTING), demos=(fixed,)).bind(ROUTING, roles, rows_of(TICKETS))
    parcel, refund = (way.request(ask(text)) for text in ("My parcel number 3 is lost", "Refund it"))
    assert texts(parcel)[-3:] == [
        "Where is my parcel number 3",
        '{"answer": "shipping"}',
        "My parcel number 3 is lost",
    ]
    assert texts(refund)[4:-1:2] == ['{"answer": "billing"}'] * 8
    assert parcel.messages[: -parcel.varying] == refund.messages[: -refund.varying] == parcel.messages[:3]


def test_no_demo_is_the_question_its_twin_or_a_row_that_a_model_labelled(roles):
    guessed = TrainingRow(
        inputs={"question": "Where is my parcel number 3 now"}, answer="billing", by_model=True
    )
    rows = TrainingSet(rows=(*rows_of(TICKETS).rows, guessed))
    demos = texts(
        nearest_demos(ROUTING).bind(ROUTING, roles, rows).request(ask("where is my PARCEL number 3?"))
    )
    assert len(demos) == 18
    assert not any("3" in text for text in demos[1:-1])


def test_a_prompt_that_reasons_is_shown_no_reply_without_reasoning(roles):
    plan = planned(ROUTING, {"Read": "Read it."}, name="plan", depth=0)
    way = with_nearest_demos(ROUTING, plan).bind(ROUTING, roles, rows_of(TICKETS))
    system, demos, reply, _ = texts(way.request(ask("My parcel number 3 is lost")))
    assert system == texts(plan.bind(ROUTING, roles).request(ask("?")))[0]
    assert demos.endswith("Where is my parcel number 3\nAnswer: shipping")
    assert "Answer:" not in reply


RECORD = (AnswerField("total", "number", "float"), AnswerField("paid", "yes_no", "bool", optional=True))
MEMBERS = {"type": "integer", "enum": [1, 2], "enumNames": ["toys", "food"]}
DEPARTMENT = AnswerField("department", "label", "int", ("1", "2"), schema=MEMBERS)


@pytest.mark.parametrize(
    ("task", "choices", "gold"),
    [
        (Task("", "number"), (), "1200.5"),
        (Task("", "number", units=True), (), "5 km"),
        (Task("", "number", locale="de_DE"), (), "1200.125"),
        (Task("", "record", fields=(*RECORD, DEPARTMENT)), (), '{"total": 1, "paid": true, "department": 2}'),
        (Task("", "math"), (), r"\frac{1}{2}"),
        (Task("", "text"), (), 'The "Nile"'),
        (Task("", "date"), (), "2020-01-02"),
        (Task("", "yes_no"), (), "True"),
        (Task("", "list"), (), '["red", "green"]'),
        (Task("", "list", labels=("red", "green", "blue")), (), '["red", "green"]'),
        (Task("", "choice"), ("Paris", "Rome"), "B"),
        (Task("", "record", fields=RECORD), (), '{"total": "12.50", "paid": null}'),
    ],
)
@pytest.mark.parametrize("constrained", [False, True])
def test_a_demos_answer_is_right_and_in_the_form_that_is_asked_for(roles, task, choices, gold, constrained):
    question = Question({"question": "The first one"}, choices)
    way = replace(nearest_demos(task), constrained=constrained)
    request = way.bind(task, roles, TrainingSet.of([Example("", question, gold)])).request(
        Question({"question": "The second one"}, choices)
    )
    _, shown, reply, _ = texts(request)
    assert all(choice in shown for choice in choices)
    answer_type = answer_type_for(task, question)
    assert answer_type.grade(answer_type.extract(reply), [gold]) == 1
    if request.json_schema:
        pytest.importorskip("jsonschema").validate(json.loads(reply), request.json_schema)


def test_long_rows_are_cut_only_where_the_answer_is_a_class(roles):
    long = {f"Parcel {n} {'and so on ' * 2000}": "shipping" for n in range(9)} | {"Parcel lost": "shipping"}
    labelled, worded = (
        texts(nearest_demos(task).bind(task, roles, rows_of(long)).request(ask("Parcel 1 and so on")))
        for task in (ROUTING, Task("Say it.", "text"))
    )
    assert len(labelled) == 18
    assert sum(map(len, labelled)) < 8500
    assert worded[1:-1:2] == ["Parcel lost"]


def test_a_shortlist_takes_the_place_of_many_labels_in_the_prompt_and_in_the_schema(roles):
    task, rows = catalogue(100)
    request = nearest_demos(task).bind(task, roles, rows).request(ask("Please, item7y or else part93x"))
    listed = texts(request)[-3].splitlines()[1:]
    assert listed == request.json_schema["properties"]["answer"]["enum"]
    assert len(listed) in (20, 21)
    assert {"part7x", "part93x", "other"} <= set(listed)
    assert "part7x" not in texts(request)[0]


def test_a_field_with_many_labels_gets_a_shortlist_and_the_others_keep_their_lists(roles):
    parts = AnswerField("part", "label", labels=catalogue(100)[0].labels)
    task = Task("", "record", fields=(parts, AnswerField("queue", "label", labels=ROUTING.labels)))
    rows = rows_of({f"I need item{n}y": f'{{"part": "part{n}x", "queue": "billing"}}' for n in range(100)})
    system, *_, shortlist, _, _ = texts(nearest_demos(task).bind(task, roles, rows).request(ask("item77y")))
    assert ("shipping" in system, "part77x" in system) == (True, False)
    assert "part77x" in shortlist.splitlines()


@pytest.mark.parametrize("method", ["cot", "direct", "clsp", "tree-of-thought"])
def test_with_thousands_of_labels_every_baseline_gets_a_shortlist(roles_on, method):
    server, roles = roles_on(lambda body: "Answer: part77x")
    task, rows = catalogue(1200)
    way = fixed_ways(method, task, WayOptions())[0].bind(task, roles, rows)
    assert way(question="Send me item77y").answer == "part77x"
    prompts = ["\n".join(each["content"] for each in body["messages"]) for body in server.requests]
    assert max(map(len, prompts)) < 2000
    assert any("\npart77x\n" in prompt for prompt in prompts)
    assert len(task_text(task)) < 1000


@pytest.mark.parametrize("nearest", [False, True])
def test_a_question_that_fits_only_without_demos_is_asked_without_them(roles_on, nearest):
    def script(body):
        too_long = Scripted("This model's maximum context length is 8192 tokens.", status=400)
        return too_long if len(body["messages"]) > 2 else "Answer: billing"

    _, roles = roles_on(script)
    fixed = replace(
        chain_of_thought(ROUTING), demos=({"question": "Hi", "worked_answer": "Answer: billing"},)
    )
    way = (with_nearest_demos(ROUTING, fixed) if nearest else fixed).bind(ROUTING, roles, rows_of(TICKETS))
    assert way(question="Refund it").answer == "billing"


def test_a_dspy_optimizer_tunes_it_and_the_saved_program_sends_the_same_request(roles_on, tmp_path):
    server, roles = roles_on(lambda body: '{"answer": "billing"}')
    way, policy = nearest_demos(ROUTING), Vote(ways=("nearest-demos",))
    spec = ProgramSpec(method="auto", task=ROUTING, ways=(way,), policy=policy, training_set=rows_of(TICKETS))
    trainset = [dspy.Example(question="Charged twice", answer="billing").with_inputs("question")]
    tuned = dspy.BootstrapFewShot().compile(Program(spec, roles), trainset=trainset)
    tuned.save(tmp_path / "tuned.json")
    tuned(question="Refund it")
    sent = [message["content"] for message in server.requests[-1]["messages"]]
    assert (sent[1], len(sent)) == ("Charged twice", 20)
    loaded = Program(read_spec(tmp_path / "tuned.json"), roles)
    assert texts(loaded.panel.request(way.name, ask("Refund it"))) == sent


def test_only_the_fixed_part_is_marked_for_a_providers_cache(roles):
    request = nearest_demos(ROUTING).bind(ROUTING, roles, rows_of(TICKETS)).request(ask("Refund it"))
    [plain] = roles.model().deployments
    caching = replace(plain, info=replace(plain.info, cache_from=1))
    system, *others = for_provider(caching.body(request, 0, 100), caching, request.varying)["messages"]
    assert "cache_control" in system["content"][0]
    assert [each["content"] for each in others] == texts(request)[1:]
