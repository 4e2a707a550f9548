"""A compiled module as an MLflow model, and behind the endpoint."""

import asyncio
import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import dspy
import mlflow
import pytest

import manyways
from manyways.api.modules.serving import open_module
from manyways.cli.model_options import ModelFlags
from support.mlflow_store import new_store
from support.released import read_json
from support.server import Scripted
from support.world import sums

KEY = "sk-never-to-be-logged-anywhere"
COT = {"model": "mock", "method": "cot", "track": False, "progress": False}
ROWS = [{"order": f"order {n}", "total": n + 7} for n in range(6)]
FILES = {
    "shop/__init__.py": "",
    "shop/.env": f"OPENAI_API_KEY={KEY}",
    "shop/settings.py": f"api_key = '{KEY}'",
    "postage.txt": "7",
    "shop/data/tax.txt": "0",
    "shop/index.py": """
        from pathlib import Path
        import yaml

        def search(query, k):
            postage = yaml.safe_load((Path(__file__).parents[1] / "postage.txt").read_text())
            return [f"{query.split()[-1]} plus {postage}"] * k
    """,
    "shop/rag.py": """
        import dspy
        import manyways
        from .index import search

        class Rag(dspy.Module):
            def __init__(self, currency="EUR"):
                self.currency, self.rewrite = currency, dspy.Predict("order -> query")
                self.respond = dspy.ChainOfThought("passages: list[str] -> total: int")

            def forward(self, order, k: int = 1):
                passages = search(self.rewrite(order=order).query, k)
                return dspy.Prediction(total=self.respond(passages=passages).total, sources=passages)

        class AsyncRag(Rag):
            async def aforward(self, order):
                query = (await self.rewrite.acall(order=order)).query
                return await self.respond.acall(passages=search(query, 1))

        class Top(Rag):
            def __init__(self, k=1):
                super().__init__()
                self.most = k

        class Doubled(Rag):
            def forward(self, order):
                return 2 * super().forward(order).total

        class Renamed(Rag):
            def forward(self, order):
                return dspy.Prediction(due=super().forward(order).total, order=order)

        def in_dollars():
            return Rag("USD")

        class Rule(dspy.Module):
            def forward(self, question):
                return sum(int(word) for word in question.strip("?").split() if word.isdigit())

        class RuleWay(manyways.Way):
            def forward(self, question):
                return Rule()(question)
    """,
}


def script(body):
    user = body["messages"][-1]["content"]
    if "<order>" in user:
        return f"<query>bill {user.partition('</order>')[0].split()[-1]}</query>"
    total = int(user.partition(" plus 7")[0].split('"')[-1]) + 7
    return f"<plan>So.</plan><total>{total}</total>" if "<passages>" in user else f"Answer: {total}"


@pytest.fixture
def shop(monkeypatch):
    """The user's package, in the current folder."""
    Path("shop/data").mkdir(parents=True)
    for name, text in FILES.items():
        Path(name).write_text(textwrap.dedent(text))
    monkeypatch.syspath_prepend(Path.cwd())
    mlflow.set_tracking_uri(None)
    new_store()
    yield __import__("shop.rag").rag
    mlflow.set_tracking_uri(None)
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]
    manyways.programs.ways.base._KINDS.pop("RuleWay", None)


@pytest.fixture
def server(served, shop):
    server = served(script, api_key=KEY)
    manyways.compile(ROWS, signature=shop.Rag(), out="respond.json", **COT).save("rag.json")
    server.requests.clear()
    return server


def answered(named, inputs, path="rag.json", **flags):
    with ModelFlags(no_store=True, **flags).roles() as roles:
        runner = open_module(Path(path), named, roles)
        return asyncio.run(runner.respond(inputs))


@pytest.mark.parametrize("path", ["rag.json", "respond.json"])
def test_it_answers_by_forward_and_counts_every_call(server, path):
    prediction = answered("shop.rag:in_dollars", {"order": "order 30", "k": "2"}, path)
    assert (prediction.answer, prediction.votes) == (37, {"cot": "37"})
    assert prediction.outputs == {"total": 37, "sources": ["30 plus 7"] * 2}
    assert prediction.usage["calls"] == len(server.requests) == 2


