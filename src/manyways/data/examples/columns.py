"""Decide which column holds what: by the user's flags, then by its name, then by what it holds."""

import logging
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from manyways.answers import options_in
from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import TaskColumns
from manyways.data import names
from manyways.data.examples.chats import conversation, turns
from manyways.data.examples.context import find_context, warn_of_unused_context
from manyways.data.examples.finder import (
    ColumnFinder,
    SampledColumn,
    has_known_shape,
    has_marked_options,
    is_chat,
    leaves,
)
from manyways.data.examples.kept import check_stand_ins, question_field, unused_paths, with_kept
from manyways.data.names import plain
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.rows import RowSource, listed
from manyways.data.readers.values import as_text, texts_in

logger = logging.getLogger(__name__)

_OPTION_PREFIXES = ("", "option", "choice", "answer", "opt", "op", "sol", "ending")
_OPTION_MARKS = (string.ascii_lowercase, string.digits, string.digits[1:])
_FLAGS = frozenset({"yes", "no", "true", "false", "0", "1"})
_WRONG_OPTION = re.compile(r"(incorrectanswer|wronganswer|distractor)\d+")

Named = dict[str, SampledColumn]


@dataclass(frozen=True, slots=True)
class ColumnRoles:
    """The columns in use, each as a name or a path."""

    inputs: Mapping[str, tuple[str, ...]]
    """The columns of each input field, in prompt order. Only the context may have several, or none."""
    answers: Mapping[str, str]
    """The column of each output field. Several make a record."""
    aliases: tuple[str, ...] = ()
    """Columns of further accepted answers."""
    choices: tuple[str, ...] = ()
    shuffled: bool = False
    """The first of `choices` is always the right option, so the order has to be hidden."""
    id: str | None = None
    verbatim: frozenset[str] = frozenset()
    """Columns that were asked for by name, and so may hold JSON."""
    unread: tuple[str, ...] = ()
    """Columns that may hold the answers, where none was found that does."""
    unused: tuple[str, ...] = ()
    """Columns that are neither shown to a model nor graded against."""

    @property
    def shown(self) -> tuple[str, ...]:
        """The columns that a model sees."""
        return (*(path for paths in self.inputs.values() for path in paths), *self.choices)

    def to_keep(self, earlier: TaskColumns | None = None) -> TaskColumns:
        """Return what a program remembers. What it left out `earlier` stays out, unless it is now in use."""
        used = (*self.shown, *self.answers.values())
        unused = dict.fromkeys((*(earlier.unused if earlier else ()), *self.unused))
        return TaskColumns(
            dict(self.inputs),
            tuple(path for path in self.answers.values() if self.shuffled or path not in self.shown),
            () if self.shuffled else self.choices,
            tuple(path for path in self.shown if path in self.verbatim),
            tuple(path for path in unused if path not in used),
        )


