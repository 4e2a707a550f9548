import pytest

from manyways.core.errors import InputError
from manyways.core.task import Grid, Question
from manyways.programs.ways.flextaf import QuestionTable
from manyways.sandbox import runner
from manyways.signatures.baselines.flextaf import QueryTable
from support.steps import is_from, user_of

MARKDOWN = '| Team | Goals | Goals |\n|:--|--:|---|\n| O\'Hare \\| """) | 30 | 1 |\n| Leeds | 12 |'
GRID = Grid(("Team", "Goals", "Goals"), (('O\'Hare | """)', "30", "1"), ("Leeds", "12", "")))
QUESTION = Question({"context": f"Last season:\n{MARKDOWN}\nThat is all.", "question": "How many goals?"})


def script(body):
    """No program holds a figure, so each must have been given the table."""
    if is_from(body, QueryTable):
        return '```sql\nSELECT SUM("Goals") FROM t\n```'
    programs = {
        "pd.DataFrame": "print(df['Goals'].astype(int).sum())",
        "table = [\n{": "print(sum(int(row['Goals']) for row in table))",
        "table = [\n[": "print(sum(int(row[1]) for row in table[1:]))",
    }
    code = next((code for words, code in programs.items() if words in user_of(body)), None)
    return f"```python\n{code}\n```" if code else "Answer: 41"


def test_the_code_runs_on_the_table_and_outvotes_the_prose(solved):
    server, decision = solved("flextaf", script, QUESTION)
    frame = {"DataFrame": "42"} if runner.full_python() else {}
    answers = {way.removeprefix("table as "): cell.answer for way, cell in decision.responses.cells.items()}
    assert answers == {"Markdown": "41", "dicts": "42", "lists": "42", "database": "42", **frame}
    assert decision.cell.answer == "42"
    assert sum(MARKDOWN in user_of(body) for body in server.requests) == 1
    assert all("Last season" in user_of(body) and "Leeds" in user_of(body) for body in server.requests)


def test_without_pandas_the_dataframe_is_left_out(solved, monkeypatch, caplog):
    monkeypatch.setattr(runner, "full_python", lambda: False)
    assert len(solved("flextaf", script, QUESTION)[0].requests) == 4
    assert "'table as DataFrame' is left out" in caplog.text


def test_a_question_with_no_table_is_refused(solved):
    with pytest.raises(InputError, match="has none"):
        solved("flextaf", script, "Is |x| | y?")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_markdown_table_is_read_as_a_grid(newline):
    assert (
        QuestionTable.of(Question({"question": f"See:\n{MARKDOWN}\nWho won?".replace("\n", newline)})).grid
        == GRID
    )
