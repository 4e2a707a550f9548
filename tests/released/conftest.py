"""Fixtures for what version 1 stored. Never rewrite a file under v1: add a folder for a later version."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


@pytest.fixture
def v1():
    return Path(__file__).with_name("v1")


@pytest.fixture
def restore():
    """Rebuild a SQLite file from its dump."""

    def rebuild(dump, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.executescript(dump.read_text())

    return rebuild


@pytest.fixture
def hosted(v1, restore, monkeypatch):
    """Install the config and the reply store of the programs in v1/hosted, and return that folder.

    The replies were scripted. The config's host does not exist, so only the store can answer.
    """
    folder = v1 / "hosted"
    restore(folder / "replies.sql", Path(os.environ["MANYWAYS_HOME"], "replies.db"))
    monkeypatch.setenv("MANYWAYS_CONFIG", str(folder / "models.yaml"))
    return folder
