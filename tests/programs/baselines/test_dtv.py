import pytest

from manyways.core.cells import Cell
from manyways.core.errors import InputError
from manyways.core.usage import Usage
from manyways.programs.ways.dtv import proved
from manyways.sandbox import runner
from manyways.signatures.answer import AnswerInFormat
from manyways.signatures.baselines.dtv import WORKED_SUM, Formalise
from support.methods import OVERFLOW, by_instruction, install_only

pytestmark = pytest.mark.skipif(not runner.available("smt"), reason="needs z3 in bubblewrap")

SOLUTIONS = ["Answer: 8", "Answer: 8", "Answer: 7", "Answer: 8", "Answer: 9"]
REAL = "(declare-const answer Real) "


def smt(code):
    return f"```smt2\n{code}\n```"


@pytest.mark.parametrize(
    ("formalisations", "answer"),
    [([smt(REAL + "(assert (= answer (+ 3 4)))"), "No.", OVERFLOW], "7"), ([smt(REAL)], "8")],
)
def test_a_proved_answer_beats_the_majority_which_stands_otherwise(solved, formalisations, answer):
    server, decision = solved("dtv", by_instruction({Formalise: formalisations, AnswerInFormat: SOLUTIONS}))
    assert decision.cell.answer == answer
    assert len(server.requests) == 8
    assert decision.responses.usage.calls == 8 - formalisations.count(OVERFLOW)
    assert {(body["temperature"], body["top_p"]) for body in server.requests} == {(0.6, 0.95)}


def test_it_needs_the_prover(solved, monkeypatch):
    install_only(monkeypatch, "python")
    with pytest.raises(InputError, match="needs z3"):
        solved("dtv", lambda body: "Answer: 7")


def test_solutions_that_agree_are_not_checked(solved):
    assert len(solved("dtv", lambda body: "Answer: 7", samples=3)[0].requests) == 3


def test_when_every_formalisation_fails_the_question_is_neither_right_nor_wrong(solved):
    assert solved("dtv", by_instruction({Formalise: OVERFLOW, AnswerInFormat: SOLUTIONS}))[1].failed


@pytest.mark.parametrize(
    ("reply", "kind", "keys"),
    [
        (WORKED_SUM.constraints, "number", {"95"}),
        (smt(REAL + "(assert (= (* answer 3) (- 1))) ; a third (less)\n(get-model)"), "math", {"-1/3"}),
        (
            smt("(set-logic QF_LIA) (declare-const answer Int) (assert (< 6 answer 8)) (exit)"),
            "number",
            {"7"},
        ),
        (smt(REAL + "(assert (> answer 1)) (assert (< answer 0))"), "number", set()),
        (smt(REAL + "(assert (> answer 1))"), "number", set()),
        (smt(REAL + "(assert (= answer 7))"), "number", set()),
        (smt("(define-fun answer () Real 7.0)"), "number", set()),
        (smt(REAL + '(echo "sat") (echo "unsat") (echo "unsat") (echo "unsat") (exit)'), "number", set()),
        (smt(REAL + "(assert (= answer (+ 3 4))) (assert (= undeclared 1))"), "number", set()),
        (smt("(declare-const answer Bool) (assert (= answer (> 2 3)))"), "yes_no", {"no"}),
        (smt('(declare-const answer String) (assert (= answer (ite (> 2 3) "A" "B")))'), "choice", {"B"}),
    ],
)
def test_what_constraints_prove(reply, kind, keys):
    offered = {"yes_no": ("yes", "no"), "choice": ("A", "B")}.get(kind, ("7", "95", "-1/3", "sqrt(2)"))
    assert proved(reply, [Cell("answered", key, key, Usage()) for key in offered], kind) == keys
