import pytest

from manyways.sandbox.result import TIMED_OUT
from manyways.sandbox.runner import ExecutionResult, run, why_unavailable

JAVA = """
package answers;
import java.util.stream.*;
class Helper { static int twice(int x) { return 2 * x; } }
public class Eggs {
    static class Inner {}
    public static void main(String[] args) { System.out.println(Helper.twice(List.of(1, 2).size())); }
}
"""
CPP = "int main() { std::vector<double> v{1234567}; std::cout << floor(v[0]); }"


def run_if_present(code, language, **options):
    if reason := why_unavailable(language):
        pytest.skip(reason)
    return run(code, language, **options)


@pytest.mark.parametrize(
    ("language", "code", "value"),
    [
        ("javascript", "const ans = 1; console.log('é', 2)", "é 2"),
        ("javascript", "const x = 2; x * 3", "6"),
        ("javascript", "const answer = [1, 2], other = 3;", "[1,2]"),
        ("javascript", "const total = 9;", "9"),
        ("javascript", "function solution() { return 4 }", "4"),
        ("r", "x <- 1e6; print(x)", "1000000"),
        ("r", "print('Paris')", "Paris"),
        ("r", "cat(1234567.25); quit()", "1234567.25"),
        ("r", "ans <- 3\nother <- 4", "3"),
        ("r", "solution <- function() 5", "5"),
        ("cpp", CPP, "1234567"),
        ("java", JAVA, "4"),
        ("smt", "(declare-const x Int)(assert (> x 1))(check-sat)(assert (< x 0))(check-sat)", "sat\nunsat"),
        ("smt", "(assert false)(check-sat)(get-model)", "unsat"),
    ],
)
def test_result(language, code, value):
    assert run_if_present(code, language) == ExecutionResult(value, None)


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("javascript", "console.log(1); missing()", "ReferenceError"),
        ("r", "print(1); missing_function()", "missing_function"),
        ("cpp", "int main() { return missing; }", "missing"),
        ("java", "int x = ;", "error"),
        ("smt", "(assert (> missing 1))(check-sat)", "unknown constant"),
    ],
)
def test_error(language, code, error):
    result = run_if_present(code, language)
    assert result.value is None
    assert error in result.error


def test_a_compiled_program_is_timed_too():
    assert run_if_present("int main() { for (volatile int i = 0;;) i = 1; }", "cpp", timeout=0.2) == TIMED_OUT
