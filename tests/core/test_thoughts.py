import pytest

from manyways.core.thoughts import without_thoughts


@pytest.mark.parametrize("leading_only", [False, True])
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (" 7\n", " 7\n"),
        ("\n<think>5?</think>\n\n7", "7"),
        ("5?</think>7", "7"),
        ("<mm:think>5?</mm:think>7", "7"),
        ("[THINK]5?[/THINK]7", "7"),
        ("<|channel|>analysis<|message|>5?<|end|><|channel|>final<|message|>7", "7"),
        ("<thinking>It is 5, since", ""),
    ],
)
def test_thoughts_are_dropped(reply, said, leading_only):
    assert without_thoughts(reply, leading_only=leading_only) == said


def test_a_later_thought_is_dropped_unless_only_leading_ones_are():
    reply = "Write <think>this</think> first"
    assert without_thoughts(reply) == "first"
    assert without_thoughts(reply, leading_only=True) == reply
    assert without_thoughts("<think>5?</think>" + reply, leading_only=True) == reply