def test_it_answers_by_aforward_on_the_model_that_is_named_within_the_budget(server, served):
    other = served(script, "other")
    assert answered("shop.rag:AsyncRag", {"order": "order 30"}, model="other").outputs == {"total": 37}
    with pytest.raises(manyways.CapReached):
        answered("shop.rag:AsyncRag", {"order": "order 31"}, model="other", max_calls=1)
    assert (len(server.requests), len(other.requests)) == (0, 3)


def test_predictors_with_no_lm_of_their_own_run_on_the_programs_model(server):
    state = read_json("rag.json")
    state["rewrite"]["lm"] = None
    Path("rag.json").write_text(json.dumps(state))
    assert answered("shop.rag:Rag", {"order": "order 30"}, max_calls=2).answer == 37
    assert len(server.requests) == 2


def test_a_saved_lm_with_its_own_address_never_falls_back_on_a_public_host(server):
    state = read_json("rag.json")
    state["rewrite"]["lm"] = dspy.LM("openai/private", api_base=server.url, temperature=0.25).dump_state()
    Path("rag.json").write_text(json.dumps(state))
    with pytest.raises(manyways.InputError, match="another model or host"):
        answered("shop.rag:Rag", {"order": "order 30"}, max_calls=0)
    assert answered("shop.rag:Rag", {"order": "order 30"}, model="mock").answer == 37
    assert server.requests[0]["temperature"] == 0.25


@pytest.mark.parametrize("named", ["shop.rag:Rag", "shop.rag:AsyncRag"])
def test_once_the_caller_leaves_it_makes_no_further_call(server, named):
    async def leave(runner):
        asked = [runner.respond({"order": f"order {n}"}) for n in (30, 31)]
        tasks = list(map(asyncio.ensure_future, asked))
        while not server.requests:
            await asyncio.sleep(0.01)
        for task in tasks:
            task.cancel()
        await asyncio.sleep(0.6)

    server.script = lambda body: Scripted(script(body), delay=0.2)
    with ModelFlags(no_store=True, concurrency=1).roles() as roles:
        asyncio.run(leave(open_module(Path("rag.json"), named, roles)))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("named", "told"),
    [
        ("shop.absent:Rag", "No module named 'shop.absent'"),
        ("shop.rag:search", "missing 2 required"),
        ("shop.rag:Rule", "saved from another module than this Rule"),
        ("builtins:dict", "it gives a dict"),
    ],
)
def test_a_wrong_name_is_refused(server, named, told):
    with pytest.raises(manyways.InputError, match=told):
        answered(named, {"order": "order 1"})


PREDICT = """
import sys, mlflow
for folder, row in zip(sys.argv[1:], [{"order": "order 30"}, *[{"question": "What is 2 plus 3?"}] * 2]):
    print(mlflow.pyfunc.load_model(folder).predict([row]).to_json(orient="records"))
"""


