"""Measures the CPU time that `manyways run` takes for each call, alone and as the driver of a Ray cluster.

python -m benchmarks.cluster [--ray ADDRESS] [--rows 2000] [--concurrency 256]

The model is a stand-in on 127.0.0.1, so the cluster's nodes must be on this machine.
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import os
import resource
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from aiohttp import web

from manyways.core.task import Task
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.options import WayOptions
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.prompt import chain_of_thought
from manyways.signatures.answer import CodeLanguage

VOTES = 3
DELAY = 0.2
PROSE = "I add the two numbers, one digit after the other. " * 12
REPLIES: dict[str, tuple[CodeLanguage | None, str]] = {
    "prose": (None, f"{PROSE}\nAnswer: 45"),
    "python": ("python", f"{PROSE}\n```python\nprint(sum(range(10)))\n```"),
}


def serve(listener: socket.socket) -> None:
    async def reply(request: web.Request) -> web.Response:
        _, text = REPLIES[(await request.json())["model"]]
        await asyncio.sleep(DELAY)
        usage = {"prompt_tokens": 60, "completion_tokens": 150}
        return web.json_response({"choices": [{"message": {"content": text}}], "usage": usage})

    app = web.Application()
    app.router.add_post("/chat/completions", reply)
    web.run_app(app, sock=listener, backlog=4096, print=None)


def cpu_seconds(kind: str, rows: int, port: int, flags: list[str]) -> float:
    """Of one run with an empty store, with its sandboxes."""
    task = Task("Add the numbers.", "number")
    way = replace(chain_of_thought(task), language=REPLIES[kind][0])
    ways = tuple(WayOptions(temperature=0.7).samples_of(way, VOTES))
    policy = Vote(ways=tuple(way.name for way in ways))
    params = {"model": f"openai/{kind}", "api_base": f"http://127.0.0.1:{port}", "api_key": "none"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MANYWAYS_HOME"] = folder
        write_spec(
            ProgramSpec(method="auto", model=kind, task=task, ways=ways, policy=policy), Path("p.json")
        )
        Path("m.yaml").write_text(
            json.dumps({"model_list": [{"model_name": kind, "litellm_params": params}]})
        )
        Path("q.csv").write_text("question\n" + "".join(f"What is {n} plus 7?\n" for n in range(rows)))
        command = ["run", "p.json", "q.csv", "--out", "a.csv", "--config", "m.yaml", *flags]
        before = _used()
        run = subprocess.run(
            [Path(sys.executable).with_name("manyways"), *command], capture_output=True, text=True
        )
        if run.returncode:
            raise SystemExit(run.stderr)
        return _used() - before


def _used() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ray", metavar="ADDRESS")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--concurrency", default="256")
    given = parser.parse_args()
    places: dict[str, list[str]] = {"alone": []} | ({"driver": ["--ray", given.ray]} if given.ray else {})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
        server.start()
        port = listener.getsockname()[1]
        for place, flags in places.items():
            flags = [*flags, "--concurrency", given.concurrency]
            for kind in REPLIES:
                start_up = cpu_seconds(kind, 1, port, flags)
                each = (cpu_seconds(kind, given.rows + 1, port, flags) - start_up) / (given.rows * VOTES)
                print(
                    f"{place}, {kind}: {1000 * each:.2f} ms of CPU a call, {start_up:.1f} s to start",
                    flush=True,
                )
        server.terminate()


if __name__ == "__main__":
    main()
