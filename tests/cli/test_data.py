import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from manyways.cli.data import data
from manyways.core.errors import InputError


def run(text, *arguments):
    Path("q.csv").write_text(text, encoding="utf-8")
    app = typer.Typer()
    app.command()(data)
    return CliRunner().invoke(app, ["q.csv", *arguments], catch_exceptions=False).stdout


def test_json_has_the_type_and_every_row():
    result = json.loads(run("question,answer\n" + "".join(f"Q{n}?,{n}\n" for n in range(9)), "--json"))
    assert (result["answer_type"], len(result["rows"])) == ("number", 9)
    assert result["rows"][8] == {"id": "9", "question": "Q8?", "answer": "8"}


def test_flags_reach_the_reader():
    flags = "--question-column ask --answer-column key --choices-column x --choices-column y --separator tab"
    text = "ask\tx\ty\tkey\nSky?\tred\tblue\tblue\nRose?\tred\tblue\tred\n"
    rows = json.loads(run(text, *flags.split(), "--limit", "1", "--json"))["rows"]
    assert rows == [{"id": "1", "question": "Sky?", "choices": ["red", "blue"], "answer": "B"}]


def test_the_preview_shows_how_the_file_was_read():
    shown = " ".join(run("\ufeffQuiz\nProblem;Target\n[bold]Two\x1b[2J?;2\n").split())
    for fact in ("utf-8-sig", "separator: ';'", "header row: 2", "question from 'Problem'", "type: number"):
        assert fact in shown
    assert "[bold]Two" in shown
    assert "\x1b" not in shown


def test_a_repeated_answer_column_shows_the_record_s_fields():
    shown = run(
        "text,vendor,total\nOne,Acme,12\nTwo,Bolt,\n",
        *["--answer-column", "vendor", "--answer-column", "total"],
    )
    assert "vendor (text), total (optional number)" in shown


def test_bare_questions_are_shown_unless_a_column_may_hold_their_answers():
    assert json.loads(run("question\nWhy?\n", "--json"))["rows"] == [
        {"id": "1", "question": "Why?", "answer": None}
    ]
    with pytest.raises(InputError, match="--answer-column"):
        run("question,key\nWhy?,because\n")
