import shutil
from pathlib import Path

import pytest

from manyways.evals.report.file import beside
from support.world import write_sums


@pytest.fixture
def compiled(cli, served):
    server = served()
    small = "--trials 2 --set formats=1 --set max_depth=1"
    cli(f"compile {write_sums('q.jsonl', 8)} --model mock --no-track {small}")
    server.requests.clear()
    yield Path("program.html").read_bytes()
    assert not server.requests


@pytest.mark.parametrize(
    ("program", "report"), [("a/p.json", "a/p.html"), ("p.v1", "p.v1.html"), ("p.html", "p.html.html")]
)
def test_each_program_has_a_page_of_its_own(program, report):
    assert beside(Path(program)) == Path(report)


def test_the_full_page_is_found_copied_and_opened(cli, compiled, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert cli("report program.json --json").json == {"report": "program.html", "full": True}
    result = cli("report program.json --out made/copy.html --open")
    assert Path("made/copy.html").read_bytes() == Path("program.html").read_bytes() == compiled
    assert opened == [Path("made/copy.html").resolve().as_uri()]
    assert "No browser was found" in result.err


def test_a_program_alone_gives_a_brief_page_that_says_so(cli, compiled, page):
    shutil.copy("program.json", "alone.json")
    for _ in range(2):
        result = cli("report alone.json --json")
        assert result.json == {"report": "alone.html", "full": False}
        assert "from the program file alone" in result.err
    brief, full = page("alone.html"), page()
    assert "from the program file alone" in brief.part("verdict").words
    assert brief.part("front").count("<tr") == full.part("front").count("<tr") > 4
    assert all(words in brief.part("ways").words for words in ("Formats", "from plan 0: 1 added"))
    assert 'id="grid"' not in brief


def test_the_page_of_another_program_is_neither_shown_nor_lost(cli, compiled):
    program = Path("program.json")
    program.write_text(program.read_text().replace('"min_confidence": 0.0', '"min_confidence": 0.5'))
    assert cli("report program.json --json").json == {"report": "program.brief.html", "full": False}
    assert Path("program.html").read_bytes() == compiled


def test_only_our_own_pages_are_written_over(cli, compiled):
    Path("newer.html").write_bytes(compiled.replace(b"report 1: compile", b"report 2: other"))
    Path("own.html").write_text("<p>Mine</p>")
    for path, cause in (("own.html", "is not a manyways report"), ("newer.html", "from a newer release")):
        before = Path(path).read_bytes()
        assert cause in " ".join(cli(f"report program.json --out {path}", code=2).err.split())
        assert Path(path).read_bytes() == before
    assert "not a program file" in cli("report program.html", code=2).err
