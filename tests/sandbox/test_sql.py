import sqlite3

import pytest

from manyways.core.task import Grid
from manyways.sandbox.result import OUT_OF_MEMORY, TIMED_OUT, TOO_MUCH_OUTPUT
from manyways.sandbox.runner import ExecutionResult, run, sql_schema

GRID = Grid(
    ("Name", "Crowd", "Share", "Code"),
    (("Ada", "1,200", "0.5", "007"), ("O'Neil; --", "900", "−1", "12"), ("Zoë", "—", "", "3")),
)
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("SELECT Name FROM t ORDER BY Crowd DESC LIMIT 1", "Ada"),
        ("SELECT count(Crowd), sum(Crowd), sum(Share) FROM t", "2 | 2100 | -0.5"),
        ("SELECT Name FROM t;", "Ada\nO'Neil; --\nZoë"),
        ("SELECT Code FROM t WHERE Name = 'Ada' -- a comment", "007"),
        ("SELECT Crowd FROM t WHERE Name = 'O''Neil; --'; -- done", "900"),
        ("SELECT 1; SELECT 0.1 + 0.2", "0.3"),
        (
            "CREATE TABLE a(x INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO a VALUES (4); SELECT x FROM a",
            "4",
        ),
        (f"{ENDLESS} SELECT i FROM n LIMIT 2", "1\n2"),
    ],
)
def test_query(code, value):
    assert run(code, "sql", grid=GRID) == ExecutionResult(value, None)


@pytest.mark.parametrize("code", ["SELECT NULL", "SELECT 1 WHERE 0", "SELEC", "SELECT * FROM t", "\0", ""])
def test_no_rows_and_bad_queries_are_errors(code):
    result = run(code, "sql")
    assert result.value is None
    assert result.error


def test_schema_types_numeric_columns_only():
    assert sql_schema(GRID) == 'CREATE TABLE t ("Name" TEXT, "Crowd" INTEGER, "Share" REAL, "Code" TEXT);'


def test_odd_headers_and_ragged_rows_stay_data():
    grid = Grid(('a"); DROP TABLE t; --', "", "x", "X", "two\nlines"), (("1",), tuple("234567")))
    assert '"column_2" INTEGER, "x" INTEGER, "X_2" INTEGER, "two lines" INTEGER, "column_6"' in sql_schema(
        grid
    )
    assert run("SELECT * FROM t", "sql", grid=grid).value == "1\n2 | 3 | 4 | 5 | 6 | 7"


@pytest.mark.parametrize(
    "code",
    [
        "ATTACH '{folder}/mine.db' AS mine; SELECT word FROM mine.secrets",
        "VACUUM INTO '{folder}/copy.db'; SELECT 1",
        "PRAGMA temp_store = FILE; SELECT 1",
        "SELECT load_extension('{folder}/mine.db')",
    ],
)
def test_files_and_settings_are_locked(code, tmp_path):
    database = sqlite3.connect(tmp_path / "mine.db")
    database.executescript("CREATE TABLE secrets AS SELECT 'hunter2' AS word")
    database.close()
    assert "authoriz" in run(code.format(folder=tmp_path), "sql").error
    assert [path.name for path in tmp_path.iterdir()] == ["mine.db"]


def test_caps():
    assert run(f"{ENDLESS} SELECT count(*) FROM n", "sql", timeout=0.2) == TIMED_OUT
    assert run(f"{ENDLESS} SELECT printf('%1000d', i) FROM n", "sql") == TOO_MUCH_OUTPUT
    assert run(f"CREATE TABLE a AS {ENDLESS} SELECT zeroblob(1e6) FROM n LIMIT 400", "sql") == OUT_OF_MEMORY
