"""The papers' steps, cut down for models of a few billion parameters.

A small model that sees a question solves it, whatever it is asked. So one step describes the task from the
examples, and the others write from that description alone. Lists are short and bound by a schema, plans are
flat, and the teacher is shown demonstrations. Do not rename a class: schemas hold its name, and so do the
store's keys.
"""

import json
from typing import Any

import dspy
from pydantic import BaseModel, Field, model_validator

from manyways.signatures.fields import Named, fixed_input
from manyways.signatures.generate_formats import Format, FormatCategory
from manyways.signatures.generate_modules import ReasoningModule
from manyways.signatures.implement import ReasoningPlan

LEAST_MODULES = 4


def _rejection() -> Any:
    """Return the input that says why the last reply was rejected. It is left out of a first request."""
    return dspy.InputField(default="", title="Your last reply was rejected, because")


class TaskDescription(BaseModel):
    """Two short names. Given room for a sentence, a small model says what one example asks."""

    genre: str
    task_type: str

    def __str__(self) -> str:
        return f"Task type: {self.task_type}\nInput: {self.genre}"


class DescribeTask(dspy.Signature):
    """The examples are two of thousands, on all sorts of topics. Say what all of them have in common.
    Do not answer the examples, and leave out their topics."""

    example_questions: str = dspy.InputField()
    task: str = dspy.InputField()
    rejection: str = _rejection()
    description: TaskDescription = dspy.OutputField(
        desc='Reply in JSON, on one line: "description" holds the "genre" of the texts and the "task_type", '
        "a few words each."
    )


class CompactFormat(Named):
    """The pattern holds the description to one command, where a small model would describe the task."""

    description: str = Field(json_schema_extra={"pattern": "^Reason (in|by|with) [A-Za-z ,-]+[.]$"})


class FormatOfEachCategory(BaseModel):
    """The categories are fixed, since a small model that names its own repeats one."""

    text_layout: CompactFormat
    thinking_method: CompactFormat
    notation: CompactFormat
    foreign_language: CompactFormat

    def as_categories(self) -> list[FormatCategory]:
        return [
            FormatCategory(category=name.replace("_", " "), formats=[Format(**dict(each), language=None)])
            for name, each in self
        ]


class CompactGenerateFormats(dspy.Signature):
    """A solver writes down its reasoning before it answers, and can do so in many styles. Suggest four:
    a text layout for its notes, a well-known thinking method, a notation, and a foreign language to write in.
    Each must work for every question of the task. Give each its usual name, and one brief command to the
    solver."""

    task: str = dspy.InputField()
    formats_not_to_repeat: str = dspy.InputField(title="Taken already, so suggest new formats")
    categories: FormatOfEachCategory = dspy.OutputField(
        desc='Reply in JSON, on one line: "categories" holds "text_layout", "thinking_method", "notation" '
        'and "foreign_language", each with a "name" and a "description".'
    )


class CompactRewriteInstruction(dspy.Signature):
    """Write the sentence that tells a solver how to reason about this task in the given format.
    Name the format, and give no example."""

    # The sentence is added to the task's own instruction, whose rules a small model would drop.
    instruction: str = dspy.InputField(title="Task")
    reasoning_format: str = dspy.InputField()
    rejection: str = _rejection()
    rewritten_instruction: str = dspy.OutputField(desc="Reply with that one sentence, in English.")


class CompactScoreAnswer(dspy.Signature):
    """Check the proposed solution, and rate how likely it is that its final answer is correct."""

    question: str = dspy.InputField()
    proposed_solution: str = dspy.InputField()
    score: str = dspy.OutputField(
        desc="Reply with one whole number from 1 (surely wrong) to 10 (surely right), and nothing else."
    )


class CompactGenerateModules(dspy.Signature):
    """List the thinking skills that a solver needs for any question of this task, the most important first.
    Give each a short name, and say in one brief sentence how to apply it."""

    task: str = dspy.InputField()
    modules_wanted: int = dspy.InputField(title="Skills wanted")
    rejection: str = _rejection()
    modules: list[ReasoningModule] = dspy.OutputField(
        desc='Reply in JSON, on one line: "modules" is a list, each with a "name" and a "description".',
        min_length=LEAST_MODULES,
    )


class PlanStep(Named):
    """One step of a flat plan."""


