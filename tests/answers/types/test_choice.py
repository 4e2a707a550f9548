import pytest

from manyways.answers import canonical, extract, options_in, same

CITIES = ("Paris", "New York", "York", "Cannot be determined")


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("b", "B"),
        ("(A)", "A"),
        ("Answer: A", "A"),
        ("**Answer:** **C**", "C"),
        ("Answer: [B]", "B"),
        ("Answer: Option C", "C"),
        ("Answer: B) New York", "B"),
        ("The answer is (c).", "C"),
        ("The answer is A because B is too far.", "A"),
        ("The answer is a city called Paris.", "A"),
        ("The correct option is B, not C.", "B"),
        (r"\boxed{\text{B}}", "B"),
        ("Answer: New York", "B"),
        ("Answer: york.", "C"),
        ("Answer: it must be New York", "B"),
        ("Answer: Cannot be determined", "D"),
        ("Answer: (D) Cannot be determined", "D"),
        ("A look at the map shows Paris.", "A"),
        ("I think C is right.", "C"),
        ("B\n\nOption A is in France.", "B"),
        ("C. York\nIt is older than Paris.", "C"),
        ("A) Paris: no.\nB) New York: yes.\nC) York: no.\nSo I pick B.", "B"),
        ("Option B fits.\nOption C is wrong.", "B"),
        ("答案是B。", "B"),
        ("排除A、B、D，选C", "C"),
        ("B is incorrect; A is correct.", "A"),
        ("(A) It is not far.", "A"),
        ("The answer is not B. It is C.", "C"),
        ("Answer: B\nWe used \\boxed{C = 2 \\pi r}", "B"),
        ("Answer: B\n\\boxed{42}", "B"),
        ("(B) New York\n\nAnswer:", "B"),
        ("The city that does not lie in Europe is (B) New York. It is not on that map.", "B"),
        ("The one which is NOT in England or France is (B).", "B"),
        ("Respuesta: la opción C", "C"),
        ('{"answer": "B"}', "B"),
    ],
)
def test_an_option_is_read_by_its_letter_or_its_text(reply, letter):
    assert extract(reply, "choice", CITIES) == letter


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: E",
        "B looks good.\nAnswer: F",
        "A hard question.",
        "I wonder.",
        "(B) fits. So the answer is (A) or (B).",
        "Answer: Paris or York",
        "(C) is near. The answer is not listed in the options.",
        "Answer: none of the above",
        "A) Paris\nB) New York\nC) York",
        "The list is:\n(A) Paris\n(B) New York\n(C) York",
        "The wrong one is (B).",
    ],
)
def test_a_hedge_or_an_unknown_option_abstains(reply):
    assert extract(reply, "choice", CITIES) is None


@pytest.mark.parametrize(
    "choices", ["ABC", "abc", ["A", "B", "C"], ["(A)", "(B)", "(C)"], dict.fromkeys("ABC", "")]
)
def test_labels_may_be_given_in_several_ways(choices):
    assert extract("Answer: c", "choice", choices) == "C"
    assert extract("Answer: D", "choice", choices) is None


def test_options_may_have_labels_of_their_own():
    options = {"1": "iron", "2": "wood"}
    assert [extract(f"Answer: {said}", "choice", options) for said in ("2", "(2)", "wood")] == ["2"] * 3


def test_a_value_stands_for_its_option():
    assert extract("18.0", "choice", ["12", "18", "-18"]) == "B"
    assert extract("Answer: 2.5", "choice", ["25", "2.5"]) == "B"
    assert extract("2021-05-01 00:00:00", "choice", ["04/30/2021", "05/01/2021"]) == "B"
    assert extract("Answer: vitamin C", "choice", ["vitamin C", "iron", "zinc"]) == "A"
    assert extract("Answer: E. coli", "choice", ["E. coli", "yeast", "moss", "fern", "kelp"]) == "A"
    assert canonical("Monsters, Inc", "choice", ["Up", "Monsters, Inc"]) == "B"


def test_without_options_only_a_label_is_an_answer():
    assert same("(A)", "a", "choice")
    assert canonical("Paris", "choice") is None


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Which?\nOptions:\n(A) red\n(B) dark blue", ("red", "dark blue")),
        ("Which?\nA. red\nB. blue\nC. green\nSay why.", ("red", "blue", "green")),
        ("Which? (A) red (B) blue", ("red", "blue")),
        ("Q: Which?\nA: ", ()),
        ("A: Hello.\nB: Hi.\nWho spoke first?", ()),
        ("Options:\n- Yes\n- No", ()),
    ],
)
def test_options_are_found_in_the_question(question, options):
    assert options_in(question) == options


def test_the_question_supplies_its_own_options():
    assert extract("Answer: blue", "choice", question="Which?\n(A) red\n(B) blue") == "B"
