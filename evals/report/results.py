"""The results of `eval`, as JSON, as a DataFrame and as the terminal shows them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from manyways.core.intervals import PairedGain
from manyways.core.text import counted
from manyways.core.usage import fallback_note
from manyways.data.answering import unused_names
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import score_heading
from manyways.evals.report import figures, wording
from manyways.evals.report.rows import graded_rows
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
        found = figures.evaluation_json(self.evaluation)
        if self.rival:
            found["against"] = figures.evaluation_json(self.rival)
            found["gain"] = figures.gain_json(self.gain, self.rival_label)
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

    def tables(self) -> list[figures.TextTable]:
        """Tabulate the scores, then the classes or fields, then the slices."""
        result, heading = self.evaluation, score_heading(self.evaluation.metric)
        asked = counted(len(result.outcomes), "question")
        header = ("Method", heading, "95% interval", "Calls", "Tokens", "Cost", "Failed")
        rows = [
            (label, *figures.score_cells(each), *figures.spending_cells(each), f"{each.failed:,}")
            for label, each in self.evaluations.items()
        ]
        title = f"On {asked}, with {result.task.answer_type} answers (means per question)"
        slices = [self._slices_table(self.by, heading)] if self.by else []
        return [figures.TextTable(title, header, rows), *figures.breakdown_tables(result, MOST_ROWS), *slices]

    def _slices_table(self, by: str, heading: str) -> figures.TextTable:
        slices = self.slices
        rows = [
            (
                wording.shorten(value, 60) or "(blank)",
                f"{len(results.evaluation.scored):,}",
                *figures.score_cells(results.evaluation),
                wording.dollars(results.evaluation.cost_per_question),
                *(figures.gain_cells(results.gain) if self.rival else ()),
            )
            for value, results in list(slices.items())[:MOST_ROWS]
        ]
        title = f"By {by}" + f": the commonest {MOST_ROWS} of {len(slices):,}" * (len(slices) > MOST_ROWS)
        header = (by, "Questions", heading, "95% interval", "Cost", *(("Gain", "p") if self.rival else ()))
        return figures.TextTable(title, header, rows)

    def sentences(self) -> Iterator[str]:
        """Word the verdict, the causes of the misses, and the fallbacks."""
        (label, result), *others = self.evaluations.items()
        yield verdict(label, result, dict(others))
        if misses := figures.misses(result):
            yield f"Misses: {', '.join(f'{cause} {count:,}' for cause, count in misses)}."
        yield from filter(None, (fallback_note(each.usage, name) for name, each in self.evaluations.items()))
