from manyways.core.display import PlainConsole
from manyways.core.intervals import wilson
from manyways.core.text_table import Dollars, Share, TextTable

TABLE = TextTable.of(
    "<i>Title</i>",
    [
        {"Way": "[red]a|b<u>\x1b", "Score": wilson(8, 10), "Share": Share(0.5), "Cost": None, "Empty": None},
        {"Way": "cot", "Score": None, "Share": Share(1.0), "Cost": Dollars(0.002), "Empty": None},
    ],
    note="*Note*",
)


def printed(table, capsys):
    PlainConsole().print(table)
    return capsys.readouterr().out


def test_a_column_with_no_value_is_left_out():
    assert TABLE.columns == ("Way", "Score", "Share", "Cost")
    assert TABLE.without("Score", "Absent").written()[1] == ["cot", "100.0%", "$0.00200"]


def test_every_format_has_the_same_figures_and_escapes_the_text(capsys):
    terminal, markdown, page = printed(TABLE, capsys), TABLE.markdown(), TABLE.html(highlighted=1)
    for shown in (terminal, markdown, page):
        assert all(text in shown for text in ("Title", "80.0% (49 to 94)", "50.0%", "$0.00200", "Note"))
    assert r"[red]a|b<u>\x1b" in terminal
    assert r"| \[red\]a\|b\<u\>" in markdown
    assert "<u>" not in page
    assert "<i>" not in page
    assert '<tr class="ours"><th><bdi>cot' in page


def test_in_a_narrow_terminal_a_long_name_folds_and_no_figure_does(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    figures = {"Accuracy": "87.7%", "95% interval": "83% to 91%", "Cost": "$0.00554"}
    figures |= dict.fromkeys(("Oracle", "Calls", "Tokens", "Gain", "p"), "0.001")
    lines = printed(TextTable.of("", [{"Method": "name " * 20, **figures}]), capsys).splitlines()
    assert any(all(figure in line for figure in figures.values()) for line in lines)
    assert "".join(lines).count("name") == 20
