"""Times every command, the Python API and the endpoint, on a small input and on ten times the usual size.

    python -m benchmarks.speed [PATTERN ...] [--seed N] [--tree FOLDER] [--keep FOLDER] [--under PROFILER]
    python -m benchmarks.speed --busy

Each case is a new process, so its start counts, and its model is a scripted server that answers at once.
A pattern picks cases by task, size and name, as "label large (compile|run)" does.
"""

import argparse
import asyncio
import compileall
import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.speed_server import Server, serving

_WIDTH, _DELAY, _QUESTIONS = 64, 0.5, 1920
_PACKAGES = ("src", "signatures", "programs", "optimizers", "evals")
_CLIENTS = 32
_INTERRUPTED = 130
_MOST_MB = 1_000
_ROWS = {  # of each input, when small and when large
    "train": (60, 2_000),
    "more": (72, 2_400),
    "test": (20, 1_000),
    "new": (20, 10_000),
    "recorded": (60, 2_000),
    "file": (20, 100_000),
}
_STUDY = {
    "version": 1,
    "data": [{"source": "test.csv", "dev": "train.csv", "dev_limit": 200}],
    "methods": ["auto", "cot"],
}
_BOTH, _NUMBER, _LABEL = ("number", "label"), ("number",), ("label",)
_LOAD = "import manyways; program = manyways.load('program.json'); "


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    line: str
    """The arguments of `manyways`, or else Python code."""
    targets: tuple[float, ...]
    """The most CPU seconds on the small input and, if it is timed, on the large one."""
    tasks: tuple[str, ...] = _BOTH
    is_stored: bool = False
    """Whether it finds the compile's replies in its store. Otherwise the store is empty."""

    @property
    def inputs(self) -> list[str]:
        return re.findall(rf"\b(?:{'|'.join(_ROWS)})\.\w+", self.line)


_COMPILE = Case("compile", "compile train.csv --model mock", (15, 60), is_stored=True)
_EXPORT = Case("store export", "store export replies.jsonl.gz", (1, 2), _NUMBER, is_stored=True)
CASES = (
    Case("--help", "--help", (0.5,), _NUMBER),
    Case("data, csv", "data file.csv", (1, 5)),
    *(
        Case(f"data, {kind}", f"data file.{kind}", (1, 5), _NUMBER)
        for kind in ("jsonl", "json", "parquet", "xlsx")
    ),
    Case("compile --dry-run", "compile train.csv --model mock --dry-run", (3, 5)),
    _COMPILE,
    Case("compile --from", "compile more.csv --from program.json --out refit.json", (15, 60), is_stored=True),
    Case("show", "show program.json", (2, 2)),
    Case("export", "export program.json --point 0 --out point.json", (2, 2)),
    Case("report", "report program.json --out page.html", (2, 2)),
    Case("ask", "ask program.json '{question}'", (3, 3)),
    Case("run", "run program.json new.csv --out answers.csv", (3, 50)),
    Case("run, xlsx", "run program.json test.xlsx --out answers.xlsx", (3, 8), _NUMBER),
    Case("eval", "eval program.json test.csv --out graded.csv", (3, 8)),
    Case("compare", "compare test.csv --methods program.json,cot --model mock --no-track", (4, 10)),
    Case("study", "study study.yaml --model mock --out {scratch}", (10, 40), _LABEL, is_stored=True),
    Case("tune", "tune recorded.jsonl --no-track", (5, 30), (*_BOTH, "choice")),
    Case("serve", "serve program.json --port 0", (4, 10)),
    Case("store", "store", (1, 1), _NUMBER, is_stored=True),
    _EXPORT,
    Case("store import", "store import replies.jsonl.gz", (1, 2), _NUMBER),
    Case("store prune", "store prune --all", (1, 1), _NUMBER, is_stored=True),
    Case("Python: import", "import manyways", (1.5,), _NUMBER),
    Case("Python: load", _LOAD, (2, 2)),
    Case(
        "Python: 100 calls",
        _LOAD + "[program(f'{n}. {question}') for n in range(100)]",
        (4, 4),
    ),
    Case(
        "Python: compile",
        "import manyways; manyways.compile('train.csv', model='mock', embedder='none', track=False)",
        (10, 50),
        _LABEL,
    ),
    Case("Python: evaluate", _LOAD + "manyways.evaluate(program, 'test.csv')", (3, 8), _NUMBER),
    Case(
        "Python: predict",
        _LOAD + "import pandas; program.predict(pandas.read_csv('more.csv'))",
        (3, 14),
        _NUMBER,
    ),
    Case(
        "Python: compare",
        _LOAD + "manyways.compare('test.csv', [program, 'cot'], model='mock', track=False)",
        (4, 10),
        _LABEL,
    ),
)


