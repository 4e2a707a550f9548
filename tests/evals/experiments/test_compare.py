import pytest

from manyways.core.errors import CallFailed
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.comparison import Comparison, MethodResult
from manyways.evals.evaluate import Evaluation, Outcome

TASK = Task("Solve.", "number")


def entry(name, signs, tokens=10):
    """A sign for each question: + right, - wrong, ? failed."""

    def outcome(number, sign):
        example = Example(str(number), Question({"question": "?"}))
        if sign == "?":
            return Outcome(example, None, error=CallFailed("Down."))
        return Outcome(example, "1", float(sign == "+"), Usage(1, tokens))

    return MethodResult(
        name, name, "mock", None, Evaluation(TASK, tuple(map(outcome, range(len(signs)), signs)))
    )


def compared(*entries):
    return Comparison.of(TASK, "data", entries)


def test_a_question_that_an_outage_took_from_either_is_left_out_of_the_pair():
    comparison = compared(entry("cot", "?--" + "+" * 19), entry("clsp", "+?" + "+" * 20))
    paired = comparison.entries[1].gain
    assert (paired.gain.n, paired.wins, paired.losses) == (20, 1, 0)
    assert "leaving out 1 more" in comparison.verdict


@pytest.mark.parametrize(("count", "claim"), [(0, ", p = 0.031)"), (2, "chance among 3 comparisons")])
def test_the_best_of_many_needs_a_smaller_p(count, claim):
    plain = "-" * 6 + "+" * 34
    others = [entry(f"other {number}", plain) for number in range(count)]
    verdict = compared(entry("cot", plain), entry("clsp", "+" * 40, tokens=140), *others).verdict
    assert claim in verdict
    assert verdict.endswith("at 14.0 times the tokens.")
    assert "15.0 points above cot" in verdict


def test_of_equals_the_cheaper_comes_first():
    verdict = compared(entry("cot", "+-"), entry("direct", "-+", tokens=5)).verdict
    assert "direct came first" in verdict
    assert "level with cot" in verdict
