"""Measures what the embedded model's prefix cache saves when several ways answer several questions.

python -m benchmarks.prefix_cache [--model local] [--ways 2] [--questions 16]
"""

import argparse
import http.client
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from manyways.models.embedded.catalog import SLOTS
from manyways.models.embedded.server import EmbeddedServer, thread_count

INSTRUCTIONS = (
    "Work like a bookkeeper. Draw a table with one row for each quantity, giving its name, its value and "
    "where it came from. Close with the final number.",
    "Turn the story into algebra. Give each unknown a letter, write the equations that link the letters, "
    "and solve them in order. Close with the final number.",
    "Reply with a short Python function that computes the result from named variables, with one comment "
    "for each line of arithmetic. Close with the final number.",
    "Estimate first with round figures, then calculate exactly, and check that the two results lie near "
    "each other before you trust either. Close with the final number.",
)


@dataclass(frozen=True, slots=True)
class InstructedQuestion:
    instruction: str
    question: str


@dataclass(frozen=True, slots=True)
class Measurement:
    sent: int
    evaluated: int
    seconds: float


def measure(model: str, calls: Sequence[InstructedQuestion], *, cache: bool, concurrency: int) -> Measurement:
    """Each measurement has a server of its own, so that none inherits a warm cache."""
    server = EmbeddedServer(model)
    url = urlsplit(server.start())

    def prompt_tokens(call: InstructedQuestion) -> tuple[int, int]:
        messages = [
            {"role": "system", "content": call.instruction},
            {"role": "user", "content": call.question},
        ]
        # One reply token, because the cache changes only the time spent on the prompt.
        body = json.dumps({"messages": messages, "max_tokens": 1, "cache_prompt": cache})
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            headers = {"Authorization": f"Bearer {server.api_key}"}
            connection.request("POST", f"{url.path}/chat/completions", body, headers)
            reply = json.load(connection.getresponse())
        return reply["usage"]["prompt_tokens"], reply["timings"]["prompt_n"]

    try:
        started = time.perf_counter()
        with ThreadPoolExecutor(concurrency) as pool:
            sent, evaluated = zip(*pool.map(prompt_tokens, calls), strict=True)
        return Measurement(sum(sent), sum(evaluated), time.perf_counter() - started)
    finally:
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--ways", type=int, default=3, choices=range(1, len(INSTRUCTIONS) + 1))
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--concurrency", type=int, default=SLOTS)
    options = parser.parse_args()

    instructions = INSTRUCTIONS[: options.ways]
    questions = [f"{n} crates hold 6 jars each. How many jars?" for n in range(2, options.questions + 2)]
    grouped = [
        InstructedQuestion(instruction, question) for instruction in instructions for question in questions
    ]
    interleaved = [
        InstructedQuestion(instruction, question) for question in questions for instruction in instructions
    ]

    print(
        f"{options.model}: {len(instructions)} ways by {len(questions)} questions, "
        f"{options.concurrency} at a time, on {thread_count()} threads"
    )
    print(f"{'order':<16}{'prompt tokens':>14}{'evaluated':>11}{'saved':>7}{'seconds':>9}")
    for label, calls, cache in (
        ("grouped by way", grouped, True),
        ("interleaved", interleaved, True),
        ("cache off", grouped, False),
    ):
        result = measure(options.model, calls, cache=cache, concurrency=options.concurrency)
        saved = 1 - result.evaluated / result.sent
        print(f"{label:<16}{result.sent:>14}{result.evaluated:>11}{saved:>7.0%}{result.seconds:>9.1f}")


if __name__ == "__main__":
    main()
