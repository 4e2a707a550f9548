"""Read a cell's gold answers: the result in a worked solution, a chat's reply, several spellings."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from manyways import answers
from manyways.core.task import AnswerType, Question
from manyways.data import names
from manyways.data.examples.chats import conversation, turns
from manyways.data.examples.choices import LETTERS, marked_options
from manyways.data.examples.columns import ColumnRoles
from manyways.data.examples.paths import cell, decoded, flattened
from manyways.data.readers.values import as_text, clean_text, excerpt, parse_list, texts_in

_log = logging.getLogger(__name__)

_GUARDED_TEXT = re.compile(r'="([^"]+)"')
"""How exports keep a spreadsheet from turning 007 into 7."""
_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
_STATED_RESULT = re.compile(
    r"(?:^|[.!\n])\s?(?:so,? |therefore,? )?(?:the )?(?:final )?answer(?: is|:)[^\n]+$", re.I
)
_ASSERTION = re.compile(
    r"((?:not-)?(?:i?contains(?:-\w+)?|equals|starts-with|similar|levenshtein|regex|is-\w+|llm-rubric|"
    r"factuality|model-graded-\w+|grade|javascript|python|fn|eval|file))(?:\([\d.]+\))?(?::\s*(.*))?",
    re.DOTALL,
)
_SAME_TEXT = ("equals", "contains", "icontains", "starts-with", "similar", "levenshtein")
_ASKS_FOR_ONE = re.compile(r"\b(?:who|whom|what|which|when|where|how|name)\b|\?", re.IGNORECASE)
_ASKS_FOR_SEVERAL = re.compile(
    r"\b(?:list|enumerate|sort|extract|all|every|two|three|four|five|(?:who|what|which) (?:are|were)"
    r"|(?:what|which|name the) (?!is|was|has|does)\w+[^\Wsu]s)\b",
    re.IGNORECASE,
)


def read_gold(row: Mapping[str, Any], column: str, roles: ColumnRoles) -> tuple[str, ...]:
    """Return each answer in a row's cell. Raises ValueError with the cause if the cell holds none."""
    value = cell(row, column)
    if column.startswith("__expected") or column == "assert":
        return _asserted(value)
    if isinstance(value, str) and not value.startswith(("[", "{")):
        if value.startswith(("equals:", "contains:", "icontains:")):
            return _asserted(value)
        is_several = not roles.choices and _names_spellings(column)
        return tuple(filter(None, map(_result, re.split("[|;]", value) if is_several else [value])))
    if chat := turns(value):
        value = conversation(chat).answer
    elif column in roles.choices and (marked := marked_options(decoded(value))):
        return tuple(f"({LETTERS[position]})" for position in marked.right)
    elif isinstance(value, str):
        value = texts_in(value) or (_names_alternatives(column) and parse_list(value)) or value
    items = flattened(value)
    if column not in roles.verbatim and any(isinstance(item, Mapping) for item in items):
        raise ValueError(
            f"the answer is {excerpt(as_text(value))}, which is JSON and not text. "
            "Give the path to its text with --answer-column."
        )
    found = filter(None, map(_result, items))
    return tuple(dict.fromkeys(found) if "[]" in column else found)  # several annotators may agree


def are_alternatives(
    golds: Sequence[Sequence[str]], questions: Sequence[Question], column: str, kind: AnswerType | None
) -> bool:
    """Tell whether any one of a row's answers is right, or they are the items of one answer.

    Files write both as a list. Unless the type or the column's name settles it, the questions' wording does.
    """
    several = [(gold, question) for gold, question in zip(golds, questions, strict=True) if len(gold) > 1]
    if kind is not None or not several:
        return kind != "list"
    if all(question.choices for _, question in several) and re.search("target|score", column):
        return True
    if re.search("labels|tags|choices|entities", column.lower()) and "[]" not in column:
        return False
    if column.startswith("__expected") or (_names_alternatives(column) and names.plain(column) != "answers"):
        return True

    def wants_one(gold: Sequence[str], question: Question) -> bool:
        differing_numbers = len(set(gold)) > 1 and all(text.isdecimal() for text in gold)
        asks_for_one = _ASKS_FOR_ONE.search(question.text) and not _ASKS_FOR_SEVERAL.search(question.text)
        return bool(asks_for_one) and not (differing_numbers or question.grid or question.choices)

    found = 2 * sum(wants_one(*pair) for pair in several) > len(several)
    _log.warning(
        "The lists in %r, such as %s, are read as %s. If that is wrong, pass --answer-type %s.",
        *(column, excerpt(as_text(several[0][0]))),
        *(
            ("answers of which any one is right", "list")
            if found
            else ("one answer of several items", "text")
        ),
    )
    return found


@cache
def _names_spellings(column: str) -> bool:
    """Tell whether a column's name says that it lists spellings, so that | or ; may part them."""
    return names.plain(column.rpartition(".")[2]) in names.ALIASES


def _names_alternatives(column: str) -> bool:
    pattern = r"ideal|alias|accept|alternat|synonym|variant|references|answers|truths|\.text$"
    return _names_spellings(column) or bool(re.search(pattern, column, re.I))


def _result(value: Any) -> str:
    """Return the answer alone, where the cell has a guard around it or working that ends in a statement."""
    gold = clean_text(value)
    if gold in _SPREADSHEET_ERRORS:
        raise ValueError(f"the answer is the spreadsheet error {gold}. Correct it.")
    if guarded := _GUARDED_TEXT.fullmatch(gold):
        return guarded[1]
    _, mark, final = gold.rpartition("####")  # how GSM8K sets the result off from the working
    if mark and final and "\n" not in final:
        return final.strip()
    if "answer" in gold[-200:].lower() and "\\boxed" not in gold and _STATED_RESULT.search(gold[-200:]):
        return answers.extract(gold, "text") or gold
    return gold


def _asserted(value: Any) -> tuple[str, ...]:
    """Return the text that a promptfoo assertion expects. One that needs code or a judge has none."""
    value = decoded(value)
    if isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        first = next((item for item in value if item.get("type") in _SAME_TEXT), value[0])
        value = f"{first.get('type')}: {as_text(first.get('value'))}"
    text = clean_text(value)
    match = _ASSERTION.fullmatch(text)
    if match is None:
        return (text,) if text else ()
    if match[1].endswith("contains-any") and not match[1].startswith("not-") and match[2]:
        return tuple(map(clean_text, parse_list(match[2]) or match[2].split(",")))
    if match[1] in _SAME_TEXT and match[2]:
        return (match[2],)
    raise ValueError(
        f"the assertion {excerpt(text)} gives no answer to compare with. "
        "Write the answer itself, or name its column with --answer-column."
    )
