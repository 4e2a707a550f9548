"""Read each row's accepted answers from its answer columns."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from typing import Any

from manyways.answers import GoldColumn, final_answers, infer_field
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import AnswerField, AnswerType, Question
from manyways.data import names
from manyways.data.columns.finder import cell
from manyways.data.columns.roles import ColumnRoles
from manyways.data.examples.answer_types import Place, names_classes, read_column
from manyways.data.examples.questions import ReadQuestion
from manyways.data.examples.wording import asks_for_one
from manyways.data.readers.chats import conversation, turns
from manyways.data.readers.choices import LETTERS, gold_letters, marked_options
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
_ASSERTION = re.compile(
    r"((?:not-)?(?:i?contains(?:-\w+)?|equals|starts-with|similar|levenshtein|regex|is-\w+|llm-rubric|"
    r"factuality|model-graded-\w+|grade|javascript|python|fn|eval|file))(?:\([\d.]+\))?(?::\s*(.*))?",
    re.DOTALL,
)
_SAME_TEXT = ("equals", "contains", "icontains", "starts-with", "similar", "levenshtein")
_TEXT_ASSERTION = re.compile(r"^(?:equals|i?contains):\s*(?=\S)")


@dataclass(frozen=True, slots=True)
class GoldReader:
    """Reads whole answer columns, since one cell is often ambiguous without the others."""

    rows: Sequence[Mapping[str, Any]]
    questions: Sequence[Question]
    roles: ColumnRoles
    place: Place
    check: bool

    def answers(
        self, asked: Sequence[ReadQuestion], kind: AnswerType | None, *, required: bool
    ) -> tuple[GoldColumn, Iterator[Accepted]]:
        """Return the typed column and each row's accepted answers. If `required`, refuse a row with none."""
        name, path = next(iter(self.roles.answers.items()), ("answer", None))
        golds: list[Accepted] = self._cells(path) if path else [()] * len(self.rows)
        if required and () in golds:
            place = self.place(golds.index(()))
            raise InputError(f"{place}: the answer is empty. Fill it in or remove the row.")
        if not self._are_alternatives(golds, path or "", kind):
            golds = [(LIST_SEPARATOR.join(items),) if items else () for items in golds]
        for column in self.roles.aliases:
            golds = [own and own + more for own, more in zip(golds, self._cells(column), strict=True)]
        golds = self._as_letters(asked, golds)
        firsts = [accepted[0] if accepted else "" for accepted in golds]
        is_math = self._question_name in ("problem", "problemstatement")
        found = read_column(
            name, firsts, kind, self.questions, self.place, check=self.check, are_math_problems=is_math
        )
        if self.check and found.answer_type in ("text", "list", "label") and not _is_assertion(path or ""):
            self._check_stray_marks(firsts, kind)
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

    @property
    def _question_name(self) -> str:
        """The last key of the question's column, without case or punctuation."""
        paths = self.roles.inputs.get("question") or self.roles.shown
        return names.plain(paths[-1].rpartition(".")[2]) if paths else ""

    def _cells(self, path: str) -> list[Accepted]:
        """Return each row's answers in one column, without any working that leads to them."""
        found: list[Accepted] = []
        try:
            found.extend(_read_cell(row, path, self.roles) for row in self.rows)
        except ValueError as error:
            raise InputError(f"{self.place(len(found))}: {error}") from error
        finals = iter(final_answers(_without_assertions([gold for golds in found for gold in golds])))
        return [tuple(islice(finals, len(golds))) for golds in found]

    def _check_stray_marks(self, golds: Sequence[str], kind: AnswerType | None) -> None:
        """Refuse a text that may be an assertion or working, unless the answer type is given."""
        marked = (g for g in dict.fromkeys(golds) if _TEXT_ASSERTION.match(g) or final_answers([g]) != [g])
        if (gold := next(marked, None)) is None:
            return
        example = f"{self.place(golds.index(gold))}: {excerpt(gold)}"
        fix = "If only its end is the answer, remove the rest."
        if kind is None:
            raise InputError(
                f"{example} has two readings. {fix} If all of it is, pass {option('answer_type', 'text')} or "
                f"{option('answer_type', 'label')}."
            )
        logger.warning("%s is read as typed. %s", example, fix)

    def _are_alternatives(self, golds: Sequence[Accepted], column: str, kind: AnswerType | None) -> bool:
        """Tell whether any one answer in a row's list is right, or the whole list is the answer.

        Files write both alike. The answer type or the file's layout has to settle it, or it is refused.
        """
        several = [n for n, gold in enumerate(golds) if len(gold) > 1]
        if kind is not None or not several:
            return kind != "list"
        questions = [self.questions[n] for n in several]
        if all(question.choices for question in questions) and re.search("target|score", column):
            return True
        if re.search("labels|tags|choices|entities", column.lower()) and "[]" not in column:
            return False
        if _is_assertion(column) or (_names_alternatives(column) and names.plain(column) != "answers"):
            return True
        example = f"{self.place(several[0])}: the answer {excerpt(as_text(golds[several[0]]))} is a list"
        as_one, as_any = option("answer_type", "list"), option("answer_type", "text")
        wants_one = 2 * sum(asks_for_one(self.questions[n], golds[n]) for n in several) > len(several)
        # The classes of a document, several options, or several cells of a table.
        is_document = self._question_name in names.DOCUMENT and (names_classes(column) or not wants_one)
        if is_document or all(q.choices or q.grid for q in questions):
            logger.warning(
                "%s, and all of its items are required. If any one will do, pass %s.", example, as_any
            )
            return False
        if wants_one and names.plain(column) == "answers":  # as in most question-answering sets
            logger.warning(
                "%s, and any one of its items will do. If all are required, pass %s.", example, as_one
            )
        elif self.check:
            raise InputError(
                f"{example}. Pass {as_one} if all of its items are required, or {as_any} if any one will do."
            )
        return wants_one  # unchecked answers are graded by the user's own metric, so a guess will do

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
    if _is_assertion(column):
        return _asserted(value)
    if isinstance(value, str) and not value.startswith(("[", "{")):
        is_several = not roles.choices and _names_spellings(column)
        return tuple(filter(None, map(_cell_text, re.split("[|;]", value) if is_several else [value])))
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
    found = filter(None, map(_cell_text, items))
    return tuple(dict.fromkeys(found) if "[]" in column else found)  # several annotators may agree


