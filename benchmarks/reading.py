"""How well, and how fast, answers are read from the recorded replies of real models.

    python -m benchmarks.reading RECORDED_FOLDER [--disagreements]

The rules were first written on each file's even rows, so the odd rows are also reported apart.
"""

import argparse
import gzip
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel

from manyways.answers import canonical, extract, same, vote
from manyways.core.intervals import wilson
from manyways.core.task import AnswerType

TARGET = 0.995
LABELLED = (
    "gsm8k_gpt3_labelled",
    "gsm8k_cot_python_equations_gpt35",
    "math_reward_scored_qwen",
    "math_plans_llama405b",
)
WITH_ANSWERS = (
    "mgsm_languages_gpt35",
    "last_letters_samples_gpt35",
    "date_cot_python_gpt35",
    "date_cot_python_gpt4",
    "navigate_cot_python_gpt4",
    "gsm8k_cot_python_gpt4",
)
CODEX = "bbh_cot_direct_codex"
TEXT_ONLY = (CODEX, "gsm8k_json_five_models", "math_level5_json_five_models")
PLANS = "bbh_plans_llama405b_mistral_large"
FREE_TEXT_TASKS = ("dyck_languages", "sports_understanding", "web_of_lies", "word_sorting")
COSTLY_FORMULAS = (
    "7^{7^{7^{7}}}",
    "(10^{9})!",
    "500!/499!+" * 29 + "x=y",
    r"\binom{x}{150}-" * 19 + "x=y",
    r"\ln 2^{4000}+" * 22 + "x=y",
    "x^{150}=y," * 29 + "1",
)


class LabelledReply(BaseModel):
    format: str
    text: str | None = None
    answer: str | None = None
    correct: bool | None = None


class LabelledQuestion(BaseModel):
    id: str
    question: str
    gold: str
    answer_type: AnswerType
    candidates: list[LabelledReply]
    task: str | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    row: LabelledQuestion
    candidate: LabelledReply
    odd: bool
    answer: str | None
    seconds: float

    @property
    def right(self) -> bool:
        return same(self.answer, self.row.gold, self.row.answer_type)


def rows_of(folder: Path, name: str) -> Iterator[LabelledQuestion]:
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        yield from map(LabelledQuestion.model_validate_json, lines)


def read(folder: Path, name: str, source: Callable[[LabelledReply], str | None]) -> Iterator[Reading]:
    """Extract from each candidate for which `source` gives a text."""
    for number, row in enumerate(rows_of(folder, name)):
        for candidate in row.candidates:
            if (text := source(candidate)) is not None:
                start = time.process_time()
                answer = extract(text, row.answer_type, question=row.question)
                yield Reading(row, candidate, number % 2 == 1, answer, time.process_time() - start)


def prose(candidate: LabelledReply) -> str | None:
    return None if candidate.format.startswith(("python", "equations")) else candidate.text


def share(outcomes: Iterable[bool]) -> str:
    counted = list(outcomes)
    estimate = wilson(sum(counted), len(counted))
    return f"{estimate.value:.2%} ({estimate.low:.2%} to {estimate.high:.2%}, n={estimate.n:,})"


def report(name: str, readings: list[Reading], test: Callable[[Reading], bool]) -> None:
    odd = share(test(reading) for reading in readings if reading.odd)
    print(f"  {name}: {share(map(test, readings))}; odd rows {odd}")


def list_disagreements(readings: list[Reading], agrees: Callable[[Reading], bool]) -> None:
    for reading in readings:
        if not agrees(reading):
            print(
                f"    {reading.row.id}: gold {reading.row.gold!r}, recorded {reading.candidate.answer!r}, "
                f"read {reading.answer!r} from {(reading.candidate.text or '')[-120:]!r}"
            )


def agrees_with_label(reading: Reading) -> bool:
    return reading.right == reading.candidate.correct


def agrees_with_answer(reading: Reading) -> bool:
    kind = reading.row.answer_type
    return canonical(reading.answer, kind) == canonical(reading.candidate.answer, kind)


def right_as_recorded(reading: Reading) -> bool:
    return same(reading.candidate.answer, reading.row.gold, reading.row.answer_type)


def right_by_codex_rule(reading: Reading) -> bool:
    stated = (reading.candidate.text or "").rpartition("the answer is")[2]
    return stated.strip().removesuffix(".") == reading.row.gold


