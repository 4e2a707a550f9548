"""DTV-style: sample solutions, formalise the question, check their answers with z3, vote among the proved."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import ClassVar

import dspy
from pydantic import PositiveInt

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.task import AnswerType, Question
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls, answering
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat
from manyways.signatures.baselines.dtv import WORKED_SUM, Formalise, constraints_format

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


class DTV(Way):
    """Samples solutions and, where they disagree, votes among those that z3 proves."""

    kind: ClassVar[str] = "dtv"
    calls: ClassVar[float] = SOLUTIONS + FORMALISATIONS / 2

    solutions: PositiveInt = SOLUTIONS

    def build(self) -> None:
        answer_type = self.task.answer_type
        self.solve = answering(AnswerInFormat, self.task, temperature=TEMPERATURE, top_p=TOP_P)
        signature = Formalise.with_updated_fields("constraints", desc=constraints_format(answer_type))
        self.formalise = dspy.Predict(signature, temperature=TEMPERATURE, top_p=TOP_P)
        self.formalise.demos = [WORKED_SUM] if answer_type in ("number", "math") else []

    def why_unavailable(self) -> str | None:
        """Refuse to run with no prover, which would be Self-Consistency under another name."""
        reason = runner.why_unavailable("smt")
        return reason and f"dtv needs z3 in the sandbox. {reason}"

    async def answer(self, question: Question) -> Cell:
        calls = Calls(self, question)
        given = {"task": self.task.definition, "question": whole_text(self.task, question)}
        solved = await gather(calls.answer(self.solve, given, sample=n) for n in range(1, self.solutions + 1))
        if not (voters := [cell for cell in solved if cell.key is not None]):
            return calls.no_answer(solved)

        async def prove(sample: int) -> set[str] | None:
            if (reply := await calls.text(self.formalise, given, sample=sample)) is None:
                return None
            return await asyncio.to_thread(proved, reply, solved, self.task.answer_type)

        if len({cell.key for cell in voters}) > 1:  # else no proof could change the answer
            proofs = await gather(map(prove, range(1, FORMALISATIONS + 1)))
            if all(keys is None for keys in proofs):
                return calls.result(calls.failure)
            voters = [cell for cell in voters if any(cell.key in keys for keys in proofs if keys)] or voters
        votes = [cell.key for cell in voters]
        return calls.chosen(max(voters, key=lambda cell: votes.count(cell.key)), solved)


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
