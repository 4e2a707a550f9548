"""Auto-Evolve, section 3.1: GENERATE (Equation 1)."""

import dspy

from manyways.signatures.prompts.named import Named


class ReasoningModule(Named):
    """A skill that a task calls for, and how to apply it."""


class GenerateModules(dspy.Signature):
    """Study the example questions, and write the reasoning modules that a solver needs for any question of
    this task, the most important first. A module is one skill or kind of analysis. Make each specific to the
    task and unlike the others, with a short name and a description of how to apply it. Do not solve the
    examples."""

    task: str = dspy.InputField()
    example_questions: str = dspy.InputField()
    modules_wanted: int = dspy.InputField()
    modules: list[ReasoningModule] = dspy.OutputField(
        desc='Reply in JSON: "modules" is a list, each with a "name" and a "description".'
    )
