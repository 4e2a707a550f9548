"""Auto-Evolve, section 3.3: REFINE (Equation 3), and REFINE from mistakes, which the paper leaves open."""

import dspy

from manyways.signatures.implement import PLAN_REPLY, ReasoningPlan


class Refine(dspy.Signature):
    """Evolve the reasoning plan so that it also applies the new reasoning module. Add steps or sub-steps
    where they belong, or sharpen those that are there, and keep all that still helps. The plan must serve any
    question of its task, so leave its values empty for the solver to fill in."""

    current_plan: str = dspy.InputField()
    reasoning_module: str = dspy.InputField()
    plan: ReasoningPlan = dspy.OutputField(desc=PLAN_REPLY)


class RefinePlanFromMistakes(dspy.Signature):
    """A solver followed the reasoning plan, and got the questions below wrong. Find what the mistakes have in
    common, and change the plan so that the solver avoids them on new questions. Keep all that still helps,
    leave the values empty, and copy no question or answer into the plan."""

    task: str = dspy.InputField()
    current_plan: str = dspy.InputField()
    mistakes: str = dspy.InputField()
    plan: ReasoningPlan = dspy.OutputField(desc=PLAN_REPLY)


class RefineInstructionFromMistakes(dspy.Signature):
    """A solver was given the instruction, and got the questions below wrong. Work out the rules, conventions
    and distinctions that the right answers follow and the solver missed, and write an instruction that states
    them for new questions. Keep all that the instruction asks for, be brief, and copy no question into it. Do
    not say how to hand in the final answer, which the solver is told separately."""

    task: str = dspy.InputField()
    current_instruction: str = dspy.InputField()
    mistakes: str = dspy.InputField()
    instruction: str = dspy.OutputField(desc="Reply with the new instruction alone.")


def mistake(question: str, reply: str, right_answer: str) -> str:
    """Write one wrong reply as the teacher sees it in `mistakes`."""
    return f"Question: {question}\nThe solver's reply: {reply}\nThe right answer: {right_answer}"
