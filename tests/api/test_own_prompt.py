"""What the user runs already, a prompt or a module, is raced and is the first baseline."""

import enum
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import dspy
import pydantic
import pytest

import manyways
from manyways.evals.verdict import headline
from support.routing import TOPICS, Router, tickets, write_rows
from support.steps import system_of

SMALL = {"formats": 0, "chains": 0, "samples": 0, "judge": False, "learn": False}
QUIET = {"model": "mock", "settings": SMALL, "trials": 12, "track": False, "progress": False}
FLAGS = "--model mock --no-track --trials 12 " + " ".join(f"--set {k}={v}" for k, v in SMALL.items())
MINE = "Our desk rules apply."


@dataclass
class Desk(Router):
    """Answers the user's own prompt as `form` says, rightly unless `mine_is_right` is off."""

    form: str = "{}"
    mine_is_right: bool = True

    def __call__(self, body):
        text = "\n".join(message["content"] for message in body["messages"])
        if MINE not in text or "reply" in body["messages"][-1]["content"].lower()[:6]:
            return super().__call__(body)
        number = int(re.findall(r"case (\d+)", text)[-1])
        label = tickets(1, number)[0]["label"] if self.mine_is_right or number % 2 else "hardware"
        return self.form.format(label)


def mine(server):
    return [body for body in server.requests if MINE in json.dumps(body)]


def turns(body):
    return [(message["role"], message["content"]) for message in body["messages"]]


def test_a_prompt_that_nothing_beats_is_the_program(served, cli):
    server = served(Desk(least=0.4, most=0.5))
    Path("prompt.txt").write_text(f"{MINE}\nName the queue.\n")
    out = cli(f"compile {write_rows('t.jsonl', tickets(60))} --prompt prompt.txt {FLAGS}").out
    assert "Nothing beat your prompt, so it is the program." in out
    assert "the program, which is your prompt, got 100% right" in out

    Path("prompt.txt").unlink()
    server.requests.clear()
    [new] = tickets(1, 900)
    assert cli("ask program.json", new["text"]).out.split()[1] == new["label"]
    [sent] = server.requests
    assert turns(sent) == [("system", f"{MINE}\nName the queue.\n"), ("user", new["text"])]
    assert "response_format" not in sent


def test_the_verdict_compares_with_the_prompt_first(served):
    served(Desk(least=0, most=0, mine_is_right=False))
    program = manyways.compile(tickets(200), prompt=f"{MINE} " * 40, **QUIET)
    evidence = program.evidence
    assert [each.name for each in evidence.methods[:3]] == ["program", "your prompt", "cot"]
    assert evidence.gains["your prompt"].gain.low > 0
    assert re.search(r"That is [\d.]+ points above your prompt \(.*?\) at 0\.\d+ times the", evidence.verdict)
    assert headline(program.spec).words.startswith("Paid off: beat your prompt, at 0.")


def sent_for(served, prompt, rows=None, **options):
    """The request that the prompt made for the last row, which is the test set."""
    server, rows = served(Desk()), rows or tickets(13, vague=0)
    manyways.compile(rows[:-1], test=rows[-1:], prompt=prompt, method="cot", **QUIET | options)
    return mine(server)[0]


TEXT = tickets(13, vague=0)[-1]["text"]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("Ticket: {text}", f"Ticket: {TEXT}"),
        ("Ticket: {question}", f"Ticket: {TEXT}"),
        ("Ticket: {{ text }}", f"Ticket: {TEXT}"),
        ("Ticket: ${Text} costs $5", f"Ticket: {TEXT} costs $5"),
        ("{input} and again {input}", f"{TEXT} and again {TEXT}"),
        ('{text} as {"a": {"b": 1}}', f'{TEXT} as {{"a": {{"b": 1}}}}'),
        ('{text} as {{"queue": "{{name}}"}}', f'{TEXT} as {{"queue": "{{name}}"}}'),
        ("Ticket: {{{text}}}", f"Ticket: {TEXT}"),
        ("{{input}} or {{ input }}", f"{TEXT} or {TEXT}"),
        ("Ticket: {{item.text}}", f"Ticket: {TEXT}"),
        ("Ticket: {{$input}}", f"Ticket: {TEXT}"),
        ("Ticket: $text costs $5", f"Ticket: {TEXT} costs $5"),
        ("GET /orders/{id}: ```text\n{ticket}\n```", f"GET /orders/{{id}}: ```text\n{TEXT}\n```"),
        ('```json\n{"to": "{desk}"}\n```\n{text}', f'```json\n{{"to": "{{desk}}"}}\n```\n{TEXT}'),
        ("{{text}} as {queue}", f"{TEXT} as {{queue}}"),
        (r"{text} as {label}, {one word} or \boxed{X}", rf"{TEXT} as {{label}}, {{one word}} or \boxed{{X}}"),
    ],
)
def test_a_template_is_filled_and_is_otherwise_sent_as_written(served, written, sent):
    assert turns(sent_for(served, f"{MINE} {written}")) == [("user", f"{MINE} {sent}")]


