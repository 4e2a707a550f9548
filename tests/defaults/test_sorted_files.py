"""A limit on a sorted file never yields a program of one class."""

from pathlib import Path

import pytest

import manyways
from support.table_files import QUICK, sent, write_csv

QUEUES = ("access", "billing", "returns", "shipping")


def sorted_file(classes=QUEUES, path="sorted.csv", each=10):
    rows = ([f"Case {n} of {path} is about {name}.", name, n] for name in classes for n in range(each))
    return write_csv(path, [["text", "label", "amount"], *rows])


@pytest.fixture
def server(served):
    return served(lambda body: "Answer: access")


@pytest.mark.parametrize(
    ("classes", "flags"),
    [
        (QUEUES, "--limit 10"),
        (QUEUES, "--limit 20"),
        (QUEUES, "--limit 10 --answer-column label --answer-column amount"),
        (("no", "yes"), "--limit 10"),
        (("0", "1", "2"), "--limit 10"),
    ],
)
def test_first_rows_that_lack_most_classes_are_refused(cli, server, classes, flags):
    error = cli(f"compile {sorted_file(classes)} {flags} {QUICK}", code=2).err
    assert all(words in error for words in (repr(classes[-1]), "--limit", "shuffle"))
    assert not server.requests
    assert not Path("program.json").exists()


def test_python_examples_are_held_to_the_same(server):
    options = {"model": "mock", "method": "cot", "track": False, "progress": False}
    with pytest.raises(manyways.InputError, match="only 1 of the 4 classes"):
        manyways.compile(sorted_file(), limit=10, **options)
    rows = [{"text": f"I am locked out, day {n}.", "label": "access"} for n in range(10)]
    with pytest.raises(manyways.InputError, match="Add examples of the others"):
        manyways.compile(rows, signature=f"text -> label: Literal{list(QUEUES)}", **options)


def test_a_test_set_that_the_limit_cuts_to_one_class_is_refused(cli, server):
    dev = sorted_file(path="dev.csv", each=2)
    assert "rows of sorted.csv" in cli(f"compile {dev} --test {sorted_file()} --limit 8 {QUICK}", code=2).err


def test_a_comparison_fits_on_no_such_dev_set(cli, server):
    line = f"compare {sorted_file()} --limit 10 --methods auto --model mock --no-track"
    assert "shuffle" in cli(line, code=2).err
    assert not server.requests


def test_a_higher_limit_compiles_with_every_label_of_the_file(cli, server):
    cli(f"compile {sorted_file()} --limit 10 {QUICK}", code=2)
    cli(f"compile {sorted_file()} --limit 25 {QUICK}")
    assert "shipping" in sent(server)


@pytest.mark.parametrize(("options", "answers"), [("", "1234"), ("ABCD", "ABCD")])
def test_ratings_and_option_letters_count_as_classes(cli, served, options, answers):
    served(lambda _: f"Answer: {answers[0]}")

    def quiz(order):
        rows = ([f"Rate case {n}.", *(f"Option {x}" for x in options), x] for n, x in enumerate(order))
        return write_csv("quiz.csv", [["question", *options, "answer"], *rows])

    assert "1 of the 4 classes" in cli(f"compile {quiz(sorted(answers * 20))} --limit 20 {QUICK}", code=2).err
    cli(f"compile {quiz(answers * 20)} --limit 20 {QUICK}")
