"""`tune` fits on no test question, and its exit code says whether its targets hold."""

from support.table_files import write_jsonl


def recorded(name, numbers, *, right=lambda n: True, mark="?"):
    def row(n):
        candidates = [{"format": "a", "answer": str(n if right(n) else -1)}]
        return {"question": f"Which number is {n}{mark}", "gold": str(n), "candidates": candidates}

    return write_jsonl(name, map(row, numbers))


def test_a_twin_of_a_test_question_is_not_fitted_on(cli):
    dev, test = recorded("dev.jsonl", range(30)), recorded("test.jsonl", range(20, 40), mark=" ?!")
    assert cli(f"tune {dev} --test {test} --trials 2 --no-track --json").json["dev_questions"] == 20
    assert "other questions" in cli(f"tune {dev} --test {dev} --no-track", code=2).err


def test_a_target_that_the_test_refutes_fails_the_command(cli):
    tune = f"tune {recorded('dev.jsonl', range(60))} --trials 2 --no-track --set target_accuracy=0.8 --test"
    cli(tune, recorded("good.jsonl", range(60, 120)))
    assert "was missed" in cli(tune, recorded("bad.jsonl", range(60, 120), right=lambda n: n % 2), code=4).err