def test_a_question_that_holds_a_placeholder_is_not_filled_again(served):
    rows = [row | {"text": "{text} \\1 " + row["text"]} for row in tickets(13, vague=0)]
    assert turns(sent_for(served, MINE + " {text}", rows)) == [("user", f"{MINE} {{text}} \\1 {TEXT}")]


def test_each_context_column_has_its_own_placeholder(served):
    rows = [
        {"sender": f"user {n}", "subject": "", "plan": "gold", **row}
        for n, row in enumerate(tickets(13, vague=0))
    ]
    prompt = MINE + " {plan}|{subject}|{sender}|{text}"
    body = sent_for(served, prompt, rows, context_column=["sender", "subject", "plan"])
    assert turns(body) == [("user", f"{MINE} gold||user 12|{TEXT}")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_windows_saved_is_the_same_prompt(served, encoding):
    text = f"{MINE}\nLes requêtes déjà réglées vont à l'équipe de facturation.\n"
    Path("my prompt.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert system_of(sent_for(served, "my prompt.txt")) == text


def test_a_chat_request_keeps_its_turns_and_options(served):
    shots = [("system", MINE), ("user", "Lost box"), ("assistant", "shipping")]
    options = {
        "temperature": 0.3,
        "max_tokens": 7,
        "stop": ["\n"],
        "response_format": {"type": "json_object"},
    }
    messages = [{"role": role, "content": text} for role, text in shots]
    Path("p.json").write_text(json.dumps({"messages": messages, **options}))
    body = sent_for(served, Path("p.json"))
    assert turns(body) == [*shots, ("user", TEXT)]
    assert {name: body[name] for name in options} == options


def parts(text, kind="text"):
    return [{"type": kind, "text": text}]


CHAT = [("system", MINE), ("user", TEXT)]
SCHEMA = {"name": "route", "schema": {"type": "object"}}
SAVED = {
    "langchain": ({"_type": "prompt", "input_variables": ["text"], "template": MINE + " {text}"}, {}),
    "pairs": ([["system", MINE], ["human", "{input}"]], {}),
    "playground": (
        {"messages": [{"role": "system", "content": parts(MINE)}], "tools": [], "store": False, "top_p": 0.5},
        {"top_p": 0.5},
    ),
    "responses": (
        {"instructions": MINE, "input": "{{text}}", "max_output_tokens": 9, "reasoning": {}}
        | {"text": {"format": {"type": "json_schema", **SCHEMA}}},
        {"max_tokens": 9, "response_format": {"type": "json_schema", "json_schema": SCHEMA}},
    ),
    "anthropic": (
        {
            "system": parts(MINE),
            "messages": [{"role": "user", "content": "{{TEXT}}"}],
            "stop_sequences": ["."],
        },
        {"stop": ["."]},
    ),
}


@pytest.mark.parametrize("tool", SAVED)
def test_a_prompt_as_another_tool_saves_it(served, cli, tool):
    server, (saved, options) = served(Desk()), SAVED[tool]
    Path("p.json").write_text(json.dumps(saved))
    cli(f"eval p.json {write_rows('t.jsonl', tickets(13, vague=0))} --model mock --concurrency 1")
    body = next(each for each in mine(server) if TEXT in json.dumps(each))
    assert turns(body) == ([("user", f"{MINE} {TEXT}")] if tool == "langchain" else CHAT)
    assert {name: body[name] for name in options} == options


def test_front_matter_that_names_a_model_is_options_and_any_other_is_text(served):
    Path("p.prompt").write_text(f"---\nmodel: mock\nconfig:\n  temperature: 0.4\n---\n\n{MINE} {{{{text}}}}")
    body = sent_for(served, "p.prompt")
    assert (turns(body), body["temperature"]) == ([("user", f"{MINE} {TEXT}")], 0.4)
    Path("p.md").write_text(text := f"---\ntitle: Router\n---\n{MINE}")
    assert system_of(sent_for(served, "p.md")) == text


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("{question} a) {A} b) {B} c) {C}", "Q? a) x b) y c) z"),
        ("{question} {option_a}/{option_b}/{option_c}", "Q? x/y/z"),
        (r"{question} Say \boxed{A} or \boxed{B}", "Q?\n(A) x\n(B) y\n(C) z Say \\boxed{A} or \\boxed{B}"),
    ],
)
def test_each_option_may_have_its_own_placeholder(served, written, sent):
    server = served(lambda body: "B")
    rows = [{"question": "Q?", "option_a": "x", "option_b": "y", "option_c": "z", "answer": "B"}]
    assert manyways.evaluate(written, rows, model="mock", progress=False).score == 1
    assert turns(server.requests[0]) == [("user", sent)]


