"""The evidence for a policy, from questions that neither the race nor the search saw."""

import asyncio
import math
from collections.abc import Callable, Sequence

from manyways.core.cells import GradedRow
from manyways.core.concurrency import cancel, gather, map_in_order
from manyways.core.intervals import Estimate, PairedGain, paired_gain, wilson
from manyways.core.usage import total
from manyways.programs.policies.base import Decision, Policy, decide
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import COT, PROGRAM, SELF_CONSISTENCY, Evidence, Measured

# Below this many questions, an interval is wider than any gain that one could hope for.
FEW_QUESTIONS = 30


async def check(
    policy: Policy,
    rows: Sequence[GradedRow],
    *,
    cot: str,
    samples: Sequence[str],
    width: int,
    tokens: float | None = None,
    baselines: bool = True,
) -> Evidence:
    """Run the policy on unseen rows, beside the `cot` way and a vote of `samples` at equal tokens.

    `tokens` is the mean that Self-Consistency must match. It defaults to what the policy spends here.
    """
    singles = zip((COT, SELF_CONSISTENCY), (cot, *samples), strict=False) if baselines else ()
    others = await gather(_measure(name, Vote(ways=(way,)), rows, width) for name, way in singles)
    each = others[1].tokens if len(others) > 1 else 0.0
    program = await _measure_program(policy, rows, width, samples if tokens is None else (), each)
    notes = []
    if baselines and samples:
        budget = program.tokens if tokens is None else tokens
        wanted = whole_samples(budget / each if each else program.calls)
        others[1] = await _measure(SELF_CONSISTENCY, Vote(ways=tuple(samples[:wanted])), rows, width)
        if wanted > len(samples):
            notes.append(
                f"The program's tokens would buy {wanted} samples of Self-Consistency, but there were only "
                f"{len(samples)}, so that comparison favours the program."
            )
    gains = {other.name: _gain(program, other) for other in others}
    return Evidence(
        questions=len(rows),
        methods=(program, *others),
        gains=gains,
        verdict=_verdict(program.accuracy, gains, is_cot=policy.ways == (cot,)),
        notes=tuple(notes),
    )


def whole_samples(samples: float) -> int:
    """Rounded up, so that Self-Consistency never has fewer tokens than its rival."""
    return max(1, math.ceil(round(samples, 6)))


async def _measure_program(
    policy: Policy, rows: Sequence[GradedRow], width: int, samples: Sequence[str], each: float
) -> Measured:
    """Start each further sample as soon as the program has spent enough to need it, so that none waits."""
    started: list[asyncio.Future[Measured]] = []
    spent = 0

    def keep_up(decision: Decision) -> None:
        nonlocal spent
        spent += decision.seen.usage.tokens
        needed = whole_samples(spent / len(rows) / each) if each else 0
        for way in samples[1 + len(started) : needed]:
            started.append(asyncio.ensure_future(_measure(way, Vote(ways=(way,)), rows, width)))

    try:
        program = await _measure(PROGRAM, policy, rows, width, keep_up)
        await gather(started)
    finally:
        await cancel(started)
    return program


async def _measure(
    name: str,
    policy: Policy,
    rows: Sequence[GradedRow],
    width: int,
    on_decision: Callable[[Decision], None] = lambda decision: None,
) -> Measured:
    async def answer(row: GradedRow) -> Decision:
        on_decision(decision := await decide(policy, row.row))
        return decision

    decisions = [decision async for decision in map_in_order(answer, rows, width=width)]
    outcomes = {
        row.id: decision.cell is not None and bool(row.grade(decision.cell))
        for row, decision in zip(rows, decisions, strict=True)
        if not decision.failed
    }
    usage, n = total(decision.seen.usage for decision in decisions), max(len(rows), 1)
    return Measured(
        name=name,
        accuracy=wilson(sum(outcomes.values()), len(outcomes)),
        tokens=usage.tokens / n,
        calls=usage.calls / n,
        cost=None if usage.cost is None else usage.cost / n,
        failed=sum(decision.failed for decision in decisions),
        outcomes=outcomes,
    )


def _gain(ours: Measured, theirs: Measured) -> PairedGain:
    both = [id_ for id_ in ours.outcomes if id_ in theirs.outcomes]
    return paired_gain([ours.outcomes[id_] for id_ in both], [theirs.outcomes[id_] for id_ in both])


def _verdict(accuracy: Estimate, gains: dict[str, PairedGain], *, is_cot: bool) -> str:
    if accuracy.n == 0:
        return "No unseen question was answered, so nothing is known of the program's accuracy."
    subject = "the program, which is plain chain of thought," if is_cot else "the program"
    sentence = (
        f"On {accuracy.n} unseen question{'s' * (accuracy.n != 1)} {subject} got {accuracy.value:.0%} right "
        f"(95% interval {accuracy.low:.0%} to {accuracy.high:.0%})"
    )
    rivals = {COT: "chain of thought", SELF_CONSISTENCY: "Self-Consistency at equal tokens"}
    claims = [_claim(gain, rivals[name]) for name, gain in gains.items() if not (is_cot and name == COT)]
    if claims:
        sentence += f", {' and '.join(claims)}"
    return sentence + ("; so few questions prove little." if accuracy.n < FEW_QUESTIONS else ".")


def _claim(paired: PairedGain, rival: str) -> str:
    points = 100 * paired.gain.value
    if paired.wins == paired.losses:
        return f"level with {rival}"
    proof = f"p = {paired.p_value:.2g}" if paired.p_value < 0.05 else "which could be chance"
    return f"{abs(points):.1f} points {'above' if points > 0 else 'below'} {rival} ({proof})"
