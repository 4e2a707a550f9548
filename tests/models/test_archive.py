import gzip
import math
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from manyways.core.files import home
from manyways.core.usage import Caps
from manyways.models.archive import read_archive
from manyways.models.store import ReplyStore
from support.calls import ask, ask_many, asked
from support.server import Scripted

FILE = Path("replies.jsonl.gz")


def script(body):
    text = f"数 \u2028\0 {asked(body)}"
    return Scripted(text, tokens=((text, -math.inf),), billed={"cost": 0.5})


@pytest.fixture
def exported(mock, cli):
    """Export twenty replies, and move to a fresh machine. Returns them, and the config."""
    server, engine = mock(script)
    ask_many(engine, 20, logprobs=True)
    replies = ask_many(engine, 20, logprobs=True)
    engine.close()
    assert cli("store export --json", FILE).json["replies"] == 20
    shutil.rmtree(home())
    return replies, server


def test_replies_travel_whole_and_without_secrets(exported, cli, start):
    replies, server = exported
    assert cli("store import --json", FILE).json == {"added": 20, "already_stored": 0}
    assert cli("store import --json", FILE).json == {"added": 0, "already_stored": 20}
    assert ask_many(start("models.yaml", caps=Caps(calls=0)), 20, logprobs=True) == replies
    assert (replies[0].token_logprobs[0][1], replies[0].usage.cost) == (-math.inf, 0.5)
    content = gzip.decompress(FILE.read_bytes()).decode()
    assert not [each for each in ("scripted-key", server.url, "127.0.0.1") if each in content]
    cli("store export again.gz")
    assert Path("again.gz").read_bytes() == FILE.read_bytes()


def test_a_file_that_was_unpacked_and_saved_again_is_read(exported, cli):
    Path("plain.jsonl").write_bytes(
        b"\xef\xbb\xbf" + gzip.decompress(FILE.read_bytes()).replace(b"\n", b"\r\n")
    )
    assert cli("store import plain.jsonl --json").json["added"] == 20


def edited(old, new):
    return lambda packed: gzip.compress(new.join(gzip.decompress(packed).rsplit(old, 1)))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packed: packed[:-20], "cut short"),
        (lambda packed: packed[:-8] + b"\0" * 8, "cannot be unpacked"),
        (lambda _: b"", "not a file of replies"),
        (lambda _: b"[" * 100_000, "not a file of replies"),
        (edited(b'"version":1', b'"version":2'), "newer version"),
        (edited(b'"prompt_tokens":1', b'"prompt_tokens":-1'), "line 21"),
    ],
)
def test_a_damaged_file_is_refused_whole(exported, cli, spoil, cause):
    FILE.write_bytes(spoil(FILE.read_bytes()))
    assert cause in " ".join(cli("store import", FILE, code=2).err.split())
    with closing(ReplyStore()) as store:
        assert not store.totals()


def test_an_export_replaces_no_other_kind_of_file(cli):
    Path("notes.txt").write_text("mine")
    cli("store export notes.txt", code=2)
    assert Path("notes.txt").read_text() == "mine"


def test_a_job_keeps_the_replies_that_it_uses_and_resumes_from_them(mock, start):
    server, engine = mock()
    ask(engine, "unused")
    ask_many(engine, 5)
    with engine.keeping(FILE):
        ask_many(engine, 10)
    assert len(list(read_archive(FILE))) == 10
    engine.close()
    shutil.rmtree(home())

    *whole, last = gzip.decompress(FILE.read_bytes()).splitlines(keepends=True)
    FILE.write_bytes(gzip.compress(b"".join(whole)) + gzip.compress(last)[:-30])  # the last reply is torn
    fresh = start("models.yaml")
    with fresh.keeping(FILE):
        assert [reply.text for reply in ask_many(fresh, 10)] == list("0123456789")
    assert (fresh.spent.calls, len(server.requests), len(list(read_archive(FILE)))) == (1, 12, 10)
