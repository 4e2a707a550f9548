"""Results in plain words: the verdict on an evaluation and its targets, and a program's headline."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from manyways.core.display import interval, money
from manyways.core.intervals import Estimate, PairedGain, mean_amount, wilson
from manyways.core.text import counted
from manyways.core.usage import Usage
from manyways.evals.evaluate import Evaluation
from manyways.evals.metrics import SCORE_NAMES
from manyways.programs.evidence import (
    BEST_MODEL,
    CLASSIFIER,
    COT,
    SELF_CONSISTENCY,
    Evidence,
    LearningCurve,
    Measured,
    Targets,
)

if TYPE_CHECKING:
    from manyways.programs.file import ProgramSpec

BASELINES = {
    BEST_MODEL: "the best single model",
    COT: "chain of thought",
    SELF_CONSISTENCY: "Self-Consistency",
    CLASSIFIER: "the classifier alone",
}
"""The words for each baseline of a compile, by its name in the program file."""


def own_words(name: str) -> str:
    """Return the words for a baseline that is the user's own, such as "your prompt"."""
    return name if name.startswith("your ") else f'your way "{name}"'


_FEW_QUESTIONS = 30
"""Below this many, an interval is wider than any gain that one could hope for."""
_SIGNIFICANT = 0.05
_WORTH_LABELLING = 0.03
"""A gain in accuracy that is surely less than this is not worth twice the labels."""
_CHEAPER, _COSTLIER = 0.9, 1.25
"""Between these multiples, a headline counts two prices as equal."""
_SCORES = {"accuracy": "got {} right", "agreement": "agreed with the reference model on {}"}
_NO_CALL_SCORES = {
    **dict.fromkeys(("accuracy", "macro-f1"), "got {} of those right"),
    "agreement": "agreed with the reference model on {} of those",
}


def verdict(
    subject: str,
    result: Evaluation,
    baselines: Mapping[str, Evaluation] | None = None,
    *,
    targets: Targets | None = None,
    equal_precision: float | None = None,
    comparisons: int = 1,
) -> str:
    """Say how `subject` scored, how it compares with each baseline, and whether it met its targets.

    Args:
        baselines: Evaluations on the same questions, by the words that name them.
        equal_precision: The precision at which the baselines were made to abstain, if they were. They are
            then compared by how many questions they answer.
        comparisons: How many entries `subject` was picked from as the best. Its p-value must then pass
            Bonferroni's stricter bar.
    """
    targets, failures = targets or Targets(), result.failures
    if not (result.scored and failures.is_sound(gated=targets.is_gate)):
        return (
            f"No verdict: calls failed on {failures.failed:,} of the {failures.questions:,} test questions "
            f"of {subject}. Fix the cause and run it again: stored replies are not paid for twice."
        )
    score, precision = result.score, result.precision
    sound = {name: each for name, each in (baselines or {}).items() if each.failures.is_sound()}
    wording = _SCORES.get(result.metric, "had a {1} of {0}")
    scored = wording.format(f"{score.value:.0%}", SCORE_NAMES[result.metric])
    opening = f"On {counted(score.n, 'test question')} {subject} {scored} (95% interval {interval(score)})"
    if failures.lost:
        opening += f", leaving out {failures.lost:,} more that an outage took"
    sentences = [opening + ("; so few questions prove little." if score.n < _FEW_QUESTIONS else ".")]
    if equal_precision is None:
        claims = [_claim(result, name, each, comparisons) for name, each in sound.items()]
        sentences += [f"That is {', and '.join(filter(None, claims))}."] * any(claims)
    if not precision.n:
        sentences.append("It answered none of them.")
    elif precision.n < len(result.scored) or equal_precision is not None:
        sentences.append(
            f"It answered {result.coverage:.0%} of them, with a precision of {precision.value:.0%} "
            f"(95% interval {interval(precision)})."
        )
    sentences += [_settled_with_no_call(result)] * bool(result.no_call.n)
    if sound and equal_precision is not None:
        shares = " and ".join(f"{name} answers {each.coverage:.0%}" for name, each in sound.items())
        sentences.append(f"At equal precision ({100 * equal_precision:.3g}% or more), {shares}.")
    sentences += [str(t) for t in _scored_targets(targets, result.metric, score, precision) if t.found.n]
    if (budget := targets.max_cost_per_question) and (cost := result.cost_per_question) is not None:
        side = "within" if cost <= budget else "over"
        sentences.append(f"A question cost {money(cost)}, {side} the limit of {money(budget)}.")
    return " ".join(sentences)


def _settled_with_no_call(result: Evaluation) -> str:
    free, questions = result.no_call, len(result.scored)
    if free.n == questions:
        return "It settled all of them with no call."
    wording = _NO_CALL_SCORES.get(result.metric, "had a mean grade of {} on those")
    return (
        f"It settled {free.n:,} of the {questions:,} ({free.n / questions:.0%}) with no call, and "
        f"{wording.format(f'{free.value:.0%}')} (95% interval {interval(free)})."
    )


