import json
import re
import zlib
from pathlib import Path

import pytest

from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.experiments.peers import PeerRun
from manyways.optimizers.settings import CompileSettings
from manyways.programs.lm.roles import Roles
from support.server import Scripted
from support.steps import user_of
from support.world import World, kind_of, sums, write_sums

LESSON = "Carry carefully."
SMALL = "--set trials=3 --set formats=2 --set max_depth=1 --set learn=false"


def is_optimizer(body):
    """Whether a request is neither a step of the papers nor a bare question."""
    return kind_of(body) == "answer" and not re.fullmatch(r"What is \d+ plus \d+\?", user_of(body))


def solving(server):
    """The requests that ask a bare question. With learning off, only MIPROv2 gives them worked demos."""
    return [body for body in server.requests if kind_of(body) == "answer" and not is_optimizer(body)]


class Reflecting(World):
    """Answers every prompt of the optimizers with a new instruction that holds the lesson."""

    def __call__(self, body):
        if not is_optimizer(body):
            return super().__call__(body)
        return Scripted(f"{LESSON} Rule {zlib.crc32(json.dumps(body).encode())}.", usage=self.usage)


@pytest.fixture
def compare(cli):
    files = f"{write_sums('test.jsonl', 20, 500)} --dev {write_sums('dev.jsonl', 20)}"
    return lambda rest, **more: cli(f"compare {files} --model mock --no-track {SMALL} {rest}", **more)


def entries(result):
    return {entry["label"]: entry for entry in result.json["entries"]}


def test_peers_learn_on_dev_within_the_spending_of_auto_and_rerun_for_free(compare, served):
    server = served(Reflecting({LESSON: 1.0}, usual=0.4, usage=(10, 10)))
    found = entries(compare("--methods miprov2,gepa --json"))
    assert list(found) == ["cot", "auto", "miprov2", "gepa"]
    assert found["cot"]["accuracy"] < 0.8
    budget = found["auto"]["set_up"]["calls"]
    for peer in ("miprov2", "gepa"):
        assert (found[peer]["accuracy"], found[peer]["calls_per_question"]) == (1, 1)
        assert 0 < found[peer]["set_up"]["calls"] <= budget + 20  # the last evaluation may finish

    tested = [row["question"] for row in sums(20, 500)]
    for body in server.requests:
        taught = [message["content"] for message in body["messages"][: None if is_optimizer(body) else -1]]
        assert not any(question in text for question in tested for text in taught)

    assert any(message["role"] == "assistant" for body in solving(server) for message in body["messages"])

    again = compare("--methods miprov2,gepa --json")
    assert (entries(again), again.json["spent"]["calls"]) == (found, 0)


def test_a_peer_that_never_improves_spends_the_budget_on_plain_prompts(compare, served):
    server = served(Reflecting(usual=0.4, usage=(10, 10)))
    found = entries(compare("--methods miprov2,gepa --json"))
    budget = found["auto"]["set_up"]["calls"]
    for peer in ("miprov2", "gepa"):
        assert budget <= found[peer]["set_up"]["calls"] <= budget + 20
    assert not any(tag in json.dumps(body) for body in server.requests for tag in ("[[ ##", "</"))


def test_a_study_gives_every_optimizer_one_cap_whatever_is_stored(cli, served):
    served(Reflecting(usual=0.4, usage=(10, 10)))
    data = {"source": write_sums("test.jsonl", 10, 500), "dev": write_sums("dev.jsonl", 20)}
    study, cap = {"version": 1, "methods": ["auto", "miprov2", "gepa"]}, {"max_set_up_tokens": 2000}
    for written in ({"data": [data], **cap}, {"data": [data | cap], "max_set_up_tokens": 1}):
        Path("s.yaml").write_text(json.dumps(study | written))
        out = cli("study s.yaml --model mock --out out --set trials=3 --concurrency 1").out
        for shown in (out, Path("out/results.md").read_text()):
            spent = [int(n.replace(",", "")) for n in re.findall(r"([\d,]+) tokens in", shown)]
            assert len(spent) == 3
            assert all(2000 <= tokens <= 2400 for tokens in spent)
        assert "| auto | 10 |" in Path("out/results.md").read_text()
        assert re.search(r"auto asks .* stage", Path("out/results.md").read_text())


def test_a_studys_estimate_counts_the_cap_and_not_the_whole_search(cli, served):
    served()
    data = {"source": write_sums("test.jsonl", 2, 500), "dev": write_sums("dev.jsonl", 40)}

    def expected(**cap):
        Path("s.yaml").write_text(
            json.dumps({"version": 1, "data": [data | cap], "methods": ["auto", "gepa"]})
        )
        return cli("study s.yaml --model mock --dry-run --json").json["forecast"]["tokens"]["expected"]

    assert expected(max_set_up_tokens=30_000) - expected(max_set_up_tokens=20_000) == pytest.approx(
        20_000, abs=2
    )
    assert expected(max_set_up_tokens=10**9) == expected()


