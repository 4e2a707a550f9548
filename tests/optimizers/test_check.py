import asyncio
import math
from statistics import fmean, stdev

import pytest

from manyways.optimizers.check import check
from manyways.programs.policies.vote import Vote
from manyways.programs.spec import Evidence
from support.tables import FAILED, RIGHT, ScriptedTable, by_skill

SAMPLES = ("cot#2", "cot#3", "cot#4")


def checked(scripted, policy, samples=SAMPLES, **options):
    return asyncio.run(
        check(policy, scripted.rows(first=1000), cot="cot", samples=samples, width=4, **options)
    )


def scripted(questions=100, tokens=150):
    return ScriptedTable([], by_skill({"cot": 0.3, "a": 0.9}, tokens={"cot": 100, "a": tokens}), questions)


def test_a_real_gain_is_shown_against_both_baselines():
    evidence = checked(scripted(), Vote(ways=("a",)))
    assert [(m.name, m.tokens) for m in evidence.methods] == [
        ("program", 150),
        ("cot", 100),
        ("self-consistency", 200),
    ]
    assert all(paired.gain.low > 0.3 for paired in evidence.gains.values())
    assert "above chain of thought (p = " in evidence.verdict
    assert Evidence.model_validate_json(evidence.model_dump_json()).gains == evidence.gains
    assert "outcomes" not in evidence.model_dump_json()


def test_too_few_samples_and_too_few_questions_are_admitted():
    evidence = checked(scripted(questions=4, tokens=900), Vote(ways=("a",)))
    assert "would buy 9 samples" in evidence.notes[0]
    assert evidence.verdict.endswith("so few questions prove little.")


def test_without_baselines_only_the_program_is_asked():
    table = scripted()
    assert not checked(table, Vote(ways=("a",)), baselines=False).gains
    assert {way for _, way in table.asked} == {"a"}


def test_a_failed_question_is_left_out_of_the_accuracy_and_of_the_pairs():
    table = ScriptedTable([], lambda way, q, draw: FAILED if way == "a" and q % 2 else RIGHT, 10)
    evidence = checked(table, Vote(ways=("a",)))
    assert (evidence.methods[0].accuracy.value, evidence.methods[0].failed) == (1, 5)
    assert (evidence.gains["cot"].gain.n, evidence.gains["cot"].losses) == (5, 0)


def test_when_every_way_is_the_same_noise_the_reported_gain_is_zero_on_average():
    reported, on_dev = [], []
    for seed in range(25):
        noise = ScriptedTable(
            ["cot", *"abcde"], lambda way, q, draw: str(draw.randrange(1, 5)), 40, seed=seed
        )
        found = noise.fit(trials=12)
        on_dev.append(max(trial.accuracy for trial in found.trials) - found.trials[0].accuracy)
        reported.append(checked(noise, found.chosen.policy, samples=()).gains["cot"].gain.value)
    error = stdev(reported) / math.sqrt(len(reported))
    assert fmean(reported) == pytest.approx(0, abs=2.5 * error)
    assert fmean(on_dev) > 2.5 * error, "the dev figures should flatter, or this test shows nothing"
