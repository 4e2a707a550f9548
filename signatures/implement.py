"""Auto-Evolve, section 3.2: IMPLEMENT (Equation 2)."""

import json

import dspy
from pydantic import JsonValue

ReasoningPlan = dict[str, JsonValue]
"""The paper's reasoning structure: nested JSON whose keys are steps, and whose values a solver fills in."""

PLAN_REPLY = "Reply with the whole plan as one JSON object, and nothing else."


class Implement(dspy.Signature):
    """Turn the reasoning module into a step-by-step reasoning plan in JSON, which a solver will fill in for
    any question of the task. Each key says what to find out or do. Nest sub-steps where they help, and leave
    every value empty. End with a step that reaches the answer.

    The examples only show the kind of question. Others will be about other things, so do not solve the
    examples, and mention none of their subjects, names or numbers."""

    example_questions: str = dspy.InputField()
    reasoning_module: str = dspy.InputField()
    task: str = dspy.InputField(title="Task to write a general plan for, with its values left empty")
    plan: ReasoningPlan = dspy.OutputField(desc=PLAN_REPLY)


IMPLEMENTED_FOR_ANOTHER_TASK = dspy.Example(
    task="Find the fastest journey.",
    example_questions="Ferries leave Oban at 9 and 11, and take an hour. When can Ada be on Mull?",
    reasoning_module="Scheduling: put departures and arrivals in order of time, and see which connect.",
    plan=json.dumps(
        {
            "Step 1: Read the timetable": {
                "Where and when the traveller starts": "",
                "Each leg, with its departure and arrival": [],
            },
            "Step 2: Link the legs": {
                "Connections that can be made": [],
                "Connections that cannot, and why": [],
            },
            "Step 3: Choose the journey that arrives first": "",
        }
    ),
)
"""The paper's E: the plan of another task, shown for its style."""
