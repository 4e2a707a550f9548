"""The check: a policy and its rivals, run on questions that neither the race nor the search saw."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from manyways.core.cells import GradedRow
from manyways.core.concurrency import cancel, gather, map_in_order
from manyways.core.counts import counted
from manyways.core.display import money
from manyways.core.intervals import Estimate, PairedGain, macro_f1, macro_f1_gain, mean_grade, paired_gain
from manyways.core.usage import Usage, total
from manyways.optimizers.fitting.settings import SearchSettings, Unit
from manyways.programs.policies.base import Decision, Policy, decide
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import BEST_MODEL, COT, PROGRAM, SELF_CONSISTENCY, Evidence, Measured

FEW_QUESTIONS = 30
"""Below this many, an interval is wider than any gain that one could hope for."""

_SCORES = {
    "accuracy": "got {} right",
    "agreement": "agreed with the reference model on {}",
    "f1": "had a mean F1 of {}",
    "macro-f1": "had a macro-F1 of {}",
    "grade": "had a mean grade of {}",
}


async def check(
    policy: Policy,
    rows: Sequence[GradedRow],
    *,
    cot: str,
    samples: Sequence[str],
    width: int,
    baselines: bool = True,
    best_way: str | None = None,
    unit: Unit = "tokens",
    metric: str = "accuracy",
    min_confidence: float = 0.0,
    targets: SearchSettings | None = None,
) -> Evidence:
    """Run the policy on unseen rows, and pair it with each rival on the same questions.

    The rivals are the way `cot`, a vote of as many `samples` as the policy's spending buys (in money if that
    is the `unit`, and else in tokens), and `best_way`, the best single way of several models. The verdict
    also says whether the targets in the settings `targets` were met.
    """
    runner = _Runner(rows, width)
    samples = samples if baselines else ()
    singles = {COT: cot, SELF_CONSISTENCY: samples[0] if samples else None, BEST_MODEL: best_way}
    singles_run = {name: way for name, way in singles.items() if way and baselines}
    runs = await gather(runner.run(Vote(ways=(way,))) for way in singles_run.values())
    rivals = dict(zip(singles_run, runs, strict=True))

    one_sample = rivals[SELF_CONSISTENCY].usage if samples else Usage()
    in_money = unit == "money" and bool(one_sample.cost)
    equal = "money" if in_money else "tokens"

    def samples_bought(usage: Usage) -> int:
        if in_money and usage.cost is not None and one_sample.cost:
            return whole_samples(usage.cost / one_sample.cost)
        return whole_samples(
            usage.tokens / one_sample.tokens if one_sample.tokens else usage.calls / len(rows)
        )

    notes = []
    if samples and rows:
        program = await runner.run_beside_samples(policy, min_confidence, samples, samples_bought)
        wanted = samples_bought(program.usage)
        rivals[SELF_CONSISTENCY] = await runner.run(Vote(ways=tuple(samples[:wanted])))
        if wanted > len(samples):
            notes.append(
                f"The program's {equal} would buy {wanted} samples of Self-Consistency, but there were only "
                f"{len(samples)}, so that comparison favours the program."
            )
    else:
        program = await runner.run(policy, min_confidence)

    everyone = {PROGRAM: program, **rivals}
    if metric == "accuracy" and any(grade % 1 for run in everyone.values() for grade in run.grades.values()):
        metric = "grade"
    gold = {row.id: str(row.gold_class) for row in rows} if metric == "macro-f1" else None
    methods = tuple(run.measured(name, gold) for name, run in everyone.items())
    gains = {name: program.gain_over(rival, gold) for name, rival in rivals.items()}
    names = {
        COT: "chain of thought",
        SELF_CONSISTENCY: f"Self-Consistency at equal {equal}",
        BEST_MODEL: f"the best single model ({best_way})",
    }
    # A program that is one of its rivals is not compared with itself.
    itself = {name for name in (COT, BEST_MODEL) if policy.ways == (singles[name],)}
    claims = [
        _claim(gains[rival.name], names[rival.name], methods[0], rival)
        for rival in methods[1:]
        if rival.name not in itself and not _mostly_failed(rival, len(rows))
    ]
    notes += [
        f"The figures of {names.get(each.name, 'the program')} leave out {each.failed} of the {len(rows)} "
        "questions, on which calls failed."
        for each in methods
        if each.failed
    ]
    if min_confidence:
        notes.append(f"It abstains below a confidence of {min_confidence:g}, and each abstention is a miss.")
    subject = "the program, which is plain chain of thought," if COT in itself else "the program"
    sound = not _mostly_failed(methods[0], len(rows))
    verdict = _verdict(subject, methods[0], metric, claims) if sound else _no_result(methods[0], len(rows))
    if sound and targets:
        verdict = " ".join([verdict, *target_outcomes(methods[0], targets)])
    return Evidence(
        questions=len(rows),
        methods=methods,
        gains=gains,
        verdict=verdict,
        notes=tuple(notes),
        metric=metric,
        sound=sound,
    )


def target_outcomes(program: Measured, settings: SearchSettings) -> list[str]:
    """Say of each target in the settings whether the program met it on the unseen questions."""
    # A program that never abstains is as precise as it is accurate.
    precision = program.precision or mean_grade(list(program.outcomes.values()) if program.coverage else [])
    scores = {
        "accuracy": (settings.target_accuracy, program.accuracy),
        "precision": (settings.target_precision, precision),
    }
    outcomes = []
    for name, (target, score) in scores.items():
        if target is not None:
            outcome = "met" if score.value >= target else "missed"
            doubt = ", but its interval holds the target" if score.low < target < score.high else ""
            outcomes.append(
                f"The target {name} of {100 * target:g}% was {outcome} at {score.value:.1%}{doubt}."
            )
    if (budget := settings.max_cost_per_question) and program.cost is not None:
        side = "within" if program.cost <= budget else "over"
        outcomes.append(f"A question cost {money(program.cost)}, {side} the limit of {money(budget)}.")
    return outcomes


def whole_samples(samples: float) -> int:
    """Round up, so that Self-Consistency never spends less than its rival."""
    return max(1, math.ceil(round(samples, 6)))


@dataclass(frozen=True, slots=True)
class _PolicyRun:
    """One policy's answers on the unseen questions. The mappings go by id, and leave out failed questions."""

    keys: Mapping[str, str | None]
    grades: Mapping[str, float]
    usage: Usage
    questions: int
    may_abstain: bool

    def measured(self, name: str, gold: Mapping[str, str] | None) -> Measured:
        """Sum the run up: by macro-F1 if the gold classes are given, and else by its mean grade."""
        answered = [self.grades[id_] for id_, key in self.keys.items() if key is not None]
        usage, n = self.usage, max(self.questions, 1)
        return Measured(
            name=name,
            accuracy=(
                macro_f1([gold[id_] for id_ in self.keys], list(self.keys.values()))
                if gold
                else mean_grade(list(self.grades.values()))
            ),
            tokens=usage.tokens / n,
            calls=usage.calls / n,
            cost=None if usage.cost is None else usage.cost / n,
            failed=self.questions - len(self.grades),
            coverage=len(answered) / max(len(self.grades), 1) if self.may_abstain else 1.0,
            precision=mean_grade(answered) if self.may_abstain and answered else None,
            outcomes=dict(self.grades),
        )

    def gain_over(self, rival: "_PolicyRun", gold: Mapping[str, str] | None) -> PairedGain:
        both = [id_ for id_ in self.grades if id_ in rival.grades]
        if gold:
            ours, theirs = ([run.keys[id_] for id_ in both] for run in (self, rival))
            return macro_f1_gain([gold[id_] for id_ in both], ours, theirs)
        return paired_gain([self.grades[id_] for id_ in both], [rival.grades[id_] for id_ in both])


