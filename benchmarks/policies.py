"""Measures the search, with its defaults, against its peers on recorded replies.

python -m benchmarks.policies RECORDED_FOLDER SUITE... [--splits N] [--tracer PYTHON]

Each split fits the search and its peer on the same questions, and tests both on the rest.
"""

import argparse
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

import numpy as np

from benchmarks import peers
from benchmarks.splits import FIRST_SEED, PRICE, Partition, Score, TextSplit, filled
from manyways.core.intervals import wilson
from manyways.evals.recorded import Candidate, RecordedQuestion, read_records
from manyways.evals.table import Table
from manyways.optimizers.tuning import BEST_FORMAT, CHOSEN, FIRST_FORMAT
from manyways.programs.policies.base import replay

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
# Its first way is GPT-4. The classifier's part in the search was developed on these three.
BANKING = "banking77_gpt4_gpt35"
LABEL_TABLES = (BANKING, "phrasebank_direct_cot_three_models", "boolq_eleven_models_confidence")
HELD_OUT_TABLES = ("stance_twelve_models", "mmlu_nine_models_priced", "strategyqa_five_formats_codex")
WEAK_MAJORITY = "simulated_weak_majority"

_PRECISION, _PRECISION_LABELS, _PRECISION_TRIALS = 0.95, 500, 20

Pair = tuple[Score, Score]
"""The search's score on one split, and its peer's."""


