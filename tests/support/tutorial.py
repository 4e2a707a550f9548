"""Runs the commands of docs/tutorial.md in an empty folder, with a scripted server as the provider."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from support.server import ScriptedServer
from support.world import World, kind_of

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


_QUEUES = {"charged": "billing", "arrived": "shipping", "back": "returns"}


def _script(body):
    """Play the tutorial's four tasks."""
    asked = body["messages"][-1]["content"]
    if kind_of(body) == "answer":
        if invoice := re.search(r"from (\w+) for (\d+) euros", asked):
            return json.dumps({"vendor": invoice[1], "total": int(invoice[2])})
        if "<note>" in asked:
            return "<plan>Add.</plan><total>18</total>"
        if " plus " not in asked:
            return f"Answer: {next(queue for word, queue in _QUEUES.items() if word in asked)}"
    return World({"French": 1.0})(body)


def follow(folder: Path) -> str:
    """Return what the commands printed. Any that fails raises."""
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    script = "\n".join(re.findall(r"```bash\n(.*?)```", PAGE.read_text(), re.DOTALL)).replace(
        "8000", str(port)
    )
    with ScriptedServer(_script) as server:
        env = {
            **os.environ,
            "OPENAI_API_BASE": server.url,
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "scripted",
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
    assert '"content":"62"' in printed.replace(" ", ""), "the served program gave no right answer"
    for expected in (
        "Answer: shipping",
        "Macro-F1",
        'Answer: {"vendor": "Acme", "total": 420}',
        "Total: 271",
    ):
        assert expected in printed, f"{expected!r} was not printed"
    for made in ("program.json", "program.html", "answered.csv", "mlruns/mlflow.db"):
        assert (work / made).is_file(), f"{made} was not written"
