"""Where our files live, the one check of an output path, and the one way in which a file is written."""

import glob
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from manyways.core.errors import InputError, ManywaysError

_SQLITE = b"SQLite format 3\0"


def home() -> Path:
    """Return the folder of the reply store and of converted models."""
    if chosen := os.environ.get("MANYWAYS_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("manyways")


def check_outputs(*outputs: Path | None, inputs: Iterable[object]) -> None:
    """Refuse an output that is an input, another output or a database, or that cannot be written.

    Every command and API call does this before its first model call. Inputs that are not paths, such as
    None or a list of examples, are passed over. The reply store and $MANYWAYS_CONFIG always count as inputs.
    """
    stores = (home() / f"replies.db{part}" for part in ("", "-wal", "-shm"))
    named = (*inputs, *stores, os.environ.get("MANYWAYS_CONFIG"))
    read = [os.fspath(each) for each in named if isinstance(each, str | os.PathLike) and each]
    read += [os.path.expanduser(each) for each in read]  # noqa: PTH111  (Path's raises on ~notes.csv)
    written = [path for path in outputs if path]
    for place, path in enumerate(written):
        if same := next((each for each in read if is_same_file(path, each)), None):
            which = "an input" if same == str(path) else f"the input {same}"
            raise InputError(f"{path} is {which}, and would be overwritten. Write to another path.")
        if any(is_same_file(path, other) for other in written[:place]):
            raise InputError(f"{path} is named for two outputs. Give each its own path.")
        check_writable(path)
        with suppress(OSError), path.open("rb") as file:
            if file.read(len(_SQLITE)) == _SQLITE:  # such as MLflow's store, or Optuna's
                raise InputError(f"{path} is a database, and would be overwritten. Write to another path.")


def is_same_file(one: str | Path, other: str | Path) -> bool:
    """Tell whether two paths name one file, through links, `..` or a file system that ignores case."""
    try:
        first, second = _target(one), _target(other)
        return first == second or first.samefile(second)
    except (OSError, ValueError):
        return False


def check_writable(path: Path) -> None:
    """Refuse a path that `replacing` could not or should not write."""
    target = _target(path)
    try:
        mode = target.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    else:
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Name a file to write.")
        if not (mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{path} is read-only. Make it writable, or choose another path.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder. Choose another path.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private draft, which takes the place of `path` in one step if the block ends well.

    The file keeps its permissions, and a symbolic link is written through. Drafts of the same file that a
    killed process left are removed.
    """
    target = _target(path)
    prefix = f".{target.name[:48]}.manyways-draft-"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for stale in target.parent.glob(f"{glob.escape(prefix)}*"):
            with suppress(OSError), _locked(stale, os.O_RDWR | getattr(os, "O_NOFOLLOW", 0), wait=False):
                stale.unlink()
        with _new_draft(target.parent, prefix, path.suffix) as draft:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            _copy_permissions(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ManywaysError(
            f"Could not write {path}: {error.strerror or error}. Fix that and run the same command again."
        ) from error


def write_atomically(path: Path, text: str) -> None:
    """Write a text file whole, or leave what was there."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def _target(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it does not raise on a loop of links


@contextmanager
def _new_draft(folder: Path, prefix: str, suffix: str) -> Iterator[Path]:
    """Yield an empty file that only its owner can read, locked to show that its writer is alive."""
    while True:
        draft = folder / f"{prefix}{secrets.token_hex(4)}{suffix[:16]}"
        with _locked(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, wait=True):
            if draft.exists():  # another writer may have removed it just before it was locked
                try:
                    yield draft
                finally:
                    draft.unlink(missing_ok=True)
                return


@contextmanager
def _locked(path: Path, flags: int, *, wait: bool) -> Iterator[None]:
    """Hold a lock that ends with the process. Without `wait`, raise `OSError` if it cannot be had."""
    with ExitStack() as stack:
        descriptor = os.open(path, flags, 0o600)
        if sys.platform == "win32":  # where a file that its writer has open cannot be removed anyway
            os.close(descriptor)
        else:
            import fcntl

            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError:
                if not wait:  # a file system with no locks is still written to, but keeps old drafts
                    raise
        yield


def _copy_permissions(target: Path, draft: Path) -> None:
    """Give the draft the owner, mode and access list of the file it replaces, or those of any new file."""
    with ExitStack() as stack:
        if not target.exists():  # the umask cannot be read without setting it for every thread
            target = draft.with_name(f"{draft.name}.new")
            target.touch(exist_ok=False)
            stack.callback(target.unlink, missing_ok=True)
        with suppress(OSError):  # some file systems have no permissions
            old = target.stat()
            if sys.platform != "win32":
                for owner in (-1, old.st_uid):
                    with suppress(PermissionError):
                        os.chown(draft, owner, old.st_gid)
            shutil.copystat(target, draft)
            os.utime(draft)
            if draft.stat().st_gid != old.st_gid:  # the old group's rights are not another group's
                draft.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)