class Plan(BaseModel):
    """A flat plan, with its steps in a list because strict JSON schemas allow no free keys."""

    steps: list[PlanStep] = Field(min_length=1, json_schema_extra={"maxItems": 8})

    @model_validator(mode="before")
    @classmethod
    def _from_any_json(cls, written: Any) -> Any:
        """Also read a bare list, or an object whose keys are the steps."""
        while isinstance(written, dict) and len(written) == 1:
            (inner,) = written.values()
            if not isinstance(inner, dict | list):
                break
            written = inner
        if isinstance(written, dict) and isinstance(written.get("steps"), list):
            written = written["steps"]
        if isinstance(written, dict):
            written = [
                {"name": key, "description": value if isinstance(value, str) else json.dumps(value)}
                for key, value in written.items()
            ]
        return {"steps": written}

    def as_object(self) -> ReasoningPlan:
        """Return the key-value form that the solver sees. Of steps with one name, the first stands."""
        plan: ReasoningPlan = {}
        for step in self.steps:
            plan.setdefault(step.name.strip(), step.description.strip())
        return plan


_PLAN_REPLY = 'Reply in JSON, on one line: "plan" holds "steps", each with a "name" and a "description".'


class CompactImplement(dspy.Signature):
    """Turn the thinking skill into a general plan of three brief steps, which a solver can follow for any
    question of the task. The last step reaches the answer."""

    task: str = dspy.InputField()
    reasoning_module: str = dspy.InputField(title="Thinking skill")
    rejection: str = _rejection()
    plan: Plan = dspy.OutputField(desc=_PLAN_REPLY)


class CompactRefine(dspy.Signature):
    """Improve the plan with the new thinking skill: add a step for it, or sharpen the step that it belongs
    to. Keep the steps that still help, keep each one brief, and give the whole plan."""

    current_plan: str = dspy.InputField()
    reasoning_module: str = dspy.InputField(title="Thinking skill to add to the plan")
    rejection: str = _rejection()
    plan: Plan = dspy.OutputField(desc=_PLAN_REPLY)


class CompactRefinePlanFromMistakes(dspy.Signature):
    """A solver followed the plan and made these mistakes. Add or sharpen a step so that it avoids them on
    new questions. Keep each step brief, use no name or number from the mistakes, and give the whole plan."""

    mistakes: str = dspy.InputField()
    task: str = dspy.InputField()
    current_plan: str = dspy.InputField()
    plan: Plan = dspy.OutputField(desc=_PLAN_REPLY)


class FollowPlan(dspy.Signature):
    """Work through the steps of the reasoning plan in order, and write down what each step finds."""

    reasoning_plan: str = fixed_input()
    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


def _plan_reply(steps: dict[str, str]) -> str:
    return json.dumps({"plan": Plan.model_validate(steps).model_dump()})


_TASK = "Find the fastest journey."

DEMO_DESCRIPTION = TaskDescription(genre="customer review", task_type="sentiment classification")
DEMO_MODULES = (
    ReasoningModule(name="Scheduling", description="Put events in order."),
    ReasoningModule(name="Routing", description="See which legs connect."),
)
DEMO_PLAN = {
    "Read the timetable": "List each departure that the question gives.",
    "Link the legs": "Keep the connections that can be made.",
    "Pick the journey": "Choose the one that arrives first.",
}

# Without it, a small model answers the examples.
DESCRIBE_DEMO = dspy.Example(
    example_questions="Cold soup and a rude waiter.\n\nThe room had a lovely view.",
    task="Choose a label.\nThe labels:\npositive\nnegative",
    description=json.dumps({"description": DEMO_DESCRIPTION.model_dump()}),
)

# Without it, a small model starts on a solution.
REWRITE_DEMO = dspy.Example(
    instruction=_TASK,
    reasoning_format="Timeline: put events in order",
    rewritten_instruction="Reason with a timeline that puts every departure and arrival in order.",
)

# Without it, a small model defines school subjects at length.
GENERATE_MODULES_DEMO = dspy.Example(
    modules_wanted=len(DEMO_MODULES),
    task=_TASK,
    modules=json.dumps({"modules": [module.model_dump() for module in DEMO_MODULES]}),
)

IMPLEMENT_DEMO = dspy.Example(
    task=_TASK,
    reasoning_module="Scheduling: put events in order.",
    plan=_plan_reply(DEMO_PLAN),
)

# Without a new step in the middle of a plan, a small model hands the plan back unchanged.
_UNREFINED = {"List trains": "Note their times.", "Choose a train": "Take the earliest."}
DEMO_REFINED = {"List trains": "Note their times.", "Apply margins": "Allow for delays."} | _UNREFINED
REFINE_DEMO = dspy.Example(
    current_plan=json.dumps(_UNREFINED),
    reasoning_module="Margins: allow for delays.",
    plan=_plan_reply(DEMO_REFINED),
)
