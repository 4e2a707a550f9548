"""How busy each client keeps a provider, and how `run` scales.

python -m benchmarks.speed [busy] [scale]
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed_server import Server, serving

_WIDTH, _DELAY, _QUESTIONS = 64, 0.5, 1920


def question(number: int) -> str:
    return f"What is {number} plus {7 * number}?"


def write_questions(path: Path, count: int) -> str:
    with path.open("w") as file:
        file.write("question,answer\n")
        file.writelines(f"{question(number)},{8 * number}\n" for number in range(1, count + 1))
    return str(path)


def bare_client(server: Server) -> float:
    """Each client returns its CPU seconds."""
    from openai import AsyncOpenAI

    async def ask_all() -> float:
        client, places = AsyncOpenAI(base_url=server.url, api_key="none"), asyncio.Semaphore(_WIDTH)
        create = client.chat.completions.create

        async def ask(number: int) -> None:
            async with places:
                await create(model="mock", messages=[{"role": "user", "content": question(number)}])

        began = time.process_time()
        await asyncio.gather(*map(ask, range(_QUESTIONS)))
        return time.process_time() - began

    return asyncio.run(ask_all())


def dspy_evaluate(server: Server) -> float:
    import dspy

    lm = dspy.LM("openai/mock", api_base=server.url, api_key="none", model_type="chat", cache=False)
    examples = [dspy.Example(question=question(n)).with_inputs("question") for n in range(_QUESTIONS)]
    evaluate = dspy.Evaluate(devset=examples, metric=lambda *_: True, num_threads=_WIDTH)
    with dspy.context(lm=lm):
        began = time.process_time()
        evaluate(dspy.Predict("question -> answer"))
        return time.process_time() - began


def command(server: Server, *arguments: str) -> tuple[float, float]:
    """Run manyways on an empty store. Returns its CPU seconds, start-up included, and its peak MB."""
    flags = ["--model", "mock", "--config", str(server.config), "--concurrency", str(_WIDTH)]
    with tempfile.TemporaryDirectory() as home:
        process = subprocess.Popen(
            [sys.executable, "-m", "manyways", *arguments, *flags],
            cwd=server.config.parent,
            env={**os.environ, "MANYWAYS_HOME": home},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, process.returncode, used = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"manyways {' '.join(arguments)} failed")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def busy(folder: Path) -> None:
    many, few = write_questions(folder / "many.csv", _QUESTIONS), write_questions(folder / "few.csv", 500)
    clients: dict[str, Callable[[Server], float]] = {
        "AsyncOpenAI": bare_client,
        "dspy.Evaluate": dspy_evaluate,
        "manyways eval cot": lambda server: command(server, "eval", "cot", many)[0],
        "manyways compile, 500 questions": lambda server: command(server, "compile", few)[0],
        "manyways eval of that program": lambda server: command(server, "eval", "program.json", many)[0],
    }
    print(f"{'client':<34}{'calls':>7}{'of the limit':>14}{'CPU ms a call':>15}")
    with serving(folder, _DELAY) as server:
        for name, client in clients.items():
            cpu = client(server)
            calls, seconds = server.tally()
            print(
                f"{name:<34}{calls:>7}{calls * _DELAY / _WIDTH / seconds:>14.1%}{1000 * cpu / calls:>15.1f}"
            )


def scale(folder: Path) -> None:
    print(f"{'run, questions':<16}{'seconds':>9}{'CPU ms a call':>15}{'peak MB':>9}")
    with serving(folder, 0.0) as server:
        command(
            server, "compile", write_questions(folder / "few.csv", 8), "--method", "cot", "--out", "cot.json"
        )
        for count in (10_000, 100_000):
            source, began = write_questions(folder / "many.csv", count), time.monotonic()
            cpu, peak = command(server, "run", "cot.json", source, "--out", "answers.csv")
            print(f"{count:<16,}{time.monotonic() - began:>9.1f}{1000 * cpu / count:>15.2f}{peak:>9.0f}")


def main() -> None:
    # A child's peak memory starts at its parent's, so this comes before the other clients are imported.
    parts = {"scale": scale, "busy": busy}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
