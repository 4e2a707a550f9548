from pathlib import Path

import pytest

from manyways.core.errors import InputError
from manyways.evals.metrics import QuestionScore
from manyways.evals.studies.outcomes import read_outcomes, write_outcomes
from manyways.evals.studies.tables import ResultSection, ResultTable, section_blocks

HEADER = "data,id,method,correct,calls,tokens,oracle\n"
PATH = Path("outcomes.csv")


def test_scores_read_back_as_they_were():
    sets = {
        "é,x": {"cot": [QuestionScore('q"1', 0.25, 1, 30, 1, 2.5e-05), QuestionScore("2", None, 0, 0, False)]}
    }
    write_outcomes(sets, PATH)
    assert read_outcomes(PATH) == sets


def test_an_id_is_not_a_formula_in_a_spreadsheet():
    write_outcomes({"sums": {"cot": [QuestionScore("=1+1", False, 1, 30, False)]}}, PATH)
    assert PATH.read_text() == HEADER.replace("\n", ",cost\n") + "sums,'=1+1,cot,0,1,30,0,\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header must be"),
        ("question,answer\n1,2\n", "header must be"),
        (HEADER, "no rows"),
        (HEADER + "s,1,cot,yes,1,30,0\n", "line 2 is damaged"),
        (HEADER + "s,1,cot,nan,1,30,0\n", "line 2 is damaged"),
        (HEADER + "s,1,cot,1,1\n", "line 2 is damaged"),
        (HEADER + "s,1,cot,1,1,30,1\n" * 2, "line 3 repeats"),
    ],
)
def test_a_wrong_file_is_explained(text, message):
    PATH.write_text(text)
    with pytest.raises(InputError, match=message):
        read_outcomes(PATH)


def test_a_formats_name_stays_text_in_markdown():
    table = ResultTable("Formats", ("Name",), (("a|b\n<img> [c](d)",), ("web_of_lies",)))
    written = list(section_blocks([ResultSection("sums", [table])]))[-1]
    assert written.splitlines()[2:] == [r"| a\|b \<img\> \[c\](d) |", "| web_of_lies |"]
