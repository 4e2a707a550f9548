import pytest

from manyways.core.task import Example, Question
from manyways.data.loading import load
from manyways.data.options import DataOptions
from manyways.evals.experiments.study_set import as_json_lines, hardest


def test_the_most_often_wrong_are_kept_in_their_order(filled):
    tries = filled("R R x", "R R R", "x - R", "! ! !", "x y z", "R x R")
    assert [each.id for each in hardest(tries, 2)] == ["q2", "q4"]
    assert [each.id for each in hardest(tries, 3)] == ["q0", "q2", "q4"]
    assert [each.id for each in hardest(tries, 99)] == ["q0", "q2", "q4", "q5"]


@pytest.mark.parametrize("name", ["gsm8k", "arc-challenge", "wikitq", "bbh/snarks"])
def test_a_subset_reads_back_as_it_was(shared, tmp_path, name):
    dataset = load(name, DataOptions(data_dir=shared / "data/benchmarks", limit=12))
    (tmp_path / "hard.jsonl").write_text(as_json_lines(dataset.examples), encoding="utf-8")
    again = load(tmp_path / "hard.jsonl", DataOptions(answer_type=dataset.answer_type))
    assert [(e.id, e.question, e.answer) for e in again.examples] == [
        (e.id, e.question, e.answer) for e in dataset.examples
    ]


def test_a_subset_keeps_every_accepted_answer(tmp_path):
    examples = [
        Example("1", Question({"question": "Who wrote it?"}), "Mark Twain", also_right=("Samuel Clemens",)),
        Example("2", Question({"question": "Where?"}), "Hartford"),
    ]
    (tmp_path / "hard.jsonl").write_text(as_json_lines(examples))
    assert [e.accepted for e in load(tmp_path / "hard.jsonl").examples] == [e.accepted for e in examples]
