"""The tables of a study: their types, those that compare methods, and their Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from manyways.core.intervals import Estimate, PairedGain
from manyways.core.text import counted
from manyways.evals.comparison import AUTO, COT, SELF_CONSISTENCY
from manyways.evals.metrics import (
    Scores,
    accuracy,
    cost_per_question,
    gain,
    mean,
    oracle,
    score_heading,
    scored,
)
from manyways.evals.report.wording import dollars
from manyways.programs.baselines.sampling import FEWEST_SAMPLES, samples_bought

ScoresBySet = Mapping[str, Mapping[str, Scores]]
"""By data set, then by method."""

ACROSS_SETS = "Across the data sets"
FIGURES = ("n", "Accuracy", "Oracle", "Calls", "Tokens")
LEGEND = (
    "Brackets hold 95% intervals. Calls and tokens are means per question. A gain is in points, on the same "
    "questions, with p from an exact paired test that is not corrected for the number of comparisons."
)
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")


@dataclass(frozen=True, slots=True)
class Share:
    """A figure from 0 to 1 that has no interval, since it is not a count of independent questions."""

    value: float


@dataclass(frozen=True, slots=True)
class Dollars:
    value: float


Value = str | int | float | Share | Dollars | Estimate | PairedGain | None
"""None where there is nothing to measure."""


@dataclass(frozen=True, slots=True)
class ResultTable:
    """What every analysis returns."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]
    note: str = ""

    def written(self) -> list[list[str]]:
        """Format every value as text."""
        return [[_written(value) for value in row] for row in self.rows]


@dataclass(frozen=True, slots=True)
class ResultSection:
    """The tables and notes of one data set."""

    name: str
    tables: Sequence[ResultTable]
    notes: Sequence[str] = ()


def headed(table: ResultTable, metric: str) -> ResultTable:
    """Name the table's columns of accuracy after a metric that gives partial credit."""
    if metric not in ("f1", "grade"):
        return table
    names = {"Accuracy": score_heading(metric), "Mean accuracy": score_heading(metric)}
    return replace(table, columns=tuple(names.get(name, name) for name in table.columns))


def figures(scores: Scores) -> tuple[Value, ...]:
    """Compute the columns that `FIGURES` names."""
    known = scored(scores)
    calls, tokens = mean(score.calls for score in known), mean(score.tokens for score in known)
    return len(known), accuracy(scores), oracle(scores), calls, tokens


def versus(title: str, heading: str, rows: Mapping[str, Scores], against: str, note: str = "") -> ResultTable:
    """Tabulate each row's figures, and its paired gain over the row called `against`."""
    table = ResultTable(
        title,
        (heading, *FIGURES, f"Gain over {against}"),
        tuple((label, *figures(scores), gain(scores, rows[against])) for label, scores in rows.items()),
        note,
    )
    return with_costs(table, list(rows.values()))


def with_costs(table: ResultTable, scores: Sequence[Scores], heading: str = "Cost") -> ResultTable:
    """Add each row's cost per question as the last column, unless no model has a price."""
    costs = [cost_per_question(each) for each in scores]
    if not any(costs):
        return table
    rows = tuple((*row, None if c is None else Dollars(c)) for row, c in zip(table.rows, costs, strict=True))
    return replace(table, columns=(*table.columns, heading), rows=rows)


def main_tables(methods: Mapping[str, Scores]) -> list[ResultTable]:
    """Tabulate every method against chain of thought, and `auto` against every method."""
    if not methods:
        return []
    tables = [versus("Methods", "Method", methods, COT if COT in methods else next(iter(methods)))]
    if AUTO in methods and len(methods) > 1:
        rows = tuple(
            (label, gain(methods[AUTO], scores), _token_ratio(methods[AUTO], scores))
            for label, scores in methods.items()
            if label != AUTO
        )
        columns = ("Against", "Gain of auto", "Tokens of auto, as a multiple")
        rivals = [scores for label, scores in methods.items() if label != AUTO]
        tables.append(with_costs(ResultTable("auto against each method", columns, rows), rivals, "Its cost"))
    return tables


