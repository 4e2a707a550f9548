"""Where our files live, and how they are written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from manyways.core.errors import InputError, ManywaysError


def home() -> Path:
    """Return the folder of the reply store and of converted models."""
    if chosen := os.environ.get("MANYWAYS_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("manyways")


def check_writable(path: Path) -> None:
    """Refuse an output path now, rather than after the calls have been paid for."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder. Choose another path.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft file, which takes the place of `path` in one step if the block ends well."""
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise ManywaysError(
            f"Could not write {path}: {error.strerror or error}. Mend that and run the same command again."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_atomically(path: Path, text: str) -> None:
    """Write a text file whole, or leave what was there."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
