"""Searches that start at once may share an Optuna storage that does not exist yet."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import optuna

RECORDED = Path(__file__).parents[1] / "released" / "v1" / "recorded.jsonl"

# Each waits for a line once its imports are done, so that they all reach the storage together.
TUNE = """
import contextlib, runpy, sys
line = ["manyways", "tune", sys.argv[1], "--no-track", "--trials", "12", "--json", "--set"]
def tune(storage):
    sys.argv = [*line, f"storage={storage}"]
    runpy.run_module("manyways", run_name="__main__")
with contextlib.suppress(SystemExit):
    tune("sqlite:///:memory:")
print("ready", file=sys.stderr, flush=True)
input()
tune("sqlite:///s.db")
"""


def test_all_finish_and_the_study_holds_each_trial_once():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with ExitStack() as stack:
        command = [sys.executable, "-c", TUNE, RECORDED]
        runs = [stack.enter_context(subprocess.Popen(command, text=True, **pipes)) for _ in range(3)]
        for run in runs:
            assert "ready\n" in iter(run.stderr.readline, "")
        for run in runs:
            print(file=run.stdin, flush=True)
        errors = [run.stderr.read() for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], errors
    (study,) = optuna.get_all_study_summaries("sqlite:///s.db", include_best_trial=False)
    assert study.n_trials == 12
