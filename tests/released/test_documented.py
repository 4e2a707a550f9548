"""Every command, flag, setting, method and Python name that the docs of 15e9cca show is still accepted.

What they do is tested elsewhere. What those docs do not show may change.
"""

import inspect
import json
from pathlib import Path

import dspy
import pytest

import manyways
from support.released import V2, read_json

FLAGS = read_json(Path(__file__).with_name("documented-flags.json"))
SUMS, DEV = V2 / "study" / "sums.jsonl", V2 / "study" / "dev.jsonl"
SETTINGS = [
    "prompts=paper formats=3 rewrite=false max_depth=1 chains=2 samples=3 temperature=0.7 top_p=0.8",
    "prompts=compact max_tokens=300 trials=5 threshold=0.9 token_price=1 max_tokens_per_question=900",
    "race=false judge=false learn=false check_share=0.3 baselines=false min_confidence=0.2 unit=money",
    "efforts=none,low,high models=seeded storage=sqlite:///study.db",
    "fixed_formats=Ledger,French format_set_size=2 one_step=true unit=calls metric=accuracy",
    "format_set_size=2..8 refine_depth=0,2,4 unit=tokens",
    "target_accuracy=0.8",
    "target_precision=0.9",
    "max_cost_per_question=0.5",
]
SELECTORS = ["sequential", "vote", "eq5-scores", "eq5-labels", "eq5-question", "weighted-vote", "top-score"]
METHODS = (
    "auto,format-adapter,auto-evolve,direct,cot,self-consistency,adaptive-consistency,self-discover,"
    "plan-and-solve,tree-of-thought,clsp,multipot,miprov2,gepa"
)
ANALYSES = (
    "ablations no-rewrite equation-5 gain-by-category gain-by-format-count selection-ratio repeated-sampling "
    "tokens distinct-answers seeds score-quality refine-depth teacher-on-student bbh-tasks bbh-categories "
    "calls-against-accuracy"
)
ENGINE = {"concurrency": 2, "seed": 1, "max_calls": 900, "max_total_tokens": 10**8, "max_cost": 50}


@pytest.fixture
def server(online):
    return online(lambda _: "Answer: 1000")


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_takes_its_flags(cli, command):
    """A command line is parsed before its help is shown, so an unknown flag is still refused."""
    cli(command, *FLAGS[command].split(), "--help")
    cli(f"{command} --no-such-flag --help", code=2)


@pytest.mark.parametrize("settings", [*SETTINGS, *(f"selector={name}" for name in SELECTORS)])
def test_a_setting_is_accepted(cli, server, settings):
    cli("compile --model thinker --dry-run", DEV, *(f"--set={pair}" for pair in settings.split()))
    assert not server.requests


def test_the_methods_are_accepted(cli, server):
    cli(f"compare --model plain --dry-run --methods {METHODS}", SUMS, "--dev", DEV)
    cli("eval flextaf --model plain --dry-run", V2 / "tables" / "harbors.jsonl")
    assert (
        "dtv" in cli("eval no-such-method --model plain --dry-run", SUMS, code=2).err
    )  # it needs bubblewrap


@pytest.mark.parametrize(("metric", "answer_type"), [("macro-f1", "label"), ("f1", "text")])
def test_a_metric_is_accepted(cli, server, metric, answer_type):
    examples = V2 / "fingerprinted" / "examples" / "unmet.jsonl"
    cli(f"compile --model plain --dry-run --metric {metric} --answer-type {answer_type}", examples)


def test_the_analyses_and_the_bundled_studies_are_accepted(cli, server):
    data = [{"source": str(SUMS), "dev": str(DEV)}]
    study = {"version": 1, "data": data, "methods": ["format-adapter"], "analyses": ANALYSES.split()}
    Path("study.yaml").write_text(json.dumps(study))
    cli("study study.yaml --model plain --teacher seeded --dry-run")
    known = cli("study no-such-study --model plain --dry-run", code=2).err
    assert all(name in known for name in ("format-adapter", "auto-evolve", "live-3b", "live-gsm8k"))


