"""Comparisons and studies call no vote of under three samples Self-Consistency."""

import json
from pathlib import Path

from support.server import Scripted
from support.world import write_sums


def test_tokens_that_buy_two_samples_add_no_vote(cli, served):
    served(lambda body: Scripted("Answer: 1", usage=(15 if "short plan" in json.dumps(body) else 5, 5)))
    line = f"compare {write_sums('q.jsonl', 2)} --methods plan-and-solve --equal-tokens --model mock"
    result = cli(f"{line} --no-track --json")
    calls = {each["label"]: each["calls_per_question"] for each in result.json["entries"]}
    assert calls == {"cot": 1, "plan-and-solve": 1, "self-consistency": 5}
    assert "its baseline at that price is cot" in result.err


def test_a_stored_study_opens_with_its_two_samples_under_another_name(cli):
    calls = {
        "a": {"cot": 1, "auto": 2, "self-consistency": 5, "self-consistency x2": 2},
        "b": {"cot": 1, "auto": 6, "self-consistency": 5, "self-consistency x6": 6},
    }
    rows = [f"{data},1,{name},1,{n},{100 * n},1" for data in calls for name, n in calls[data].items()]
    Path("outcomes.csv").write_text("\n".join(["data,id,method,correct,calls,tokens,oracle", *rows]))
    pooled, first, _ = (
        each["tables"][0]["rows"] for each in cli("study outcomes.csv --json").json["sections"]
    )
    assert [row[0] for row in first] == ["cot", "auto", "self-consistency", "2 samples of cot"]
    assert (pooled[-1][0], pooled[-1][4]) == ("cot or self-consistency at equal tokens", (1 + 6) / 2)
