import asyncio
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from manyways.core.cells import Cell
from manyways.core.errors import CapReached
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.evaluate import evaluate
from manyways.evals.recorded import RecordedPanel, read_records, write_table
from manyways.evals.table import Table
from manyways.programs.policies.fields import Part
from manyways.programs.policies.vote import Vote
from support.tables import FAILED, RIGHT, ScriptedTable, by_skill, cell

QUESTION = Question({"question": "Who?"})


def scripted(**options):
    return ScriptedTable(["a", "b"], by_skill({"a": 0.6, "b": 0.6}), 20, score=lambda *_: 0.5, **options)


def test_each_cell_and_rating_is_paid_for_and_graded_once_whoever_asks():
    source = scripted(jitter=1)
    table = source.table()

    async def everyone():
        await asyncio.gather(
            table.filled(rated=True), table.take(range(5)).filled(), evaluate(Vote(ways=("b", "a")), table)
        )

    asyncio.run(everyone())
    every_cell = [(question, way) for question in range(20) for way in "ab"]
    assert sorted(source.asked) == sorted(source.rated) == every_cell
    assert len(source.graded) == 40


def test_a_users_metric_never_runs_twice_at_once():
    running = threading.Lock()

    def grade(found, question):
        assert running.acquire(blocking=False)
        time.sleep(0.001)
        running.release()
        return True

    table = scripted(grade=grade).table()

    async def both():
        return await asyncio.gather(table.take(range(10)).filled(), table.take(range(10, 20)).filled())

    assert all(block.grades.all() for block in asyncio.run(both()))


def test_a_fill_that_runs_out_of_budget_keeps_its_cells_and_can_go_on():
    source = scripted(cap=25, jitter=1)
    table = source.table()

    async def twice():
        with pytest.raises(CapReached):
            await table.fill()
        assert (len(table.cells), table.complete()) == (25, list(range(9)))
        source.cap = None
        await table.fill()

    asyncio.run(twice())
    assert len(source.asked) == len(table.cells) == 40


def test_a_free_way_has_a_price_above_zero_so_that_ratios_exist():
    free = Cell("answered", RIGHT, RIGHT, Usage())
    table = ScriptedTable(["rule", "cot"], lambda way, *_: free if way == "rule" else RIGHT, 4).table()
    assert asyncio.run(table.filled()).prices("tokens").tolist() == [0.1, 100]


def test_near_duplicates_share_a_fold():
    texts = ["What is 2 + 2?", "One", "Two", "what is 2+2", "Three"]
    examples = [Example(text, Question({"question": text}), "4") for text in texts]
    assert Table.of(Task("Add.", "number"), examples, source=object()).folds == [0, 1, 2, 0, 3]


def test_a_written_table_reads_back_without_the_questions_whose_calls_failed():
    answers = by_skill({"a": 0.5, "b": 0.5})
    source = ScriptedTable(["a", "b"], lambda way, q, draw: FAILED if q == 0 else answers(way, q, draw), 9)
    written = asyncio.run(source.table().filled())
    write_table(written, Path("table.jsonl"))
    records = read_records(Path("table.jsonl"))
    read = asyncio.run(RecordedPanel(records).table(records).filled())
    assert read.grades.tolist() == written.grades[1:].tolist()
    assert read.answers.tolist() == written.answers[1:].tolist()
    assert read.prices("tokens").tolist() == [100, 100]


def test_a_written_table_keeps_the_calls_and_money_of_a_free_way_and_of_one_with_two_calls():
    spent = {"classifier": Usage(), "cot": Usage(1, 80, 20, 0.01), "restated": Usage(2, 150, 30, 0.02)}
    source = ScriptedTable(list(spent), lambda way, *_: Cell("answered", RIGHT, RIGHT, spent[way]), 3)
    write_table(asyncio.run(source.table().filled()), Path("table.jsonl"))
    records = read_records(Path("table.jsonl"))
    read = asyncio.run(RecordedPanel(records).table(records).filled())
    assert [read.rows[0].cells[way].usage for way in read.names] == list(spent.values())


@pytest.mark.parametrize(
    ("answer", "metric", "grade"),
    [("Ada", "accuracy", 1), ("Ada King", "accuracy", 0), ("Ada King", "f1", 2 / 3)],
)
def test_any_accepted_answer_is_right_and_f1_gives_partial_credit(answer, metric, grade):
    example = Example("a", QUESTION, "Lovelace", also_right=("ada",))
    [row] = Table.of(Task("Say.", "text"), [example], metric=metric).rows
    assert row.grade(cell(answer)) == pytest.approx(grade)


def test_a_row_knows_its_gold_class_and_grades_each_field():
    labels = Task("Route.", "label", labels=("Bugs", "Billing"))
    example = Example("a", QUESTION, "bugs")
    assert Table.of(labels, [example]).rows[0].gold_class == "Bugs"
    record = Task("Read.", "record", fields=(AnswerField("n", "number"), AnswerField("who", optional=True)))
    [row] = Table.of(record, [replace(example, answer='{"n": 5, "who": null}')]).rows
    for name, answers in {"n": ("5.0", "6"), "who": ("null", "Bo")}.items():
        part = Part(name, {answer: cell(answer) for answer in answers}, name)
        assert [row.grade_field(part, way) for way in answers] == [1, 0]
