"""Quantises a checkpoint into a GGUF file, a few rows at a time and without PyTorch."""

import errno
import math
import shutil
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from manyways.core.errors import InputError
from manyways.core.files import replacing
from manyways.models.embedded.checkpoint import (
    Architecture,
    Unconvertible,
    read_architecture,
    write_vocabulary,
)
from manyways.models.embedded.progress import OnProgress

_TINY = 1_000_000_000
"""Models with fewer weights than this lose too much at 4 bits, and are fast enough at 8."""
_HEADS_AT_ONCE = 4
_EMBEDDINGS = ("token_embd.weight", "output.weight")
_ROTATED = ("attn_q.weight", "attn_k.weight")


@dataclass(frozen=True, slots=True)
class _Tensor:
    file: Path
    key: str
    name: str
    """Its name in GGUF."""
    shape: tuple[int, ...]

    def stored_as(self, bulk: Encoding) -> Encoding:
        if len(self.shape) == 1 or self.shape[-1] % gguf.GGML_QUANT_SIZES[bulk][0]:
            return Encoding.F32
        return Encoding.Q8_0 if self.name in _EMBEDDINGS else bulk

    def bytes_as(self, bulk: Encoding) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.shape, self.stored_as(bulk)))


def convert(folder: Path, target: Path, *, threads: int, report: OnProgress) -> None:
    """Quantise the checkpoint in `folder`, and write `target` whole or not at all."""
    architecture = read_architecture(folder)
    tensors = _list_tensors(folder, architecture)
    bulk = Encoding.Q8_0 if sum(math.prod(tensor.shape) for tensor in tensors) < _TINY else Encoding.Q4_0
    size = sum(tensor.bytes_as(bulk) for tensor in tensors)
    divisors = architecture.rope_divisors()

    with replacing(target) as draft, closing(gguf.GGUFWriter(draft, architecture.model_type)) as writer:
        if shutil.disk_usage(draft.parent).free < size:
            raise OSError(errno.ENOSPC, f"the disk lacks the {size / 1e9:.1f} GB that the model needs")
        architecture.write(writer)
        write_vocabulary(folder, architecture.vocab_size, writer)
        for tensor in tensors:
            kind = tensor.stored_as(bulk)
            writer.add_tensor_info(tensor.name, tensor.shape, np.dtype("f4"), tensor.bytes_as(bulk), kind)
        if divisors is not None:
            writer.add_tensor_info("rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        written = 0
        with ThreadPoolExecutor(threads) as pool:
            for tensor in tensors:
                kind = tensor.stored_as(bulk)
                writer.write_tensor_data(_quantise(tensor, kind, architecture.head_size, pool))
                written += tensor.bytes_as(bulk)
                report(written / size)
        if divisors is not None:
            writer.write_tensor_data(divisors)


def _list_tensors(folder: Path, architecture: Architecture) -> list[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, architecture.num_hidden_layers)
    tensors: dict[str, _Tensor] = {}
    for file in sorted(folder.glob("model*.safetensors")):
        try:
            with safe_open(file, "numpy") as weights:
                shapes = {key: weights.get_slice(key).get_shape() for key in weights.keys()}  # noqa: SIM118
        except (SafetensorError, OSError) as error:
            raise InputError(f"{file} is damaged ({error}). Download it again.") from error
        for key, shape in shapes.items():
            if key.endswith("rotary_emb.inv_freq"):  # llama.cpp works these out itself
                continue
            name = names.get_name(key, try_suffixes=(".weight",))
            if name is None:
                raise Unconvertible(f"it has a tensor {key}, which Llama lacks")
            tensors[name] = _Tensor(file, key, name, tuple(shape))
    # Each layer has two norms, four attention matrices and three feed-forward ones.
    if len(tensors.keys() - {"output.weight"}) != 9 * architecture.num_hidden_layers + 2:
        raise Unconvertible("its model*.safetensors files do not hold the layers that config.json counts")
    return list(tensors.values())


def _quantise(tensor: _Tensor, kind: Encoding, head_size: int, pool: Executor) -> NDArray[Any]:
    step = _HEADS_AT_ONCE * head_size
    # Opened for each tensor, so that the pages already read do not stay in memory.
    with safe_open(tensor.file, "numpy") as weights:
        whole = weights.get_tensor(tensor.key)

    def rows_from(start: int) -> Any:
        rows = whole[start : start + step].astype(np.float32)
        if tensor.name.endswith(_ROTATED):
            rows = _pair_up(rows, head_size)
        return gguf.quantize(rows, kind)

    return np.concatenate(list(pool.map(rows_from, range(0, len(whole), step))))


def _pair_up(rows: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Interleave each head's halves: checkpoints rotate row i with row i + half, llama.cpp with i + 1."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)
