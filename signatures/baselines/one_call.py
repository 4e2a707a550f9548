"""The instructions of the baselines that are prompts of one call: Plan-and-Solve and MultiPoT."""

PLAN_AND_SOLVE = (
    "First note what is given and what is asked, and write a short plan. Then follow the plan one step at "
    "a time, and take care over each intermediate result."
)
WRITE_PROGRAM = "Work it out in code, with a named variable for each fact and each step. Read no input."
MULTIPOT_LANGUAGES = ("Python", "R", "C++", "Java", "JavaScript")
