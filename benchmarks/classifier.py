"""Compares the classifier with its own simpler forms, and with logistic regression on the same rows.

python -m benchmarks.classifier TRAIN.jsonl.gz... [--labels 40 200 1000] [--splits 2] [--cache FOLDER]

Each file has `text` and `label`. A split holds out up to 600 of its rows. A cell gives the accuracy, and then
the mean accuracy of the most confident k answers over every k, which shows how well the scores rank them.
"""

import argparse
import asyncio
import gzip
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from manyways.core.concurrency import gather
from manyways.core.task import Task
from manyways.programs.learning.classifier import Hyperparameters
from manyways.programs.learning.training_set import TrainingRow, TrainingSet
from manyways.programs.ways.classifier import Classifier

Guesses = list[tuple[str | None, float]]
Method = Callable[[Task, TrainingSet, Sequence[TrainingRow]], Guesses]
_NO_ROLES: Any = None


def read_rows(*paths: Path) -> tuple[Task, TrainingSet]:
    read = [json.loads(line) for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()]
    rows = tuple(TrainingRow(inputs={"question": each["text"]}, answer=each["label"]) for each in read)
    labels = tuple(sorted({row.answer for row in rows}))
    return Task("Give the label.", "label", labels=labels), TrainingSet(rows=rows)


def _embedded(path: Path, cache: Path | None) -> tuple[Task, TrainingSet]:
    task, rows = read_rows(path)
    kept = cache and cache / f"{path.parent.name}-{path.name}.json"
    if kept and kept.exists():
        return task, TrainingSet.model_validate_json(kept.read_bytes())
    rows = asyncio.run(rows.embedded("local", None, task))
    if kept:
        kept.write_text(rows.model_dump_json(), encoding="utf-8")
    return task, rows


def ours(task: Task, training: TrainingSet, test: Sequence[TrainingRow], **settings: Any) -> Guesses:
    way = Classifier(settings=Hyperparameters(**settings)).bind(task, _NO_ROLES, training)
    cells = asyncio.run(gather(way.answer(row.question) for row in test))
    return [(cell.answer, max(cell.scores.values())) for cell in cells]


def logistic_regression(task: Task, training: TrainingSet, test: Sequence[TrainingRow]) -> Guesses:
    """Fit scikit-learn's usual recipe on TF-IDF, beside the same vectors."""
    ngrams = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    ).fit([row.question.text for row in training.rows])

    def features(rows: Sequence[TrainingRow]) -> Any:
        vectors: Any = asyncio.run(training.features([row.text for row in rows], None)).vectors
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return sparse.hstack([ngrams.transform([row.question.text for row in rows]) / 2, unit]).tocsr()

    model = LogisticRegression(C=30, class_weight="balanced", max_iter=300)
    model.fit(features(training.rows), [row.answer for row in training.rows])
    return [(model.classes_[row.argmax()], row.max()) for row in model.predict_proba(features(test))]


_METHODS: dict[str, Method] = {
    "The classifier": ours,
    "No label names as rows": partial(ours, label_rows=False),
    "No balancing of classes": partial(ours, balances=(0,)),
    "Neither, and ridge 0.3": partial(ours, label_rows=False, balances=(0,), ridge=0.3, linear_share=0.5),
    "No n-grams": partial(ours, linear_share=0, vector_shares=(1,)),
    "No vectors": partial(ours, vector_shares=(0,)),
    "Logistic regression": logistic_regression,
}


def _measure(method: Method, task: Task, rows: TrainingSet, labels: int, seed: int) -> tuple[float, float]:
    shuffled = [rows.rows[place] for place in np.random.default_rng(seed).permutation(len(rows.rows))]
    held = min(600, len(shuffled) // 3)
    test = shuffled[:held]
    training = rows.without({row.twin_key for row in (*test, *shuffled[held + labels :])})
    guesses = method(task, training, test)
    right = np.array([answer == row.answer for (answer, _), row in zip(guesses, test, strict=True)])
    ranked = right[np.argsort([-score for _, score in guesses], kind="stable")]
    return 100 * right.mean(), 100 * (ranked.cumsum() / np.arange(1, held + 1)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--labels", type=int, nargs="+", default=[40, 200, 1_000])
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the vectors")
    options = parser.parse_args()
    sets = [_embedded(path, options.cache) for path in options.files]
    for labels in options.labels:
        names = [path.parent.name for path in options.files]
        print(f"\n| {labels:,} labels | {' | '.join(names)} | Mean | Accuracy less ours, 95% over sets |")
        print("|---" * (len(names) + 3) + "|")
        first = None
        for name, method in _METHODS.items():
            found = np.array(
                [[_measure(method, *each, labels, seed) for seed in range(options.splits)] for each in sets]
            ).mean(axis=1)
            first = found if first is None else first
            gaps = (found - first)[:, 0]
            margin = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps) if len(gaps) > 1 else np.nan
            cells = [f"{accuracy:.1f} / {ranking:.1f}" for accuracy, ranking in (*found, found.mean(axis=0))]
            print(f"| {name} | {' | '.join(cells)} | {gaps.mean():+.1f} ± {margin:.1f} |", flush=True)


if __name__ == "__main__":
    main()