def test_the_errors_keep_their_exit_codes():
    errors = [manyways.ManywaysError, manyways.InputError, manyways.CapReached]
    assert [error.exit_code for error in errors] == [1, 2, 3]
    assert all(issubclass(error, manyways.ManywaysError) for error in errors)


def test_compile_load_and_evaluate_take_their_keywords(server):
    models = {"model": "plain", "judge": "seeded", "config": "models.yaml", "store": False, **ENGINE}
    program = manyways.compile(
        DEV,
        test=SUMS,
        task="Add the two numbers.",
        method="auto",
        formats=["Ledger"],
        trials=2,
        metric="accuracy",
        teacher="seeded",
        settings={"max_depth": 0, "samples": 0},
        answer_type="number",
        question_column="question",
        answer_column="answer",
        out="program.json",
        track=False,
        **models,
    )
    assert isinstance(program, dspy.Module)
    assert program.evidence
    assert program.front
    manyways.load("program.json", max_tokens_per_question=10**4, min_confidence=0.1, **models)
    loaded = manyways.load("program.json", signature="question -> answer", point=0)
    result = manyways.evaluate(loaded, DEV, by="answer", against="program.json", metric="accuracy")
    assert (result.score, len(result.table)) == (pytest.approx(1 / 12), 12)
    assert result.cost_per_question > 0
    assert result.gain is not None


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        ("compile", "start_from reference target_accuracy target_precision max_cost_per_question"),
        ("log_model", "name registered_model_name config model pip_requirements"),
    ],
)
def test_a_function_names_its_other_keywords(function, keywords):
    assert set(keywords.split()) <= set(inspect.signature(getattr(manyways, function)).parameters)


def test_the_optimizer_takes_its_keywords(server):
    class Adder(dspy.Module):
        def __init__(self):
            self.respond = dspy.Predict("question -> answer")

        def forward(self, question):
            return self.respond(question=question)

    def examples(path):
        rows = map(json.loads, path.read_text().splitlines())
        return [dspy.Example(row).with_inputs("question") for row in rows]

    def metric(example, prediction):
        return example.answer == prediction.answer

    settings = {"formats": 0, "chains": 0, "samples": 0, "trials": 2}
    optimizer = manyways.Optimizer(
        metric=metric, predictor="respond", model="plain", max_cost=50, settings=settings, track=False
    )
    server.script = lambda _: "<answer>1000</answer>"
    compiled = optimizer.compile(Adder(), trainset=examples(DEV), valset=examples(SUMS))
    assert isinstance(compiled, Adder)
    assert compiled(question="What is 1000 plus 0?").answer == "1000"


def test_the_papers_modules_take_their_arguments(server):
    evolve = manyways.AutoEvolve("Solve the word problem.", "plain", answer_type="number", max_depth=1)
    adapter = manyways.FormatAdapter("Solve the word problem.", "plain", answer_type="number", formats=3)
    assert evolve(question="What is 1000 plus 0?").answer == "1000"
    assert set(adapter(question="What is 1000 plus 0?").votes.values()) == {"1000"}
    adapter.compile(["What is 1 plus 2?", "What is 3 plus 4?"]).save("program.json")
    assert manyways.load("program.json")(question="What is 1000 plus 0?").confidence is None


def test_the_answer_functions_take_their_arguments():
    extract, same, vote = manyways.answers.extract, manyways.answers.same, manyways.answers.vote
    assert extract("It must be New York.", "choice", ["Paris", "New York"]) == "B"
    assert extract("Answer: Lima", "choice", question="Which?\n(A) Oslo\n(B) Lima") == "B"
    assert vote(["7", "$18.00", None, "18"], "number") == "18"
    assert same(r"\sqrt{12}", "2*sqrt(3)", "math")
