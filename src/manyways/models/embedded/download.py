"""Downloads the files that a model needs, and no others, into Hugging Face's own cache."""

import errno
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from manyways.core.errors import InputError, ManywaysError, ModelError
from manyways.models.embedded.catalog import HubModel
from manyways.models.embedded.checkpoint import read_architecture, write_vocabulary
from manyways.models.embedded.progress import OnProgress, Startup

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_PREFERRED = ("q4_0", "q4_k_m", "q4", "q5", "q6", "q8_0")
"""Q4_0 is first because llama.cpp repacks it for the CPU."""
_CANNOT_SAVE = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS)
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def download(model: HubModel, startup: Startup) -> Path:
    """Fetch the repository's GGUF build if it has one, else its folder of safetensors."""
    repository = model.repository
    with explained(repository, "name a file that you have as the model local:PATH.gguf"):
        files = _list_files(repository)
        ggufs = [file for file in files if file.lower().endswith(".gguf") and "mmproj" not in file.lower()]
        if model.file or ggufs:
            parts = [fetch_large(repository, part, startup) for part in _choose_gguf(model, ggufs)]
            return parts[0]

        weights = [file for file in files if fnmatch(file, "model*.safetensors") and "/" not in file]
        if not weights or "config.json" not in files:
            raise InputError(f"{repository} holds no GGUF file and no safetensors model. Name another.")
        # The small files show whether the model can be converted, before gigabytes are spent on it.
        folder = _fetch(repository, "config.json").parent
        architecture = read_architecture(folder)
        for file in _TOKENIZER_FILES:
            if file in files:
                _fetch(repository, file)
        write_vocabulary(folder, architecture.vocab_size, gguf.GGUFWriter(None, architecture.model_type))
        for file in weights:
            fetch_large(repository, file, startup)
        return folder


def _list_files(repository: str) -> list[str]:
    try:
        return [file.rfilename for file in huggingface_hub.model_info(repository, timeout=20).siblings or []]
    except (HTTPError, errors.OfflineModeIsEnabled):
        config = huggingface_hub.try_to_load_from_cache(repository, "config.json")
        if not isinstance(config, str) or not any(Path(config).parent.glob("*.safetensors")):
            raise
        return [file.name for file in Path(config).parent.iterdir()]


def _choose_gguf(model: HubModel, ggufs: Sequence[str]) -> list[str]:
    """Choose the file named, else the best for a CPU, with its other parts if it is split."""

    def rank(file: str) -> tuple[int, int, str]:
        found = (place for place, kind in enumerate(_PREFERRED) if kind in file.lower())
        return next(found, len(_PREFERRED)), len(file), file

    chosen = model.file or min(ggufs, key=rank)
    if chosen not in ggufs:
        raise InputError(f"{model.repository} has no {chosen}. Its GGUF files: {', '.join(ggufs) or 'none'}.")
    return sorted(file for file in ggufs if _PART.sub(r"/\1", file) == _PART.sub(r"/\1", chosen))


def fetch_large(repository: str, file: str, startup: Startup, revision: str | None = None) -> Path:
    """Fetch one file, and show its progress."""
    with startup.step(f"Downloading {repository}/{file}") as report:
        return _fetch(repository, file, report, revision)


def _fetch(
    repository: str, file: str, report: OnProgress = lambda share: None, revision: str | None = None
) -> Path:
    class SilentBar(tqdm):
        """Passes the count on and draws nothing, since the hub reports only to a tqdm."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options |= {"file": io.StringIO(), "disable": False}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]
            self.disable = True

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                report(min(1, self.n / self.total))

    return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision, tqdm_class=SilentBar))


@contextmanager
def explained(repository: str, alternative: str) -> Iterator[None]:
    """Turn the hub's errors into ours, with the cause and the fix."""
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"{repository} is gated. Accept its terms on huggingface.co, then set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{repository} is neither a folder here nor a repository on Hugging Face. "
            "Check the spelling, or set HF_TOKEN if it is private."
        ) from error
    except (HTTPError, errors.XetDownloadError, OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno in _CANNOT_SAVE:
            raise ManywaysError(
                f"Could not save {repository} in {constants.HF_HUB_CACHE}: {error.strerror}. "
                "Fix that, or set HF_HOME to another folder."
            ) from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"Could not download {repository} from Hugging Face: {cause.rstrip('.')}. Check the network "
            f"and run the same command again, or {alternative}."
        ) from error