def _claim(result: Evaluation, name: str, baseline: Evaluation, comparisons: int) -> str:
    """Say how far a result is from a baseline and, where they differ in price, by what multiple."""
    if (paired := result.gain_over(baseline)) is None:
        return ""
    ratio, unit = _price_ratio(result.measured(""), baseline.measured(name))
    # Samples that match a budget are rounded up, which is no saving of the program's.
    is_equal = ratio < 1.05 and (ratio > 0.95 or " at equal " in name)
    # The verdict says elsewhere that a program is free, and no price is a multiple of nothing.
    price = "" if is_equal or ratio in (0, math.inf) else f" at {_multiple(ratio)} the {unit}"
    points, low, high = (100 * each for each in (paired.gain.value, paired.gain.low, paired.gain.high))
    if round(points, 1) == 0:
        return f"level with {name}{price}"
    among = f" among {comparisons} comparisons" if paired.p_value < _SIGNIFICANT else ""
    is_clear = paired.p_value < _SIGNIFICANT / comparisons
    proof = f"p = {paired.p_value:.2g}" if is_clear else f"which could be chance{among}"
    side = "above" if points > 0 else "below"
    return f"{abs(points):.1f} points {side} {name} ({low:+.1f} to {high:+.1f}, {proof}){price}"


def _price_ratio(ours: Measured, theirs: Measured) -> tuple[float, str]:
    """Return one price as a multiple of another: in money if both are known, else in tokens or calls."""
    if ours.cost and theirs.cost:
        return ours.cost / theirs.cost, "cost"
    if ours.tokens and theirs.tokens:
        return ours.tokens / theirs.tokens, "tokens"
    return (ours.calls / theirs.calls if theirs.calls else math.inf if ours.calls else 1.0), "calls"


def _multiple(ratio: float) -> str:
    """Write a ratio of prices in words that are followed by "the cost"."""
    if ratio < 0.01:
        return "under a hundredth of"
    return f"{ratio:{'.1f' if ratio > 1 else '.2g'}} times"


class _ScoredTarget(NamedTuple):
    """A target for a score, beside what was measured."""

    name: str
    target: float
    found: Estimate

    @property
    def is_met(self) -> bool:
        return self.found.n > 0 and self.found.value >= self.target

    def __str__(self) -> str:
        outcome = "met" if self.is_met else "missed"
        doubt = ", though that could be chance" if self.found.low < self.target < self.found.high else ""
        target = f"{self.name} of {100 * self.target:g}%"
        return f"The target {target} was {outcome} at {self.found.value:.1%}{doubt}."


def _scored_targets(goal: Targets, metric: str, score: Estimate, precision: Estimate) -> list[_ScoredTarget]:
    """Pair each target for a score with its figure."""
    pairs = (
        (metric.replace("f1", "F1"), goal.target_accuracy, score),
        ("precision", goal.target_precision, precision),
    )
    return [_ScoredTarget(name, target, found) for name, target, found in pairs if target is not None]


def refuted_targets(targets: Targets, result: Evaluation, spent: Sequence[Usage] | None = None) -> list[str]:
    """Word each target that the result refutes: the whole 95% interval lies on its wrong side.

    A sound program that sits just above its target measures below it almost half of the time.

    Args:
        spent: Each question's usage, if that is known of more questions than were scored.
    """
    scored = _scored_targets(targets, result.metric, result.score, result.precision)
    refuted = [str(each) for each in scored if each.found.n and each.found.high < each.target]
    if not (spent := spent or [outcome.usage for outcome in result.scored]):
        return refuted
    costs = [usage.cost for usage in spent if usage.cost is not None]
    budget, limit = targets.max_cost_per_question, targets.max_tokens_per_question
    if budget and len(costs) == len(spent) and round((cost := mean_amount(costs)).low, 12) > budget:
        refuted.append(f"A question cost {money(cost.value)}, over the limit of {money(budget)}.")
    if limit and round((tokens := mean_amount([usage.tokens for usage in spent])).low, 6) > limit:
        refuted.append(f"A question took {tokens.value:,.0f} tokens, over the limit of {limit:g}.")
    return refuted


def more_labels(curve: LearningCurve) -> str:
    """Say whether more labels would pay, by what the classifier gained from their last doubling."""
    gain, (half, whole) = curve.last_gain.gain, curve.labels[-2:]
    if gain.high < _WORTH_LABELLING:
        opening = "More labels would probably add little"
    elif _sign(curve.last_gain) > 0:
        opening = "More labels would probably pay"
    else:
        opening = "It is not clear whether more labels would pay"
    return (
        f"{opening}: going from {half:,} to {whole:,} took the classifier alone from "
        f"{curve.scores[-2].value:.0%} to {curve.scores[-1].value:.0%} on held-out labels "
        f"({100 * gain.value:+.1f} points, 95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})."
    )