@pytest.mark.parametrize("peer", ["miprov2", "gepa"])
def test_a_budget_inside_a_peer_stops_the_command_instead_of_scoring_zero(compare, served, peer):
    server = served(Reflecting(usual=0.4))
    compare("--methods auto")
    server.requests.clear()
    result = compare(f"--methods {peer} --max-calls 3", code=3)
    assert len(server.requests) == 3
    assert peer not in result.out


def test_eval_sends_a_peer_to_compare_before_any_call(cli, served):
    server = served(World())
    assert "manyways compare" in cli(f"eval gepa {write_sums('q.jsonl', 4)} --model mock", code=2).err
    assert server.requests == []


class SilentTeacher(World):
    def __call__(self, body):
        return Scripted("", usage=self.usage) if is_optimizer(body) else super().__call__(body)


def test_gepa_gives_up_on_a_teacher_that_writes_nothing_and_says_so(compare, served):
    server = served(SilentTeacher(usual=0.4))
    result = compare("--methods gepa --json")
    assert entries(result)["gepa"]["accuracy"] == entries(result)["cot"]["accuracy"]
    assert "gepa kept plain chain of thought, because its teacher" in result.err
    assert len({json.dumps(body["messages"]) for body in server.requests if is_optimizer(body)}) <= 5


def test_an_input_may_have_a_name_that_dspy_examples_take_as_an_argument():
    task = Task("Raise it.", "number", ("base", "exponent"))
    dev = [Example("1", Question({"base": "2", "exponent": "3"}), "8")]
    run = PeerRun(task, Roles(engine=None, solver="mock"), CompileSettings(), dev, Usage())
    assert run.question(run.trainset[0].inputs()) is dev[0].question


class NeedsTheLesson(Reflecting):
    """Without the lesson, all prompts get the same half of the sums wrong, so no vote can help."""

    def answer(self, system, user):
        first, second = map(int, re.search(r"(\d+) plus (\d+)", user).groups())
        return f"I add.\nAnswer: {first + second + (0 if LESSON in system else first % 2)}"


def test_auto_is_paired_with_each_peer_and_the_report_shows_what_they_chose(compare, served):
    served(NeedsTheLesson())
    found = entries(compare("--methods gepa --json"))
    paired = found["gepa"]["gain_of_auto"]
    assert paired["value"] == pytest.approx(found["auto"]["accuracy"] - 1)
    assert (paired["wins"], paired["losses"], found["auto"]["gain_of_auto"]) == (0, 10, None)
    for shown in (compare("--methods gepa").out, page := Path("comparison.html").read_text()):
        assert re.search(rf"Gain of auto.*gepa.*{100 * paired['value']:.1f}", shown, re.DOTALL)
        assert re.search(r"Set-up, paid once: auto .*gepa", shown)
    assert LESSON in page


def test_miprov2_keeps_the_task_when_its_teacher_writes_nothing_and_says_so(compare, served):
    server = served(SilentTeacher(usual=0.4))
    result = compare("--methods miprov2 --task 'Total them.'")
    assert all("Total them." in body["messages"][0]["content"] for body in solving(server))
    for shown in (result.err, Path("comparison.html").read_text()):
        assert "teacher wrote nothing" in shown


def test_a_partly_right_record_is_no_demo_for_miprov2(cli, served):
    class HalfRight(Reflecting):
        def answer(self, system, user):
            return 'Half known.\nAnswer: {"sign": "plus", "total": -1}'

    server = served(HalfRight())
    rows = [{"question": row["question"], "sign": "plus", "total": int(row["answer"])} for row in sums(24)]
    Path("records.jsonl").write_text("\n".join(map(json.dumps, rows)))
    columns = "--answer-column sign --answer-column total"
    result = cli(f"compare records.jsonl {columns} --methods miprov2 --model mock --no-track {SMALL} --json")
    assert entries(result)["cot"]["accuracy"] == 0.5
    assert not any("Half known" in json.dumps(body) for body in solving(server))


@pytest.mark.parametrize(("usage", "summarized"), [((10, 10), False), ((5_000, 10), True)])
def test_miprov2_summarizes_the_data_only_when_its_budget_is_large(compare, served, usage, summarized):
    server = served(Reflecting(usual=0.4, usage=usage))
    compare("--methods miprov2")
    assert any("observations" in json.dumps(body) for body in server.requests) == summarized


def test_miprov2_shows_labels_as_past_turns(cli, served):
    class AlwaysWrong(Reflecting):
        """So no demo is bootstrapped. Its labels are real, since unreadable replies would stop the run."""

        def answer(self, system, user):
            return "Answer: even" if int(re.search(r"(\d+) plus", user)[1]) % 2 else "Answer: odd"

    server = served(AlwaysWrong())
    rows = [row | {"answer": ("even", "odd")[n % 2]} for n, row in enumerate(sums(60))]
    Path("labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli(f"compare labels.jsonl --answer-type label --methods miprov2 --model mock --no-track {SMALL}")
    shown = [message for body in solving(server) for message in body["messages"][:-1]]
    assert {each["content"] for each in shown if each["role"] == "assistant"} >= {
        "Answer: even",
        "Answer: odd",
    }
    assert not any("What is" in each["content"] for each in shown if each["role"] == "system")
