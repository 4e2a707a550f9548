"""Times a program that its classifier settles alone: `run`, `ask` and `serve`, cold and warm.

python -m benchmarks.classifier_speed TRAIN.jsonl.gz [--labels 1000] [--rows 2000]

The file has `text` and `label`. Times are CPU seconds, except those of `serve`. Each command has its own
process, so its start counts. The bare process reads the program, and embeds and classifies all rows at once.
"""

import argparse
import asyncio
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

import manyways
from benchmarks.classifier import read_rows
from benchmarks.serving import endpoint, scripted_model
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.classifier import Classifier

_MOST_BYTES, _MOST_OVERHEAD = 5_000_000, 1.5
_BARE = """
import asyncio, json, sys
from pathlib import Path
from manyways.programs.file import read_spec
from manyways.programs.learning.classifier import FittedClassifier, Hyperparameters, lessons

spec, texts = read_spec(Path(sys.argv[1])), [(json.loads(line)["question"],) for line in open(sys.argv[2])]
features = lambda texts: asyncio.run(spec.training_set.features(texts, None))
taught = lessons(spec.task, spec.training_set.rows, label_rows=True)
fitted = FittedClassifier(spec.task, taught, features([each.text for each in taught]), Hyperparameters())
fitted.chances(features(texts))
"""


def _cpu(*arguments: str | Path) -> float:
    """Return the CPU seconds of a new Python process."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _time_run(program: Path, config: Path, questions: list[str]) -> float:
    """Return how many times the bare classifier's time `run` takes for each further row."""
    run, bare = [], []
    for count in (1, len(questions)):
        rows = program.with_name(f"{count}.jsonl")
        rows.write_text("".join(json.dumps({"question": each}) + "\n" for each in questions[:count]))
        out = rows.with_suffix(".out.jsonl")
        run.append(_cpu("-m", "manyways", "run", program, rows, "--out", out, "--config", config))
        bare.append(_cpu("-c", _BARE, program, rows))
    each_run, each_bare = (1000 * (many - one) / (len(questions) - 1) for one, many in (run, bare))
    ratio = each_run / each_bare
    print(f"run, {len(questions):,} rows: {run[1]:.1f} s, and bare {bare[1]:.1f} s")
    print(f"Each further row: {each_run:.2f} ms, and bare {each_bare:.2f} ms ({ratio:.2f} times)")
    return ratio


def _time_ask(program: Path, config: Path, questions: list[str]) -> None:
    cold = _cpu("-m", "manyways", "ask", program, questions[0], "--config", config)
    with manyways.load(program, config=config) as loaded:
        loaded(questions[0])
        started = time.process_time()
        for question in questions[1:]:
            loaded(question)
    warm = 1000 * (time.process_time() - started) / (len(questions) - 1)
    print(f"ask: {cold:.1f} s. Each further question in Python: {warm:.1f} ms")


async def _time_serve(url: str, questions: list[str]) -> str:
    async with aiohttp.ClientSession() as session:

        async def ask(question: str) -> float:
            started = time.perf_counter()
            body = {"model": "program", "messages": [{"role": "user", "content": question}]}
            async with session.post(f"{url}/chat/completions", json=body, raise_for_status=True) as response:
                await response.read()
            return 1000 * (time.perf_counter() - started)

        first, *others = [await ask(question) for question in questions[:100]]
        crowd = questions[100:300]
        rate = 1000 * len(crowd) / max(await asyncio.gather(*map(ask, crowd)))
    return (
        f"{first:.0f} ms for the first request, then {statistics.median(others):.1f} ms; {rate:.0f} a second"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--labels", type=int, default=1_000)
    parser.add_argument("--rows", type=int, default=2_000)
    options = parser.parse_args()
    task, every = read_rows(options.file)
    training = asyncio.run(TrainingSet(rows=every.rows[: options.labels]).embedded("local", None, task))
    questions = [row.question.text for row in every.rows[options.labels :][: options.rows]]
    ways, policy = (Classifier(),), Vote(ways=("classifier",))
    spec = ProgramSpec(
        method="classifier", model="m", task=task, ways=ways, policy=policy, training_set=training
    )
    with tempfile.TemporaryDirectory() as folder, scripted_model() as model_url:
        program, config = Path(folder, "program.json"), Path(folder, "models.yaml")
        write_spec(spec, program)
        size = program.stat().st_size
        never_called = {"model": "openai/scripted", "api_base": model_url, "api_key": "none"}
        config.write_text(json.dumps({"model_list": [{"model_name": "m", "litellm_params": never_called}]}))
        print(f"With {options.labels:,} labels, the file takes {size / 1e6:.2f} MB")
        overhead = _time_run(program, config, questions)
        _time_ask(program, config, questions[:200])
        started = time.perf_counter()
        with endpoint(program, config) as url:
            ready = time.perf_counter() - started
            print(f"serve: {ready:.1f} s to start, {asyncio.run(_time_serve(url, questions))}")
    if overhead > _MOST_OVERHEAD or size > _MOST_BYTES * max(1, options.labels / 1_000):
        sys.exit(f"Missed a target: {_MOST_OVERHEAD} times the bare time, and 5 MB for 1,000 labels.")


if __name__ == "__main__":
    main()
