"""The one scorer: run a program or a policy on the examples of a table, and grade its answers."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, aclosing, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, Self

from manyways.answers import RecordType, answer_type_for
from manyways.core.concurrency import map_in_order
from manyways.core.errors import OUTAGE, CallFailed
from manyways.core.intervals import Estimate, PairedGain, macro_f1, macro_f1_gain, mean_grade, paired_gain
from manyways.core.task import Example, Task
from manyways.core.usage import Usage, total
from manyways.evals.metrics import class_of, given_class, gold_class
from manyways.evals.table import Row, Table
from manyways.programs.evidence import Measured
from manyways.programs.failures import Failures, failure_of
from manyways.programs.policies.base import ABSTAIN, Decision, Policy, Responses, decide, replay

if TYPE_CHECKING:
    from manyways.programs.program import Program

MissCause = Literal["no way was right", "outvoted", "unreadable", "cut off", "low confidence", "call failed"]

NO_DECISION = Decision(ABSTAIN, Responses(), 0)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One example, the answer that it got, and that answer's grade and cost."""

    example: Example
    answer: str | None
    grade: float = 0.0
    """From 0 to 1. A question with no answer gets 0."""
    usage: Usage = field(default_factory=Usage)
    error: CallFailed | None = None
    """The failed call that left it without an answer."""
    decision: Decision = NO_DECISION
    """The replies behind the answer, if a policy chose it."""
    way_grades: Mapping[str, float] = field(default_factory=dict)
    """Of each way that was asked and graded, whether or not its answer was chosen."""
    gold_class: str | None = None
    key: str | None = None
    """The class of the answer, where the gold answer has one."""

    @classmethod
    def ungraded(cls, example: Example, decision: Decision) -> "Outcome":
        """Describe a decision on a question whose gold answer is not known."""
        answer = decision.cell.answer if decision.cell else None
        return cls(example, answer, 0.0, decision.responses.usage, failure_of(decision), decision)

    @classmethod
    def of(cls, row: Row, decision: Decision) -> "Outcome":
        """Grade a decision. A user's metric is run on the answer alone, not on the other ways' replies."""
        cell, grade = decision.cell, row.grade_decision(decision)
        grades = {way: row.known_grade(reply) for way, reply in decision.responses.cells.items()}
        return cls(
            row.example,
            cell.answer if cell else None,
            grade,
            row.usage(decision),
            failure_of(decision),
            decision,
            {way: known for way, known in grades.items() if known is not None},
            row.gold_class,
            cell.key if cell else None,
        )

    @classmethod
    def of_output(cls, task: Task, example: Example, answer: str | None, grade: float, **more: Any) -> Self:
        """Describe any module's output, which the caller has graded. `more` are the other fields."""
        key = class_of(task, example, answer)
        return cls(example, answer, grade, gold_class=gold_class(task, example), key=key, **more)

    @property
    def lost(self) -> bool:
        """Whether an outage took the question, which leaves it out of every score."""
        return self.error is not None and self.error.reason == OUTAGE

    @property
    def withheld(self) -> bool:
        """Whether there was an answer, but too little confidence to give it."""
        return self.answer is None and self.decision.cell is None and self.decision.best_guess is not None

    @property
    def needed_no_call(self) -> bool:
        """Whether free ways alone, such as the classifier or a rule, gave the answer."""
        return self.answer is not None and bool(self.decision.responses.cells) and not self.usage.calls

    @property
    def oracle(self) -> float:
        """The best grade of any way that was asked."""
        return max([self.grade, *self.way_grades.values()])

    @property
    def cause(self) -> MissCause | None:
        """Why the grade is short of 1. A question that an outage took is no miss, and so has no cause."""
        cells = self.decision.responses.cells
        if self.lost or self.grade >= 1:
            return None
        if self.error:
            return "call failed"
        if self.withheld:
            return "low confidence"
        if self.answer is None:
            return "cut off" if any(cell.status == "truncated" for cell in cells.values()) else "unreadable"
        if self.oracle > self.grade:
            return "outvoted"
        ungraded = any(
            cell.status == "answered" and way not in self.way_grades for way, cell in cells.items()
        )
        return None if ungraded else "no way was right"


