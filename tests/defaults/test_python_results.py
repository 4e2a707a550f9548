"""Without bubblewrap, model-written Python gives the result that CPython gives, or no answer."""

import contextlib
import io

import pytest

import manyways
from support.steps import user_of
from support.world import World, kind_of

IMPORTS = {
    "re.": "import re",
    "heapq.": "import heapq",
    "Counter": "from collections import Counter",
    "count(": "from itertools import count",
    "Fraction": "from fractions import Fraction",
    "date": "from datetime import date, datetime, timedelta",
    "relativedelta": "from dateutil.relativedelta import relativedelta",
}
ANSWERED = [
    "g = (x for x in range(4))\nprint(sum(g), sum(g))",
    "z = zip([1, 2], [3, 4])\nprint(len(list(z)), len(list(z)))",
    "e, r = enumerate('ab'), reversed([1, 2])\nprint(len([*e, *e]), len([*r, *r]))",
    "z = zip([1, 2], [3, 4], strict=True)\nprint(sum(x * y for x, y in z), len(list(z)))",
    "e = Counter('abb').elements()\nprint(len(list(e)), len(list(e)))",
    "seen = []\nany(seen.append(x) or x > 1 for x in range(5))\nprint(len(seen))",
    "it = iter(range(6))\nall(x < 2 for x in it)\nprint(sum(it))",
    "print(next(x for x in count(1) if x * x > 50))",
    "k = 1\ng = (x * y * k for x in range(3) if x for y in range(x + 1))\nk = 5\nprint(sum(g))",
    "print(1 if (x for x in []) else 0, 1 if zip([], []) else 0)",
    "a = [1, 2, 3]\nfor i, x in enumerate(a):\n    if i < 2:\n        a[i + 1] += x\nprint(a[2])",
    "a = [1, 2, 3]\nfor x in reversed(a):\n    a[0] += x\nprint(a[0])",
    "found = re.finditer('a', 'aa')\nprint(len(list(found)), len(list(found)))",
    "t = Fraction(0)\nt += 1\nprint(t / 3)",
    "print(Fraction(2, 3) ** Fraction(2), round(Fraction(2**60 + 1)))",
    "h = [5, 1, 9, 3, 2]\nheapq.heapify(h)\nheapq.heappush(h, 0)\nheapq.heappop(h)\nprint(*h)",
    "def timedelta(x):\n    return x + 1\nprint(timedelta(1))",
    "try:\n    assert 1 == 2\nexcept AssertionError as error:\n    print(len(str(error)))",
    "print(sum([0.1] * 10), sum([1e16, 1.0, -1e16]))",
]
ANSWERED_OR_NOT = [
    "class A:\n    def __bool__(self): return False\nprint(1 if A() else 0)",
    "class A:\n    def __len__(self): return 0\nprint(1 if A() else 0)",
    "class A:\n    def __ne__(self, o): return False\nprint(int(A() != A()))",
    "class A:\n    def __iadd__(s, o): return 1\n    def __add__(s, o): return 2\na = A()\na += 1\nprint(a)",
    "try:\n    x = date(2020, 1, 1).isocalendar()[1]\nexcept Exception:\n    x = 0\nprint(x)",
    "try:\n    x = pow(3, -1, 7)\nexcept ValueError:\n    x = 0\nprint(x)",
    "x = []\ndef f():\n  try:\n    x.append(callable(f))\n  finally:\n    return\nf()\nprint(len(x))",
    "print(len(list(zip([1, 2], [3], strict=True))))",
    "print(list({3, 1, 2})[0])",
    "a = [3, 3, 1, 1]\nprint(max(set(a), key=lambda x: len([y for y in a if y == x])))",
    "for x in {2, 1}:\n    last = x\nprint(last)",
    "p = [2]\np.extend(n for n in range(3, 12) if all(n % q for q in p))\nprint(len(p))",
    "print(int(hasattr([], 'append')))",
    "print(len(x for x in [1]))",
    "print(len(eval('[list(z) + list(z) for z in [zip([1], [2])]]')[0]))",
    "a = 1000\nprint(int(a is int('1000')))",
    "print(len(re.findall('x*', 'axxb')))",
    "print(len(re.findall('[0-9]+$', '12\\n')))",
    "print(datetime.strptime('01/02/21', '%m/%d/%Y').year)",
    "print(1 if relativedelta(date(2020, 3, 1), date(2020, 3, 1)) else 0)",
]
EVERYDAY = [
    "print(sum(x * y for x, y in zip([1, 2], [3, 4])), len({1, 2, 2}), *sorted(list(set([2, 1]))))",
    "print(int(all(any(x % y == 0 for y in (2, 3)) for x in (4, 9))))",
    "def depth(n):\n    return 1 + max(depth(m) for m in [n - 1]) if n else 0\nprint(depth(200))",
    "try:\n    x = int('a')\nexcept Exception:\n    x = 7\nprint(x)",
    "print(eval('2 * (3 + 4)'), *re.findall('[0-9]+', 'a12 b3'))",
    "print((datetime.strptime('5/1/2021', '%m/%d/%Y') + timedelta(days=1.5)).hour)",
    "total = Fraction(0)\nfor n in (2, 3):\n    total += Fraction(1, n)\nprint(total)",
]


@pytest.fixture
def results(served, monkeypatch):
    """Give the result that votes, if any, when the model replies with some code, and CPython's result."""
    monkeypatch.setenv("MANYWAYS_BUBBLEWRAP", "off")
    served(lambda body: user_of(body) if kind_of(body) == "answer" else World()(body))

    def run(code):
        # A new program each time, since one stops after many replies that give no answer.
        method = manyways.FormatAdapter("Run it.", "mock", answer_type="text", fixed_formats=["Python"])
        program = method.compile(["What is 1 plus 2?"])
        code = "\n".join([*(line for name, line in IMPORTS.items() if name in code), code])
        answered = program(f"```python\n{code}\n```")
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(TypeError, ValueError):
            exec(code, {})
        voted = answered.reasoning.rpartition("Result of running the code: ")[2]
        return voted or None, printed.getvalue().strip() or None

    return run


def test_lazy_iterators_and_stand_in_modules_give_cpythons_result(results):
    found = {code: results(code) for code in ANSWERED + EVERYDAY}
    assert {code: pair for code, pair in found.items() if pair[0] is None or pair[0] != pair[1]} == {}


def test_code_that_the_interpreter_would_get_wrong_does_not_vote(results):
    found = {code: results(code) for code in ANSWERED_OR_NOT}
    assert {code: pair for code, pair in found.items() if pair[0] not in (None, pair[1])} == {}
