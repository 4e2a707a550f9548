"""What a caller gets back: answers in the task's own types, and a decision as a prediction."""

import logging
from dataclasses import replace
from typing import Any

import dspy

from manyways.core.errors import CallFailed
from manyways.core.task import Task
from manyways.programs.policies.base import Decision, Pick
from manyways.programs.task.values import plain_outputs, rejections, typed_outputs

logger = logging.getLogger(__name__)

TRUNCATION_ADVICE = "were cut off and did not vote. Raise max_tokens in the config or in the settings."


def well_typed(task: Task, decision: Decision) -> Decision:
    """Fall back on the closest reply if the answer that was assembled from several breaks its type.

    One way's `start` may lie after another's `end`. A field that lost the vote has at most the chance that
    the winner is wrong.
    """
    way, guess = decision.pick.way, decision.guess
    if not (task.schema and way and guess and guess.answer and rejections(task, guess.answer)):
        return decision
    own, chances = decision.responses.cells[way].fields, dict(decision.field_confidence)
    for name, voted in guess.fields.items():
        if name not in own or own[name].key is None:
            chances[name] = 0.0
        elif own[name].key != voted.key:
            chances[name] = min(chances[name], 1 - chances[name])
    pick = Pick(way, min(chances.values()))
    return replace(decision, pick=pick, field_confidence=chances, guess=None, choices=())


def prediction(task: Task, decision: Decision, *, labelled: bool = True) -> dspy.Prediction:
    """Return each of the task's outputs under its own name, beside the fields of `report`.

    Where an output has the name of one of those fields, the field takes the prefix `manyways_`.
    """
    ours = report(task, decision, labelled=labelled)
    outputs = typed_outputs(task, decision.cell.answer if decision.cell else None)
    clashes = outputs.keys() if task.fields else outputs.keys() - {"answer"}
    return dspy.Prediction({f"manyways_{k}" if k in clashes else k: ours[k] for k in ours} | outputs)


async def stream_whole(source: dspy.Module, outputs: dspy.Prediction) -> dspy.Prediction:
    """Give each `StreamListener` of `source` its field in one chunk: a vote has no partial answer."""
    for each in dspy.settings.stream_listeners if dspy.settings.send_stream else ():
        if each.predict is source and (value := outputs.get(each.signature_field_name)) is not None:
            chunk = dspy.streaming.StreamResponse(
                each.predict_name, each.signature_field_name, str(value), True
            )
            await dspy.settings.send_stream.send(chunk)
    return outputs


def report(task: Task, decision: Decision, *, labelled: bool = True) -> dict[str, Any]:
    """Return the fields of `describe` with typed answers, or raise `CallFailed` if the calls failed."""
    cells = decision.responses.cells.values()
    if decision.failed:
        failure = next(cell for cell in cells if cell.status == "failed")
        raise CallFailed(failure.text, failure.reason)
    if any(cell.status == "truncated" for cell in cells):
        logger.warning("Some replies %s", TRUNCATION_ADVICE)
    fields = describe(decision, labelled=labelled)
    return fields | {name: typed(task, fields[name]) for name in ("answer", "best_guess")}


def describe(decision: Decision, *, labelled: bool = True) -> dict[str, Any]:
    """Return a decision in plain JSON values. A program built without labels claims no confidence."""
    chosen, guess, cells, usage = (
        decision.cell,
        decision.best_guess,
        decision.responses.cells,
        decision.responses.usage,
    )
    agreeing = sum(cell.key == chosen.key for cell in cells.values()) if chosen else 0
    by_field = {name: chance if labelled else None for name, chance in decision.field_confidence.items()}
    return {
        "answer": chosen.answer if chosen else None,
        "best_guess": guess.answer if guess else None,
        "reasoning": chosen.text if chosen else "",
        "confidence": decision.pick.confidence if labelled else None,
        **({"field_confidence": by_field} if by_field else {}),
        "agreement": agreeing / max(len(cells), 1),
        "votes": {way: cell.answer for way, cell in cells.items()},
        "usage": {
            "calls": usage.calls,
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "tokens": usage.tokens,
            "cost": usage.cost,
            "fallbacks": usage.fallbacks,
            "restated": usage.restated,
        },
    }


def typed(task: Task, answer: str | None) -> Any:
    """Return the answer in the task's output type, a record as a dict. None if it has none of that type."""
    if answer is None:
        return None
    outputs = plain_outputs(task, answer)
    return outputs if task.fields else outputs[task.output_field]


def output_names(task: Task) -> list[str]:
    """Return the names of the task's outputs. The fields of a nested model share that model's name."""
    return list(plain_outputs(task, None))
