"""Runs SQL in a process of its own. It reads its request as JSON on standard input."""

import json
import sqlite3
import sys
import time
from collections.abc import Iterator

_ALLOWED = {
    getattr(sqlite3, f"SQLITE_{action}")
    for action in (
        *("SELECT", "READ", "RECURSIVE", "FUNCTION", "INSERT", "UPDATE", "DELETE"),
        *("TRANSACTION", "SAVEPOINT", "ALTER_TABLE", "REINDEX"),
        *(
            f"{verb}_{temporary}{thing}"
            for verb in ("CREATE", "DROP")
            for temporary in ("", "TEMP_")
            for thing in ("TABLE", "VIEW", "INDEX")
        ),
    )
}
_FORBIDDEN_FUNCTIONS = {"load_extension", "fts3_tokenizer"}


def _authorize(action: int, _subject: str | None, function: str | None, *_: str | None) -> int:
    forbidden = action == sqlite3.SQLITE_FUNCTION and function in _FORBIDDEN_FUNCTIONS
    return sqlite3.SQLITE_OK if action in _ALLOWED and not forbidden else sqlite3.SQLITE_DENY


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _rows(cursor: sqlite3.Cursor, room: int) -> str:
    lines = []
    for row in cursor:
        line = " | ".join(_text(value) for value in row if value is not None)
        room -= len(line) + 1
        if room < 0:
            sys.exit("output")
        if line:
            lines.append(line)
    return "\n".join(lines)


def main() -> None:
    request = json.load(sys.stdin.buffer)
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"PRAGMA hard_heap_limit = {request['memory']:d}")
    if request["schema"]:
        database.execute(request["schema"])
    if rows := request["rows"]:
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)

    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * request["output"])
    database.set_authorizer(_authorize)
    deadline = time.process_time() + request["seconds"]
    database.set_progress_handler(lambda: time.process_time() > deadline, 10_000)
    result = ""
    try:
        for statement in _statements(request["code"]):
            cursor = database.execute(statement)
            if cursor.description:
                result = _rows(cursor, request["output"])
    except MemoryError:
        sys.exit("memory")
    except (sqlite3.Error, ValueError) as error:
        sys.exit("time" if time.process_time() > deadline else " ".join(f"SQL error: {error}".split()))
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
