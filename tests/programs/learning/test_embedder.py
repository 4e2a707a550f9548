import asyncio
import json
import struct
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import tokenizers

import manyways
from manyways.core.errors import CapReached, InputError, ModelError
from manyways.core.usage import Caps
from manyways.models.embedded import minilm
from manyways.models.engine import Engine
from manyways.models.vectors import PackedVectors, rounded
from manyways.optimizers.split import Split
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.vote import Vote
from manyways.programs.ways.classifier import Classifier
from support.server import Scripted
from support.tickets import ROUTING, SYNONYMS, WORDS, embeddings, tickets

ROWS = TrainingSet.of(tickets(100))


def save(rows, model="mock"):
    policy = Vote(ways=("classifier",))
    spec = ProgramSpec(
        method="classifier", model=model, task=ROUTING, ways=(Classifier(),), policy=policy, training_set=rows
    )
    write_spec(spec, Path("program.json"))
    return "program.json"


def embedded(rows=ROWS, name="mock", **options):
    with Engine(config="models.yaml", **options) as engine:
        return engine.run(rows.embedded(name, Roles(engine), ROUTING)), engine.spent


def test_hosted_embeddings_are_batched_priced_and_stored_by_text(served):
    server = served(embeddings, model="openai/text-embedding-3-small")
    rows, spent = embedded()
    assert [len(each["input"]) for each in server.requests] == [64, 39]
    assert (set(server.paths), set(server.requests[0])) == ({"/v1/embeddings"}, {"model", "input"})
    assert (spent.calls, spent.tokens, spent.cost) == (2, 603, pytest.approx(603 * 2e-8))
    fewer, spent = embedded(TrainingSet(rows=ROWS.rows[7:]))
    assert spent.calls == 0
    assert (fewer.vectors.unpacked() == rows.vectors.unpacked()[7:]).all()
    with Engine() as engine:
        assert [each.replies for each in engine.store.totals()] == [103]


def test_a_refit_embeds_only_the_rows_that_are_new(served):
    server = served(embeddings, model="openai/text-embedding-3-small")
    split = Split(dev=tuple(tickets(110)), test=())
    refitted = embedded(split.training_set(embedded(store=False)[0]), store=False)[0]
    assert [len(each["input"]) for each in server.requests] == [64, 39, 10]
    assert refitted == embedded(split.training_set(), store=False)[0]


def test_a_program_pays_to_embed_each_question(served):
    served(embeddings, model="openai/text-embedding-3-small")
    with manyways.load(save(embedded()[0]), config="models.yaml") as program:
        predictions = {team: program(question=word) for team, word in SYNONYMS.items()}
        assert program.roles.engine.spent.calls == 3
    assert all(each.answer == team for team, each in predictions.items())
    assert predictions["login"].usage["calls"] == 1
    assert predictions["login"].usage["cost"] > 0


def test_a_compile_estimates_and_uses_a_hosted_embedder(served, cli):
    served(lambda body: "Answer: login")
    embedder = served(embeddings, alias="vectors")
    rows = [json.dumps({"question": each.question.text, "answer": each.answer}) for each in tickets(90)]
    Path("tickets.jsonl").write_text("\n".join(rows))
    command = "compile tickets.jsonl --model mock --method classifier --embedder vectors --no-track"
    assert "embeddings" in cli(f"{command} --dry-run").out
    assert not embedder.requests
    cli(command)
    assert "embeddings" not in cli(f"{command} --dry-run").out
    assert "Answer: shipping" in cli("ask program.json truck").out
    Path("new.jsonl").write_text('{"question": "money"}')
    assert "embeddings" in cli("run program.json new.jsonl --out a.jsonl --dry-run").out
    Path("models.yaml").unlink()
    served()
    assert "no config here defines that name" in cli("ask program.json truck", code=2).err


def test_hosted_embeddings_are_capped(served):
    server = served(embeddings)
    with pytest.raises(CapReached):
        embedded(caps=Caps(calls=1))
    assert len(server.requests) == 1


def test_an_option_of_the_provider_goes_through_litellm(served):
    server = served(embeddings, model="openai/text-embedding-3-small", dimensions=8)
    assert embedded()[0].vectors.width == 8
    assert server.requests[0]["dimensions"] == 8


def test_a_batch_that_is_too_large_is_halved(served):
    served(lambda body: Scripted("Too many.", status=413) if len(body["input"]) > 32 else embeddings(body))
    assert embedded()[0].vectors.count == 103


