"""The tables and sentences that both the terminal and the page show. This module imports no DSPy."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from manyways.core.display import interval, mean_calls, money, percent, shorten
from manyways.core.intervals import PairedGain
from manyways.core.text import counted
from manyways.core.text_table import Share, TextTable, Value, score_columns, spending_columns
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import class_scores, confusions, score_heading
from manyways.optimizers.fitting.results import GridPoint, SizeDepthGrid
from manyways.programs.evidence import (
    BEST_MODEL,
    CLASSIFIER,
    COT,
    PROGRAM,
    SELF_CONSISTENCY,
    Evidence,
    Measured,
)
from manyways.programs.policies.base import Policy
from manyways.programs.policies.point import Point

if TYPE_CHECKING:
    from manyways.evals.comparison import Comparison
    from manyways.programs.file import ProgramSpec

NAMES = {
    PROGRAM: "Program",
    COT: "Chain of thought",
    SELF_CONSISTENCY: "Self-Consistency",
    BEST_MODEL: "Best single model",
    CLASSIFIER: "Classifier alone",
}
"""What the page calls the methods of a compile's test."""
_LONGEST_NAME = 60
_PICKS = {
    "sequential": "Each vote has a fitted weight. It stops sooner if more calls are unlikely to be worth it.",
    "top-score": "The answer with the judge's best score wins.",
    "weighted-vote": "Each vote counts by the judge's score.",
    "eq5-question": "The most frequent answer wins, among the replies that Equation 5 keeps by their scores.",
}


def metric_of(spec: "ProgramSpec") -> str:
    """Return the metric that the program's figures are in."""
    return spec.evidence.metric if spec.evidence else "grade" if spec.task.fields else spec.metric


def asks(policy: Policy) -> str:
    """Say which ways a policy asks, in words that follow "The program asks"."""
    first, others = f'"{shorten(policy.ways[0], 32)}"', counted(len(policy.ways) - 1, "other way")
    if len(policy.ways) == 1:
        return f"{first} alone"
    if (threshold := getattr(policy, "threshold", None)) is not None:
        return f"{first}, then up to {others} until {100 * threshold:g}% sure"
    how = "with a judge if they disagree" if policy.uses_judge else "in one vote"
    return f"{first} and {others}, {how}"


def policy_sentence(policy: Policy, calls: float | None = None) -> str:
    """Describe a policy and, if they were measured, its mean calls per question."""
    spent = "" if calls is None else f": {mean_calls(calls)} calls on average" if calls else ", with no call"
    return f"The program asks {asks(policy)}{spent}."


def policy_rules(spec: "ProgramSpec") -> list[str]:
    """Say how a program picks its answer, and when it abstains."""
    policy, least = spec.policy, spec.min_confidence
    rules = [_PICKS.get(getattr(policy, "rule", policy.kind), "The most frequent answer wins.")]
    if policy.kind == "sequential" and policy.uses_judge:
        rules.append("A judge scores the answers that stay close.")
    rules += ["Each field is voted on by itself."] * bool(spec.task.fields)
    below = f"when its confidence is below {least:.3f}" if least else "only when it gets no answer"
    return [*rules * (len(policy.ways) > 1), f"It abstains {below}."]


def price_of(means: Point | GridPoint | Measured) -> str:
    """Write what one question takes: its cost if that is known, else its tokens, else its calls."""
    if means.cost:
        return money(means.cost)
    if means.tokens:
        return f"{max(means.tokens, 1):,.0f} tokens"
    return f"{mean_calls(means.calls)} calls" if means.calls else "no call"


def front_table(front: Sequence[Point], chosen: Policy, metric: str, *, abstains: bool = False) -> TextTable:
    """Tabulate the Pareto front. With `abstains`, add the threshold that keeps the target precision."""

    def row(number: int, point: Point) -> dict[str, Value]:
        threshold = "no promise" if point.min_confidence is None else f"{point.min_confidence:.3f}"
        name = f"{number} (chosen)" if point.policy == chosen else str(number)
        return {
            "Point, and what it asks": f"{name}: {asks(point.policy)}",
            score_heading(metric): Share(point.accuracy),
            **spending_columns(point.calls, point.tokens, point.cost),
            "Formats": point.params.get("format_set_size"),
            "Depth": point.params.get("refine_depth"),
            "Selector": point.params.get("selector"),
            "Abstains below": threshold if abstains else None,
        }

    title = "Pareto front on the dev questions (cross-validated means per question)"
    return TextTable.of(title, [row(number, point) for number, point in enumerate(front)])


def grid_table(grid: SizeDepthGrid, metric: str) -> TextTable:
    """Tabulate the score, its interval and the price of each format-set size at each refine depth."""

    def entry(point: GridPoint) -> str:
        score = point.accuracy
        price = f"{point.tokens:,.0f} tok" if point.tokens else f"{mean_calls(point.calls)} calls"
        bounds = f"{100 * score.low:.0f}-{100 * score.high:.0f}"
        # The cost of one question has too many zeros to fit six columns.
        return f"{score.value:.0%} {bounds}\n{money(1000 * point.cost) if point.cost else price}"

    columns = ("Formats", *("No plan" if depth is None else f"Depth {depth}" for depth in grid.depths))
    rows = tuple((str(size), *(entry(grid.at(size, depth)) for depth in grid.depths)) for size in grid.sizes)
    price = "price of 1,000 questions" if any(point.cost for point in grid.points) else "price"
    title = f"{score_heading(metric)} (95% interval) and {price} by size and depth"
    return TextTable(title, columns, rows, grid.note)


