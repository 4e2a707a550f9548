import datetime

import pytest

from manyways.core.cells import Cell
from manyways.core.task import AnswerField, Example, Question, Task
from manyways.core.usage import Usage
from manyways.programs.task.outputs import gold_grader, graded_row, typed, typed_outputs

QUESTION = Question({"question": "Who?"})


def cell(answer):
    return Cell("answered", answer, answer, Usage())


@pytest.mark.parametrize(
    ("answer", "metric", "grade"),
    [("Ada", "accuracy", 1), ("Ada King", "accuracy", 0), ("Ada King", "f1", 2 / 3)],
)
def test_any_accepted_answer_is_right_and_f1_gives_part_marks(answer, metric, grade):
    example = Example("a", QUESTION, "Lovelace", also_right=("ada",))
    assert gold_grader(Task("Say.", "text"), example, metric)(cell(answer)) == pytest.approx(grade)


def test_a_row_knows_its_gold_class_and_grades_each_field():
    labels = Task("Route.", "label", labels=("Bugs", "Billing"))
    assert graded_row(labels, Example("a", QUESTION, "bugs"), None, None).gold_class == "Bugs"
    record = Task("Read.", "record", fields=(AnswerField("n", "number"), AnswerField("who", optional=True)))
    graders = graded_row(record, Example("a", QUESTION, '{"n": 5, "who": null}'), None, None).field_graders
    assert (
        [graders["n"](cell(n)) for n in ("5.0", "6")]
        == [graders["who"](cell(w)) for w in ("null", "Bo")]
        == [1, 0]
    )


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
