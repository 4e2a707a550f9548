import json
from pathlib import Path

import pytest

import manyways

ROWS = [{"question": f"Question {number}?", "answer": "git push --force"} for number in range(30)]


def test_an_error_names_an_option_as_the_interface_does_and_leaves_the_data_alone(served, cli):
    server = served()
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))

    said = cli("eval cot rows.jsonl --model mock --answer-type number", code=2).err
    assert "git push --force" in said
    assert "with --answer-type." in said

    with pytest.raises(manyways.InputError, match=r"git push --force.* with answer_type=\."):
        manyways.evaluate("cot", ROWS, model="mock", answer_type="number")
    assert not server.requests
