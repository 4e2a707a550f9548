"""Self-Discover: SELECT and ADAPT. Its IMPLEMENT is the one that Auto-Evolve uses."""

import dspy

from manyways.signatures.fields import fixed_input
from manyways.signatures.generate_modules import ReasoningModule

MODULES = (
    "Experiment: design a test that would settle it.",
    "Trial: list some ideas, and try each in turn.",
    "Progress: find a way to tell that you are getting closer.",
    "Simplifying: solve an easier version first.",
    "Assumptions: state what is taken for granted.",
    "Drawbacks: say what could go wrong with each solution.",
    "Viewpoints: look at it from another side.",
    "Consequences: think of the effects in the long run.",
    "Decomposition: split it into small parts.",
    "Criticism: weigh the evidence, and look for flaws and bias in the logic.",
    "Invention: look for an unusual idea.",
    "Consulting: draw on what people with other skills would say.",
    "Systems: see how the parts of the whole act on one another.",
    "Risk: weigh each approach's chance of failure against its reward.",
    "Reflection: check your own habits of thought, and learn from past mistakes.",
    "Crux: name the one thing that must be settled.",
    "Causes: find what brings the problem about.",
    "Precedent: recall what was tried before, and how it went.",
    "Obstacles: foresee what will get in the way.",
    "Data: find the facts that bear on it, and how to read them.",
    "Parties: say who is affected, and what they need.",
    "Resources: count the time, money and tools that it takes.",
    "Success: say how a finished solution will be judged.",
    "Indicators: choose the quantities to watch.",
    "Expertise: decide whether it calls for practical skill or for theory.",
    "Physical limits: check for limits of space, material or equipment.",
    "People: check whether social, cultural or mental factors are at work.",
    "Decisions: check for choices under doubt, or between rival goals.",
    "Analysis: check whether it calls for modelling, statistics or optimising.",
    "Design: check whether something new has to be made.",
    "Structure: check whether the fault lies in the system and not in one case.",
    "Urgency: check whether time is short.",
    "Usual solutions: recall how such problems are mostly solved.",
    "Other candidates: from the best solution so far, guess at others.",
    "Doubt: suppose that the best solution is wrong, and reread the problem.",
    "Improvement: change the best solution in the light of similar problems.",
    "Fresh start: set the best solution aside, and build another.",
    "Steps: reason one step at a time.",
    "Planning: lay out the steps, then carry them out in clear notation.",
)
"""The paper's 39 reasoning modules, in its order and in our words."""


class SelectModules(dspy.Signature):
    """Choose the few thinking skills from the list that help most with questions of this task.
    Do not solve the examples."""

    thinking_skills: str = fixed_input()
    task: str = dspy.InputField()
    example_questions: str = dspy.InputField()
    chosen: str = dspy.OutputField(desc="Reply with the numbers of those skills alone, separated by commas.")


class AdaptModules(dspy.Signature):
    """Restate each thinking skill so that it says how to apply it to any question of this task.
    Do not solve the examples."""

    task: str = dspy.InputField()
    example_questions: str = dspy.InputField()
    thinking_skills: str = dspy.InputField()
    modules: list[ReasoningModule] = dspy.OutputField(
        desc='Reply in JSON, on one line: "modules" is a list, each with a "name" and a "description".',
        min_length=1,
    )
