"""The analyses of the Format-Adapter paper, most of them on a filled table of rated formats."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import StatisticsError, correlation, fmean, stdev

from manyways.core.intervals import Estimate, mean_grade
from manyways.core.text_table import Share, TextTable, Value
from manyways.evals.comparison import COT, FORMAT_ADAPTER, SELF_CONSISTENCY, MethodResult
from manyways.evals.evaluate import Evaluation, Outcome, replayed
from manyways.evals.experiments.tables import FIGURES, figures, joined, known, mean, versus, voted, with_costs
from manyways.evals.table import Row, Table
from manyways.programs import format_adapter
from manyways.programs.policies.equation5 import Scored, equation5, select
from manyways.programs.policies.judged import Judged

Categories = Mapping[str, Sequence[str]]
"""The formats of each category."""

_MAX_SUBSETS = 63  # all that six formats have


def selected(table: Table, among: Sequence[str] | None = None) -> list[str]:
    """Return the formats that Equation 5 keeps, as the method itself does."""
    return format_adapter.select(among or table.names, [row.responses for row in table.rows])


def adapted(table: Table, among: Sequence[str] | None = None) -> Evaluation:
    """Score Format-Adapter with these formats to choose from, or else all."""
    return voted(table, selected(table, among))


def ablations(table: Table) -> TextTable:
    """Score the method without Select, without Score, and with neither (Tables 3 and 7)."""
    unscored = [{way: replace(each, score=1.0) for way, each in _scored(row).items()} for row in table.rows]
    rows = {
        FORMAT_ADAPTER: adapted(table),
        "no Select": joined(_vote_of_top_scores(table.names, row) for row in table.rows),
        "no Score": voted(table, select(table.names, unscored)),
        "all formats": voted(table),
        "Select for each question": replayed(Judged(ways=table.names, rule="eq5-question"), table),
    }
    note = "With no Select the answers with the top score vote. With no Score every score is 1."
    return versus("Ablations", "Variant", rows, FORMAT_ADAPTER, note)


def no_rewrite(table: Table, unrewritten: Table) -> TextTable:
    """Score the method with formats that are named but not rewritten (Table 3)."""
    rows = {FORMAT_ADAPTER: adapted(table), "no Rewrite": adapted(unrewritten)}
    note = "A built-in format, or one whose rewrite was unusable, is the same in both rows."
    return versus("Without Rewrite", "Variant", rows, FORMAT_ADAPTER, note)


def error_against_accuracy(table: Table, seed: int = 0) -> list[TextTable]:
    """Correlate Equation 5's value with the vote's accuracy, over sets of formats (Figure 4)."""
    answers = [_scored(row) for row in table.rows]
    points = []
    for ways in _subsets(table.names, seed):
        present = ([each[way] for way in ways if way in each] for each in answers)
        error, right = mean(equation5(each) for each in present if each), known(voted(table, ways).accuracy)
        if error is not None and right:
            points.append((", ".join(ways), error, right))
    points.sort(key=lambda point: point[1])
    try:
        pearson = correlation([round(point[1], 9) for point in points], [point[2].value for point in points])
    except StatisticsError:  # too few points, or one of the two never varies
        pearson = None
    note = (
        "Below zero, a lower error goes with more right answers. The sets overlap, so there is no interval."
    )
    return [
        TextTable("Equation 5 against accuracy", ("Sets", "Correlation"), ((len(points), pearson),), note),
        TextTable("Equation 5 by set of formats", ("Formats", "Equation 5", "Accuracy"), tuple(points)),
    ]


def selection_ratio(table: Table, categories: Categories) -> TextTable:
    """Count how often each category is selected, and how often it is right (Figure 7)."""
    kept = set(selected(table))
    answered = [row for row in table.rows if _scored(row)]
    kept_for_each = [set(select(list(_scored(row)), [_scored(row)])) for row in answered]
    rows = tuple(
        (
            category,
            len(ways),
            len(kept.intersection(ways)),
            mean_grade([not each.isdisjoint(ways) for each in kept_for_each]) if answered else None,
            mean_grade([max(row.grades[way] for way in ways) for row in answered]) if answered else None,
        )
        for category, ways in categories.items()
    )
    columns = ("Category", "Formats", "Selected", "Selected for a question", "Oracle")
    note = (
        "Selected counts the formats kept for the whole set. The last two columns are shares of questions: "
        "those for which Equation 5, on that question alone, keeps one of the formats, and those that one "
        "of them gets right."
    )
    return TextTable("Selection ratio", columns, rows, note)


def score_quality(table: Table) -> TextTable:
    """Measure how well the judge's scores tell right from wrong (Table 10)."""
    groups = {"all formats": table.names, **{way: (way,) for way in table.names}}
    columns = ("Format", "Scores", "Unreadable", "Quality", "Blind", "Mean if right", "Mean if wrong")
    note = (
        "Quality is the mean of the score for a right answer and of 1 - score for a wrong one. "
        "Blind is the best quality that one score for every answer would reach."
    )
    rows = tuple((label, *_quality(table, ways)) for label, ways in groups.items())
    return TextTable("Score quality", columns, rows, note)


