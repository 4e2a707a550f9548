"""Decode text files, gzipped or not."""

import codecs
import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.data.readers.rows import MAX_ROW_CHARS, check_file_size, too_long

logger = logging.getLogger(__name__)

_SAMPLE_BYTES = 200_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What spreadsheet programs save. With every known encoding allowed, short files get exotic guesses.
_LEGACY = ("cp1252", "cp1251", "cp1250", "cp932", "cp949", "gb18030", "big5")


@dataclass(frozen=True, slots=True)
class TextFile:
    """A file and its encoding."""

    path: Path
    encoding: str

    @contextmanager
    def open(self, *, newline: str | None = None) -> Iterator[IO[str]]:
        with _open_bytes(self.path) as raw, io.TextIOWrapper(raw, self.encoding, newline=newline) as text:
            try:
                yield text
            except UnicodeError as error:
                raise InputError(
                    f"{self.path}, line {self._damaged_line()}: this is not text in the encoding "
                    f"{self.encoding.removesuffix('-sig')}. Save the file as UTF-8, or name its encoding "
                    f"with {option('encoding')}."
                ) from error

    def _damaged_line(self) -> int:
        """Return the number of the first line that cannot be decoded."""
        with _open_bytes(self.path) as raw, suppress(UnicodeError):  # as for UTF-16 with no byte-order mark
            lines = io.TextIOWrapper(raw, self.encoding, "replace")
            return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        return 1


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """Return all the text of a file, in whichever usual encoding it was saved."""
    with text_file(Path(path), encoding).open() as text:
        return text.read()


def numbered_lines(name: str, text: IO[str]) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, and refuse one that is too long before all of it is in memory."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARS:
            raise too_long(f"{name}, line {number}")
        yield number, line


def text_file(path: Path, encoding: str | None = None) -> TextFile:
    """Return the file with the given encoding, or else with the one that chardet detects."""
    sample = _sample(path)
    if encoding:
        return TextFile(path, _codec(encoding))
    as_utf8 = sample.decode(errors="replace")
    damaged = as_utf8.count("\ufffd")
    if 0 < 2 * damaged <= len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) and b"\0" not in sample:
        return TextFile(path, "utf-8-sig")  # reading it names the damage, where a guess would garble it all
    import chardet

    found = chardet.detect(sample, include_encodings=("ascii", *_UNICODE, *_LEGACY), compat_names=False)
    encoding = "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
    if encoding not in _UNICODE:
        words = (word for word in sample.decode(encoding, "replace").split() if not word.isascii())
        logger.warning(
            "%s is not UTF-8, so it was read as %s, as in %r. If that looks wrong, pass "
            f"{option('encoding')}.",
            *(path, encoding, next(words, "")[:40]),
        )
    return TextFile(path, encoding)


def _sample(path: Path) -> bytes:
    """Return the first line and those that are not plain ASCII, which may come late in a long file."""
    with _open_bytes(path) as raw:
        sample = bytearray(raw.readline(_SAMPLE_BYTES))
        size = len(sample)
        while line := raw.readline(_SAMPLE_BYTES):
            check_file_size(path, size := size + len(line))
            if len(sample) < _SAMPLE_BYTES and (not line.isascii() or b"\0" in line):
                sample += line
    return bytes(sample)


@contextmanager
def _open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as raw:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if raw.peek(2).startswith(b"\x1f\x8b") else raw
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Get a new copy.") from error
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def _codec(encoding: str) -> str:
    try:
        b"a".decode(encoding, errors="replace")
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or shift_jis.") from error
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name
