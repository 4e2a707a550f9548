"""Give each column its role: by the user's options, else by its name, else by its content."""

import logging
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import TaskColumns
from manyways.data import names
from manyways.data.columns.answers import find_aliases, find_answers, set_aside_answers
from manyways.data.columns.choices import find_choices, find_wrong_options, further_options
from manyways.data.columns.context import find_context, warn_of_unused_context
from manyways.data.columns.declared import declared_answers, inputs_with_columns
from manyways.data.columns.finder import (
    ColumnFinder,
    SampledColumn,
    is_chat,
    leaves,
    paths_of,
)
from manyways.data.columns.question import find_inputs, has_history
from manyways.data.columns.rivals import check_answer, check_question
from manyways.data.columns.saved import check_substitutes, name_saved_columns, unused_paths
from manyways.data.names import plain
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.rows import RowSource
from manyways.data.readers.values import as_text

logger = logging.getLogger(__name__)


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
    """Whether the first of `choices` is always the right one, so that they must be shuffled."""
    id: str | None = None
    verbatim: frozenset[str] = frozenset()
    """Columns that the user named explicitly, and whose JSON may therefore be used as it is."""
    unread: tuple[str, ...] = ()
    """If no answer column was found, the columns that might be one."""
    unused: tuple[str, ...] = ()
    """Columns that are neither shown to a model nor graded against."""

    @property
    def shown(self) -> tuple[str, ...]:
        """The columns that a model sees."""
        return (*(path for paths in self.inputs.values() for path in paths), *self.choices)

    def to_save(self, earlier: TaskColumns | None = None) -> TaskColumns:
        """Return the columns for the program file. Those unused `earlier` stay listed, unless now in use."""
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

    A column is found by the user's option, else by the name that a program saved, else by detection.

    Args:
        input_fields: The task's inputs. By default they are the question and any context.
        output_fields: The task's outputs, or None if the file is only to be answered.
        declared: Whether the inputs are those of the user's own signature, and so are used unchanged.
    """
    flags, saved = options.columns, options.columns.saved
    finder, named = ColumnFinder(rows), name_saved_columns(rows, flags)
    has_header = rows.header.layout.header_row != 0
    given = named if has_header or named.question else _by_position(finder, named)

    # Columns that are specified are taken first, so that detection cannot give them another role.
    question = finder.require(given.question) if given.question else None
    context = [finder.require(name) for name in given.context if name != "none"] if given.context else None
    choices = [finder.require(name) for name in given.choices]
    id = finder.require(given.id) if given.id else None
    no_answers = given.answer == ("none",)
    input_fields = inputs_with_columns(finder, input_fields, given, options.declared)
    answers = {} if no_answers else declared_answers(finder, given, output_fields or (), options)
    if question and question.path in paths_of(answers.values()):
        raise InputError(
            f"{option('question_column')} and {option('answer_column')} name the same column. Change one."
        )
    is_named = (answers and has_header) or named.answer or options.answer_type == "list"
    choices += further_options(finder, choices, flags)
    verbatim = [*answers.values()]
    verbatim += [question] if question and flags.question else []
    verbatim += context if context and flags.context else []

    # Then detect the rest. The context comes last, as it may be any text that is left.
    optional = options.declared.input_defaults if options.declared else ()
    inputs = find_inputs(
        finder, input_fields or ("question",), question, context, declared=declared, optional=optional
    )
    question = inputs.get("question") or list(inputs.values())[-1]
    wrong: list[SampledColumn] = []
    if not choices and not declared and options.answer_type in (None, "choice"):
        choices = find_choices(finder, question)
        wrong = [] if choices else find_wrong_options(finder)
    if (no_answers or output_fields is None) and not wrong:
        answers |= set_aside_answers(finder, question)
    elif not answers:
        answers = find_answers(finder, question, choices, options, declared=declared)
    is_open = not (declared or no_answers or output_fields is None or len(answers) > 1)
    if is_open and not named.question:
        check_question(finder, question, *answers.values())
    if is_open and not is_named:
        check_answer(finder, question, *answers.values())
    shuffled = bool(wrong and answers)
    choices = [*answers.values(), *map(finder.take, wrong)] if shuffled else choices
    aliases = find_aliases(finder, answers)
    id = id or finder.usual(finder.top, names.ID, "id")

    columns = {name: [column] for name, column in inputs.items()}
    if not input_fields or len(inputs) < len(input_fields):
        if context is None:
            context = find_context(finder, question, [*answers.values()], needed=bool(input_fields))
        if context or has_history(question) or (input_fields and is_chat(question)):
            columns = {"context": context} | columns
        elif input_fields:
            raise finder.missing("context")
    elif not declared:
        warn_of_unused_context(finder, question, context, saved.unused if saved else ())
    verbatim += [column for column in context or () if plain(column.name) in names.ALWAYS_CONTEXT]
    verbatim += [*inputs.values(), *answers.values()] if declared else []
    unread = [] if answers or no_answers else [c for c in finder.free(leaves(finder.top)) if c.may_be_answer]
    graded = [] if no_answers else [*answers.values(), *aliases]
    shown = [*(column for each in columns.values() for column in each), *choices]
    roles = ColumnRoles(
        {name: paths_of(columns[name]) for name in input_fields or columns},
        {} if no_answers else {name: column.path for name, column in answers.items()},
        paths_of(aliases),
        paths_of(choices),
        shuffled,
        id.path if id else None,
        frozenset(paths_of(verbatim)).union(saved.verbatim if saved else ()),
        paths_of(unread),
        tuple(unused_paths(finder.top, paths_of([*shown, *graded]))),
    )
    check_substitutes(finder, named, columns, choices, [] if output_fields is None else graded)
    return roles


def _by_position(finder: ColumnFinder, given: Columns) -> Columns:
    """Assign the columns of a file with no header: the question, any options, and then the answer."""
    question, *rest = finder.top
    letters = set(string.ascii_uppercase[: len(rest) - 1])
    has_options = len(rest) > 2 and letters.issuperset(as_text(value).strip() for value in rest[-1].values)
    worded = sum(bool(re.search(r"[ ?？]", as_text(value))) for value in question.values)
    is_class = question.recurs and any(column.is_prose and not column.recurs for column in rest)
    if worded < 0.8 * len(question.values) or is_class or (len(rest) > 1 and not has_options):
        raise finder.missing("question")
    if rest:
        logger.warning(
            "%s has no header row, so each row is read as a question%s and its answer. If that is wrong, "
            f"give the columns' numbers with {option('question_column')} and {option('answer_column')}.",
            *(finder.rows.name, ", its options" if has_options else ""),
        )
    answer, choices = given.answer or paths_of(rest[-1:]), given.choices or paths_of(rest[:-1])
    return replace(given, question=question.path, answer=answer, choices=choices)
