"""Questions that fit the model's context alone, but not beside demos."""

import re

import manyways
from support.server import Scripted

TEAMS = ("billing", "returns", "shipping")


def tickets(numbers):
    return [
        {"question": f"Ticket {n}" + " and more" * 200 * (n % 5 == 0), "answer": TEAMS[n % 3]}
        for n in numbers
    ]


def better_with_demos(body):
    asked, has_demos = body["messages"][-1]["content"], len(body["messages"]) > 2
    if has_demos and "and more" in asked:
        return Scripted("This model's maximum context length is 8192 tokens.", status=400)
    number = int(re.findall(r"Ticket (\d+)", asked)[-1])
    return f"Answer: {TEAMS[(number + (number % 4 == 1 and not has_demos)) % 3]}"


def test_a_program_with_demos_answers_all_that_chain_of_thought_can(served):
    served(better_with_demos)
    settings = {"formats": 0, "chains": 0, "samples": 0, "judge": False}
    options = {"model": "mock", "progress": False}
    program = manyways.compile(tickets(range(100)), trials=4, settings=settings, track=False, **options)
    result = manyways.evaluate(program, tickets(range(100, 160)), against="cot", **options)
    assert (result.failed, result.coverage, result.gain["losses"]) == (0, 1, 0)
    assert result.gain["wins"] > 0
