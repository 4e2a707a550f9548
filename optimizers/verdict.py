"""The verdict: the check's figures in plain words."""

from collections.abc import Mapping, Sequence

from manyways.core.intervals import Estimate, PairedGain
from manyways.core.text import counted
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.targets import target_outcomes
from manyways.programs.failures import Failures
from manyways.programs.file import SELF_CONSISTENCY, Evidence, Measured

FEW_QUESTIONS = 30
"""Below this many, an interval is wider than any gain that one could hope for."""

_SCORES = {
    "accuracy": "got {} right",
    "agreement": "agreed with the reference model on {}",
    "f1": "had a mean F1 of {}",
    "macro-f1": "had a macro-F1 of {}",
    "grade": "had a mean grade of {}",
}


def verdict(
    evidence: Evidence, subject: str, rivals: Mapping[str, str], settings: SearchSettings, precision: Estimate
) -> str:
    """Say how the program scored, how it stands to each of `rivals`, and whether it met its targets.

    `rivals` gives the words for each method that is to be named. `precision` is that of the answers given.
    """
    program, *others = evidence.methods
    named = [rival for rival in others if rival.name in rivals]
    score, level = program.accuracy, evidence.equal_precision
    style = ".0%" if evidence.metric in ("accuracy", "agreement") else ".2f"
    scored = _SCORES.get(evidence.metric, _SCORES["grade"]).format(format(score.value, style))
    opening = f"On {counted(score.n, 'unseen question')} {subject} {scored} {_interval(score, style)}"
    if named and level is None:
        opening += ", " + _listed([_claim(evidence.gains[r.name], rivals[r.name], program, r) for r in named])
    sentences = [opening + ("; so few questions prove little." if score.n < FEW_QUESTIONS else ".")]
    if program.precision:
        sentences.append(
            f"It answered {program.coverage:.0%} of them, with a precision of {precision.value:.0%} "
            f"{_interval(precision, '.0%')}."
        )
    elif not program.coverage:
        sentences.append("It answered none of them.")
    if named and level is not None:
        shares = _listed([f"{rivals[rival.name]} answers {rival.coverage:.0%}" for rival in named])
        sentences.append(f"At equal precision ({100 * level:.3g}% or more), {shares}.")
    return " ".join([*sentences, *target_outcomes(settings, evidence.metric, score, precision, program.cost)])


def no_verdict(failures: Failures) -> str:
    """Say why a check gave no result."""
    return (
        f"The check gave no result: calls failed on {failures.failed} of the {failures.questions} unseen "
        "questions. Fix the cause and run it again: paid replies are kept."
    )


def _listed(claims: Sequence[str]) -> str:
    return (" and " if len(claims) == 2 else "; ").join(claims)


def _claim(paired: PairedGain, name: str, program: Measured, rival: Measured) -> str:
    """Say how the program stands to a rival and, where money tells them apart, at what price."""
    points = 100 * paired.gain.value
    ratio = program.cost / rival.cost if program.cost and rival.cost else 1.0
    # Self-Consistency's samples are rounded up, which is no saving of the program's.
    is_equal = ratio < 1.05 and (ratio > 0.95 or rival.name == SELF_CONSISTENCY)
    price = "" if is_equal else f" at {ratio:{'.1f' if ratio > 1 else '.2g'}} times its cost"
    if round(points, 1) == 0:
        return f"level with {name}{price}"
    proof = f"p = {paired.p_value:.2g}" if paired.p_value < 0.05 else "which could be chance"
    return f"{abs(points):.1f} points {'above' if points > 0 else 'below'} {name} ({proof}){price}"


def _interval(estimate: Estimate, style: str) -> str:
    return f"(95% interval {estimate.low:{style}} to {estimate.high:{style}})"
