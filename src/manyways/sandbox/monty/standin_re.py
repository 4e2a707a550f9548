"""`re` inside monty, whose own is another engine. This uses it only where the two agree."""

import re
import unicodedata
from typing import Any

import _gaps  # type: ignore[import-not-found]

IGNORECASE = I = re.IGNORECASE  # noqa: E741
MULTILINE = M = re.MULTILINE
DOTALL = S = re.DOTALL
escape = re.escape


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        if re.search(r"[*?|]\)[*+{]|\(\?<[=!].*[^(][*?]", pattern):
            _gaps.unsupported("A repeat or a look-behind beside what may match no text")
        self.pattern = pattern
        self._native = re.compile(pattern, flags)

    def search(self, string: str) -> Any:
        return self._native.search(self._checked(string))

    def match(self, string: str) -> Any:
        return self._native.match(self._checked(string))

    def fullmatch(self, string: str) -> Any:
        return self._native.fullmatch(self._checked(string))

    def finditer(self, string: str) -> Any:
        return iter(self._native.finditer(self._without_empty_matches(string)))

    def findall(self, string: str) -> Any:
        return self._native.findall(self._without_empty_matches(string))

    def split(self, string: str, maxsplit: int = 0) -> Any:
        return self._native.split(self._without_empty_matches(string), maxsplit)

    def sub(self, repl: Any, string: str, count: int = 0) -> Any:
        if isinstance(repl, str) and "\\" in repl:
            groups = [int(number) for number in re.findall(r"\\([1-9])(?![0-9])", repl)]
            anything: Any = re.match(f"{self.pattern}|", "")
            if len(groups) < repl.count("\\") or max(groups) > len(anything.groups()):
                _gaps.unsupported(f"The replacement {repl!r}")
        return self._native.sub(repl, self._without_empty_matches(string), count)

    def _checked(self, string: str) -> str:
        if "$" in self.pattern and string.endswith("\n"):
            _gaps.unsupported("$ before a closing newline")
        for char in re.findall(r"[^\t-\r -~]", string):
            category = unicodedata.category(char)
            if category[0] in "MC" or category in ("No", "Pc") or char in "İıſ":
                _gaps.unsupported(f"A regular expression on {char!r}")
        return string

    def _without_empty_matches(self, string: str) -> str:
        """Monty skips an empty match that follows another match."""
        for found in self._native.finditer(self._checked(string)):
            rest = self._native.match(string[found.end() :])
            if not found.group() or (rest and not rest.group()):
                _gaps.unsupported("A regular expression that matches no text")
        return string


def compile(pattern: Any, flags: int = 0) -> Pattern:
    return pattern if isinstance(pattern, Pattern) else Pattern(pattern, flags)


def search(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).search(string)


def match(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).match(string)


def fullmatch(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).fullmatch(string)


def finditer(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).finditer(string)


def findall(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).findall(string)


def split(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).sub(repl, string, count)
