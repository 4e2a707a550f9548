"""The result of a comparison: a row for each method, its paired gain, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from manyways.core.intervals import PairedGain
from manyways.core.task import Task
from manyways.core.text import counted
from manyways.core.usage import Usage, fallback_note
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import SCORE_NAMES, price_ratio
from manyways.optimizers.verdict import FEW_QUESTIONS
from manyways.programs.failures import check_side_by_side
from manyways.programs.file import ProgramSpec

if TYPE_CHECKING:
    from manyways.optimizers.compiler import Compiled

AUTO, COT, SELF_CONSISTENCY = "auto", "cot", "self-consistency"
FORMAT_ADAPTER, AUTO_EVOLVE = "format-adapter", "auto-evolve"


@dataclass(frozen=True, slots=True)
class MethodResult:
    """One row of a comparison."""

    label: str
    name: str
    """The method, or the program's file."""
    model: str
    spec: ProgramSpec | None
    """None for a method that is more than ways and a policy."""
    evaluation: Evaluation
    set_up: Usage = field(default_factory=Usage)
    """What it took before the first question was answered, stored replies included."""
    against: str | None = None
    """The label of the entry that `gain` is over. None if it is the baseline, or no question is paired."""
    gain: PairedGain | None = None
    compiled: "Compiled | None" = None
    """The compile behind `auto`."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """The results of several methods on one data set, and a verdict in one sentence."""

    task: Task
    data: str
    entries: tuple[MethodResult, ...]
    verdict: str

    @classmethod
    def of(cls, task: Task, data: str, entries: Sequence[MethodResult]) -> "Comparison":
        """Pair up entries that answered the same questions, and word the verdict."""
        paired = tuple(_paired(entry, entries) for entry in entries)
        notes = (fallback_note(entry.set_up + entry.evaluation.usage, entry.label) for entry in paired)
        return cls(task, data, paired, " ".join(filter(None, [_verdict(paired), *notes])))

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {entry.label: entry.evaluation for entry in self.entries}

    def check(self) -> None:
        """Raise `ModelError` if failed calls leave the comparison without a sound result."""
        check_side_by_side({label: result.failures for label, result in self.evaluations.items()})

    def gain_of_auto(self, entry: MethodResult) -> PairedGain | None:
        """Return the gain over `entry` of `auto` on the same model, if it ran."""
        fitted = [each for each in self.entries if each.compiled and each.model == entry.model]
        return fitted[0].evaluation.gain_over(entry.evaluation) if fitted else None


def _paired(entry: MethodResult, entries: Sequence[MethodResult]) -> MethodResult:
    """Add the gain over CoT on the same model, else over itself on the first model, else over the first."""
    cot = [other for other in entries if other.name == COT and other.model == entry.model]
    twins = [other for other in entries if other.name == entry.name]
    if entry.name == COT:
        reference = twins[0]
    else:
        reference = next(iter(cot or (twins if twins[0] is not entry else entries)))
    paired = entry.evaluation.gain_over(reference.evaluation)
    return replace(entry, against=reference.label if paired else None, gain=paired)


def ranked(entries: Sequence[MethodResult]) -> list[MethodResult]:
    """Sort the results that have a score, best first and, of equals, cheapest first."""

    def rank(entry: MethodResult) -> tuple[float, ...]:
        result = entry.evaluation
        return -result.score.value, result.cost_per_question or 0, result.tokens_per_question

    return sorted((entry for entry in entries if entry.evaluation.scored), key=rank)


def _verdict(entries: Sequence[MethodResult]) -> str:
    scored = ranked(entries)
    if all(entry.evaluation.failed == len(entry.evaluation.outcomes) for entry in entries):
        return "No question was answered, so nothing is known of any accuracy."
    if struck := [entry.label for entry in entries if entry.evaluation.failures.is_outage()]:
        return f"No verdict: an outage took too many of the questions of {', '.join(struck)}. Run it again."
    best = scored[0]
    score, metric = best.evaluation.score, best.evaluation.metric
    figure = (
        f"{score.value:.0%} right"
        if metric == "accuracy"
        else f"a {SCORE_NAMES[metric]} of {score.value:.0%}"
    )
    figure += f" (95% interval {score.low:.0%} to {score.high:.0%})"
    opening = f"On {counted(score.n, 'question')}"
    if len(scored) == 1:
        sentence = f"{opening} {best.label} got {figure}"
    elif best.gain is None:
        sentence = f"{opening} nothing did better than {best.label}, which got {figure}"
    else:
        reference = next(entry for entry in entries if entry.label == best.against)
        tests = sum(entry.gain is not None for entry in entries)
        sentence = f"{opening} {best.label} came first with {figure}, {_claim(best.gain, reference, tests)}"
        pair = best.evaluation, reference.evaluation
        ratio, unit = price_ratio([e.cost_per_question for e in pair], [e.tokens_per_question for e in pair])
        sentence += f", for {ratio:.1f} times the {unit}"
    if lost := best.evaluation.failures.lost:
        sentence += f", leaving out {lost:,} more that an outage took"
    return sentence + ("; so few questions prove little." if score.n < FEW_QUESTIONS else ".")


def _claim(paired: PairedGain, reference: MethodResult, tests: int) -> str:
    if paired.wins == paired.losses:
        return f"level with {reference.label}"
    # The best of many looks better than it is, so its p must pass Bonferroni's stricter bar.
    if paired.p_value < 0.05 / tests:
        proof = f"p = {paired.p_value:.2g}"
    elif paired.p_value < 0.05:
        proof = f"which could be chance among {tests} comparisons"
    else:
        proof = "which could be chance"
    points = 100 * paired.gain.value
    return f"{abs(points):.1f} points {'above' if points > 0 else 'below'} {reference.label} ({proof})"
