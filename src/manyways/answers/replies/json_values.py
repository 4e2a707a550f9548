"""Values in JSON replies, which are often too broken for a JSON parser.

`json_repair` does not serve here: it reads 007 as 7 and 1.10 as 1.1, and completes a truncated value.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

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
_CONCLUSION = re.compile(
    r"(?!.*(?:verif|check|correct\?)).*(?:final|answer|result|conclu|solution|output|correct|total|value"
    r"|(?:choice|option|label|verdict|prediction)$)",
    re.I,
)
_OBJECT_OPENS = re.compile(r'\{\s{0,40}"')
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)  # numbers keep their spelling
_MOST_BROKEN_OBJECTS = 20
_ASIDE = re.compile(r"confidence(?:[ _]\w+)?|certainty|units?", re.I)


def json_objects(text: str) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each valid top-level JSON object in the text, with the position of its end."""
    position = broken = 0
    while broken < _MOST_BROKEN_OBJECTS and (opening := _OBJECT_OPENS.search(text, position)):
        try:
            parsed, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position = (group_end(text, opening.start(), len(text)) or len(text)) + 1
            broken += 1
        else:
            yield parsed, position


def is_json_object(text: str) -> bool:
    """Return whether the reply is a JSON object, possibly truncated, with no prose after it."""
    if not _OPENS.search(text) or _PROSE_FOLLOWS.search(text):
        return False
    return text.count("{") > text.count("}") or not any(map(str.isalnum, text.rpartition("}")[2]))


def concluding_values(text: str) -> list[str]:
    """Return the values in a JSON plan that may be its answer, most likely first."""
    found = (leaf for leaf in _LEAF.finditer(text) if not _ASIDE.fullmatch(leaf[1]))
    leaves = [(leaf[1], _unescape(leaf[2] or leaf[3] or "")) for leaf in found]
    last = [value for _, value in leaves[-1:] if text.count("{") <= text.count("}")]
    named = [value for name, value in reversed(leaves[-3:]) if _CONCLUSION.match(name)]
    return sorted(named + last, key=_is_sentence)


def _is_sentence(value: str) -> bool:
    return value.endswith(".") and len(value.split()) > 3


def value_at(text: str) -> str | None:
    """Return the JSON value at the start of the text. For an object, that is its conclusion."""
    text = text.lstrip()
    if text.startswith("{"):
        return next(iter(concluding_values(text.partition("}")[0] + "}")), "")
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
