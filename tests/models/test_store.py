import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from manyways.cli.store import store as command
from manyways.core.chat import Reply
from manyways.core.errors import InputError, ModelError
from manyways.core.files import home
from manyways.core.usage import Usage
from manyways.models.model import fingerprint
from manyways.models.store import ReplyStore, StoredReply
from manyways.models.store_file import VERSION
from support.calls import ask, ask_many
from support.released import V1, V2
from support.server import Scripted


def fill(model, count, cost=0.5):
    with closing(ReplyStore()) as store:
        for number in range(count):
            store.put(
                f"{model}{number}", StoredReply(Reply("x" * 1000, Usage(1, 10, 20, cost), model), "", "")
            )


def run(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (make_newer, "newer version"),
        (make_foreign, "not a reply store"),
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(b"x"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_left_alone_and_nothing_is_paid(mock, spoil, cause):
    fill("a", 100)
    path = ReplyStore().path
    spoil(path)
    before = path.read_bytes()
    server, engine = mock()
    with pytest.raises(InputError, match=cause):
        ask(engine)
    with pytest.raises(InputError, match=cause):
        run("prune", "--all")
    engine.close()
    assert (path.read_bytes(), server.requests) == (before, [])


def test_a_full_disk_stops_the_spending_and_loses_no_reply(mock):
    server, engine = mock(lambda _: "x" * 5000)
    ask(engine)
    db = engine.store._db
    db.execute("PRAGMA max_page_count = 1")  # SQLite now reports a full disk rather than grow
    errors = ask_many(engine, 100)
    assert all(isinstance(error, ModelError) and "disk is full" in str(error) for error in errors)
    assert len(server.requests) <= 1 + engine.concurrency

    db.execute("PRAGMA max_page_count = 100000")
    ask_many(engine, 100)
    assert len(server.requests) == ReplyStore().totals()[0].replies == 101


def test_an_unusable_folder_is_found_before_paying(mock):
    home().write_text("a file")
    server, engine = mock()
    with pytest.raises(ModelError, match="MANYWAYS_HOME"):
        ask(engine)
    assert not server.requests


@pytest.fixture(params=[V1, V2], ids=["first release", "second release"])
def old_replies(request):
    """Put an earlier release's store in place, and return what it holds by key."""
    home().mkdir()
    with closing(sqlite3.connect(ReplyStore().path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript((request.param / "replies.sql").read_text(encoding="utf-8"))
        details = db.execute("SELECT * FROM details").fetchall() if request.param == V2 else []
        tokens = {key: json.loads(tokens) for key, tokens, _ in details}
        assert request.param == V1 or any(tokens.values())
        return {key: [text, tokens.get(key)] for key, text in db.execute("SELECT key, text FROM replies")}


READ_ALL = """
import json, sys
from manyways.models.store import ReplyStore
print(flush=True)
sys.stdin.read()
held = ReplyStore().get(json.loads(sys.argv[1]))
print(json.dumps({key: [each.reply.text, each.reply.token_logprobs] for key, each in held.items()}))
"""


def test_processes_that_open_an_old_store_at_once_all_find_it_whole(old_replies):
    line = [sys.executable, "-c", READ_ALL, json.dumps(list(old_replies))]
    readers = [subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)]
    for reader in readers:
        reader.stdout.readline()
    for reader in readers:
        reader.stdin.close()
    for reader in readers:
        with reader:
            assert json.loads(reader.stdout.read()) == old_replies
    with closing(sqlite3.connect(ReplyStore().path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (VERSION,)
        assert not db.execute("SELECT * FROM sqlite_master WHERE name IN ('details', 'replaced')").fetchall()


def test_an_old_store_that_is_read_only_is_read_whole_and_nothing_is_paid(old_replies, mock, monkeypatch):
    path = ReplyStore().path
    before, may = path.read_bytes(), os.access
    monkeypatch.setattr(os, "access", lambda it, mode: it not in (path, home()) and may(it, mode))  # for root
    server, engine = mock()
    held = engine.store.get(old_replies)
    found = {key: [each.reply.text, each.reply.token_logprobs] for key, each in held.items()}
    assert json.loads(json.dumps(found)) == old_replies
    with pytest.raises(ModelError, match=r"read-only.*MANYWAYS_HOME"):
        ask(engine)
    engine.close()
    assert (path.read_bytes(), server.requests) == (before, [])


def test_a_reply_comes_back_whole_and_at_todays_price(mock, start, tmp_path):
    server, engine = mock(lambda _: Scripted("a\0b '; 数", "length", usage=(1, 2)))
    ask(engine)
    priced = start(server.config(tmp_path, input_cost_per_token=1, output_cost_per_token=10))
    assert ask(priced) == Reply(
        "a\0b '; 数", Usage(1, 1, 2, 21), "openai/scripted", truncated=True, stored=True
    )


def test_the_command_shows_size_by_model():
    assert "No replies" in run()
    assert not home().exists()
    fill("big[x]", 3)
    fill("unpriced", 1, cost=None)
    assert json.loads(run("--json"))["models"] == [
        {"model": "big[x]", "replies": 3, "tokens": 90, "cost": 1.5, "bytes": 3000},
        {"model": "unpriced", "replies": 1, "tokens": 30, "cost": None, "bytes": 1000},
    ]
    assert all(text in run() for text in ("big[x]", "$1.50", "unknown", "3.0 kB"))


def test_the_command_prunes_by_age_by_model_or_all(monkeypatch):
    with monkeypatch.context() as patch:
        long_ago = time.time() - 40 * 86400
        patch.setattr(time, "time", lambda: long_ago)
        fill("old", 2)
    fill("a", 300)
    fill("b", 4)
    full = ReplyStore().file_bytes()
    steps = [("--older-than", "30", "--model", "a"), ("--older-than", "30"), ("--model", "a"), ("--all",)]
    assert [json.loads(run("prune", *step, "--json"))["removed"] for step in steps] == [0, 2, 300, 4]
    assert ReplyStore().file_bytes() < full / 10


@pytest.mark.parametrize(
    "arguments", [(), ("--all", "--model", "a"), ("--model", "b"), ("--older-than", "-1")]
)
def test_an_unclear_prune_deletes_nothing(arguments):
    fill("a", 1)
    with pytest.raises(InputError):
        run("prune", *arguments)
    assert len(ReplyStore().totals()) == 1


@pytest.mark.parametrize(
    ("params", "old_body"),
    [
        ({}, {"max_tokens": 2048}),
        ({"model": "openai/qwen3"}, {"max_tokens": 16_000}),
        ({"max_tokens": 5000}, {"max_tokens": 2048}),
        ({"service_tier": "flex"}, {"max_tokens": 2048, "service_tier": "flex"}),
    ],
)
def test_replies_under_the_first_releases_keys_are_found_unless_empty(mock, params, old_body):
    server, engine = mock(lambda _: "new", params)
    identity = fingerprint(params.get("model", "openai/scripted"), server.url, {}, [])
    for question, text in (("whole", "old"), ("empty", "")):
        body = {"messages": [{"role": "user", "content": question}], **old_body}
        key = fingerprint([fingerprint(identity, body, None)], 0)
        engine.store.put(key, StoredReply(Reply(text, Usage(1, 5, 5), "m"), identity))
    assert [ask(engine, question).text for question in ("whole", "empty", "empty")] == ["old", "new", "new"]
    assert (len(server.requests), engine.reply_lengths(engine.model("mock"))) == (1, [1, 5])
