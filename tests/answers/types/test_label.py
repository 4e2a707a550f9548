import pytest

from manyways.answers import answer_type_for, extract, same, vote
from manyways.core.task import Task

MOODS = ("positive", "very positive", "negative", "neutral")
QUEUES = ("billing", "billing_dispute", "card_arrival", "Sci/Tech", "R&D", "TopUpFailed", "other", "answer")


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("POSITIVE.", "positive"),
        ("Sentiment: positive", "positive"),
        ("**Sentiment:** Negative\nReason: nothing positive is said.", "negative"),
        ("Mood: neutral", "neutral"),
        ("Answer: Sentiment: very positive", "very positive"),
        ("The review is very positive.", "very positive"),
        ("Answer: negative (it is not positive)", "negative"),
        ("Negative\n\nThe positive words are sarcastic.", "negative"),
        ("Negative. It has a few positive words.", "negative"),
        ("It is not positive but neutral.", "neutral"),
        ("It isn't very positive; it is negative.", "negative"),
        ("It is neither positive nor negative, so neutral.", "neutral"),
        ("It is neutral rather than negative.", "neutral"),
        ("The food gets positive words and the service negative ones. Overall it is neutral.", "neutral"),
        ('{"Step 1": {"Opening": "positive"}, "Final mood": "negative"}', "negative"),
        ("Answer: neutral\n\\boxed{x = 1}", "neutral"),
    ],
)
def test_the_label_that_a_reply_puts_forward_is_read(reply, label):
    assert extract(reply, "label", MOODS) == label


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: positive or negative",
        "It could be positive or neutral.",
        "It is not positive.",
        "It is not positive or negative.",
        "I don't think it is positive.",
        "A non-negative review.",
        "It has positive parts.\nAnswer: mixed",
        "It has positive parts. It has negative parts.",
        "- positive\n- negative\n- neutral",
        "Positively awful",
    ],
)
def test_a_hedge_a_denial_or_an_unknown_label_abstains(reply):
    assert extract(reply, "label", MOODS) is None


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Answer: Billing Dispute", "billing_dispute"),
        ("Send it to the billing-dispute queue.", "billing_dispute"),
        ("Send it to billing, as no other team can help.", "billing"),
        (r"Answer: card\_arrival", "card_arrival"),
        ("Answer: CardArrival", "card_arrival"),
        ("It is a top up failed case.", "TopUpFailed"),
        ("Answer: answer", "answer"),
    ],
)
def test_separators_do_not_matter_and_the_longest_label_wins(reply, label):
    assert extract(reply, "label", QUEUES) == label


@pytest.mark.parametrize(
    "labels",
    [
        ("spam", "not spam"),
        ("C", "C++", "C#"),
        ("A", "A-", "A+", "B"),
        ("-1", "0", "1"),
        ("<=50K", ">50K"),
        ("1-2", "12", "1.2"),
        ("US", "us"),
        ("正面", "负面", "非常正面"),
        ("👍", "👎"),
        ("supports", "not enough information", "None of the above"),
        ("yes", "no", "maybe"),
        ("correct", "incorrect", "partly correct"),
    ],
)
def test_labels_that_are_nearly_alike_stay_apart(labels):
    for template in ("{}", "Answer: {}", "We look.\nCategory: {}", "So the answer is {}."):
        assert tuple(extract(template.format(label), "label", labels) for label in labels) == labels


def test_a_pronoun_is_no_mention_of_a_label_in_capitals():
    assert extract("It is a payroll matter for HR.", "label", ["IT", "HR"]) == "HR"


def test_a_gold_answer_outside_the_labels_is_not_taken_for_one_within_it():
    moods = answer_type_for(Task("Rate it.", "label", labels=MOODS))
    assert moods.key("Very_Positive") == "very positive"
    assert moods.grade("negative", ["very negative"]) == 0


def test_each_of_hundreds_of_labels_is_read():
    labels = [f"team_{n}_{need}" for n in range(200) for need in ("refund", "refund_late", "login")]
    queues = answer_type_for(Task("Route it.", "label", labels=tuple(labels)))
    assert [queues.extract(f"It goes to {label.replace('_', ' ')}.") for label in labels] == labels


def test_without_labels_any_short_text_is_one():
    assert extract("Sentiment: positive", "label") == "positive"
    assert same("card_arrival", "Card Arrival", "label")
    assert vote(["refund", "Card arrival", "card_arrival"], "label") == "Card arrival"
