"""The default embedder: MiniLM, which runs in this process on ONNX Runtime."""

import functools
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.core.errors import ModelError
from manyways.core.forking import abandon

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NAME = "all-MiniLM-L6-v2"
REPOSITORY = f"Xenova/{NAME}"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""Saved programs hold vectors of these very weights, so other weights would need another `NAME`."""
_FILES = ("onnx/model.onnx", "tokenizer.json")
_MOST_TOKENS = 256  # of one text, as it was trained
_BATCH_TOKENS = 1024

_loading = threading.Lock()


class MiniLM:
    """Turns texts into sentence vectors. Any thread may use it."""

    def __init__(self, weights: Path, vocabulary: Path) -> None:
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options.intra_op_num_threads = int(threads)
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # neither library has an error class of its own
            raise ModelError(
                f"The files of the embedder {NAME} are damaged. To download them again, delete "
                f"{vocabulary.parents[2]}."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """Return the mean of each text's token vectors.

        Only texts of one length share a batch. With no padding, a vector never depends on the other texts.
        """
        import numpy as np

        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)
        for place, each in enumerate(tokens):
            by_length[len(each)].append(place)
        vectors: dict[int, Any] = {}
        for length, places in by_length.items():
            size = _BATCH_TOKENS // length
            for start in range(0, len(places), size):
                batch = places[start : start + size]
                ids = np.array([tokens[place] for place in batch], np.int64)
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
                vectors.update(zip(batch, self._session.run(None, inputs)[0].mean(axis=1), strict=True))
        return np.array([vectors[place] for place in range(len(texts))])


def load() -> MiniLM:
    """Return this process's one copy. Raises a `ManywaysError` if it has to be downloaded and cannot be."""
    with _loading:
        return _load(os.getpid())


@functools.cache
def _load(process: int) -> MiniLM:
    model = MiniLM(*map(_file, _FILES))
    abandon(model)  # in the child of a fork, its clean-up would wait for threads that are not there
    return model


def _file(name: str) -> Path:
    """Find a file in Hugging Face's cache without the network, or else download it."""
    import huggingface_hub

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str):
        return Path(cached)
    from manyways.models.embedded.download import explained, fetch_large
    from manyways.models.embedded.progress import Startup

    with explained(REPOSITORY, "set HF_HOME to a copy of the cache of a machine that has it"):
        return fetch_large(REPOSITORY, name, Startup(), REVISION)
