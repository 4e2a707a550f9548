"""The peers that the search is measured against. Each is fitted on the same rows as the search."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.splits import Partition, Score, TextSplit, vectors
from manyways.evals.recorded import RecordedQuestion
from manyways.evals.table import Table
from manyways.optimizers.fitting.logit import Floats
from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.policies.vote import Vote

# Run by another Python, which has `tracer-llm`. Its tree models are slow on 77 classes, and left out.
_TRACER = """
import json, numpy, tracer
config = tracer.FitConfig(verbose=False, skip_candidates=("dt", "rf", "et", "gbt", "xgb"))
tracer.fit("traces.jsonl", "router", numpy.load("traces.npy"), config)
labels = tracer.load_router("router").predict_batch(numpy.load("test.npy"))["labels"]
open("labels.json", "w").write(json.dumps(labels))
"""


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


def tracer(split: TextSplit, python: Path) -> Score:
    """Score TRACER, which learns from the labels and the first way's answers, and defers to that way."""
    rows = [*split.dev, *split.unlabelled]
    traces = (json.dumps({"input": row.question, "teacher": row.gold or _first(row)}) for row in rows)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "traces.jsonl").write_text("\n".join(traces))
        np.save(Path(folder, "traces.npy"), _unit_vectors(rows))
        np.save(Path(folder, "test.npy"), _unit_vectors(split.test))
        subprocess.run([python.absolute(), "-I", "-W", "ignore", "-c", _TRACER], cwd=folder, check=True)
        labels = json.loads(Path(folder, "labels.json").read_text())
    right = [(label or _first(row)) == row.gold for label, row in zip(labels, split.test, strict=True)]
    return Score(100 * fmean(right), fmean(label is None for label in labels))


def agreement(split: TextSplit) -> tuple[float, float]:
    """Return the precision and coverage of answering where logistic regression and the first way agree."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=10, max_iter=1000)
    model.fit(_unit_vectors(split.dev), [row.gold for row in split.dev])
    guesses = zip(model.predict(_unit_vectors(split.test)), split.test, strict=True)
    right = [guess == row.gold for guess, row in guesses if guess == _first(row)]
    return fmean(right), len(right) / len(split.test)


def _first(row: RecordedQuestion) -> str:
    return row.candidates[0].answer


def _unit_vectors(rows: Sequence[RecordedQuestion]) -> Floats:
    found = vectors([row.question for row in rows])
    return np.asarray(found / np.linalg.norm(found, axis=1, keepdims=True))
