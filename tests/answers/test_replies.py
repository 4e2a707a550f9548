import json

import pytest

from manyways.answers import extract, same, stated_confidence, vote
from manyways.core.errors import InputError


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
        '{"Step 1": "4 pens", "Step 2": "4 * 9 = 36",}',
        '{"Step 1": "4 pens"}\n\nSo she pays 36.',
        '{"answer": "\\u0033\\u0036"}',
        '{\n"Check": {"Answer": "Yes, 2 agree"}\n}\n\nThe final answer is $\\boxed{36}$.',
        '{"answer": "4 pens cost $\\\\boxed{36}$"}',
        "Total: 36\nConfidence: 95%",
        "<reasoning>4 * 9</reasoning><result>36</result>",
        "It comes to 36.\n```python\nprint(4 * 9)\n```",
        "Answer: 36 (20+16)",
        "I cannot determine the fee, so I leave it out.\nA: 36",
        "<mm:think>The answer is 31.</mm:think>36",
        "<reason>I guess the answer is 31. No, add 5.</reason>\n36",
        "<reasoning>So the answer is 36.</reasoning>\nI hope this helps.",
        "La respuesta es 36.\n\nPregunta: ¿Y 2 + 2?\nLa respuesta es 4.",
        "答案是36。\n\n问题：2+2？\n答案是4。",
        "Answer: Let's take it one step at a time.\nThere are 4 packs of 9, so she has 36 pens.",
        "So 4 * 9 = 36.\nLa respuesta es: 'Answer: [num]'.",
        "It isn't 31, it's 36.",
        "The answer is not 31. It is 36.",
        "Answer: 36, confidence: 85%",
        "It comes to 36. Confidence: 0.9",
        "step 12\n" * 30_000 + "Answer: 36",
    ],
    ids=lambda reply: reply[-50:],
)
def test_the_final_answer_is_found(reply):
    assert extract(reply, "number") == "36"


def test_an_unknown_type_is_refused():
    for call in (lambda: extract("1", "int"), lambda: same("1", "1", "int"), lambda: vote([], "int")):
        with pytest.raises(InputError, match=r"Unknown answer type 'int'\. Use one of: number, math"):
            call()


@pytest.mark.parametrize("name", ["answers.jsonl", "answers-2.jsonl"])
def test_the_reported_faults_stay_mended(shared, name):
    checks = {
        "extract": lambda case: extract(case["reply"], case["answer_type"], case.get("options")),
        "grade": lambda case: same(case["answer"], case["gold"], case["answer_type"]),
        "vote": lambda case: vote(case["answers"], case["answer_type"]),
    }
    cases = [json.loads(line) for line in (shared / "cases" / name).read_text("utf-8").splitlines()]
    assert cases
    for case in cases:
        result = checks[case["check"]](case)
        is_formula = case["check"] == "extract" and case["answer_type"] == "math"
        assert result == case["expected"] or (is_formula and same(result, case["expected"], "math")), case


@pytest.mark.parametrize(
    ("line", "confidence"),
    [
        ("\nConfidence: 85%", 0.85),
        ("\n**Confidence:** 85", 0.85),
        ("\nConfidence level (0-1): 0,85", 0.85),
        (" (confidence: 8.5/10)", 0.85),
        (", Confidence: 1%", 0.01),
        ("\nConfidence: 20%\nConfidence: 100%", 1.0),
        ("\nConfidence: 850%", None),
        ("\nConfidence: high", None),
        ("\nThe 95% confidence interval: 3 to 5", None),
        ("", None),
    ],
)
def test_a_stated_confidence_is_read_apart_from_the_answer(line, confidence):
    assert stated_confidence(f"<think>Confidence: 5%</think>Answer: Lima{line}") == confidence
    assert extract(f"Answer: Lima{line}", "text") == "Lima"
