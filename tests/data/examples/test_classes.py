"""Which columns are closed lists of classes: declared ones, and those whose values have stopped being new."""

import gzip
import json

import pytest

from manyways.api.tasks import task_of
from manyways.core.errors import InputError
from manyways.data.loading import from_python
from manyways.data.options import data_options

QUEUES = ["billing", "shipping", "access", "returns"]
SETS = [["billing", "urgent"], ["shipping"], ["access"], ["shipping", "urgent"], ["billing"]] * 2


def read(golds, column="label", **options):
    rows = [{"text": f"It broke on day {n}.", column: gold} for n, gold in enumerate(golds)]
    return from_python(rows, data_options(answer_column=column, **options))


def answers(dataset):
    return [example.answer for example in dataset.examples]


@pytest.mark.parametrize("column", ["answer", "desk", "label"])
@pytest.mark.parametrize("classes", [QUEUES, ["$", "$$", "$$$"], ["bán", "bàn", "bạn"], ["काम", "कम", "कमी"]])
def test_a_few_classes_that_recur_are_labels_under_any_name(column, classes):
    dataset = read(classes * 10, column)
    assert (dataset.answer_type, set(dataset.labels), dataset.labels_inferred) == (
        "label",
        set(classes),
        True,
    )


@pytest.mark.parametrize("rows", [200, 1000])
@pytest.mark.parametrize("column", ["label", "intent"])
def test_a_sample_of_banking77_is_a_label_task(shared, rows, column, caplog):
    with gzip.open(shared / "data/labelled/banking77/train.jsonl.gz", "rt") as file:
        golds = [json.loads(line)["label"] for line in file][:rows]
    assert len(task_of(read(golds, column), None).labels) == len(set(golds))
    assert ("of new questions may need another" in caplog.text) == (rows == 200)


def test_thousands_of_classes_are_labels_or_get_a_notice(caplog):
    classes = [f"part {n}" for n in range(5000)]
    assert len(read(classes * 2, "answer").labels) == 5000
    assert read(classes, "category").answer_type == "text"
    assert "5,000 of its 5,000 values occur only once" in caplog.text
    assert len(read(classes, "category", answer_type="label").labels) == 5000


@pytest.mark.parametrize("as_record", [True, False])
@pytest.mark.parametrize(
    ("text", "cities"),
    [
        ("Trip {n}", ["Lima", "Oslo", "Rome"] * 30 + [f"Town {n}" for n in range(10)]),
        ("Trip {n} to {city}", ["Lima", "Oslo", "Rome"] * 30),
    ],
)
def test_a_city_stays_open_if_new_ones_appear_or_it_is_copied_from_the_text(text, cities, as_record):
    rows = [{"text": text.format(n=n, city=city), "city": city, "n": n} for n, city in enumerate(cities)]
    dataset = from_python(rows, data_options(answer_column=["city", "n"][: 1 + as_record]))
    output = dataset.fields[0] if as_record else dataset
    assert (output.answer_type, output.labels) == ("text", ())


def test_declared_labels_keep_their_order_spelling_and_descriptions():
    dataset = read(["Top up", "billing"], labels={"top_up": "Adding money", "billing": "", "fraud": "Theft"})
    assert (dataset.labels, dataset.labels_inferred) == (("top_up", "billing", "fraud"), False)
    assert (dataset.label_descriptions, answers(dataset)) == (
        ("Adding money", "", "Theft"),
        ["top_up", "billing"],
    )


@pytest.mark.parametrize("gold", ["warranty", "billing, warranty", ["billing", "warranty"]])
def test_an_answer_outside_the_declared_labels_is_named(gold):
    with pytest.raises(InputError, match="index 1: 'warranty' in 'label' is not one of the labels"):
        read(["billing", gold], labels=QUEUES)


@pytest.mark.parametrize("join", [list, json.dumps, ", ".join, ";".join, "|".join, "#".join])
@pytest.mark.parametrize("column", ["label", "tags", "subjects"])
def test_several_labels_a_row_make_a_list_task(join, column):
    dataset = read(map(join, SETS), column)
    assert (dataset.answer_type, dataset.labels) == ("list", ("access", "billing", "shipping", "urgent"))
    assert answers(dataset)[:2] == ["billing | urgent", "shipping"]


