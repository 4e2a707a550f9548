import gzip
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyways.sandbox import runner
from manyways.sandbox.monty import interpreter as monty
from manyways.sandbox.result import MAX_CODE, MAX_RUNS, TIMED_OUT, TOO_MUCH_OUTPUT
from manyways.sandbox.runner import ExecutionResult, run


@pytest.fixture(params=["monty", "bubblewrap"])
def each_sandbox(request, monkeypatch):
    if request.param == "monty":
        request.getfixturevalue("default_only")
    else:
        request.getfixturevalue("bubblewrap")
        monkeypatch.setattr(monty, "installed", lambda: False)


@pytest.mark.usefixtures("each_sandbox")
class TestEachPythonSandbox:
    @pytest.mark.parametrize(
        ("code", "value"),
        [
            ("ans = 1\nprint('é', 2)\n3", "é 2"),
            ("ans = 1\nans + 2", "3"),
            ("x = 4\nreturn x", "4"),
            ("result = 1\nans = 0\nother = 5", "0"),
            ("ans = False", "False"),
            ("ans = 2\n'''That is all.'''", "2"),
            ("if 0:\n    ans = 1\nresult = 2", "2"),
            ("def helper():\n    return 1\ndef solution():\n    return helper() + 1", "2"),
            ("def solution():\n    return 1\ndef check():\n    return 2", "1"),
            ("def main():\n    print(7)\n    return 0", "7"),
            ("def f():\n    return 8\nif __name__ == '__main__':\n    f()", "8"),
            ("table = [1, 2]\ndef solver(table):\n    return sum(table)", "3"),
            ("a = 1\nfor i in range(3):\n    a += i", "4"),
            ("  a = 1\n  b = a + 1", "2"),
            ("ans = math.floor(sqrt(17))", "4"),
            ("date = date(2020, 1, 31) + relativedelta(months=1)\ndate.strftime('%m/%d/%Y')", "02/29/2020"),
            ("datetime(2020, 1, 1) + datetime.timedelta(hours=1.5)", "2020-01-01 01:30:00"),
            ("import datetime\ndatetime.date(2020, 1, 1).year", "2020"),
            ("import datetime as dt\ndatetime = dt.datetime(2020, 1, 2)\ndatetime.date()", "2020-01-02"),
            ("import sys\nsys.setrecursionlimit(10**6)\nans = 1", "1"),
            ("import not_installed\nans = 1", "1"),
            ("next(x for x in [1, 2, 3] if x > 1)", "2"),
            ("a = [1, 2, 3, 4]\ndel a[0]\ndel a[1:]\na", "[2]"),
        ],
    )
    def test_result(self, code, value):
        assert run(code, "python") == ExecutionResult(value, None)

    @pytest.mark.parametrize(
        ("code", "error"),
        [
            ("print(1)\n1 / 0", "ZeroDivisionError"),
            ("x = 1\ndef solution():\n    return missing\ny = 2", "NameError"),
            ("table = [1]\ndef f(x):\n    return x", "no result"),
            ("# only a comment", "no result"),
            ("def f(): return f()\nf()", "RecursionError"),
            ("import sys\nsys.setrecursionlimit(50)\nf = lambda n: n and f(n - 1)\nf(99)", "(?i)recursion"),
            ("x = 'a' * 2_000_000_000", "(?i)memory"),
        ],
    )
    def test_error(self, code, error):
        result = run(code, "python")
        assert result.value is None
        assert re.search(error, result.error)

    @pytest.mark.parametrize(
        "code",
        ["x = (", "x = 1\0", "(" * 500, "1" + "+x" * 100_000, "x = \ud800", "#" * (MAX_CODE + 1)],
        ids=len,
    )
    def test_broken_source_is_an_error(self, code):
        result = run(code, "python")
        assert result.value is None
        assert result.error

    def test_time_is_limited(self):
        assert run("while True: pass", "python", timeout=0.3) == TIMED_OUT

    def test_output_is_limited(self):
        assert run("for _ in range(3000): print('x' * 1000)", "python") == TOO_MUCH_OUTPUT

    def test_random_numbers_repeat(self):
        first, second = (run("random.random()", "python") for _ in range(2))
        assert first.value is not None
        assert first == second

    def test_the_users_files_are_out_of_reach(self, tmp_path):
        (tmp_path / "secret.py").write_text("word = 'hunter2'")
        assert run(f"open('{tmp_path}/secret.py').read()", "python").value is None
        assert run("import secret\nsecret.word", "python").value is None
        run(f"open('{tmp_path}/new.txt', 'w').write('x')", "python")
        assert not (tmp_path / "new.txt").exists()

    def test_the_users_environment_is_out_of_reach(self, monkeypatch):
        monkeypatch.setenv("SOME_KEY", "hunter2")
        assert "hunter2" not in str(run("import os\nos.getenv('SOME_KEY')", "python"))


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("def f():\n    yield 1\nlist(f())", "[1]"),
        ("x = symbols('x')\nsolve(Eq(2 * x, 6))[0]", "3"),
        ("df = pd.DataFrame({'a': [1, 5]})\nprint(df[df.a > 2].a)", "5"),
        ("try:\n    ans = date(2020, 1, 1).isocalendar()[1]\nexcept Exception:\n    ans = -1", "1"),
        ("class Empty:\n    def __len__(self): return 0\nbool(Empty())", "False"),
        ("ans = 3\nexit()", "3"),
    ],
)
def test_full_python_takes_over_where_monty_cannot(code, value):
    assert run(code, "python") == ExecutionResult(value, None)


