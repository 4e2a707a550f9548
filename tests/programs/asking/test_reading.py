import asyncio

from manyways.core.chat import Reply
from manyways.core.task import Question, Task
from manyways.core.usage import Usage
from manyways.programs.asking.solver import read


def cell_of(code):
    reply = Reply(f"```python\n{code}\n```", Usage(), "mock")
    return asyncio.run(
        read(Task("Solve it.", "number"), Question({"question": "How many?"}), reply, "python")
    )


def test_a_short_result_is_quoted_whole():
    assert cell_of("print(6 * 7)").text.endswith("Result of running the code: 42")


def test_a_flood_of_output_stays_out_of_the_text_that_the_judge_reads():
    assert len(cell_of("for i in range(9000): print(i)").text) < 1200


def test_the_answer_is_read_from_all_of_a_long_result():
    assert cell_of("print('wait\\n' * 300 + 'Answer: 42\\n' + 'done\\n' * 300)").answer == "42"
