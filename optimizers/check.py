"""The check: a policy and its rivals, run on questions that neither the race nor the search saw."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from manyways.core.cells import GradedRow
from manyways.core.concurrency import cancel, gather, map_in_order
from manyways.core.intervals import (
    Estimate,
    PairedGain,
    macro_f1,
    macro_f1_gain,
    mean_amount,
    mean_grade,
    paired_gain,
)
from manyways.core.usage import Usage, total
from manyways.optimizers.fitting.settings import SearchSettings, Unit
from manyways.optimizers.targets import refuted_targets
from manyways.optimizers.verdict import no_verdict, verdict
from manyways.programs.baselines.sampling import FEWEST_SAMPLES, samples_bought
from manyways.programs.failures import Failures, is_lost
from manyways.programs.file import BEST_MODEL, COT, PROGRAM, SELF_CONSISTENCY, Evidence, Measured
from manyways.programs.policies.base import Decision, Policy, decide
from manyways.programs.policies.vote import Vote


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

    The rivals are the way `cot`, `best_way`, the best single way of several models, and a vote of as many
    `samples` as the policy's spending buys (in money if that is the `unit`, and else in tokens), if it buys
    a vote at all. Where the policy abstains, so do they. The evidence also says whether the targets in the
    settings `targets` were met.
    """
    settings = targets or SearchSettings()
    singles = {COT: cot, BEST_MODEL: best_way}
    policies = {name: Vote(ways=(way,)) for name, way in singles.items() if way and baselines}
    runner = _Runner(rows, width)
    rivals = dict(zip(policies, await gather(map(runner.run, policies.values())), strict=True))
    size = ""
    if rows and len(samples) >= FEWEST_SAMPLES and (one_sample := rivals.get(COT)):
        equal = "money" if unit == "money" and one_sample.usage.cost else "tokens"
        bought = partial(_samples_bought, one_sample.usage, equal == "money", len(rows))
        program = await runner.run_beside_samples(policy, min_confidence, samples, bought)
        if wanted := bought(program.usage):
            vote = await runner.run(Vote(ways=tuple(samples[:wanted])))
            rivals = {COT: one_sample, SELF_CONSISTENCY: vote} | rivals
        size = f"at equal {equal}"
        if wanted > len(samples):
            size = f"with {len(samples)} samples (the program's {equal} would buy {wanted})"
    else:
        program = await runner.run(policy, min_confidence)

    names = {
        PROGRAM: "the program",
        COT: "chain of thought",
        SELF_CONSISTENCY: f"Self-Consistency {size}",
        BEST_MODEL: f"the best single model ({best_way})",
    }
    runs = {PROGRAM: program, **rivals}
    notes = [note for name, run in runs.items() if (note := run.failures.effect(names[name]))]
    if min_confidence:
        notes.append(f"It abstains below a confidence of {min_confidence:.3g}, which counts as a miss.")
    if (level := _equal_precision(program, settings.target_precision) if rivals else None) is not None:
        unheld = (f"{names[n]} scores {mean_grade(run.scores).value:.0%}" for n, run in rivals.items())
        notes.append(
            "The rivals abstain too, each at the threshold that suits these very questions best. "
            f"With no abstaining, {' and '.join(unheld)}."
        )
        rivals = {name: run.at_precision(level) for name, run in rivals.items()}

    evidence = _evidence(program, rivals, rows, metric).model_copy(
        update={"notes": tuple(notes), "equal_precision": level}
    )
    if not (rows and program.failures.is_sound(gated=settings.targets.is_gate)):
        return evidence.model_copy(update={"sound": False, "verdict": no_verdict(program.failures)})
    # A program that is one of its rivals is not compared with itself.
    itself = {name for name, way in singles.items() if policy.ways == (way,) and level is None}
    subject = "the program, which is plain chain of thought," if COT in itself else "the program"
    named = {
        name: names[name] for name, run in rivals.items() if name not in itself and run.failures.is_sound()
    }
    costs = [each.cost for each in program.usages if each.cost is not None]
    refuted = refuted_targets(
        settings.targets,
        evidence.metric,
        evidence.methods[0].accuracy,
        program.precision,
        cost=mean_amount(costs) if len(costs) == len(rows) else None,
        tokens=mean_amount([each.tokens for each in program.usages]),
    )
    words = verdict(evidence, subject, named, settings, program.precision)
    return evidence.model_copy(update={"verdict": words, "refuted": tuple(refuted)})


@dataclass(frozen=True, slots=True)
class _Answer:
    """What a policy gave to one question. The key is None where it gave nothing."""

    key: str | None
    grade: float
    sureness: float
    """Orders the answers of one run, for a rival that must abstain."""
    withheld: bool = False

    @property
    def given(self) -> str | None:
        return None if self.withheld else self.key

    @property
    def score(self) -> float:
        return 0.0 if self.withheld else self.grade


