import dspy
import pytest

import manyways
from support.program_files import write_program
from support.typed import QUICK
from support.world import World, sums

SHOP = """
import dspy

class Till(dspy.Module):
    def __init__(self):
        self.add = dspy.Predict("question -> answer: int")

    def forward(self, question):
        return dspy.Prediction(answer=self.add(question=question).answer, words=question.split())
"""


def test_a_module_is_served_to_both_clients_and_counted(serve, served, tmp_path, monkeypatch):
    (tmp_path / "served_till.py").write_text(SHOP)
    monkeypatch.syspath_prepend(tmp_path)
    served(World(usual=1.0))
    manyways.compile(sums(6), signature=__import__("served_till").Till(), **QUICK).save("till.json")
    endpoint = serve("--module served_till:Till", path="till.json")

    reply = endpoint.ask(before=[{"role": "system", "content": "Sum."}])
    assert (reply.choices[0].message.content, reply.manyways["outputs"]["words"][1]) == ("5", "Sum.")
    with dspy.context(lm=dspy.LM("openai/till", api_base=endpoint.url, api_key="none", cache=False)):
        called = dspy.ChainOfThought("question -> answer: int, words: list[str]")(
            question="What is 2 plus 3?"
        )
        assert (called.answer, called.words) == (5, ["What", "is", "2", "plus", "3?"])
        assert dspy.Predict("sum -> total: int")(sum="What is 2 plus 3?").total == 5
        with pytest.raises(dspy.LMInvalidRequestError, match="and not mood"):
            dspy.Predict("question -> words: list[str], mood")(question="What is 2 plus 3?")
    assert len(endpoint.model.requests) == 4
    assert "manyways_model_calls_total 4" in endpoint.http.get(endpoint.url.replace("/v1", "/metrics")).text


def test_a_module_takes_no_other_point(cli):
    assert "as it was compiled" in cli("serve --module a:B --point 0", write_program(), code=2).err
