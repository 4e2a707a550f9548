"""Labels that the user spells differently, beyond case and spacing, are different."""

import csv
import json
import re
from pathlib import Path

import pytest

from manyways.answers import extract, same, vote
from support.steps import system_of, user_of

ALIKE = [
    ("काम", "कम", "कीमा", "कमी"),
    ("bán", "bàn", "bạn", "ban"),
    ("পানি", "পান"),
    ("мой", "мои"),
    ("பல்", "பால்", "பல"),
    ("Maße", "Masse"),
    ("score 10%", "score 10", "score 10€"),
    ("A/B test", "AB test"),
    ("good", "good!"),
    ("$", "$$", "$$$"),
    ("*", "**", "***"),
]


def write(path, rows, header=("text", "label")):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def tickets(labels):
    return [(f"Ticket number {n}", labels[n % len(labels)]) for n in range(6 * len(labels))]


def naming(labels, shift=0):
    """A model that gives each ticket its label or, with a shift, a wrong one."""
    return lambda body: f"Answer: {labels[(number_in(body) + shift) % len(labels)]}"


def number_in(body):
    return int(re.search(r"number (\d+)", user_of(body))[1])


@pytest.mark.parametrize("labels", ALIKE, ids=" ".join)
def test_a_model_scores_all_or_nothing_on_labels_that_are_nearly_alike(cli, served, labels):
    write("d.csv", tickets(labels))
    served(naming(labels), "right")
    server = served(naming(labels, 1), "wrong")
    assert cli("eval cot d.csv --model wrong --json").json["accuracy"] == 0
    assert cli("eval cot d.csv --model right --json").json["accuracy"] == 1
    assert all(label in system_of(server.requests[0]) for label in labels)


@pytest.mark.parametrize("labels", ALIKE[:-2], ids=" ".join)
def test_labels_that_are_nearly_alike_are_read_and_counted_apart(labels):
    for template in ("Answer: {}", "It is about {} today"):
        assert tuple(extract(template.format(label.title()), "label", labels) for label in labels) == labels
    assert vote([labels[0], labels[1], labels[1]], "label") == labels[1]
    assert not same(*labels[:2], "label")


def test_case_spacing_and_unicode_form_make_no_new_label(cli):
    write("d.csv", tickets(["Bán hàng", "bán_hàng", "BA\u0301N-HA\u0300NG", "bàn hàng"]))
    assert len(cli("data d.csv --json").json["labels"]) == 2


@pytest.mark.parametrize(
    ("reply", "labels", "read"),
    [
        ("negatif", ["positif", "négatif"], "négatif"),
        ("Devolución", ["devolucion", "pago"], "devolucion"),
        ("ban", ["bán", "bàn"], None),
        ("bàn", ["bán", "mua"], None),
        ("कम", ["काम", "घर"], None),
    ],
)
def test_a_reply_may_leave_out_accents_only_where_one_label_can_be_meant(reply, labels, read):
    assert extract(f"Answer: {reply}", "label", labels) == read


@pytest.mark.usefixtures("tracked")
@pytest.mark.parametrize("known", ["काम", "bán", "ban"])
def test_a_program_gets_no_credit_for_a_label_that_it_lacks(cli, served, known):
    served(naming([known]))
    write("old.csv", tickets([known, "other"]))
    cli("compile old.csv --model mock --method cot")
    write("new.csv", tickets(["कम", "bàn"]))
    result = cli("eval program.json new.csv --json")
    assert result.json["accuracy"] == 0
    assert "not among the program's labels" in result.err


def test_texts_and_items_with_other_accents_differ():
    assert not same("bán", "bàn", "text")
    assert same("Méndez", "Mendez", "text")
    assert vote(["bán", "bàn", "bàn"], "text") == "bàn"
    assert not same("ma, ba", "má, ba", "list")


def test_options_with_other_accents_differ():
    assert extract("Answer: BÀN", "choice", ["bán", "bàn"]) == "B"
    assert extract("Answer: Sao Paulo", "choice", ["Lima", "São Paulo"]) == "B"


@pytest.mark.parametrize("names", [("año", "ano"), ("काम", "कम"), ("price ($)", "price (€)")])
def test_fields_with_names_that_are_nearly_alike_stay_apart(names):
    record = dict(zip(names, ("one", "two"), strict=True))
    for reply in (json.dumps(record), "\n".join(f"{name}: {value}" for name, value in record.items())):
        assert json.loads(extract(reply, "record", names)) == record


@pytest.mark.parametrize("header", [("kind", "tone"), ("काम", "कीम")])
def test_a_records_labels_are_graded_apart(cli, served, header):
    words, tones = ALIKE[:2]
    write("d.csv", [(*row, tones[n % 4]) for n, row in enumerate(tickets(words))], ("text", *header))

    def half_right(body):
        values = words[number_in(body) % 4], tones[(number_in(body) + 1) % 4]
        return json.dumps(dict(zip(header, values, strict=True)))

    served(half_right)
    columns = [f"--answer-column={name}" for name in header]
    assert cli("eval cot d.csv --model mock --json", *columns).json["accuracy"] == 0.5