def find_roles(
    rows: RowSource,
    options: DataOptions,
    input_fields: Sequence[str] = (),
    output_fields: Sequence[str] | None = (),
    *,
    declared: bool = False,
) -> ColumnRoles:
    """Give each column its role.

    Without `input_fields`, the inputs are the question and any context. `declared` inputs are those of
    the user's own signature, and are taken as they are. With `output_fields=None`, no answer is wanted.
    A column is found by the user's flag, else by the name that a program remembers, else unaided.
    """
    flags, kept = options.columns, options.columns.kept
    finder, named = ColumnFinder(rows), with_kept(rows, flags)
    given = (
        _by_position(finder, named) if rows.header.layout.header_row == 0 and not named.question else named
    )
    question = finder.require(given.question) if given.question else None
    context = [finder.require(name) for name in given.context if name != "none"] if given.context else None
    choices = [finder.require(name) for name in given.choices]
    id = finder.require(given.id) if given.id else None
    is_bare = given.answer == ("none",)
    answers = {} if is_bare else _named_answers(finder, given.answer, output_fields or (), options)
    if question and question.path in _paths(answers.values()):
        raise InputError(
            f"{option('question_column')} and {option('answer_column')} name the same column. Change one."
        )
    choices += _further_options(finder, choices, flags)
    verbatim = [*answers.values()]
    verbatim += [question] if question and flags.question else []
    verbatim += context if context and flags.context else []

    inputs = _inputs(finder, input_fields or ("question",), question, context, declared=declared)
    question = inputs.get("question") or list(inputs.values())[-1]
    wrong: list[SampledColumn] = []
    if not choices and not declared and options.answer_type in (None, "choice"):
        choices = _choices(finder, question)
        wrong = [
            column for column in finder.top if not choices and _WRONG_OPTION.fullmatch(plain(column.name))
        ]
    if (is_bare or output_fields is None) and not wrong:  # no answer may be taken for context
        near = [*finder.top, *(question.parent.children if question.parent else ())]
        answers |= {c.name: finder.take(c) for c in near if names.rank(c.name, names.ANSWER) is not None}
    elif not answers:
        answers = _usual_answers(finder, question, choices, options, declared=declared)
    if shuffled := bool(wrong and answers):
        choices = [*answers.values(), *map(finder.take, wrong)]
    aliases = _aliases(finder, answers)
    id = id or finder.usual(finder.top, names.ID, "id")

    columns = {name: [column] for name, column in inputs.items()}
    if not input_fields or len(inputs) < len(input_fields):
        if context is None:
            context = find_context(finder, question, [*answers.values()], needed=bool(input_fields))
        if context or _has_history(question) or (input_fields and is_chat(question)):
            columns = {"context": context} | columns
        elif input_fields:
            raise finder.missing("context")
    elif not declared:
        warn_of_unused_context(finder, question, context, kept.unused if kept else ())
    verbatim += [column for column in context or () if plain(column.name) in names.ALWAYS_CONTEXT]
    verbatim += [*inputs.values(), *answers.values()] if declared else []
    unread = [] if answers or is_bare else list(filter(_may_be_answer, finder.free(leaves(finder.top))))
    graded = [] if is_bare else [*answers.values(), *aliases]
    shown = [*(column for each in columns.values() for column in each), *choices]
    roles = ColumnRoles(
        {name: _paths(columns[name]) for name in input_fields or columns},
        {} if is_bare else {name: column.path for name, column in answers.items()},
        _paths(aliases),
        _paths(choices),
        shuffled,
        id.path if id else None,
        frozenset(_paths(verbatim)).union(kept.verbatim if kept else ()),
        _paths(unread),
        tuple(unused_paths(finder.top, _paths([*shown, *graded]))),
    )
    if kept:
        check_stand_ins(finder, named, columns, choices, [] if output_fields is None else graded)
    return roles


def _may_be_answer(column: SampledColumn) -> bool:
    is_id = re.search(r"(?:^|[\W_])(?i:id)$|Id$", column.name)
    return bool(column.values) and not is_id and not names.METADATA.search(plain(column.path))


def _paths(columns: Iterable[SampledColumn]) -> tuple[str, ...]:
    return tuple(column.path for column in columns)


def _by_position(finder: ColumnFinder, given: Columns) -> Columns:
    """Name the columns of a file with no header, if they are a question, any options, and an answer."""
    question, *rest = finder.top
    letters = set(string.ascii_uppercase[: len(rest) - 1])
    has_options = len(rest) > 2 and letters.issuperset(as_text(value).strip() for value in rest[-1].values)
    if not all(re.search(r"[ ?？]", as_text(value)) for value in question.values) or (
        len(rest) > 1 and not has_options
    ):
        raise finder.missing("question")
    if rest:
        logger.warning(
            "%s has no header row, so each row is read as a question%s and its answer. If that is wrong, "
            f"give the columns' numbers with {option('question_column')} and {option('answer_column')}.",
            *(finder.rows.name, ", its options" if has_options else ""),
        )
    answer, choices = given.answer or _paths(rest[-1:]), given.choices or _paths(rest[:-1])
    return replace(given, question=question.path, answer=answer, choices=choices)


def _inputs(
    finder: ColumnFinder,
    fields: Sequence[str],
    question: SampledColumn | None,
    context: Sequence[SampledColumn] | None,
    *,
    declared: bool,
) -> Named:
    """Take a column for each input but a question's context. A lone input is the question, by any name."""
    if len(fields) == 1:
        own = finder.named(fields[0]) if not question and (declared or fields[0] != "question") else None
        return {fields[0]: question or own or _question(finder)}
    main = question_field(fields)
    if question and not main:
        raise InputError(
            f"The inputs {listed(fields)} are each read from the column of that name. Rename the column, "
            f"and drop {option('question_column')}."
        )
    found = {main: question} if main and question else {}
    apart = {*found, *(() if declared else ("question", "context")), *(("context",) if context else ())}
    found = {name: finder.require(name) for name in fields if name not in apart} | found
    if "question" in fields and "question" not in found:
        found["question"] = _question(finder)
    return found


