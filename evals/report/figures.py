"""The figures of evaluations as JSON, and as tables of text that the terminal and the page both show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from manyways.core.intervals import Estimate, PairedGain
from manyways.core.text import counted
from manyways.evals.comparison import Comparison
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import class_scores, confusions, score_heading
from manyways.evals.report.wording import dollars, interval, p_value, percent, shorten, whole

MOST_CONFUSIONS, MOST_CLASSES_ON_A_PAGE = 10, 200
_MOST_CHARACTERS = 60


@dataclass(frozen=True, slots=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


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
        "abstained": result.abstained,
        "misses": dict(misses(result)),
        "replies": dict(result.replies),
        "fallbacks": result.usage.fallbacks,
        "calls_per_question": result.calls_per_question,
        "tokens_per_question": result.tokens_per_question,
        "cost_per_question": result.cost_per_question,
        **breakdown_json(result),
    }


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
        "confusions": [asdict(pair) for pair in confusions(*result.classes)[:MOST_CONFUSIONS]],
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
    """Count the misses by their cause, the commonest first."""
    return Counter[str](outcome.cause for outcome in result.outcomes if outcome.cause).most_common()


def score_cells(result: Evaluation) -> tuple[str, str]:
    """Format the score and its interval."""
    return (percent(result.score.value), interval(result.score)) if result.scored else ("-", "-")


def spending_cells(result: Evaluation) -> tuple[str, str, str]:
    """Format the calls, tokens and cost per question."""
    if not result.scored:
        return "-", "-", "-"
    return (
        f"{result.calls_per_question:.1f}",
        whole(result.tokens_per_question),
        dollars(result.cost_per_question),
    )


def gain_cells(paired: PairedGain | None) -> tuple[str, str]:
    """Format a gain in points, and its p-value."""
    return (f"{100 * paired.gain.value:+.1f}", p_value(paired.p_value)) if paired else ("-", "-")


def breakdown_tables(result: Evaluation, most_classes: int) -> list[TextTable]:
    """Tabulate the fields of a record, or the weakest classes and the commonest confusions."""
    if result.fields:
        heading = score_heading("accuracy" if result.metric == "grade" else result.metric)
        rows = [(name, percent(grade.value), interval(grade)) for name, grade in result.fields.items()]
        return [TextTable("By field", ("Field", heading, "95% interval"), rows)]
    if not (result.scored and result.has_classes):
        return []
    scores, pairs = class_scores(*result.classes), confusions(*result.classes)[:MOST_CONFUSIONS]
    title = f"By class: macro-F1 {percent(result.macro_f1.value)} ({interval(result.macro_f1)})"
    if len(scores) > most_classes:
        title += f"; the weakest {most_classes} of {len(scores):,}"
    classes = [
        (_label(each.label), whole(each.questions), *map(percent, (each.precision, each.recall, each.f1)))
        for each in scores[:most_classes]
    ]
    confused = [(f"{_label(each.expected)} -> {_label(each.given)}", whole(each.questions)) for each in pairs]
    tables = [
        TextTable(title, ("Class", "Questions", "Precision", "Recall", "F1"), classes),
        TextTable("Commonest confusions", ("Expected -> given", "Questions"), confused),
    ]
    return [table for table in tables if table.rows]


def auto_tables(comparison: Comparison) -> list[TextTable]:
    """Tabulate the paired gain of `auto` over each other entry, where it has more than one rival."""
    rows = [
        (_label(entry.label), *gain_cells(paired), _gain_interval(paired.gain))
        for entry in comparison.entries
        if (paired := comparison.gain_of_auto(entry))
    ]
    table = TextTable("auto against each entry", ("Against", "Gain of auto", "p", "95% interval"), rows)
    return [table] if len(rows) > 1 else []


def set_up_line(comparison: Comparison) -> str:
    """Say what the entries spent before their first question, or nothing if none did."""
    amounts = [
        f"{entry.label} {dollars(spent.cost) if spent.cost else counted(spent.tokens, 'token')}"
        for entry in comparison.entries
        if (spent := entry.set_up).calls
    ]
    return f"Set-up, paid once: {', '.join(amounts)}." if amounts else ""


def _gain_interval(gain: Estimate) -> str:
    return f"{100 * gain.low:+.1f} to {100 * gain.high:+.1f}"


def _label(text: str) -> str:
    return shorten(text, _MOST_CHARACTERS)
