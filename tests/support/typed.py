"""Compiling a signature on a scripted model that gives one reply, with the least work that a compile does."""

import json

import dspy

import manyways

QUICK = {"method": "cot", "model": "mock", "track": False, "progress": False}


def signature_with(inputs=None, **outputs):
    """Return a signature from `text`, or from `inputs`. A field is a type, or a type and its DSPy field."""

    def fields(declared, plain):
        return {name: each if isinstance(each, tuple) else (each, plain()) for name, each in declared.items()}

    both = fields(inputs or {"text": str}, dspy.InputField) | fields(outputs, dspy.OutputField)
    return dspy.Signature(both, "Read it.")


def examples_with(**values):
    return [{"text": f"Note {n}", **values} for n in range(4)]


class Model:
    """Gives `reply` to every question. Asked to restate it, it gives `restated`, or says it has no answer."""

    def __init__(self, served, reply, restated=None):
        self.reply, self.restated = reply, restated
        self.requests = served(self._script).requests

    def _script(self, body):
        if "restate" in body["messages"][0]["content"].lower():
            return json.dumps(self.restated or {"answer": None})
        return self.reply if isinstance(self.reply, str) else json.dumps(self.reply)

    @property
    def prompt(self):
        return self.requests[0]["messages"][0]["content"]

    @property
    def asked(self):
        """The last question, apart from those of the user's own predictor, which is a baseline."""
        ours = [body for body in self.requests if "Your input fields" not in body["messages"][0]["content"]]
        return ours[-1]["messages"][-1]["content"]


def compiled(signature, examples, **options):
    return manyways.compile(examples, signature=signature, out="program.json", **(QUICK | options))


def accuracy(program):
    return program.evidence.methods[0].accuracy.value
