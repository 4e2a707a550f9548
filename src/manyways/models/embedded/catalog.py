"""Resolves the name of an embedded model, with no request and no heavy import."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from manyways.core.errors import InputError

DEFAULT_MODEL = "smollm3"
"""The model of the demo, and of a new compile that names none."""

SHORT_NAMES = {"local": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "smollm3": "HuggingFaceTB/SmolLM3-3B"}
"""Program files hold these names, so none may ever change its meaning."""

SLOTS = 8
"""How many requests are decoded together. More wait their turn."""

_THINKING_TOKENS = {"none": 0, "minimal": 128, "low": 512, "medium": 1024, "high": 2048}
_SIZE_LABEL = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.I)

CONVERSION = 1
"""Raise this when converted files would differ, so that old files and their replies are not reused."""

_PREFIXES = ("local:", "local/")
# Servers that users run themselves often name a model after its file, as in openai/mistral.gguf.
_SERVERS = ("openai/", "hosted_vllm/", "ollama/", "ollama_chat/", "lm_studio/", "llamafile/")
_ON_HUB = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+\.gguf))?", re.ASCII | re.I)


@dataclass(frozen=True, slots=True)
class HubModel:
    """A repository on Hugging Face, or one GGUF file in it."""

    repository: str
    file: str | None = None


def is_embedded(name: str) -> bool:
    """Tell whether a model's name is one that we run ourselves."""
    if name in SHORT_NAMES or name.startswith(_PREFIXES):
        return True
    return _is_gguf(name) and (not name.startswith(_SERVERS) or Path(name).is_file())


def locate(name: str) -> Path | HubModel:
    """Find a model's GGUF file or folder of safetensors, or else the repository that is spelled alike."""
    if name in SHORT_NAMES:
        return HubModel(SHORT_NAMES[name])
    prefixed = name.startswith(_PREFIXES) and not Path(name).is_file()
    place = name[len("local:") :] if prefixed else name
    path = Path(place).expanduser()
    if place and path.exists():
        return _on_disk(path.absolute())
    on_hub = _ON_HUB.fullmatch(place) if prefixed else None
    if on_hub and (on_hub["file"] or not _is_gguf(place)):
        return HubModel(on_hub["repository"], on_hub["file"])
    raise InputError(
        f"There is no model at {place!r}. Name a GGUF file (local:PATH.gguf), a folder of safetensors "
        "(local:FOLDER) or a Hugging Face repository (local:OWNER/REPO or local:OWNER/REPO/FILE.gguf)."
    )


def identity(name: str) -> str:
    """Return the model's name in the reply store, which changes with its files and with our conversion."""
    source = locate(name)
    if isinstance(source, HubModel):
        return f"local:{source.repository}" + (f"/{source.file}" if source.file else f"@v{CONVERSION}")
    if not source.is_dir():
        return f"local:{source.name}@{_fingerprint([source])}"
    parts = [file for file in source.iterdir() if file.suffix in (".safetensors", ".json", ".jinja")]
    return f"local:{source.resolve().name}@{_fingerprint(parts)}-v{CONVERSION}"


def is_small(name: str) -> bool:
    """Tell whether a model needs `compact`. Under `paper`, a 3B teacher writes for its one example."""
    return _billions(name) < 4


def max_tokens(name: str) -> int:
    """Return the `max_tokens` of a request that sets none. A tiny model's long reply is usually a loop."""
    return 400 if _billions(name) < 3 else 1024


def default_effort(name: str) -> str | None:
    """Return the `reasoning_effort` of a request that sets none. None leaves it to the chat template."""
    return "none" if locate(name) == HubModel(SHORT_NAMES["smollm3"]) else None


def thinking_tokens(effort: str | None) -> int:
    """Return how many tokens an embedded model may think for, which come on top of `max_tokens`."""
    if effort is not None and effort not in _THINKING_TOKENS:
        levels = ", ".join(_THINKING_TOKENS)
        raise InputError(f"The reasoning_effort of an embedded model is one of {levels}, not {effort!r}.")
    return _THINKING_TOKENS[effort or "none"]


def _billions(name: str) -> float:
    """Read the size from a name such as SmolLM2-1.7B, or give 0. The weights would need a download."""
    labels = _SIZE_LABEL.findall(SHORT_NAMES.get(name, name))
    return max((float(size) for size, unit in labels if unit in "bB"), default=0)


def _is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _on_disk(path: Path) -> Path:
    if path.is_dir():
        if any(path.glob("*.safetensors")):
            return path
        raise InputError(f"{path} holds no safetensors. To run a GGUF file, name the file itself.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file. Download it again, or name a folder of safetensors.")
    return path


def _fingerprint(files: list[Path]) -> str:
    # Sizes and times, because hashing gigabytes would add seconds to every command.
    stats = sorted(
        (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()
    )
    return hashlib.sha256(repr(stats).encode()).hexdigest()[:12]
