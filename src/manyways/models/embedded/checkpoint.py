"""Reads a checkpoint's architecture and tokenizer, and writes them as GGUF metadata."""

import json
from pathlib import Path
from typing import Any, Literal

import gguf
import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, Field, PositiveInt, ValidationError

from manyways.core.errors import InputError

_ARCHITECTURES = ("llama", "smollm3")
"""Named alike in config.json and in GGUF. SmolLM3 is Llama with no rotary positions in every fourth layer."""
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SMOLLM3_TEMPLATE = r"""
{%- set think = enable_thinking is defined and enable_thinking -%}
{{- "<|im_start|>system\n## Metadata\n\nReasoning Mode: " ~ ("/think" if think else "/no_think") -}}
{{- "\n\n## Custom Instructions\n\n" -}}
{{- (messages[0].content if messages[0].role == "system" else "You are a helpful AI assistant.") ~ "\n\n" -}}
{%- for message in messages -%}
    {%- if message.role == "assistant" -%}
        {{- "<|im_start|>assistant\n<think>\n" ~ (message.reasoning_content or "") ~ "\n</think>\n" -}}
        {{- message.content ~ "<|im_end|>\n" -}}
    {%- elif message.role != "system" -%}
        {{- "<|im_start|>user\n" ~ message.content ~ "<|im_end|>\n" -}}
    {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}
    {{- "<|im_start|>assistant\n<think>\n" ~ ("" if think else "\n</think>\n") -}}
{%- endif -%}
""".strip()
"""SmolLM3's layout of a chat. Its own template states today's date, so that replies would differ by day,
and leaves the model to open its thoughts, which it often skips when it is given an instruction.
llama.cpp learns the tags of thoughts from how the template shows `reasoning_content`."""


class Unconvertible(InputError):
    """A checkpoint that llama.cpp would not run, or would run wrongly, after our conversion."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"This model cannot be converted: {reason}. Name a GGUF build of it instead, "
            "as local:OWNER/REPO-GGUF or local:PATH.gguf."
        )


class Rope(BaseModel, frozen=True):
    """The settings of rotary position embeddings."""

    rope_type: Literal["default", "llama3"] = Field(
        "default", validation_alias=AliasChoices("rope_type", "type")
    )
    rope_theta: float | None = None
    factor: float = 8
    low_freq_factor: float = 1
    high_freq_factor: float = 4
    original_max_position_embeddings: int = 8192


class Architecture(BaseModel, frozen=True):
    """The config.json of a model in Llama's family. A `Literal` field admits only what we can convert."""

    model_type: str
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: PositiveInt
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10_000
    rope: Rope | None = Field(None, validation_alias=AliasChoices("rope_parameters", "rope_scaling"))
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    no_rope_layer_interval: Literal[4] = 4
    use_sliding_window: Literal[False] = False
    quantization_config: None = None

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def rope_base(self) -> float:
        return (self.rope and self.rope.rope_theta) or self.rope_theta

    def rope_divisors(self) -> NDArray[np.float32] | None:
        """Return how much Llama 3 slows each rotary frequency: slow ones by `factor`, fast ones not."""
        rope = self.rope
        if rope is None or rope.rope_type == "default":
            return None
        frequencies = self.rope_base ** -(np.arange(0, self.head_size, 2) / self.head_size)
        turns = rope.original_max_position_embeddings * frequencies / (2 * np.pi)
        kept = np.interp(turns, [rope.low_freq_factor, rope.high_freq_factor], [0, 1])
        return np.asarray(1 / (kept + (1 - kept) / rope.factor), dtype=np.float32)

    def write(self, writer: gguf.GGUFWriter) -> None:
        writer.add_vocab_size(self.vocab_size)
        writer.add_context_length(self.max_position_embeddings)
        writer.add_embedding_length(self.hidden_size)
        writer.add_feed_forward_length(self.intermediate_size)
        writer.add_block_count(self.num_hidden_layers)
        writer.add_head_count(self.num_attention_heads)
        writer.add_head_count_kv(self.num_key_value_heads or self.num_attention_heads)
        writer.add_key_length(self.head_size)
        writer.add_value_length(self.head_size)
        writer.add_rope_dimension_count(self.head_size)
        writer.add_rope_freq_base(self.rope_base)
        writer.add_layer_norm_rms_eps(self.rms_norm_eps)


def read_architecture(folder: Path) -> Architecture:
    config = _read_json(folder / "config.json")
    if config.get("model_type") not in _ARCHITECTURES:
        supported = " and ".join(map(repr, _ARCHITECTURES))
        raise Unconvertible(
            f"its architecture is {config.get('model_type')!r}, and only {supported} are supported"
        )
    try:
        return Architecture.model_validate(config)
    except ValidationError as error:
        setting = ".".join(map(str, error.errors()[0]["loc"]))
        raise Unconvertible(f"{setting} in its config.json is missing or unsupported") from error


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Unconvertible(f"its {path.name} is missing or damaged") from error
    if not isinstance(content, dict):
        raise Unconvertible(f"its {path.name} is not a JSON object")
    return content


def write_vocabulary(folder: Path, size: int, writer: gguf.GGUFWriter) -> None:
    """Give the writer the checkpoint's byte-level BPE tokenizer, with its chat template."""
    tokenizer = _read_json(folder / "tokenizer.json")
    try:
        splitter = _splitter(tokenizer)
        # The embedding matrix may have more rows than the tokenizer has tokens.
        tokens = [f"[PAD{number}]" for number in range(size)]
        kinds = [gguf.TokenType.UNUSED] * size
        for text, number in tokenizer["model"]["vocab"].items():
            tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
        for added in tokenizer.get("added_tokens", []):
            tokens[added["id"]] = added["content"]
            kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    except Unconvertible:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise Unconvertible("its tokenizer files are damaged or do not fit its config.json") from error
    if not special.chat_template:
        raise Unconvertible("it has no chat template, so it is not an instruction-tuned model")
    if "Reasoning Mode: " in special.chat_template:
        special.chat_template = _SMOLLM3_TEMPLATE
    special.add_special_token.setdefault("bos", False)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types([int(kind) for kind in kinds])
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str:
    """Return llama.cpp's name for the pre-tokenizer, or refuse it: a wrong guess would answer badly."""
    rule = tokenizer.get("pre_tokenizer") or {}
    if tokenizer["model"].get("type") == "BPE" and not tokenizer.get("normalizer"):
        match rule.get("pretokenizers", [rule]):
            case [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel", "use_regex": True}]:
                return "smollm"
            case [{"type": "ByteLevel", "add_prefix_space": False}]:
                return "gpt-2"
            case [{"pattern": {"Regex": words}}, {"type": "ByteLevel"}] if words == _LLAMA_3_WORDS:
                return "llama-bpe"
    raise Unconvertible("its tokenizer is not that of SmolLM, GPT-2 or Llama 3")
