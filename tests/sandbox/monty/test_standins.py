"""Each stand-in, run in monty, must print what the real module prints here."""

import random

import pytest

from manyways.sandbox.runner import run

pytestmark = pytest.mark.usefixtures("default_only")


def assert_same(imports, expressions):
    scope = {}
    exec(imports, scope)
    expected = [str(eval(expression, scope)) for expression in expressions]
    result = run("\n".join([imports, *(f"print({expression})" for expression in expressions)]), "python")
    assert result.error is None
    assert list(zip(expressions, result.value.split("\n"), strict=True)) == list(
        zip(expressions, expected, strict=True)
    )


def test_relativedelta():
    draw = random.Random(0)

    def day():
        return f"(date(2019, 1, 1) + timedelta({draw.choice([30, 58, 424, 89, draw.randrange(900)])}))"

    def delta():
        fields = [f"{name}={draw.randint(-40, 40)}" for name in ("years", "months", "weeks", "days", "hours")]
        fields += [f"day={draw.randint(1, 31)}", f"month={draw.randint(1, 12)}", "year=2000", "hour=5"]
        fields.append(f"weekday={draw.choice(['MO', 'TH(4)', 'MO(-1)', 'TH(-2)', '6'])}")
        return f"relativedelta({', '.join(draw.sample(fields, draw.randint(1, 3)))})"

    shapes = [
        lambda: f"{day()} + {delta()}",
        lambda: f"{day()} - {delta()}",
        lambda: f"{day()} + ({delta()} + 2 * {delta()})",
        lambda: f"{day()} + ({delta()} - {delta()})",
        lambda: f"relativedelta({day()}, {day()})",
        lambda: f"{day()} + relativedelta(days={draw.randint(-9, 9) / 2})",
    ]
    imports = "from datetime import date, timedelta\nfrom dateutil.relativedelta import relativedelta, MO, TH"
    assert_same(imports, [shape() for shape in shapes for _ in range(100)])


def test_fractions():
    draw = random.Random(0)

    def fraction():
        return f"Fraction({draw.choice([-7, -2, 1, 3, 4, 50])}, {draw.choice([-3, 1, 2, 4, 9])})"

    shapes = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} // {}", "{} % {}", "{} == {}", "{} - {} != 0"]
    shapes += ["1 - {}", "2 / {}", "{} ** -2", "{} * 0.5", "int({})", "round({})", "round({}, 1)", "abs({})"]
    expressions = [shape.format(fraction(), fraction()) for shape in shapes for _ in range(20)]
    expressions += [f"Fraction({draw.random()}).limit_denominator({draw.randint(3, 99)})" for _ in range(50)]
    expressions += ["Fraction('3/4')", "Fraction('-1.25')", "sum([Fraction(1, 2)] * 3)", "Fraction(0) / 5"]
    assert_same("from fractions import Fraction", expressions)


def test_calendar():
    months = [f"({year}, {month})" for year in (1900, 2000, 2023) for month in range(1, 13)]
    calls = [f"calendar.{name}{month}" for name in ("monthrange", "monthcalendar") for month in months]
    calls = [f"int({call}[0]), {call}[1]".join("()") if "range" in call else call for call in calls]
    names = [f"list(calendar.{name})" for name in ("day_name", "day_abbr", "month_name", "month_abbr")]
    assert_same("import calendar", [*calls, *names, "calendar.leapdays(1896, 2005)", "calendar.isleap(1900)"])


def test_heapq_operator_and_string():
    constants = [f"repr(string.{name})" for name in ("ascii_letters", "digits", "punctuation", "whitespace")]
    heap = ["heapq.heapify(h)", "heapq.heappush(h, 2)", *["heapq.heappop(h)"] * 3, "heapq.nlargest(1, h)"]
    operators = ["operator.itemgetter(1, 0)('ab')", "operator.itemgetter(1)('ab')", "operator.mul(2, 3)"]
    assert_same("import heapq, operator, string\nh = [5, 1, 9, 3]", constants + heap + operators)
