"""The check: a policy and its rivals, run on questions that neither the race nor the search saw."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from manyways.core.cells import GradedRow
from manyways.core.concurrency import cancel, gather, map_in_order
from manyways.core.intervals import PairedGain, macro_f1, macro_f1_gain, mean_grade, paired_gain
from manyways.core.usage import Usage, total
from manyways.optimizers.fitting.settings import SearchSettings, Unit
from manyways.optimizers.verdict import mostly_failed, verdict
from manyways.programs.baselines.sampling import FEWEST_SAMPLES, samples_bought
from manyways.programs.policies.base import Decision, Policy, decide
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import BEST_MODEL, COT, PROGRAM, SELF_CONSISTENCY, Evidence, Measured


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
    a vote at all. The verdict also says whether the targets in the settings `targets` were met.
    """
    singles = {COT: cot, BEST_MODEL: best_way}
    policies = {name: Vote(ways=(way,)) for name, way in singles.items() if way and baselines}
    runner = _Runner(rows, width)
    rivals = dict(zip(policies, await gather(map(runner.run, policies.values())), strict=True))
    equal, notes = "tokens", []
    if rows and len(samples) >= FEWEST_SAMPLES and (one_sample := rivals.get(COT)):
        equal = "money" if unit == "money" and one_sample.usage.cost else "tokens"
        bought = partial(_samples_bought, one_sample, equal == "money")
        program = await runner.run_beside_samples(policy, min_confidence, samples, bought)
        if wanted := bought(program.usage):
            vote = await runner.run(Vote(ways=tuple(samples[:wanted])))
            rivals = {COT: one_sample, SELF_CONSISTENCY: vote} | rivals
        if wanted > len(samples):
            notes.append(
                f"The program's {equal} would buy {wanted} samples of Self-Consistency, but there were only "
                f"{len(samples)}, so that comparison favours the program."
            )
    else:
        program = await runner.run(policy, min_confidence)

    names = {
        COT: "chain of thought",
        SELF_CONSISTENCY: f"Self-Consistency at equal {equal}",
        BEST_MODEL: f"the best single model ({best_way})",
    }
    evidence = _evidence(program, rivals, rows, metric)
    notes += [
        f"The figures of {names.get(each.name, 'the program')} leave out {each.failed} of the {len(rows)} "
        "questions, on which calls failed."
        for each in evidence.methods
        if each.failed
    ]
    if min_confidence:
        notes.append(
            f"It abstains below a confidence of {min_confidence:.3g}, and each abstention is a miss."
        )
    # A program that is one of its rivals is not compared with itself.
    itself = {name for name in (COT, BEST_MODEL) if policy.ways == (singles[name],)}
    subject = "the program, which is plain chain of thought," if COT in itself else "the program"
    words = verdict(evidence, subject, {name: names[name] for name in names.keys() - itself}, targets)
    return evidence.model_copy(update={"verdict": words, "notes": tuple(notes)})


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


def _samples_bought(one_sample: _PolicyRun, in_money: bool, spent: Usage) -> int:
    each = one_sample.usage
    if in_money and spent.cost is not None and each.cost:
        return samples_bought(spent.cost / each.cost)
    return samples_bought(spent.tokens / each.tokens if each.tokens else spent.calls / one_sample.questions)


def _evidence(
    program: _PolicyRun, rivals: Mapping[str, _PolicyRun], rows: Sequence[GradedRow], metric: str
) -> Evidence:
    """Return the figures, with no words yet."""
    runs = {PROGRAM: program, **rivals}
    is_graded = any(grade % 1 for run in runs.values() for grade in run.grades.values())
    gold = {row.id: str(row.gold_class) for row in rows} if metric == "macro-f1" else None
    methods = tuple(run.measured(name, gold) for name, run in runs.items())
    return Evidence(
        questions=len(rows),
        methods=methods,
        gains={name: program.gain_over(rival, gold) for name, rival in rivals.items()},
        verdict="",
        metric="grade" if metric == "accuracy" and is_graded else metric,
        sound=not mostly_failed(methods[0]),
    )
