"""Auto-Evolve, section 3.1: GENERATE (Equation 1)."""

import dspy

from manyways.signatures.fields import Named


class ReasoningModule(Named):
    """A skill that a task calls for, and how to apply it."""


class GenerateModules(dspy.Signature):
    """Write the reasoning modules that a solver needs for this task, as many as are wanted and the most
    important first. A module is one skill or kind of analysis, with a short name and a description of how to
    apply it. Make each suit the task, and differ from the others.

    The examples only show the kind of question. Others will be about other things, so do not solve the
    examples, and mention none of their subjects, names or numbers."""

    # The task comes last, because a teacher that reads an example last tends to solve it.
    example_questions: str = dspy.InputField()
    modules_wanted: int = dspy.InputField()
    task: str = dspy.InputField(title="Task to write general modules for, which suit any of its questions")
    modules: list[ReasoningModule] = dspy.OutputField(
        desc='Reply in JSON: "modules" is a list, each with a "name" and a "description".'
    )
