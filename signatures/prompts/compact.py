"""The papers' steps, cut down for models of a billion or two parameters.

Each has the fields of its namesake a level up. Lists are short and bound by a schema, plans are flat, and the
teacher is shown demonstrations. Do not rename a class: schemas hold its name, and so do the store's keys.
"""

import json
from typing import Any

import dspy
from pydantic import BaseModel, Field, model_validator

from manyways.signatures.generate_formats import Format
from manyways.signatures.generate_modules import ReasoningModule
from manyways.signatures.implement import ReasoningPlan
from manyways.signatures.prompts.named import Named

LEAST_MODULES = 4


class Category(BaseModel):
    category: str
    formats: list[Format] = Field(json_schema_extra={"minItems": 2, "maxItems": 4})


class CompactGenerateFormats(dspy.Signature):
    """A solver can write its reasoning in many formats, and it makes different mistakes in each.
    Suggest formats that suit the task, in categories such as notation, layout, method, programming language
    or natural language. Give each a short name, and tell the solver how to write in it."""

    task: str = dspy.InputField()
    example_question: str = dspy.InputField()
    formats_wanted: int = dspy.InputField()
    categories: list[Category] = dspy.OutputField(
        desc='Reply in JSON, on one line: "categories" is a list of objects, each with a "category" and '
        'its "formats", and each format has a "name" and a "description".',
        min_length=1,
    )


class CompactRewriteInstruction(dspy.Signature):
    """Reword the instruction so that it also tells the solver to reason in the given format.
    Keep everything that the instruction asks for."""

    instruction: str = dspy.InputField()
    reasoning_format: str = dspy.InputField()
    rewritten_instruction: str = dspy.OutputField(
        desc="Reply with the new instruction alone, in one or two plain sentences."
    )


class CompactScoreAnswer(dspy.Signature):
    """Check the proposed solution, and rate how likely it is that its final answer is correct."""

    question: str = dspy.InputField()
    proposed_solution: str = dspy.InputField()
    score: str = dspy.OutputField(
        desc="Reply with one whole number from 1 (surely wrong) to 10 (surely right), and nothing else."
    )


class CompactGenerateModules(dspy.Signature):
    """List the thinking skills that a solver needs for any question of this task, the most important first.
    Give each a short name, and say in one brief sentence how to apply it. Do not solve the examples."""

    example_questions: str = dspy.InputField()
    modules_wanted: int = dspy.InputField(title="Skills wanted")
    task: str = dspy.InputField()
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
    """Turn the thinking skill into a short, general plan that a solver can follow for any question of
    the task. Do not solve the examples, and use no name or number from them."""

    # The task comes last, under this title, because a small model otherwise solves the examples.
    example_questions: str = dspy.InputField()
    reasoning_module: str = dspy.InputField(title="Thinking skill")
    task: str = dspy.InputField(title="Task to write a general plan for")
    plan: Plan = dspy.OutputField(desc=_PLAN_REPLY)


class CompactRefine(dspy.Signature):
    """Improve the plan with the new thinking skill: add a step for it, or sharpen the step that it belongs
    to. Keep the steps that still help, keep each one brief, and give the whole plan."""

    current_plan: str = dspy.InputField()
    reasoning_module: str = dspy.InputField(title="Thinking skill to add to the plan")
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

    reasoning_plan: str = dspy.InputField()
    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


def _plan_reply(steps: dict[str, str]) -> str:
    return json.dumps({"plan": Plan.model_validate(steps).model_dump()})


_TASK = "Find the fastest journey."
_QUESTION = "Ferries leave Oban at 9 and 11. When can Ada be on Mull?"

DEMO_FORMATS = {
    "layout": {"Timeline": "Write the events in order of time.", "Route map": "Draw the stops with arrows."},
    "natural language": {"Swahili": "Reason in Swahili.", "Finnish": "Reason in Finnish."},
}
DEMO_MODULES = (
    ReasoningModule(name="Scheduling", description="Put events in order."),
    ReasoningModule(name="Routing", description="See which legs connect."),
)
DEMO_PLAN = {
    "Read the timetable": "List each departure that the question gives.",
    "Link the legs": "Keep the connections that can be made.",
    "Pick the journey": "Choose the one that arrives first.",
}

# Without it, a small model lists kinds of question, or the steps of one solution.
GENERATE_FORMATS_DEMO = dspy.Example(
    task=_TASK,
    example_question="Which trains get me to the coast soonest?",
    formats_wanted=4,
    categories=json.dumps(
        {
            "categories": [
                {"category": category, "formats": [{"name": n, "description": d} for n, d in formats.items()]}
                for category, formats in DEMO_FORMATS.items()
            ]
        }
    ),
)

# Without it, a small model starts on a solution.
REWRITE_DEMO = dspy.Example(
    instruction=_TASK,
    reasoning_format="Timeline: put events in order",
    rewritten_instruction=f"{_TASK} Reason with a timeline that puts every event in order.",
)

# Without it, a small model solves the examples, or defines school subjects at length.
GENERATE_MODULES_DEMO = dspy.Example(
    example_questions=_QUESTION,
    modules_wanted=len(DEMO_MODULES),
    task=_TASK,
    modules=json.dumps({"modules": [module.model_dump() for module in DEMO_MODULES]}),
)

IMPLEMENT_DEMO = dspy.Example(
    task=_TASK,
    example_questions=_QUESTION,
    reasoning_module="Scheduling: put events in order.",
    plan=_plan_reply(DEMO_PLAN),
)

# Without a new step in the middle of a plan, a small model hands the plan back unchanged.
_UNREFINED = {"List trains": "Note their times.", "Choose": "Take the earliest."}
REFINE_DEMO = dspy.Example(
    current_plan=json.dumps(_UNREFINED),
    reasoning_module="Margins: allow for delays.",
    plan=_plan_reply({"List trains": "Note their times.", "Apply margins": "Allow for delays."} | _UNREFINED),
)
