"""Measures `manyways tune`, with its defaults, against the usual policies on recorded replies.

python -m benchmarks.policies RECORDED_FOLDER [--splits N] [--others] [--plot FILE]
"""

import argparse
import asyncio
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

import numpy as np

from manyways.optimizers.recorded.recording import RecordedQuestion, Recording, read_records
from manyways.optimizers.recorded.tuning import RecordedAnswer, predict, tune
from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.policies.base import Policy
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import Point

MAIN_TABLES = (
    "mgsm_languages_gpt35",
    "gsm8k_cot_python_equations_gpt35",
    "gsm8k_cot_python_gpt4",
    "date_cot_python_gpt35",
    "navigate_cot_python_gpt4",
    "last_letters_samples_gpt35",
)
OTHER_TABLES = (
    "date_cot_python_gpt4",
    "gsm8k_json_five_models",
    "math_level5_json_five_models",
    "math_reward_scored_qwen",
    "gsm8k_smollm2_judged",
    "gsm8k_gpt3_labelled",
    "math_plans_llama405b",
    "bbh_plans_llama405b_mistral_large",
)
# The defaults were chosen on splits with lower seeds than this.
FIRST_SEED = 100

OURS, PUBLISHED = "manyways", "Adaptive-Consistency 0.95"
_THRESHOLDS = (0.75, 0.8, 0.9, 0.95, 0.99)
_PRICES = (8.0, 3.0, 1.5, 0.25, 0.0)
_MOST_WAYS = 40


@dataclass(frozen=True, slots=True)
class Score:
    accuracy: float
    calls: float

    def __str__(self) -> str:
        return f"{100 * self.accuracy:.1f} at {self.calls:.2f}"


@dataclass(slots=True)
class Measurements:
    """One table's results."""

    scores: dict[str, list[Score]] = field(default_factory=lambda: defaultdict(list))
    """By policy, one for each split."""
    ours: list[RecordedAnswer] = field(default_factory=list)

    def mean(self, policy: str) -> Score:
        scores = self.scores[policy]
        return Score(fmean(score.accuracy for score in scores), fmean(score.calls for score in scores))


