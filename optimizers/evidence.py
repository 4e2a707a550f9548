"""A compile's test: compare the policy with its baselines on the test set, and sum that up as evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from manyways.core.concurrency import gather
from manyways.core.intervals import paired_gain
from manyways.evals.comparison import Comparison, MethodResult, samples_at_equal_spending
from manyways.evals.evaluate import Evaluation, Outcome, evaluate
from manyways.evals.table import Row, Table
from manyways.evals.verdict import BASELINES, own_words, refuted_targets, verdict
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.evidence import (
    BEST_MODEL,
    CLASSIFIER,
    COT,
    PROGRAM,
    SELF_CONSISTENCY,
    Evidence,
    Targets,
)
from manyways.programs.mix import Mix
from manyways.programs.policies.base import Policy
from manyways.programs.policies.vote import Vote
from manyways.programs.task.outputs import typed


async def run_test(
    policy: Policy,
    table: Table,
    settings: SearchSettings,
    *,
    cot: str,
    samples: Sequence[str],
    own: Sequence[str] = (),
    most_baselines: int | None = None,
    best_way: str | None = None,
    classifier: str | None = None,
    metric: str = "accuracy",
    min_confidence: float = 0.0,
    model: str = "",
) -> tuple[Comparison, Evidence]:
    """Evaluate the policy and its baselines on questions that neither the race nor the search saw.

    In the comparison the baselines answer all that they can. In the evidence they abstain if the program did.

    Args:
        settings: Give the unit of spending, and the targets.
        cot: The way that is plain chain of thought.
        samples: Its samples. Self-Consistency votes over as many as the policy's spending buys.
        own: The user's own ways, which are the first baselines.
        most_baselines: Compare with only so many of the paid baselines, to keep within a budget.
        best_way: The best single way, where there are several models.
        classifier: The way that is the classifier, where there is one.
        metric: What the score is called, if it is not the table's metric.
    """
    is_classifier = policy.ways == (classifier,)
    mine = {f"your {way}" if way in (PROGRAM, *BASELINES) else way: way for way in own}
    paid = [*mine.items(), (COT, cot), (BEST_MODEL, best_way)][:most_baselines]
    free = [(CLASSIFIER, classifier)] if paid and not is_classifier else []
    singles = {name: way for name, way in (*paid, *free) if way}
    runs = {PROGRAM: partial(evaluate, policy, table, min_confidence=min_confidence)}
    runs |= {name: partial(evaluate, Vote(ways=(way,)), table) for name, way in singles.items()}
    results: dict[str, Evaluation] = {}
    for names in (list(runs)[:2], list(runs)[2:]):  # a budget has kept back enough for the first baseline
        results |= zip(names, await gather(runs[name]() for name in names), strict=True)
    results |= {name: without_restating(results[name], table) for name in mine if name in results}
    words = {PROGRAM: "the program", **BASELINES, BEST_MODEL: f"{BASELINES[BEST_MODEL]} ({best_way})"}
    words |= {name: own_words(name) for name in mine}
    if most_baselines is None and len(samples) >= FEWEST_SAMPLES:
        unit = "money" if settings.unit == "money" and results[COT].usage.cost else "tokens"
        if wanted := samples_at_equal_spending(results[PROGRAM], results[COT], money=unit == "money"):
            vote = await evaluate(Vote(ways=tuple(samples[:wanted])), table)
            results = (
                {name: results[name] for name in (PROGRAM, *mine, COT)} | {SELF_CONSISTENCY: vote} | results
            )
            too_few = f" with {len(samples)} samples (the program's {unit} would buy {wanted})"
            words[SELF_CONSISTENCY] += too_few if wanted > len(samples) else f" at equal {unit}"

    if metric == "accuracy" and any(result.metric == "grade" for result in results.values()):
        metric = "grade"
    results = {name: replace(result, metric=metric) for name, result in results.items()}
    identical = {name for name, way in singles.items() if policy.ways == (way,)}
    identical |= {CLASSIFIER} if is_classifier else set()
    evidence = _evidence(results, words, identical, settings.targets, min_confidence)
    evidence = evidence.model_copy(update={"own": tuple(name for name in mine if name in results)})
    entries = [MethodResult(name, name, model, None, result) for name, result in results.items()]
    return Comparison.of(table.task, "the test set", entries, evidence.verdict), evidence


def without_restating(result: Evaluation, table: Table) -> Evaluation:
    """Charge a way of the user's only for its own calls. Restating a reply is ours, and they run none."""

    def charged(row: Row, outcome: Outcome) -> Outcome:
        responses = outcome.decision.responses
        cells = {
            way: replace(cell, usage=cell.reply_usage or cell.usage) for way, cell in responses.cells.items()
        }
        return replace(
            outcome, usage=row.usage(replace(outcome.decision, responses=replace(responses, cells=cells)))
        )

    return replace(result, outcomes=tuple(map(charged, table.rows, result.outcomes)))


def _evidence(
    results: Mapping[str, Evaluation],
    words: Mapping[str, str],
    identical: set[str],
    targets: Targets,
    min_confidence: float,
) -> Evidence:
    """Sum the results up. `identical` are the baselines that ask the very same way as the program."""
    program, baselines = results[PROGRAM], {name: each for name, each in results.items() if name != PROGRAM}
    notes = [note for name, each in results.items() if (note := each.failures.effect(words[name]))]
    if min_confidence:
        notes.append(f"It abstains below a confidence of {min_confidence:.3g}, which counts as a miss.")
    if (level := _equal_precision(program, targets.target_precision) if baselines else None) is not None:
        scores = (f"{words[name]} scores {each.accuracy.value:.0%}" for name, each in baselines.items())
        notes.append(
            "The baselines abstain too, each at the threshold that suits these very questions best. "
            f"With no abstaining, {' and '.join(scores)}."
        )
        baselines, identical = {name: each.at_precision(level) for name, each in baselines.items()}, set()

    same = next((name for name in (*baselines, CLASSIFIER) if name in identical - {BEST_MODEL}), None)
    subject = f"the program, which is {'plain ' * (same == COT)}{words[same]}," if same else "the program"
    sound = program.failures.is_sound(gated=targets.is_gate)
    decided = [outcome for outcome in program.outcomes if not outcome.error]
    return Evidence(
        questions=len(program.outcomes),
        methods=tuple(
            each.measured(name, abstains=bool(min_confidence if name == PROGRAM else level))
            for name, each in {PROGRAM: program, **baselines}.items()
        ),
        gains={name: program.gain_over(each) or paired_gain([], []) for name, each in baselines.items()},
        verdict=verdict(
            subject,
            program,
            {words[name]: each for name, each in baselines.items() if name not in identical},
            targets=targets,
            equal_precision=level,
        ),
        notes=tuple(notes),
        metric=program.metric,
        sound=sound,
        equal_precision=level,
        refuted=tuple(refuted_targets(targets, program)) if sound else (),
        mix=Mix.of(
            program.task,
            [typed(program.task, each.answer) for each in decided],
            [each.decision.pick.confidence for each in decided],
        ),
    )


def _equal_precision(program: Evaluation, target: float | None) -> float | None:
    """Return the precision that the baselines are held to, or None if the program withheld no answer."""
    if not any(outcome.withheld for outcome in program.outcomes):
        return None
    return min(target or 1.0, program.precision.value) if program.precision.n else target
