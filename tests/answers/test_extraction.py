import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.answers import canonical, extract, same, vote
from manyways.core.errors import InputError
from manyways.core.task import ANSWER_TYPES


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: 31\nWait, that misses the fee. The answer is 36.",
        "The answer is 36. This answer is consistent with step 2.",
        "Answer: 36\nExplanation: 40 - 5 = 35, plus 1.",
        "Answer: She pays 36 dollars.\nCheck: 36 + 4 = 40.",
        "Answer: She buys 4 pens at first.\nThen she pays 4 * 9 = 36 dollars.",
        "## Final Answer\n\n36\n\nThat took 3 steps.",
        "**Final answer**: 36",
        "Final answer (in dollars): 36 for 4 pens",
        "final_answer = 36",
        "<answer>\n36\n</answer> in 3 steps",
        "[[ ## answer ## ]]\n36\n\n[[ ## completed ## ]]",
        "#### 1. Setup\nWe get 36 pens.",
        "#### 36\nChecked 2 times.",
        "Answer: 36<|im_end|>",
        "Answer: 36\n\nQuestion: What is 2 + 2?\nAnswer: 4",
        "Question: What is 4 * 9?\nAnswer: 36",
        "Maybe 31.</think>36",
        "<thinking>Answer: 31</thinking> It is 36.",
        "So 4 * 9 = 36.\n4. The answer is N.",
        "The answer is N.\nShe has 36 pens.",
        "4 * 9 = 36\nAnswer: <number>",
        "I can't say at once, so multiply: 4 * 9 = 36.",
        "Die Antwort lautet 36, nach 2 Tagen.",
        "La réponse est donc 36 pour 2 jours.",
        "La respuesta final es 36 en 2 días.",
        "Ответ — 36 за 2 дня.",
        "答案：36。共2天。",
        "答えは36です。2日かかります。",
        "정답은 36입니다. 2일.",
        "उत्तर: ३६",
        "คำตอบคือ 36 ใน 2 วัน",
        "Jibu ni 36 kwa siku 2.",
        '```json\n{"reasoning": "The answer is 31? No.", "answer": "36 pens"}\n```',
        '{"answer": 36, "confidence": 0.9}',
        '{"answer": "36", "reasoning": "A first answer is 31, and the fee adds 5."}',
        "{'steps': ['4 * 9'], 'final_answer': '36'}",
        '{"reasoning": "He said "4 pens"\nso", "answer": 36',
        '{"Final Answer": {"value": 36, "unit": "pens"}}',
        '{"Step 1": {"pens": 4}, "Step 2": {"Total cost": 36, "Checks made": 2}}',
        '{"Step 1": "4 pens", "Step 2": "4 * 9 = 36",}',
        '{"Step 1": "4 pens"}\n\nSo she pays 36.',
        '{"answer": "\\u0033\\u0036"}',
        '{\n"Check": {"Answer": "Yes, 2 agree"}\n}\n\nThe final answer is $\\boxed{36}$.',
        '{"answer": "4 pens cost $\\\\boxed{36}$"}',
        "36\n\nThat is 4 pens at 9 each.",
        "Total: 36\nConfidence: 95%",
        "<reasoning>4 * 9</reasoning><result>36</result>",
        "It comes to 36.\n```python\nprint(4 * 9)\n```",
        "Answer: 36 (20+16)",
        "I cannot determine the fee, so I leave it out.\nA: 36",
        "step 12\n" * 30_000 + "Answer: 36",
    ],
    ids=lambda reply: reply[-50:],
)
def test_the_final_answer_is_found(reply):
    assert extract(reply, "number") == "36"


@pytest.mark.parametrize("kind", ANSWER_TYPES)
@pytest.mark.parametrize(
    "reply",
    [
        None,
        " \n",
        "??",
        "<think>Answer: yes, (B), 12 on 05/01/2021, because",
        "<think>Answer: 12</think>",
        "I'm sorry, but I can't help with question 5.",
        "Answer: I don't know.",
        "We have 12 pens. But there is not enough information to go on.",
        "Lo siento, no puedo responder a la pregunta 5.",
        "抱歉，我无法回答第5题。",
        "Yes, (B) has 12. The answer is",
        r"Yes, (B) has 12, so \boxed{\frac{1",
        '{"reasoning": "Yes, (B) has 12 and',
        '{"reasoning": "Yes, (B) has 12", "answer": null}',
        "As an AI, I have no view on question 5.",
        "We get 12 + 7 =",
        "```python\ndays = 14\nprint(12 * days)\n```",
        "Answer: <your answer>",
        'Traceback (most recent call last):\n  File "x", line 3',
    ],
)
def test_a_reply_without_an_answer_abstains(reply, kind):
    assert extract(reply, kind, ["total"] if kind == "record" else None) is None


def test_an_unknown_type_is_refused():
    for call in (lambda: extract("1", "int"), lambda: same("1", "1", "int"), lambda: vote([], "int")):
        with pytest.raises(InputError, match=r"Unknown answer type 'int'\. Use one of: number, math"):
            call()


PIECES = [
    *"0179.,-/^_!|=<>(){}[]$*\"'\\:\n xyAİſ²½٣\ud800",
    *[
        "Answer: ",
        r"\boxed{",
        r"\frac",
        r"\sqrt",
        r"\sin",
        r"\pm",
        r"\log_",
        r"\binom",
        r"\overline{3}",
        "e9",
    ],
    *[
        '"answer": ',
        r"\begin{pmatrix}",
        r"\end{pmatrix}",
        "May ",
        "2021",
        "yes",
        "ſix",
        "aprİl ",
        " and ",
        "十",
    ],
]


@pytest.mark.parametrize("kind", ANSWER_TYPES)
@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(reply=st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_whatever_is_extracted_can_vote(kind, reply):
    answer = extract(reply, kind)
    assert answer is None or canonical(answer, kind) is not None


def test_the_reported_faults_stay_mended(shared):
    checks = {
        "extract": lambda case: extract(case["reply"], case["answer_type"], case.get("options")),
        "grade": lambda case: same(case["answer"], case["gold"], case["answer_type"]),
        "vote": lambda case: vote(case["answers"], case["answer_type"]),
    }
    cases = [json.loads(line) for line in (shared / "cases/answers.jsonl").read_text("utf-8").splitlines()]
    assert cases
    assert [checks[case["check"]](case) for case in cases] == [case["expected"] for case in cases]
