"""Evaluations and paired gains as JSON, with the keys that every command's `--json` shares."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from manyways.core.intervals import Estimate, PairedGain
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import class_scores, confusions


def evaluation_json(result: Evaluation) -> dict[str, Any]:
    """Return every figure. Under a metric that gives partial credit, `accuracy` is the mean grade."""
    means = {
        "score": result.score.value,
        **_estimate_json(result.accuracy),
        "oracle": result.oracle.value,
        "coverage": result.coverage,
        "precision": result.precision.value if result.precision.n else None,
    }
    return {
        "metric": result.metric,
        **(means if result.scored else dict.fromkeys(means)),
        "questions": len(result.outcomes),
        "failed": result.failed,
        "lost": result.failures.lost,
        **({"missing": result.missing} if result.missing else {}),
        "abstained": result.abstained,
        "no_call": no_call_json(result),
        "misses": dict(misses(result)),
        "replies": dict(result.replies),
        "fallbacks": result.usage.fallbacks,
        "restated": result.usage.restated,
        "calls_per_question": result.calls_per_question or (None if result.usage.tokens else 0.0),
        "tokens_per_question": result.tokens_per_question,
        "cost_per_question": result.cost_per_question,
        **breakdown_json(result),
    }


def no_call_json(result: Evaluation) -> dict[str, Any] | None:
    """Return how many questions were settled with no call and how accurately, or None if none was."""
    if not (free := result.no_call).n:
        return None
    return {"questions": free.n, "share": free.n / len(result.scored), **_estimate_json(free)}


def breakdown_json(result: Evaluation) -> dict[str, Any]:
    """Return the figures by class or by field, where they apply."""
    if result.fields:
        return {"fields": {name: _estimate_json(grade) for name, grade in result.fields.items()}}
    if not (result.scored and result.has_classes):
        return {}
    return {
        "macro_f1": result.macro_f1.value,
        "macro_f1_interval": [result.macro_f1.low, result.macro_f1.high],
        "classes": [asdict(score) for score in class_scores(*result.classes)],
        "confusions": [
            {"expected": expected, "given": given, "questions": count}
            for expected, given, count in confusions(*result.classes)
        ],
    }


def gain_json(paired: PairedGain | None, against: str | None) -> dict[str, Any] | None:
    if paired is None:
        return None
    return {
        "against": against,
        "value": paired.gain.value,
        "interval": [paired.gain.low, paired.gain.high],
        "wins": paired.wins,
        "losses": paired.losses,
        "p_value": paired.p_value,
    }


def _estimate_json(estimate: Estimate) -> dict[str, Any]:
    return {"accuracy": estimate.value, "interval": [estimate.low, estimate.high]}


def misses(result: Evaluation) -> list[tuple[str, int]]:
    """Count the misses by their cause, the most common first."""
    return Counter[str](outcome.cause for outcome in result.outcomes if outcome.cause).most_common()
