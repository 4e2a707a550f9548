"""Lets a SQLite store move with its folder. MLflow records absolute paths, and has no call to change them."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

EXPERIMENT = "manyways"
ARTIFACTS = "artifacts"
"""The folder beside the database in which the experiments that we create keep their files."""

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("trace_tags", "value"),
)
_FOLDERS = """
    SELECT run_uuid FROM runs WHERE experiment_id = :id
    UNION ALL SELECT 'models/' || model_id FROM logged_models WHERE experiment_id = :id
"""


def follow_move(database: Path) -> None:
    """Point the store at the files beside it, if they were moved or copied here together."""
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        for old, new in _moves(db, database.resolve().parent).items():
            for table, column in _PATH_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": new},
                )


def _moves(db: sqlite3.Connection, folder: Path) -> dict[str, str]:
    """Return the new location of each that has moved. One that the user chose elsewhere is left alone."""
    moves = {}
    experiments = db.execute("SELECT experiment_id, name, artifact_location FROM experiments").fetchall()
    for number, name, location in experiments:
        is_uri = str(location).startswith("file:")
        old = Path(url2pathname(urlsplit(location).path) if is_uri else str(location))
        new = folder / old.name
        if old == new or not (is_uri or old.is_absolute()):
            continue
        brought = any((new / each).is_dir() for (each,) in db.execute(_FOLDERS, {"id": number}).fetchall())
        # An experiment that has no files yet is known by its names.
        is_ours = old.name == ARTIFACTS and (
            old.parent.name == folder.name or re.fullmatch(rf"{EXPERIMENT}( \d+)?", name)
        )
        if brought or (is_ours and not os.path.exists(old)):  # noqa: PTH110 (Path's raises if it may not look)
            moves[location] = new.as_uri() if is_uri else str(new)
    return moves
