"""The answer type `list`: texts, numbers or labels, in any order."""

import re

from manyways.answers.base import BaseAnswerType
from manyways.answers.maths.numerals import spelled_in_english, written
from manyways.answers.replies.json_values import as_answer, dumped, json_values, parsed
from manyways.answers.replies.markup import bold, plain
from manyways.answers.replies.non_answers import readable_parts
from manyways.answers.replies.statements import statements
from manyways.answers.spelling import label_key
from manyways.answers.types.quantity import QuantityType, split_unit
from manyways.answers.types.text import TextType, text_key

# Every separator always splits, so that "Trinidad and Tobago" falls apart alike in both answers.
_SEPARATOR = re.compile(r"[|;\n、]|(?<!\d),|,(?!\d{3}(?!\d))| (?:and|&|y|et|und|и) ")
_DATE_COMMA = re.compile(r"(?<=[a-z.] \d), (?=\d{4}\b)|(?<=[a-z.] \d\d), (?=\d{4}\b)")
_QUANTITY = re.compile(r"[$€£]?(-?\d[\d,.]{0,30})(?:%| (?!hundred|thousand|[a-z]{1,4}illion)[a-z]{1,20})?")
_QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"()\[\]{}][^,()\[\]{}]*)""")
_NOTE = re.compile(r" \([^()]{0,60}\)$")
_MORE_THAN_ITEMS = re.compile(r"""[{}]|: | [-–—] [a-z]|\b(?:but|not|or|except|because|maybe)\b""")


class ListType(QuantityType):
    """Reads items that are separated, bulleted, or listed as JSON or Python writes them."""

    def read_marked(self, passage: str) -> str | None:
        items = _unpacked(passage)
        return TextType().read_marked(passage) if items is None else items or None

    def read_unmarked(self, text: str) -> str | None:
        rows = text.split("\n")  # as a program prints them
        if len(rows) > 1 and all(0 < len(row.split()) <= 4 and not row.endswith((".", ":")) for row in rows):
            return self.read_marked(text)
        text = text.replace("**", "") if len(bold(rows[-1])) > 1 else text  # each item may be in bold
        return TextType().read_unmarked(text) if _unpacked(text) is None else self.read_marked(text)

    def is_exact(self, passage: str) -> bool:
        if (items := _array(passage)) is not None:
            return not any(isinstance(item, dict) for item in items)
        is_short = all(len(item.split()) <= 12 for item in items_of(passage))
        return is_short and not _MORE_THAN_ITEMS.search(passage)

    def normalise(self, answer: str) -> str | None:
        return "|".join(sorted(self.parts(answer))) or None

    def parts(self, answer: str) -> list[str]:
        """Return the items' keys."""
        text = _DATE_COMMA.sub(" ", _unpacked(answer) or plain(answer))
        items = [item for part in _SEPARATOR.split(text) if (item := _NOTE.sub("", part.strip()))]
        if len(items) == 1:
            items = [_amount(items[0])]
        return [key for item in items if (key := text_key(item.removeprefix("- ")))]


class ArrayType(BaseAnswerType):
    """A list whose items have a type. An answer is a JSON array, and an empty one is an answer too.

    An item may therefore hold a comma. With `is_set`, as for labels, repeats count once, and with
    `is_open` an item that is no known label is kept.
    """

    def __init__(
        self, item: BaseAnswerType, *, is_set: bool = False, is_open: bool = False, numeric: bool = False
    ) -> None:
        self._item, self._is_set, self._is_open, self._numeric = item, is_set, is_open, numeric

    def extract(self, reply: str | None) -> str | None:
        array = _marked_array(readable_parts(reply or "", verbatim=True)[0])
        return super().extract(reply) if array is None else self.read_marked(self.localised(array))

    def localised(self, text: str) -> str:
        if (array := _array(text)) is None:
            return self._item.localised(text)
        return dumped([self._item.localised(each) if type(each) is str else each for each in array])

    def is_certain(self, text: str, answer: str) -> bool:
        array = _marked_array(text)
        return super().is_certain(text, answer) if array is None else self.is_exact(array)

    def is_exact(self, passage: str) -> bool:
        items, is_array = self._written(passage), _array(passage) is not None
        if self._numeric or (self._is_set and not (self._is_open and is_array)):
            return all(map(self._item.is_exact, items)) and (is_array or not re.search(r"\d,\d{3}", passage))
        return ListType().is_exact(passage) and (is_array or not re.search(",| and ", passage))

    def read_marked(self, passage: str) -> str | None:
        """Return the items that can be read, and None if there are some but none can."""
        items = self._written(passage)
        if self._is_open:
            read = [self._item.key(item) or item for item in items]
        elif self._is_set or self._numeric:
            read = list(filter(None, map(self._item.read_marked, items)))
        else:
            read = list(filter(text_key, items))
        values = [parsed(item) if self._numeric else item for item in read]
        return dumped(list(dict.fromkeys(values)) if self._is_set else values) if read or not items else None

    def read_unmarked(self, text: str) -> str | None:
        items = text if _array(text) is not None else ListType().read_unmarked(text)
        return items and self.read_marked(items)

    def normalise(self, answer: str) -> str | None:
        return "|".join(sorted(self.parts(answer))) or (None if self._written(answer) else "[]")

    def parts(self, answer: str) -> list[str]:
        keys = [key for item in self._written(answer) if (key := self._item.key(item) or text_key(item))]
        return list(dict.fromkeys(keys)) if self._is_set else keys

    def comparable(self, a: str, b: str) -> tuple[str, str]:
        """Split both at every separator if one, such as a gold answer, does not show where its items end."""
        if self._is_set or self._numeric or all("|" in each or _array(each) is not None for each in (a, b)):
            return a, b
        return dumped(ListType().parts(a)), dumped(ListType().parts(b))

    def items(self, answer: str) -> dict[str, str] | None:
        labels = (self._item.key(item) or item for item in self._written(answer))
        return {label_key(label): dumped([label]) for label in labels} if self._is_set else None

    def _written(self, text: str) -> list[str]:
        """Return the items as written. Outside an array, only a label holds a separator."""
        if (array := _array(text)) is not None:
            return list(filter(None, map(as_answer, array)))
        if self._is_set and self._item.is_exact(text):
            return [text]
        items = [] if text.strip(" .*").lower() == "none" else items_of(text)
        if self._is_set and items and not self._item.is_exact(items[-1]):
            items[-1:] = items[-1].split(" and ")
        return items


def items_of(answer: str) -> list[str]:
    """Return the items as written, split on the least ambiguous separator that the answer has."""
    if (array := _array(answer)) is not None:
        return list(map(as_answer, array))
    text = _unpacked(answer) or answer
    separator = next((mark for mark in "|\n;" if mark in text), ",")
    return [item for part in text.split(separator) if (item := part.strip().removeprefix("and "))]


def _array(text: str) -> list[object] | None:
    return value if text.startswith("[") and isinstance(value := parsed(text), list) else None


def _marked_array(text: str) -> str | None:
    """Return the JSON array that is the reply's marked answer, or its last lines, with no words beside it."""
    last = next(statements(text), None)
    rest = text[last.start :] if last else text[text.rfind("\n[") + 1 :]
    opens = ((last.passage or "") if last else rest).lstrip("*`json \n").startswith("[")
    found = next(json_values(rest), None) if opens else None
    if found is None or re.match(r'[^\n"]*\w' if last else r"\W*\w", rest[found.end :]):
        return None
    return dumped(found.value) if isinstance(found.value, list) else None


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
