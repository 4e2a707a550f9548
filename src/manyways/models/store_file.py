"""The format of the reply store's file, and how the file is created, checked and migrated."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from manyways.core.errors import InputError

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"mway")
_MOUNTS = Path("/proc/mounts")
_NETWORK = re.compile(r"nfs|cifs|smb|lustre|gpfs|beegfs|ceph|gluster|weka|panfs|sshfs|9p")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE replies (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, endpoint TEXT NOT NULL, model TEXT NOT NULL,
    text TEXT NOT NULL, truncated INTEGER NOT NULL, logprobs TEXT,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL, created REAL NOT NULL,
    token_logprobs TEXT, billing TEXT
);
CREATE INDEX by_source ON replies (source);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""
# Format 1 lacked the last two columns. Some of its stores kept them in a table of their own.
_MIGRATION = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS details (key TEXT PRIMARY KEY, token_logprobs TEXT, billing TEXT);
ALTER TABLE replies ADD COLUMN token_logprobs TEXT;
ALTER TABLE replies ADD COLUMN billing TEXT;
UPDATE replies SET (token_logprobs, billing) = (
    SELECT token_logprobs, billing FROM details WHERE details.key = replies.key
) WHERE key IN (SELECT key FROM details);
DROP TRIGGER IF EXISTS replaced;
DROP TABLE details;
CREATE INDEX by_source ON replies (source);
PRAGMA user_version = {VERSION};
COMMIT;
"""


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def open_store(path: Path, *, read_only: bool) -> sqlite3.Connection:
    """Open the file in today's format. Any number of processes may do so at once."""
    from filelock import FileLock

    if read_only:
        return _up_to_date(_connect_read_only(path), path, read_only=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite does not wait for another process that is switching the file to WAL.
    with FileLock(path.with_suffix(".lock"), timeout=600):  # that one may be migrating a large store
        if not path.exists():
            path.touch(mode=0o600)
        db = _up_to_date(_connect(path), path, read_only=False)
    # Each reply then survives kill -9 without a wait for the disk. A power cut may lose the last few.
    db.execute("PRAGMA synchronous = NORMAL")
    return db


def _up_to_date(db: sqlite3.Connection, path: Path, *, read_only: bool) -> sqlite3.Connection:
    """Create or migrate the store, in one transaction. One that is read-only is migrated in a copy."""
    try:
        version = _version(db, path)
        if version < VERSION and read_only:
            with closing(db) as original:
                original.backup(db := _connect(""))  # SQLite deletes this file when it is closed
        # A write-ahead log needs memory that all its users share, which those on two machines cannot.
        if not read_only and ((remote := _is_on_network(path)) or not version):
            db.execute(f"PRAGMA journal_mode = {'DELETE' if remote else 'WAL'}")
        if version < VERSION:
            db.executescript(_MIGRATION if version else _SCHEMA)
        db.execute(f"PRAGMA query_only = {read_only}")
    except BaseException:
        db.close()
        raise
    return db


def _is_on_network(path: Path) -> bool:
    """Tell whether Linux has the file on a network file system. Other systems do not say."""
    with suppress(OSError):
        mounts = (line.split() for line in _MOUNTS.read_text(errors="replace").splitlines())
        kinds = {Path(place.replace(r"\040", " ")): kind for _, place, kind, *_ in mounts}
        kind = next((kinds[each] for each in path.resolve().parents if each in kinds), "")
        return bool(_NETWORK.search(kind))
    return False


def _version(db: sqlite3.Connection, path: Path) -> int:
    """Return the file's format, or 0 if it is empty."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    (application,) = db.execute("PRAGMA application_id").fetchone()
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
    if version > VERSION:
        raise InputError(
            f"The reply store {path} is from a newer version of manyways (format {version}, and "
            f"this one reads {VERSION}). Upgrade manyways, or set MANYWAYS_HOME to another folder."
        )
    # SQLite takes a file of one byte for an empty one.
    if not (version or application or tables or path.stat().st_size == 1):
        return 0
    if application != _APPLICATION_ID or "replies" not in tables:
        raise sqlite3.DatabaseError("it is not a reply store")
    return max(int(version), 1)


def _connect(name: Path | str, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(name, timeout=60, isolation_level=None, check_same_thread=False, uri=uri)


def _connect_read_only(path: Path) -> sqlite3.Connection:
    # SQLite must find or create its log beside the file, unless it is told that nothing writes to it.
    has_log = path.with_name(f"{path.name}-wal").exists() or os.access(path.parent, os.W_OK)
    mode = "mode=ro" if has_log else "immutable=1"
    return _connect(f"{path.as_uri()}?{mode}", uri=True)