@dataclass(frozen=True, slots=True)
class _Runner:
    """Runs policies on the same rows, whose cells are paid for once."""

    rows: Sequence[GradedRow]
    width: int
    _grading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(
        self, policy: Policy, min_confidence: float = 0.0, on_usage: Callable[[Usage], None] = lambda _: None
    ) -> _PolicyRun:
        async def answer(row: GradedRow) -> Decision:
            decision = await decide(policy, row.row)
            on_usage(decision.seen.usage)
            return decision.abstain_below(min_confidence)

        decisions = [decision async for decision in map_in_order(answer, self.rows, width=self.width)]
        keys, grades = {}, {}
        for row, decision in zip(self.rows, decisions, strict=True):
            if not decision.failed:
                cell = decision.cell
                keys[row.id] = cell.key if cell else None
                # A user's metric may be slow, may wait for a model, and may not be thread-safe.
                async with self._grading:
                    grades[row.id] = float(await asyncio.to_thread(row.grade, cell)) if cell else 0.0
        usage = total(decision.seen.usage for decision in decisions)
        return _PolicyRun(keys, grades, usage, len(self.rows), min_confidence > 0)

    async def run_beside_samples(
        self, policy: Policy, min_confidence: float, samples: Sequence[str], bought: Callable[[Usage], int]
    ) -> _PolicyRun:
        """Run a policy, and ask each further sample as soon as its spending buys it, so that none waits."""
        started: list[asyncio.Future[None]] = []
        spent = Usage()

        async def ask(way: str) -> None:
            async for _ in map_in_order(lambda row: row.row.cell(way), self.rows, width=self.width):
                pass

        def keep_up(usage: Usage) -> None:
            nonlocal spent
            spent += usage
            started.extend(
                asyncio.ensure_future(ask(way)) for way in samples[1 + len(started) : bought(spent)]
            )

        try:
            run = await self.run(policy, min_confidence, keep_up)
            await gather(started)
        finally:
            await cancel(started)
        return run