@dataclass(frozen=True)
class Evaluation:
    """The outcome of every question. Those that an outage took count against coverage alone."""

    task: Task
    outcomes: tuple[Outcome, ...]
    metric: str = "accuracy"
    """One of `metrics.SCORE_NAMES`."""
    labelled: bool = True
    """False for a program that was built without labels, and so claims no confidence."""

    @classmethod
    def of(cls, task: Task, outcomes: Iterable[Outcome], metric: str, *, labelled: bool = True) -> Self:
        """Gather the outcomes. Where they have partial credit, an accuracy is called a mean grade."""
        outcomes = tuple(outcomes)
        partial_credit = bool(task.fields) or any(0 < outcome.grade < 1 for outcome in outcomes)
        return cls(task, outcomes, "grade" if metric == "accuracy" and partial_credit else metric, labelled)

    @cached_property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.lost]

    @cached_property
    def failures(self) -> Failures:
        return Failures.of([outcome.error for outcome in self.outcomes])

    @property
    def failed(self) -> int:
        return self.failures.failed

    @property
    def missing(self) -> int:
        """How many of the questions an earlier run's rows have no result for."""
        return len(self.outcomes) - len(self.scored) - self.failures.lost

    @property
    def replies(self) -> Counter[str]:
        """How many replies answered, abstained, were truncated or failed."""
        return Counter(
            cell.status for outcome in self.outcomes for cell in outcome.decision.responses.cells.values()
        )

    @property
    def score(self) -> Estimate:
        """The figure that the metric asks for."""
        return self.macro_f1 if self.metric == "macro-f1" else self.accuracy

    @cached_property
    def accuracy(self) -> Estimate:
        """The mean grade."""
        return mean_grade([outcome.grade for outcome in self.scored])

    @property
    def oracle(self) -> Estimate:
        """The mean of each question's best grade among the ways that were asked."""
        return mean_grade([outcome.oracle for outcome in self.scored])

    @cached_property
    def precision(self) -> Estimate:
        """The mean grade of the answers that were given."""
        return mean_grade([outcome.grade for outcome in self.scored if outcome.answer is not None])

    @cached_property
    def no_call(self) -> Estimate:
        """The mean grade of the answers that needed no call."""
        return mean_grade([outcome.grade for outcome in self.scored if outcome.needed_no_call])

    @property
    def abstained(self) -> int:
        return len(self.outcomes) - self.missing - self.failed - self.precision.n

    @property
    def coverage(self) -> float:
        """The share of all the questions that got an answer."""
        return self.precision.n / max(len(self.outcomes) - self.missing, 1)

    @cached_property
    def macro_f1(self) -> Estimate:
        return macro_f1(*self.classes)

    @cached_property
    def classes(self) -> tuple[list[str], list[str | None]]:
        """The gold class and the given one of each scored question.

        An answer that is accepted counts as the gold class, even where a question has several.
        """
        labelled = [outcome for outcome in self.scored if outcome.gold_class is not None]
        given = [given_class(outcome.gold_class, outcome.key, outcome.grade) for outcome in labelled]
        return [str(outcome.gold_class) for outcome in labelled], given

    @property
    def has_classes(self) -> bool:
        """Whether figures by class apply: to labels, and wherever macro-F1 is asked for."""
        has_gold = all(outcome.example.accepted for outcome in self.outcomes)
        return has_gold and (self.task.answer_type == "label" or self.metric == "macro-f1")

    def field_grades(self, outcome: Outcome) -> Mapping[str, float]:
        """Grade each field of a record. Any other answer has none."""
        kind = answer_type_for(self.task)
        if not (isinstance(kind, RecordType) and outcome.example.accepted):
            return {}
        return kind.grades(outcome.answer, outcome.example.accepted, self.metric)

    @cached_property
    def fields(self) -> dict[str, Estimate]:
        """The mean grade of each field of a record."""
        grades = list(map(self.field_grades, self.scored))
        names = dict.fromkeys(name for each in grades for name in each)
        return {name: mean_grade([each[name] for each in grades if name in each]) for name in names}

    @cached_property
    def usage(self) -> Usage:
        return total(outcome.usage for outcome in self.scored)

    @property
    def calls_per_question(self) -> float:
        return self.usage.calls / max(len(self.scored), 1)

    @property
    def tokens_per_question(self) -> float:
        return self.usage.tokens / max(len(self.scored), 1)

    @property
    def cost_per_question(self) -> float | None:
        """In dollars, stored replies included. None if a model has no price."""
        if self.usage.cost is None or not self.scored:
            return None
        return fmean(outcome.usage.cost or 0.0 for outcome in self.scored)

    def measured(self, name: str, *, abstains: bool = False) -> Measured:
        """Return the figures alone. They include the precision if it `abstains` or left any unanswered."""
        return Measured(
            name=name,
            accuracy=self.score,
            tokens=self.tokens_per_question,
            calls=self.calls_per_question,
            cost=self.cost_per_question,
            failed=self.failed,
            coverage=self.coverage,
            precision=self.precision if self.precision.n and (abstains or self.coverage < 1) else None,
            no_call=self.no_call if self.no_call.n else None,
        )

    def subset(self, places: Iterable[int]) -> "Evaluation":
        """Return the evaluation of the questions at these places."""
        return replace(self, outcomes=tuple(self.outcomes[place] for place in places))

    def gain_over(self, other: "Evaluation") -> PairedGain | None:
        """Test the difference in score, on the questions that both have and an outage took from neither."""
        ids, other_ids = ([outcome.example.id for outcome in each.outcomes] for each in (self, other))
        # A user's ids may repeat, so the same questions are paired by their place.
        by_id = dict(zip(other_ids, other.outcomes, strict=True))
        partners = other.outcomes if ids == other_ids else map(by_id.get, ids)
        pairs = [(a, b) for a, b in zip(self.outcomes, partners, strict=True) if b and not (a.lost or b.lost)]
        if self is other or not pairs:
            return None
        ours, theirs = (replace(self, outcomes=side) for side in zip(*pairs, strict=True))
        if self.metric == "macro-f1":
            return macro_f1_gain(*ours.classes, theirs.classes[1])
        return paired_gain(*([outcome.grade for outcome in each.outcomes] for each in (ours, theirs)))

    def at_precision(self, level: float) -> "Evaluation":
        """Withhold the least confident answers, as few as it takes for the rest to reach a precision."""
        given = sorted((each for each in self.scored if each.answer is not None), key=_sureness, reverse=True)
        threshold, count, right = math.inf, 0, 0.0
        for sureness, equals in groupby(given, key=_sureness):
            grades = [outcome.grade for outcome in equals]
            count, right = count + len(grades), right + sum(grades)
            if round(right / count - level, 9) >= 0:
                threshold = sureness

        def held(outcome: Outcome) -> Outcome:
            if _sureness(outcome) >= threshold:
                return outcome
            decision = outcome.decision.abstain_below(math.inf)
            return replace(outcome, answer=None, key=None, grade=0.0, decision=decision)

        return replace(self, outcomes=tuple(map(held, self.outcomes)))


