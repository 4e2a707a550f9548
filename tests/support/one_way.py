"""A program file of one way, written as plain JSON so that no inner module is needed."""

import json
from pathlib import Path


def write_one_way(path="program.json", *, labels=(), **way) -> str:
    """A program on the model `mock`, which gives a number, or else one of `labels`."""
    task = {"definition": "Answer.", "answer_type": "label" if labels else "number", "labels": list(labels)}
    asked = {"name": "direct", "kind": "direct", "instruction": "Answer.", "ending": "Be brief.", **way}
    policy = {"kind": "vote", "ways": ["direct"]}
    program = {
        "version": 2,
        "method": "direct",
        "model": "mock",
        "task": task,
        "ways": [asked],
        "policy": policy,
    }
    Path(path).write_text(json.dumps(program))
    return str(path)
