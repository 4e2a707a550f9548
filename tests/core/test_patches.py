"""What importing manyways does to a user's process, and how long its patches of other libraries last."""

import functools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dspy
import pytest

import manyways
from support.released import V2
from support.world import World, sums


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-2000:]
    return done


LOAD = """
import sys
module = dspy.Module()
module.respond = dspy.ChainOfThought("note, order -> total: int")
module.load(sys.argv[1])
print(type(module.respond.predict).__name__)
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import manyways, dspy",
        "import dspy, manyways",
        "import mlflow; mlflow.autolog(); import manyways, dspy",
    ],
)
def test_a_saved_module_loads_in_any_order_of_imports(imports):
    assert python("-c", imports + LOAD, V2 / "modules" / "bills.json").stdout == "CompiledPredict\n"


def test_it_loads_in_a_package_that_is_run_with_dash_m():
    Path("manyways_app").mkdir()
    Path("manyways_app/__init__.py").write_text("import manyways")
    Path("manyways_app/__main__.py").write_text("import dspy" + LOAD)
    assert python("-m", "manyways_app", V2 / "modules" / "bills.json").stdout == "CompiledPredict\n"


@pytest.mark.parametrize(
    "arguments",
    [["bin/manyways", "--help"], ["-mmanyways", "--help"], ["-P", "-m", "manyways.sandbox.monty.forked"]],
    ids=["console script", "module", "worker"],
)
def test_our_own_processes_start_without_dspy(arguments):
    Path("bin").mkdir()
    Path("bin/manyways").write_text("from manyways.cli.app import main\nmain()")
    imported = python("-X", "importtime", *arguments, input='["x = 1", ["x"], 5]').stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "manyways" in names
    assert "dspy" not in names


OUR_IMPORT = """
import asyncio
from manyways.models.transports.base import Connection
from manyways.models.transports.lite_llm import LiteLLMTransport
asyncio.run(LiteLLMTransport('m', Connection(None, None, 1), {}, None).open())
"""


@pytest.mark.parametrize(
    ("code", "found"), [("import litellm", "planted"), (OUR_IMPORT, "None")], ids=["the user's", "ours"]
)
def test_only_the_users_own_import_of_litellm_reads_a_dotenv_file(code, found):
    Path(".env").write_text("FROM_DOTENV=planted\n")
    script = f"import os, manyways\n{code}\nprint(os.getenv('FROM_DOTENV'), os.getenv('LITELLM_MODE'))"
    environment = {name: value for name, value in os.environ.items() if name != "LITELLM_MODE"}
    assert python("-c", script, env=environment).stdout.split() == [found, "None"]


def patched_methods():
    return dspy.BaseLM.__call__, dspy.BaseLM.acall, ThreadPoolExecutor.submit


def test_calls_are_intercepted_only_while_a_users_code_runs(served):
    served(World(usual=1.0))
    before, during = patched_methods(), []

    def metric(example, prediction):
        during.append(patched_methods())
        raise KeyError("broken")

    with pytest.raises(KeyError):
        manyways.evaluate("cot", sums(1), metric=metric, model="mock", progress=False)
    assert set(during[0]).isdisjoint(before)
    assert patched_methods() == before


def test_a_patch_that_another_library_makes_meanwhile_is_kept(served, monkeypatch):
    served(World(usual=1.0))
    monkeypatch.setattr(ThreadPoolExecutor, "submit", ThreadPoolExecutor.submit)  # restored after the test
    theirs = []

    def metric(example, prediction):
        theirs.append(functools.wraps(ours := ThreadPoolExecutor.submit)(lambda *given: ours(*given)))
        ThreadPoolExecutor.submit = theirs[-1]
        return 1

    manyways.evaluate("cot", sums(1), metric=metric, model="mock", progress=False)
    assert ThreadPoolExecutor.submit is theirs[-1]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(abs, -1).result() == 1
