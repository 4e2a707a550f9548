"""A program file that adds two numbers, written as plain JSON, and scripts for the model behind it."""

import json
import re
from pathlib import Path


def write_adder(path="adder.json", *, model="mock", ways=({},), **keys):
    """Each of `ways` holds the keys in which it differs from a plain chain of thought. They all vote."""
    plain = {"kind": "cot", "instruction": "Add the numbers.", "ending": "End with 'Answer:' and the sum."}
    named = [{"name": f"way {number}", **plain, **way} for number, way in enumerate(ways)]
    program = {
        "version": 2,
        "method": "cot",
        "model": model,
        "task": {"definition": "Add the numbers.", "answer_type": "number"},
        "ways": named,
        "policy": {"kind": "vote", "ways": [way["name"] for way in named]},
    }
    Path(path).write_text(json.dumps(program | keys))
    return str(path)


def total_in(body):
    return sum(map(int, re.findall(r"(\d+) plus (\d+)", body["messages"][-1]["content"])[0]))


def right(body):
    return f"Answer: {total_in(body)}"


def wrong(body):
    return f"Answer: {total_in(body) + 1}"