@pytest.mark.parametrize(
    "form", ['{{"queue": "{}"}}', '```json\n{{"why": "not account", "category": "{}"}}\n```']
)
def test_a_label_in_the_prompts_own_json_takes_no_second_call(served, form):
    server = served(Desk(form=form))
    assert manyways.evaluate(MINE + " {text}", tickets(8), model="mock", progress=False).score == 1
    assert len(server.requests) == 8


def test_a_comparison_runs_a_prompt_on_the_model_that_its_label_names(served):
    large, small = served(Desk(), alias="large"), served(Desk())
    Path("p.yaml").write_text(f"model: large\ntemplate: {MINE} {{text}}\n")
    manyways.compare(tickets(8), ["p.yaml"], models=["mock", "large"], track=False, progress=False)
    assert (len(small.requests), len(large.requests)) == (8, 8)
    result = manyways.compare(tickets(9), ["p.yaml", "cot"], track=False, progress=False)
    assert (set(result.table.model), len(small.requests)) == ({"large"}, 8)


def test_a_prompt_is_measured_on_the_model_that_it_names(served):
    prices = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}
    large = served(Desk(), alias="large", **prices)
    Path("p.yaml").write_text(f"model: large\nmessages:\n- role: user\n  content: {MINE} {{text}}\n")
    small = served(Desk(), **prices)
    manyways.compile(tickets(20), prompt="p.yaml", method="cot", **QUIET)
    assert len(mine(large)) == len(large.requests) == 5
    assert not mine(small)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", " \n", "p.txt is empty"),
        (
            "p.txt",
            "Queues: {queues}. Route {text}",
            r"placeholder \{queues\}, and the examples give only \{text\}",
        ),
        ("p.txt", "Route {{thing}}", r"placeholder \{\{thing\}\}"),
        ("p.txt", "{% for q in qs %}{{q}}{% endfor %} {{text}}", "loop, condition or filter"),
        ("p.txt", "Route {{text|trim}}", "loop, condition or filter"),
        ("p.txt", "Route {row['text']}", "loop, condition or filter"),
        ("p.md", "Route\n```text\n{thing}\n```", r"placeholder \{thing\}"),
        ("p.json", '[["system", "Route it."], ["user", "My box is lost"]]', r"Write \{question\} where"),
        ("p.yaml", "prompts: [a.txt]\nproviders: [x]", "Give the prompt's text"),
        ("p.json", '[{"role": "user"', "not valid JSON"),
        ("p.json", '[{"role": "tool", "content": "x"}]', "not a chat request"),
        ("p.json", '{"messages": [{"role": "user", "content": "x"}], "api_key": "sk-1"}', "sets `api_key`"),
    ],
)
def test_a_prompt_that_cannot_be_sent_as_written_is_refused_before_any_call(served, name, text, message):
    server = served(Desk())
    Path(name).write_text(text)
    with pytest.raises(manyways.InputError, match=message) as refused:
        manyways.compile(tickets(20), prompt=name, **QUIET)
    assert "sk-1" not in str(refused.value)
    assert not server.requests


def test_a_missing_file_is_not_taken_for_the_prompt_and_the_file_is_never_overwritten(served, cli):
    served(Desk())
    with pytest.raises(manyways.InputError, match=r"old prompt\.txt"):
        manyways.compile(tickets(20), prompt="old prompt.txt", **QUIET)
    Path("p.json").write_text(text := json.dumps([{"role": "system", "content": MINE}]))
    cli(f"compile {write_rows('t.jsonl', tickets(20))} --prompt p.json --out p.json {FLAGS}", code=2)
    assert Path("p.json").read_text() == text


def test_the_baseline_is_not_charged_for_restating(served):
    served(Desk(form="Hardly account, and I lean to {} on balance, or billing."))
    program = manyways.compile(tickets(20), prompt=MINE, method="cot", **QUIET)
    assert any("restate" in note for note in program.spec.notes)
    assert program.evidence.methods[1].calls == 1