def test_a_mark_that_may_be_part_of_a_label_is_settled_by_the_type_or_the_labels():
    golds = list(map("/".join, SETS))
    with pytest.raises(InputError, match="could be one label or several"):
        read(golds)
    assert "billing/urgent" in read(golds, answer_type="label").labels
    assert answers(read(golds, answer_type="list"))[0] == "billing | urgent"
    assert answers(read(golds, labels=[*QUEUES, "urgent"]))[0] == "billing | urgent"
    assert len(read(["good", "very good", "bad", "very bad"] * 3).labels) == 4


@pytest.mark.parametrize("none", [[], "[]"])
def test_an_empty_list_is_an_answer(none):
    dataset = read([["billing"], none, ["access"]] * 3)
    assert (dataset.answer_type, answers(dataset)[:2], dataset.has_answers) == (
        "list",
        ["billing", "[]"],
        True,
    )


@pytest.mark.parametrize("golds", [[4, 2, 5], ["4/5", "2/5", "4/5"], ["4 stars", "5.0", "3"]])
def test_a_rating_is_one_of_the_points_of_its_scale(golds):
    dataset = read(golds, "rating")
    assert (dataset.labels, answers(dataset)[0]) == (("1", "2", "3", "4", "5"), "4")


def test_other_scores_stay_numbers():
    assert {read(golds, "score").answer_type for golds in ([4.5, 2], [80, 7])} == {"number"}


@pytest.mark.parametrize("labels", [QUEUES, {"desk": QUEUES}])
def test_labels_go_to_the_field_that_is_named_or_that_has_them(labels):
    rows = [{"text": f"Case {n}", "desk": "billing", "mood": ["calm", "angry"][n % 2]} for n in range(8)]
    desk, mood = from_python(rows, data_options(answer_column=["desk", "mood"], labels=labels)).fields
    assert (desk.labels, desk.labels_inferred, mood.labels_inferred) == (tuple(QUEUES), False, True)
    opened = from_python(rows, data_options(answer_column=["desk", "mood"], labels={"mood": "none"}))
    assert (opened.fields[1].answer_type, opened.fields[1].labels) == ("text", ())
    with pytest.raises(InputError, match=r"no field 'dsk'\. Name one of 'desk', 'mood'"):
        from_python(rows, data_options(answer_column=["desk", "mood"], labels={"dsk": QUEUES}))


@pytest.mark.parametrize("cell", [list, json.dumps])
def test_lists_of_objects_are_items_with_typed_fields(cell):
    lists = [[{"sku": "A-1", "price": "1.250 €"}, {"sku": "B-2", "price": "0,5 €", "size": {"cm": 3}}], []]
    dataset = read(map(cell, lists), "items")
    [field] = dataset.fields
    kinds = [(item.name, item.output_type, item.optional) for item in field.items]
    assert kinds == [("sku", "str", False), ("price", "float", False), ("size.cm", "int", True)]
    first, second = map(json.loads, answers(dataset))
    assert (first["items"][0], second) == ({"sku": "A-1", "price": "1250", "size.cm": None}, {"items": []})


def test_a_label_that_lists_things_is_not_split():
    classes = ["Payday loan", "Payday loan, title loan, or personal loan", "Mortgage"]
    dataset = read(classes * 10)
    assert (dataset.answer_type, set(dataset.labels)) == ("label", set(classes))


def test_lists_that_repeat_their_items_are_not_sets_of_labels():
    rows = [{"question": f"What are the bits of {n}?", "answer": [n % 2, n // 2 % 2, 1]} for n in range(20)]
    with pytest.raises(InputError, match="is a list"):
        from_python(rows, data_options())


def test_names_that_are_copied_from_the_input_stay_open_in_a_column_named_answer():
    rows = [
        {"text": f"Fly me to {city} on day {n}.", "answer": city}
        for n, city in enumerate(["Rome", "Oslo"] * 20)
    ]
    assert from_python(rows, data_options()).answer_type == "text"


def test_a_ticket_type_named_question_is_not_taken_for_the_header(cli, tmp_path):
    rows = [
        f"{['Question', 'Bug'][n % 2]},My parcel number {n} has not come yet.,{QUEUES[n % 4]}"
        for n in range(12)
    ]
    (tmp_path / "tickets.csv").write_text("\n".join(["type,body,queue", *rows]))
    assert "answer from 'queue'" in cli("data tickets.csv").out
