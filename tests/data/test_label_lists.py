"""`--labels`: the forms that a list of classes may take."""

from pathlib import Path

import openpyxl
import pytest

from manyways.core.errors import InputError
from manyways.data.label_lists import read_labels

DESCRIBED = {"billing": "Charges, fees: all money", "LOC:city": "A town", "other": ""}
NAMES = dict.fromkeys(["name", "Food, drink", "other"], "")


def read(text, name="labels.txt", encoding="utf-8"):
    Path(name).write_text(text, encoding=encoding)
    return read_labels(name)[""]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.txt", "billing: Charges, fees: all money\nLOC:city: A town\nother\n"),
        (
            "l.txt",
            "# Our queues\r\n\r\n- billing :  Charges, fees: all money\r\n- LOC:city: A town\r\n- other:",
        ),
        ("l.txt", "billing\tCharges, fees: all money\nLOC:city\tA town\nother\n"),
        ("l.csv", 'billing,"Charges, fees: all money"\nLOC:city,A town\nother,\n'),
        ("l.csv", "label,description\nbilling,Charges, fees: all money\nLOC:city,A town\nother\n"),
        (
            "l.csv",
            "Queues;\n;\nKlasse;Beschreibung\nbilling;Charges, fees: all money\nLOC:city;A town\nother;",
        ),
        (
            "l.csv",
            'description,id,intent\n"Charges, fees: all money",1,billing\nA town,2,LOC:city\n,3,other\n',
        ),
        ("l.json", '{"billing": "Charges, fees: all money", "LOC:city": "A town", "other": null}'),
    ],
)
def test_a_file_gives_names_and_descriptions(name, text):
    assert list(read(text, name).items()) == list(DESCRIBED.items())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.txt", "name\nFood, drink\nother\nOther\n"),
        ("l.csv", 'Category\nname\n"Food, drink"\nother\n'),
        ("l.csv", 'sep=,\nOur queues\n""\nlabel\nname\n"Food, drink"\nother\n'),
        ("l.json", '["name", "Food, drink", "other"]'),
    ],
)
def test_a_file_gives_names_alone(name, text):
    assert read(text, name, "utf-16") == NAMES


def test_a_sheet_needs_no_header_even_if_a_label_looks_like_one():
    book = openpyxl.Workbook()
    for row in [("complaint", "Is unhappy"), ("question", "Asks something")]:
        book.active.append(row)
    book.save("l.xlsx")
    assert read_labels(Path("l.xlsx")) == {"": {"complaint": "Is unhappy", "question": "Asks something"}}


def test_python_gives_a_list_a_mapping_or_those_by_field():
    assert read_labels(DESCRIBED) == read_labels(DESCRIBED.items()) == {"": DESCRIBED}
    assert read_labels(range(1, 3)) == {"": {"1": "", "2": ""}}
    by_field = {"queue": DESCRIBED, "kind": list(NAMES), "city": "none"}
    assert read_labels(by_field) == {"queue": DESCRIBED, "kind": NAMES, "city": {}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.txt", "\n", "has no labels"),
        ("l.txt", "billing shipping\n", "only one label"),
        ("l.txt", "a: one\nb: two\nA: three\n", "'A' twice"),
        ("l.csv", "label,description\na,one\n,two\n", "'two' has no label"),
        ("l.json", '{"a": 0, "b": 1}', "must hold a list"),
        ("l.json", "[a, b]", "not valid JSON"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)
