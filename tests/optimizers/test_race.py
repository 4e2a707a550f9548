import asyncio
from dataclasses import replace

import pytest

from manyways.optimizers.fitting.settings import SearchSettings
from manyways.optimizers.race import RaceSchedule, race
from manyways.optimizers.search import fit, screening_questions
from support.tables import ScriptedTable, by_skill

SKILLS = {"cot": 0.4, **{f"weak{n}": 0.25 for n in range(17)}, "good": 0.85, "fair": 0.75}


def scripted(**options):
    return ScriptedTable(list(SKILLS), by_skill(SKILLS), **options)


def test_half_the_cells_suffice_to_keep_the_good_ways():
    table = scripted(questions=200)
    found = table.fit(trials=5)
    assert len(table.asked) <= 20 * 200 / 2
    assert len(table.graded) == len(set(map(id, table.graded))), "each cell is graded once at most"
    assert found.questions > 150
    assert found.chosen.policy.ways[:2] == ("good", "fair")


def test_the_result_depends_on_neither_arrival_order_nor_width():
    assert scripted(jitter=1).fit(trials=6, width=2) == scripted(jitter=2).fit(trials=6, width=64)


def test_equally_good_ways_all_stay_and_the_questions_give_way():
    table = ScriptedTable(list(SKILLS), lambda way, question, draw: "1" if question % 3 else "2", 200)
    found = table.fit(trials=1)
    assert (len(table.asked), found.questions) == (2000, 100)
    assert "100 of the 200 dev questions" in found.notes[0]


@pytest.mark.parametrize(
    ("questions", "races", "saves"),
    [(3, True, False), (8, True, True), (130, True, True), (30, False, False)],
)
def test_the_cells_filled_are_as_planned_and_small_dev_sets_save_too(questions, races, saves):
    table = ScriptedTable(list(SKILLS), lambda way, question, draw: "2" if "weak" in way else "1", questions)
    table.fit(trials=1, race=races)
    assert len(table.asked) <= RaceSchedule.plan(table.ways, questions, SearchSettings(race=races)).most_cells
    assert (len(table.asked) < 20 * questions) == saves


def test_calls_go_way_by_way_within_a_block():
    table = scripted(questions=16)
    table.fit(trials=1, race=False)
    assert [way for _, way in table.asked] == [way for way in SKILLS for _ in range(16)]


def test_a_straggler_does_not_hold_up_the_next_questions():
    table = scripted(questions=200)

    class FirstCallWaits:
        """The very first call ends only after many calls beyond the first cut's 400 have gone out."""

        async def answer(self, way, question):
            first = not table.asked
            found = await dev.rows[0].source.answer(way, question)
            while first and len(table.asked) < 650:
                await asyncio.sleep(0)
            return found

    dev = table.table(width=128)
    rows = tuple(replace(row, source=FirstCallWaits()) for row in dev.rows)
    search = fit(replace(dev, rows=rows), SearchSettings(trials=1, judge=False))
    assert asyncio.run(asyncio.wait_for(search, 120)).questions == 200


def test_the_race_leaves_the_grid_every_depth_and_four_formats():
    skills = {"cot": 0.95, **{f"f{n}": 0.1 for n in range(9)}, **{f"plan{n}": 0.1 for n in range(5)}}
    grid = ScriptedTable(list(skills), by_skill(skills), 100).fit(trials=1).grid
    assert (grid.sizes, grid.depths) == ([0, 1, 2, 3, 4], [None, 0, 1, 2, 3, 4])
    assert "4 of 9" in grid.note


def test_the_first_rows_are_asked_of_every_way():
    table = scripted(questions=100)
    table.fit(trials=1)
    first = screening_questions(table.table(), SearchSettings()).rows
    assert len(first) == 10
    assert {(int(row.example.id), way) for row in first for way in SKILLS} <= set(table.asked)


@pytest.mark.parametrize("questions", [20, 30, 33, 50, 64, 120, 200])
def test_a_race_that_stops_early_asks_nothing_that_the_whole_race_does_not(questions):
    whole, early = scripted(questions=200), scripted(questions=200)
    asyncio.run(race(whole.table(), SearchSettings()))
    raced = asyncio.run(race(early.table(), SearchSettings(), questions))
    assert len(raced.complete()) == len(raced.rows) >= min(questions, 150)
    assert set(early.asked) <= set(whole.asked)


@pytest.mark.parametrize(("skill", "stays"), [(0.55, False), (0.9, True)])
def test_an_expensive_way_must_show_promise_to_be_asked_more(skill, stays):
    skills = {"cot": 0.62, **{f"f{n}": 0.62 for n in range(15)}, "large": skill}
    costs = dict.fromkeys(skills, 0.001) | {"large": 0.03}
    table = ScriptedTable(list(skills), by_skill(skills, cost=costs), 500)
    raced = asyncio.run(race(table.table(), SearchSettings(unit="money")))
    assert ("large" in raced.names) == stays
    assert "large" in asyncio.run(race(table.table(), SearchSettings(unit="calls"))).names
