"""Prevent formula injection: keep a spreadsheet from running the text in a CSV file."""

import re

_OPENING = re.compile(r"[\s\x00-\x1f\u200b\ufeff]*+([-+=@－＋＝＠].*)", re.DOTALL)
_FULL_WIDTH = str.maketrans("－＋＝＠（", "-+=@(")
_CALL = re.compile(r"\w\(|\|[^|!]*+!")
"""A function, or a link to another program, as in cmd|'/c calc'!A0."""
_QUANTITY = re.compile(r"[-+] ?[$€£¥₹]?(?>\d[\d,.]*(?:[eE][-+]?\d+)?|\.\d+)%?+(?!\s*[-+*/^&=<>:])")
"""A signed number that no operator follows, as in -5 degrees or +44 20 7946. It cannot start a formula."""
_EXPRESSION = re.compile(
    r"""=\s*\S|[-+][-+\s]*[\w("'{$.#@\[]|@\s*(?:[-+=(\d]|\$?[A-Za-z]{1,3}\$?\d+\b|[\w.]+\s*\()"""
)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run, such as `=1+1`, `-A1` or `@SUM(A1)`."""
    if not (opening := _OPENING.match(text)):
        return text
    body = opening[1].translate(_FULL_WIDTH)
    runs = _CALL.search(body) or (_EXPRESSION.match(body) and not _QUANTITY.match(body))
    return f"'{text}" if runs else text
