"""Restating an answer in the exact form, where a reply gave it in another and could be misread."""

import dspy


class RestateAnswer(dspy.Signature):
    """Restate the final answer that the reply below gives, in the form that is asked for. Do not answer the
    question yourself, and do not correct the reply. Give null for whatever the reply does not answer, leaves
    undecided, or answers with something that the form does not allow."""

    question: str = dspy.InputField()
    options: str = dspy.InputField()
    reply: str = dspy.InputField()
    restated: str = dspy.OutputField()


PLAIN_VALUES = "Write numbers in full as JSON numbers, with no thousands separator, and dates as YYYY-MM-DD."
