"""Numbers, money and dates are read by the locale that is given, or that the gold answers show."""

import json
from pathlib import Path

import pytest

from manyways.answers import canonical
from manyways.core.errors import InputError
from manyways.data.loading import from_python, load
from manyways.data.options import data_options


def read(golds, **options):
    dataset = from_python([(f"Case {n}", gold) for n, gold in enumerate(golds)], data_options(**options))
    return [canonical(example.answer, dataset.answer_type) for example in dataset.examples], dataset.locale


@pytest.mark.parametrize(
    ("golds", "first", "locale"),
    [
        (["1.250", "12,50"], "1250", "de_DE"),
        (["1,250 kg", "1.000.000 kg"], "1.25", "de_DE"),
        (["1.250", "12.50"], "1.25", "en_US"),
        (["1,250", "980"], "1250", None),
        (["$1,200", "$3,400"], "1200", None),
        (["1.250 €", "12,50 €"], "1250", "de_DE"),
        (["-RM 1.70", "RM39.00", "$8.20", "7.5"], "-1.7", "en_US"),
        (["1 250,125 zł", "3 zł"], "1250.125", "de_DE"),
        ([1.125, 2], "1.125", None),
        (["03/04/2024", "25/11/2023"], "2024-04-03", "en_GB"),
        (["03/04/2024", "11/25/2023"], "2024-03-04", "en_US"),
        (["03-04-18", "11-25-17"], "2018-03-04", "en_US"),
        (["03.04.2024", "05.06.2024"], "2024-04-03", "de_DE"),
        (["03-04-18", "19-09-17", "30 DEC 17", "20180304"], "2018-04-03", "en_GB"),
    ],
)
def test_the_gold_answers_show_their_conventions(golds, first, locale):
    keys, found = read(golds)
    assert (keys[0], found, None in keys) == (first, locale, False)


@pytest.mark.parametrize(
    ("golds", "american", "german"),
    [
        (["1.250", "980"], "1.25", "1250"),
        (["1,250", "2,500"], "1250", "1.25"),
        (["03/04/2024", "05/06/2024"], "2024-03-04", "2024-04-03"),
    ],
)
def test_answers_with_two_readings_are_refused_until_a_locale_is_given(golds, american, german):
    with pytest.raises(InputError, match=f"index 0: {golds[0]} could be either .* locale='en_US'"):
        read(golds)
    assert [read(golds, locale=name)[0][0] for name in ("en_US", "de-DE")] == [american, german]


def test_a_locale_names_the_months_and_may_put_the_year_first():
    assert read(["5 października 2024"], locale="pl")[0] == ["2024-10-05"]
    assert read(["24/03/04", "24/11/25"], locale="ja_JP")[0] == ["2024-03-04", "2024-11-25"]


def test_a_locale_leaves_stored_numbers_alone():
    assert read([1.125, "1.125"], locale="de_DE")[0] == ["1.125", "1125"]
    Path("q.jsonl").write_text('{"question": "How much?", "answer": 1.250}')
    assert load("q.jsonl", data_options(locale="de_DE")).examples[0].answer == "1.250"


def test_a_locale_that_the_other_answers_contradict_is_refused():
    with pytest.raises(
        InputError, match="de_DE has a decimal comma and the other answers have a decimal point"
    ):
        read(["1.250", "12.5"], locale="de_DE")


def test_semicolons_make_a_comma_before_three_digits_doubtful():
    Path("q.csv").write_text("question;answer\nHow heavy?;1,250\nAnd this?;2\n")
    with pytest.raises(InputError, match="could be either"):
        load("q.csv")


def test_codes_are_not_money():
    for golds in (["RM101", "RM102"], ["SKU 12", "SKU 13"]):
        assert from_python([("Where?", gold) for gold in golds]).answer_type == "text"


def test_one_field_settles_another():
    rows = [{"text": "Bill", "total": "12,50", "weight": "1.250"}]
    dataset = from_python(rows, data_options(answer_column=["total", "weight"]))
    assert json.loads(dataset.examples[0].answer)["weight"] == "1250"


def test_receipts_have_a_date_and_a_total(shared):
    columns = ["company", "date", "address", "total"]
    dataset = load(shared / "data/labelled/sroie/train.jsonl.gz", data_options(answer_column=columns))
    assert [field.output_type for field in dataset.fields] == ["str", "date", "str", "float"]
    assert (dataset.locale, any(field.labels for field in dataset.fields)) == ("en_GB", False)
