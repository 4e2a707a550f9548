"""Whether a compile paid off, in a few words."""

from typing import Literal, NamedTuple

from manyways.core.intervals import PairedGain
from manyways.programs.spec import COT, PROGRAM, SELF_CONSISTENCY, ProgramSpec

_CHEAPER = 0.9


class Standing(NamedTuple):
    tone: Literal["good", "plain", "bad"]
    words: str


def standing(spec: ProgramSpec) -> Standing:
    evidence = spec.evidence
    if evidence is None or not evidence.methods or not evidence.methods[0].accuracy.n:
        return Standing("plain", "Not checked on unseen questions")
    if evidence.overlap:
        return Standing("bad", "Not a fair check: some test questions were seen")
    if spec.policy.ways == (COT,):
        return Standing("plain", "The program is plain chain of thought")
    if COT not in evidence.gains:
        return Standing("plain", "Not compared with a baseline")
    over_cot, over_sampling = _sign(evidence.gains[COT]), _sign(evidence.gains.get(SELF_CONSISTENCY))
    if over_cot < 0:
        return Standing("bad", "Did not pay off: worse than chain of thought")
    if over_sampling < 0:
        return Standing("bad", "Did not pay off: worse than Self-Consistency")
    if over_cot == 0:
        tokens = {method.name: method.tokens for method in evidence.methods}
        saving = tokens.get(PROGRAM, 0) < _CHEAPER * tokens.get(COT, 0)
        return Standing("plain", "No clear gain over chain of thought" + ", but fewer tokens" * saving)
    if over_sampling > 0:
        return Standing("good", "Paid off: beat both baselines")
    if SELF_CONSISTENCY in evidence.gains:
        return Standing("good", "Beat chain of thought, but not clearly Self-Consistency")
    return Standing("good", "Beat chain of thought")


def _sign(paired: PairedGain | None) -> int:
    """0 for a difference that could be chance."""
    if paired is None or paired.p_value >= 0.05:
        return 0
    return 1 if paired.wins > paired.losses else -1
