"""Questions that differ only in how they were typed stay on one side of every split and fold."""

import re

import pytest

import manyways
from support.world import sums

PLAIN = {"formats": 0, "chains": 0, "samples": 0, "judge": False}
QUIET = {"model": "mock", "track": False, "progress": False, "trials": 3}
RETYPED = {
    "closing punctuation": lambda text: text.replace("?", "!!"),
    "no closing punctuation": lambda text: text.rstrip("?"),
    "quotes": lambda text: f"\N{LEFT DOUBLE QUOTATION MARK}{text}\N{RIGHT DOUBLE QUOTATION MARK}",
    "a comma": lambda text: text.replace(" is", " is,"),
    "full width": lambda text: text.replace("W", "\N{FULLWIDTH LATIN CAPITAL LETTER W}"),
    "an invisible character": lambda text: text.replace("hat", "h\N{ZERO WIDTH SPACE}at"),
}


def retyped(rows, how="closing punctuation"):
    return [row | {"question": RETYPED[how](row["question"])} for row in rows]


def numbers_asked(server):
    return [re.findall(r"(\d+) plus", body["messages"][-1]["content"])[-1] for body in server.requests]


@pytest.mark.parametrize("how", RETYPED)
def test_twins_are_set_aside_together(served, how):
    server = served()
    manyways.compile(sums(40) + retyped(sums(40), how), method="cot", **QUIET)
    unseen = numbers_asked(server)  # a method with no search asks no others
    assert len(unseen) == 2 * len(set(unseen)) == 20


@pytest.mark.parametrize(
    "pair", [("7 - 2", "7 + 2"), ("1.5", "15"), ("1 2", "12"), ("-4", "4"), ("( [", "[ ("), ("कल", "काल")]
)
def test_only_twins_of_the_test_set_leave_the_dev_set(served, pair):
    server = served(lambda body: "Answer: 1")
    dev = [{"question": f"Say {text} aloud?", "answer": "1"} for text in (*pair, "this")]
    program = manyways.compile(dev, test=retyped(dev[:1]), settings=PLAIN, **QUIET)
    asked = {body["messages"][-1]["content"] for body in server.requests}
    assert [any(row["question"] in text for text in asked) for row in dev] == [False, True, True]
    assert program.evidence.questions == 1


def test_a_test_set_that_repeats_the_whole_dev_set_is_refused(served):
    server = served()
    with pytest.raises(manyways.InputError, match="in the test set too"):
        manyways.compile(sums(8), test=retyped(sums(8)), **QUIET)
    assert not server.requests


def test_a_twin_of_a_demo_is_never_scored(served):
    served()
    program = manyways.compile(sums(8), method="cot", **QUIET)
    program.predictors()[0].demos = retyped(sums(2, 100))
    assert manyways.compile(sums(8), test=sums(5, 100), start_from=program, **QUIET).evidence.questions == 3


def test_twins_share_a_fold(served):
    """Each question has one lucky way of its own, so only a policy fitted on its twin could know which."""
    ways = {}

    def script(body):
        way = ways.setdefault(body["messages"][0]["content"], len(ways))
        first, second = map(int, re.findall(r"(\d+) plus (\d+)", body["messages"][-1]["content"])[0])
        return f"Answer: {first + second + (0 if way == first % 2 else 1 + way)}"

    served(script)
    rows = [row | {"question": row["question"] + "?" * n} for row in sums(2) for n in range(20)]
    program = manyways.compile(rows, settings=PLAIN | {"check_share": 0}, **QUIET | {"trials": 12})
    assert [point.accuracy for point in program.front if point.calls > 1] == []
