import pytest

from manyways.answers import canonical, extract


@pytest.mark.parametrize(
    "spelling",
    [
        "05/01/2021",
        "5/1/21",
        "2021-05-01",
        "2021/5/1",
        "2021-05-01 00:00:00",
        "2021-05-01T09:30:00Z",
        "01.05.2021",
        "May 1, 2021",
        "Saturday, May 1st, 2021",
        "the 1st of May 2021",
        "1-May-2021",
        "1. Mai 2021",
        "1er mai 2021",
        "1 de mayo de 2021",
        "1 мая 2021 года",
        "2021年5月1日",
        "datetime.datetime(2021, 5, 1, 0, 0)",
    ],
)
def test_each_spelling_is_the_same_day(spelling):
    assert canonical(spelling, "date") == "2021-05-01"
    assert canonical(extract(f"Today is 04/30/2021.\nAnswer: {spelling}.", "date"), "date") == "2021-05-01"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("25/01/2021", "25/01/2021"),
        ("The day after 04/30/2021 is 05/01/2021.", "05/01/2021"),
        ("It is 05/01/2021, the day after 04/30/2021.", "05/01/2021"),
        ("Answer: 05/01/2021 (a day after 04/30/2021)", "05/01/2021"),
        ("It was Sept. 1st, 2021.", "Sept. 1st, 2021"),
        ("Today is 02/29/2016.\nA year ago it was 02/29/2015.", None),
        ("Today is 02/28/2016.\nAnswer: 02/27/YYYY", None),
        ("Some day in spring.", None),
    ],
)
def test_the_date_is_shown_as_written(reply, answer):
    assert extract(reply, "date") == answer
