"""The rows that an earlier `eval --out` wrote, as a baseline: paired by question, and graded again."""

import logging
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from manyways.answers import answer_type_for
from manyways.api.modules.evaluating import Grading
from manyways.core.errors import CallFailed, InputError
from manyways.core.spelling import option
from manyways.core.usage import Usage
from manyways.data.columns.finder import cell
from manyways.data.loading import Dataset
from manyways.data.options import Columns, DataOptions
from manyways.data.readers.files import open_file
from manyways.data.readers.objects import object_rows
from manyways.data.readers.rows import RowSource, SourceRow, listed
from manyways.data.readers.values import as_text, clean_text, excerpt
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.experiments.compare import Entry

logger = logging.getLogger(__name__)

_FEW = 5
"""So many corrected gold answers are never taken for those of another task."""
_TABLES = {".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"}
_ESCAPED = re.compile(r"\A'(?=\W*[-+=@－＋＝＠])")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_REWRITTEN = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}|\d\d?\W+[^\W\d]{3}|[^\W\d]{3}\W\d\d|\S+E\+\d+|#\w+[?!]")
"""What a spreadsheet makes of text: 3/5/2024, 2-Jan, Jan-24, 1.23E+15 or #NAME?."""


class _Earlier(Outcome):
    """An answer without the replies behind it, so a miss has no known cause."""

    cause = None


class _Missing(_Earlier):
    """A question that the rows have no result for. It is left out of their score, and of the gain."""

    lost = True


def holds_rows(given: Any) -> bool:
    """Tell a DataFrame or a file of rows from a program file, which holds one JSON object."""
    if not isinstance(given, str | Path):
        return hasattr(given, "iloc")
    if not (path := Path(given)).is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() in _TABLES or bool(re.match(rb"\W*\[\s*\{", file.read(100)))
    return False


def earlier_evaluation(entry: Entry, grading: Grading) -> Callable[[], Evaluation]:
    """Pair and grade the rows now, so that a mismatch costs no call, and return what gives their result."""
    experiment, name = grading.experiment, entry.label
    task, test = experiment.task, experiment.test
    if hasattr(entry.rows, "iloc"):
        rows, _ = object_rows(entry.rows)
    else:
        rows = open_file(Path(entry.rows), DataOptions(Columns(saved=test.roles.to_save())))
    ours = _our_columns(name, rows, test, {field.name.casefold() for field in task.fields})
    outcomes, changed, right, overturned = list[Outcome](), 0, 0, 0
    for place, (example, row) in enumerate(zip(test.examples, _partners(rows, test), strict=True)):
        texts = {key: _text(row.values.get(column)) for key, column in ours.items()} if row else {}
        # An outage has no grade, and in the first release no failed call had one.
        if not row or not texts["grade"]:
            outcomes.append(_Missing(example, None))
            continue
        where = rows.place(row.number)
        was, tokens, cost = (_number(texts.get(key), where) for key in ("grade", "tokens", "cost"))
        golds = tuple(test.roles.answers.values())
        is_same = _key(row.values, golds) == _key(example.columns, golds)
        answer = texts["answer"] if texts["status"] == "answered" else None
        if answer and was == 1 and example.answer and _is_rewritten(answer, example.answer):
            answer = example.answer
        grade = 0.0 if answer is None else _regraded(grading, place, answer, was if is_same else None, where)
        if grade < (was or 0) - 1e-6:
            _check_loss(grading, place, answer, where, is_same=is_same)
            overturned += not is_same
        right += bool(was)
        changed += abs(grade - (was or 0)) > 1e-6
        error = CallFailed(f"{where} had failed.", "rejected") if texts["status"] == "failed" else None
        usage = Usage(0, round(tokens or 0), 0, cost)
        outcomes.append(_Earlier.of_output(task, example, answer, grade, usage=usage, error=error))
    if overturned > max(right / 2, _FEW):
        raise InputError(
            f"{name} was graded by other gold answers: {overturned:,} of the {right:,} that it had right "
            "would now be wrong. Give the rows of this task."
        )
    result = Evaluation.of(task, outcomes, experiment.metric, labelled=False)
    _report_missing(name, result)
    if changed:
        logger.warning(
            "%s was graded again, and %d of its grades changed: the gold answers or the metric differ.",
            *(name, changed),
        )
    return lambda: result


