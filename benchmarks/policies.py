"""Measures the search, with its defaults, against its peers on recorded replies.

python -m benchmarks.policies RECORDED_FOLDER SUITE... [--splits N]

Each split fits the search and its peer on the same questions, and tests both on the rest.
"""

import argparse
import asyncio
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

import numpy as np

from manyways.core.cells import Cell, Rating
from manyways.core.intervals import wilson
from manyways.core.task import Question
from manyways.core.usage import Unit
from manyways.evals.evaluate import replayed
from manyways.evals.recorded import RecordedPanel, RecordedQuestion, read_records
from manyways.evals.table import Table, amount
from manyways.optimizers.fitting.logit import Floats
from manyways.optimizers.fitting.results import Fit
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.search import fit
from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.policies.base import Policy, replay
from manyways.programs.policies.vote import Vote

FIRST_SEED = 200
"""The defaults were chosen on splits with lower seeds."""

# The first release was developed on these six.
SIX_TABLES = (
    "mgsm_languages_gpt35",
    "gsm8k_cot_python_equations_gpt35",
    "gsm8k_cot_python_gpt4",
    "date_cot_python_gpt35",
    "navigate_cot_python_gpt4",
    "last_letters_samples_gpt35",
)
# Later defaults were chosen with these in view too.
SEEN_TABLES = (
    "boolq_eleven_models_confidence",
    "gsm8k_json_five_models",
    "math_level5_json_five_models",
    "gsm8k_gpt3_labelled",
    "exams_cot_nine_models_priced",
    "clutrr_five_formats_gpt4",
)
UNSEEN_TABLES = (
    "bbh_cot_direct_codex",
    "date_cot_python_gpt4",
    "math_plans_llama405b",
    "math_reward_scored_qwen",
)
# The only table with log-probabilities, so it was in view too.
PRICED_TABLE = "medmcqa_nine_models_priced"
# Every other task of this one played no part, and each is a table of its own.
BBH_TABLE = "bbh_plans_llama405b_mistral_large"
# Those whose ways are good enough that a precision of 95% is often promised.
PRECISION_TABLES = (PRICED_TABLE, *SIX_TABLES[1:3], SEEN_TABLES[1])

_MOST_WAYS, _MOST_TEST_QUESTIONS = 40, 1100
_PRICE = SearchSettings().token_price
_PRECISION, _PRECISION_LABELS, _PRECISION_TRIALS = 0.95, 500, 20


@dataclass(frozen=True, slots=True)
class Score:
    """Accuracy in points, and the mean spending on a question."""

    accuracy: float
    spend: float

    @property
    def net(self) -> float:
        """The accuracy, less the search's default price for each doubling of the spending."""
        return self.accuracy - _PRICE * math.log2(self.spend)


class Replies:
    """Serves the cells of a filled table again, so that each search starts with none."""

    def __init__(self, block: Table) -> None:
        self._block, self._rows = block, {id(row.example.question): row for row in block.rows}
        self.served = 0

    def empty_table(self, width: int = 64) -> Table:
        rows = tuple(replace(row, source=self, cells={}, ratings={}, grades={}) for row in self._block.rows)
        return replace(Table.of(self._block.task, (), width=width), ways=self._block.ways, rows=rows)

    async def answer(self, way: str, question: Question) -> Cell:
        self.served += 1
        return self._rows[id(question)].cells[way]

    async def rate(self, way: str, question: Question, cell: Cell) -> Rating:
        return self._rows[id(question)].ratings[way]


