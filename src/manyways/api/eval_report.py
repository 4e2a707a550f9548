"""What `eval` reports: its JSON, a row for each question, its tables for the terminal, and the gate."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.api.results import evaluation_json, gain_json, misses
from manyways.api.rows import graded_rows
from manyways.core.display import shorten
from manyways.core.errors import GateFailed, ManywaysError, ModelError
from manyways.core.intervals import PairedGain
from manyways.core.text import counted
from manyways.core.text_table import Dollars, TextTable, Value, score_columns
from manyways.core.usage import fallback_note, restated_note
from manyways.data.answering import unused_names, write_answers
from manyways.data.loading import Dataset
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.compare import truncation_note
from manyways.evals.metrics import SCORE_NAMES, score_heading
from manyways.evals.report.tables import breakdown_tables, evaluations_table, gain_columns
from manyways.evals.verdict import verdict

if TYPE_CHECKING:
    import pandas

logger = logging.getLogger(__name__)

MAX_ROWS = 30
"""The limit on a table of classes or slices in the terminal. The JSON has every row."""


@dataclass(frozen=True)
class EvalReport:
    """The evaluation of a program, and that of the baseline that it was tested against, if any."""

    test: Dataset
    evaluations: Mapping[str, Evaluation]
    """By label, the baseline second."""
    by: str | None = None
    """The column whose values are also scored separately."""

    @property
    def evaluation(self) -> Evaluation:
        return next(iter(self.evaluations.values()))

    @property
    def against(self) -> str | None:
        """The baseline's label."""
        return list(self.evaluations)[1] if len(self.evaluations) > 1 else None

    @property
    def baseline(self) -> Evaluation | None:
        return self.evaluations[self.against] if self.against else None

    @cached_property
    def gain(self) -> PairedGain | None:
        return self.evaluation.gain_over(self.baseline) if self.baseline else None

    def to_json(self) -> dict[str, Any]:
        found = evaluation_json(self.evaluation)
        if self.baseline:
            found["against"] = evaluation_json(self.baseline)
            found["gain"] = gain_json(self.gain, self.against)
        if self.by:
            found["by"] = {value: part.to_json() for value, part in self._slices(self.by).items()}
        return found

    def to_frame(self) -> "pandas.DataFrame":
        """Return a row for each question: the user's own columns, then ours."""
        import pandas

        own, rows = self.test.header.names, list(graded_rows(self.evaluation, self.baseline))
        return pandas.DataFrame(
            [
                [*map(example.columns.get, own), *(value for _, value in row)]
                for example, row in zip(self.test.examples, rows, strict=True)
            ],
            columns=[*own, *unused_names(own, [name for name, _ in rows[0]])],
        )

    def write(self, path: Path) -> None:
        """Write the rows of `to_frame` to a file."""
        rows = list(graded_rows(self.evaluation, self.baseline))
        with write_answers(path, self.test.header, [n for n, _ in rows[0]], self.evaluation.task) as writer:
            for example, row in zip(self.test.examples, rows, strict=True):
                writer.write(example.columns, [value for _, value in row])

    def blocks(self) -> Iterator[TextTable | str]:
        """Yield the scores, the classes or fields, the slices, and then the verdict and its caveats."""
        (label, result), *baselines = self.evaluations.items()
        asked = counted(len(result.outcomes), "question")
        title = f"On {asked}, with {result.task.answer_type} answers (means per question)"
        yield evaluations_table(title, self.evaluations)
        yield from breakdown_tables(result, MAX_ROWS)
        if self.by:
            yield self._slices_table(self.by)
        yield verdict(label, result, dict(baselines))
        if causes := ", ".join(f"{cause} {count:,}" for cause, count in misses(result)):
            yield f"Misses: {causes}."
        for name, each in self.evaluations.items():
            notes = fallback_note(each.usage, name), restated_note(each.usage, name)
            yield from filter(None, (*notes, each.failures.effect(name)))
            if each.missing:
                yield f"{name} has no result for {counted(each.missing, 'question')}, left out of the gain."

    def error(self, fail_under: float | None = None) -> ManywaysError | None:
        """Return `GateFailed` for a score under `fail_under`, or `ModelError` if too many calls failed.

        An outage leaves the gate without a verdict, so it is never reported as a low score.
        """
        gated = fail_under is not None
        outage = any(each.failures.lost or each.usage.outages for each in self.evaluations.values())
        name, value = SCORE_NAMES[self.evaluation.metric], self.evaluation.score.value
        if self.gain:
            name, value = f"change in {name} against {self.against}", self.gain.gain.value
        if fail_under is not None and not outage:
            if round(value, 9) < fail_under:
                return GateFailed(
                    f"The {name} is {value:.4g}, under the {fail_under:g} that --fail-under asks for."
                )
            if self.baseline and self.baseline.missing:  # the gain cannot show a drop on those questions
                places = (place for place, each in enumerate(self.baseline.outcomes) if each.lost)
                found, earlier = self.evaluation.subset(places).accuracy, self.baseline.accuracy.value
                if found.high < earlier + min(fail_under, 0):
                    return GateFailed(
                        f"The program scores {found.value:.0%} on the {found.n:,} questions that have no "
                        f"earlier result, clearly under the earlier {earlier:.0%}. Fix that, or remove them."
                    )
        for label, each in self.evaluations.items():
            try:
                each.failures.check(label, gated=gated)
            except ModelError as error:
                return error
            if gated and each.usage.outages:
                return ModelError(f"An outage gives no verdict. {fallback_note(each.usage, label)}")
        return None

    def _slices(self, column: str) -> dict[str, "EvalReport"]:
        """Return a report on the questions with each value of a column, the most common first."""
        slices: dict[str, list[int]] = {}
        for place, value in enumerate(self.test.column_values(column)):
            slices.setdefault(value, []).append(place)
        return {
            value: EvalReport(self.test, {name: e.subset(places) for name, e in self.evaluations.items()})
            for value, places in sorted(slices.items(), key=lambda item: (-len(item[1]), item[0]))
        }

    def _slices_table(self, column: str) -> TextTable:
        def row(value: str, part: EvalReport) -> dict[str, Value]:
            result, cost = part.evaluation, part.evaluation.cost_per_question
            return {
                "": shorten(value, 60) or "(blank)",
                "Questions": len(result.scored),
                **score_columns(score_heading(result.metric), result.score),
                "Cost": None if cost is None else Dollars(cost),
                **gain_columns(part.gain),
            }

        slices = list(self._slices(column).items())
        shown = f": the {MAX_ROWS} most common of {len(slices):,}" if len(slices) > MAX_ROWS else ""
        table = TextTable.of(f"By {column}{shown}", [row(*each) for each in slices[:MAX_ROWS]])
        # The user's column may have the name of one of ours, so it cannot be a key of the rows.
        return replace(table, columns=(column, *table.columns[1:]))


def warn_of_truncation(evaluations: Mapping[str, Evaluation]) -> None:
    for label, evaluation in evaluations.items():
        if note := truncation_note(label, evaluation):
            logger.warning("%s", note)
