import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from manyways.answers import canonical, extract, same

# The spellings in one row are equal, and no two rows are.
CLASSES = [
    [
        r"\frac{1}{2}",
        "0.5",
        "1/2",
        r"\dfrac12",
        r"$\tfrac{2}{4}$",
        "½",
        r"\sin 30^\circ",
        "Fraction(1, 2)",
        "0{,}5",
    ],
    [r"\frac{1}{3}", "0.3333333333333333", r"0.\overline{3}", r"\sqrt{\frac19}", "3^{-1}"],
    ["0.33"],
    [r"2\sqrt{3}", r"\sqrt{12}", "2*sqrt(3)", "2√3", r"\frac{6}{\sqrt3}", "3.4641016151377544"],
    ["2", "x=2", "2.0", r"\log_2 4", r"\sqrt[3]{8}", r"2\text{ cm}^2", "two", r"\lfloor e \rfloor", "|-2|"],
    ["-2", r"\sqrt[3]{-8}", "−2", "2i^2"],
    ["0", r"\sin \pi", "x - x", r"e^{i\pi} + 1", r"\sqrt{2}\sqrt{2} - 2"],
    ["10080", r"10,\!080", "10{,}080", "10,080", r"\$10,080.00", r"2 \cdot 7!"],
    ["1000", "1e3", "10^3", "10**3", "10³", r"1 \times 10^{3}"],
    [r"1\frac{4}{5}", "1 4/5", "9/5", "1.8"],
    ["90", r"90^\circ", "90°", r"90^{\circ}", r"90\text{ degrees}", r"90\%", "90 apples"],
    ["10", r"\binom{5}{2}", r"{5 \choose 2}"],
    [r"\frac{\pi}{2}", "pi/2", "π/2", r"\arcsin 1", r"\cos^{-1} 0"],
    ["6-5i", "-5i + 6", "6 - 5*I", "(6-5j)"],
    ["(x+1)^2", "x^2 + 2x + 1", "x**2 + 2*x + 1", "f(x) = 1 + 2x + x²"],
    ["(y+1)^2"],
    ["x", r"\frac{x^2}{x}"],
    ["|x|", r"\sqrt{x^2}", r"\left| x \right|"],
    [r"\cot x", r"\frac{\cos x}{\sin x}", "1/tan(x)"],
    [r"\sin 2x", r"2\sin x\cos x"],
    ["abc - 1", "cba - 1", "a*b*c-1"],
    ["y = 2x + 3", "2x+3", "2x - y + 3 = 0", "2y = 4x + 6"],
    ["x^2 + y^2 = 4", "2x^2 + 2y^2 - 8 = 0"],
    ["x^2 + y^2 = 9"],
    ["5x - 7y + 11z + 4 = 0", "-5x+7y-11z=4"],
    ["1,-2", "-2, 1", r"\{1, -2\}", "x = 1 or x = -2", r"1 \text{ and } -2", "{1, -2}", "x_1=1, x_2=-2"],
    ["(1,-2)", r"\left( 1, -2 \right)", r"\begin{pmatrix} 1 \\ -2 \end{pmatrix}", "(x, y) = (1, -2)"],
    ["(-2,1)", "-2 < x < 1", "1 > x > -2", r"x \in (-2, 1)"],
    ["(-2,1]", r"-2 < x \le 1"],
    ["x=1, y=2", "y=2, x=1", "(1, 2)", "(1; 2)"],
    ["p=5, q=2; p=7, q=2", "(5,2), (7,2)", "(7,2)or(5,2)"],
    [r"x \neq 6", "x != 6", r"\mathbb{R} \setminus \{6\}", "x < 6 or x > 6"],
    ["55", r"\angle PQR = 55^\circ", r"\overline{AB} = 55", r"\text{Area} = 55", "f(2) = 55", "55th"],
    ["120", "5!=120", r"\textbf{(B) } 120"],
    ["x=2, y=1"],
    [r"(2,\infty)", "x > 2", "(2, oo)", "(2, +∞)", "-x < -2", r"\{x \mid x > 2\}"],
    [r"(-\infty, 2) \cup (3, \infty)", "(3,∞) ∪ (-∞,2)", "x<2 or x>3"],
    [r"1 \pm \sqrt{19}", r"1-\sqrt{19}, 1+\sqrt{19}"],
    [r"\{1\pm\sqrt{5},-2\}", r"-2, 1+\sqrt5, 1-\sqrt5"],
    [
        r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}",
        r"\begin{bmatrix}1&2\\3&4\end{bmatrix}",
        "[[1, 2], [3, 4]]",
    ],
    [r"\begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}"],
    [r"\emptyset", r"\{\}"],
    ["52_8", "52_{8}"],
    [r"\text{(C)}", "C", "(C)", r"\textbf{(C)}"],
    [r"\text{(E)}", "E"],
    [r"\text{Evelyn}", "evelyn"],
    ["listen"],
    ["silent"],
    ["5m"],
    ["5", "5 m", "5 cm"],
    ["0.0000001"],
    ["0.0000004"],
    ["2^{2005}", r"2 \cdot 2^{2004}"],
    ["2^{2005} - 2"],
    ["7^{7^{7^{7}}}", "7^{7^{7^7}}"],
    [r"4:30 \text{ p.m.}", "4:30 p.m."],
    [r"4:30 \text{ a.m.}"],
]


