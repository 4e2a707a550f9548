import pytest

from manyways.core.errors import InputError
from manyways.sandbox import runner
from support.methods import always_right, by_instruction, install_only

LANGUAGES = {"Python": "python", "R": "r", "C++": "cpp", "Java": "java", "JavaScript": "javascript"}


def test_every_installed_language_really_runs(solved):
    _, decision = solved("multipot", always_right, "What is 1000 plus 234?")
    answers = {way: cell.answer for way, cell in decision.responses.cells.items()}
    assert answers == {way: "1234" for way, language in LANGUAGES.items() if runner.available(language)}


def test_a_missing_language_is_left_out_and_a_crash_does_not_vote(solved, monkeypatch, caplog):
    install_only(monkeypatch, "python")
    server, decision = solved("multipot", by_instruction({"Python": "```python\nprint(7 / 0)\n```"}))
    assert (len(server.requests), decision.cell, decision.failed) == (1, None, False)
    assert all(f"{way!r} is left out" in caplog.text for way in ("R", "C++", "Java", "JavaScript"))


def test_it_needs_some_language(solved, monkeypatch):
    install_only(monkeypatch)
    with pytest.raises(InputError, match="multipot cannot run here"):
        solved("multipot", always_right)