@dataclass(frozen=True, slots=True)
class _PolicyRun:
    """One policy's run on the unseen questions."""

    answers: Mapping[str, _Answer]
    """By id, less the questions that were lost to an outage."""
    usage: Usage
    """The policy's own, which is what buys samples."""
    usages: Sequence[Usage]
    """Of each question, with all that a module spends around the policy."""
    failures: Failures
    may_abstain: bool

    @property
    def scores(self) -> list[float]:
        return [answer.score for answer in self.answers.values()]

    @property
    def precision(self) -> Estimate:
        return mean_grade([answer.grade for answer in self.answers.values() if answer.given is not None])

    def at_precision(self, level: float) -> "_PolicyRun":
        """Withhold the least sure answers, as few as it takes for the rest to reach a precision."""
        given = sorted((a for a in self.answers.values() if a.key is not None), key=lambda a: -a.sureness)
        threshold, count, right = math.inf, 0, 0.0
        for sureness, equals in groupby(given, key=lambda answer: answer.sureness):
            grades = [answer.grade for answer in equals]
            count, right = count + len(grades), right + sum(grades)
            if round(right / count - level, 9) >= 0:
                threshold = sureness
        answers = {id_: replace(a, withheld=a.sureness < threshold) for id_, a in self.answers.items()}
        return replace(self, answers=answers, may_abstain=True)

    def measured(self, name: str, gold: Mapping[str, str] | None) -> Measured:
        """Sum the run up: by macro-F1 if the gold classes are given, and else by its mean grade."""
        usage, precision, n = total(self.usages), self.precision, max(self.failures.questions, 1)
        is_partial = self.may_abstain or self.failures.failed > 0
        return Measured(
            name=name,
            accuracy=(
                macro_f1([gold[id_] for id_ in self.answers], [a.given for a in self.answers.values()])
                if gold
                else mean_grade(self.scores)
            ),
            tokens=usage.tokens / n,
            calls=usage.calls / n,
            cost=None if usage.cost is None else usage.cost / n,
            failed=self.failures.failed,
            coverage=precision.n / n if is_partial else 1.0,
            precision=precision if is_partial and precision.n else None,
            outcomes={id_: answer.grade for id_, answer in self.answers.items()},
        )

    def gain_over(self, rival: "_PolicyRun", gold: Mapping[str, str] | None) -> PairedGain:
        both = [id_ for id_ in self.answers if id_ in rival.answers]
        if gold:
            ours, theirs = ([run.answers[id_].given for id_ in both] for run in (self, rival))
            return macro_f1_gain([gold[id_] for id_ in both], ours, theirs)
        return paired_gain(*([run.answers[id_].score for id_ in both] for run in (self, rival)))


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
            on_usage(decision.responses.usage)
            return decision.abstain_below(min_confidence)

        decisions = [decision async for decision in map_in_order(answer, self.rows, width=self.width)]
        answers = {}
        for row, decision in zip(self.rows, decisions, strict=True):
            if not is_lost(decision):
                cell = decision.cell
                # A user's metric may be slow, may wait for a model, and may not be thread-safe.
                async with self._grading:
                    grade = float(await asyncio.to_thread(row.grade, cell)) if cell else 0.0
                withheld = cell is None and decision.best_guess is not None
                answers[row.id] = _Answer(cell.key if cell else None, grade, _sureness(decision), withheld)
        own = total(decision.responses.usage for decision in decisions)
        usages = [
            row.usage(d.responses.usage, d.best_guess) for row, d in zip(self.rows, decisions, strict=True)
        ]
        return _PolicyRun(answers, own, usages, Failures.of(decisions), min_confidence > 0)

    async def run_beside_samples(
        self, policy: Policy, min_confidence: float, samples: Sequence[str], bought: Callable[[Usage], int]
    ) -> _PolicyRun:
        """Run a policy, and ask each sample as soon as its spending buys it, so that none waits."""
        started: list[asyncio.Future[None]] = []
        spent = Usage()

        async def ask(way: str) -> None:
            async for _ in map_in_order(lambda row: row.row.cell(way), self.rows, width=self.width):
                pass

        def keep_up(usage: Usage) -> None:
            nonlocal spent
            spent += usage
            started.extend(asyncio.ensure_future(ask(way)) for way in samples[len(started) : bought(spent)])

        try:
            run = await self.run(policy, min_confidence, keep_up)
            await gather(started)
        finally:
            await cancel(started)
        return run


def _sureness(decision: Decision) -> float:
    """Return a vote's agreeing share or, for a lone reply, the chance that the model itself gives it."""
    if (cell := decision.cell) is None or len(decision.responses.cells) > 1:
        return decision.pick.confidence
    return (cell.confidence or 0.0) if cell.logprob is None else math.exp(min(cell.logprob, 0.0))


def _equal_precision(program: _PolicyRun, target: float | None) -> float | None:
    """Return the precision that rivals are held to, or None if the program withheld no answer."""
    if not any(answer.withheld for answer in program.answers.values()):
        return None
    return min(target or 1.0, program.precision.value) if program.precision.n else target


def _samples_bought(each: Usage, in_money: bool, questions: int, spent: Usage) -> int:
    if in_money and spent.cost is not None and each.cost:
        return samples_bought(spent.cost / each.cost)
    return samples_bought(spent.tokens / each.tokens if each.tokens else spent.calls / questions)


def _evidence(
    program: _PolicyRun, rivals: Mapping[str, _PolicyRun], rows: Sequence[GradedRow], metric: str
) -> Evidence:
    """Return the figures, with no words yet."""
    runs = {PROGRAM: program, **rivals}
    is_graded = any(answer.grade % 1 for run in runs.values() for answer in run.answers.values())
    gold = {row.id: str(row.gold_class) for row in rows} if metric == "macro-f1" else None
    return Evidence(
        questions=len(rows),
        methods=tuple(run.measured(name, gold) for name, run in runs.items()),
        gains={name: program.gain_over(rival, gold) for name, rival in rivals.items()},
        verdict="",
        metric="grade" if metric == "accuracy" and is_graded else metric,
    )