@pytest.mark.parametrize("spellings", CLASSES, ids=lambda spellings: spellings[0])
def test_spellings_of_one_value_share_a_key(spellings):
    key = canonical(spellings[0], "math")
    assert key is not None
    assert {spelling: canonical(spelling, "math") for spelling in spellings} == dict.fromkeys(spellings, key)


def test_different_values_have_different_keys():
    assert len({canonical(spellings[0], "math") for spellings in CLASSES}) == len(CLASSES)


@pytest.mark.parametrize("spellings", CLASSES, ids=lambda spellings: spellings[0])
def test_extraction_keeps_the_value(spellings):
    for spelling in spellings:
        for reply in (f"We try 77.\nAnswer: {spelling}", rf"So we get $\boxed{{{spelling}}}$.", spelling):
            assert same(extract(reply, "math"), spelling, "math"), reply


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"The final answer is $\frac{3}{4}$. I hope it is correct.", "3/4"),
        (r"Answer: The area is \(4\pi\) square units.", r"4\pi"),
        (r"The roots are $\boxed{1}$ and $\boxed{3}$.", "3, 1"),
        (r"Answer: $x = 1$ or $x = 3$", "3, 1"),
        ("Final answer:\n\\[\nx^2 - 1\n\\]\nDone.", "x^2-1"),
        ("Answer: 1.5 million", "1500000"),
        ("Eq(x, 2)", "2"),
        ("It is defined when $x != 6$", r"x \neq 6"),
        ("$x_1 = \\boxed{4}$\n$x_2 = \\boxed{-7}$", "-7, 4"),
        (r"So \boxed{1} pen and \boxed{2} cups.", "1, 2"),
        (r"So \boxed{1} was wrong and \boxed{2} holds.", "2"),
        ("\\boxed{4}\n\\boxed{5}", "5"),
        (r'{"answer": "\begin{pmatrix} 1 \\ 6 \end{pmatrix}"}', "(1, 6)"),
        ("Answer: p + q = 157", "157"),
        (r"Answer: \frac{1}{2} + \frac{1}{3} = \frac{5}{6}", "5/6"),
        (r"Answer: $\sqrt{2} \approx 1.414$", r"\sqrt2"),
        ("Answer: **3/4** (about 0.75)", "3/4"),
        (r"Adding up, the length is $2\sqrt{5}$.", r"\sqrt{20}"),
        ("So there are 28 ways to fill the 3 sills.", "28"),
        (r"So x = 4. The answer is $\boxed{N}$.", "4"),
        (r'{"reasoning": "...", "answer": "\frac{1}{2}"}', "0.5"),
        (r'{"reasoning": "...", "answer": "\\frac{1}{2}"}', "0.5"),
        (r'{"steps": "it is \\boxed{\\frac{1}{2}}"}', "0.5"),
        ("Matrix([[1, 2], [3, 4]])", "[[1,2],[3,4]]"),
    ],
)
def test_the_formula_is_found_in_prose(reply, answer):
    assert same(extract(reply, "math"), answer, "math")


def test_what_is_too_large_to_work_out_is_compared_as_written_in_any_thread():
    huge = ["7^{7^{7^{7}}}", "(10^{9})!", r"\binom{10^{99}}{10^{50}}", "e^{e^{e^{99}}}", r"\sin(10^{5000})"]
    huge += ["(" * 250 + "1" + ")" * 250, r"\sqrt" * 110 + "2", "1e999999999", "x^{99999}", r"\frac{1}{0}"]
    with ThreadPoolExecutor(4) as pool:
        keys = list(pool.map(lambda answer: canonical(answer, "math"), huge))
    assert None not in keys
    assert len({*keys, canonical("3", "math")}) == len(huge) + 1


def test_another_process_gives_the_same_keys_and_loads_no_library_for_rationals():
    answers = [spellings[0] for spellings in CLASSES]
    script = (
        "import json, sys; from manyways.answers import canonical;"
        "canonical('3/4 + x^2', 'math'); assert not {'mpmath', 'sympy'} & set(sys.modules);"
        "print(json.dumps([canonical(answer, 'math') for answer in json.load(sys.stdin)]))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=json.dumps(answers), text=True)
    assert json.loads(output) == [canonical(answer, "math") for answer in answers]


def test_every_math500_solution_gives_its_own_answer(shared):
    with (shared / "data/benchmarks/math500/test.jsonl").open(encoding="utf-8") as lines:
        problems = [json.loads(line) for line in lines]
    misread = [p["answer"] for p in problems if not same(extract(p["solution"], "math"), p["answer"], "math")]
    assert misread == []


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ("x = -5, p = 3", "-5, 3", True),
        ("x = -5, p = 3", "3, -5", False),
        ("1000,99", "1000.99", True),
        ("1,000", "1.000", False),
    ],
)
def test_a_notation_with_two_readings_matches_in_either(a, b, equal):
    assert same(a, b, "math") is equal