def _without_assertions(golds: list[str]) -> list[str]:
    """Reduce `equals: 18` to `18` if most rows are assertions. `contains: nuts` alone may be plain text."""
    assertions = list(filter(_TEXT_ASSERTION.match, golds))
    if 2 * len(assertions) <= len(golds) or all(gold.startswith("contains:") for gold in assertions):
        return golds
    return [_TEXT_ASSERTION.sub("", gold) for gold in golds]


def _is_assertion(column: str) -> bool:
    """Tell whether a column has one of the names under which promptfoo keeps its assertions."""
    return column.startswith("__expected") or column == "assert"


@cache
def _names_spellings(column: str) -> bool:
    """Tell whether a column has a name such as `aliases`, so that | or ; separates answers in its cells."""
    return names.plain(column.rpartition(".")[2]) in names.ALIASES


def _names_alternatives(column: str) -> bool:
    """Tell whether a column's name means that any one answer in its lists is right."""
    pattern = r"ideal|alias|accept|alternat|synonym|variant|references|answers|truths|\.text$"
    return _names_spellings(column) or bool(re.search(pattern, column, re.I))


def _cell_text(value: Any) -> str:
    gold = clean_text(value)
    if gold in _SPREADSHEET_ERRORS:
        raise ValueError(f"the answer is the spreadsheet error {gold}. Correct it.")
    guarded = _GUARDED_TEXT.fullmatch(gold)
    return guarded[1] if guarded else gold


def _asserted(value: Any) -> tuple[str, ...]:
    """Return the answers that a promptfoo assertion expects. Refuse one that needs code or a judge."""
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
    """Turn a column's name into a signature's field name, adding a number if that one is `taken`."""
    spelled = "".join(char if char == "_" or names.is_spelling(char) else " " for char in name)
    name = "_".join(spelled.split()).strip("_")
    name = name if name.isidentifier() else f"field_{name}"
    return next(each for n in count(1) if (each := name + f"_{n}" * (n > 1)) not in taken)