def _sureness(outcome: Outcome) -> float:
    """Return a vote's agreeing share or, for a lone reply, the chance that the model itself gives it."""
    decision = outcome.decision
    if (cell := decision.cell) is None or len(decision.responses.cells) > 1:
        return decision.pick.confidence
    return (cell.confidence or 0.0) if cell.logprob is None else math.exp(min(cell.logprob, 0.0))


async def evaluate(program: "Program | Policy", table: Table, *, min_confidence: float = 0.0) -> Evaluation:
    """Answer the table's questions concurrently, and grade the answers. No gold answer reaches `program`.

    Args:
        program: A policy, which reads the table's cells and fills those that it needs. Or a whole program,
            whose every reply is then graded, so that a miss has a cause.
        min_confidence: Below this, an answer is withheld.
    """

    async def answer(row: Row) -> tuple[Row, Decision]:
        asking = decide(program, row) if isinstance(program, Policy) else program.solve(row.example.question)
        return row, (await asking).abstain_below(min_confidence)

    def grade(row: Row, decision: Decision) -> Outcome:
        for cell in () if isinstance(program, Policy) else decision.responses.cells.values():
            row.grade(cell)
        return Outcome.of(row, decision)

    outcomes = []
    with nullcontext() if isinstance(program, Policy) else _untraced():
        async with aclosing(map_in_order(answer, table.rows, width=table.width)) as answered:
            async for row, decision in answered:
                outcomes.append(await table.grading(row, partial(grade, row, decision)))
    labelled = isinstance(program, Policy) or program.labelled
    return Evaluation.of(table.task, outcomes, table.metric, labelled=labelled)


def replayed(policy: Policy, block: Table) -> Evaluation:
    """Evaluate a policy on a `Table.block`, which takes no call and no event loop."""
    outcomes = (Outcome.of(row, replay(policy, row.responses)) for row in block.rows)
    return Evaluation.of(block.task, outcomes, block.metric)


def _untraced() -> AbstractContextManager[object]:
    """Keep DSPy from holding on to every call. It is imported here, since `tune` does without it."""
    import dspy

    context: AbstractContextManager[object] = dspy.context(trace=None)
    return context
