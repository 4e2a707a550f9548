from pathlib import Path

import pytest

from manyways.core.errors import InputError
from manyways.models.embedded import catalog
from manyways.models.embedded.catalog import HubModel, identity, is_embedded, locate


@pytest.mark.parametrize("name", ["local", "smollm3", "local:a/b", "local/a/b", "m.gguf", "~/models/M.GGUF"])
def test_embedded_names(name):
    assert is_embedded(name)


@pytest.mark.parametrize("name", ["local-llama", "localai/x", "openai/gpt-4o", "openai/mistral.gguf", ""])
def test_other_names(name):
    assert not is_embedded(name)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("local", HubModel("HuggingFaceTB/SmolLM2-1.7B-Instruct")),
        ("smollm3", HubModel("HuggingFaceTB/SmolLM3-3B")),
        ("local:a/b-1.5", HubModel("a/b-1.5")),
        ("local/a/b", HubModel("a/b")),
        ("local:a/b/q4/m.gguf", HubModel("a/b", "q4/m.gguf")),
    ],
)
def test_hub_names(name, source):
    assert locate(name) == source


def test_what_is_on_disk_comes_first(tmp_path, checkpoint):
    Path("local").mkdir()
    Path("local/m.gguf").write_bytes(b"GGUF")
    assert locate("local/m.gguf") == locate("local:local/m.gguf") == tmp_path / "local/m.gguf"
    checkpoint.rename("local/tiny")
    assert locate("local:local/tiny") == tmp_path / "local/tiny"


@pytest.mark.parametrize("name", ["m.gguf", "a/b/m.gguf", "local:models/m.gguf", "local:", "local:a/b/c"])
def test_a_missing_model_is_bad_input(name):
    with pytest.raises(InputError, match="There is no model at"):
        identity(name)


def test_a_file_of_another_kind_is_refused():
    Path("m.gguf").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="not a GGUF file"):
        identity("m.gguf")


def test_identity_follows_the_file_and_not_its_spelling(tmp_path):
    Path("m.gguf").write_bytes(b"GGUF one")
    before = identity("m.gguf")
    assert before == identity(f"local:{tmp_path}/m.gguf")
    assert str(tmp_path) not in before
    Path("m.gguf").write_bytes(b"GGUF another")
    assert identity("m.gguf") != before


def test_identity_follows_the_conversion(monkeypatch, checkpoint):
    names = ["local", f"local:{checkpoint}"]
    before = set(map(identity, names))
    monkeypatch.setattr(catalog, "CONVERSION", catalog.CONVERSION + 1)
    assert before.isdisjoint(map(identity, names))


def test_local_keeps_the_name_that_stored_replies_know_it_by():
    assert identity("local") == "local:HuggingFaceTB/SmolLM2-1.7B-Instruct@v1"


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("local", True),
        ("smollm3", True),
        ("local:a/SmolLM2-135M-Instruct", True),
        ("unlabelled.gguf", True),
        ("local:a/Llama-3.2-1B-4bit", True),
        ("local:a/Qwen3-30B-A3B-GGUF", False),
        ("gemma-3-12b-it-Q4_0.gguf", False),
    ],
)
def test_small_models_are_told_by_the_size_in_their_names(name, small):
    assert catalog.is_small(name) == small


@pytest.mark.parametrize(("name", "cap"), [("local", 400), ("unlabelled.gguf", 400), ("smollm3", 1024)])
def test_max_tokens_follows_the_size_in_the_name(name, cap):
    assert catalog.max_tokens(name) == cap