def test_a_fallback_never_embeds(served, tmp_path):
    served(lambda body: Scripted("Bad key.", status=401))
    other = served(embeddings, alias="other")
    with (tmp_path / "models.yaml").open("a") as config:
        config.write("router_settings: {fallbacks: [{mock: [other]}]}\n")
    with pytest.raises(ModelError):
        embedded()
    assert not other.requests


def test_a_program_refuses_another_embedder(served):
    served(embeddings)
    path = save(embedded()[0])
    served(lambda body: embeddings(body, width=16))
    with manyways.load(path, config="models.yaml") as program, pytest.raises(InputError, match="now have 16"):
        program(question="refund")
    server = served(embeddings, model="openai/newer")
    with pytest.raises(InputError, match="was openai/scripted, and is now openai/newer"):
        manyways.load(path, config="models.yaml")
    assert not server.requests


@pytest.mark.parametrize(("name", "message"), [("nope", "Unknown embedder"), ("local:a/b", "language model")])
def test_a_name_that_is_no_embedder(served, name, message):
    served()
    with pytest.raises(InputError, match=message):
        embedded(name=name)


def test_wide_vectors_are_packed_small_and_damage_is_found():
    vectors = rounded(np.random.default_rng(0).normal(size=(1_000, 3_072)))
    packed = PackedVectors.of(vectors)
    assert (packed.unpacked() == vectors).all()
    assert len(packed.data) < 2_000_000
    with pytest.raises(ValueError, match="cannot be unpacked"):
        PackedVectors(count=1_000, width=3_072, data=packed.data[:-8])


def proto(*fields):
    """Encode a protobuf message from pairs of a field's number and its integer or bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    return b"".join(
        varint(8 * tag) + varint(value)
        if isinstance(value, int)
        else varint(8 * tag + 2) + varint(len(value)) + value
        for tag, value in fields
    )


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub whose MiniLM is an ONNX table of one vector a word. It lists its downloads, and can be `down`."""
    teams = {word: team for team in WORDS for word in [*WORDS[team], SYNONYMS[team]]}
    numbers = [0, 0, 0, 0.1, *(float(own == team) for own in teams.values() for team in [*WORDS, None])]
    table = proto(
        (1, len(teams) + 1), (1, 4), (2, 1), (8, b"table"), (9, struct.pack(f"<{len(numbers)}f", *numbers))
    )
    inputs = [
        (11, proto((1, name), (2, proto((1, proto((1, 7)))))))
        for name in (b"input_ids", b"attention_mask", b"token_type_ids")
    ]
    node = proto((1, b"table"), (1, b"input_ids"), (2, b"out"), (4, b"Gather"))
    graph = proto((1, node), (2, b"tiny"), (5, table), *inputs, (12, proto((1, b"out"))))
    vocabulary = {word: n for n, word in enumerate(["?", *teams])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    files = {
        "onnx/model.onnx": proto((1, 8), (7, graph), (8, proto((2, 13)))),
        "tokenizer.json": tokenizer.to_str().encode(),
    }

    def download(repository, file, revision, tqdm_class):
        if download.down:
            raise OSError("No route to host")
        download.files.append(file)
        path = tmp_path / "hub" / f"models--{repository.replace('/', '--')}" / "snapshots" / revision / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[file])
        return str(path)

    download.files, download.down = [], False
    monkeypatch.delenv("MANYWAYS_EMBEDDER")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    minilm._load.cache_clear()
    yield download
    minilm._load.cache_clear()


def test_the_default_embedder_is_downloaded_once_and_then_works_offline(hub, served, capsys):
    served()
    path = save(asyncio.run(ROWS.embedded(None, None, ROUTING)))
    assert "Downloading Xenova/all-MiniLM-L6-v2" in capsys.readouterr().err
    assert json.loads(Path(path).read_text())["training_set"]["embedder"] == "all-MiniLM-L6-v2"
    hub.down = True
    minilm._load.cache_clear()
    with manyways.load(path, config="models.yaml") as program:
        assert {team: program(question=word).answer for team, word in SYNONYMS.items()} == {
            t: t for t in WORDS
        }
    assert hub.files == ["onnx/model.onnx", "tokenizer.json"]


def test_without_the_download_a_compile_uses_ngrams_and_a_program_refuses(hub, caplog):
    hub.down = True
    assert asyncio.run(ROWS.embedded(None, None, ROUTING)) == ROWS
    assert "n-grams alone" in caplog.text
    with pytest.raises(
        ModelError, match=r"needs the embedder all-MiniLM-L6-v2.*No route to host.*start_from"
    ):
        manyways.load(save(TrainingSet(rows=ROWS.rows, embedder=minilm.NAME)))