class Suites:
    """Runs suites on the tables of one folder."""

    def __init__(self, folder: Path, seeds: range, price: float, tracer: Path | None) -> None:
        self._seeds, self._price, self._tracer = seeds, price, tracer
        self._records = cache(lambda name: _read(folder, name))
        self._table = cache(lambda name: filled(self._records(name)))

    def search(self, names: Sequence[str], labels: int, peer: Callable[[Partition], Score]) -> None:
        """Compare the search over the recorded ways with a peer."""
        _print_table((name, self._searches(self._table(name), labels, peer)) for name in names)

    def bbh(self, labels: int) -> None:
        records = self._records(BBH_TABLE)
        tasks = sorted({record.task for record in records})[::2]
        tables = ((task, filled([record for record in records if record.task == task])) for task in tasks)
        _print_table((task, self._searches(table, labels, peers.best_single_way)) for task, table in tables)

    def tune(self, names: Sequence[str], labels: int, peer: str = BEST_FORMAT, **settings: object) -> None:
        """Compare `manyways tune`, classifier included, with one of its own baselines."""

        def pairs(name: str) -> list[Pair]:
            splits = (TextSplit.of(self._records(name), labels, seed) for seed in self._seeds)
            return [self._tuned(split, peer, **settings) for split in splits]

        _print_table((name, pairs(name)) for name in names)

    def unlabelled(self) -> None:
        """Compare 200 labels and 2,000 unlabelled rows with GPT-4 alone and, if it is given, with TRACER."""
        splits = [TextSplit.of(self._records(BANKING), 200, seed, unlabelled=2000) for seed in self._seeds]
        pairs = [self._tuned(split, FIRST_FORMAT) for split in splits]
        _print_table([("against GPT-4", pairs)])
        if python := self._tracer:
            theirs = (peers.tracer(split, python) for split in splits)
            _print_table([("against TRACER", [(a, b) for (a, _), b in zip(pairs, theirs, strict=True)])])

    def coverage(self, labels: int) -> None:
        """Print the share of Banking77 that is answered at the precision. With no promise, none is."""
        ours, theirs, calls = [], [], []
        for seed in self._seeds:
            split = TextSplit.of(self._records(BANKING), labels, seed)
            tuned = split.tune(target_precision=_PRECISION)
            result, promised = tuned.graded[CHOSEN], tuned.fit.min_confidence is not None
            ours.append((result.precision.value, result.coverage) if promised else (1.0, 0.0))
            calls.append(result.calls_per_question)
            theirs.append(peers.agreement(split))
        print("| Method | Precision | Coverage | Splits that reach it | Calls |\n|---|---|---|---|---|")
        for name, outcomes, spent in (("agreement", theirs, 1.0), ("manyways", ours, fmean(calls))):
            precision, coverage = (
                _interval([100 * x for x in each], "") for each in zip(*outcomes, strict=True)
            )
            kept = sum(precision >= _PRECISION and coverage > 0 for precision, coverage in outcomes)
            print(f"| {name} | {precision} | {coverage} | {kept} of {len(outcomes)} | {spent:.2f} |")

    def promises(self) -> None:
        """Print how often a precision is promised, and how often the test questions bear it out."""
        print("| Table | Splits | Promised | Kept | Precision | Coverage |\n|---|---|---|---|---|---|")
        everywhere = []
        for name in PRECISION_TABLES:
            outcomes = []
            for seed in self._seeds:
                split = Partition.of(self._table(name), _PRECISION_LABELS, seed)
                found = split.search(target_precision=_PRECISION, trials=_PRECISION_TRIALS)
                if (least := found.min_confidence) is not None:
                    decisions = [(row, replay(found.chosen.policy, row.responses)) for row in split.test.rows]
                    grades = [row.grade_decision(d) for row, d in decisions if d.abstain_below(least).cell]
                    outcomes.append((fmean(grades or [1]), len(grades) / len(decisions)))
            kept = sum(precision >= _PRECISION for precision, _ in outcomes)
            means = " | ".join(f"{fmean(each):.1%}" for each in zip(*outcomes, strict=True)) or "- | -"
            print(f"| {name} | {len(self._seeds)} | {len(outcomes)} | {kept} | {means} |", flush=True)
            everywhere += [precision >= _PRECISION for precision, _ in outcomes]
        share = wilson(sum(everywhere), len(everywhere))
        print(f"\nKept {sum(everywhere)} of {share.n} promises ({share.low:.1%} to {share.high:.1%}).")

    def _searches(self, table: Table, labels: int, peer: Callable[[Partition], Score]) -> list[Pair]:
        splits = (Partition.of(table, labels, seed) for seed in self._seeds)
        return [
            (each.score(each.search(token_price=self._price).chosen.policy), peer(each)) for each in splits
        ]

    def _tuned(self, split: TextSplit, peer: str, **settings: object) -> Pair:
        tuned = split.tune(token_price=self._price, **settings)
        return Score.of(tuned.graded[CHOSEN], tuned.settings.unit), Score.of(
            tuned.graded[peer], tuned.settings.unit
        )


SUITES: dict[str, Callable[[Suites], None]] = {
    "cascade": partial(Suites.search, names=[PRICED_TABLE], labels=200, peer=peers.best_cascade),
    "six": partial(Suites.search, names=SIX_TABLES, labels=200, peer=peers.adaptive_consistency),
    "seen-200": partial(Suites.search, names=SEEN_TABLES, labels=200, peer=peers.best_single_way),
    "seen-40": partial(Suites.search, names=SEEN_TABLES, labels=40, peer=peers.best_single_way),
    "unseen-200": partial(Suites.search, names=UNSEEN_TABLES, labels=200, peer=peers.best_single_way),
    "unseen-40": partial(Suites.search, names=UNSEEN_TABLES, labels=40, peer=peers.best_single_way),
    "weak-majority": partial(Suites.search, names=[WEAK_MAJORITY], labels=40, peer=peers.best_single_way),
    "bbh-half": partial(Suites.bbh, labels=200),
    "bbh-40": partial(Suites.bbh, labels=40),
    "precision": Suites.promises,
    "banking": partial(Suites.tune, names=[BANKING], labels=1000, peer=FIRST_FORMAT),
    "banking-race": partial(Suites.tune, names=[BANKING], labels=1000, peer=FIRST_FORMAT, race=True),
    "unlabelled": Suites.unlabelled,
    "coverage": partial(Suites.coverage, labels=2000),
    "labels-400": partial(Suites.tune, names=LABEL_TABLES, labels=400),
    "labels-40": partial(Suites.tune, names=LABEL_TABLES, labels=40),
    "held-out-400": partial(Suites.tune, names=HELD_OUT_TABLES, labels=400),
    "held-out-40": partial(Suites.tune, names=HELD_OUT_TABLES, labels=40),
}


