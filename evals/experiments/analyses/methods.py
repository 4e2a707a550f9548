"""The analyses of whole methods: what they cost, and how much their results vary."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from manyways.core.intervals import Estimate
from manyways.core.text_table import Share, TextTable, Value
from manyways.evals.comparison import MethodResult
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.tables import known, mean


def tokens(runs: Sequence[MethodResult]) -> TextTable:
    """Tabulate prompt, output and set-up tokens (Table 6 of Format-Adapter)."""
    rows = []
    for run in runs:
        usages = [outcome.usage for outcome in run.evaluation.scored]
        prompt, output = mean(u.prompt_tokens for u in usages), mean(u.completion_tokens for u in usages)
        rows.append((run.label, prompt, output, run.set_up.tokens))
    columns = ("Method", "Prompt per question", "Output per question", "Set-up, once")
    note = "Set-up is the writing of formats and plans, and the answers and scores that select among them."
    return TextTable("Tokens", columns, tuple(rows), note)


def calls_against_accuracy(runs: Sequence[MethodResult]) -> TextTable:
    """Tabulate calls and accuracy, fewest calls first (Figure 14 of Auto-Evolve)."""
    rows = []
    for run in runs:
        scores = run.evaluation
        each = mean(outcome.usage.calls for outcome in scores.scored)
        in_all = sum(outcome.usage.calls for outcome in scores.outcomes)
        rows.append((run.label, each, run.set_up.calls, run.set_up.calls + in_all, known(scores.accuracy)))
    columns = ("Method", "Calls per question", "Set-up calls", "Calls in all", "Accuracy")
    return TextTable("Calls against accuracy", columns, tuple(sorted(rows, key=lambda row: row[3])))


def spread_over_seeds(methods: Mapping[str, Sequence[Evaluation]]) -> TextTable:
    """Tabulate each method's mean and deviation over seeds (Table 9 of Format-Adapter)."""
    rows = tuple(
        (
            label,
            len(seeds),
            *_spread([known(scores.accuracy) for scores in seeds]),
            *_spread([known(scores.oracle) for scores in seeds]),
        )
        for label, seeds in methods.items()
    )
    columns = ("Method", "Seeds", "Mean accuracy", "Its deviation", "Mean Oracle", "Oracle's deviation")
    note = "A seed picks the examples that the teacher sees. The deviation is the sample standard deviation."
    return TextTable("Spread over seeds", columns, rows, note)


def _spread(estimates: Sequence[Estimate | None]) -> tuple[Value, Value]:
    values = [estimate.value for estimate in estimates if estimate]
    return Share(fmean(values)) if values else None, Share(stdev(values)) if len(values) > 1 else None
