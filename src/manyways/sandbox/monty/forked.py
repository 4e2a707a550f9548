"""Runs monty from a fresh interpreter. In the child of a fork it hangs, as its threads are gone."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

from manyways.sandbox.monty import interpreter
from manyways.sandbox.python_source import PythonProgram
from manyways.sandbox.result import ExecutionResult, failed


def run(program: PythonProgram, timeout: float) -> ExecutionResult:
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps([program.source, program.results, timeout]),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return failed(f"The sandbox could not start: {done.stderr[-300:]}")
    return ExecutionResult(**json.loads(done.stdout))


if __name__ == "__main__":
    source, results, seconds = json.load(sys.stdin)
    print(json.dumps(asdict(interpreter.run(PythonProgram(source, tuple(results)), seconds))))
