import json
import shutil
from types import SimpleNamespace

import gguf
import jinja2
import numpy as np
import pytest
from safetensors.numpy import load_file

from manyways.core.errors import InputError, ManywaysError
from manyways.models.embedded import convert as module
from manyways.models.embedded.checkpoint import read_architecture
from manyways.models.embedded.convert import convert


def converted(folder):
    target = folder.parent / "out" / "m.gguf"
    convert(folder, target, threads=2, report=lambda share: None)
    return {tensor.name: tensor for tensor in gguf.GGUFReader(target).tensors}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_weights_survive_and_rotary_rows_are_paired(checkpoint):
    tensors = converted(checkpoint)
    original = load_file(checkpoint / "model.safetensors")
    paired = [head + row + half for head in (0, 32) for row in range(16) for half in (0, 16)]
    for name, key, rows in [("attn_q", "q_proj", paired), ("attn_v", "v_proj", slice(None))]:
        tensor = tensors[f"blk.0.{name}.weight"]
        expected = original[f"model.layers.0.self_attn.{key}.weight"].astype("f4")[rows]
        np.testing.assert_allclose(gguf.dequantize(tensor.data, tensor.tensor_type), expected, atol=0.02)


def test_larger_models_get_four_bits_except_in_embeddings_and_norms(checkpoint, monkeypatch):
    monkeypatch.setattr(module, "_TINY", 1000)
    kinds = {name: tensor.tensor_type.name for name, tensor in converted(checkpoint).items()}
    assert kinds["blk.0.ffn_up.weight"] == "Q4_0"
    assert kinds["token_embd.weight"] == "Q8_0"
    assert kinds["output_norm.weight"] == "F32"


def test_llama_3_slows_only_its_slow_frequencies(checkpoint):
    edit(checkpoint / "config.json", rope_theta=500_000, rope_scaling={"rope_type": "llama3", "factor": 32})
    divisors = converted(checkpoint)["rope_freqs.weight"].data
    # Frequency 8 of 16 turns 1.844 times in 8,192 tokens, which is 0.281 of the way from 1 turn to 4.
    assert divisors == pytest.approx([1] * 8 + [1 / (0.281 + 0.719 / 32)] + [32] * 7, rel=0.01)


def test_smollm3_keeps_its_architecture_and_loses_the_date_in_its_prompt(checkpoint):
    edit(checkpoint / "config.json", model_type="smollm3", no_rope_layer_interval=4)
    own = "Today Date: {{ strftime_now('%d %B %Y') }} Reasoning Mode: /think"
    edit(checkpoint / "tokenizer_config.json", chat_template=own)
    converted(checkpoint)
    fields = gguf.GGUFReader(checkpoint.parent / "out" / "m.gguf").fields
    assert fields["general.architecture"].contents() == "smollm3"
    template = jinja2.Template(fields["tokenizer.chat_template"].contents())
    chat = {"messages": [{"role": "user", "content": "Hi"}], "add_generation_prompt": True}
    assert "Date" not in template.render(chat)
    assert template.render(chat).endswith("Hi<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n")
    assert template.render(chat, enable_thinking=True).endswith("assistant\n<think>\n")


def test_the_rope_base_is_read_from_newer_configs(checkpoint):
    edit(checkpoint / "config.json", rope_parameters={"rope_type": "default", "rope_theta": 130_000})
    assert read_architecture(checkpoint).rope_base == 130_000


@pytest.mark.parametrize(
    ("file", "changes", "reason"),
    [
        ("config.json", {"model_type": "qwen2"}, "architecture is 'qwen2'"),
        ("config.json", {"rope_scaling": {"type": "yarn"}}, "rope_scaling"),
        ("config.json", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("config.json", {"model_type": "smollm3", "no_rope_layer_interval": 2}, "no_rope_layer_interval"),
        ("config.json", {"num_hidden_layers": 2}, "do not hold the layers"),
        ("config.json", {"vocab_size": 10}, "do not fit"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Metaspace"}}, "its tokenizer is not"),
        ("tokenizer_config.json", {"chat_template": None}, "no chat template"),
    ],
)
def test_what_would_answer_badly_is_refused(checkpoint, file, changes, reason):
    edit(checkpoint / file, **changes)
    with pytest.raises(InputError, match=reason):
        converted(checkpoint)


def test_weights_cut_short_are_named(checkpoint):
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        converted(checkpoint)


def test_a_full_disk_is_named_and_leaves_nothing(checkpoint, monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(ManywaysError, match="the disk lacks"):
        converted(checkpoint)
    assert not any((tmp_path / "out").iterdir())
