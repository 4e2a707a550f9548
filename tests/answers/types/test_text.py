import pytest

from manyways.answers import extract, same


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Paris", '**"paris."**'),
        ("Méndez", "Mendez"),
        ("The Beatles", "beatles"),
        ("U.S.A.", "USA"),
        ("South-East Asia", "south east asia"),
        ("O’Flynn", "O'Flynn"),
        ("ant bee it&t", "['ant', 'bee', 'it&t']"),
        ("ant bee cat", "ant, bee, cat."),
        ("] ) }", "])}"),
        ("100,000", "100000.0"),
        ("y a l y", "yaly"),
        ("28 July 1917", "July 28, 1917"),
    ],
)
def test_case_and_punctuation_do_not_matter(a, b):
    assert same(a, b, "text")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("007", "7"),
        ("1.10", "1.1"),
        ("2.5", "25"),
        ("1 2", "12"),
        ("-5", "5"),
        ("C++", "C#"),
        ("A-", "A"),
        ("vitamin A", "vitamin"),
        ("ant bee", "bee ant"),
        ("valid", "invalid"),
        ("] ]", "]"),
        ("か", "が"),
        ("👍", "👎"),
    ],
)
def test_what_carries_meaning_does(a, b):
    assert not same(a, b, "text")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Paris", "Paris"),
        ("Answer: Lima (the capital of Peru)", "Lima"),
        ("答えは東京です。", "東京"),
        ("A", "A"),
        ("Answer: St. Mary's Church", "St. Mary's Church"),
        ("Answer: Lyndon B. Johnson. He came next.", "Lyndon B. Johnson"),
        ("Answer: Lisbon, because it is the capital.", "Lisbon"),
        ("So the answer is 'rayn'.", "rayn"),
        ('Joining them gives "rayn".', "rayn"),
        ("We look it up.\nThe capital is Lisbon.\nI hope this helps!", "Lisbon"),
        ("It must be **Lisbon**, on the coast.", "Lisbon"),
        ("Gone with the Wind", "Gone with the Wind"),
        ("Answer: The sky is blue.", "The sky is blue"),
        ("Answer: not enough information", "not enough information"),
        ("Answer: unknown", "unknown"),
        ("The answer is:\n1. ant\n2. bee\n\nDone.", "ant, bee"),
        ("Answer: **ant**, **bee**", "ant, bee"),
        ("Answer:\n```\n] )\n```", "] )"),
        ("Answer: `__init__`", "__init__"),
    ],
)
def test_the_answer_is_cut_from_its_sentence(reply, answer):
    assert extract(reply, "text") == answer


def test_what_only_repeats_the_question_is_dropped():
    assert (
        extract("Answer: The capital of Peru is Lima.", "text", question="What is Peru's capital? Of Peru!")
        == "Lima"
    )
    assert (
        extract("Answer: The sky is blue.", "text", question="Translate: ¿El cielo es azul?")
        == "The sky is blue"
    )
    for reply in ("Answer: ( [ ] { } )", "Answer: } )"):
        assert extract(reply, "text", question="Close the brackets. Input: ( [ ] {") == "} )"
