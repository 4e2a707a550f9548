"""Where a report goes, and how one of ours is told from a user's own page."""

import hashlib
import re
from pathlib import Path
from typing import Final, NamedTuple

from manyways.core.errors import InputError
from manyways.core.files import check_writable, write_atomically

VERSION: Final = 1
BRIEF: Final = "program"
"""The subject of a page that was built from a program file alone."""

_STAMP = re.compile(rb"<!doctype html>\s+<!-- manyways report (\d{1,9}): ([\w ]+) -->")


class _Stamp(NamedTuple):
    version: int
    subject: str


def beside(program: Path) -> Path:
    """Return the path of a program's report. Only `.json` is dropped, so `a.v1` and `a.v2` differ."""
    return program.with_name(f"{program.name.removesuffix('.json')}.html")


def subject_of(program_file: bytes) -> str:
    """Return the hash of a program file, which its compile's report carries in its stamp."""
    return "compile " + hashlib.sha256(program_file.replace(b"\r\n", b"\n")).hexdigest()


def is_full_report(path: Path, program: Path) -> bool:
    """Tell whether the compile that wrote the page at `path` also wrote this very program file."""
    stamp = _stamp(path)
    return stamp is not None and stamp.subject == subject_of(program.read_bytes())


def place_for_brief(program: Path) -> Path:
    """Return a path for the brief page that spares another compile's full report."""
    usual = beside(program)
    is_free = not usual.exists() or _stamp(usual) == _Stamp(VERSION, BRIEF)
    return usual if is_free else usual.with_suffix(".brief.html")


def check_replaceable(path: Path) -> None:
    """Raise `InputError` unless the path is free, or holds a report that this release could write."""
    check_writable(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    stamp = _stamp(path)
    if stamp is None or stamp.version > VERSION:
        what = "is a report from a newer release" if stamp else "is not a manyways report"
        raise InputError(f"{path} {what}. It was left as it is: move it, or write to another path.")


def write_page(page: str, path: Path) -> None:
    check_replaceable(path)
    write_atomically(path, page)


def _stamp(path: Path) -> _Stamp | None:
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            found = _STAMP.match(file.read(256))
    except OSError:
        return None
    return _Stamp(int(found[1]), found[2].decode()) if found else None