def split(
    records: Sequence[RecordedQuestion], seed: int
) -> tuple[list[RecordedQuestion], list[RecordedQuestion]]:
    """Up to 200 questions, and at most half, to fit on. The rest are the test."""
    shuffled = random.Random(seed).sample(records, len(records))
    size = min(200, len(records) // 2)
    return shuffled[:size], shuffled[size:]


def score(predictions: Sequence[RecordedAnswer]) -> Score:
    return Score(fmean(bool(p.right) for p in predictions), fmean(p.calls for p in predictions))


async def measure(records: Sequence[RecordedQuestion], splits: int, *, sweep: bool) -> Measurements:
    recording = Recording(records)
    names = tuple(way.name for way in recording.ways[:_MOST_WAYS])
    unfitted: dict[str, Policy] = {"first format": Vote(ways=names[:1]), "full vote": Vote(ways=names)}
    for threshold in _THRESHOLDS if sweep else (0.95,):
        unfitted[f"Adaptive-Consistency {threshold}"] = AdaptiveConsistency(ways=names, threshold=threshold)

    async def by_id(policy: Policy) -> dict[int | str, RecordedAnswer]:
        return {prediction.id: prediction for prediction in await predict(policy, recording, records)}

    answers = {name: await by_id(policy) for name, policy in unfitted.items()}
    formats = [await by_id(Vote(ways=(way.name,))) for way in recording.ways if way.name.endswith("#1")]
    found = Measurements()
    for seed in range(FIRST_SEED, FIRST_SEED + splits):
        dev, test = split(records, seed)
        answers["best format on dev"] = max(
            formats, key=lambda each: score([each[r.id] for r in dev]).accuracy
        )
        for name, predictions in answers.items():
            found.scores[name].append(score([predictions[record.id] for record in test]))
        tuned = await tune(dev, test, {})
        found.scores[OURS].append(score(tuned.predictions))
        found.ours += tuned.predictions
        for price in _PRICES if sweep else ():
            policy = _pick(tuned.fit.front, price).policy
            found.scores[f"front at price {price:g}"].append(
                score(await predict(policy, tuned.recording, test))
            )
    return found


def _pick(front: Sequence[Point], price: float) -> Point:
    """The point that a user who pays `price` points for a doubling would read off the front."""
    return max(front, key=lambda point: 100 * point.accuracy - price * math.log2(point.calls))


def overall(scores: Sequence[Score]) -> Score:
    return Score(fmean(each.accuracy for each in scores), geometric_mean(each.calls for each in scores))


def calibration_error(predictions: Sequence[RecordedAnswer]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    gaps = np.array([p.confidence - bool(p.right) for p in predictions])
    bins = [min(9, int(10 * p.confidence)) for p in predictions]
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(gaps))


def print_tables(tables: dict[str, Measurements]) -> None:
    columns = ("first format", "best format on dev", "full vote", PUBLISHED, OURS)
    print(f"| Table | {' | '.join(columns)} | Waves | Calibration error |\n{'|---' * (len(columns) + 3)}|")
    for name, found in tables.items():
        means = " | ".join(str(found.mean(policy)) for policy in columns)
        waves, error = fmean(p.waves for p in found.ours), 100 * calibration_error(found.ours)
        print(f"| {name} | {means} | {waves:.2f} | {error:.1f} |")
    print()


def print_summary(tables: Sequence[Measurements]) -> dict[str, Score]:
    means = {policy: overall([found.mean(policy) for found in tables]) for policy in tables[0].scores}
    print("| Policy | Accuracy | Calls |\n|---|---|---|")
    for policy, mean in means.items():
        print(f"| {policy} | {100 * mean.accuracy:.2f} | {mean.calls:.2f} |")
    ours, theirs = (
        [overall(scores) for scores in zip(*(found.scores[policy] for found in tables), strict=True)]
        for policy in (OURS, PUBLISHED)
    )
    gains = [100 * (a.accuracy - b.accuracy) for a, b in zip(ours, theirs, strict=True)]
    savings = [b.calls / a.calls for a, b in zip(ours, theirs, strict=True)]
    spread = f", standard deviation {stdev(gains):.2f}" if len(gains) > 1 else ""
    print(
        f"\nAgainst {PUBLISHED}, by split: {fmean(gains):+.2f} points ({min(gains):+.2f} to {max(gains):+.2f}"
        f"{spread}) with {fmean(savings):.2f} times fewer calls ({min(savings):.2f} to {max(savings):.2f}).\n"
    )
    return means


def plot(means: dict[str, Score], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    curves = (
        ("front at", "manyways, other points of its front", "C0"),
        ("Adaptive", "Adaptive-Consistency, threshold swept", "C1"),
    )
    for prefix, label, colour in curves:
        points = sorted((s.calls, 100 * s.accuracy) for name, s in means.items() if name.startswith(prefix))
        axes.plot(*zip(*points, strict=True), marker=".", color=colour, label=label)
    marked = {OURS: "C0", PUBLISHED: "C1", "full vote": "grey", "best format on dev": "grey"}
    for name, colour in marked.items():
        point = means[name].calls, 100 * means[name].accuracy
        axes.plot(*point, marker="o", color=colour)
        axes.annotate(name, point, xytext=(0, 7), textcoords="offset points", ha="center", fontsize=8)
    axes.set(
        xscale="log", xlabel="Calls per question (geometric mean)", ylabel="Accuracy on unseen questions, %"
    )
    axes.set_xticks([1, 2, 3, 5, 8, 13], labels=["1", "2", "3", "5", "8", "13"])
    axes.minorticks_off()
    axes.margins(0.1)
    axes.legend(loc="lower right", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def _by_task(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, str, list[RecordedQuestion]]]:
    for name in names:
        records = sorted(read_records(folder / f"{name}.jsonl.gz"), key=lambda record: record.task)
        for task, group in groupby(records, key=lambda record: record.task):
            yield name, task, list(group)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--others", action="store_true", help="the other tables, in place of the main six")
    parser.add_argument("--plot", type=Path, help="where to save the plot of the main tables")
    options = parser.parse_args()
    tables: dict[str, Measurements] = {}
    tasks: dict[str, Measurements] = {}
    for name, task, records in _by_task(options.folder, OTHER_TABLES if options.others else MAIN_TABLES):
        found = asyncio.run(measure(records, options.splits, sweep=not options.others))
        (tasks if task else tables)[task or name] = found
    for group in filter(None, (tables, tasks)):
        print_tables(group)
        means = print_summary(list(group.values()))
    if options.plot and not options.others:
        plot(means, options.plot)


if __name__ == "__main__":
    main()
