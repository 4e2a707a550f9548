import datetime

import pytest

from manyways.core.cells import Cell
from manyways.core.task import AnswerField, Question, Task
from manyways.core.usage import Usage
from manyways.programs.task.outputs import typed
from manyways.programs.task.values import typed_outputs

QUESTION = Question({"question": "Who?"})


def cell(answer):
    return Cell("answered", answer, answer, Usage())


@pytest.mark.parametrize(
    ("task", "answer", "value"),
    [
        (Task("", "label", output_type="int", labels=("1", "2")), "2", 2),
        (Task("", "number", output_type="int"), "2.5", None),
        (Task("", "number", output_type="float", units=True), "5 cm", 5.0),
        (Task("", "date", output_type="date"), "3 May 2024", datetime.date(2024, 5, 3)),
        (Task("", "list", output_type="list[int]"), "1, 2", [1, 2]),
    ],
)
def test_an_answer_takes_the_declared_type(task, answer, value):
    assert typed(task, answer) == value


def test_a_list_in_a_record_keeps_its_items_and_a_dotted_column_its_name():
    fields = (AnswerField("tags", "list", "list"), AnswerField("ref no. 2"))
    answer = '{"tags": ["Paris, France", "Rome"], "ref no. 2": "x"}'
    assert typed_outputs(Task("", "record", fields=fields), answer) == {
        "tags": ["Paris, France", "Rome"],
        "ref no. 2": "x",
    }
