"""The result of a comparison: a row for each method, its paired gain, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from manyways.core.intervals import PairedGain
from manyways.core.task import Task
from manyways.core.usage import Usage, fallback_note, total
from manyways.evals.evaluate import Evaluation
from manyways.evals.verdict import verdict
from manyways.programs.baselines.voting import samples_bought
from manyways.programs.failures import check_side_by_side
from manyways.programs.file import ProgramSpec

AUTO, COT, SELF_CONSISTENCY = "auto", "cot", "self-consistency"
FORMAT_ADAPTER, AUTO_EVOLVE = "format-adapter", "auto-evolve"
PEERS = ("miprov2", "gepa")
"""DSPy's own optimizers, which take their budget from `auto`."""
PROMPT = "own-prompt"
"""The method of a program that only sends a user's prompt file."""
KNN_FEW_SHOT = "knn-few-shot"
COMPILED = (AUTO, "classifier", "nearest-demos")
"""The methods that a compile fits on the dev set."""
FITTED = (*COMPILED, KNN_FEW_SHOT, *PEERS)
"""All the methods that learn from gold answers, and so need a dev set."""


@dataclass(frozen=True, slots=True)
class MethodResult:
    """One row of a comparison."""

    label: str
    name: str
    """The method, or the program's file."""
    model: str
    spec: ProgramSpec | None
    """None for what has no program file, such as a baseline of a compile."""
    evaluation: Evaluation
    set_up: Usage = field(default_factory=Usage)
    """What it took before the first question was answered, stored replies included."""
    against: str | None = None
    """The label of the entry that `gain` is over. None if it is the baseline, or no question is paired."""
    gain: PairedGain | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """The results of several methods on one data set, and the verdict on the best."""

    task: Task
    data: str
    entries: tuple[MethodResult, ...]
    verdict: str

    @classmethod
    def of(
        cls,
        task: Task,
        data: str,
        entries: Sequence[MethodResult],
        words: str = "",
        against: Sequence[str] = (),
    ) -> "Comparison":
        """Pair up entries that answered the same questions, and word the verdict unless `words` give it.

        `against` has the label of the baseline on each model. The default is chain of thought.
        """
        baselines = [each for each in entries if (each.label in against if against else each.name == COT)]
        paired = tuple(_paired(entry, baselines or entries[:1]) for entry in entries)
        notes = (fallback_note(entry.set_up + entry.evaluation.usage, entry.label) for entry in paired)
        return cls(task, data, paired, words or " ".join(filter(None, [_verdict(paired), *notes])))

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {entry.label: entry.evaluation for entry in self.entries}

    def check(self) -> None:
        """Raise `ModelError` if failed calls leave the comparison without a sound result."""
        check_side_by_side({label: result.failures for label, result in self.evaluations.items()})

    def gain_of_auto(self, entry: MethodResult) -> PairedGain | None:
        """Return the gain over `entry` of `auto` on the same model, if it ran."""
        fitted = [each for each in self.entries if each.name == AUTO and each.model == entry.model]
        return fitted[0].evaluation.gain_over(entry.evaluation) if fitted else None


def _paired(entry: MethodResult, baselines: Sequence[MethodResult]) -> MethodResult:
    """Add the gain over the baseline on the entry's model, or else over the first."""
    is_baseline = any(each is entry for each in baselines)
    reference = next((b for b in baselines if b.model == entry.model and not is_baseline), baselines[0])
    paired = entry.evaluation.gain_over(reference.evaluation)
    return replace(entry, against=reference.label if paired else None, gain=paired)


def ranked(entries: Sequence[MethodResult]) -> list[MethodResult]:
    """Sort the results that have a score, best first and, of equals, cheapest first."""

    def rank(entry: MethodResult) -> tuple[float, ...]:
        result = entry.evaluation
        return -result.score.value, result.cost_per_question or 0, result.tokens_per_question

    return sorted((entry for entry in entries if entry.evaluation.scored), key=rank)


def samples_at_equal_spending(result: Evaluation, sampled: Evaluation, *, money: bool = False) -> int:
    """Return how many samples Self-Consistency gets for what `result` spent, or 0 if that buys no vote.

    Args:
        sampled: Chain of thought or Self-Consistency, whose calls show the price of one sample.
        money: Whether to count money where it is known, and not tokens.
    """
    spent, samples = _own_usage(result), _own_usage(sampled)
    if not (result.scored and samples.calls):
        return 0
    if money and spent.cost is not None and samples.cost:
        calls = samples.calls * spent.cost / samples.cost
    else:
        calls = samples.calls * spent.tokens / samples.tokens if samples.tokens else spent.calls
    return samples_bought(calls / len(result.scored))


def _own_usage(result: Evaluation) -> Usage:
    """Return what the policy spent, without the rest of a user's module, which every entry pays alike."""
    return total(
        outcome.decision.responses.usage if outcome.decision.responses.cells else outcome.usage
        for outcome in result.scored
    )


def _verdict(entries: Sequence[MethodResult]) -> str:
    """Compare the best entry with its baseline, or a winning baseline with the runner-up.

    If an outage struck any entry, say why there is no verdict.
    """
    struck = [entry for entry in entries if entry.evaluation.failures.is_outage()]
    best = (struck or ranked(entries) or entries)[0]
    is_first = len(entries) > 1 and best.evaluation.failures.is_sound()
    other = best.against or next((entry.label for entry in ranked(entries) if entry is not best), None)
    return verdict(
        f"{best.label} came first and" if is_first else best.label,
        best.evaluation,
        {entry.label: entry.evaluation for entry in entries if entry.label == other},
        comparisons=max(1, sum(entry.gain is not None for entry in entries)),
    )
