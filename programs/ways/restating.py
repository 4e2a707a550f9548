"""Asking the model once to restate an answer that the reader could only guess at."""

import asyncio
import functools
import heapq
import json
import logging
import re
import time
import weakref
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import dspy

from manyways.core.cells import Cell
from manyways.core.errors import OUTAGE, CallFailed, CapReached, InputError, ManywaysError, ModelError
from manyways.core.schemas import NULL, object_of
from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.core.usage import Usage
from manyways.models.engine import Engine
from manyways.programs.adapter import ADAPTER
from manyways.programs.lm.predict import predict
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import options_of
from manyways.programs.task.reply_schema import answer_schema
from manyways.programs.ways.reading import Guess, failed, read_restated
from manyways.signatures.answer import answer_format
from manyways.signatures.restate import PLAIN_VALUES, RestateAnswer

logger = logging.getLogger(__name__)

_MOST_OF_QUESTION = 600
_MOST_OF_REPLY = 3_000
_MOST_LABELS = 200
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems")
_REST = 60.0
"""The seconds for which a replay does not try again to reach a model that it could not reach."""

_down_until: weakref.WeakKeyDictionary[Engine, dict[str, float]] = weakref.WeakKeyDictionary()


async def restated(
    guess: Guess, task: Task, question: Question, roles: Roles, *, model: str | None, lm: Any, stored: bool
) -> tuple[Cell, Usage]:
    """Return the cell of a guess once the model has restated it, and what that call cost.

    Args:
        model: The name of the model that gave the reply, if it is not the main one.
        lm: The LM of the predictor that gave the reply, if it has its own.
        stored: Whether the reply came from the store. If so, and no model can be asked, the guess stands.
    """
    asked = _with_likely_labels(task, guess.source)
    predictor = dspy.Predict(_signature(f"{answer_format(asked, as_json=True)} {PLAIN_VALUES}"))
    predictor.lm = lm
    config: dict[str, Any] = {"json_schema": _schema(asked, question), "temperature": 0.0}
    inputs, resolved = _inputs(task, question, guess.source), roles.model(named=model, lm=lm)
    down_until = _down_until.setdefault(roles.engine, {})
    if stored and time.monotonic() < down_until.get(resolved.name, 0):
        request = ADAPTER.request(resolved, config, predictor.signature, (), inputs)
        if not roles.engine.stored(resolved, request):
            return guess.cell, Usage()
    try:
        with dspy.context(trace=None):  # it is no step of the program, for an optimizer to learn from
            done = await predict(predictor, inputs, roles, model=model, **config)
    except (CallFailed, CapReached, InputError, ModelError) as error:
        if stored and _leaves_no_model(error):
            if not down_until:
                logger.warning("No model can be asked to restate unclear replies, so guesses stand.")
            down_until[resolved.name] = time.monotonic() + _REST
            return guess.cell, Usage()
        if isinstance(error, CallFailed):
            return failed(error), Usage()
        raise
    if roles.meter:
        roles.meter.add(f"{done.model.name} restates {inputs}", Usage(restated=1))
    text = "" if done.reply.truncated else done.reply.text
    cell = await asyncio.to_thread(read_restated, task, question, guess, text)
    return cell, replace(done.reply.usage, restated=1)


def _leaves_no_model(error: ManywaysError) -> bool:
    """Return whether the run is a replay: its budget is zero, or its model is out of reach.

    Any other budget stops the run as usual, so that its results do not depend on where the money ran out.
    """
    if isinstance(error, CapReached):
        return error.limit.endswith((" 0", "=0"))
    return not isinstance(error, CallFailed) or error.reason == OUTAGE


@functools.lru_cache(maxsize=64)
def _signature(form: str) -> Any:
    signature = RestateAnswer.with_instructions(" ".join(RestateAnswer.instructions.split()))
    return signature.with_updated_fields("restated", desc=form)


def _inputs(task: Task, question: Question, reply: str) -> dict[str, str]:
    """Return the reply, and only so much of the question as shows what was asked. Documents are left out."""
    asked, reply = question.text, without_thoughts(reply).strip()
    if len(asked) > _MOST_OF_QUESTION:
        asked = "" if task.labels or task.fields else "…" + asked[-_MOST_OF_QUESTION:]
    if len(reply) > _MOST_OF_REPLY and task.answer_type not in ("record", "list", "text"):
        reply = f"{reply[: _MOST_OF_REPLY // 3]}\n…\n{reply[-2 * _MOST_OF_REPLY // 3 :]}"
    options = zip(ascii_uppercase, options_of(task, question) or (), strict=False)
    listed = [f"({letter}) {text}" for letter, text in options]
    are_shown = all(line in asked for line in listed)
    return {"question": asked, "options": "" if are_shown else "\n".join(listed), "reply": reply}


def _with_likely_labels(task: Task, reply: str) -> Task:
    """Return the task with, of very many labels, only those whose words the reply has most of."""
    if len(task.labels) <= _MOST_LABELS:
        return task
    said = reply.casefold()

    def share(label: str) -> tuple[float, int]:
        words = re.findall(r"[^\W_]+", label.casefold()) or [label]
        return sum(word in said for word in words) / len(words), len(label)

    likely = heapq.nlargest(_MOST_LABELS // 4, task.labels, key=share)
    return replace(task, labels=tuple(sorted(likely)), label_descriptions=())


def _schema(task: Task, question: Question) -> dict[str, Any] | None:
    """Return the answer's schema with null allowed and no bounds, so that it never forces another answer."""
    if not (schema := answer_schema(task, question)):
        return None

    def unbounded(part: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in part.items() if key not in _BOUNDS or isinstance(value, dict)}
        return kept | {"type": "number"} if kept == {"type": "integer"} else kept  # or 12.5 would be rounded

    properties = json.loads(json.dumps(schema), object_hook=unbounded)["properties"]
    options = {name: part.get("anyOf", [part]) for name, part in properties.items()}
    return object_of(
        {name: {"anyOf": [*(each for each in own if each != NULL), NULL]} for name, own in options.items()}
    )
