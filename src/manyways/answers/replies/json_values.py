"""Values in JSON replies, which are often too broken for a JSON parser."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from manyways.answers.replies.markup import group_end

_STRING = r'"((?:[^"\\]|\\.)*+)"'
_ESCAPE = re.compile(r'\\\\(\\\\)|\\(?:u([0-9a-fA-F]{4})|(["/]|\\(?![\s\d-]))|n(?![a-z]))')
_QUOTED_VALUE = re.compile(
    r"""(["'])(.*?)(?:(?<!\\)\1 {0,4}(?:,\s{0,40}["'}]|,? {0,4}$|\})|\Z)""", re.S | re.M
)
_BARE_VALUE = re.compile(r"""\[[^\]]*\]|(?:(?!, ?["']|,$)[^\n}])*""", re.M)
_LEAF = re.compile(
    rf'(?<!\\)"([^"\n]{{1,200}})" ?: {{0,4}}(?:{_STRING}|(\[[^\[\]{{}}]*+\]|[^\s"{{\[,}}][^\n,}}]*+))', re.S
)
_OPENS = re.compile(r'(?:^|\n)(?:\[\s{0,9})?\{\s{0,40}"[^"\n]{1,200}" ?:')
_PROSE_FOLLOWS = re.compile(r'^(?:\}|```|\{.*\}) {0,4}\n\s{0,9}[^\s"{}\[\]`]', re.M)
_ASIDE = re.compile(r"confidence(?:[ _]\w+)?|certainty|units?", re.I)
_VALUE_OPENS = re.compile(r"""\{\s{0,40}(?:["'“}]|\w{1,80}:)|\[""")
_MOST_BROKEN_VALUES = 20
_LONGEST_REPAIRED = 5_000
_encode = json.JSONEncoder(ensure_ascii=False).encode


class JsonNumber(str):
    """A number as JSON spells it, so that 1.10 stays 1.10 and no locale applies to it."""


_DECODER = json.JSONDecoder(parse_float=JsonNumber, parse_int=JsonNumber, strict=False)


class Found(NamedTuple):
    """A JSON object or array in a text. A repaired one may be misread: 007 becomes 7."""

    value: Any
    end: int
    repaired: bool = False


def json_values(text: str) -> Iterator[Found]:
    """Yield each top-level JSON array and object in the text, with broken objects repaired."""
    position = broken = 0
    while broken < _MOST_BROKEN_VALUES and (opening := _VALUE_OPENS.search(text, position)):
        try:
            found = Found(*_DECODER.raw_decode(text, opening.start()))
        except (ValueError, RecursionError):
            broken += 1
            found = Found(None, opening.end()) if opening[0] == "[" else _repaired(text, opening.start())
        position = found.end
        if found.value is not None:
            yield found


def _repaired(text: str, start: int) -> Found:
    """Repair the object at `start`, without a last text that breaks off."""
    import json_repair

    end = (group_end(text, start, len(text)) or len(text)) + 1
    broken = text[start:end][:_LONGEST_REPAIRED].translate({0x201C: '"', 0x201D: '"'})
    if broken.count('"') % 2 and not broken.endswith("}"):
        broken = broken.rpartition(",")[0]
    try:
        return Found(json_repair.loads(broken, skip_json_loads=True), end, repaired=True)
    except (ValueError, RecursionError):
        return Found(None, end)


def parsed(text: str) -> Any:
    """Return the value of a text that is JSON, with its numbers as written, and else the text itself."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return text


def dumped(value: Any, depth: int = 50) -> str:
    """Return a parsed value as JSON, with null for whatever is nested too deeply."""
    if not isinstance(value, dict | list):
        return str(value) if isinstance(value, JsonNumber) else _encode(value)
    if isinstance(value, list):
        return f"[{', '.join(dumped(each, depth - 1) for each in value)}]" if depth else "null"
    members = (f"{_encode(str(key))}: {dumped(each, depth - 1)}" for key, each in value.items())
    return f"{{{', '.join(members)}}}" if depth else "null"


def as_answer(value: Any) -> str:
    """Return a parsed value as the text of an answer: a string bare, null blank, and others as JSON."""
    return str(value or "").strip() if value is None or isinstance(value, str) else dumped(value)


def is_json_object(text: str) -> bool:
    """Return whether the reply is a JSON object, possibly truncated, with no prose after it."""
    if not _OPENS.search(text) or _PROSE_FOLLOWS.search(text):
        return False
    return text.count("{") > text.count("}") or not any(map(str.isalnum, text.rpartition("}")[2]))


def last_value(text: str) -> str:
    """Return the last value of a JSON plan, which is likely its answer. One that breaks off has none."""
    values = [leaf[2] or leaf[3] or "" for leaf in _LEAF.finditer(text) if not _ASIDE.fullmatch(leaf[1])]
    return _unescape(values[-1]) if values and text.count("{") <= text.count("}") else ""


def value_at(text: str) -> str | None:
    """Return the JSON value at the start of the text. For an object, that is its conclusion."""
    text = text.lstrip()
    if text.startswith("{"):
        return last_value(text.partition("}")[0] + "}")
    if quoted := _QUOTED_VALUE.match(text):
        return _unescape(quoted[2]).strip() or None
    bare = _BARE_VALUE.match(text)
    value = " ".join(bare[0].split()) if bare else ""
    return None if value in ("", "null", "None") else value


def _unescape(text: str) -> str:
    r"""Undo JSON's escapes, but leave LaTeX that was never escaped: `\frac` holds no form feed."""
    text = _ESCAPE.sub(
        lambda found: chr(int(found[2], 16)) if found[2] else found[1] or found[3] or "\n", text
    )
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
