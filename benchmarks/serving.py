"""Measures `manyways serve`, at its defaults, in front of a scripted model. Each has its own process.

python -m benchmarks.serving [--clients 200] [--rounds 3] [--pairs 100] [--tracing]
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

_MODEL_SECONDS = 0.05
_VOTES = 3
_TARGET_MS = 20
_numbers = itertools.count(1)


def _run_model(listener: socket.socket) -> None:
    """Answers with the number that it is asked to repeat, so that a mixed-up reply shows."""

    async def reply(request: web.Request) -> web.Response:
        number = re.findall(r"Repeat (\d+)", await request.text())[-1]
        await asyncio.sleep(_MODEL_SECONDS)
        choice = {"message": {"role": "assistant", "content": f"Answer: {number}"}, "finish_reason": "stop"}
        return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 3}})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", reply)
    web.run_app(app, sock=listener, print=None)


@contextmanager
def scripted_model() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_run_model, args=(listener,))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()
            process.join()


def write_files(folder: Path, model_url: str) -> tuple[Path, Path]:
    """A program that votes over samples in one wave, and the config of its model."""
    from manyways.core.task import Task
    from manyways.programs.file import ProgramSpec, write_spec
    from manyways.programs.options import WayOptions
    from manyways.programs.policies.vote import Vote
    from manyways.programs.ways.prompt import chain_of_thought

    program, config = folder / "program.json", folder / "models.yaml"
    task = Task("Repeat the number.", "number")
    ways = tuple(WayOptions(temperature=0.7).samples_of(chain_of_thought(task), _VOTES))
    policy = Vote(ways=tuple(way.name for way in ways))
    write_spec(
        ProgramSpec(method="self-consistency", model="m", task=task, ways=ways, policy=policy), program
    )
    params = {"model": "openai/scripted", "api_base": model_url, "api_key": "none"}
    config.write_text(json.dumps({"model_list": [{"model_name": "m", "litellm_params": params}]}))
    return program, config


@contextmanager
def endpoint(program: Path, config: Path) -> Iterator[str]:
    line = [sys.executable, "-m", "manyways", "serve", str(program), "--config", str(config), "--port", "0"]
    keyless = {name: value for name, value in os.environ.items() if name != "MANYWAYS_API_KEY"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=keyless) as process:
        try:
            assert process.stdout is not None
            if not (url := re.search(r"http://\S+", process.stdout.readline())):
                sys.exit("The endpoint did not start.")
            yield url[0]
        finally:
            process.terminate()


async def ask(session: aiohttp.ClientSession, url: str) -> float | None:
    """The milliseconds that a new question took, or None if its own answer did not come back."""
    number, started = next(_numbers), time.perf_counter()
    body = {"model": "program", "messages": [{"role": "user", "content": f"Repeat {number}."}]}
    try:
        async with session.post(f"{url}/chat/completions", json=body, raise_for_status=True) as response:
            content = (await response.json())["choices"][0]["message"]["content"]
    except (aiohttp.ClientError, TimeoutError):
        return None
    return 1000 * (time.perf_counter() - started) if content.split()[-1:] == [str(number)] else None


async def lightly_loaded(model_url: str, url: str, pairs: int) -> bool:
    """One client asks the model and the endpoint in turn, so that both meet the same machine."""
    added = []
    async with aiohttp.ClientSession() as session:
        for _ in range(pairs):
            direct, served = await ask(session, model_url), await ask(session, url)
            if direct is None or served is None:
                sys.exit("A lone request was lost.")
            added.append(served - direct)
    median, slow = statistics.median(added), statistics.quantiles(added, n=20)[-1]
    print(f"One client, {pairs} requests: {median:.1f} ms added at the median, {slow:.1f} ms at p95")
    return median < _TARGET_MS


async def crowded(url: str, clients: int, rounds: int) -> bool:
    async def client() -> list[float | None]:
        async with aiohttp.ClientSession() as session:
            return [await ask(session, url) for _ in range(rounds)]

    started = time.perf_counter()
    results = list(itertools.chain(*await asyncio.gather(*(client() for _ in range(clients)))))
    rate, lost = len(results) / (time.perf_counter() - started), results.count(None)
    print(f"{clients} clients at once, {len(results)} requests: {lost} lost or wrong, {rate:.0f} a second")
    return not lost


def tracing_cost(program: Path, config: Path, count: int) -> None:
    """In this process, with traces written to a new SQLite store."""
    import mlflow

    from manyways.models.engine import Engine
    from manyways.programs.file import read_spec
    from manyways.programs.lm.roles import Roles
    from manyways.programs.program import Program

    mlflow.set_tracking_uri(f"sqlite:///{program.with_name('mlflow.db')}")
    with Engine(config=config, store=False) as engine:
        module = Program(read_spec(program), Roles(engine, "m"))

        def cpu_ms(questions: int) -> float:
            started = time.process_time()
            for _ in range(questions):
                module(f"Repeat {next(_numbers)}.")
            mlflow.flush_trace_async_logging()
            return 1000 * (time.process_time() - started) / questions

        for traced in (False, True):
            mlflow.dspy.autolog(disable=not traced)
            cpu_ms(2)  # imports, and the store's creation
            print(f"Tracing {'on' if traced else 'off'}: {cpu_ms(count):.1f} ms of CPU a question")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3, help="requests from each client")
    parser.add_argument("--pairs", type=int, default=100, help="requests from the lone client")
    parser.add_argument("--tracing", action="store_true", help="measure MLflow's tracing instead")
    options = parser.parse_args()
    print(f"A question takes {_VOTES} calls at once, and the model takes {1000 * _MODEL_SECONDS:.0f} ms.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, scripted_model() as model_url:
        files = write_files(Path(folder), model_url)
        if options.tracing:
            tracing_cost(*files, options.pairs)
            return
        with endpoint(*files) as url:
            quick = asyncio.run(lightly_loaded(model_url, url, options.pairs))
            whole = asyncio.run(crowded(url, options.clients, options.rounds))
    if not (quick and whole):
        sys.exit(f"Missed a target: nothing lost, and under {_TARGET_MS} ms added at the median.")


if __name__ == "__main__":
    main()
