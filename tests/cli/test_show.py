"""show and export."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.api.prompts import own_prompt
from manyways.core.task import Task, TaskColumns
from manyways.programs.file import ProgramSpec, read_spec, write_spec
from manyways.programs.judge import JudgeSpec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.judged import Judged
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.base import Way
from manyways.programs.ways.classifier import Classifier
from manyways.programs.ways.clsp import CLSP
from manyways.programs.ways.flextaf import FlexTaF
from manyways.programs.ways.module import as_way
from manyways.programs.ways.own_predictor import own_predictor
from manyways.programs.ways.prompt import chain_of_thought, direct, nearest_demos, planned, with_nearest_demos
from manyways.programs.ways.tree_of_thought import TreeOfThought
from support.methods import always_right
from support.program_files import SUMS
from support.tickets import ROUTING, tickets

RELEASED = Path(__file__).parents[1] / "released"
OLD = [*RELEASED.glob("v2/programs/*.json"), *RELEASED.glob("v1/hosted/*.json"), RELEASED / "v1/program.json"]


def write(task, *ways, policy=Vote, **fields):
    policy = policy(ways=tuple(way.name for way in ways))
    spec = ProgramSpec(method="auto", task=task, ways=ways, policy=policy, **{"model": "mock"} | fields)
    write_spec(spec, Path("program.json"))


def shown_requests(output):
    """The messages of each request that `show` printed."""
    blocks = re.findall(r"(?ms)^--- (?:system|user) ---\n.*?(?=^--- sent)", output)
    return [re.findall(r"(?ms)^--- (\w+) ---\n(.*?)\n(?=^--- \w+ ---$|\Z)", block) for block in blocks]


def sent_requests(server):
    return [[(each["role"], each["content"]) for each in body["messages"]] for body in server.requests]


def test_the_prompts_are_those_that_a_server_receives(cli, served):
    plan = planned(ROUTING, {"Read": {"Find\tthe team": ""}}, name="plan 0", depth=0)
    demo = {"question": "Hello " * 40, "worked_answer": "Answer: login"}
    ways = replace(chain_of_thought(ROUTING), demos=(demo,)), direct(ROUTING, constrained=True), plan
    learning = nearest_demos(ROUTING), with_nearest_demos(ROUTING, plan)
    write(ROUTING, *ways, *learning, training_set=TrainingSet.of(tickets(2)))
    output = cli("show program.json").out  # there is no config yet
    server = served(lambda body: "Answer: billing")
    cli("ask program.json {question}")
    assert sorted(sent_requests(server)) == sorted(shown_requests(output)[:5])


def test_the_users_own_prompt_and_predictor_are_shown_as_they_are_sent(cli, served):
    columns = TaskColumns({"context": ("subject", "plan"), "question": ("question",)})
    task = replace(ROUTING, input_fields=("context", "question"), columns=columns)
    Path("prompt.txt").write_text("Route {subject} for a {plan} user: {question}")
    predictor = dspy.Predict("context, question -> answer", temperature=0.3)
    write(task, own_prompt(Path("prompt.txt"), task), own_predictor(predictor))
    output, server = cli("show program.json").out, served(lambda body: "[[ ## answer ## ]]\nbilling")
    cli("ask program.json {question} --context", "subject: {subject}\n\nplan: {plan}")
    assert all(shown in sent_requests(server) for shown in shown_requests(output)[:2])
    assert "Route {subject} for a {plan} user: {question}" in output
    assert "temperature 0.3" in output


def test_a_shortlist_is_shown_as_it_is_sent(cli, served):
    task = Task("Find the part.", "label", labels=(*ROUTING.labels, *(f"part{n}x" for n in range(300))))
    write(task, nearest_demos(task), training_set=TrainingSet.of(tickets(2)))
    output, server = cli("show program.json").out, served(lambda body: '{"answer": "billing"}')
    cli("ask program.json {question}")
    assert sent_requests(server) == shown_requests(output)[:1]
    assert "a shortlist of" in output


@pytest.mark.parametrize("prompts", ["paper", "compact"])
def test_the_judges_prompt_and_the_restating_one_are_shown_as_they_are_sent(cli, served, prompts):
    ways, judge = (direct(SUMS), chain_of_thought(SUMS)), JudgeSpec(prompts=prompts)
    write(SUMS, *ways, policy=lambda ways: Judged(ways=ways, rule="top-score"), judge=judge)
    output, replies = (
        cli("show program.json").out,
        iter(["Answer: 1", "It is 2, or 3 or so", '{"answer": 2}']),
    )
    server = served(lambda body: next(replies, "Rating: 5"))
    cli("ask program.json {question} --concurrency 1")
    sent = re.sub("Answer: 1|It is 2, or 3 or so", "{reply}", json.dumps(sent_requests(server)))
    assert set(map(json.dumps, json.loads(sent))) == set(map(json.dumps, shown_requests(output)))
    assert len(shown_requests(output)) == 4


@pytest.mark.parametrize(
    "way",
    [
        TreeOfThought(name="a"),
        CLSP(name="a", natural_language="German"),
        FlexTaF(name="a", table_format="Markdown"),
    ],
    ids=lambda way: way.kind,
)
def test_every_call_of_a_baseline_fits_a_prompt_that_is_shown(cli, served, way):
    write(SUMS, way)
    output, server = cli("show program.json").out, served(always_right)
    cli("ask program.json", "What is 1 plus 2?\n| a |\n|---|\n| 1 |")
    shown = [re.sub(r"\\\{\w+\\\}", ".+", re.escape(str(each))) for each in shown_requests(output)[:-1]]
    fitting = [[bool(re.fullmatch(each, str(sent))) for each in shown] for sent in sent_requests(server)]
    assert all(map(any, fitting))
    assert all(map(any, zip(*fitting, strict=True)))


def test_it_needs_neither_an_embedder_nor_the_users_code(cli):
    unknown = Way.from_json({"name": "rules", "kind": "NotImported", "words": ["a"]})
    rows = TrainingSet.of(tickets(30)).model_copy(update={"embedder": "hosted-alias"})
    ways = Classifier(), unknown, as_way("mine", dspy.Predict("question -> answer")), nearest_demos(ROUTING)
    write(ROUTING, *ways, training_set=rows)
    output = cli("show program.json").out
    assert output.count("is not in this file") == 2
    assert all(text in output for text in ('1. "classifier"', "30 rows", '4. "nearest-demos"', "Route the"))


def test_text_cannot_drive_the_terminal(cli):
    text = "[bold]x[/bold] :smile: \x1b[2J"
    task = Task(text, "label", labels=(text, "b"))
    write(task, replace(direct(task), name=text, category=text), model=text, notes=(text,))
    output = cli("show program.json").out
    assert "\x1b" not in output
    assert output.count(r"[bold]x[/bold] :smile: \x1b[2J") >= 6


def test_every_released_program_is_shown_with_its_instructions(cli):
    for path in (each for each in OLD if each.name != "answers.json"):
        output = cli("show", path).out
        assert all(way.answer_format in output for way in read_spec(path).ways_in_use), path


def test_a_saved_module_is_shown_by_predictor(cli):
    output = cli("show", RELEASED / "v2/modules/bills.json").out
    assert all(
        text in output for text in ("The predictor respond.predict", "The program asks", "--- system ---")
    )


@pytest.fixture
def front():
    """A tested program with four points, and a threshold for a target precision."""
    return read_spec(Path(shutil.copy(RELEASED / "v2/programs/target-precision.json", "program.json"))).front


def test_it_shows_the_order_the_threshold_and_the_evidence(cli, front):
    spec, output = read_spec(Path("program.json")), cli("show program.json").out
    assert tuple(re.findall(r'(?m)^\d+\. "(.+?)"', output)) == spec.policy.ways
    assert f"abstains when its confidence is below {spec.min_confidence:.3f}" in output
    assert spec.evidence.verdict in output
    other = cli("show program.json --point 0").out
    assert "0 (chosen)" in other
    assert "test question" not in other
    assert "manyways eval program.json DATA --point 0" in other


def test_an_exported_point_is_the_program_that_load_gives(cli, front):
    before, tested = Path("program.json").read_bytes(), read_spec(Path("program.json"))
    for number, point in enumerate(front):
        cli(f"export program.json --point {number} --out {number}.json")
        exported = manyways.load(f"{number}.json").spec
        assert exported.to_json() == manyways.load("program.json", point=number).spec.to_json()
        assert (exported.policy, exported.min_confidence) == (point.policy, point.min_confidence or 0)
        assert exported.evidence == (tested.evidence if point.policy == tested.policy else None)
    assert "manyways eval 0.json DATA" in cli("show 0.json").out
    assert Path("program.json").read_bytes() == before


def test_export_writes_over_nothing_but_an_earlier_export(cli, front):
    shutil.copy("program.json", "tested.json")
    shutil.copy(RELEASED / "v2/programs/cot.json", "other.json")
    shutil.copy(RELEASED / "v2/modules/bills.json", "module.json")
    Path("notes.txt").write_text("mine")
    Path("link.json").symlink_to("program.json")
    for name in ("program.json", "link.json", "tested.json", "other.json", "module.json", "notes.txt"):
        before = Path(name).read_bytes()
        assert "another path" in cli(f"export program.json --point 0 --out {name}", code=2).err
        assert Path(name).read_bytes() == before
    for number in (0, 1):
        cli(f"export program.json --point {number} --out live.json")
    assert read_spec(Path("live.json")).policy == front[1].policy
    before_a_refit = read_spec(Path("live.json")).model_copy(update={"front": front[:2], "evidence": None})
    Path("live.json").write_text(before_a_refit.to_json())
    cli("export program.json --point 0 --out live.json")


def test_export_needs_a_point_that_exists(cli, front):
    assert "--point N" in cli("export program.json --out new.json", code=2).err
    assert "from 0 to 3" in cli("export program.json --point 4 --out new.json", code=2).err
    assert not Path("new.json").exists()
