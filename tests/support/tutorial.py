"""Runs the commands of docs/tutorial.md in an empty folder, with a scripted server as the provider."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support.server import ScriptedServer
from support.world import World, kind_of

ROOT = Path(__file__).parents[2]
PAGE, EXAMPLES = ROOT / "docs" / "tutorial.md", ROOT / "examples"
_QUEUES = {
    row["text"]: row["queue"]
    for path in EXAMPLES.glob("*.csv")
    for row in csv.DictReader(path.read_text().splitlines())
}


def _script(body):
    """Play the tutorial's three tasks."""
    asked = body["messages"][-1]["content"]
    if kind_of(body) == "answer":
        if invoice := re.search(r"from (\w+) for (\d+) euros", asked):
            return json.dumps({"vendor": invoice[1], "total": int(invoice[2])})
        if "<note>" in asked:
            return "<plan>Add.</plan><total>18</total>"
        if " plus " not in asked:
            return f"Answer: {next((queue for text, queue in _QUEUES.items() if text in asked), 'shipping')}"
    return World({"French": 1.0})(body)


def _commands(page: str):
    """Yield each bash block, and the commands of each console block without their output."""
    for kind, block in re.findall(r"```(bash|console)\n(.*?)```", page, re.DOTALL):
        yield from [block] if kind == "bash" else re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.MULTILINE)


def follow(folder: Path) -> str:
    """Return what the commands printed. Any that fails raises."""
    shutil.copytree(EXAMPLES, folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = "\n".join(_commands(PAGE.read_text())).replace("8000", str(port))
    with ScriptedServer(_script) as server:
        env = {
            **os.environ,
            "OPENAI_API_BASE": server.url,
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "scripted",
            "MANYWAYS_CONFIG": str(server.config(folder / "scripted.yaml", "smollm3")),
            "MANYWAYS_HOME": str(folder / "home"),
        }
        stop_jobs = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
        done = subprocess.run(
            ["bash", "-eu", "-c", stop_jobs + script],
            cwd=folder,
            env=env,
            text=True,
            stdout=subprocess.PIPE,
            check=True,
        )
    return done.stdout


if __name__ == "__main__":
    work = Path(sys.argv[1])
    printed = follow(work)
    print(printed)
    assert '"content":"shipping"' in printed.replace(" ", ""), "the served program gave no right answer"
    for expected in (
        "your prompt",
        "manyways_questions_total 1",
        "january.csv",
        'Answer: {"vendor": "Acme", "total": 420}',
        "Total: 271",
    ):
        assert expected in printed, f"{expected!r} was not printed"
    for made in ("router.json", "router.html", "next.json", "answered.csv", "mlruns/mlflow.db"):
        assert (work / made).is_file(), f"{made} was not written"
