import asyncio
import gzip

import pytest

from manyways.core.errors import InputError
from manyways.evals.recorded import RecordedPanel, RecordedQuestion, read_records


def recording(*questions):
    records = [
        RecordedQuestion(id=n, gold="7", answer_type="number", candidates=each)
        for n, each in enumerate(questions)
    ]
    return RecordedPanel(records).table(records)


def cells(table, question=0):
    row = table.rows[question]
    return [asyncio.run(row.cell(way.name)) for way in table.ways]


def test_the_kth_candidate_of_a_format_is_its_kth_sample():
    table = recording([{"format": name, "answer": n} for n, name in enumerate("aab")], [{"format": "b"}])
    assert [way.name for way in table.ways] == ["a#1", "b#1", "a#2"]
    assert [cell.answer for cell in cells(table)] == ["0", "2", "1"]
    assert [cell.usage.calls for cell in cells(table, 1)] == [0, 1, 0]


def test_text_is_read_only_for_a_format_with_no_recorded_answer():
    text = "The answer is 7."
    table = recording(
        [{"format": "a", "text": text, "answer": None}, {"format": "b", "text": text}],
        [{"format": "a", "answer": "7.0"}],
    )
    assert [cell.answer for cell in cells(table)] == [None, "7"]
    assert cells(table, 1)[0].answer == "7.0"


def test_a_label_outranks_the_gold_answer():
    table = recording([{"format": "a", "answer": "8", "correct": True}, {"format": "b", "answer": "8"}])
    [row] = table.rows
    assert [row.grade(asyncio.run(row.cell(way.name))) for way in table.ways] == [True, False]


@pytest.mark.parametrize(
    ("scores", "scaled"),
    [
        ([0, 1], [0, 1]),
        ([3, 10], [0.3, 1]),
        ([-40, 20], [0.269, 0.731]),
        ([1.6e308, 1.7e308], [0.269, 0.731]),
        ([None, "nan", 0.5], [None, None, 0.5]),
    ],
)
def test_scores_are_brought_between_0_and_1(scores, scaled):
    table = recording([{"format": "a", "answer": "7", "score": score} for score in scores])
    ratings = [asyncio.run(table.rows[0].rating(way.name)) for way in table.ways]
    assert [rating.score for rating in ratings] == pytest.approx(scaled, abs=1e-3)
    assert [rating.usage.calls for rating in ratings] == [score is not None for score in scaled]


def test_a_gzipped_windows_file_with_numbers_for_strings(tmp_path):
    path = tmp_path / "table.jsonl.gz"
    path.write_bytes(
        gzip.compress(
            b'\xef\xbb\xbf{"id": 4, "gold": 7, "candidates": [{"format": "a", "answer": 7.50}]}\r\n\r\n'
        )
    )
    [record] = read_records(path)
    assert (record.id, record.gold, record.candidates[0].answer) == (4, "7", "7.50")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"question": "q", "answer": "7"}', "line 1 has no `candidates`"),
        (
            '{"candidates": []}\n{"candidates": [{"format": "a", "score": "high"}]}',
            "line 2: `candidates.0.score`",
        ),
        ('{"candidates": []}', "holds no candidate"),
        ("", "is empty"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, text, message):
    (tmp_path / "table.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / "table.jsonl")
