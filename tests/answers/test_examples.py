"""The examples in the docstrings and in the manual print what they show."""

import doctest
import importlib
import pkgutil
from pathlib import Path

from manyways import answers


def test_the_docstrings_examples_run():
    runner, with_examples = doctest.DocTestRunner(), set()
    for module in pkgutil.walk_packages(answers.__path__, "manyways.answers."):
        for test in doctest.DocTestFinder().find(importlib.import_module(module.name)):
            if test.examples:
                assert runner.run(test).failed == 0
                with_examples.add(test.name.rpartition(".")[2])
    assert with_examples >= set(answers.__all__)


def test_the_manuals_examples_run():
    page = Path(__file__).parents[2] / "docs" / "answers.md"
    test = doctest.DocTestParser().get_doctest(
        page.read_text("utf-8").replace("```", ""), {}, page.name, None, 0
    )
    result = doctest.DocTestRunner().run(test)
    assert (result.failed, result.attempted > 0) == (0, True)
