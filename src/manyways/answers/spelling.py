"""Matching labels and field names despite differences in case, spacing, punctuation and accents."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from manyways.answers.replies.markup import plain

# Only these marks are commonly left out: those on Latin and Greek letters and on Russian ё, and the vowel
# points of Hebrew and Arabic. In other scripts a mark is as much a part of the word as a letter is.
_ACCENT = re.compile(r"(?<=[A-Za-zΑ-ωЕе])[\u0300-\u036f]+|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]")
_GAP = re.compile(r"[\s_\u200b\u200c]+|(?<=[^\W\d_])-(?=\w)|(?<=\d)-(?=[^\W\d])")
_SPACE_IN_WORDS = re.compile(r"(?<!\d) | (?![\d.-])")
_CLOSING_STOP = re.compile(r"(?<=\w)[.。]$")
_SAME_CHARACTERS = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"İ": "i", "’": "'", "\ufe0f": ""}
)


def label_key(label: str) -> str:
    """Return a label without case or spacing, so that `card_arrival`, `Card arrival` and `CardArrival` match.

    Underscores and hyphens within words count as spaces. Other punctuation is kept, except a final period.
    """
    text = label if label.isascii() else unicodedata.normalize("NFC", label).translate(_SAME_CHARACTERS)
    text = _CLOSING_STOP.sub("", _GAP.sub(" ", text.lower()).strip())
    return without_spaces(text) or label.strip()


def without_spaces(text: str) -> str:
    """Remove spaces, except between numbers, so that "south east" matches "southeast"."""
    return _SPACE_IN_WORDS.sub("", text)


def without_accents(text: str) -> str:
    """Return the text without its accents, and as it is if it has none."""
    if text.isascii():
        return text
    bare, accents = _ACCENT.subn("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare) if accents else text


def comparable(a: str, b: str) -> tuple[str, str]:
    """Drop the accents of both texts if one has none: Mendez may be Méndez, but bán is never bàn."""
    bare = without_accents(a), without_accents(b)
    return bare if bare[0] == a or bare[1] == b else (a, b)


def same_but_for_accents(a: str, b: str) -> bool:
    return len(set(comparable(a, b))) == 1


def letters(text: str) -> str:
    """Return only the letters, marks and digits, in lower case."""
    return "".join(char for char in label_key(text) if unicodedata.category(char)[0] in "LMN")


class Spellings:
    """Looks up a label or a field name from a model's spelling of it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_key = {label_key(name): name for name in reversed(self._names)}
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in self._by_key.values():
            self._alike[without_accents(letters(name))].append(name)

    def exact(self, text: str) -> str | None:
        """Return the name that equals the text, ignoring case, spacing and Markdown emphasis."""
        forms = (text, plain(text))
        verbatim = (form for form in forms if form in self._names)
        return next(verbatim, None) or next(filter(None, map(self._by_key.get, map(label_key, forms))), None)

    def nearest(self, text: str) -> str | None:
        """Return the exact name, or else the only one that differs by punctuation or by accents left out."""
        if name := self.exact(text):
            return name
        written = letters(text)
        alike = self._alike.get(without_accents(written), []) if written else []
        return alike[0] if len(alike) == 1 and same_but_for_accents(written, letters(alike[0])) else None
