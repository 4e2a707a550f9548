"""Fixtures for what earlier releases stored. Never rewrite one of those files: add a folder.

Each folder was made by running a release, and holds only our own made-up data.

    v1/                 version 1 of the program file, on the embedded model and on scripted replies
    v2/                 commit 15e9cca, on scripted replies
    v2/fingerprinted/   commit cfff4d6, which added targets, columns and fingerprints to version 2

In v2, `calls/NAME.json` holds what the program or module of that name sent, got and answered. Where a compile
would not have asked every way, the policy was edited to ask them all, and the release then saved the file.
HTML reports are cut down to their stamps.
"""

import os
import socket
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.released import V1, V2
from support.server import ScriptedServer


@pytest.fixture
def v1():
    return V1


@pytest.fixture
def restore():
    """Rebuild a SQLite file from its dump."""

    def rebuild(dump, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.executescript(dump.read_text(encoding="utf-8"))

    return rebuild


@pytest.fixture
def offline(monkeypatch):
    """Install the config of v2, whose host does not exist, so that only the reply store can answer."""

    def refuse(host, *_, **__):
        raise AssertionError(f"A reply was not found in the store, so a request went to {host}.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setenv("MANYWAYS_CONFIG", str(V2 / "models.yaml"))


@pytest.fixture
def stored(offline, restore):
    """Install the reply store of a folder of v2, with no server."""
    return lambda folder=V2: restore(folder / "replies.sql", Path(os.environ["MANYWAYS_HOME"], "replies.db"))


@pytest.fixture
def online(tmp_path, monkeypatch):
    """Start a scripted server, as every model in the config of v2."""
    with ExitStack() as stack:

        def start(script):
            server = stack.enter_context(ScriptedServer(script))
            config = (V2 / "models.yaml").read_text().replace("http://models.invalid/v1", server.url)
            (tmp_path / "models.yaml").write_text(config)
            monkeypatch.setenv("MANYWAYS_CONFIG", str(tmp_path / "models.yaml"))
            return server

        yield start


@pytest.fixture
def hosted(v1, restore, monkeypatch):
    """Install the config and the reply store of the programs in v1/hosted, and return that folder.

    The replies were scripted. The config's host does not exist, so only the store can answer.
    """
    folder = v1 / "hosted"
    restore(folder / "replies.sql", Path(os.environ["MANYWAYS_HOME"], "replies.db"))
    monkeypatch.setenv("MANYWAYS_CONFIG", str(folder / "models.yaml"))
    return folder
