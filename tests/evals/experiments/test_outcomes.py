from pathlib import Path

import pytest

from manyways.core.errors import InputError
from manyways.core.text_table import TextTable
from manyways.evals.experiments.outcomes import read_outcomes, write_outcomes
from manyways.evals.experiments.tables import ResultSection, section_blocks

HEADER = "data,id,method,correct,calls,tokens,oracle\n"
PATH = Path("outcomes.csv")


def test_outcomes_are_written_back_as_they_were_read():
    text = HEADER.replace("\n", ",cost\n") + '"é,x","q""1",cot,0.25,1,30,1,0.000025\n"é,x",2,cot,,0,0,0,\n'
    PATH.write_text(text)
    result = (sets := read_outcomes(PATH))["é,x"]["cot"]
    assert (result.accuracy.value, result.oracle.value, result.failures.lost) == (0.25, 1, 1)
    write_outcomes(sets, PATH)
    assert PATH.read_text(encoding="utf-8-sig") == text


def test_an_id_is_not_a_formula_in_a_spreadsheet(scores):
    write_outcomes({"sums": {"cot": scores("0", "=1+")}}, PATH)
    assert PATH.read_text() == HEADER.replace("\n", ",cost\n") + "sums,'=1+0,cot,0,1,30,0,\n"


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
    table = TextTable("Formats", ("Name",), (("a|b\n<img> [c](d)",), ("web_of_lies",)))
    written = list(section_blocks([ResultSection("sums", [table])]))[-1]
    assert written.splitlines()[-2:] == [r"| a\|b \<img\> \[c\](d) |", "| web_of_lies |"]
