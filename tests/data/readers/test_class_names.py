"""Class numbers are read as the names that Hugging Face `datasets` declares."""

from pathlib import Path

import datasets
import pyarrow.feather
import pyarrow.parquet
import pytest

from manyways.api.tasks import ExampleReader
from manyways.core.errors import InputError
from manyways.data.answering import open_questions, write_answers
from manyways.data.loading import from_python, load
from manyways.data.options import DataOptions

TEAMS = datasets.ClassLabel(names=["repairs", "returns", "sales"])


def tickets(labels, feature=TEAMS, column="label"):
    rows = {"text": [f"Ticket {n}" for n in range(len(labels))], column: labels}
    features = datasets.Features({"text": datasets.Value("string"), column: feature})
    return datasets.Dataset.from_dict(rows, features)


def as_parquet(rows):
    rows.to_parquet("q.parquet")
    return load("q.parquet")


def as_arrow(rows):
    rows.save_to_disk("saved")
    return load(next(Path("saved").glob("*.arrow")))


def as_feather(rows):
    pyarrow.feather.write_feather(rows.data.table, "q.feather")
    return load("q.feather")


def golds(dataset):
    return [example.answer for example in dataset.examples]


@pytest.mark.parametrize("read", [as_parquet, as_arrow, as_feather, from_python])
def test_numbers_become_names_in_any_column(read):
    assert golds(read(tickets([2, 0, 1], column="coarse"))) == ["sales", "repairs", "returns"]
    assert golds(read(tickets([[0, 2], [1]], datasets.List(TEAMS)))) == ["repairs | sales", "returns"]
    assert golds(read(tickets([{"team": 1}, {"team": 0}], {"team": TEAMS}))) == ["returns", "repairs"]


def test_unlabelled_rows_are_left_out_but_can_be_answered(caplog):
    assert golds(as_parquet(tickets([-1, 1, 0]))) == ["returns", "repairs"]
    assert "class -1" in caplog.text
    assert open_questions("q.parquet").count == 3
    with pytest.raises(InputError, match="has no labels"):
        as_parquet(tickets([-1, -1]))


def test_a_metric_gets_the_row_of_its_example_where_some_are_unlabelled():
    reader = ExampleReader(DataOptions())
    examples = reader.read(tickets([-1, 1, 0])).examples
    assert [reader.originals[id(example)]["text"] for example in examples] == ["Ticket 1", "Ticket 2"]


def test_a_parquet_output_keeps_the_numbers_and_their_names():
    tickets([2, -1, 0]).to_parquet("q.parquet")
    questions = open_questions("q.parquet")
    with write_answers(Path("out.parquet"), questions.header, ["guess"]) as out:
        for row in questions:
            out.write(row.values, ["sales"])
    assert pyarrow.parquet.read_table("out.parquet")["label"].to_pylist() == [2, -1, 0]
    assert golds(load("out.parquet")) == ["sales", "repairs"]


def test_a_number_that_has_no_name_is_refused():
    table = tickets([0, 1]).data.table
    wrong = table.set_column(1, "label", [[0, 7]]).replace_schema_metadata(table.schema.metadata)
    pyarrow.parquet.write_table(wrong, "q.parquet")
    with pytest.raises(InputError, match="row 2: the class 7 has no name"):
        load("q.parquet")