@dataclass(frozen=True, slots=True)
class Timing:
    cpu: float
    wall: float
    megabytes: float


@dataclass(frozen=True, slots=True)
class Bench:
    """One task at one size: a folder of inputs, and the source tree that is timed on them."""

    folder: Path
    task: str
    size: int
    """0 for small, and 1 for large."""
    server: Server
    tree: Path
    seed: int

    def rows(self, name: str) -> int:
        return _ROWS[Path(name).stem][self.size]

    def draw(self, names: Sequence[str]) -> None:
        """Write the inputs that are not there yet, in another process so that this one stays small."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "study.yaml").write_text(json.dumps(_STUDY))
        missing = [path for name in dict.fromkeys(names) if not (path := self.folder / name).exists()]
        if pairs := [str(each) for path in missing for each in (path, self.rows(path.name))]:
            command = [sys.executable, "-m", "benchmarks.speed_inputs", str(self.seed), self.task, *pairs]
            subprocess.run(command, check=True)

    def time(self, case: Case, under: Sequence[str] = ()) -> Timing:
        """Run a case, after any others whose files it reads."""
        self.draw([*case.inputs, "train.csv", "test.csv"])
        needs_program = case is not _COMPILE and (case.is_stored or "program.json" in case.line)
        if needs_program and not (self.folder / "program.json").exists():
            self.time(_COMPILE)
        if case.name == "store import" and not (self.folder / "replies.jsonl.gz").exists():
            self.time(_EXPORT)
        with tempfile.TemporaryDirectory() as scratch:
            home, compiled = Path(scratch, "home"), self.folder / "home"
            if case is _COMPILE:
                shutil.rmtree(home := compiled, ignore_errors=True)
            elif case.is_stored:
                shutil.copytree(compiled, home)
            self.server.tally()
            return self._time(case, under, home, scratch)

    def _time(self, case: Case, under: Sequence[str], home: Path, scratch: str) -> Timing:
        with (self.folder / "test.csv").open(encoding="utf-8") as file:
            questions = [row["question"] for row in csv.DictReader(file)]
        line = case.line.replace("{scratch}", f"{scratch}/out").replace("{question}", questions[0])
        arguments = ["-c", line] if "import manyways" in line else ["-m", "manyways", *shlex.split(line)]
        command = [*under, sys.executable, *arguments]
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("MANYWAYS_", "MLFLOW_"))} | {
            "MANYWAYS_HOME": str(home),
            "MANYWAYS_CONFIG": str(self.server.config),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": str(self.tree / "src"),
        }
        began, log = time.monotonic(), self.folder / "errors.txt"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
            ) as process,
        ):
            assert process.stdout
            if case.name == "serve" and (port := re.search(r"http://\S+:(\d+)", process.stdout.readline())):
                try:
                    _ask_endpoint(int(port[1]), questions)
                finally:
                    process.terminate()
            process.stdout.read()
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, _INTERRUPTED):
            raise RuntimeError(" ".join(log.read_text().split())[-200:])
        megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Timing(used.ru_utime + used.ru_stime, time.monotonic() - began, megabytes)


def _ask_endpoint(port: int, questions: Sequence[str]) -> None:
    def client(own: Sequence[str]) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for question in own:
                body = json.dumps({"model": "program", "messages": [{"role": "user", "content": question}]})
                connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
                if b'"choices"' not in (reply := connection.getresponse().read()):
                    raise RuntimeError(reply.decode())

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(client, (questions[n::_CLIENTS] for n in range(_CLIENTS))))


def rows_of(
    benches: Sequence[Bench], patterns: Sequence[str], under: Sequence[str]
) -> list[tuple[Case, str]]:
    """Time one task at each size, and return the table's row for each case that a pattern picks."""

    def is_wanted(case: Case, bench: Bench) -> bool:
        name = f"{bench.task} {('small', 'large')[bench.size]} {case.name}"
        is_timed = bench.task in case.tasks and bench.size < len(case.targets)
        return is_timed and any(re.search(pattern, name) for pattern in patterns)

    def figures(case: Case, bench: Bench) -> str:
        if not is_wanted(case, bench):
            return "| | | |"
        try:
            took, target = bench.time(case, under), case.targets[bench.size]
        except RuntimeError as error:  # such as a command that an older tree lacks
            print(f"{case.name} failed: {error}", file=sys.stderr)
            return "failed | | | |"
        mark = "" if took.cpu <= target and took.megabytes <= _MOST_MB else ", missed"
        calls = bench.server.tally()[0]
        return f"{took.cpu:.1f} | {target:g}{mark} | {took.wall:.1f} | {took.megabytes:.0f} | {calls:,}"

    for bench in benches:
        bench.draw([name for case in CASES if is_wanted(case, bench) for name in case.inputs])
    rows = []
    for case in CASES:
        if any(is_wanted(case, bench) for bench in benches):
            row = (
                f"| {case.name} | {benches[0].task} | {' | '.join(figures(case, each) for each in benches)} |"
            )
            print(row, file=sys.stderr)
            rows.append((case, row))
    return rows