def test_the_prompt_is_also_tried_with_the_nearest_demos_and_a_refit_takes_its_new_text(served):
    server, options = served(Desk()), QUIET | {"settings": SMALL | {"learn": None}}
    first = manyways.compile(tickets(40), prompt=f"{MINE} Old.", **options)
    shown = [turns(body) for body in mine(server) if len(body["messages"]) > 2]
    assert shown
    assert all(each[-1][1] not in each[1][1].splitlines() for each in shown)

    assert manyways.compile(tickets(60), start_from=first, **options).evidence.own == ("your prompt",)
    refitted = manyways.compile(tickets(60), start_from=first, prompt=f"{MINE} New.", **options)
    assert ("Old." in refitted.spec.to_json(), refitted.spec.to_json().count("New.")) == (False, 2)


def test_a_small_budget_pays_for_the_users_prompt_before_other_baselines(served):
    served(Desk())
    with pytest.raises(manyways.CapReached) as stop:
        manyways.compile(tickets(200), prompt=MINE, max_calls=260, **QUIET)
    assert stop.value.program.evidence.own == ("your prompt",)


def test_a_prompt_that_was_never_raced_is_not_said_to_be_unbeaten(served):
    served(Desk())
    with pytest.raises(manyways.CapReached) as stop:
        manyways.compile(tickets(40), prompt=MINE, max_calls=12, **QUIET)
    assert headline(stop.value.program.spec).words == "The program is your prompt"


class Route(dspy.Signature):
    """Route the ticket."""

    text: str = dspy.InputField(desc="as typed")
    label: Literal[tuple(TOPICS)] = dspy.OutputField()


class Tagged(Desk):
    """Is right under DSPy's own adapter alone."""

    def __call__(self, body):
        if "<label>" not in system_of(body):
            return super().__call__(body)
        number = int(re.findall(r"case (\d+)", body["messages"][-1]["content"])[-1])
        return (
            "<plan>Read it.</plan>\n" * ("<plan>" in system_of(body))
            + f"<label>{tickets(1, number)[0]['label']}</label>"
        )


def own_lm(server):
    return dspy.LM("openai/scripted", api_base=server.url, api_key="k", model_type="chat", cache=False)


@pytest.mark.parametrize("kind", [dspy.Predict, dspy.ChainOfThought])
def test_a_predictor_is_sent_as_dspy_sends_it_and_its_file_needs_no_code(served, kind):
    server, student = served(Tagged(least=0.4, most=0.5)), kind(Route, temperature=0.4)
    student.predictors()[0].demos = [dspy.Example(text="Lost box", label="shipping")]
    [new] = tickets(1, 900)
    with dspy.context(lm=own_lm(server)):
        student(text=new["text"])
    [before] = server.requests

    program = manyways.Optimizer(out="p.json", **QUIET).compile(student, trainset=tickets(60))
    assert "the program, which is your module, got 100% right" in program.evidence.verdict
    assert manyways.load("p.json")(text=new["text"]).label == new["label"]
    assert (turns(server.requests[-1]), server.requests[-1]["temperature"]) == (turns(before), 0.4)


def test_a_module_is_the_first_baseline_with_the_objects_that_its_forward_passes(served):
    class Notes(dspy.Module):
        def __init__(self):
            self.route = dspy.Predict(Route.prepend("notes", dspy.InputField()))

        def forward(self, text):
            return self.route(notes=["first", "second"], text=text)

    server, [new] = served(Tagged(least=0.4, most=0.5)), tickets(1, 900)
    with dspy.context(lm=own_lm(server)):
        Notes()(text=new["text"])
    [before] = server.requests

    compiled = manyways.Optimizer(**QUIET).compile(Notes(), trainset=tickets(60))
    assert (compiled.evidence.own, compiled.evidence.methods[1].accuracy.value) == (("your module",), 1)
    compiled.save("m.json")
    (fresh := Notes()).load("m.json")
    assert fresh(text=new["text"]).label == new["label"]
    assert turns(server.requests[-1]) == turns(before)


def test_a_predictor_that_no_file_can_hold_is_a_baseline_and_the_file_still_loads(served):
    @dataclass
    class Ticket:
        body: str

    served(Tagged())
    rows = [dspy.Example(text=Ticket(body=row["text"]), label=row["label"]) for row in tickets(20)]
    student = dspy.Predict(Route.with_updated_fields("text", type_=Ticket))
    program = manyways.Optimizer(out="p.json", **QUIET).compile(student, trainset=rows)
    assert (program.evidence.own, program.evidence.methods[1].accuracy.value) == (("your module",), 1)
    assert "your module" not in [way.name for way in manyways.load("p.json").spec.ways]