def gain_by_category(table: Table, categories: Categories, self_consistency: Evaluation) -> TextTable:
    """Score the method with one category's formats to choose from (Figure 5)."""
    rows = {
        SELF_CONSISTENCY: self_consistency,
        **{f"{category} ({len(ways)})": adapted(table, ways) for category, ways in categories.items()},
        f"all categories ({len(table.names)})": adapted(table),
    }
    return versus("Gain by category", "Category (formats)", rows, SELF_CONSISTENCY)


def gain_by_format_count(table: Table, cot: Evaluation) -> TextTable:
    """Score the method with its first 1, 2, ... formats to choose from (Figure 6)."""
    counts = range(1, len(table.names) + 1)
    rows = {COT: cot, **{str(count): adapted(table, table.names[:count]) for count in counts}}
    note = "Format-Adapter chooses among so many formats, taken in the order in which they were proposed."
    return versus("Gain by number of formats", "Formats", rows, COT, note)


def distinct_answers(tables: Mapping[str, Table]) -> TextTable:
    """Count the distinct answers that a question gets (Table 8)."""
    rows = tuple(
        (label, len(table.names), mean(len(row.responses.ways_by_answer()) for row in table.rows))
        for label, table in tables.items()
    )
    return TextTable("Distinct answers per question", ("Replies of", "Replies", "Distinct answers"), rows)


def repeated_sampling(table: Table, cot: Sequence[str], formats: Sequence[Sequence[str]]) -> TextTable:
    """Compare samples of chain of thought with as many of each selected format (Figure 8)."""
    rows: list[tuple[Value, ...]] = []
    behind: list[Evaluation] = []
    for count in range(1, len(cot) + 1):
        single = voted(table, cot[:count])
        several = voted(table, [samples[place] for place in range(count) for samples in formats])
        rows += [
            (COT, count, *figures(single), None),
            ("selected formats", count, *figures(several), several.gain_over(single)),
        ]
        behind += [single, several]
    columns = ("Ways", "Samples of each", *FIGURES, f"Gain over {COT}")
    return with_costs(TextTable("Repeated sampling", columns, tuple(rows)), behind)


def tokens(runs: Sequence[MethodResult]) -> TextTable:
    """Tabulate prompt, output and set-up tokens (Table 6)."""
    rows = []
    for run in runs:
        usages = [outcome.usage for outcome in run.evaluation.scored]
        prompt, output = mean(u.prompt_tokens for u in usages), mean(u.completion_tokens for u in usages)
        rows.append((run.label, prompt, output, run.set_up.tokens))
    columns = ("Method", "Prompt per question", "Output per question", "Set-up, once")
    note = "Set-up is the writing of formats and plans, and the answers and scores that select among them."
    return TextTable("Tokens", columns, tuple(rows), note)


def spread_over_seeds(methods: Mapping[str, Sequence[Evaluation]]) -> TextTable:
    """Tabulate each method's mean and deviation over seeds (Table 9)."""
    rows = tuple(
        (label, len(runs), *_spread(run.accuracy for run in runs), *_spread(run.oracle for run in runs))
        for label, runs in methods.items()
    )
    columns = ("Method", "Seeds", "Mean accuracy", "Its deviation", "Mean Oracle", "Oracle's deviation")
    note = "A seed picks the examples that the teacher sees. The deviation is the sample standard deviation."
    return TextTable("Spread over seeds", columns, rows, note)


def _spread(estimates: Iterable[Estimate]) -> tuple[Value, Value]:
    values = [estimate.value for estimate in estimates if estimate.n]
    return Share(fmean(values)) if values else None, Share(stdev(values)) if len(values) > 1 else None


def _scored(row: Row) -> dict[str, Scored]:
    return format_adapter.scored_answers(row.responses)


def _quality(table: Table, ways: Sequence[str]) -> tuple[Value, ...]:
    rated = [
        (row.ratings[way].score, row.grades[way] == 1)
        for row in table.rows
        for way in ways
        if row.cells[way].status != "failed"
    ]
    right = [score for score, correct in rated if score is not None and correct]
    wrong = [score for score, correct in rated if score is not None and not correct]
    count = len(right) + len(wrong)
    quality = Share((sum(right) + len(wrong) - sum(wrong)) / count) if count else None
    blind = Share(max(len(right), len(wrong)) / count) if count else None
    return count, len(rated) - count, quality, blind, mean(right), mean(wrong)


def _vote_of_top_scores(ways: Sequence[str], row: Row) -> Outcome:
    scores = {way: each.score for way, each in _scored(row).items() if each.key is not None}
    top = [way for way, score in scores.items() if score == max(scores.values())]
    return Outcome.of(row, format_adapter.vote(top or ways, row.responses))


def _subsets(ways: Sequence[str], seed: int) -> list[tuple[str, ...]]:
    """Return every set of these ways or, of many, a draw in which each size is equally likely."""
    draw = random.Random(seed)
    found: dict[tuple[str, ...], None] = {}
    while len(found) < min(_MAX_SUBSETS, 2 ** len(ways) - 1):
        chosen = set(draw.sample(ways, draw.randint(1, len(ways))))
        found[tuple(way for way in ways if way in chosen)] = None
    return list(found)