def _mostly_failed(method: Measured, questions: int) -> bool:
    return 2 * method.failed > questions or not method.accuracy.n


def _no_result(program: Measured, questions: int) -> str:
    if not program.accuracy.n:
        return "No unseen question was answered, so nothing is known of the program's accuracy."
    return (
        f"The check gave no result: calls failed on {program.failed} of the {questions} unseen questions, "
        "and the rest are no fair sample. Mend the cause and run it again: paid replies are kept."
    )


def _verdict(subject: str, program: Measured, metric: str, claims: Sequence[str]) -> str:
    score = program.accuracy
    style = ".0%" if metric in ("accuracy", "agreement") else ".2f"
    scored = _SCORES.get(metric, _SCORES["grade"]).format(format(score.value, style))
    sentence = f"On {counted(score.n, 'unseen question')} {subject} {scored} {_interval(score, style)}"
    if claims:
        sentence += f", {' and '.join(claims)}"
    sentence += "; so few questions prove little." if score.n < FEW_QUESTIONS else "."
    if precision := program.precision:
        return (
            f"{sentence} It answered {program.coverage:.0%} of them, with a precision of "
            f"{precision.value:.0%} {_interval(precision, '.0%')}."
        )
    return sentence if program.coverage else f"{sentence} It abstained on all of them."


def _interval(estimate: Estimate, style: str) -> str:
    return f"(95% interval {estimate.low:{style}} to {estimate.high:{style}})"


def _claim(paired: PairedGain, name: str, program: Measured, rival: Measured) -> str:
    """Say how the program stands to a rival and, where money tells them apart, at what price."""
    points = 100 * paired.gain.value
    ratio = program.cost / rival.cost if program.cost and rival.cost else 1.0
    price = "" if 0.95 < ratio < 1.05 else f" at {ratio:.{1 if ratio > 1 else 2}f} times its cost"
    if round(points, 1) == 0:
        return f"level with {name}{price}"
    proof = f"p = {paired.p_value:.2g}" if paired.p_value < 0.05 else "which could be chance"
    return f"{abs(points):.1f} points {'above' if points > 0 else 'below'} {name} ({proof}){price}"
