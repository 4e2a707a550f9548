import asyncio
import math
import re
import threading
from statistics import fmean, stdev

import pytest

from manyways.optimizers.evidence import run_test
from manyways.optimizers.fitting.settings import SearchSettings
from manyways.programs.evidence import Evidence
from manyways.programs.policies.vote import Vote
from support.tables import FAILED, RIGHT, ScriptedTable, by_skill, cell

SAMPLES = ("cot#2", "cot#3", "cot#4")


def checked(scripted, policy, samples=SAMPLES, targets=None, unit="tokens", **options):
    table, settings = scripted.table(first=1000), targets or SearchSettings(unit=unit)
    return asyncio.run(run_test(policy, table, settings, cot="cot", samples=samples, **options))[1]


def scripted(questions=100, tokens=150):
    return ScriptedTable([], by_skill({"cot": 0.3, "a": 0.9}, tokens={"cot": 100, "a": tokens}), questions)


def test_a_real_gain_is_shown_against_both_baselines():
    evidence = checked(scripted(tokens=290), Vote(ways=("a",)))
    assert [(m.name, m.tokens) for m in evidence.methods] == [
        ("program", 290),
        ("cot", 100),
        ("self-consistency", 300),
    ]
    assert all(paired.gain.low > 0.3 for paired in evidence.gains.values())
    assert re.search(r"above chain of thought \(\+\S+ to \+\S+, p = ", evidence.verdict)
    assert Evidence.model_validate_json(evidence.model_dump_json()).gains == evidence.gains


def test_too_few_samples_and_too_few_questions_are_admitted():
    evidence = checked(scripted(questions=4, tokens=900), Vote(ways=("a",)))
    assert "with 3 samples (the program's tokens would buy 9)" in evidence.verdict
    assert "so few questions prove little." in evidence.verdict


def test_without_baselines_only_the_program_is_asked():
    table = scripted()
    assert not checked(table, Vote(ways=("a",)), most_baselines=0).gains
    assert {way for _, way in table.asked} == {"a"}


def test_a_question_lost_to_an_outage_is_left_out_of_the_accuracy_and_of_the_pairs():
    table = ScriptedTable([], lambda way, q, draw: FAILED if way == "a" and q % 2 else RIGHT, 10)
    evidence = checked(table, Vote(ways=("a",)))
    assert (evidence.methods[0].accuracy.value, evidence.methods[0].failed) == (1, 5)
    assert (evidence.gains["cot"].gain.n, evidence.gains["cot"].losses) == (5, 0)


def test_a_test_in_which_most_calls_failed_is_no_result():
    table = ScriptedTable([], lambda way, q, draw: FAILED if way == "a" and q % 10 else RIGHT, 50)
    evidence = checked(table, Vote(ways=("a",)))
    assert not evidence.sound
    assert "failed on 45 of the 50" in evidence.verdict
    assert "%" not in evidence.verdict


def test_several_models_meet_the_best_of_them_and_self_consistency_at_equal_money():
    answer = by_skill({"cot": 0.5, "dear": 0.9}, cost={"cot": 0.001, "dear": 0.002})
    evidence = checked(ScriptedTable([], answer), Vote(ways=("dear", "cot")), best_way="dear", unit="money")
    costs = {method.name: method.cost for method in evidence.methods}
    assert costs == pytest.approx(
        {"program": 3e-3, "cot": 1e-3, "self-consistency": 3e-3, "best-model": 2e-3}
    )
    assert "Self-Consistency at equal money" in evidence.verdict
    assert "level with the best single model (dear) at 1.5 times the cost" in evidence.verdict


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("accuracy", "a mean grade of 84%"),
        ("f1", "a mean F1 of 84%"),
        ("agreement", "reference model on 84%"),
    ],
)
def test_a_graded_score_is_never_called_right(metric, words):
    table = ScriptedTable([], lambda *_: RIGHT, 40, grade=lambda *_: 0.84)
    verdict = checked(table, Vote(ways=("a",)), metric=metric).verdict
    assert words in verdict
    assert "right" not in verdict


def test_macro_f1_is_what_is_reported_and_paired():
    def gold(question):
        return "common" if question % 10 else "rare"

    table = ScriptedTable([], lambda way, q, draw: gold(q) if way == "a" else "common", 100, gold_class=gold)
    evidence = checked(table, Vote(ways=("a",)), metric="macro-f1")
    assert evidence.gains["cot"].gain.value == pytest.approx(1 - 90 / 190)
    assert "a macro-F1 of 100%" in evidence.verdict


def test_abstentions_are_misses_and_give_coverage_and_precision():
    table = ScriptedTable([], lambda way, q, draw: cell("2" if way == "b" and q % 4 == 0 else RIGHT), 40)
    evidence = checked(table, Vote(ways=("a", "b")), min_confidence=0.9)
    program, cot = evidence.methods
    assert (program.accuracy.value, program.coverage, program.precision.value) == (0.75, 0.75, 1)
    assert (program.precision.n, cot.coverage) == (30, 1)
    assert "It answered 75% of them, with a precision of 100%" in evidence.verdict


def test_the_verdict_says_whether_each_target_was_met():
    table = ScriptedTable([], lambda way, q, draw: cell(RIGHT if q % 5 else "2", cost=0.002), 100)
    targets = SearchSettings(target_accuracy=0.78, target_precision=0.95, max_cost_per_question=0.001)
    verdict = checked(table, Vote(ways=("a",)), targets=targets).verdict
    assert "accuracy of 78% was met at 80.0%, though that could be chance." in verdict
    assert "precision of 95% was missed at 80.0%." in verdict
    assert "over the limit" in verdict


def test_a_metric_never_runs_on_the_event_loop():
    table = ScriptedTable([], lambda *_: RIGHT, 3)
    table.grade = lambda *_: threading.current_thread() is not threading.main_thread()
    assert checked(table, Vote(ways=("a",))).methods[0].accuracy.value == 1


def test_when_every_way_is_the_same_noise_no_gain_is_reported_on_average():
    reported, on_dev = [], []
    for seed in range(12):
        noise = ScriptedTable(
            ["cot", *"abcde"], lambda way, q, draw: str(draw.randrange(1, 5)), 40, seed=seed
        )
        found = noise.fit(trials=8)
        on_dev.append(max(trial.accuracy for trial in found.trials) - 1 / 4)  # less the true accuracy
        reported.append(checked(noise, found.chosen.policy, samples=()).gains["cot"].gain.value)
    error = stdev(reported) / math.sqrt(len(reported))
    assert fmean(reported) < 2.5 * error
    assert fmean(on_dev) > 2.5 * error, "the dev figures should be optimistic, or this test shows nothing"
