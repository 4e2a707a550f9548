"""The verdict: the check's figures in plain words."""

from collections.abc import Mapping

from manyways.core.intervals import Estimate, PairedGain, mean_grade
from manyways.core.text import counted
from manyways.optimizers.fitting.choice import target_outcomes
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.spec import SELF_CONSISTENCY, Evidence, Measured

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
    evidence: Evidence, subject: str, rivals: Mapping[str, str], targets: SearchSettings | None
) -> str:
    """Say how the program scored, how it stands to each of `rivals`, and whether it met its targets.

    `rivals` gives the words for each method that is to be named.
    """
    program, *others = evidence.methods
    if not evidence.sound:
        return _no_result(program, evidence.questions)
    score = program.accuracy
    style = ".0%" if evidence.metric in ("accuracy", "agreement") else ".2f"
    scored = _SCORES.get(evidence.metric, _SCORES["grade"]).format(format(score.value, style))
    opening = f"On {counted(score.n, 'unseen question')} {subject} {scored} {_interval(score, style)}"
    claims = [
        _claim(evidence.gains[rival.name], rivals[rival.name], program, rival)
        for rival in others
        if rival.name in rivals and not mostly_failed(rival)
    ]
    if claims:
        opening += f", {(' and ' if len(claims) == 2 else '; ').join(claims)}"
    sentences = [opening + ("; so few questions prove little." if score.n < FEW_QUESTIONS else ".")]
    if precision := program.precision:
        sentences.append(
            f"It answered {program.coverage:.0%} of them, with a precision of {precision.value:.0%} "
            f"{_interval(precision, '.0%')}."
        )
    elif not program.coverage:
        sentences.append("It abstained on all of them.")
    if targets:
        # A program that never abstains is as precise as it is accurate.
        precision = precision or mean_grade(list(program.outcomes.values()) if program.coverage else [])
        sentences += target_outcomes(targets, evidence.metric, score, precision, program.cost)
    return " ".join(sentences)


def mostly_failed(method: Measured) -> bool:
    """Return whether too few of a method's questions were answered for its figures to mean anything."""
    return method.failed > method.accuracy.n or not method.accuracy.n


def _no_result(program: Measured, questions: int) -> str:
    if not program.accuracy.n:
        return "No unseen question was answered, so nothing is known of the program's accuracy."
    return (
        f"The check gave no result: calls failed on {program.failed} of the {questions} unseen questions, "
        "and the rest are no fair sample. Mend the cause and run it again: paid replies are kept."
    )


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
