"""The results of `eval`, as JSON, as a DataFrame and as the terminal shows them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from manyways.api.rows import graded_rows
from manyways.core.display import shorten
from manyways.core.intervals import Estimate, PairedGain
from manyways.core.text import counted
from manyways.core.text_table import Dollars, TextTable, Value, score_columns
from manyways.core.usage import fallback_note
from manyways.data.answering import unused_names
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import class_scores, confusions, score_heading
from manyways.evals.report.tables import MOST_CONFUSIONS, breakdown_tables, evaluations_table, gain_columns
from manyways.evals.verdict import verdict

if TYPE_CHECKING:
    import pandas

MOST_ROWS = 30
"""Of a table of classes or slices in the terminal. The JSON has them all."""


@dataclass(frozen=True)
class EvalResults:
    """What was scored and, if it was tested against one, its rival."""

    evaluations: Mapping[str, Evaluation]
    """By label, the rival second."""
    by: str | None = None
    places: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Of the questions that have each value of the column `by`."""

    @property
    def evaluation(self) -> Evaluation:
        return next(iter(self.evaluations.values()))

    @property
    def rival(self) -> Evaluation | None:
        return self.evaluations[self.rival_label] if self.rival_label else None

    @property
    def rival_label(self) -> str | None:
        return list(self.evaluations)[1] if len(self.evaluations) > 1 else None

    @cached_property
    def gain(self) -> PairedGain | None:
        return self.evaluation.gain_over(self.rival) if self.rival else None

    @property
    def slices(self) -> dict[str, "EvalResults"]:
        """The results for each value of the column `by`, the commonest first."""
        return {
            value: EvalResults({label: each.subset(places) for label, each in self.evaluations.items()})
            for value, places in sorted(self.places.items(), key=lambda item: (-len(item[1]), item[0]))
        }

    def to_json(self) -> dict[str, Any]:
        found = evaluation_json(self.evaluation)
        if self.rival:
            found["against"] = evaluation_json(self.rival)
            found["gain"] = gain_json(self.gain, self.rival_label)
        if self.by:
            found["by"] = {value: results.to_json() for value, results in self.slices.items()}
        return found

    def to_frame(self, own: Sequence[str]) -> "pandas.DataFrame":
        """Return a row for each question: the user's `own` columns, then ours."""
        import pandas

        rows = list(graded_rows(self.evaluation, self.rival))
        return pandas.DataFrame(
            [
                [*(outcome.example.columns.get(name) for name in own), *(value for _, value in row)]
                for outcome, row in zip(self.evaluation.outcomes, rows, strict=True)
            ],
            columns=[*own, *unused_names(own, [name for name, _ in rows[0]])],
        )

    def tables(self) -> list[TextTable]:
        """Tabulate the scores, then the classes or fields, then the slices."""
        result = self.evaluation
        asked = counted(len(result.outcomes), "question")
        title = f"On {asked}, with {result.task.answer_type} answers (means per question)"
        slices = [self._slices_table(self.by)] if self.by else []
        return [evaluations_table(title, self.evaluations), *breakdown_tables(result, MOST_ROWS), *slices]

    def _slices_table(self, by: str) -> TextTable:
        def row(value: str, results: EvalResults) -> dict[str, Value]:
            result, cost = results.evaluation, results.evaluation.cost_per_question
            return {
                "": shorten(value, 60) or "(blank)",
                "Questions": len(result.scored),
                **score_columns(score_heading(result.metric), result.score),
                "Cost": None if cost is None else Dollars(cost),
                **gain_columns(results.gain),
            }

        slices = self.slices
        title = f"By {by}" + f": the commonest {MOST_ROWS} of {len(slices):,}" * (len(slices) > MOST_ROWS)
        table = TextTable.of(title, [row(*each) for each in list(slices.items())[:MOST_ROWS]])
        # The user's column may have the name of one of ours, so it cannot be a key of the rows.
        return replace(table, columns=(by, *table.columns[1:]))

    def sentences(self) -> Iterator[str]:
        """Word the verdict, the causes of the misses, and the fallbacks."""
        (label, result), *others = self.evaluations.items()
        yield verdict(label, result, dict(others))
        if causes := misses(result):
            yield f"Misses: {', '.join(f'{cause} {count:,}' for cause, count in causes)}."
        yield from filter(None, (fallback_note(each.usage, name) for name, each in self.evaluations.items()))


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
