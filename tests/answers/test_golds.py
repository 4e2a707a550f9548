import csv
import json

import pytest

from manyways.answers import canonical, field_of, final_answers, infer_type, read_golds
from manyways.core.task import AnswerField


@pytest.mark.parametrize(
    ("golds", "kind"),
    [
        (["18", "1,200", "-3.5", "$4.50", "20%", "3/4"], "number"),
        (["0", "1", "1"], "number"),
        (["1.50", "2.25", "3.10"], "number"),
        (["12 kg", "3 kg"], "number"),
        (["3,5", "1.200,75"], "number"),
        (["007", "12", "130"], "text"),
        (["1.10", "1.1", "2"], "text"),
        (["1.10", "1.9", "2.3"], "text"),
        (["1.2.3", "2.0.1"], "text"),
        (["5 kg", "5 g"], "text"),
        (["555-0101", "555-0102"], "text"),
        (["+1 555 0101", "+1 555 0102"], "text"),
        (["4", "7", r"\frac{1}{2}"], "math"),
        (["2x + 1", "(1, 2)", "5"], "math"),
        (["A", "c", "(B)"], "choice"),
        (["H", "O", "N", "C"], "text"),
        (["Yes", "no", "TRUE"], "yes_no"),
        (["yes", "no", "maybe"], "text"),
        (["05/01/2021", "2020-02-29", "3 May 1999"], "date"),
        (["Peru|Chile", "4", "Lima"], "list"),
        (["red, green", "blue", "tan, red, pink"], "list"),
        (["a, b, c", "b, a, c"], "text"),
        (["Paris, France", "Lima, Peru"], "text"),
        (["C++", "C#", "Go"], "text"),
        (["064", "323", "210"], "number"),
        (["02134", "10001"], "text"),
        (["007", "A12", "B40"], "text"),
        (["billing", "Billing", "login", "refund"] * 3, "label"),
        (["yes", "no"] * 30 + ["maybe"] * 2, "label"),
        ([f"queue_{n % 300}" for n in range(1500)], "label"),
        (["1", "2", "3"] * 9, "number"),
        (["yes", "no"] * 9, "yes_no"),
        (["A", "B", "C"] * 9, "choice"),
        (["Lima"] * 9, "text"),
        (["Lima", "Lima", "Rome", "Rome", "Oslo", "Bern", "Riga", "Kyiv"], "text"),
        (["unanswerable"] * 90 + [f"town {n}" for n in range(10)], "text"),
        ([") ]", "] )"] * 9, "text"),
        ([], "text"),
    ],
)
def test_the_type_fits_the_gold_answers(golds, kind):
    assert infer_type(golds) == kind


def test_questions_with_options_are_choices_whatever_the_golds():
    assert infer_type(["1", "Paris"], has_choices=True) == "choice"


@pytest.mark.parametrize(
    ("golds", "kind", "answers"),
    [
        (["9 (apples)", "", "1,200 (m)"], "number", ("9", "", "1,200")),
        (["1984 (novel)", "Dune"], "text", ("1984 (novel)", "Dune")),
        ([r"So $x=\boxed{7}$. Check: 21.", r"It is $\boxed{\frac34}$."], "math", ("7", r"\frac34")),
    ],
)
def test_a_gold_answer_is_read_out_of_its_cell(golds, kind, answers):
    column = read_golds(final_answers(golds))
    assert (column.answer_type, column.answers) == (kind, answers)


def test_each_label_is_listed_once_in_its_commonest_spelling():
    assert read_golds(["Top up", "top_up", "Billing", "top_up"], "label").labels == ("Billing", "top_up")


def test_units_are_kept_only_where_the_gold_answers_measure_something():
    assert [read_golds(golds).units for golds in (["5 m", "7"], ["5 pens", "7"])] == [True, False]


@pytest.mark.parametrize(
    ("values", "field"),
    [
        (["1", "2", ""], AnswerField("f", "number", "int", optional=True)),
        (["$1", "2"], AnswerField("f", "number", "float")),
        (["12.00", "2"], AnswerField("f", "number", "float")),
        (["true", "false"], AnswerField("f", "yes_no", "bool")),
        (["2021-05-01", ""], AnswerField("f", "date", "date", optional=True)),
        (["064", "007"], AnswerField("f")),
        (["Ann", "Bo"], AnswerField("f")),
    ],
)
def test_a_field_fits_its_values(values, field):
    assert field_of("f", read_golds(values, is_field=True)) == field


def column(path, name):
    return [json.loads(line)[name] for line in path.read_text("utf-8").splitlines()]


def test_the_papers_sets_get_their_types(shared):
    folder = shared / "data/benchmarks"
    with (folder / "wikitablequestions/data/pristine-unseen-tables.tsv").open(encoding="utf-8") as file:
        tables = [row["targetValue"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    sets = {
        "number": [answer.split("#### ")[1] for answer in column(folder / "gsm8k/test.jsonl", "answer")],
        "math": column(folder / "math500/test.jsonl", "answer"),
        "choice": column(folder / "arc_challenge/hf_validation.jsonl", "answerKey"),
        "list": tables,
    }
    for kind, golds in sets.items():
        assert infer_type(golds) == kind
        assert [gold for gold in golds if canonical(gold, kind) is None] == []


def test_each_bbh_task_gets_its_type(shared):
    kinds = {
        path.stem: infer_type(
            [example["target"] for example in json.loads(path.read_text("utf-8"))["examples"]]
        )
        for path in (shared / "data/benchmarks/bbh").glob("*.json")
    }
    yes_no = ["boolean_expressions", "causal_judgement", "navigate", "sports_understanding", "web_of_lies"]
    assert {task: kind for task, kind in kinds.items() if kind != "choice"} == {
        **dict.fromkeys(yes_no, "yes_no"),
        **dict.fromkeys(["multistep_arithmetic_two", "object_counting"], "number"),
        **dict.fromkeys(["dyck_languages", "word_sorting"], "text"),
        "formal_fallacies": "label",
    }