def right_by_strict_match(reading: Reading) -> bool:
    answer, gold = (
        re.sub(r"""[.()"'`*]""", "", text or "") for text in (reading.candidate.answer, reading.row.gold)
    )
    return answer.strip() == gold.strip()


def report_figures(name: str, readings: list[Reading]) -> None:
    rows = [list(group) for _, group in groupby(readings, key=lambda reading: reading.row.id)]
    formats = {reading.candidate.format for reading in readings}
    best = max(sum(r.right for r in readings if r.candidate.format == each) for each in formats) / len(rows)
    voted = sum(vote_is_right(row) for row in rows) / len(rows)
    oracle = sum(any(reading.right for reading in row) for row in rows) / len(rows)
    report(name, readings, lambda reading: reading.right)
    print(f"    best format {best:.1%}, vote {voted:.1%}, oracle {oracle:.1%}, of {len(rows):,} questions")


def vote_is_right(readings: list[Reading]) -> bool:
    row = readings[0].row
    return same(vote([reading.answer for reading in readings], row.answer_type), row.gold, row.answer_type)


def seconds_for_key(formula: str) -> tuple[float, float]:
    """On the clock, and of CPU."""
    clock, cpu = time.perf_counter(), time.thread_time()
    canonical(formula, "math")
    return time.perf_counter() - clock, time.thread_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure answer reading on recorded replies.")
    parser.add_argument("folder", type=Path, help="the folder of recorded .jsonl.gz files")
    parser.add_argument(
        "--disagreements", action="store_true", help="list the replies that we read otherwise"
    )
    arguments = parser.parse_args()
    if not (arguments.folder / f"{PLANS}.jsonl.gz").is_file():
        parser.error(f"{arguments.folder} has no {PLANS}.jsonl.gz. Name the folder of recorded replies.")
    explain = list_disagreements if arguments.disagreements else lambda readings, agrees: None

    # First, so that the time of loading mpmath counts.
    with ThreadPoolExecutor(1) as worker:
        clock, cpu = max(worker.map(seconds_for_key, COSTLY_FORMULAS))
    print(f"Slowest key of a costly formula: {clock:.2f} s, {cpu:.2f} s of CPU")

    files = {name: list(read(arguments.folder, name, prose)) for name in LABELLED + WITH_ANSWERS + TEXT_ONLY}
    seconds = sorted(reading.seconds for readings in files.values() for reading in readings)
    median, slow = (1000 * seconds[int(part * len(seconds))] for part in (0.5, 0.99))
    print(f"CPU per extraction: median {median:.2f} ms, 99th percentile {slow:.2f} ms, n={len(seconds):,}")

    print("Agreement with the `correct` labels")
    for name in LABELLED:
        report(name, files[name], agrees_with_label)
        explain(files[name], agrees_with_label)
    labelled = [reading for name in LABELLED for reading in files[name]]
    report("all", labelled, agrees_with_label)

    print("Agreement with the recorded answers")
    for name in WITH_ANSWERS:
        report(name, files[name], agrees_with_answer)
        ours, theirs = (sum(map(test, files[name])) for test in (lambda r: r.right, right_as_recorded))
        print(f"    right as we read them: {ours:,}; as recorded: {theirs:,}")
        explain(files[name], agrees_with_answer)

    print("Accuracy where only the text is recorded")
    for name in TEXT_ONLY:
        report_figures(name, files[name])
    report(
        "Codex, agreement with its authors' rule", files[CODEX], lambda r: r.right == right_by_codex_rule(r)
    )
    explain(files[CODEX], lambda reading: reading.right == right_by_codex_rule(reading))

    print("Accuracy of the free-text answers to BBH plans")
    plans = list(read(arguments.folder, PLANS, lambda candidate: candidate.answer or ""))
    for task in (*FREE_TEXT_TASKS, None):
        readings = [reading for reading in plans if task in (None, reading.row.task)]
        report(task or "all tasks", readings, lambda reading: reading.right)
        print(f"    by strict match {share(map(right_by_strict_match, readings))}")

    if sum(map(agrees_with_label, labelled)) < TARGET * len(labelled):
        raise SystemExit(f"Agreement with the labels is below the target of {TARGET:.1%}.")


if __name__ == "__main__":
    main()
