"""Built-in formats, reasoning modules and a plan, for teachers that write too few of their own."""

from manyways.core.task import ANSWER_TYPES, AnswerType, Question, Task
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.signatures.answer import language_called
from manyways.signatures.implement import ReasoningPlan

_NUMERIC: tuple[AnswerType, ...] = ("number", "math")
_COMPUTED: tuple[AnswerType, ...] = (*_NUMERIC, "date", "yes_no", "text", "list")
_OPTIONS: tuple[AnswerType, ...] = ("choice", "label")


def _in_code(language: str) -> tuple[str, str, str, tuple[AnswerType, ...]]:
    instruction = f"Work it out in {language}, with a named variable for each fact and each step."
    return language, "programming language", instruction, _COMPUTED


def _in_language(language: str) -> tuple[str, str, str]:
    instruction = f"Reason step by step in {language}. Do not translate the final answer."
    return language, "natural language", instruction


_ROWS: tuple[tuple[str, str, str] | tuple[str, str, str, tuple[AnswerType, ...]], ...] = (
    _in_code("Python"),
    ("Facts first", "layout", "First list the facts given. Then reason from them step by step."),
    ("Equations", "notation", "Write one short equation for each step, and solve it.", _NUMERIC),
    ("Elimination", "method", "Weigh each option in turn, and rule out those that fail.", ("choice",)),
    ("Shortlist", "method", "Name the three likeliest labels, and compare them on the evidence.", ("label",)),
    ("Quotations", "justification", "Quote the words that settle each part.", ("label", "record", "text")),
    ("Sub-questions", "method", "Split it into small questions, and answer them one at a time."),
    ("Terse notes", "layout", "Reason in terse notes of a few words for each step."),
    ("Goal first", "method", "Say what is asked and what is needed to find it, then work it out."),
    ("Checked", "method", "Reason step by step, then check the result against the question."),
    ("Table", "layout", "Keep track of what is known in a table, and update it at each step."),
    _in_language("Chinese"),
    ("For a beginner", "explanation level", "Explain each step as to a beginner, and skip none."),
    ("Restated", "question format", "Restate the question in your own plain words, then work it out."),
    ("Dialogue", "answer style", "Reason as a dialogue in which a sceptic challenges each step."),
    ("Fractions", "number representation", "Keep every quantity as an exact fraction.", _NUMERIC),
    ("Units", "units", "Write the unit beside every quantity, and convert before you combine.", _NUMERIC),
    ("Claims", "option format", "Turn each likely option into a claim, and test it.", _OPTIONS),
    ("JSON steps", "response format", "Write your reasoning as a JSON list of steps and their findings."),
    _in_code("JavaScript"),
    _in_language("French"),
    ("For an expert", "explanation level", "Reason as one expert to another, and name each principle used."),
    ("Numbered steps", "step format", "Number the steps, and make one inference in each."),
    ("LaTeX", "notation", "Write every quantity and relation in LaTeX, and derive the result.", _NUMERIC),
    ("Set notation", "notation", "Describe the things and conditions as sets.", (*_NUMERIC, "list")),
    ("Logic", "notation", "Write the facts as premises in symbols, and deduce from them."),
    ("Formal proof", "answer style", "Argue as in a proof, with a reason for every statement."),
    _in_language("Spanish"),
    ("Backwards", "method", "Start from a likely answer, and test whether the facts lead to it."),
    ("Prose", "layout", "Reason in connected paragraphs, with no lists or symbols."),
    ("Numbers in words", "number representation", "Spell out the numbers as you reason.", _NUMERIC),
    (
        "Background first",
        "context format",
        "First recall the background knowledge that applies. Then use it.",
    ),
    ("Outline", "step format", "Reason in a nested outline, from the main parts down to details."),
    _in_language("German"),
    ("Both sides", "justification", "Make the best case for each of two rival answers, then choose."),
    ("Estimate first", "method", "Estimate the result, work it out exactly, and compare the two.", _NUMERIC),
    ("Pseudocode", "response format", "Write the procedure in pseudocode, and trace it by hand."),
    ("Key point", "explanation level", "Give only the one or two points on which the answer turns."),
    _in_language("Japanese"),
    ("Simpler case", "question format", "Solve a simpler question of the same kind, then this one."),
    ("Flow chart", "step format", "Reason as a flow chart of yes-or-no decisions."),
    ("Textbook", "answer style", "Write a textbook's worked solution: given, wanted, method, result."),
    _in_language("Russian"),
)

FORMATS = tuple(
    ReasoningFormat(name, text, category, language_called(name), True, types[0] if types else ANSWER_TYPES)
    for name, category, text, *types in _ROWS
)
"""The kinds of Format-Adapter's Table 5, in an order in which any first few are varied."""

MODULES = (
    "Decomposition: split the question into small parts and settle them in order.",
    "Fact finding: pick out the facts that matter and set aside the rest.",
    "Checking: test the result against every condition in the question.",
    "Tracking: write down how each quantity or state changes at each step.",
    "Alternatives: try a second reading or method, and compare the results.",
)

PLAN: ReasoningPlan = {
    "Understand": "Say what is given and what is asked.",
    "Work": "Get from what is given to what is asked, one step at a time.",
    "Conclude": "State the result.",
}


def formats_for(task: Task, example: Question) -> list[ReasoningFormat]:
    """Return the built-in formats that suit the task and can run here."""
    return [each for each in FORMATS if each.suits(task, example) and not each.why_unavailable()]
