"""Read each row's accepted answers from its answer columns."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from manyways.answers import GoldColumn, final_answers, label_key
from manyways.core.errors import InputError
from manyways.core.spelling import field_option, option
from manyways.core.task import AnswerField, AnswerType, Question
from manyways.data import names
from manyways.data.columns.finder import cell
from manyways.data.columns.roles import ColumnRoles
from manyways.data.examples.answer_types import Place, read_columns
from manyways.data.examples.column import EMPTY_LIST, AnswerColumn, joined
from manyways.data.examples.conventions import FileLocale
from manyways.data.examples.labels import are_label_sets, names_classes
from manyways.data.examples.questions import ReadQuestion
from manyways.data.examples.records import FieldColumns, Items, assemble, is_text, item_columns, items_in
from manyways.data.examples.wording import asks_for_one
from manyways.data.label_lists import ANY_COLUMN, Labels
from manyways.data.readers.chats import conversation, turns
from manyways.data.readers.choices import LETTERS, gold_letters, marked_options
from manyways.data.readers.rows import listed
from manyways.data.readers.values import (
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
class Golds:
    """A file's gold answers, and the outputs that they describe."""

    column: GoldColumn
    accepted: Iterator[Accepted]
    """Each row's accepted answers."""
    locale: str | None
    fields: tuple[AnswerField, ...] = ()


@dataclass(frozen=True, slots=True)
class GoldReader:
    """Reads whole answer columns, since one cell is often ambiguous without the others."""

    rows: Sequence[Mapping[str, Any]]
    questions: Sequence[Question]
    roles: ColumnRoles
    place: Place
    check: bool
    locale: FileLocale
    labels: Mapping[str, Labels]
    """The classes that the user declares, by field."""
    classes: Mapping[str, Sequence[str]]
    """The classes that the file declares, by column."""

    def has_items(self) -> bool:
        """Tell whether an answer column holds lists of objects, such as an invoice's line items."""
        return any(self._items(path) for path in self.roles.answers.values())

    def answers(
        self,
        asked: Sequence[ReadQuestion],
        kind: AnswerType | None,
        saved_labels: tuple[str, ...] | None,
        *,
        required: bool,
    ) -> Golds:
        """Read the one answer column. If `required`, refuse a row with no answer."""
        name, path = next(iter(self.roles.answers.items()), ("answer", ""))
        cells = self._values(path)
        golds = self._cells(path, cells)
        is_one_list = not self._are_alternatives(golds, path, kind)
        lists_spellings = self.roles.choices or _names_alternatives(path) or "[]" in path
        if kind == "list" or (kind is None and any(golds) and not lists_spellings):
            is_one_list |= any(not gold and _is_list(value) for gold, value in zip(golds, cells, strict=True))
        if is_one_list:
            golds = [(gold,) if gold else () for gold in _as_texts(golds, cells, " | ")]
        if required and () in golds:
            fix = f"Fill it in{f', with {EMPTY_LIST} if no label applies,' * names_classes(name)}"
            raise InputError(f"{self.place(golds.index(()))}: the answer is empty. {fix} or remove the row.")
        for alias in self.roles.aliases:
            more = self._cells(alias, self._values(alias))
            golds = [own and own + other for own, other in zip(golds, more, strict=True)]
        golds = self._as_letters(asked, golds)
        firsts = [accepted[0] if accepted else "" for accepted in golds]
        column = replace(
            self._column(name, path, firsts, cells, kind),
            saved_labels=saved_labels,
            has_lists=is_one_list and _has_lists(cells),
            are_math_problems=self._question_name in ("problem", "problemstatement"),
        )
        [column] = self._with_declared([column])
        [found], locale = read_columns([column], self.locale, check=self.check)
        is_worded = found.answer_type in ("text", "list", "label") and not column.declared
        if self.check and is_worded and not _is_assertion(path):
            self._check_stray_marks(firsts, kind)
        pairs = zip(found.answers, golds, strict=True)
        accepted = (tuple(dict.fromkeys((first, *rest[1:]))) if first else () for first, rest in pairs)
        return Golds(found, accepted, locale)

    def records(self, known: Sequence[AnswerField]) -> Golds:
        """Read each answer column as a field. A row's answer is the text of a JSON object."""
        given = {field.name: field for field in known}
        paths = self.roles.answers or dict.fromkeys(given, "")
        parts = [self._field(name, path, given.get(name)) for name, path in paths.items()]
        columns = self._with_declared([column for part in parts for column in part.columns])
        found, locale = read_columns(columns, self.locale, check=self.check)
        fields, golds = assemble(parts, zip(columns, found, strict=True))
        accepted = ((gold,) for gold in golds) if self.roles.answers else iter([()] * len(self.rows))
        return Golds(GoldColumn("record", ()), accepted, locale, fields)

    def _field(self, name: str, path: str, known: AnswerField | None) -> FieldColumns:
        cells = self._values(path)
        whole = replace(
            self._column(name, path, [], cells, known.answer_type if known else None),
            saved_labels=known.labels if known else None,
            is_field=True,
        )
        if (known is None or known.items) and (lists := self._items(path)):
            return item_columns(whole, lists, known)
        golds = _as_texts(self._cells(path, cells), cells, "; ")
        column = replace(whole, golds=golds, has_lists=_has_lists(cells))
        return FieldColumns(name, [replace(column, declared=None) if known else column], known)

    def _column(
        self, name: str, path: str, golds: Sequence[str], cells: Sequence[Any], kind: AnswerType | None
    ) -> AnswerColumn:
        applies = kind in (None, "label", "list") and not self.roles.choices
        declared = dict.fromkeys(self.classes[path], "") if applies and path in self.classes else None
        return AnswerColumn(
            name, golds, self.questions, self.place, lambda n: is_text(cells[n]), kind, declared
        )

    def _with_declared(self, columns: Sequence[AnswerColumn]) -> list[AnswerColumn]:
        """Give each column the labels that the user declares for it."""
        declared = {
            column.name: labels
            for field, labels in self.labels.items()
            for column in _columns_for(field, labels, columns)
        }
        return [replace(each, declared=declared.get(each.name, each.declared)) for each in columns]

    def _items(self, path: str) -> list[Items | None] | None:
        """Return each row's objects, unless they are a chat, options or assertions, which hold one answer."""
        if not path or _is_assertion(path) or path in self.roles.choices:
            return None
        lists = items_in(cell(row, path) for row in self.rows)
        return None if lists is None or any(map(turns, lists)) else lists

    def _values(self, path: str) -> list[Any]:
        return [cell(row, path) for row in self.rows] if path else [None] * len(self.rows)

    @property
    def _question_name(self) -> str:
        """The last key of the question's column, without case or punctuation."""
        paths = self.roles.inputs.get("question") or self.roles.shown
        return names.plain(paths[-1].rpartition(".")[2]) if paths else ""

    def _cells(self, path: str, cells: Sequence[Any]) -> list[Accepted]:
        """Return each row's answers in one column, without any working that leads to them."""
        found: list[Accepted] = []
        try:
            found.extend(_read_cell(value, path, self.roles) for value in cells)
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
        is_declared = any(self.labels.values()) or column in self.classes
        if (is_declared or re.search("labels|tags|choices|entities", column.lower())) and "[]" not in column:
            return False
        if _is_assertion(column) or (_names_alternatives(column) and names.plain(column) != "answers"):
            return True
        if "[]" not in column and are_label_sets(golds):
            return False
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


