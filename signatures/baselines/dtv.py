"""DTV-style: a question as constraints for z3."""

import dspy

from manyways.core.task import AnswerType
from manyways.signatures.fields import fixed_input


class Formalise(dspy.Signature):
    """Translate the question into SMT-LIB. Declare a constant for each quantity, and assert each fact that
    the question states. Do not work out the result yourself."""

    task: str = fixed_input()
    question: str = dspy.InputField()
    constraints: str = dspy.OutputField()


_REAL = "a Real that equals what is asked"
_MEANINGS: dict[AnswerType, str] = {
    "number": _REAL,
    "math": _REAL,
    "yes_no": "a Bool that is true if the answer is yes",
    "choice": "a String that holds the capital letter of the right option",
}

WORKED_SUM = dspy.Example(
    question="A ferry has 3 decks of 40 seats. 25 seats are taken. How many are free?",
    constraints="""```smt2
(declare-const seats Real)
(declare-const taken Real)
(declare-const answer Real)
(assert (= seats (* 3 40)))
(assert (= taken 25))
(assert (= answer (- seats taken)))
```""",
)
"""Small models do not know the syntax unless they are shown it."""


def constraints_format(answer_type: AnswerType) -> str:
    meaning = _MEANINGS.get(answer_type, "a String that holds what is asked")
    return f"Reply with one code block. It must declare the constant answer, {meaning}."
