"""Format-Adapter, section 3.2: an instruction for each format."""

import dspy


class RewriteInstruction(dspy.Signature):
    """Rewrite the instruction for a solver that must reason in the given format. The solver will see your
    text and a question, and nothing else.

    Change as much as the format calls for, the language included, and say how to reason in it. Keep every
    rule and fact of the task. If the instruction has worked examples, rewrite each in the format, with the
    same final answer, and else invent none. Do not say how to hand in the final answer, which the solver is
    told separately."""

    instruction: str = dspy.InputField()
    reasoning_format: str = dspy.InputField()
    rewritten_instruction: str = dspy.OutputField(desc="Reply with the rewritten instruction alone.")


def unrewritten(instruction: str, reasoning_format: str) -> str:
    """Return the instruction for a format when no rewrite is wanted, or none is usable."""
    return f"{instruction} Reason in this format: {reasoning_format.rstrip('.')}."
