"""Reading a reply into a cell: its answer, the key that it votes by, and its signals."""

import asyncio
import dataclasses
import functools
import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from manyways.answers import BaseAnswerType, RecordType, answer_type_for, stated_confidence
from manyways.answers.types.items import ItemsType
from manyways.answers.types.record import NULL, FieldType
from manyways.core.cells import Cell
from manyways.core.chat import Reply
from manyways.core.errors import CallFailed
from manyways.core.task import Question, Task
from manyways.core.text import clip
from manyways.core.usage import Usage
from manyways.programs.task.values import accepted
from manyways.programs.ways.certainty import reading_of, reading_of_value, restated_answer
from manyways.programs.ways.items import item_cells
from manyways.sandbox import runner
from manyways.signatures.answer import CodeLanguage

logger = logging.getLogger(__name__)

_MOST_QUOTED = 1000  # characters of a program's output: the judge reads them, and a loop can print forever
_MOST_READ_AT_ONCE = 300  # characters: so short a reply is read in the time that handing it over would take


@dataclasses.dataclass(frozen=True, slots=True)
class Guess:
    """A reading that could be wrong, so that the model should restate the text that it was read from."""

    cell: Cell
    source: str
    only_rejected: bool = False
    """Whether it was read for certain, and its type rejected a value. What is left of it may vote anyway."""
    disallowed: Mapping[str, int] = dataclasses.field(default_factory=dict)
    """The fields that had a value which their type does not allow, each with its number of `_blanks`."""


def failed(error: CallFailed) -> Cell:
    """Return the cell of a call that got no usable reply."""
    logger.warning("A call failed, and casts no vote: %s", error)
    return Cell("failed", None, None, Usage(), str(error), reason=error.reason)


async def read(
    task: Task, question: Question, reply: Reply, language: CodeLanguage | None = None, *, prelude: str = ""
) -> Cell | Guess:
    """Read a reply's answer. Slow reading goes to a thread, so that other calls do not wait for it.

    `prelude` is our own code, run ahead of the reply's.
    """
    if reply.truncated:
        return Cell("truncated", None, None, reply.usage, reply.text)
    reading = functools.partial(_read, task, question, reply, language, prelude)
    if language or task.answer_type == "math":
        return await asyncio.to_thread(reading)
    if len(reply.text) > _MOST_READ_AT_ONCE:
        return await asyncio.get_running_loop().run_in_executor(_prose_readers(os.getpid()), reading)
    return reading()


@functools.cache
def _prose_readers(process: int) -> ThreadPoolExecutor:
    """Return threads on which prose never waits behind code or mathematics. A fork needs its own."""
    return ThreadPoolExecutor(2, "reader")


def _read(
    task: Task, question: Question, reply: Reply, language: CodeLanguage | None, prelude: str
) -> Cell | Guess:
    text, printed = reply.text, None
    if language and (code := runner.find_code(text, language)):
        outcome = runner.run(prelude + code, language, grid=question.grid)
        printed = outcome.value or ""
        text += f"\n\nResult of running the code: {clip(str(outcome.value or outcome.error), _MOST_QUOTED)}"
    source = text if printed is None else printed
    answer_type = answer_type_for(task, question)
    if printed is None:
        reading, tokens = reading_of(task, question, text), reply.token_logprobs
    else:
        reading, tokens = reading_of_value(task, question, printed), None  # no token spells what was printed
    cell = cell_of(answer_type, reading.answer, text, stated_confidence(reply.text), tokens)
    valid = accepted(task, cell)
    charged = dataclasses.replace(valid, usage=reply.usage)
    if valid is cell and not reading.guessed:
        return charged
    kinds = answer_type.fields if isinstance(answer_type, RecordType) else {}
    disallowed = {
        name: _blanks(kinds[name], field)
        for name, field in cell.fields.items()
        if name in kinds and (valid.fields.get(name) is not field or _is_unlisted(kinds[name], field))
    }
    return Guess(charged, source, not reading.guessed, disallowed)


def _leaves(kind: FieldType, field: Cell) -> list[tuple[FieldType, Cell]]:
    """Return a record's field, or the fields of each of its items."""
    if not isinstance(kind.values, ItemsType):
        return [(kind, field)]
    kinds = kind.values.item.fields
    return [
        (kinds[name], each) for item in (field.items or {}).values() for name, each in item.fields.items()
    ]


def _is_unlisted(kind: FieldType, field: Cell) -> bool:
    return any(each.field.labels and cell.key is None for each, cell in _leaves(kind, field))


def _blanks(kind: FieldType, field: Cell) -> int:
    """Count the values that are null or the default, which is what a restatement's null becomes."""
    leaves = _leaves(kind, field)
    return sum(
        cell.key is not None and cell.key in (NULL, each.key(each.field.default)) for each, cell in leaves
    )


def read_restated(task: Task, question: Question, guess: Guess, text: str) -> Cell:
    """Return the cell of a guess, with the answer that its restatement gives for certain, or with none."""
    answer = restated_answer(task, question, text, guess.cell.answer)
    kind = answer_type_for(task, question)
    if isinstance(kind, RecordType) and answer and guess.disallowed:
        # The model gives null for a value that the form does not allow, and that is no vote for null.
        fields = dict(cell_of(kind, answer, "").fields)
        for name, blanks in guess.disallowed.items():
            if _blanks(kind.fields[name], fields[name]) > blanks:
                fields[name] = guess.cell.fields.get(name, guess.cell)
        answer = kind.join({name: each.answer for name, each in fields.items()})
    cell = accepted(task, cell_of(kind, answer, guess.cell.text, guess.cell.confidence))
    if cell.key is None and guess.only_rejected:
        return guess.cell
    is_confirmed = (cell.key, cell.answer) == (guess.cell.key, guess.cell.answer)
    return guess.cell if is_confirmed else cell  # the guess has the log-probability of its tokens


def cell_of(
    answer_type: BaseAnswerType,
    answer: str | None,
    text: str,
    confidence: float | None = None,
    tokens: Sequence[tuple[str, float]] | None = None,
) -> Cell:
    """Return the cell of an answer found in `text`, with one for each field of a record. It costs nothing."""

    def part(kind: BaseAnswerType, value: str | None) -> Cell:
        if value is None or (key := kind.key(value)) is None:
            return Cell("abstained", None, None, Usage())
        span = kind.span(text, value) if tokens else None
        logprob = logprob_of(span, text, tokens) if tokens and span else None
        items = item_cells(kind, value, confidence)
        return Cell("answered", value, key, Usage(), items=items, logprob=logprob, confidence=confidence)

    cell, fields = part(answer_type, answer), {}
    if isinstance(answer_type, RecordType) and cell.answer is not None:
        values = answer_type.stated(cell.answer)
        fields = {name: part(each, values[name]) for name, each in answer_type.fields.items()}
    elif cell.items is not None:
        fields = {"answer": cell}
    return dataclasses.replace(cell, text=text, fields=fields)


def logprob_of(span: tuple[int, int], text: str, tokens: Sequence[tuple[str, float]]) -> float | None:
    """Sum the log-probabilities of the tokens that overlap a span. None if they do not spell the text."""
    if "".join(token for token, _ in tokens) != text:
        return None
    total, start = 0.0, 0
    for token, logprob in tokens:
        if start < span[1] and start + len(token) > span[0]:
            total += logprob
        start += len(token)
    return total
