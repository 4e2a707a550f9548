"""Read a file by the columns that a program was compiled on, and refuse to guess if it lacks them."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from manyways.core.errors import InputError
from manyways.core.spelling import option
from manyways.core.task import TaskColumns
from manyways.data import names
from manyways.data.columns.finder import ColumnFinder, SampledColumn, has_known_shape, leaves
from manyways.data.options import Columns
from manyways.data.readers.rows import FileHeader, RowSource, listed

logger = logging.getLogger(__name__)

_NUMBERED = re.compile(r"column \d+")


def question_field(fields: Sequence[str], optional: Collection[str] = ()) -> str | None:
    """Return the input that `--question-column` fills, or None if it could be any of several."""
    others = [name for name in fields if name != "context" and name not in optional] or list(fields)
    return "question" if "question" in fields else others[0] if len(others) == 1 else None


def unused_paths(columns: Sequence[SampledColumn], used: Sequence[str]) -> Iterator[str]:
    """Yield each column that is not in use, or its unused keys if another of its keys is."""
    for column in columns:
        if column.path in used:
            continue
        if any(leaf.is_among(used) for leaf in leaves(column.children)):
            yield from unused_paths(column.children, used)
        elif not any(re.match(rf'"?{re.escape(column.path)}"?[.\[]', path) for path in used):
            yield column.path


def name_saved_columns(rows: RowSource, given: Columns) -> Columns:
    """Fill in each role that the user left unspecified with the program's column, if the source has it."""
    if (saved := given.saved) is None:
        return given
    finder = ColumnFinder(rows)  # not the caller's, since looking a column up takes it
    flagged = {column.path for name in _names(given) if (column := finder.named(name))}
    known = {
        *saved.answers,
        *saved.choices,
        *saved.unused,
        *(p for paths in saved.inputs.values() for p in paths),
    }

    def present(paths: Sequence[str], *, whole: bool = False) -> list[SampledColumn]:
        # A column's number means the same only in a file with the same columns.
        usable = [path for path in paths if not _NUMBERED.fullmatch(path) or known == set(rows.header.names)]
        return [
            column
            for path in usable
            if (column := finder.named(path)) and column.path not in flagged
            if whole or path in saved.verbatim or not column.children or has_known_shape(column)
            if column.path == path or not column.is_among(saved.unused)
        ]

    question = present(saved.inputs.get(_question_field(saved), ()))
    own_context = saved.inputs.get("context") if len(saved.inputs) > 1 else None
    context = [column.path for column in present(own_context or (), whole=True)]
    if own_context and 0 < len(context) < len(own_context) and not given.context:
        raise _missing_column(finder, "context", own_context, f"has only {listed(context)}")
    if own_context == () and question:  # a chat, whose earlier turns are all the context
        context = ["none"]
    choices = [column.path for column in present(saved.choices, whole=True)]
    answers = present(saved.answers)
    has_answers = len(answers) == len(saved.answers) and any(column.values for column in answers)
    return replace(
        given,
        question=given.question or next((column.path for column in question), None),
        context=given.context or context,
        choices=given.choices or (choices if len(choices) == len(saved.choices) else ()),
        answer=given.answer or [column.path for column in answers if has_answers],
    )


def check_substitutes(
    finder: ColumnFinder,
    named: Columns,
    inputs: Mapping[str, Sequence[SampledColumn]],
    choices: Sequence[SampledColumn],
    answers: Sequence[SampledColumn],
) -> None:
    """Refuse a column detected in place of a missing one, if the compile left it out or it is ambiguous."""
    if (saved := named.saved) is None:
        return
    main = _question_field(saved)
    if saved.answers and not named.answer:
        _check_not_unused(finder, saved, "answer", saved.answers, answers)
    if not named.choices:
        _check_not_unused(finder, saved, "choices", saved.choices, choices)
    if main and not named.question:
        _check_input(finder, saved, "question", saved.inputs[main], inputs.get(main, ()))
    if main != "context" and "context" in saved.inputs and not named.context:
        _check_input(finder, saved, "context", saved.inputs["context"], inputs.get("context", ()))


def check_same_columns(
    name: str, header: FileHeader, inputs: Mapping[str, Sequence[str]], given: Columns, other: TaskColumns
) -> None:
    """Refuse to compare programs that were compiled on different columns, unless the user chose one."""
    for field, paths in inputs.items():
        role = "question" if field == _question_field(other) else "context"
        own = other.inputs.get(field, ())
        if getattr(given, role) or list(map(names.plain, own)) == list(map(names.plain, paths)):
            continue
        if set(own) <= set(header.names) or not set(paths).isdisjoint(other.unused):
            raise InputError(
                f"The programs were compiled on different columns of {name}: {listed(paths) or 'none'}, and "
                f"{listed(own) or 'none'}. Name one for all with {option(f'{role}_column')}, "
                "or evaluate them apart."
            )


def _check_input(
    finder: ColumnFinder, saved: TaskColumns, role: str, own: Sequence[str], found: Sequence[SampledColumn]
) -> None:
    _check_not_unused(finder, saved, role, own, found)
    paths = [column.path for column in found]
    others = [column.path for column in finder.free(leaves(finder.top)) if _may_be_asked(column)]
    if paths and (others or len(paths) > max(len(own), 1)):
        raise _missing_column(finder, role, own, f"any of {listed([*paths, *others])} could be meant")
    if own and paths not in ([], list(own), [role]):
        logger.warning(
            "%s has no column %s, which the program was compiled on, so %s is read as the %s.",
            *(finder.rows.name, listed(own), listed(paths), role),
        )


def _check_not_unused(
    finder: ColumnFinder, saved: TaskColumns, role: str, own: Sequence[str], found: Sequence[SampledColumn]
) -> None:
    if unused := [column.path for column in found if column.is_among(saved.unused)]:
        raise _missing_column(finder, role, own, f"it was compiled without {listed(unused)}")


def _missing_column(finder: ColumnFinder, role: str, own: Sequence[str], cause: str) -> InputError:
    lacks = f"the program's {role} column{f' {listed(own)}' * bool(own)}"
    return InputError(
        f"{finder.rows.name} lacks {lacks}, and {cause}. "
        f"Name the column to use with {option(f'{role}_column')}."
    )


def _may_be_asked(column: SampledColumn) -> bool:
    if column.is_prose:
        return names.may_be_input(column.path) or names.rank(column.name, names.QUESTION) is not None
    return bool(column.values) and names.rank(column.name, names.QUESTION[:4]) is not None


def _question_field(saved: TaskColumns) -> str:
    return question_field(list(saved.inputs)) or ""


def _names(given: Columns) -> list[str]:
    every = (given.question, *given.context, *given.choices, *given.answer)
    return [name for name in every if name and name != "none"]
