from pathlib import Path

import pytest

from benchmarks import peers, policies
from benchmarks.speed_inputs import simulate
from manyways.evals.recorded import RecordedQuestion


def table(questions):
    return policies.filled(questions)


def test_a_split_fits_on_at_most_half_of_the_questions_and_tests_on_the_others():
    split = policies.Partition.of(table(simulate(30, 2, seed=0)), labels=200, seed=1)
    dev, test = ([int(row.example.id) for row in part.rows] for part in (split.dev, split.test))
    assert (len(dev), sorted(dev + test)) == (15, list(range(30)))


def test_the_peer_cascade_passes_on_the_unsure_questions_alone():
    def question(n):
        cheap = {"format": "cheap", "answer": min(n % 2 + 1, 2), "cost": 1, "logprob": -(n % 2)}
        dear = {"format": "dear", "answer": 1, "cost": 10, "logprob": 0}
        return RecordedQuestion(id=n, gold="1", answer_type="number", candidates=[cheap, dear])

    whole = table([question(n) for n in range(40)])
    score = peers.best_cascade(policies.Partition(whole, whole, "money"))
    assert (score.accuracy, score.spend) == pytest.approx((100, 6))


def test_the_tables_are_printed_with_their_mean(capsys):
    suites = policies.Suites(Path(), range(2), 0.7, None)
    suites.search([policies.WEAK_MAJORITY] * 2, 10, peers.best_single_way)
    _, _, line, _, mean = capsys.readouterr().out.splitlines()
    assert line.replace(policies.WEAK_MAJORITY, "mean") == mean