def test_logged_code_predicts_in_a_fresh_process_and_holds_no_secret(server, shop):
    (module := shop.Rag()).load("rag.json")
    module.rewrite.lm = dspy.LM("mock", extra_headers={"Authorization": KEY})
    logged = [manyways.log_model(module, code_paths=["postage.txt"])]
    assert not server.requests
    server.script = lambda body: script(body) if "What is" not in str(body) else "Answer: 0"
    search = COT | {"method": "auto", "trials": 3, "settings": {"formats": 0, "chains": 0, "samples": 0}}
    logged += [
        manyways.log_model(manyways.compile(sums(12), ways={"rule": way}, **search))
        for way in (shop.Rule(), shop.RuleWay())
    ]
    folders = [mlflow.artifacts.download_artifacts(each.model_uri) for each in logged]
    code = Path(folders[0], "code")
    files = {str(path.relative_to(code)) for path in code.rglob("*.*")}
    assert files == {"postage.txt", "shop/__init__.py", "shop/index.py", "shop/rag.py"}
    assert "pyyaml==" in Path(folders[0], "requirements.txt").read_text().lower()
    assert not [path for path in Path("mlruns").rglob("*.*") if KEY.encode() in path.read_bytes()]
    assert not list(Path("mlruns").rglob("*.pkl"))

    shutil.rmtree("shop")
    done = subprocess.run([sys.executable, "-c", PREDICT, *folders], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rag, *rules = (json.loads(line)[0] for line in done.stdout.splitlines())
    assert (rag["answer"], rag["calls"], json.loads(rag["outputs"])["sources"]) == ("37", 2, ["30 plus 7"])
    assert [(row["answer"], row["calls"]) for row in rules] == [("5", 0)] * 2


def test_a_module_that_was_built_with_arguments_needs_a_function(server, shop):
    (module := shop.in_dollars()).load("rag.json")
    with pytest.raises(manyways.InputError, match="another `currency`"):
        manyways.log_model(module)
    uri = manyways.log_model("rag.json", module="shop.rag:in_dollars").model_uri
    model = mlflow.pyfunc.load_model(uri, model_config={"max_calls": 2})
    assert model.predict({"order": "order 30"})["answer"].tolist() == ["37"]
    with pytest.raises(manyways.CapReached):
        model.predict({"order": "order 31"})


@pytest.mark.parametrize("line", ["from shop import settings", "URL = 'https://ann:hunter22@db.example'"])
def test_code_that_holds_a_secret_is_not_logged(server, line):
    with Path("shop/index.py").open("a") as file:
        file.write(line)
    with pytest.raises(manyways.InputError, match="seems to hold a key"):
        manyways.log_model("rag.json", module="shop.rag:Rag")
    assert not Path("mlruns/artifacts").exists()


def test_an_argument_is_noticed_under_any_name(server, shop):
    (module := shop.Top(5)).load("rag.json")
    with pytest.raises(manyways.InputError, match="another `most`"):
        manyways.log_model(module)


def test_a_row_takes_typed_inputs_and_an_error_in_forward_loses_no_other(server):
    logged = manyways.log_model("rag.json", module="shop.rag:Rag", code_paths=["shop/data/tax.txt"])
    assert Path(mlflow.artifacts.download_artifacts(logged.model_uri), "code/shop/data/tax.txt").exists()
    rows = [{"order": "order 30", "k": 2}, {"order": "order 31", "k": "many"}]
    good, bad = mlflow.pyfunc.load_model(logged.model_uri).predict(rows).to_dict("records")
    assert json.loads(good["outputs"])["sources"] == ["30 plus 7"] * 2
    assert "raised TypeError" in bad["error"]


@pytest.mark.parametrize("named", ["shop.rag:Doubled", "shop.rag:Renamed"])
def test_the_module_abstains_with_its_predictor(server, named):
    server.script = lambda body: script(body) if "<order>" in str(body) else "I cannot answer that."
    assert answered(named, {"order": "order 30"}).answer is None


CELLS = [
    "",
    "import dspy, json\nPOSTAGE: int = 7\nSEEN = []\norder = open('postage.txt').close()",
    "def search(query):\n    return 'an earlier version'",
    "def search(query):\n    return [f'{query.split()[-1]} plus {POSTAGE}']",
    """class Rag(dspy.Module):
        def __init__(self):
            self.rewrite = dspy.Predict("order -> query")
            self.respond = dspy.ChainOfThought("passages: list[str] -> total: int")

        def forward(self, order):
            return self.respond(passages=search(self.rewrite(order=order).query))""",
    "import dspy\nmodule = Rag()\nmodule.load('rag.json')",
]


@pytest.mark.parametrize("is_script", [False, True])
def test_a_class_of_a_notebook_or_a_script_is_logged_with_what_it_uses(server, monkeypatch, is_script):
    monkeypatch.setitem(sys.modules, "__main__", main := type(sys)("__main__"))
    Path("train.py").write_text("\n".join(CELLS))
    vars(main).update(
        {"__file__": str(Path("train.py").resolve())} if is_script else {"_ih": [*CELLS, "a b"]}
    )
    exec("\n".join(CELLS), vars(main))
    uri = manyways.log_model(main.module).model_uri

    main.POSTAGE = 8
    with pytest.raises(manyways.InputError, match="Rag needs `POSTAGE`"):
        manyways.log_model(main.module)
    monkeypatch.setitem(sys.modules, "__main__", type(sys)("__main__"))
    Path("rag.json").unlink()
    assert mlflow.pyfunc.load_model(uri).predict({"order": "order 30"})["answer"].tolist() == ["37"]