class Urgency(enum.StrEnum):
    """How soon."""

    LOW = "low"
    HIGH = "high"


class Routing(pydantic.BaseModel):
    """Where it goes."""

    queue: str = pydantic.Field(description="Its name", min_length=2)
    urgency: Urgency
    days: int | None = pydantic.Field(None, ge=0)


def test_a_predictor_with_classes_is_raced_and_sends_the_same_without_them(served):
    def script(body):
        number = int(re.findall(r"case (\d+)", body["messages"][-1]["content"] + " case 0")[0])
        fields = f"<queue>{tickets(1, number)[0]['label']}</queue><urgency>low</urgency><days>2</days>"
        wrong = json.dumps({"routing": {"queue": "none", "urgency": "high", "days": 0}})
        return f"<routing>{fields}</routing>" if "<routing>" in system_of(body) else wrong

    server, [new] = served(script), tickets(1, 900)
    signature = dspy.Signature("text -> routing: Routing", custom_types={"Routing": Routing})
    with dspy.context(lm=own_lm(server)):
        dspy.Predict(signature)(text=new["text"])
    [before] = server.requests

    rows = [
        {"text": row["text"], "routing": Routing(queue=row["label"], urgency="low", days=2)}
        for row in tickets(12)
    ]
    manyways.Optimizer(out="p.json", **QUIET).compile(dspy.Predict(signature), trainset=rows)
    assert manyways.load("p.json")(text=new["text"]).routing["queue"] == new["label"]
    assert turns(server.requests[-1]) == turns(before)


def test_a_predictor_is_measured_with_the_labels_that_its_file_holds(served):
    server = served(Tagged())
    first = manyways.Optimizer(**QUIET).compile(dspy.Predict(Route), trainset=tickets(12))
    wider = Route.with_updated_fields("label", type_=Literal[(*TOPICS, "legal")])
    server.requests.clear()
    manyways.compile(tickets(16), signature=wider, start_from=first, **QUIET)
    own = [system_of(body) for body in server.requests if "<label>" in system_of(body)]
    assert own
    assert not any("legal" in text for text in own)


class Shouting(dspy.ChatAdapter):
    pass


def test_a_predictor_is_shipped_under_the_adapter_that_it_was_measured_under(served):
    def script(body):
        number = int(re.findall(r"case (\d+)", body["messages"][-1]["content"] + " case 0")[0])
        return (
            f"[[ ## label ## ]]\n{tickets(1, number)[0]['label']}" if "[[" in system_of(body) else "hardware"
        )

    server, [new] = served(script), tickets(1, 900)
    with dspy.context(lm=own_lm(server), adapter=dspy.ChatAdapter()):
        dspy.Predict(Route)(text=new["text"])
        manyways.Optimizer(out="p.json", **QUIET).compile(dspy.Predict(Route), trainset=tickets(12))
    assert manyways.load("p.json")(text=new["text"]).label == new["label"]
    assert turns(server.requests[-1]) == turns(server.requests[0])
    with dspy.context(adapter=Shouting()):
        program = manyways.Optimizer(**QUIET).compile(dspy.Predict(Route), trainset=tickets(12))
    assert "your module" not in [way.name for way in program.spec.ways]
    assert program.evidence.methods[1].accuracy.value == 1


def test_a_module_in_ways_is_a_baseline_too(served):
    class Billing(dspy.Module):
        def forward(self, question):
            return "billing"

    served(Desk(least=0, most=0))
    program = manyways.compile(tickets(80), ways={"today": Billing()}, **QUIET)
    assert 'points above your way "today"' in program.evidence.verdict
    assert headline(program.spec).words == 'Beat your way "today", which makes no call'


@pytest.mark.parametrize("holder", ["prompt", "module"])
def test_a_row_that_the_users_way_shows_as_an_example_never_scores_it(served, holder):
    served(Tagged())
    rows, module = tickets(30), dspy.Predict("question -> answer")
    module.demos = [dspy.Example(question=rows[0]["text"], answer=rows[0]["label"])]
    prompt = f'{MINE} "{rows[0]["text"].upper()}" goes to {rows[0]["label"]}.'
    own = {"prompt": prompt} if holder == "prompt" else {"ways": {"mine": module}}
    assert manyways.compile(rows[6:], test=rows[:6], **own, **QUIET).evidence.questions == 5
