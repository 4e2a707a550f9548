"""The answer type `list`: one or more texts, in any order."""

import json
import re
from contextlib import suppress

from manyways.answers.maths.numerals import spelled_in_english, written
from manyways.answers.replies.markup import bold, plain
from manyways.answers.types.quantity import QuantityType, split_unit
from manyways.answers.types.text import TextType, text_key

# Every separator always splits, so that "Trinidad and Tobago" falls apart alike in both answers.
_SEPARATOR = re.compile(r"[|;\n、]|(?<!\d),|,(?!\d{3}(?!\d))| (?:and|&|y|et|und|и) ")
_DATE_COMMA = re.compile(r"(?<=[a-z.] \d), (?=\d{4}\b)|(?<=[a-z.] \d\d), (?=\d{4}\b)")
_QUANTITY = re.compile(r"[$€£]?(-?\d[\d,.]{0,30})(?:%| (?!hundred|thousand|[a-z]{1,4}illion)[a-z]{1,20})?")
_QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"()\[\]{}][^,()\[\]{}]*)""")
_NOTE = re.compile(r" \([^()]{0,60}\)$")


class ListType(QuantityType):
    """Reads items that are separated, bulleted, or listed as JSON or Python writes them."""

    def read_marked(self, passage: str) -> str | None:
        items = _unpacked(passage)
        return TextType().read_marked(passage) if items is None else items or None

    def read_unmarked(self, text: str) -> str | None:
        rows = text.split("\n")
        if len(rows) > 1 and all(0 < len(row.split()) <= 4 and not row.endswith((".", ":")) for row in rows):
            return self.read_marked(text)
        if len(emphasised := bold(rows[-1])) > 1 and _joins(rows[-1], emphasised):
            return ", ".join(emphasised)
        return TextType().read_unmarked(text) if _unpacked(text) is None else self.read_marked(text)

    def normalise(self, answer: str) -> str | None:
        return "|".join(sorted(self.parts(answer))) or None

    def parts(self, answer: str) -> list[str]:
        """Return the items' keys."""
        text = _DATE_COMMA.sub(" ", _unpacked(answer) or plain(answer))
        items = [item for part in _SEPARATOR.split(text) if (item := _NOTE.sub("", part.strip()))]
        if len(items) == 1:
            items = [_amount(items[0])]
        return [key for item in items if (key := text_key(item.removeprefix("- ")))]


def items_of(answer: str) -> list[str]:
    """Return the items as written, split on the least ambiguous separator that the answer has."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(answer), list):
            return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
    text = _unpacked(answer) or answer
    separator = next((mark for mark in "|\n;" if mark in text), ",")
    return [item for part in text.split(separator) if (item := part.strip().removeprefix("and "))]


def _joins(row: str, emphasised: list[str]) -> bool:
    """Return whether nothing but separators stands between the passages in bold."""
    gaps = row.split("**")[2:-1:2]
    return len(gaps) == len(emphasised) - 1 and all(not _SEPARATOR.sub("", gap).strip() for gap in gaps)


def _unpacked(text: str) -> str | None:
    """Return the items of a list as JSON or Python writes it."""
    text = text.strip()
    if text[:1] + text[-1:] not in ("[]", "()", "{}") or '":' in text:
        return None
    return " | ".join("".join(groups).strip() for groups in _QUOTED_ITEM.findall(text))


def _amount(item: str) -> str:
    """Return a single quantity without its unit, which the question implies."""
    if quantity := _QUANTITY.fullmatch(split_unit(item)[0]) or _QUANTITY.fullmatch(item):
        return quantity[1]
    if item.isalpha() and (spelled := spelled_in_english(item)):
        return written(spelled[0])
    return item
