"""The reader is certain only of the exact form. Anything else is a guess, for the model to restate."""

import pytest

from manyways.answers import Reading, answer_type_for
from manyways.core.task import Question, Task

EXACT = {
    "number": [
        "42",
        "So 6 * 7 = 42.\nAnswer: $1,200.00",
        "**Answer:** 12,50 €",
        "Answer: RM 12.50",
        "Answer: 1,200 apples",
        "Answer: 5 km/h",
        "Therefore, the answer is $\\boxed{\\frac{3}{4}}$.",
        '{"reasoning": "3 + 4", "answer": 7}',
        "Answer: 7\nConfidence: 85%",
        "Answer: 7\nI hope this helps!",
    ],
    "choice": [
        "Answer: B",
        "Answer: (B) New York.",
        "(B) New York\n\nAnswer:",
        '{"answer": "B"}',
        "The correct option is (A).",
    ],
    "label": ["Very_Positive", "Not positive at all.\nAnswer: **negative**", "<answer>neutral</answer>"],
    "yes_no": ["Answer: No.", "Answer: Yes, it is.", '{"answer": true}'],
    "date": ["Answer: 25/01/2021", "Answer: 15/APR/2017", "Answer: May 1, 2021"],
    "text": ["New York", "Answer: St. Mary's Church"],
    "math": ["The final answer is $\\boxed{2\\sqrt{3}}$. I hope it is correct.", "Answer: x > 2"],
}
GUESSED = {
    "number": [
        "答案是负5",
        "Ответ: двести пять",
        "It is 15. It is not 12.",
        "You might think 12, but it's actually 15.",
        "There are 4 rows of 6 chairs, which makes 24 chairs.",
        "No son 40, son 44.",
        "36\n\nThat is 4 pens at 9 each.",
        "She has 36 pens, so 4 friends can share.",
        "quarante-deux",
        "treinta y cinco",
        "сорок два",
        "Answer: twelve apples in 3 bags",
        "Il lui reste douze pommes dans un sac.",
        "Answer: 14 tulips and 12 roses cost a total of $126.",
        "Answer: The 3 crates weigh 45 kg.",
        "Answer: 45K",
        "Answer: $3m",
        '{"answer": 5, "unit": "million"}',
        "Answer: 7 dozen",
        "Answer: 3 fifths",
        "Answer: 5 less",
        "Answer: 2 Tausend",
        "Answer: (12.50)",
        "Answer: 31\nWait, it should be 15.",
        "I doubt that the answer is 5.",
        "\\boxed{3}, or rather \\boxed{5}",
        "Answer: 5 or more",
    ],
    "choice": [
        '{"choice": "C", "reason": "A is wrong"}',
        "A) Paris is wrong.\nB) New York is wrong.\nC) Rome is correct.",
        "A, B and D contradict the passage, so C.",
        "Option B fits best. Option C is close.",
        "Answer: not B, D",
        "A项错误，B项正确，C项错误。",
        "I pick B since A is not right",
        "(A) Paris: too far.\n(C) York: too small.\n\nThe likeliest city is:\n\n(B) New York",
        "Answer: (A) York",
        "Answer: B\nOn reflection, C.",
        "Answer: B is wrong",
    ],
    "label": [
        "Answer: negative, since the positive remarks are ironic",
        "Although the start is positive, the review is negative.",
        "The tone is negative. There is one positive remark.",
        "I would call it **neutral**, with positive and negative parts.",
        "Neutral is the best fit. Negative is a distant second.",
        "Step 1: opening: positive\nSo the review is negative.",
        "Positive does not fit. Negative fits.",
        "- positive: no\n- negative: yes\n- neutral: no",
        '{"sentiment": "negative", "why": "it only seems to be positive"}',
        "Label: neutral\nAlternative label: negative",
        "It has positive parts.\nSentiment: mixed",
        "I don't think the answer is positive",
        "Answer: negative\nSecond answer: neutral",
        '[{"answer": "negative"}, {"answer": "neutral"}]',
        '{"answer": {"positive": false}}',
        "positive?",
        "~~positive~~",
        "[ ] positive",
        "positive\nno",
        "Answer: positive_ish",
        "I can't say for sure, but positive",
    ],
    "yes_no": ["Answer: valid", "Yes, if it were spam. It is not.", '{"is_spam": true}'],
    "date": ["Answer: 03/04/2024", "Answer: 20-11-03", "From 2024-03-01 to 2024-03-05"],
    "text": [
        "Lima\n\nIt has been the capital since 1535.",
        "Answer: Lima (or Cusco) because of the map",
        "City: Lima",
        "The city that you are looking for is probably Lima.",
    ],
    "math": ["So $x = 2$ or $x = -3$.", "Answer: anything but 5"],
}


def type_of(kind, labels=("positive", "very positive", "negative", "neutral")):
    question = Question({"question": "How many eggs?"}, choices=("Paris", "New York", "York", "Rome"))
    return answer_type_for(Task("Answer.", kind, labels=labels if kind == "label" else ()), question)


def cases(replies):
    return [(kind, reply) for kind in replies for reply in replies[kind]]


@pytest.mark.parametrize(("kind", "reply"), cases(EXACT))
def test_the_exact_form_is_no_guess(kind, reply):
    reading = type_of(kind).reading(reply)
    assert reading.answer is not None
    assert not reading.guessed


@pytest.mark.parametrize(("kind", "reply"), cases(GUESSED))
def test_any_other_form_is_a_guess(kind, reply):
    assert type_of(kind).reading(reply).guessed


@pytest.mark.parametrize("reply", ["", "<think>Hm</think>", "I'm sorry, but I can't help with that."])
def test_silence_or_a_refusal_needs_no_restating(reply):
    assert type_of("label").reading(reply) == Reading(None)


@pytest.mark.parametrize(
    ("said", "rating"),
    [("4/5", "4"), ("4 out of 5", "4"), ("4.0", "4"), ("4 stars", "4"), ("4/10", None), ("4.5", None)],
)
def test_a_rating_is_read_on_its_own_scale(said, rating):
    reading = type_of("label", tuple("12345")).reading(f"Answer: {said}")
    assert reading == Reading(rating) if rating else reading.guessed
