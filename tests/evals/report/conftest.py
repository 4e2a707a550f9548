import re
from pathlib import Path
from xml.sax.saxutils import unescape

import pytest


class Page(str):
    """A report's markup, and the words that a reader sees in each part of it."""

    def part(self, name):
        return Page(re.search(rf'<(section|header) id="{name}">.*?</\1>', self, re.DOTALL)[0])

    @property
    def words(self):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self), {"&#39;": "'", "&#34;": '"'}).split())

    def statuses(self, name):
        """The row called `name` in each grid."""
        rows = re.findall(rf'<th scope="row" title="{re.escape(name)}">.*?</tr>', self)
        return [re.findall(r'<td class="(\w+)">', row) for row in rows]


@pytest.fixture
def page():
    return lambda source="program.html": Page(
        source if source.startswith("<") else Path(source).read_text(encoding="utf-8")
    )