@pytest.mark.usefixtures("default_only")
def test_without_bubblewrap_only_python_and_sql_run():
    assert runner.available("python")
    assert runner.available("sql")
    assert not runner.full_python()
    assert not runner.available("javascript")
    assert "MANYWAYS_BUBBLEWRAP" in run("console.log(1)", "javascript").error
    assert "sympy" in run("import sympy\nsympy.pi", "python").error


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_a_bubblewrap_that_is_not_permitted_counts_as_absent(tmp_path):
    fake = tmp_path / "bwrap"
    fake.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    fake.chmod(0o755)
    script = "from manyways.sandbox.runner import *; print(full_python(), run('(check-sat)', 'smt'))"
    environment = os.environ | {"PATH": str(tmp_path)}
    shown = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert shown.startswith("False ExecutionResult(value=None")
    assert "No permissions" in shown


def test_many_callers_get_their_own_results_from_few_processes(monkeypatch):
    live, peaks, real = [], [], monty.run

    def counted(program, timeout):
        live.append(program)
        peaks.append(len(live))
        try:
            return real(program, timeout)
        finally:
            live.remove(program)

    monkeypatch.setattr(monty, "run", counted)
    with ThreadPoolExecutor(64) as pool:
        values = list(pool.map(lambda n: run(f"ans = {n} * 2", "python").value, range(64)))
    assert values == [str(2 * n) for n in range(64)]
    assert max(peaks) <= MAX_RUNS


@pytest.mark.usefixtures("default_only")
def test_a_small_models_programs_give_a_result_or_fail_by_their_own_fault(shared):
    with gzip.open(shared / "data/recorded/gsm8k_smollm2_judged.jsonl.gz") as lines:
        candidates = [candidate for line in lines for candidate in json.loads(line)["candidates"]]
    replies = [c["text"] for c in candidates if c["format"] == "python" and c["finish_reason"] == "stop"]
    outcomes = [run(runner.find_code(reply, "python"), "python") for reply in replies]
    assert sum(result.value is not None for result in outcomes) > len(replies) / 2
    assert all(result.value or result.error.startswith("NameError") for result in outcomes)


def test_the_first_runs_of_a_process_may_come_all_at_once():
    script = """
from concurrent.futures import ThreadPoolExecutor
from manyways.sandbox.runner import run
print({result.value for result in ThreadPoolExecutor(16).map(run, ["1 + 1"] * 16, ["python"] * 16)})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'2'}"
