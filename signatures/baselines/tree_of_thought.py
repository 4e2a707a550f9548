"""Tree-of-Thought: propose a plan, carry a plan out, and vote on the candidates of either step."""

import dspy

from manyways.signatures.fields import fixed_input


class ProposePlan(dspy.Signature):
    """Write a short plan for answering the question. Do not carry it out."""

    task: str = fixed_input()
    question: str = dspy.InputField()
    plan: str = dspy.OutputField(desc="Reply with a few brief steps.")


class CarryOutPlan(dspy.Signature):
    """Carry out the plan step by step."""

    question: str = dspy.InputField()
    plan: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class PickCandidate(dspy.Signature):
    """Compare the candidates briefly, and pick the one most likely to lead to the right answer."""

    task: str = fixed_input()
    question: str = dspy.InputField()
    candidates: str = dspy.InputField()
    ballot: str = dspy.OutputField(
        desc='End with a line that starts with "Best:" and gives the number of that candidate.'
    )