def weak_majority() -> list[RecordedQuestion]:
    """Draw one way that is 72% right among eleven at 31% to 57%, whose mistakes are correlated."""
    random, questions, classes = np.random.default_rng(0), 1200, np.arange(3)
    gold, shared = random.integers(3, size=questions), random.normal(size=(questions, 3))
    answers = []
    for accuracy in (0.5, 0.48, 0.45, 0.42, 0.72, 0.57, 0.55, 0.53, 0.4, 0.37, 0.34, 0.31):
        noise = shared + random.normal(size=(questions, 3))
        is_gold = gold[:, None] == classes
        needed = np.where(is_gold, -np.inf, noise).max(axis=1) - noise[is_gold]
        answers.append((noise + np.quantile(needed, accuracy) * is_gold).argmax(axis=1))
    return [
        RecordedQuestion(
            id=number,
            gold="abc"[gold[number]],
            answer_type="label",
            candidates=tuple(Candidate(format=f"m{n}", answer="abc"[each]) for n, each in enumerate(row)),
        )
        for number, row in enumerate(np.transpose(answers))
    ]


def _read(folder: Path, name: str) -> list[RecordedQuestion]:
    return weak_majority() if name == WEAK_MAJORITY else read_records(folder / f"{name}.jsonl.gz")


def _print_table(tables: Iterable[tuple[str, Sequence[Pair]]]) -> None:
    """Print a line for each table, and their mean, with 95% intervals over the splits."""
    print(
        "| Table | Peer | manyways | Gain | Spending, as a multiple | Net gain |\n|---|---|---|---|---|---|"
    )
    by_table = []
    for name, pairs in tables:
        by_table.append(pairs)
        _print_line(name, pairs)
    if len(by_table) > 1:
        splits = zip(*by_table, strict=True)
        _print_line("mean", [(_mean([a for a, _ in each]), _mean([b for _, b in each])) for each in splits])


def _mean(scores: Sequence[Score]) -> Score:
    return Score(fmean(score.accuracy for score in scores), geometric_mean(score.spend for score in scores))


def _interval(values: Sequence[float], sign: str = "+") -> str:
    from scipy.special import stdtrit

    half = stdtrit(len(values) - 1, 0.975) * stdev(values) / math.sqrt(len(values))
    return f"{fmean(values):{sign}.2f} ± {half:.2f}"


def _print_line(name: str, pairs: Sequence[Pair]) -> None:
    ours, theirs = _mean([a for a, _ in pairs]), _mean([b for _, b in pairs])
    multiples = [a.spend / b.spend for a, b in pairs]
    print(
        f"| {name} | {theirs.accuracy:.1f} | {ours.accuracy:.1f} "
        f"| {_interval([a.accuracy - b.accuracy for a, b in pairs])} "
        f"| {ours.spend / theirs.spend:.2f} (mean {_interval(multiples, '')}) "
        f"| {_interval([a.net - b.net for a, b in pairs])} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--splits", type=int, default=10, help="2 or more")
    parser.add_argument("--token-price", type=float, default=PRICE, help="the search's setting")
    parser.add_argument("--tracer", type=Path, help="the Python of an environment that has tracer-llm")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + max(2, options.splits))
    suites = Suites(options.folder, seeds, options.token_price, options.tracer)
    for name in options.suites:
        print(f"\n{name}\n")
        SUITES[name](suites)


if __name__ == "__main__":
    main()
