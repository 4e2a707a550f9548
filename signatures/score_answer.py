"""Format-Adapter, section 3.3: answer scoring, and a one-token form of it."""

import dspy

from manyways.signatures.fields import fixed_input


class ScoreAnswer(dspy.Signature):
    """You are an impartial judge of a proposed solution. Go through its reasoning, point out and correct any
    mistake, and decide how likely it is that its final answer is right. Its language, layout and length do
    not count."""

    task: str = fixed_input()
    question: str = dspy.InputField()
    proposed_solution: str = dspy.InputField()
    score: str = dspy.OutputField(
        desc='Explain first. In the last line, write "Rating:" and then one whole number from 1 (surely '
        "wrong) to 10 (surely right)."
    )


class VerifyAnswer(dspy.Signature):
    """Check the proposed solution, and judge whether its final answer is correct."""

    # Yes or No, because "10" is two tokens for many models and its first is the same as that of "1".
    task: str = fixed_input()
    question: str = dspy.InputField()
    proposed_solution: str = dspy.InputField()
    score: str = dspy.OutputField(desc="Reply with one word: Yes or No.")
