"""A compile's outcome in a few words."""

from typing import Literal, NamedTuple

from manyways.core.intervals import PairedGain, wilson
from manyways.evals.metrics import price_ratio
from manyways.optimizers.targets import scored_targets
from manyways.programs.file import BEST_MODEL, COT, SELF_CONSISTENCY, Evidence, ProgramSpec

RIVALS = {BEST_MODEL: "the best single model", COT: "chain of thought", SELF_CONSISTENCY: "Self-Consistency"}
_CHEAPER, _DEARER = 0.9, 1.25
"""Between these multiples, two prices count as equal."""


class Headline(NamedTuple):
    tone: Literal["good", "plain", "bad"]
    words: str


def headline(spec: ProgramSpec) -> Headline:
    """Say in a few words whether the compile paid off. Only a gain beyond chance counts."""
    evidence = spec.evidence
    if evidence is None or not evidence.methods or not evidence.methods[0].accuracy.n:
        return Headline(
            "plain", "Not checked on unseen questions" if spec.labelled else "Built without labels"
        )
    if not evidence.sound:
        return Headline("bad", "Not a fair check: too many calls failed")
    if evidence.overlap:
        return Headline("bad", "Not a fair check: some test questions were seen")
    if on_targets := target_headline(spec):
        return on_targets
    if (
        spec.min_confidence
        and evidence.methods[0].coverage < 1
        and not evidence.equal_precision
        and not evidence.fingerprint
    ):
        return Headline("plain", "Not compared at equal precision")  # as older releases did not
    if spec.policy.ways == (COT,):
        return Headline("plain", "The program is plain chain of thought")
    if COT not in evidence.gains:
        return Headline("plain", "Not compared with a baseline")
    found = _against_rivals(evidence)
    return found._replace(words=found.words + ", at equal precision" * bool(evidence.equal_precision))


def target_headline(spec: ProgramSpec) -> Headline | None:
    """Judge a checked program by the targets that it was given, if they settle the matter."""
    if not (evidence := spec.evidence) or not evidence.sound:
        return None
    program = evidence.methods[0]
    # A program that answers every question is as precise as it is accurate.
    precision = program.precision or (program.accuracy if program.coverage else wilson(0, 0))
    scored = scored_targets(spec.targets, evidence.metric, program.accuracy, precision)
    if evidence.refuted or any(each.found.high < each.target for each in scored):
        return Headline("bad", "Target missed")
    if spec.unmet:
        return Headline("bad", "Target cannot be promised")
    if not all(each.is_met for each in scored):
        return Headline("plain", "Target neither shown nor refuted")
    return Headline("good", "Target met") if scored else None


def _against_rivals(evidence: Evidence) -> Headline:
    program, *rivals = evidence.methods
    prices = {r.name: price_ratio([program.cost, r.cost], [program.tokens, r.tokens]) for r in rivals}
    signs = {name: _sign(evidence.gains[name]) for name in RIVALS if name in evidence.gains}

    def at_price(name: str) -> str:
        return ", at {:.2g} times the {}".format(*prices[name])

    if losses := [name for name, sign in signs.items() if sign < 0]:
        if no_dearer := [name for name in losses if prices[name][0] >= _CHEAPER]:
            return Headline("bad", f"Did not pay off: worse than {RIVALS[no_dearer[0]]}")
        return Headline("plain", f"Worse than {RIVALS[losses[0]]}{at_price(losses[0])}")
    if level := [name for name in (BEST_MODEL, COT) if signs.get(name) == 0]:
        rival, ratio = RIVALS[level[0]], prices[level[0]][0]
        if ratio < _CHEAPER:
            return Headline("plain", f"No clear gain or loss against {rival}{at_price(level[0])}")
        return Headline("plain", f"No clear gain over {rival}{at_price(level[0]) * (ratio > _DEARER)}")
    # Samples of a cheap model can match any price, so they must not excuse that of a ladder.
    costliest = BEST_MODEL if BEST_MODEL in signs else min(signs, key=prices.__getitem__)
    if prices[costliest][0] > _DEARER:
        return Headline("plain", f"Beat {RIVALS[costliest]}{at_price(costliest)}")
    if signs.get(SELF_CONSISTENCY) == 0:
        return Headline("good", "Beat chain of thought, but not clearly Self-Consistency")
    return Headline("good", "Paid off: beat every rival, and cost no more than the costliest")


def _sign(paired: PairedGain) -> int:
    """Return the sign of a gain, or 0 if it could be chance."""
    return 0 if paired.p_value >= 0.05 else 1 if paired.gain.value > 0 else -1
