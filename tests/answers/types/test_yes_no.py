import pytest

from manyways.answers import extract


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("True", "yes"),
        ("0", "no"),
        ("Answer: **No**", "no"),
        ("The final answer is False.", "no"),
        ("Answer: Yes, there is no gap.", "yes"),
        ("Answer: No it does not", "no"),
        ("Answer: Yes we do", "yes"),
        ("Answer: not true", "no"),
        ("No, although it is true that he ran.", "no"),
        ("No steps remain, so yes.", "yes"),
        ("Yes or no? We end at (1, 0). So no.", "no"),
        ("The sentence is not plausible.", "no"),
        ("That isn't logically valid.", "no"),
        ("It is unlikely that the sentence is true.", "no"),
        ("Answer: Ka does not tell the truth.", "no"),
        ("Answer: Ka is telling the truth.", "yes"),
        ("Answer: No, it cannot be determined from this.", "no"),
        ("Réponse : oui", "yes"),
        ("Ответ: нет", "no"),
        ("答案：是", "yes"),
        ("答案：不是", "no"),
        ("答えはいいえです。", "no"),
        ('{"answer": false}', "no"),
        ("Answer: yes or no", None),
        ("Answer: maybe", None),
        ("It is true that he ran.\nAnswer: maybe", None),
        ("There is no way to know.", None),
        ("Nobody knows.", None),
        ("I have no idea.", None),
    ],
)
def test_the_verdict_is_read(reply, verdict):
    assert extract(reply, "yes_no") == verdict