def question(number: int) -> str:
    return f"What is {number} plus {7 * number}?"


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


def busy(bench: Bench) -> None:
    """Print how busy each client keeps a provider that takes its time."""

    def command(line: str) -> Callable[[Server], float]:
        return lambda _: bench.time(Case(line, f"{line} --model mock --concurrency {_WIDTH}", ())).cpu

    clients = {
        "manyways eval cot": command("eval cot train.csv"),
        "manyways compile, 500 questions": command("compile train.csv --limit 500"),
        "manyways eval of that program": command("eval program.json new.csv --limit 2000"),
        "AsyncOpenAI": bare_client,
        "dspy.Evaluate": dspy_evaluate,
    }
    print(f"{'client':<34}{'calls':>7}{'of the limit':>14}{'CPU ms a call':>15}")
    for name, client in clients.items():
        cpu = client(bench.server)
        calls, seconds = bench.server.tally()
        print(f"{name:<34}{calls:>7}{calls * _DELAY / _WIDTH / seconds:>14.1%}{1000 * cpu / calls:>15.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=[""], metavar="PATTERN")
    parser.add_argument("--seed", type=int, default=1, help="of the inputs")
    parser.add_argument(
        "--tree", type=Path, default=Path(__file__).parents[1], help="another checkout to time"
    )
    parser.add_argument("--keep", type=Path, help="keep the inputs and programs here, for the next run")
    parser.add_argument("--under", type=shlex.split, default=[], help="a profiler to start each case with")
    parser.add_argument("--jobs", type=int, default=2, help="tasks that are timed at once, each on one core")
    parser.add_argument("--busy", action="store_true", help="measure how busy a slow provider is kept")
    options = parser.parse_args()
    for package in _PACKAGES:  # as an installation does, or each start would compile them again
        compileall.compile_dir(options.tree / package, quiet=2)

    @contextmanager
    def benches(task: str) -> Iterator[list[Bench]]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, f"{task}-{options.seed}").resolve()
            folder.mkdir(parents=True, exist_ok=True)
            with serving(folder, _DELAY * options.busy) as server:
                tree = options.tree.resolve()
                yield [Bench(folder / str(size), task, size, server, tree, options.seed) for size in (0, 1)]

    def timed(task: str) -> list[tuple[Case, str]]:
        with benches(task) as sizes:
            return rows_of(sizes, options.patterns, options.under)

    if options.busy:
        with benches("number") as (_, large):
            busy(large)
        return
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = [row for each in pool.map(timed, (*_BOTH, "choice")) for row in each]
    heads = "CPU s | Target | Wall s | MB | Calls |"
    print(f"| Case | Task | Small: {heads} Large: {heads}\n|---|---|{'---:|' * 10}")
    print(*(row for _, row in sorted(rows, key=lambda pair: CASES.index(pair[0]))), sep="\n")
    if any("missed" in row or "failed" in row for _, row in rows):
        sys.exit(f"A case failed, or missed its target of CPU time or of {_MOST_MB:,} MB.")


if __name__ == "__main__":
    main()