def pooled(sets: Mapping[str, Scores]) -> Scores:
    """Join the scores of several data sets, which may use the same ids."""
    return [replace(score, id=f"{data} {score.id}") for data, scores in sets.items() for score in scores]


def pooled_tables(sets: ScoresBySet) -> list[ResultTable]:
    """Tabulate the methods that ran beside `auto` on every set, over the questions of all those sets."""
    fitted = {data: dict(methods) for data, methods in sets.items() if AUTO in methods}
    if len(fitted) < 2:
        return []
    matched = {data: _at_equal_tokens(methods) for data, methods in fitted.items()}
    if any(name not in ("", COT, SELF_CONSISTENCY) for name in matched.values()) and all(matched.values()):
        # Each set has its own number of samples, which may be too few for a vote.
        rival = f"{COT} or {SELF_CONSISTENCY}" if COT in matched.values() else SELF_CONSISTENCY
        for data, methods in fitted.items():
            methods[f"{rival} at equal tokens"] = methods[matched[data]]
            if matched[data] not in (COT, SELF_CONSISTENCY):
                del methods[matched[data]]
    shared = [name for name in next(iter(fitted.values())) if all(name in each for each in fitted.values())]
    joined = {name: pooled({data: methods[name] for data, methods in fitted.items()}) for name in shared}
    return [replace(table, title=f"{table.title}, over {len(fitted)} sets") for table in main_tables(joined)]


def _at_equal_tokens(methods: Mapping[str, Scores]) -> str:
    """Name the rival at `auto`'s tokens: a vote, or chain of thought where they buy none.

    A study that was stopped may lack it, and the name is then empty.
    """
    if matched := next((name for name in methods if name.startswith(f"{SELF_CONSISTENCY} x")), ""):
        return matched
    usual = methods.get(SELF_CONSISTENCY, [])
    ratio, samples = _token_ratio(methods[AUTO], usual), mean(score.calls for score in scored(usual))
    if not (ratio and samples):
        return ""
    rival = {round(samples): SELF_CONSISTENCY, 0: COT}.get(samples_bought(ratio * samples), "")
    return rival if rival in methods else ""


def renamed(label: str) -> str:
    """Return a stored row's label. Earlier releases matched `auto` with too few samples for a vote."""
    few = {f"{SELF_CONSISTENCY} x{n}": f"{counted(n, 'sample')} of {COT}" for n in range(1, FEWEST_SAMPLES)}
    return few.get(label, label)


def _token_ratio(ours: Scores, theirs: Scores) -> float | None:
    spent, other = (mean(score.tokens for score in scored(scores)) for scores in (ours, theirs))
    return spent / other if spent and other else None


def section_blocks(sections: Sequence[ResultSection]) -> Iterator[str]:
    """Yield the headings, paragraphs and tables of these sections as Markdown."""
    for section in sections:
        yield f"## {escaped(section.name)}"
        yield from map(escaped, section.notes)
        for table in section.tables:
            header, *rows = (map(escaped, row) for row in (table.columns, *table.written()))
            rule = ["---", *["---:"] * (len(table.columns) - 1)]
            yield f"### {escaped(table.title)}"
            yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
            if table.note:
                yield escaped(table.note)


def escaped(text: str) -> str:
    """Escape Markdown, since the names of formats are a model's text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _written(value: Value) -> str:
    match value:
        case None:
            return "-"
        case Share():
            return f"{value.value:.1%}"
        case Dollars():
            return dollars(value.value)
        case Estimate():
            return f"{value.value:.1%} ({100 * value.low:.0f} to {100 * value.high:.0f})"
        case PairedGain(gain=change, p_value=p_value):
            p = "p<0.001" if p_value < 0.001 else f"p={p_value:.3f}"
            return f"{100 * change.value:+.1f} ({100 * change.low:+.0f} to {100 * change.high:+.0f}), {p}"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 3}f}"
    return value
