import json
import re
from pathlib import Path

import pytest

from manyways.programs.baselines.methods import METHODS
from support.methods import OVERFLOW, asking, system_of
from support.server import Scripted
from support.world import World, kind_of, write_sums

pytestmark = pytest.mark.usefixtures("tracked")

PLANNING = "write a short plan"
SMALL = "--set trials=3 --set formats=2 --set max_depth=1 --set learn=false"


def by_label(result):
    return {entry["label"]: entry for entry in result.json["entries"]}


def teaching(server):
    return [body for body in server.requests if kind_of(body) == "modules"]


def compare(cli, rest, questions=10, **more):
    return cli(f"compare {write_sums('q.jsonl', questions)} --no-track {rest}", **more)


@pytest.fixture
def program(cli, served):
    server = served(World(usual=1.0))
    cli(f"compile {write_sums('d.jsonl', 4, 100)} --model mock --method direct --task 'Add up.'")
    server.requests.clear()
    return server


def test_methods_are_paired_against_cot_which_is_added(cli, served):
    server = served(World({PLANNING: 1.0, "Do not explain": 0.0}, usual=0.5, usage=(50, 100)))
    result = compare(cli, "--methods plan-and-solve,direct,direct --model mock --json", 40)
    cot, planning, direct = result.json["entries"]
    assert [entry["label"] for entry in (cot, planning, direct)] == ["cot", "plan-and-solve", "direct"]
    right = round(40 * cot["accuracy"])
    assert cot["gain"] is None
    assert (planning["gain"]["wins"], planning["gain"]["losses"]) == (40 - right, 0)
    assert (direct["gain"]["against"], direct["gain"]["losses"]) == ("cot", right)
    assert planning["gain"]["p_value"] == pytest.approx(2 * 0.5 ** (40 - right))
    assert re.search(
        r"plan-and-solve came first and got 100% .* points above cot \(.*p = ", result.json["verdict"]
    )
    assert (planning["tokens_per_question"], result.json["spent"]["calls"]) == (150, len(server.requests))


def test_the_table_and_a_free_rerun(cli, served):
    served(World(usual=1.0, usage=(50, 100)))
    first, second = (compare(cli, "--methods adaptive-consistency --model mock").out for _ in range(2))
    assert re.search(r"adaptive-consistency +100.0% +72% to 100% +600 +4.0 +100.0% +\+0.0 +1.000", first)
    assert "cot came first" in first
    assert "prove little" in " ".join(first.split())
    assert ("New spending: 50 calls" in first, "New spending: 0 calls" in second) == (True, True)


def test_entries_do_not_wait_for_one_another(cli, served):
    server = served(World(delay=0.3))
    compare(cli, "--methods direct,plan-and-solve --model mock", 1)
    assert server.peak == 3


def test_one_program_on_several_models_is_paired_against_the_first(cli, program, served):
    other = served(World(usual=0.0), alias="weak")
    result = compare(cli, "--methods program.json --models mock,weak --json")
    first, second = result.json["entries"]
    assert (first["label"], second["label"]) == ("program.json on mock", "program.json on weak")
    assert (second["gain"]["against"], second["gain"]["value"]) == (first["label"], -1.0)
    assert (len(program.requests), len(other.requests)) == (10, 10)
    assert "fitted for mock and is running on weak" in result.err


def test_on_several_models_each_method_is_paired_against_its_own_models_cot(cli, served):
    served(), served(alias="other")
    entries = by_label(compare(cli, "--methods direct,cot --models mock,other --json"))
    assert {label: entry["gain"] and entry["gain"]["against"] for label, entry in entries.items()} == {
        "direct on mock": "cot on mock",
        "cot on mock": None,
        "direct on other": "cot on other",
        "cot on other": "cot on mock",
    }


def test_cot_takes_the_programs_model_and_task(cli, program):
    entries = by_label(compare(cli, "--methods program.json --json"))
    assert {label: entry["model"] for label, entry in entries.items()} == {
        "cot": "mock",
        "program.json": "mock",
    }
    assert len(asking(program, "Add up.")) == 20


def test_auto_sets_a_dev_set_aside_for_all(cli, served):
    server = served()
    result = compare(cli, f"--methods auto,plan-and-solve --model mock {SMALL} --json", 20)
    assert "10 questions are set aside" in result.err
    assert [entry["questions"] for entry in result.json["entries"]] == [10, 10, 10]
    taught, scored = (
        set(re.findall(r"\d+ plus \d+", json.dumps(bodies)))
        for bodies in (teaching(server), asking(server, PLANNING))
    )
    assert (bool(taught), len(scored), taught & scored) == (True, 10, set())


def test_per_task_steps_look_at_the_dev_set_or_else_at_the_questions(cli, served):
    server = served()
    for dev, first in ((f"--dev {write_sums('d.jsonl', 4, 500)}", 1500), ("", 1000)):
        server.requests.clear()
        compare(cli, f"--methods auto-evolve --model mock {dev}")
        assert f"What is {first} plus" in json.dumps(teaching(server))


@pytest.mark.parametrize(("tokens", "added"), [(120, [12]), (50, []), (900, [40])])
def test_self_consistency_at_equal_tokens(cli, served, tokens, added):
    served(lambda body: Scripted("Answer: 1", usage=(tokens - 5 if PLANNING in system_of(body) else 5, 5)))
    result = compare(cli, "--methods plan-and-solve --equal-tokens --model mock --json", 2)
    calls = {label: entry["calls_per_question"] for label, entry in by_label(result).items()}
    matched = {f"self-consistency x{samples}": samples for samples in added}
    assert calls == {"cot": 1, "plan-and-solve": 1, "self-consistency": 5, **matched}
    assert ("at most 40" in result.err) == (added == [40])