def _columns_for(field: str, labels: Labels, columns: Sequence[AnswerColumn]) -> Sequence[AnswerColumn]:
    """Return the columns that labels are for: the one that is named, or else the one that has them."""
    if field == ANY_COLUMN and (len(columns) == 1 or not labels):
        return columns
    if field == ANY_COLUMN:
        keys = set(map(label_key, labels))
        found = [c for c in columns if keys & set(map(label_key, re.split("[|;,]", "|".join(set(c.golds)))))]
    else:
        found = [
            c for c in columns if names.plain(field) in map(names.plain, (c.name, c.name.split(".")[-1]))
        ]
    if len(found) != 1:
        problem = f"There is no field {field!r}" if field else "The labels match no one field"
        raise InputError(
            f"{problem}. Name one of {listed([c.name for c in columns])}, as in "
            f"{field_option('labels', columns[0].name, 'labels.txt')}."
        )
    return found


def _is_list(value: Any) -> bool:
    """Tell whether a cell holds a list, or the text of one."""
    return isinstance(value, list) or value == EMPTY_LIST or bool(texts_in(value))


def _has_lists(cells: Sequence[Any]) -> bool:
    """Tell whether a column gives its items as lists. One that joins them may still have the text `[]`."""
    return any(_is_list(value) and value != EMPTY_LIST for value in cells)


def _as_texts(golds: Sequence[Accepted], cells: Sequence[Any], separator: str) -> list[str]:
    pairs = zip(golds, cells, strict=True)
    return [joined(items) if _is_list(value) else separator.join(items) for items, value in pairs]


def _read_cell(value: Any, column: str, roles: ColumnRoles) -> tuple[str, ...]:
    """Return each answer in a cell. Raises ValueError with the cause if the cell holds none."""
    if value is None or (value == EMPTY_LIST and not roles.choices):
        return ()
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