def evidence_table(evidence: Evidence) -> TextTable:
    """Tabulate a program and its baselines on the test set, with the program's gain over each."""
    abstains = evidence.equal_precision is not None
    rows = [
        _row(each, evidence.metric, abstains=abstains)
        | gain_columns(evidence.gains.get(each.name), "Program's gain")
        | {"Failed": each.failed}
        for each in evidence.methods
    ]
    title = f"On {counted(evidence.questions, 'test question')}{', at equal precision' * abstains}"
    return TextTable.of(title, rows)


def evaluations_table(title: str, results: Mapping[str, Evaluation]) -> TextTable:
    """Tabulate the score and the mean spending of each evaluation, by its label."""
    rows = [
        _row(each.measured(name), each.metric) | {"Failed": each.failed} for name, each in results.items()
    ]
    return TextTable.of(title, rows)


def comparison_table(comparison: "Comparison") -> TextTable:
    """Tabulate the entries of a comparison, each with its gain over its baseline."""
    entries = comparison.entries
    rows = [
        _row(entry.evaluation.measured(entry.label), entry.evaluation.metric)
        | {"Oracle": Share(entry.evaluation.oracle.value) if entry.evaluation.scored else None}
        | gain_columns(entry.gain)
        | {"Failed": entry.evaluation.failed}
        for entry in entries
    ]
    notes = []
    for baseline in dict.fromkeys(entry.against for entry in entries if entry.against):
        labels = [entry.label for entry in entries if entry.against == baseline]
        whose = "Gains are" if len(labels) == len(entries) - 1 else f"For {', '.join(labels)}, gains are"
        notes.append(f"{whose} in points against {baseline}, with p from a paired test.")
    asked = counted(len(entries[0].evaluation.outcomes), "question")
    return TextTable.of(f"{comparison.data}: {asked} (means per question)", rows, " ".join(notes))


def _row(method: Measured, metric: str, *, abstains: bool = False) -> dict[str, Value]:
    spent = spending_columns(method.calls, method.tokens, method.cost)
    return {
        "Method": shorten(method.name, _LONGEST_NAME),
        **score_columns(score_heading(metric), method.accuracy),
        "Answered": Share(method.coverage) if abstains else None,
        "Precision": Share(method.precision.value) if abstains and method.precision else None,
        **(spent if method.accuracy.n else dict.fromkeys(spent)),
    }


def gain_columns(paired: PairedGain | None, heading: str = "Gain") -> dict[str, Value]:
    """Return the columns of a gain in points and of its p-value."""
    if not (paired and paired.gain.n):
        return {heading: None, "p": None}
    p_value = "<0.001" if paired.p_value < 0.001 else f"{paired.p_value:.3f}"
    return {heading: f"{100 * paired.gain.value:+.1f}", "p": p_value}


def auto_tables(comparison: "Comparison") -> list[TextTable]:
    """Tabulate the paired gain of `auto` over each other entry, if there are several."""
    rows: list[dict[str, Value]] = [
        {
            "Against": shorten(entry.label, _LONGEST_NAME),
            **gain_columns(paired, "Gain of auto"),
            "95% interval": f"{100 * paired.gain.low:+.1f} to {100 * paired.gain.high:+.1f}",
        }
        for entry in comparison.entries
        if (paired := comparison.gain_of_auto(entry))
    ]
    return [TextTable.of("auto against each entry", rows)] if len(rows) > 1 else []


def set_up_line(comparison: "Comparison") -> str:
    """Say what the entries spent before their first question, or nothing if none did."""
    amounts = [
        f"{entry.label} {counted(spent.tokens, 'token')} in {counted(spent.calls, 'call')}"
        + (f" ({money(spent.cost)})" if spent.cost else "")
        for entry in comparison.entries
        if (spent := entry.set_up).calls
    ]
    return f"Set-up, paid once: {', '.join(amounts)}." if amounts else ""


def breakdown_tables(result: Evaluation, most_classes: int) -> list[TextTable]:
    """Tabulate the fields of a record, or the weakest classes and the commonest confusions."""
    if result.fields:
        heading = score_heading("accuracy" if result.metric == "grade" else result.metric)
        rows = [{"Field": name, **score_columns(heading, grade)} for name, grade in result.fields.items()]
        return [TextTable.of("By field", rows)]
    if not (result.scored and result.has_classes):
        return []
    scores, pairs = class_scores(*result.classes), confusions(*result.classes)
    title = f"By class: macro-F1 {percent(result.macro_f1.value)} ({interval(result.macro_f1)})"
    if len(scores) > most_classes:
        title += f"; the weakest {most_classes} of {len(scores):,}"
    classes = tuple(
        (
            shorten(each.label, _LONGEST_NAME),
            f"{each.questions:,}",
            *map(percent, (each.precision, each.recall, each.f1)),
        )
        for each in scores[:most_classes]
    )
    confused = tuple((f"{shorten(a, _LONGEST_NAME)} -> {shorten(b, _LONGEST_NAME)}", n) for a, b, n in pairs)
    tables = [
        TextTable(title, ("Class", "Questions", "Precision", "Recall", "F1"), classes),
        TextTable("Commonest confusions", ("Expected -> given", "Questions"), confused),
    ]
    return [table for table in tables if table.rows]
