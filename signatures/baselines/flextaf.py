"""FlexTaF: answering from a table that is shown as text, as Python values, or in a database."""

import dspy


class ReadTable(dspy.Signature):
    """Find the rows of the table that matter, and work through the question step by step."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class ComputeOnTable(dspy.Signature):
    """The code that defines the table has already run, so use its variable and do not copy its rows.
    Every cell is a string."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class QueryTable(dspy.Signature):
    """The rows are already in the table t. Put column names in double quotes."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()
