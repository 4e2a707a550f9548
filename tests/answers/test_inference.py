import csv
import json

import pytest

from manyways.answers import canonical, infer_type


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
        ([], "text"),
    ],
)
def test_the_type_fits_the_gold_answers(golds, kind):
    assert infer_type(golds) == kind


def test_questions_with_options_are_choices_whatever_the_golds():
    assert infer_type(["1", "Paris"], has_choices=True) == "choice"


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
