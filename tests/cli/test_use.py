"""ask, eval and run."""

import csv
import json
from pathlib import Path

import pytest

from support.methods import OVERFLOW
from support.server import Scripted
from support.world import World, kind_of, sums, write_sums

pytestmark = pytest.mark.usefixtures("tracked")


@pytest.fixture
def compiled(cli, served):
    server = served(World({"French": 0.8}))
    small = "--trials 12 --set formats=4 --set max_depth=1"
    cli(f"compile {write_sums('dev.jsonl', 40)} --model mock --no-track {small}")
    server.requests.clear()
    return server


def test_a_stored_reply_counts_at_its_true_cost_but_is_not_paid_again(cli, served):
    served(World(usual=1.0, usage=(50, 100)))
    first, second = (cli(f"eval cot {write_sums('q.jsonl', 10)} --model mock --json").json for _ in range(2))
    assert (first["accuracy"], first["questions"], first["failed"]) == (1.0, 10, 0)
    assert (first["tokens_per_question"], second["tokens_per_question"]) == (150, 150)
    assert (first["spent"]["tokens"], second["spent"]["tokens"]) == (1500, 0)


def test_a_question_that_cannot_be_answered_counts_against_the_score(cli, served):
    world, overflow = World(usual=1.0), Scripted("maximum context length exceeded", status=400)
    served(lambda body: overflow if "1003" in json.dumps(body) else world(body))
    result = cli(f"eval cot {write_sums('q.jsonl', 10)} --model mock --json").json
    assert (result["accuracy"], result["failed"]) == (0.9, 1)


def test_when_every_call_fails_there_is_no_accuracy(cli, served):
    served(lambda body: Scripted("maximum context length exceeded", status=400))
    assert "context" in cli(f"eval cot {write_sums('q.jsonl', 3)} --model mock --json", code=1).err


def test_the_program_names_its_model_and_never_falls_back_to_local(cli, compiled, monkeypatch):
    assert cli("ask program.json 'What is 1 plus 1?' --json").json["usage"]["calls"] == len(compiled.requests)
    monkeypatch.delenv("MANYWAYS_CONFIG")
    assert "'mock'" in cli("ask program.json 'What is 1 plus 1?'", code=2).err


def test_another_model_gets_a_notice(cli, compiled, served):
    served(alias="other")
    assert "fitted for mock" in cli("ask program.json 'What is 1 plus 1?' --model other").err
    assert not compiled.requests


def test_another_point_of_the_front_needs_no_compile(cli, compiled):
    front = json.loads(Path("program.json").read_text())["front"]
    assert len(front) > 1
    for flags in ("--point 0", f"--max-tokens-per-question {front[0]['tokens'] + 0.01}"):
        votes = cli(f"ask program.json 'What is 1 plus 1?' --json {flags}").json["votes"]
        assert list(votes) == front[0]["policy"]["ways"]
    assert "raise the limit" in cli("ask program.json Why? --max-tokens-per-question 1", code=2).err


def test_it_abstains_below_the_confidence_asked_for(cli, compiled):
    line = "ask program.json 'What is 1 plus 1?' --json --point 0"
    assert cli(line).json["answer"] is not None
    assert cli(f"{line} --min-confidence 0.999").json["answer"] is None


def test_run_keeps_the_columns_and_the_order(cli, compiled):
    rows = [{"ref": f"00{n}", "Question": row["question"]} for n, row in enumerate(sums(30, 200))]
    Path("new.csv").write_text("ref,Question\n" + "".join(f"{r['ref']},{r['Question']}\n" for r in rows))
    compiled.script = World(usual=1.0)
    assert cli("run program.json new.csv --out done.csv --json").json["answered"] == 30
    done = list(csv.DictReader(Path("done.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [{"ref": row["ref"], "Question": row["Question"]} for row in done] == rows
    assert [row["answer"] for row in done] == [row["answer"] for row in sums(30, 200)]


def test_run_writes_no_formula(cli, served):
    served(lambda body: 'Answer: =HYPERLINK("x")')
    cli(f"compile {write_sums('q.jsonl', 4)} --model mock --method cot --answer-type text")
    cli("run program.json q.jsonl --out done.csv")
    row = next(csv.DictReader(Path("done.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert "HYPERLINK" in row["predicted_answer"]
    assert not row["predicted_answer"].startswith("=")


def test_a_forecast_refuses_what_the_run_would(cli, served):
    served()
    assert "table" in cli("eval flextaf --model mock --dry-run", write_sums("plain.jsonl", 2), code=2).err


def test_a_run_in_which_every_call_fails_is_a_failure(cli, served):
    server = served()
    cli(f"compile {write_sums('d.jsonl', 4)} --model mock --method cot")
    server.script = lambda body: OVERFLOW
    result = cli(f"run program.json {write_sums('new.jsonl', 2, 50)} --out o.csv --json", code=1)
    assert result.json["failed"] == 2
    assert "Every question failed" in result.err


def test_a_method_takes_the_refine_depth_that_the_help_shows(cli, served):
    server = served()
    cli(f"eval auto-evolve {write_sums('q.jsonl', 1)} --model mock --set refine_depth=1")
    assert [kind_of(body) for body in server.requests].count("refine") == 1


def test_an_input_given_twice_is_refused(cli, served):
    served()
    cli(f"compile {write_sums('d.jsonl', 4)} --model mock --method cot")
    assert "twice" in cli("ask program.json first --input question=second", code=2).err
