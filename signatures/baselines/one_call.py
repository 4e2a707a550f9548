"""The baselines' steps that answer in one call: Plan-and-Solve, MultiPoT, and FlexTaF's three."""

import dspy

MULTIPOT_LANGUAGES = ("Python", "R", "C++", "Java", "JavaScript")


class PlanAndSolve(dspy.Signature):
    """First note what is given and what is asked, and write a short plan. Then follow the plan one step at
    a time, and take care over each intermediate result."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


class WriteProgram(dspy.Signature):
    """Work it out in code, with a named variable for each fact and each step. Read no input."""

    question: str = dspy.InputField()
    worked_answer: str = dspy.OutputField()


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