@dataclass(frozen=True, slots=True)
class Partition:
    """One split of a table into questions to fit on and questions to test on."""

    dev: Table
    test: Table
    unit: Unit

    @classmethod
    def of(cls, table: Table, labels: int, seed: int) -> "Partition":
        """Fit on `labels` questions, and at most half."""
        order = random.Random(seed).sample(range(len(table.rows)), len(table.rows))
        size = min(labels, len(order) // 2)
        return cls(
            table.take(order[:size]), table.take(order[size:][:_MOST_TEST_QUESTIONS]), table.unit("money")
        )

    def search(self, source: Replies | None = None, **settings: object) -> Fit:
        """Run the search as `manyways tune` does."""
        judge = any(r.score is not None for row in self.dev.rows for r in row.ratings.values())
        chosen = SearchSettings.parse(settings, race=False, judge=judge, unit=self.unit)
        return asyncio.run(fit((source or Replies(self.dev)).empty_table(), chosen))

    def score(self, policy: Policy) -> Score:
        result = replayed(policy, self.test)
        return Score(100 * result.accuracy.value, amount(result.usage, self.unit) / len(result.scored))


def best_single_way(split: Partition) -> Score:
    return split.score(Vote(ways=(split.dev.best_way.name,)))


def adaptive_consistency(split: Partition) -> Score:
    """Score the published rule, with the formats taken in turn."""
    return split.score(AdaptiveConsistency(ways=split.dev.names))


def best_cascade(split: Partition) -> Score:
    """Score the two models and the log-probability threshold between them that net most on dev."""

    def arrays(table: Table) -> tuple[Floats, Floats, Floats]:
        cells = [[row.cells[way] for way in table.names] for row in table.rows]
        logprobs = [[-99.0 if cell.logprob is None else cell.logprob for cell in row] for row in cells]
        return (
            table.grades,
            np.array([[cell.usage.cost for cell in row] for row in cells]),
            np.array(logprobs),
        )

    def run(table: tuple[Floats, Floats, Floats], first: int, second: int, threshold: float) -> Score:
        grades, costs, logprobs = table
        unsure = logprobs[:, first] < threshold
        accuracy = np.where(unsure, grades[:, second], grades[:, first]).mean()
        return Score(100 * accuracy, (costs[:, first] + unsure * costs[:, second]).mean())

    dev = arrays(split.dev)
    cascades = (
        (first, second, threshold)
        for first, second in permutations(range(len(split.dev.ways)), 2)
        for threshold in np.quantile(dev[2][:, first], np.arange(0, 1, 0.05))
    )
    return run(arrays(split.test), *max(cascades, key=lambda cascade: run(dev, *cascade).net))


Peer = Callable[[Partition], Score]
SUITES: dict[str, tuple[Sequence[str], int, Peer]] = {
    "cascade": ((PRICED_TABLE,), 200, best_cascade),
    "six": (SIX_TABLES, 200, adaptive_consistency),
    "seen-200": (SEEN_TABLES, 200, best_single_way),
    "seen-40": (SEEN_TABLES, 40, best_single_way),
    "unseen-200": (UNSEEN_TABLES, 200, best_single_way),
    "unseen-40": (UNSEEN_TABLES, 40, best_single_way),
}
BBH_LABELS = {"bbh-40": 40, "bbh-half": 200}


def filled(records: Sequence[RecordedQuestion]) -> Table:
    """Read and grade every reply once, for all the splits."""
    table = RecordedPanel(records).table(records)
    return asyncio.run(table.with_ways(table.ways[:_MOST_WAYS]).filled(rated=True))


def unseen_tasks(path: Path) -> dict[str, Table]:
    records = read_records(path)
    tasks = sorted({record.task for record in records})[::2]
    return {task: filled([record for record in records if record.task == task]) for task in tasks}


def compare(tables: dict[str, Table], labels: int, peer: Peer, seeds: range, price: float) -> None:
    """Print a line for each table, and their mean with a 95% interval over the splits."""
    print(
        "| Table | Peer | manyways | Gain | Spending, as a multiple | Net gain |\n|---|---|---|---|---|---|"
    )
    by_table = []
    for name, table in tables.items():
        splits = [Partition.of(table, labels, seed) for seed in seeds]
        by_table.append(
            [(split.score(split.search(token_price=price).chosen.policy), peer(split)) for split in splits]
        )
        _print_line(name, by_table[-1])
    _print_line(
        "mean",
        [
            (_mean([a for a, _ in split]), _mean([b for _, b in split]))
            for split in zip(*by_table, strict=True)
        ],
    )


def _mean(scores: Sequence[Score]) -> Score:
    return Score(fmean(score.accuracy for score in scores), geometric_mean(score.spend for score in scores))


def _print_line(name: str, pairs: Sequence[tuple[Score, Score]]) -> None:
    from scipy.special import stdtrit

    def interval(values: Sequence[float]) -> str:
        half = stdtrit(len(values) - 1, 0.975) * stdev(values) / math.sqrt(len(values))
        return f"{fmean(values):+.2f} ± {half:.2f}"

    ours, theirs = _mean([a for a, _ in pairs]), _mean([b for _, b in pairs])
    multiples = [a.spend / b.spend for a, b in pairs]
    print(
        f"| {name} | {theirs.accuracy:.1f} | {ours.accuracy:.1f} "
        f"| {interval([a.accuracy - b.accuracy for a, b in pairs])} "
        f"| {ours.spend / theirs.spend:.2f} ({min(multiples):.2f} to {max(multiples):.2f}) "
        f"| {interval([a.net - b.net for a, b in pairs])} |",
        flush=True,
    )


def promises(tables: dict[str, Table], seeds: range) -> None:
    """Print how often a precision is promised, and how often the test questions then bear it out."""
    print("| Table | Splits | Promised | Kept | Precision | Coverage |\n|---|---|---|---|---|---|")
    everywhere = []
    for name, table in tables.items():
        outcomes = []
        for seed in seeds:
            split = Partition.of(table, _PRECISION_LABELS, seed)
            found = split.search(target_precision=_PRECISION, trials=_PRECISION_TRIALS)
            if (least := found.min_confidence) is not None:
                decisions = [(row, replay(found.chosen.policy, row.responses)) for row in split.test.rows]
                grades = [row.grade_decision(d) for row, d in decisions if d.abstain_below(least).cell]
                outcomes.append((fmean(grades or [1]), len(grades) / len(decisions)))
        kept = sum(precision >= _PRECISION for precision, _ in outcomes)
        means = " | ".join(f"{fmean(each):.1%}" for each in zip(*outcomes, strict=True)) or "- | -"
        print(f"| {name} | {len(seeds)} | {len(outcomes)} | {kept} | {means} |", flush=True)
        everywhere += [precision >= _PRECISION for precision, _ in outcomes]
    share = wilson(sum(everywhere), len(everywhere))
    print(
        f"\nKept {sum(everywhere)} of {share.n} promises (95% interval {share.low:.1%} to {share.high:.1%})."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="+", choices=[*SUITES, *BBH_LABELS, "precision"])
    parser.add_argument("--splits", type=int, default=10, help="2 or more")
    parser.add_argument("--token-price", type=float, default=_PRICE, help="the search's setting")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + max(2, options.splits))
    read = cache(lambda name: filled(read_records(options.folder / f"{name}.jsonl.gz")))
    for suite in options.suites:
        print(f"\n{suite}\n")
        if suite == "precision":
            promises({name: read(name) for name in PRECISION_TABLES}, seeds)
        elif suite in BBH_LABELS:
            tasks = unseen_tasks(options.folder / f"{BBH_TABLE}.jsonl.gz")
            compare(tasks, BBH_LABELS[suite], best_single_way, seeds, options.token_price)
        else:
            names, labels, peer = SUITES[suite]
            compare({name: read(name) for name in names}, labels, peer, seeds, options.token_price)


if __name__ == "__main__":
    main()
