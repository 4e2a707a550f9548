"""The tables that compare a study's methods, on each data set and over all of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from manyways.core.intervals import Estimate
from manyways.core.task import Task
from manyways.core.text import counted
from manyways.core.text_table import Dollars, TextTable, Value, markdown_text
from manyways.evals.comparison import AUTO, COT, SELF_CONSISTENCY, samples_at_equal_spending
from manyways.evals.evaluate import Evaluation, Outcome, replayed
from manyways.evals.metrics import score_heading
from manyways.evals.table import Table
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.policies.vote import Vote

ScoresBySet = Mapping[str, Mapping[str, Evaluation]]
"""By data set, then by method."""

ACROSS_SETS = "Across the data sets"
FIGURES = ("n", "Accuracy", "Oracle", "Calls", "Tokens")
LEGEND = (
    "Brackets hold 95% intervals. Calls and tokens are means per question. A gain is in points, on the same "
    "questions, with p from an exact paired test that is not corrected for the number of comparisons."
)


@dataclass(frozen=True, slots=True)
class ResultSection:
    """The tables and notes of one data set."""

    name: str
    tables: Sequence[TextTable]
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, tables: Iterable[TextTable], sets: ScoresBySet, notes: Sequence[str] = ()) -> Self:
        """Gather the tables on these sets. Under partial credit, accuracy is headed by the metric's name."""
        metrics = {scores.metric for methods in sets.values() for scores in methods.values()} - {"accuracy"}
        names = {name: score_heading(metric) for metric in metrics for name in ("Accuracy", "Mean accuracy")}
        headed = [replace(table, columns=tuple(names.get(c, c) for c in table.columns)) for table in tables]
        return cls(name, headed, notes)


def voted(table: Table, ways: Sequence[str] = ()) -> Evaluation:
    """Evaluate the plain vote of these ways, or else of all."""
    return replayed(Vote(ways=tuple(ways) or table.names), table)


def known(estimate: Estimate) -> Estimate | None:
    """Return an estimate, or None if it is of no questions."""
    return estimate if estimate.n else None


def mean(values: Iterable[float]) -> float | None:
    """Return the mean, or None of no values."""
    listed = list(values)
    return fmean(listed) if listed else None


def figures(scores: Evaluation) -> tuple[Value, ...]:
    """Compute the columns that `FIGURES` names."""
    if not scores.scored:
        return 0, None, None, None, None
    calls, tokens = scores.calls_per_question, scores.tokens_per_question
    return len(scores.scored), scores.accuracy, scores.oracle, calls, tokens


def versus(
    title: str, heading: str, rows: Mapping[str, Evaluation], against: str, note: str = ""
) -> TextTable:
    """Tabulate each row's figures, and its paired gain over the row called `against`."""
    columns = (heading, *FIGURES, f"Gain over {against}")
    values = tuple((label, *figures(each), each.gain_over(rows[against])) for label, each in rows.items())
    return with_costs(TextTable(title, columns, values, note), rows.values())


def with_costs(table: TextTable, scores: Iterable[Evaluation], heading: str = "Cost") -> TextTable:
    """Add each row's cost per question as the last column, unless no model has a price."""
    costs = [each.cost_per_question for each in scores]
    if not any(costs):
        return table
    rows = tuple((*row, None if c is None else Dollars(c)) for row, c in zip(table.rows, costs, strict=True))
    return replace(table, columns=(*table.columns, heading), rows=rows)


def main_tables(methods: Mapping[str, Evaluation]) -> list[TextTable]:
    """Tabulate every method against chain of thought, and `auto` against every method."""
    tables = [versus("Methods", "Method", methods, COT if COT in methods else next(iter(methods)))]
    others = {label: scores for label, scores in methods.items() if label != AUTO}
    if others and (auto := methods.get(AUTO)):
        columns = ("Against", "Gain of auto", "Tokens of auto, as a multiple")
        rows = tuple((name, auto.gain_over(each), _token_ratio(auto, each)) for name, each in others.items())
        table = TextTable("auto against each method", columns, rows)
        tables.append(with_costs(table, others.values(), "Its cost"))
    return tables


def pooled(sets: Mapping[str, Evaluation]) -> Evaluation:
    """Join the outcomes of several data sets, which may use the same ids."""
    return joined(
        replace(outcome, example=replace(outcome.example, id=f"{data} {outcome.example.id}"))
        for data, result in sets.items()
        for outcome in result.outcomes
    )


def joined(outcomes: Iterable[Outcome]) -> Evaluation:
    """Return the evaluation of outcomes that have no task in common."""
    return Evaluation.of(Task("", "text"), outcomes, "accuracy")


def pooled_tables(sets: ScoresBySet) -> list[TextTable]:
    """Tabulate the methods that ran beside `auto` on every set, over the questions of all those sets."""
    fitted = {data: dict(methods) for data, methods in sets.items() if AUTO in methods}
    if len(fitted) < 2:
        return []
    matched = {data: _at_equal_tokens(methods) for data, methods in fitted.items()}
    if any(name not in ("", COT, SELF_CONSISTENCY) for name in matched.values()) and all(matched.values()):
        # Each set has its own number of samples, which may be too few for a vote.
        name = f"{COT} or {SELF_CONSISTENCY}" if COT in matched.values() else SELF_CONSISTENCY
        for data, methods in fitted.items():
            methods[f"{name} at equal tokens"] = methods[matched[data]]
            if matched[data] not in (COT, SELF_CONSISTENCY):
                del methods[matched[data]]
    shared = [name for name in next(iter(fitted.values())) if all(name in each for each in fitted.values())]
    together = {name: pooled({data: methods[name] for data, methods in fitted.items()}) for name in shared}
    return [
        replace(table, title=f"{table.title}, over {len(fitted)} sets") for table in main_tables(together)
    ]


def _at_equal_tokens(methods: Mapping[str, Evaluation]) -> str:
    """Name the baseline at `auto`'s tokens: a vote, or chain of thought where they buy none.

    A study that was stopped may lack it, and the name is then empty.
    """
    if matched := next((name for name in methods if name.startswith(f"{SELF_CONSISTENCY} x")), ""):
        return matched
    auto, usual = methods[AUTO], methods.get(SELF_CONSISTENCY)
    if not (usual and (_token_ratio(auto, usual) or not auto.usage.calls)):
        return ""
    wanted = samples_at_equal_spending(auto, usual)
    name = {round(usual.calls_per_question): SELF_CONSISTENCY, 0: COT}.get(wanted, "")
    return name if name in methods else ""


def renamed(label: str) -> str:
    """Return a stored row's label. Earlier releases matched `auto` with too few samples for a vote."""
    few = {f"{SELF_CONSISTENCY} x{n}": f"{counted(n, 'sample')} of {COT}" for n in range(1, FEWEST_SAMPLES)}
    return few.get(label, label)


def _token_ratio(ours: Evaluation, theirs: Evaluation) -> float | None:
    spent, other = ours.tokens_per_question, theirs.tokens_per_question
    return spent / other if spent and other else None


def section_blocks(sections: Sequence[ResultSection]) -> Iterator[str]:
    """Yield the headings, paragraphs and tables of these sections as Markdown."""
    for section in sections:
        yield f"## {markdown_text(section.name)}"
        yield from map(markdown_text, section.notes)
        yield from (table.markdown() for table in section.tables)