class Headline(NamedTuple):
    tone: Literal["good", "plain", "bad"]
    words: str


def headline(spec: "ProgramSpec") -> Headline:
    """Say in a few words whether the compile paid off. Only a gain beyond chance counts."""
    evidence = spec.evidence
    if evidence is None or not evidence.methods or not evidence.methods[0].accuracy.n:
        return Headline("plain", "Not checked on a test set" if spec.labelled else "Built without labels")
    if not evidence.sound:
        return Headline("bad", "Not a fair test: too many calls failed")
    if evidence.overlap:
        return Headline("bad", "Not a fair test: some test questions were in the dev set")
    if on_targets := target_headline(spec):
        return on_targets
    abstained = spec.min_confidence and evidence.methods[0].coverage < 1
    if abstained and not (evidence.equal_precision or evidence.fingerprint):
        return Headline("plain", "Not compared at equal precision")  # as older releases did not
    # A baseline on which most calls failed says nothing of the program.
    own = [
        each
        for each in evidence.methods
        if each.name in evidence.own and each.failed <= evidence.questions / 2
    ]
    if own and spec.policy.ways == (own[0].name,):
        name = own_words(own[0].name)
        if not spec.front or any(_sign(gain) < 0 for gain in evidence.gains.values()):
            return Headline("plain", f"The program is {name}")
        return Headline("plain", f"Nothing beat {name}, so it is the program")
    if not own and spec.policy.ways == (COT,):
        return Headline("plain", "The program is plain chain of thought")
    if not own and COT not in evidence.gains:
        return Headline("plain", "Not compared with a baseline")
    found = _against_baselines(evidence, {own[0].name: own_words(own[0].name)} if own else BASELINES)
    return found._replace(words=found.words + ", at equal precision" * bool(evidence.equal_precision))


def target_headline(spec: "ProgramSpec") -> Headline | None:
    """Judge a tested program by the targets that it was given, if they settle the matter."""
    if not (evidence := spec.evidence) or not evidence.sound:
        return None
    program = evidence.methods[0]
    # A program that answers every question is as precise as it is accurate.
    precision = program.precision or (program.accuracy if program.coverage else wilson(0, 0))
    scored = _scored_targets(spec.targets, evidence.metric, program.accuracy, precision)
    if evidence.refuted or any(each.found.high < each.target for each in scored):
        return Headline("bad", "Target missed")
    if spec.unmet:
        return Headline("bad", "Target cannot be promised")
    if not all(each.is_met for each in scored):
        return Headline("plain", "Target neither shown nor refuted")
    return Headline("good", "Target met") if scored else None


def _against_baselines(evidence: Evidence, words: Mapping[str, str]) -> Headline:
    """Judge a program against the baselines that `words` names: the user's own, or else all of ours."""
    program, *baselines = evidence.methods
    prices = {each.name: _price_ratio(program, each) for each in baselines}
    signs = {name: _sign(evidence.gains[name]) for name in words if name in evidence.gains}
    first = COT if COT in signs else next(iter(signs))

    def at_price(name: str) -> str:
        ratio, unit = prices[name]
        if ratio == math.inf:
            return ", which makes no call"
        return f", at {_multiple(ratio).replace('.0 ', ' ')} the {unit}" if ratio else ", with no call"

    if losses := [name for name, sign in signs.items() if sign < 0]:
        if no_cheaper := [name for name in losses if prices[name][0] >= _CHEAPER]:
            return Headline("bad", f"Did not pay off: worse than {words[no_cheaper[0]]}")
        return Headline("plain", f"Worse than {words[losses[0]]}{at_price(losses[0])}")
    if level := [name for name in (BEST_MODEL, first) if signs.get(name) == 0]:
        baseline, ratio = words[level[0]], prices[level[0]][0]
        if ratio < _CHEAPER:
            return Headline("plain", f"No clear gain or loss against {baseline}{at_price(level[0])}")
        return Headline("plain", f"No clear gain over {baseline}{at_price(level[0]) * (ratio > _COSTLIER)}")
    # Samples of a cheap model can match any price, so they must not excuse that of a ladder.
    costliest = BEST_MODEL if BEST_MODEL in signs else min(signs, key=prices.__getitem__)
    if prices[costliest][0] > _COSTLIER:
        return Headline("plain", f"Beat {words[costliest]}{at_price(costliest)}")
    if not program.calls or first != COT:
        return Headline("good", f"Paid off: beat {words[first]}{at_price(first)}")
    if level := [name for name in (SELF_CONSISTENCY, CLASSIFIER) if signs.get(name) == 0]:
        return Headline("good", f"Beat chain of thought, but not clearly {words[level[0]]}")
    return Headline("good", "Paid off: beat every baseline, and cost no more than the most expensive")


def _sign(paired: PairedGain) -> int:
    """Return the sign of a gain, or 0 if it could be chance."""
    return 0 if paired.p_value >= _SIGNIFICANT else 1 if paired.gain.value > 0 else -1
