"""Read the gold answers: the result in a worked solution, a chat's reply, several spellings."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from manyways.answers import GoldColumn, extract, infer_field
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerField, AnswerType, Question
from manyways.data import names
from manyways.data.examples.answer_types import Place, read_column
from manyways.data.examples.chats import conversation, turns
from manyways.data.examples.choices import LETTERS, gold_letters, marked_options
from manyways.data.examples.columns import ColumnRoles
from manyways.data.examples.finder import cell
from manyways.data.examples.questions import ReadQuestion
from manyways.data.readers.values import (
    LIST_SEPARATOR,
    as_text,
    clean_text,
    decoded,
    excerpt,
    flattened,
    parse_list,
    texts_in,
)

logger = logging.getLogger(__name__)

Accepted = tuple[str, ...]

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


@dataclass(frozen=True, slots=True)
class GoldReader:
    """Reads the answer columns whole, since a single cell seldom shows how it is meant."""

    rows: Sequence[Mapping[str, Any]]
    questions: Sequence[Question]
    roles: ColumnRoles
    place: Place
    check: bool

    def answers(
        self, asked: Sequence[ReadQuestion], kind: AnswerType | None, *, required: bool
    ) -> tuple[GoldColumn, Iterator[Accepted]]:
        """Return the type and each row's accepted answers, of which a `required` one cannot be empty."""
        name, path = next(iter(self.roles.answers.items()), ("answer", None))
        golds: list[Accepted] = self._cells(path) if path else [()] * len(self.rows)
        if required and () in golds:
            place = self.place(golds.index(()))
            raise InputError(f"{place}: the answer is empty. Fill it in or remove the row.")
        if not _are_alternatives(golds, self.questions, path or "", kind):
            golds = [(LIST_SEPARATOR.join(items),) if items else () for items in golds]
        for column in self.roles.aliases:
            golds = [own and own + more for own, more in zip(golds, self._cells(column), strict=True)]
        golds = self._as_letters(asked, golds)
        firsts = [accepted[0] if accepted else "" for accepted in golds]
        found = read_column(name, firsts, kind, self.questions, self.place, check=self.check)
        pairs = zip(found.answers, golds, strict=True)
        return found, (tuple(dict.fromkeys((first, *rest[1:]))) if first else () for first, rest in pairs)

    def records(self, known: Sequence[AnswerField]) -> tuple[tuple[AnswerField, ...], Iterator[Accepted]]:
        """Return the fields, typed one by one, and each row's values as the text of a JSON object."""
        given = {field.name: field for field in known}
        fields: list[AnswerField] = []
        columns = []
        for name, path in self.roles.answers.items():
            cells = zip(self._cells(path), (cell(row, path) for row in self.rows), strict=True)
            values = [
                list(items) if isinstance(raw, list) or texts_in(raw) or raw == "[]" else "; ".join(items)
                for items, raw in cells
            ]
            taken = [each.name for each in fields]
            fields.append(field := given.get(name) or infer_field(_identifier(name, taken), values))
            texts = [value if isinstance(value, str) else "" for value in values]
            found = read_column(name, texts, field.answer_type, self.questions, self.place, check=self.check)
            pairs = zip(values, found.answers, strict=True)
            columns.append([value if isinstance(value, list) else text or None for value, text in pairs])
        names = [field.name for field in fields]
        records = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        golds = ((json.dumps(record, ensure_ascii=False),) for record in records)
        return (tuple(fields), golds) if fields else (tuple(known), iter([()] * len(self.rows)))

    def _cells(self, path: str) -> list[Accepted]:
        found: list[Accepted] = []
        try:
            found.extend(_read_cell(row, path, self.roles) for row in self.rows)
        except ValueError as error:
            raise InputError(f"{self.place(len(found))}: {error}") from error
        return found

    def _as_letters(self, asked: Sequence[ReadQuestion], golds: list[Accepted]) -> list[Accepted]:
        """Replace each answer that picks one of its row's options by that option's letter."""
        picks = [(n, gold) for n, item in enumerate(asked) if item.choices.texts for gold in golds[n]]
        if self.roles.shuffled:
            letters = (LETTERS[asked[n].choices.texts.index(gold)] for n, gold in picks)
        else:
            pairs = [(gold, asked[n].choices) for n, gold in picks]
            letters = (letter for letter in gold_letters(pairs, lambda n: self.place(picks[n][0])))
        return [
            tuple(next(letters) for _ in accepted) if item.choices.texts else accepted
            for item, accepted in zip(asked, golds, strict=True)
        ]


def _read_cell(row: Mapping[str, Any], column: str, roles: ColumnRoles) -> tuple[str, ...]:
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
            f"the answer is {excerpt(as_text(value))}, which is JSON and not text. Give the path to its "
            f"text with {option('answer_column')}."
        )
    found = filter(None, map(_result, items))
    return tuple(dict.fromkeys(found) if "[]" in column else found)  # several annotators may agree


def _are_alternatives(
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
    logger.warning(
        f"The lists in %r, such as %s, are read as %s. If that is wrong, pass {option('answer_type', '%s')}.",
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
        return extract(gold, "text") or gold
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
        f"the assertion {excerpt(text)} gives no answer to compare with. Write the answer itself, or name "
        f"its column with {option('answer_column')}."
    )


def _identifier(name: str, taken: Sequence[str]) -> str:
    """Spell a column's name so that it can be a field of a signature, with a number if that is `taken`."""
    spelled = "".join(char if char == "_" or names.is_spelling(char) else " " for char in name)
    name = "_".join(spelled.split()).strip("_")
    name = name if name.isidentifier() else f"field_{name}"
    return next(each for n in count(1) if (each := name + f"_{n}" * (n > 1)) not in taken)