def _question(finder: ColumnFinder) -> SampledColumn:
    chats = (column for column in finder.free(finder.top) if is_chat(column) and _has_turn_of(column, "user"))
    found = (
        finder.usual(finder.top, names.QUESTION[:4], "question")
        or next(chats, None)
        or finder.search(names.QUESTION[:4], "question")
        or finder.lone(names.LONG_QUESTION)
    )
    if found is None:  # a document, under a name such as `body` or one of the user's own
        found = finder.search(names.QUESTION, "question")
        free = finder.free(leaves(finder.top))
        prose = [c for c in free if c.is_prose]
        likely = [
            c for c in prose if names.may_be_input(c.name) and not names.UNSURE_INPUT.search(plain(c.name))
        ]
        prose = likely or [c for c in prose if found is None and not names.WORKING.search(plain(c.name))]
        if found is None and len(prose) != 1:
            raise finder.ambiguous(prose, "question") if prose else finder.missing("question")
        if found is None or (
            len(prose) == 1 and plain(found.name) in names.QUESTION[-1] and not found.is_prose
        ):
            [found] = prose
    return finder.inside(found, names.QUESTION, "question")


def _has_turn_of(chat: SampledColumn, role: str, among: slice = slice(None)) -> bool:
    return any(turn.role == role for turn in (turns(chat.values[0]) or [])[among])


def _has_history(question: SampledColumn) -> bool:
    """Tell whether a chat has a system message or turns before the question."""
    chats = filter(None, map(turns, question.values))
    return any(conversation([turn._replace(content="text") for turn in chat]).context for chat in chats)


