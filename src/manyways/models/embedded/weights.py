"""Gets a model's GGUF file ready. Downloading and converting happen once, in one process at a time."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from manyways.core.errors import ManywaysError
from manyways.core.files import home, write_atomically
from manyways.models.embedded.catalog import HubModel, identity, locate
from manyways.models.embedded.progress import Startup


def gguf_path(name: str, *, threads: int, startup: Startup) -> Path:
    """Return the named model's GGUF file, downloading and converting it first if need be."""
    source = locate(name)
    if isinstance(source, Path) and source.is_file():
        return source
    model = identity(name)
    readable = re.sub(r"[^A-Za-z0-9.]+", "-", model.removeprefix("local:"))[-80:].strip(".-")
    converted = home() / "models" / f"{readable}-{hashlib.sha256(model.encode()).hexdigest()[:8]}.gguf"
    # A downloaded GGUF file stays in the hub's cache. This note of where saves asking the hub again.
    note = converted.with_suffix(".path")
    if ready := _ready(converted, note):
        return ready

    from manyways.models.embedded.convert import convert
    from manyways.models.embedded.download import download

    with _locked(converted.with_suffix(".lock"), startup):
        if ready := _ready(converted, note):
            return ready
        found = download(source, startup) if isinstance(source, HubModel) else source
        if not found.is_dir():
            write_atomically(note, str(found))
            return found
        with startup.step("Quantising the model (once)") as report:
            convert(found, converted, threads=threads, report=report)
        return converted


def _ready(converted: Path, note: Path) -> Path | None:
    path = Path(note.read_text(encoding="utf-8", errors="replace")) if note.is_file() else converted
    return next((file for file in (converted, path) if file.is_file()), None)


@contextmanager
def _locked(path: Path, startup: Startup) -> Iterator[None]:
    lock = FileLock(path)
    waiting = False
    while not lock.is_locked:
        startup.check()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0.25)
        except Timeout:
            if not waiting:
                startup.say("Waiting for another process that is preparing the same model")
            waiting = True
        except OSError as error:
            raise ManywaysError(
                f"Cannot write to {path.parent}: {error.strerror}. Set MANYWAYS_HOME to another folder."
            ) from error
    try:
        yield
    finally:
        lock.release()
