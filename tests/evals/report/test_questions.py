from manyways.core.cells import Cell
from manyways.core.task import Example, Question, Task
from manyways.core.usage import Usage
from manyways.evals.comparison import Comparison, MethodResult
from manyways.evals.evaluate import Evaluation, Outcome
from manyways.evals.report.page import report_page
from manyways.programs.policies.base import Decision, Pick, Responses


def page_of(questions, ways, reply):
    """One question in four is missed."""
    cells = {f"way {n}": Cell("answered", "1", "1", Usage(1, 5, 5), reply) for n in range(ways)}
    decision = Decision(Pick("way 0", 1.0), Responses(cells), 1)
    outcomes = tuple(
        Outcome(
            Example(str(n), Question({"question": f"Question {n}?"}), "1"),
            "1",
            bool(n % 4),
            decision=decision,
            way_grades=dict.fromkeys(cells, bool(n % 4)),
        )
        for n in range(questions)
    )
    task = Task("Answer.", "number")
    entry = MethodResult("many", "many", "mock", None, Evaluation(task, outcomes))
    return report_page(comparison=Comparison.of(task, "data", [entry]))


def test_thousands_of_questions_give_a_small_page_that_says_what_it_left_out(page):
    report = page(page_of(4000, 5, "start" + "x" * 50_000 + "end"))
    listed = report.count('<details class="question">')
    assert len(report) < 1_500_000
    assert report.count('<details class="reply">') == 5 * listed
    assert f"hardest {listed} are listed, and {1000 - listed} are left out" in report.words
    assert "startx" in report
    assert "46,008 characters left out" in report
    assert "xend" in report
    assert "shows 200 of the 4,000 questions" in report.words
    assert report.statuses("many") == [["wrong"] * 50 + ["right"] * 150]
    assert "3,000/4,000" in report


def test_too_many_ways_leave_the_grid_but_not_the_replies(page):
    report = page(page_of(1, 100, "short"))
    assert "the 80 ways that were asked most, of 100" in report.words
    assert report.count('<details class="reply">') == 100