def test_a_dry_run_calls_nothing_and_counts_the_calls(cli, served):
    servers = served(), served(alias="other")
    line = f"--methods auto,auto-evolve,self-consistency --models mock,other {SMALL} --json"
    expected = compare(cli, f"{line} --dry-run").json["forecast"]
    assert not any(server.requests for server in servers)
    spent = compare(cli, line).json["spent"]
    assert expected["calls"]["expected"] == pytest.approx(spent["calls"], rel=0.6)


@pytest.mark.parametrize("method", ["self-consistency", "auto"])
def test_a_budget_stops_it_and_the_same_command_goes_on(cli, served, method):
    server = served()
    line = f"--methods {method} --model mock {SMALL} --json"
    compare(cli, f"{line} --max-calls 20", code=3)
    assert len(server.requests) == 20
    assert compare(cli, line).json["spent"]["calls"] == len(server.requests) - 20


def test_an_entry_whose_calls_all_fail_scores_0(cli, served):
    served(lambda body: OVERFLOW if PLANNING in system_of(body) else "Answer: 1000")
    failed = by_label(compare(cli, "--methods plan-and-solve --model mock --json"))["plan-and-solve"]
    assert (failed["failed"], failed["accuracy"], failed["coverage"]) == (10, 0, 0)
    assert "10 that it cannot answer" in compare(cli, "--methods plan-and-solve --model mock").out


def test_when_every_call_fails_there_is_no_comparison(cli, served):
    served(lambda body: OVERFLOW)
    assert "context" in compare(cli, "--methods clsp --model mock", 2, code=1).err


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("--methods direct,flextaf --model mock", "about a table"),
        ("--methods direct,flextaf --model mock --dry-run", "about a table"),
        ("--methods direct,nonesuch --model mock", "nonesuch"),
        ("--methods , --model mock", "one name or more"),
        ("--methods cot --models mock,nonesuch", "nonesuch"),
        ("--methods cot --model mock --models mock", "not both"),
        ("--methods cot --model mock --set sample=3", "Did you mean samples"),
        ("--methods auto --model mock --set format_set_size=9 --set formats=2", "format_set_size"),
        ("--methods cot --model mock --dev absent.csv", "absent.csv"),
    ],
)
def test_bad_input_costs_no_call(cli, served, rest, message):
    server = served()
    assert message in compare(cli, rest, code=2).err
    assert not server.requests


def test_a_table_in_the_data_reaches_flextaf(cli, served):
    served(lambda body: "```python\nprint(len(table))\n```\n```sql\nSELECT COUNT(*) FROM t\n```")
    row = {"context": {"header": ["A"], "rows": [["x"], ["y"]]}, "question": "How many rows?", "answer": "2"}
    Path("t.jsonl").write_text(json.dumps(row))
    assert by_label(cli("compare t.jsonl --methods flextaf --model mock --json"))["flextaf"]["accuracy"] == 1


def test_the_help_names_every_method(cli):
    assert set(METHODS) <= set(re.findall(r"[\w-]+", cli("compare --help").out))


def test_auto_and_auto_evolve_pay_once_for_their_plans(cli, served):
    server = served()
    compare(cli, f"--methods auto,auto-evolve --model mock {SMALL} --dev {write_sums('d.jsonl', 6, 50)}", 2)
    assert [kind_of(body) for body in server.requests].count("modules") == 1


@pytest.mark.parametrize(("other", "samples"), [("direct", 5), ("clsp", 14)])
def test_equal_tokens_are_expected_to_add_only_the_samples_that_a_other_calls_for(
    cli, served, other, samples
):
    served()

    def calls(flag):
        line = f"--model mock --methods self-consistency,{other} --dry-run --json {flag}"
        return compare(cli, line).json["forecast"]["calls"]["expected"]

    assert calls("--equal-tokens") - calls("") == pytest.approx(10 * (samples - 5), rel=0.5)


def test_no_track_logs_nothing(cli, served):
    served()
    assert compare(cli, "--methods direct --model mock --json", 2).json["mlflow_run_id"] is None


def test_priced_models_are_compared_by_cost(cli, served):
    served(World(usual=0.0, usage=(50, 100)), input_cost_per_token=1e-6, output_cost_per_token=1e-6)
    served(World(usual=1.0, usage=(50, 100)), "large", input_cost_per_token=1e-5, output_cost_per_token=1e-5)
    result = compare(cli, "--methods cot --models mock,large --json")
    assert [entry["cost_per_question"] for entry in result.json["entries"]] == pytest.approx([15e-5, 15e-4])
    assert "at 10.0 times the cost" in result.json["verdict"]
    assert "$0.00150" in compare(cli, "--methods cot --models mock,large").out
    assert "Cost per question" in Path("comparison.html").read_text()


def test_a_comparison_that_mostly_failed_keeps_its_results_and_fails(cli, served):
    served(lambda body: "Answer: 1000" if "is 1000 " in json.dumps(body) else OVERFLOW)
    result = compare(cli, "--methods direct --model mock --json", 3, code=1)
    assert [entry["failed"] for entry in result.json["entries"]] == [2, 2]
    assert "2 of 3 questions failed" in result.err
