"""DTV-style: sample solutions, formalise the question, check their answers with z3, vote among the proved."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.errors import InputError
from manyways.core.task import AnswerType, Question, Task
from manyways.programs.baselines.calls import QuestionCalls, answering
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.policies.base import Decision, Responses
from manyways.programs.policies.vote import plurality
from manyways.programs.reasoner import Reasoner
from manyways.programs.ways.prompt import WayOptions
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat
from manyways.signatures.baselines.dtv import WORKED_SUM, Formalise, constraints_ending

SOLUTIONS = 5
FORMALISATIONS = 3
TEMPERATURE = 0.6
TOP_P = 0.95

_TOKEN = re.compile(r'"[^"]*"|\|[^|]*\||;[^\n]*|[()]')
_ASSUMPTION = re.compile(r"\(\s*(?:declare-|define-|assert\b)")
_RATIONAL = re.compile(r"-?\d{1,200}(?:\.\d{1,200}|/[1-9]\d{0,200})?")
_CONSTANT = r'(?:-?[\d.]+|\(-\s+[\d.]+\s*\)|"[^"]*"|true|false)'
_GUESS = re.compile(
    rf"\(\s*assert\s*(?:answer|\(not\s+answer\s*\)|\(=\s+(?:answer\s+{_CONSTANT}|{_CONSTANT}\s+answer)\s*\))\s*\)"
    rf"|\(\s*define-\w+\s+answer\s+(?:\(\s*\)\s*)?\w+\s+{_CONSTANT}\s*\)"
)


class DTV(Reasoner):
    """Samples solutions and, where they disagree, votes among those that z3 proves."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        self.solutions = options.samples or SOLUTIONS
        self.sample = answering(
            AnswerInFormat, task, roles, temperature=TEMPERATURE, top_p=TOP_P, max_tokens=options.max_tokens
        )
        formalise = Formalise.with_updated_fields("constraints", desc=constraints_ending(task.answer_type))
        self.formalise = Step(
            formalise, roles, standing={"task": task.definition}, temperature=TEMPERATURE, top_p=TOP_P
        )
        self.formalise.demos = [WORKED_SUM] if task.answer_type in ("number", "math") else []

    async def solve(self, question: Question) -> Decision:
        calls = QuestionCalls(self.task, question)
        solved = await gather(calls.answer(self.sample, sample=n) for n in range(1, self.solutions + 1))
        cells = {f"solution {number}": cell for number, cell in enumerate(solved, 1)}
        backers = Responses(cells).ways_by_answer()
        if len(backers) < 2:  # no proof could change the answer
            return calls.vote(cells, batches=1)

        async def prove(sample: int) -> set[str] | None:
            reply = await calls.text(self.formalise, sample=sample)
            return (
                None
                if reply is None
                else await asyncio.to_thread(proved, reply, solved, self.task.answer_type)
            )

        proofs = await gather(map(prove, range(1, FORMALISATIONS + 1)))
        if all(keys is None for keys in proofs):
            return calls.give_up("formalisations", cells, batches=2)
        verified = [ways for key, ways in backers.items() if any(key in keys for keys in proofs if keys)]
        return calls.decide(cells, plurality(verified or backers.values()), batches=2)


async def build(task: Task, roles: Roles, options: WayOptions, questions: Sequence[Question]) -> DTV:
    check(questions)
    return DTV(task, roles, options)


def check(_: Sequence[Question]) -> None:
    """Refuse to run with no prover, which would be Self-Consistency under another name."""
    if reason := runner.why_unavailable("smt"):
        raise InputError(f"dtv needs z3 in the sandbox. {reason}")


def proved(reply: str, cells: Sequence[Cell], answer_type: AnswerType) -> set[str]:
    """Return the keys of the cells whose answer the constraints in `reply` force. It blocks on z3.

    The constraints must be satisfiable, since a contradiction proves anything, and must be unsatisfiable
    once `answer` is made to differ. Constraints that only state an answer are a guess, and prove nothing.
    """
    claims = {cell.key: term for cell in cells if cell.key and (term := _term(cell, answer_type))}
    assumptions = [
        command
        for command in _commands(runner.find_code(reply, "smt") or "")
        if _ASSUMPTION.match(command) and not _GUESS.fullmatch(command)
    ]
    if not claims or not assumptions:
        return set()
    denials = (f"(push) (assert (not (= answer {term}))) (check-sat) (pop)" for term in claims.values())
    outcome = runner.run("\n".join([*assumptions, "(check-sat)", *denials]), "smt")
    verdicts = (outcome.value or "").split()
    if len(verdicts) != 1 + len(claims) or verdicts[0] != "sat":
        return set()
    return {key for key, verdict in zip(claims, verdicts[1:], strict=True) if verdict == "unsat"}


def _commands(code: str) -> Iterator[str]:
    """Yield each outermost bracket, so that the model's own checks and output can be left out."""
    depth = start = 0
    for token in _TOKEN.finditer(code):
        if token[0] == "(":
            start = start if depth else token.start()
            depth += 1
        elif token[0] == ")" and depth:
            depth -= 1
            if not depth:
                yield code[start : token.end()]


def _term(cell: Cell, answer_type: AnswerType) -> str | None:
    """Return the answer in SMT-LIB. None for mathematics that is not a rational number."""
    key = cell.key or ""
    if answer_type == "yes_no":
        return "true" if key == "yes" else "false"
    if answer_type not in ("number", "math"):
        text = key.upper() if answer_type == "choice" else cell.answer or ""
        return '"' + text.replace('"', '""') + '"'
    if not _RATIONAL.fullmatch(key):
        return None
    value = Fraction(key)
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size
