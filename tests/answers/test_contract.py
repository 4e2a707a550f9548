"""What every answer type promises."""

import random
import time
from dataclasses import dataclass
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.answers import answer_type_for
from manyways.core.task import ANSWER_TYPES, AnswerField, Question, Task


@dataclass(frozen=True)
class Sample:
    written: str
    respelled: str
    other: str


SAMPLES = {
    "number": Sample("1,200", "1200.0", "12"),
    "math": Sample(r"\frac{1}{2}", "0.5", "2"),
    "choice": Sample("B", "(b)", "A"),
    "yes_no": Sample("Yes", "true", "no"),
    "date": Sample("May 1, 2021", "2021-05-01", "2021-01-05"),
    "text": Sample("New York", "new york.", "Lima"),
    "list": Sample("ant, bee", "Bee | Ant", "cat"),
    "label": Sample("Card arrival", "card-arrival", "refund"),
    "record": Sample('{"city": "Lima", "n": 3}', '{"n": "3.0", "city": "lima"}', '{"city": "Rome", "n": 4}'),
}
PIECES = [
    *"0179.,-/^_!|=<>(){}[]$*\"'`#\\:;\n xyAİſ²½٣十\ud800",
    *["Answer: ", r"\boxed{", r"\frac", r"\sqrt", r"\sin", r"\pm", r"\log_", r"\binom", r"\overline{3}"],
    *["e9", '"answer": ', r"\begin{pmatrix}", r"\end{pmatrix}", "May ", "2021", "yes", "ſix", "aprİl "],
    *[" and ", "not ", "refund", '{"n": ', "city: ", " m", r"\text{", "<think>", "Confidence: ", "```"],
]
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
noise = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)

pytestmark = pytest.mark.parametrize("kind", ANSWER_TYPES)


def type_of(kind):
    fields = (AnswerField("city"), AnswerField("n", "number", "int"))
    task = Task("Answer.", kind, labels=("card_arrival", "refund") if kind == "label" else (), fields=fields)
    return answer_type_for(task, Question({"question": "Which?"}, choices=("red", "blue")))


def test_a_marked_answer_is_read_whatever_surrounds_it(kind):
    answers, sample = type_of(kind), SAMPLES[kind]
    reply = f"<think>Answer: {sample.other}</think>We check.\nAnswer: {sample.written}\nConfidence: 85%"
    assert answers.key(answers.extract(reply)) == answers.key(sample.respelled) is not None


@pytest.mark.parametrize("blank", ["\n\nAnswer:", "\n**Final Answer:** ", ". Answer:", "\n答案："])
def test_a_label_left_blank_after_the_answer_does_not_undo_it(kind, blank):
    answers, sample = type_of(kind), SAMPLES[kind]
    reply = f"We check.\nThe answer is {sample.written}{blank}"
    assert answers.key(answers.extract(reply)) == answers.key(sample.respelled) is not None


def test_before_a_blank_label_only_one_of_a_known_few_answers_needs_no_mark(kind):
    answers, sample = type_of(kind), SAMPLES[kind]
    read = answers.key(answers.extract(f"{sample.written}, I should think.\n\nAnswer:"))
    assert read == (answers.key(sample.written) if kind in ("choice", "yes_no", "label", "record") else None)


def test_any_accepted_answer_is_right_and_no_other(kind):
    answers, sample = type_of(kind), SAMPLES[kind]
    for metric in ("accuracy", "f1"):
        assert answers.grade(sample.written, [sample.other, sample.respelled], metric) == 1
        assert answers.grade(sample.written, [sample.other], metric) == 0
        assert answers.grade(sample.written, [], metric) == answers.grade(None, [sample.written], metric) == 0


def test_spellings_of_one_answer_vote_together(kind):
    answers, sample = type_of(kind), SAMPLES[kind]
    assert answers.vote([sample.other, None, sample.written, sample.respelled]) in (
        sample.written,
        sample.respelled,
    )


def test_the_span_is_the_marked_answer_and_no_other_mention(kind):
    answers, written = type_of(kind), SAMPLES[kind].written
    before = f"<think>{written}?</think>\nMaybe {written}\nAnswer: "
    reply = f"{before}{written}\nAs I said, {written}\nConfidence: 85%"
    expected = None if kind == "record" else (len(before), len(before + written))
    assert answers.span(reply, answers.extract(reply)) == expected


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
        '{"reasoning": "Yes, (B) has 12, a refund and',
        '{"reasoning": "Yes, (B) has 12", "answer": null}',
        "As an AI, I have no view on question 5.",
        "We get 12 + 7 =",
        "```python\ndays = 14\nprint(12 * days)\n```",
        "Answer: <your answer>",
        "Answer:\nConfidence: 85%",
        'Traceback (most recent call last):\n  File "x", line 3',
    ],
)
def test_a_reply_without_an_answer_abstains(kind, reply):
    assert type_of(kind).extract(reply) is None


@seeded
@given(reply=noise, gold=noise)
def test_whatever_is_extracted_can_vote_and_be_graded(kind, reply, gold):
    answers = type_of(kind)
    if (answer := answers.extract(reply)) is not None:
        assert answers.key(answer) is not None
        assert answers.grade(answer, [answer]) == 1
        assert 0 <= answers.grade(answer, [gold]) <= answers.grade(answer, [gold], "f1") <= 1
        start, end = answers.span(reply, answer) or (0, 1)
        assert 0 <= start < end <= len(reply)


def test_answers_with_one_key_match(kind):
    answers = type_of(kind)
    near = [
        "10",
        r"10\%",
        "0.1",
        "1/10",
        "x=2",
        "2",
        "2.0",
        "1<x<2",
        "(1,2)",
        "1,2",
        "2,1",
        "A",
        "(a)",
        "2 m",
    ]
    near += [
        "yes",
        "True",
        "05/01/2021",
        "May 1, 2021",
        "??",
        "",
        "a b",
        "b, a",
        *vars(SAMPLES[kind]).values(),
    ]
    keys = {answer: answers.key(answer) for answer in near}
    for a, b in product(near, repeat=2):
        if keys[a] == keys[b]:
            assert answers.matches(a, b) == (keys[a] is not None)


def test_reading_time_grows_in_step_with_the_reply(kind):
    """Sixteen times the text may take sixty times as long, where a quadratic step would take 256 times."""
    answers, chance = type_of(kind), random.Random(kind)

    def seconds(reply):
        start = time.thread_time()
        answers.extract(reply)
        answers.key(reply)
        return time.thread_time() - start

    for token in ["\\", *("".join(chance.choices(PIECES, k=chance.randint(1, 3))) for _ in range(10))]:
        opening = chance.choice(["", "Answer: ", '{"city": "'])
        short, long = (seconds(opening + token * (size // len(token))) for size in (500, 8_000))
        assert long < 60 * short + 0.1, token