def _choices(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Take the one column of options, or a run of columns such as A, B, C or choice_1, choice_2."""
    free = finder.free(finder.top)
    beside = [child for c in finder.top if plain(c.name) in names.GROUPS for child in c.children]
    if column := finder.usual([*free, *beside], names.CHOICES, "choices"):
        return [finder.take(column)]
    if run := _run_of_options(free):
        return list(map(finder.take, run))
    # An object of scores has other keys in each row. One of flags, such as {"seen": 1, "hard": 0}, does not.
    marked = (
        column
        for column in free
        if has_marked_options(column)
        if re.search("target|score|answer|references", plain(column.name))
        or len(column.children) > len(column.values[0])
    )
    return [finder.take(column) for column in [*marked][:1] or _lettered_list(finder, question)]


def _run_of_options(columns: Sequence[SampledColumn]) -> list[SampledColumn]:
    by_name = {plain(column.name): column for column in columns}
    for prefix, marks in product(_OPTION_PREFIXES, _OPTION_MARKS):
        count = next((n for n, mark in enumerate(marks) if prefix + mark not in by_name), len(marks))
        if count >= 2:
            return [by_name[prefix + mark] for mark in marks[:count]]
    return []


def _further_options(
    finder: ColumnFinder, own: Sequence[SampledColumn], flags: Columns
) -> list[SampledColumn]:
    """Take the columns that continue a program's run of options, as E does after A to D."""
    if flags.choices or not (own and flags.kept):
        return []
    free = [column for column in finder.free(finder.top) if not column.is_among(flags.kept.unused)]
    run = _run_of_options([*own, *free])
    return list(map(finder.take, run[len(own) :])) if _paths(run[: len(own)]) == _paths(own) else []


def _lettered_list(finder: ColumnFinder, question: SampledColumn) -> list[SampledColumn]:
    """Return the one column of lists, under any name, to which answers that are letters must refer."""
    keys = [c for c in finder.top if c.values and names.rank(c.name, names.ANSWER) is not None]
    is_keyed = any(all(re.fullmatch("[A-J]", as_text(value)) for value in key.values) for key in keys)
    lists = [
        column
        for column in finder.free(finder.top)
        if is_keyed or (not keys and plain(column.name) in ("alternatives", "candidates"))
        if plain(column.name) not in names.CONTEXT and not names.METADATA.search(plain(column.name))
        if column.values and all(len(texts_in(value)) > 1 for value in column.values)
    ]
    return lists if len(lists) == 1 and not any(options_in(as_text(v)) for v in question.values) else []


def _named_answers(
    finder: ColumnFinder, given: Sequence[str], fields: Sequence[str], options: DataOptions
) -> Named:
    """Take the answer columns that the user or a program's output fields name."""
    columns = [finder.require(name) for name in given]
    if len(fields) > 1 and len(columns) == len(fields):
        by_name = {plain(column.name): column for column in columns}
        paired = {
            name: by_name.get(plain(name), column) for name, column in zip(fields, columns, strict=True)
        }
        return paired if len(set(paired.values())) == len(fields) else dict(zip(fields, columns, strict=True))
    if len(fields) > 1 and any((found := {name: _field_column(finder, name) for name in fields}).values()):
        return {name: column or finder.require(name) for name, column in found.items()}
    if not columns and len(fields) == 1 and fields[0] != "answer" and (own := finder.named(fields[0])):
        columns = [own]
    return _answer_fields(columns, options)


def _field_column(finder: ColumnFinder, field: str) -> SampledColumn | None:
    """Take a field's column. Programs of earlier releases have _ for each vowel sign in a field's name."""
    spelled = [column for column in finder.top if re.sub(r"\W+", "_", column.name).strip("_") == field]
    return finder.take(spelled[0]) if len(spelled) == 1 else finder.named(field)


def _answer_fields(columns: Sequence[SampledColumn], options: DataOptions) -> Named:
    """Name the answer columns, with a column of objects opened into a field for each key."""

    def fields(column: SampledColumn) -> Sequence[SampledColumn]:
        keys = {plain(child.name): child for child in column.children}
        if len(columns) == 1 and options.answer_type != "record":
            if has_known_shape(column) or has_marked_options(column):
                return [column]
            if "text" in keys and ("answerstart" in keys or isinstance(keys["text"].values[0], list)):
                return [keys["text"]]
            if "value" in keys and keys.keys() & names.ALIASES:
                return [keys["value"]]
        is_object = keys and isinstance(column.values[0], Mapping) and options.answer_type in (None, "record")
        return [field for child in column.children for field in fields(child)] if is_object else [column]

    found = [field for column in columns for field in fields(column)]
    named = {column.name: column for column in found}
    return named if len(named) == len(found) else {column.path: column for column in found}


def _usual_answers(
    finder: ColumnFinder,
    question: SampledColumn,
    choices: Sequence[SampledColumn],
    options: DataOptions,
    *,
    declared: bool,
) -> Named:
    """Take the answer column by its name, or else the reply in a chat, the marked option, or the class."""
    found = finder.usual(finder.top, names.ANSWER, "answer")
    if found is None and is_chat(question) and _has_turn_of(question, "assistant", slice(-1, None)):
        replies = (question.at(f"[-1].{key}", key) for key in ("content", "value"))
        return _answer_fields([reply for reply in replies if reply.children], options) or {"answer": question}
    if found is None and choices and has_marked_options(choices[0]):
        return {"answer": choices[0]}
    others = [column for column in finder.free(finder.top) if names.rank(column.name, names.ID) is None]
    if declared:  # as in DSPy, what is no input is the label
        return _answer_fields([found] if found else others if len(others) == 1 else [], options)
    is_document = not names.is_question_name(question.name)
    found = (
        found
        or finder.usual(question.parent.children if question.parent else (), names.ANSWER, "answer")
        or finder.search(names.ANSWER[:3], "answer")
    )
    classes = [c for c in others if is_document and c.recurs and not (c.is_prose or c.children)]
    is_guess = found is None
    found = (
        found
        or finder.search(names.TOPIC if is_document else (), "answer")
        or finder.lone(names.LONG_ANSWER)
        or (classes[0] if len(classes) == 1 else None)
    )
    if found is None:
        return {}
    if options.answer_type == "record":
        return _answer_fields([finder.take(found)], options)
    column = finder.inside(found, names.INSIDE_ANSWER, "answer")
    if is_guess or (column is not found and _is_one_of_several(column)):
        logger.warning(
            f"The column %r is read as the answer. Name another with {option('answer_column')}, repeat that "
            f"flag for several, or pass {option('answer_column', 'none')}.",
            column.path,
        )
    return {found.name: column}


def _is_one_of_several(column: SampledColumn) -> bool:
    """Tell whether the key that was taken from an object may be just one field of a record."""
    keys = {plain(child.name) for child in column.parent.children} if column.parent else set()
    is_known = "answerstart" in keys or keys & names.ALIASES or column.path.endswith("[].text")
    return len(keys) > 1 and not is_known and names.rank(column.name, names.ANSWER[:2]) is None


def _aliases(finder: ColumnFinder, answers: Named) -> list[SampledColumn]:
    beside = [c for a in answers.values() for c in (a.parent.children if a.parent else finder.top)]
    found = [c for c in finder.free(beside) if plain(c.name) in names.ALIASES]
    found = [c for c in found if not c.values or not _FLAGS.issuperset(as_text(v).lower() for v in c.values)]
    return [finder.take(column) for column in found if len(answers) == 1 and not column.children]
