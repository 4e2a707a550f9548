"""A scripted model that plays teacher, solver and judge on sums. It proves plumbing, never accuracy."""

import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from manyways.core.task import Task
from manyways.signatures.answer import answer_format
from manyways.signatures.score_answer import ScoreAnswer, VerifyAnswer
from support.server import Scripted
from support.steps import inputs_of, step_of, system_of, user_of

FORMATS = {
    "language": {"French": "Reason in French.", "German": "Reason in German."},
    "layout": {"Ledger": "Keep a ledger.", "Outline": "Write an outline."},
    "notation": {"Algebra": "Use letters.", "Tally": "Count in strokes."},
}
COMPACT_FORMATS = ("Ledger", "Outline", "Algebra", "French", "Tally", "German")
LESSON = "Mind the carry."
"""What the teacher adds to a plan or an instruction when it is shown mistakes."""


def sums(count, start=0):
    return [
        {"question": f"What is {1000 + n} plus {7 * n}?", "answer": str(1000 + 8 * n)}
        for n in range(start, start + count)
    ]


def write_sums(path, count, start=0):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in sums(count, start)))
    return str(path)


def compact_formats(names):
    categories = ("text_layout", "thinking_method", "notation", "foreign_language")
    formats = ({"name": name, "description": f"Reason in {name}."} for name in names)
    return json.dumps({"categories": dict(zip(categories, formats, strict=False))})


def kind_of(body):
    return step_of(body)[1]


@dataclass
class World:
    """Each prompt is right with a fixed chance. The same request always gets the same reply."""

    skill: dict = field(default_factory=dict)
    """The chance of a right answer when the system prompt holds these words."""
    usual: float = 0.6
    usage: tuple | bool = True
    delay: float = 0.0

    def __call__(self, body):
        signature, kind = step_of(body)
        if kind == "answer":
            text = self.answer(system_of(body), user_of(body))
        else:
            text = getattr(self, kind)(signature, **inputs_of(body, signature))
        return Scripted(text, usage=self.usage, delay=self.delay)

    def describe(self, signature, **_):
        return json.dumps({"description": {"genre": "short sum", "task_type": "arithmetic"}})

    def formats(self, signature, formats_wanted=None, formats_not_to_repeat="", **_):
        """The six of `FORMATS`, which come first in any selection, and as many more as are wanted."""
        if formats_wanted is None:  # the compact prompt asks for one of each category
            names = (*COMPACT_FORMATS, *(f"Style {n}" for n in range(9)))
            new = (name for name in names if name not in formats_not_to_repeat)
            return compact_formats(new)
        listed = {category: dict(formats) for category, formats in FORMATS.items()}
        more = range(1, int(formats_wanted) - sum(map(len, FORMATS.values())) + 1)
        listed["notation"] |= {f"Style {n}": f"Write in style {n}." for n in more}
        categories = [
            {"category": category, "formats": [{"name": n, "description": d} for n, d in formats.items()]}
            for category, formats in listed.items()
        ]
        return json.dumps({"categories": categories})

    def rewrite(self, signature, instruction, reasoning_format, **_):
        return f"{instruction} Use the {reasoning_format.split(':')[0]} format."

    def modules(self, signature, modules_wanted, **_):
        names = [f"Skill {n}" for n in range(max(5, int(modules_wanted)))]
        return json.dumps({"modules": [{"name": name, "description": "Apply it."} for name in names]})

    def implement(self, signature, reasoning_module, **_):
        return json.dumps({module.split(":")[0]: "Do it." for module in reasoning_module.splitlines()})

    def refine(self, signature, current_plan, reasoning_module, **_):
        return json.dumps(json.loads(current_plan) | {reasoning_module.split(":")[0]: "Do it too."})

    def learn_plan(self, signature, current_plan, **_):
        return json.dumps(json.loads(current_plan) | {LESSON: "Do it too."})

    def learn_instruction(self, signature, current_instruction, **_):
        return f"{current_instruction} {LESSON}"

    def score(self, signature, question, proposed_solution=""):
        right = str(self._truth(question)) in proposed_solution
        if signature.instructions == VerifyAnswer.instructions:
            return "Yes" if right else "No"
        return f"{'I checked 3 steps. Rating: ' if signature is ScoreAnswer else ''}{9 if right else 2}"

    def answer(self, system, user):
        chance = next((value for words, value in self.skill.items() if words in system), self.usual)
        draw = zlib.crc32(f"{user}{system}".encode()) % 9973
        answer = self._truth(user) + (0 if draw / 9973 < chance else 500_000 + draw)
        if system.endswith(answer_format(Task("", "number"), "python")):
            return f"```python\nprint({answer})\n```"
        return f"I add.\nAnswer: {answer}"

    def _truth(self, text):
        return sum(map(int, re.findall(r"(\d+) plus (\d+)", text)[0]))
