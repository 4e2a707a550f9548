import pytest

from manyways.answers import extract, same


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$1,234.50", "1234.5"),
        ("1.234,50 €", "1234.5"),
        ("1.234.567", "1234567"),
        ("1 234 567", "1234567"),
        ("1\u202f234,5", "1234.5"),
        ("1'234", "1234"),
        ("₹1,25,000", "125000"),
        ("3,5", "3.5"),
        ("0,125", "0.125"),
        ("1234,567", "1234.567"),
        (".5", "0.5"),
        ("-$40", "-40"),
        ("$-40", "-40"),
        ("−7", "-7"),
        ("negative 7", "-7"),
        ("minus 7", "-7"),
        ("+7", "7"),
        ("25%", "25"),
        ("3/4", "0.75"),
        ("1/3", "1/3"),
        ("2 and 2/3", "8/3"),
        ("1 1/2", "1.5"),
        ("2½", "2.5"),
        ("-½", "-0.5"),
        (r"$-\frac{3}{4}$", "-0.75"),
        (r"\(1\frac{1}{2}\)", "1.5"),
        (r"\boxed{\$10{,}000}", "10000"),
        (r"\boxed{15 \text{ cm}^2}", "15"),
        (r"\boxed{\textbf{12}}", "12"),
        ("15 m2", "15"),
        ("1e3", "1000"),
        ("1e-07", "0.0000001"),
        (r"2.5 \times 10^{3}", "2500"),
        ("3 × 10⁸ m/s", "300000000"),
        ("2^10", "1024"),
        ("6 * 7", "42"),
        ("$1.2 million", "1200000"),
        ("$70k", "70000"),
        ("7 dozen", "7"),
        ("3.5万", "35000"),
        ("5千克", "5"),
        ("４２", "42"),
        ("٤٢", "42"),
        ("৪২", "42"),
        ("forty-two", "42"),
        ("Zero", "0"),
        ("one hundred and five", "105"),
        ("two thousand three hundred", "2300"),
        ("a dozen", "12"),
        ("17.999999999999996", "18"),
        ("0.30000000000000004", "0.3"),
        ("0.3333333333333333", "1/3"),
        ("np.float64(2.5)", "2.5"),
        ("Fraction(3, 4)", "0.75"),
        ("[(18,)]", "18"),
    ],
)
def test_a_number_is_read_alone_and_after_a_label(written, value):
    assert extract(written, "number") == value
    assert extract(f"First 99, then 98.\nAnswer: {written}", "number") == value
    assert same(written, value, "number")


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Answer: 42 (that is 6 * 7)", "42"),
        ("Answer: 12, since 36 / 12 = 3", "12"),
        ("Answer: 5, which leaves 12 - 5 = 7", "5"),
        ("Answer: 18 dollars for 9 eggs", "18"),
        ("Answer: For 3 days the cost is 54 dollars.", "54"),
        ("Answer: In 2 weeks she reads **30** pages of 4 books.", "30"),
        ("Answer: 10/3 ≈ 3.33", "3.33"),
        ("Answer: 8 - 3 = 5", "5"),
        ("30 + 20 = 50\nSo in 7 hours Rosa runs 50 miles on 2 roads.", "50"),
        ("He pays 9*2=$<<9*2=18>>18 a day", "18"),
        ("1. Add them: 5 + 2 = 7.\n2. That is all.", "7"),
        ("She is left with seven apples.", "7"),
        ("It fell to -4 degrees.", "-4"),
        ("Answer: 3 100-dollar bills", "3"),
        ("- 12", "12"),
        ("Antwort: 70.000 Euro", "70000"),
        ("Answer: 70.125", "70.125"),
        ("Antwort: 0.125", "0.125"),
    ],
)
def test_the_result_is_told_from_the_numbers_around_it(reply, value):
    assert extract(reply, "number") == value


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("0.0000001", "0.0000004"),
        ("2.5", "25"),
        ("0.33", "1/3"),
        ("12345678901234567890", "12345678901234567891"),
        ("12345678901234.25", "12345678901234.75"),
        (r"2\sqrt{3}", "2"),
        ("4:30", "4"),
    ],
)
def test_different_numbers_stay_apart(a, b):
    assert not same(a, b, "number")


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: 1/0",
        "nan",
        "inf",
        "None",
        "No one knows.",
        "two and a half",
        "three point five",
        "Answer: 12 or 15",
        "Answer: " + "9" * 2000,
    ],
)
def test_what_is_no_single_number_abstains(reply):
    assert extract(reply, "number") is None


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("14 tulips and 12 roses cost a total of $126.", "126"),
        ("5 books that cost $3", "5"),
        ("5 books cost $3 each.", "5"),
        ("5 books, and they cost $15", "5"),
    ],
)
def test_numbers_in_the_subject_are_not_the_answer(sentence, value):
    assert extract(f"Answer: {sentence}", "number") == value