def _our_columns(name: str, rows: RowSource, test: Dataset, fields: set[str]) -> dict[str, str]:
    """Find the columns that `eval` added. They come last, after any of the user's that have their names."""
    found = {}
    for key in ("answer", "status", "grade", "tokens", "cost"):
        pattern = rf"(predicted_)?{'manyways_' * (key in fields)}{key}(_\d+)?"
        if columns := [column for column in rows.header.names if re.fullmatch(pattern, column)]:
            found[key] = columns[-1]
    missing = [key for key in ("answer", "status", "grade") if key not in found]
    if not missing and found["answer"] in test.roles.answers.values():
        missing = ["predicted_answer"]
    if missing:
        raise InputError(
            f"{name} is not the rows that eval wrote for this task: it has no column {listed(missing)}. Give "
            f"a program, a method, or the whole file that {option('out')} wrote."
        )
    return found


def _partners(rows: RowSource, test: Dataset) -> Iterator[SourceRow | None]:
    """Yield each question's row. Among duplicates, those with the same id and gold answer pair in order."""
    asked = test.roles.shown
    whole = (*asked, *test.roles.answers.values(), *filter(None, [test.roles.id]))
    by_question, by_whole = {}, defaultdict[tuple[str, ...], deque[SourceRow]](deque)
    for row in rows.read():
        key = _key(row.values, whole)
        by_question[key[: len(asked)]] = row
        by_whole[key].append(row)
    for key in (_key(example.columns, whole) for example in test.examples):
        yield by_whole[key].popleft() if by_whole[key] else by_question.get(key[: len(asked)])


def _report_missing(name: str, result: Evaluation) -> None:
    """Give notice of the questions that have no earlier result, and refuse if they are most."""
    message = f"{name} has no result for {result.missing:,} of these {len(result.outcomes):,} questions"
    if 2 * result.missing > len(result.outcomes):
        raise InputError(
            f"{message}, so it is no baseline for them. Rows are paired by the names and the text of their "
            "input columns. Use the questions that it was written for, or an unchanged copy of it."
        )
    if result.missing:
        first = next(each.example for each in result.outcomes if each.lost)
        logger.warning(
            "%s, such as %s. They are new, reworded or lost to an outage. The gain is on the other %d.",
            *(message, excerpt(first.question.text or first.id), len(result.scored)),
        )


def _regraded(grading: Grading, place: int, answer: str, valid: float | None, where: str) -> float:
    """Grade a stored answer. If the user's metric needs more than that, its grade stands while `valid`."""
    try:
        return grading.regrade(place, answer)
    except (AttributeError, KeyError, TypeError) as error:
        cause = f"The metric needs more than the answers that the earlier rows hold ({error})"
        if valid is None:
            raise InputError(f"{cause}, and the gold answer of {where} has changed. Drop that row.") from None
        logger.warning("%s, so their stored grades are used. These must be of the same metric.", cause)
        return valid


def _check_loss(grading: Grading, place: int, answer: str | None, where: str, *, is_same: bool) -> None:
    """Refuse a lower grade that neither a new gold answer nor another metric explains: a gate would pass."""
    task, example = grading.experiment.task, grading.experiment.test.examples[place]
    is_damaged = not answer or (
        _REWRITTEN.fullmatch(answer) and not _REWRITTEN.fullmatch(example.answer or "")
    )
    is_foreign = answer_type_for(task, example.question).key(answer) is None
    if is_damaged or is_foreign or (is_same and not grading.regrades_exactly):
        raise InputError(
            f"{where}: the answer {excerpt(answer or '')} no longer earns its grade. A spreadsheet may have "
            "rewritten it, its class was renamed, or it is of another task, metric or seed. Correct it, or "
            "use the file as eval wrote it, with the same options."
        )


def _is_rewritten(answer: str, gold: str) -> bool:
    """Tell whether an answer is the gold one as a spreadsheet shows it: 7 for 007, or a local date."""
    if _REWRITTEN.fullmatch(answer) and re.fullmatch(r"\d{4}-\d\d-\d\d", gold):
        given, right = (sorted(int(n) % 100 for n in re.findall(r"\d+", text)) for text in (answer, gold))
        return given == right
    return _plain(answer) == _plain(gold)


def _key(values: Mapping[str, Any], paths: Sequence[str]) -> tuple[str, ...]:
    return tuple(_plain(_text(cell(values, path))) for path in paths)


def _text(value: Any) -> str:
    """Return a cell's text without the apostrophe that kept it from being a formula."""
    return _ESCAPED.sub("", clean_text(value)).strip()


def _plain(text: str) -> str:
    """Return what a spreadsheet keeps of a text: not its spacing, a number's zeros or the case of TRUE."""
    if _NUMBER.fullmatch(text):
        return str(Decimal(text.replace(",", ".")).normalize())
    return text.lower() if text.lower() in ("true", "false") else " ".join(text.split())


def _number(text: str | None, where: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise InputError(f"{where}: {excerpt(as_text(text))} is not a number, as eval wrote it.") from None
